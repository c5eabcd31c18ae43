"""Each kind of edit that a reviewer can make, and the state that a scan's edits add up to.

Edits are only ever added. One that settles lines is stored with the lines that the reviewer then saw, not only the
click, so no later model can move them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from skinoct.layers import Mask
from skinoct.measurement.calipers import Caliper
from skinoct.measurement.regions import Region
from skinoct.outlines import Outline
from skinoct.segmentation.corrections import span_of

OTHER, NO_EPIDERMIS = "other", "no_epidermis"
CAUSES = ("motion", "hair or shadow", "wrong site", "out of focus", "no visible DEJ", "duplicate", OTHER)
# Lines that were settled at a pixel size which differs from the scan's by more than this share are not trusted.
SAME_SCALE = 0.02


@dataclass(frozen=True, kw_only=True)
class Edit:
    """`frame` is None for the whole scan. With a `last_frame`, the edit is on each frame up to that one.

    A plain edit is a note about a `rater`, and changes no line or figure. Stored figures are found by an edit's repr,
    so a field that is added to a type stays out of it.
    """

    action: str
    revision: int = 0
    who: str = ""
    at: str = ""
    frame: int | None = None
    rater: str | None = None
    last_frame: int | None = field(default=None, repr=False)

    @property
    def frames(self) -> range:
        """The frames that it names. An edit to the whole scan names none."""
        return range(0) if self.frame is None else range(self.frame, (self.last_frame or self.frame) + 1)

    @property
    def details(self) -> dict[str, Any]:
        """What is stored of it besides its action, revision, author, time and frame."""
        return {name: value for name, value in list(vars(self).items())[5:] if value is not None}

    def record(self, review: Review) -> None:
        """Put the edit among those that stand. A note is not one, so it cannot be undone."""

    def apply(self, review: Review) -> None:
        """Give an edit that stands its effect."""


@dataclass(frozen=True, kw_only=True)
class Revisit(Edit):
    """An undo or a redo."""

    def stacks(self, review: Review) -> tuple[list[Edit], list[Edit]]:
        """The list whose last edit it takes, and the list that it puts that edit on."""
        return (review.done, review.undone) if self.action == "undo" else (review.undone, review.done)

    def record(self, review: Review) -> None:
        source, target = self.stacks(review)
        target.append(source.pop())
        if not isinstance(target[-1], Marking):
            review.last_change = self


@dataclass(frozen=True, kw_only=True)
class Undoable(Edit):
    def record(self, review: Review) -> None:
        review.done.append(self)
        review.undone.clear()
        if not isinstance(self, Marking):
            review.last_change = self


@dataclass(frozen=True, kw_only=True)
class Accept(Undoable):
    """It settles the lines as they are. `step_um` is the pixel size that they were found at."""

    step_um: Sequence[float] | None = None

    def apply(self, review: Review) -> None:
        review.settle(self.frames, self)


@dataclass(frozen=True, kw_only=True)
class Correct(Accept):
    """A click, a stroke, or a span that is unmeasurable or has no epidermis. It settles the lines that result from it.

    Its `points` are (column, row) or, if it was drawn `from_above`, a polygon's corners as (column, frame).
    """

    boundary: str
    points: Sequence[Sequence[float]]
    from_above: bool | None = field(default=None, repr=False)

    def span_in(self, frame: int, width: int) -> Mask:
        """The columns of one of its frames that it covers."""
        if self.from_above:
            return np.asarray(Outline(self.action, np.subtract(self.points, (0, frame)).tolist()).mask(1, width)[0])
        columns = [column for column, _ in self.points]
        return span_of(min(columns), max(columns), width)

    def apply(self, review: Review) -> None:
        super().apply(review)
        for frame in self.frames:
            review.corrections.setdefault(frame, []).append(self)


@dataclass(frozen=True, kw_only=True)
class Reach(Edit):
    """It carries the correction before it into the frames that it `moved`, and is undone and redone with that one.

    It stores their lines but does not settle them: nobody has looked at them, and a later correction may move them.
    """

    moved: Sequence[int] = ()
    step_um: Sequence[float] | None = None

    def record(self, review: Review) -> None:
        review.reaches[review.done[-1].revision] = review.last_change = self

    def apply(self, review: Review) -> None:
        review.reached |= dict.fromkeys(self.moved, self)


@dataclass(frozen=True, kw_only=True)
class Reset(Undoable):
    """It goes back to the automatic lines."""

    def apply(self, review: Review) -> None:
        if self.frame is None:
            review.corrections.clear()
        for frame in self.frames:
            review.corrections.pop(frame, None)
        review.settle(self.frames, None)


@dataclass(frozen=True, kw_only=True)
class Exclude(Undoable):
    """The `cause` is one of `CAUSES`, and may be shown to anyone. The `reason` was typed, and may name someone.

    What was typed by someone who was `blinded` can unblind nobody.
    """

    cause: str = OTHER
    reason: str
    blinded: bool | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        # Version 1 kept only the reason, which was often a cause that the app had suggested.
        known = self.reason if self.cause == OTHER else self.cause
        object.__setattr__(self, "cause", known if known in CAUSES else OTHER)

    def __str__(self) -> str:
        if self.reason in ("", self.cause):
            return self.cause
        return self.reason if self.cause == OTHER else f"{self.cause}: {self.reason}"

    def apply(self, review: Review) -> None:
        review.excluded |= dict.fromkeys(self.frames or [None], self)


@dataclass(frozen=True, kw_only=True)
class Include(Undoable):
    every_frame: bool | None = None

    def apply(self, review: Review) -> None:
        if self.every_frame:
            review.excluded.clear()
        for frame in self.frames or [None]:
            review.excluded.pop(frame, None)


@dataclass(frozen=True, kw_only=True)
class Mark(Undoable):
    """It draws a region with a `box` and a `label`, or takes away the one that the revision `roi` drew."""

    box: Sequence[int] | None = None
    label: str | None = None
    roi: int | None = None
    blinded: bool | None = field(default=None, repr=False)

    def apply(self, review: Review) -> None:
        if self.box:
            top, left, height, width = self.box
            review.rois[self.revision] = Region(self.frame or 0, top, left, height, width, label=self.label or "")
        else:
            review.rois.pop(self.roi or 0, None)


@dataclass(frozen=True, kw_only=True)
class Marking(Undoable):
    """An edit to the outlines, the calipers or the scores. It moves no line, so the scan is not measured again."""


@dataclass(frozen=True, kw_only=True)
class AddOutline(Marking):
    name: str
    polygon: Sequence[Sequence[float]] | None = None
    columns: Sequence[float] | None = None

    def apply(self, review: Review) -> None:
        review.outlines[str(self.revision)] = Outline(self.name, self.polygon, self.columns)


@dataclass(frozen=True, kw_only=True)
class AddCalipers(Marking):
    """Each of its `calipers` is the arguments of a `Caliper`. A file brings several, which one undo takes back."""

    calipers: Sequence[Mapping[str, Any]] = ()

    def apply(self, review: Review) -> None:
        review.calipers |= {f"{self.revision}.{at}": Caliper(**parts) for at, parts in enumerate(self.calipers)}


@dataclass(frozen=True, kw_only=True)
class Unmark(Marking):
    """It takes away the outline or the caliper whose id is `mark`."""

    mark: str

    def apply(self, review: Review) -> None:
        review.outlines.pop(self.mark, None)
        review.calipers.pop(self.mark, None)


@dataclass(frozen=True, kw_only=True)
class Answer(Marking):
    """It answers the score of that `name`. With no `answer`, it takes the last one back."""

    name: str
    answer: str | float | None = None

    def apply(self, review: Review) -> None:
        review.answers.pop(self.name, None)
        if self.answer is not None:
            review.answers[self.name] = self.answer


# The type of edit that each action's name stands for, in the database and in the page's requests.
ACTIONS: dict[str, type[Edit]] = {
    **dict.fromkeys(("anchor", "draw", "erase", NO_EPIDERMIS), Correct),
    "reach": Reach,
    "accept": Accept,
    "exclude": Exclude,
    "include": Include,
    "reset": Reset,
    **dict.fromkeys(("roi", "remove_roi"), Mark),
    "outline": AddOutline,
    "caliper": AddCalipers,
    "remove_mark": Unmark,
    "score": Answer,
    **dict.fromkeys(("undo", "redo"), Revisit),
    **dict.fromkeys(("assign", "choose"), Edit),
}


def edit_of(action: str, **parts: Any) -> Edit:
    """The edit of that action's type. Any of the `parts` that the type does not have is passed over."""
    own = {declared.name for declared in fields(ACTIONS[action])}
    return ACTIONS[action](action=action, **{name: part for name, part in parts.items() if name in own})


