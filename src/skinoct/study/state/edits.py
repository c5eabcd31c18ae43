"""Each kind of edit that a reviewer can make, and the state that a scan's edits add up to.

Edits are only ever added. One that settles lines is stored with the lines that the reviewer then saw, not only the
click, so no later model can move them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from skinoct.measurement.regions import Region

OTHER = "other"
CAUSES = ("motion", "hair or shadow", "wrong site", "out of focus", "no visible DEJ", "duplicate", OTHER)
# Lines that were settled at a pixel size which differs from the scan's by more than this share are not trusted.
SAME_SCALE = 0.02


@dataclass(frozen=True, kw_only=True)
class Edit:
    """`frame` is None for the whole scan. A plain edit is a note about a `rater`, and changes no line or figure."""

    action: str
    revision: int = 0
    who: str = ""
    at: str = ""
    frame: int | None = None
    rater: str | None = None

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


@dataclass(frozen=True, kw_only=True)
class Undoable(Edit):
    def record(self, review: Review) -> None:
        review.done.append(self)
        review.undone.clear()


@dataclass(frozen=True, kw_only=True)
class Accept(Undoable):
    """It settles the lines as they are. `step_um` is the pixel size that they were found at."""

    step_um: Sequence[float] | None = None

    def apply(self, review: Review) -> None:
        if self.frame is None:
            review.lines.clear()
        review.lines[self.frame] = self


@dataclass(frozen=True, kw_only=True)
class Correct(Accept):
    """A click, a stroke or an erased span, which settles the lines that result from it."""

    boundary: str
    points: Sequence[Sequence[float]]

    def apply(self, review: Review) -> None:
        super().apply(review)
        review.corrections.setdefault(self.frame or 0, []).append(self)


@dataclass(frozen=True, kw_only=True)
class Reset(Undoable):
    """It goes back to the automatic lines."""

    def apply(self, review: Review) -> None:
        if self.frame is None:
            review.lines.clear()
            review.corrections.clear()
        else:
            review.corrections.pop(self.frame, None)
        review.lines[self.frame] = None


@dataclass(frozen=True, kw_only=True)
class Exclude(Undoable):
    """The `cause` is one of `CAUSES`, and may be shown to anyone. The `reason` was typed, and may name someone."""

    cause: str = OTHER
    reason: str

    def __post_init__(self) -> None:
        # Version 1 kept only the reason, which was often a cause that the app had suggested.
        known = self.reason if self.cause == OTHER else self.cause
        object.__setattr__(self, "cause", known if known in CAUSES else OTHER)

    def __str__(self) -> str:
        if self.reason in ("", self.cause):
            return self.cause
        return self.reason if self.cause == OTHER else f"{self.cause}: {self.reason}"

    def apply(self, review: Review) -> None:
        review.excluded[self.frame] = self


@dataclass(frozen=True, kw_only=True)
class Include(Undoable):
    every_frame: bool | None = None

    def apply(self, review: Review) -> None:
        if self.every_frame:
            review.excluded.clear()
        review.excluded.pop(self.frame, None)


@dataclass(frozen=True, kw_only=True)
class Mark(Undoable):
    """It draws a region with a `box` and a `label`, or takes away the one that the revision `roi` drew."""

    box: Sequence[int] | None = None
    label: str | None = None
    roi: int | None = None

    def apply(self, review: Review) -> None:
        if self.box:
            top, left, height, width = self.box
            review.rois[self.revision] = Region(self.frame or 0, top, left, height, width, label=self.label or "")
        else:
            review.rois.pop(self.roi or 0, None)


# The type of edit that each action's name stands for, in the database and in the page's requests.
ACTIONS: dict[str, type[Edit]] = {
    **dict.fromkeys(("anchor", "draw", "erase"), Correct),
    "accept": Accept,
    "exclude": Exclude,
    "include": Include,
    "reset": Reset,
    **dict.fromkeys(("roi", "remove_roi"), Mark),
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

    `lines` has the edit whose stored lines stand, or None where the automatic ones do.
    """

    key: str
    history: list[Edit] = field(default_factory=list)
    done: list[Edit] = field(default_factory=list)
    undone: list[Edit] = field(default_factory=list)
    lines: dict[int | None, Accept | None] = field(default_factory=dict)
    corrections: dict[int, list[Correct]] = field(default_factory=dict)
    excluded: dict[int | None, Exclude] = field(default_factory=dict)
    rois: dict[int, Region] = field(default_factory=dict)

    def after(self, edits: Sequence[Edit]) -> Review:
        review = Review(self.key, [*self.history, *edits])
        for edit in review.history:
            edit.record(review)
        for edit in review.done:
            edit.apply(review)
        return review

    @property
    def revision(self) -> int:
        return len(self.history)

    def state(self, frames: int) -> str:
        """`corrected`, `accepted` (every frame that is not excluded), `partly_accepted`, or `automatic`."""
        if self.corrections:
            return "corrected"
        accepted = [bool(self.source(at)) for at in range(frames if self.lines else 0) if at not in self.excluded]
        return "automatic" if not any(accepted) else "accepted" if all(accepted) else "partly_accepted"

    def is_finished(self, frames: int) -> bool:
        """Whether every frame has been accepted, corrected or excluded."""
        return None in self.excluded or all(self.source(at) or at in self.excluded for at in range(frames))

    def state_of(self, frame: int) -> str:
        return "corrected" if frame in self.corrections else "accepted" if self.source(frame) else "automatic"

    def source(self, frame: int) -> Accept | None:
        return self.lines.get(frame, self.lines.get(None))

    def exclusions(self, frames: int) -> dict[int, Exclude]:
        """Why each excluded frame is left out."""
        if None in self.excluded:
            return dict.fromkeys(range(frames), self.excluded[None])
        return {frame: exclusion for frame, exclusion in self.excluded.items() if frame is not None}

    def is_at_another_scale(self, frames: int, step_um: Sequence[float]) -> bool:
        """Whether a frame that counts has lines that were settled when the scan had another pixel size."""
        excluded = self.exclusions(frames)
        settled = (self.source(frame) for frame in range(frames if self.lines else 0) if frame not in excluded)
        steps = (pair for edit in settled if edit for pair in zip(edit.step_um or (), step_um, strict=False))
        return any(abs(then / now - 1) > SAME_SCALE for then, now in steps)

    @property
    def changes_figures(self) -> bool:
        return bool(any(self.lines.values()) or self.excluded)

    def regions(self) -> dict[int, Region]:
        """The regions in frames that count, by the revision that drew each."""
        return {number: region for number, region in self.rois.items() if region.frame not in self.excluded}