@dataclass
class Review:
    """One reading of one scan. Each mapping is by frame, with None for all the frames that have no entry of their own.

    `lines` has the edit whose stored lines stand, or None where the automatic ones do. `outlines` and `calipers` are
    by their ids, and `answers` by the names of their scores. `last_change` is the last edit about anything else.
    `reaches` is by the revision of the correction that each carries, and `reached` by the frames that they moved.
    """

    key: str
    history: list[Edit] = field(default_factory=list)
    done: list[Edit] = field(default_factory=list)
    undone: list[Edit] = field(default_factory=list)
    lines: dict[int | None, Accept | None] = field(default_factory=dict)
    corrections: dict[int, list[Correct]] = field(default_factory=dict)
    excluded: dict[int | None, Exclude] = field(default_factory=dict)
    rois: dict[int, Region] = field(default_factory=dict)
    outlines: dict[str, Outline] = field(default_factory=dict)
    calipers: dict[str, Caliper] = field(default_factory=dict)
    answers: dict[str, str | float] = field(default_factory=dict)
    last_change: Edit | None = None
    reaches: dict[int, Reach] = field(default_factory=dict)
    reached: dict[int, Reach] = field(default_factory=dict)

    def after(self, edits: Sequence[Edit]) -> Review:
        review = Review(self.key, [*self.history, *edits])
        for edit in review.history:
            edit.record(review)
        for edit in review.done:
            edit.apply(review)
            if reach := review.reaches.get(edit.revision):
                reach.apply(review)
        return review

    def settle(self, frames: range, edit: Accept | None) -> None:
        """Let an edit's lines, or the automatic ones, stand in these frames. No frames means the whole scan."""
        if not frames:
            self.lines.clear()
            self.reached.clear()
        for frame in frames:
            self.reached.pop(frame, None)
        self.lines |= dict.fromkeys(frames or [None], edit)

    @property
    def revision(self) -> int:
        return len(self.history)

    def state(self, frames: int) -> str:
        """`corrected`, `accepted` (every frame that is not excluded), `partly_accepted`, or `automatic`."""
        if self.corrections or self.reached:
            return "corrected"
        accepted = [bool(self.source(at)) for at in range(frames if self.lines else 0) if at not in self.excluded]
        return "automatic" if not any(accepted) else "accepted" if all(accepted) else "partly_accepted"

    def is_finished(self, frames: int) -> bool:
        """Whether every frame has been accepted, corrected or excluded."""
        return None in self.excluded or all(self.source(at) or at in self.excluded for at in range(frames))

    def state_of(self, frame: int) -> str:
        if self.source(frame):
            return "corrected" if frame in self.corrections else "accepted"
        return "reached" if frame in self.reached else "automatic"

    def source(self, frame: int) -> Accept | None:
        """The edit that settled a frame, if any has."""
        return self.lines.get(frame, self.lines.get(None))

    def stored(self, frame: int) -> Accept | Reach | None:
        """The edit whose stored lines a frame has, unless it has the automatic ones."""
        return self.reached.get(frame) or self.source(frame)

    def exclusions(self, frames: int) -> dict[int, Exclude]:
        """Why each excluded frame is left out."""
        if None in self.excluded:
            return dict.fromkeys(range(frames), self.excluded[None])
        return {frame: exclusion for frame, exclusion in self.excluded.items() if frame is not None}

    def is_at_another_scale(self, frames: int, step_um: Sequence[float]) -> bool:
        """Whether a frame that counts has lines that were settled when the scan had another pixel size."""
        excluded = self.exclusions(frames)
        settled = (self.stored(frame) for frame in range(frames if self.lines else 0) if frame not in excluded)
        steps = (pair for edit in settled if edit for pair in zip(edit.step_um or (), step_um, strict=False))
        return any(abs(then / now - 1) > SAME_SCALE for then, now in steps)

    @property
    def changes_figures(self) -> bool:
        return bool(any(self.lines.values()) or self.reached or self.excluded)

    @property
    def has_marks(self) -> bool:
        return bool(self.outlines or self.calipers or self.answers)

    def bare_in(self, frame: int, width: int) -> Mask:
        """The columns of a frame that were marked as having no epidermis, and not as unmeasurable since."""
        bare = np.zeros(width, bool)
        for edit in self.corrections.get(frame, ()):
            if edit.action in (NO_EPIDERMIS, "erase"):
                bare[edit.span_in(frame, width)] = edit.action == NO_EPIDERMIS
        return bare

    def regions(self) -> dict[int, Region]:
        """The regions in frames that count, by the revision that drew each."""
        return {number: region for number, region in self.rois.items() if region.frame not in self.excluded}
