"""What reviewers did to one scan, and the state that it adds up to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TypedDict

from skinoct.measurement.regions import Region

CORRECTIONS = ("anchor", "draw", "erase")
OTHER = "other"
CAUSES = ("motion", "hair or shadow", "wrong site", "out of focus", "no visible DEJ", "duplicate", OTHER)


class Details(TypedDict, total=False):
    """Of an edit: each action has a few of these."""

    boundary: str
    points: list[list[float]]
    cause: str
    reason: str
    box: list[int]
    label: str
    roi: int
    rater: str
    every_frame: bool


@dataclass(frozen=True)
class Exclusion:
    """The `cause` is one of `CAUSES`, and may be shown to anyone. The `note` was typed, and may name someone."""

    cause: str
    note: str

    def __post_init__(self) -> None:
        # Version 1 kept only the note, which was often a cause that the app had suggested.
        known = self.note if self.cause == OTHER else self.cause
        object.__setattr__(self, "cause", known if known in CAUSES else OTHER)

    def __str__(self) -> str:
        if self.note in ("", self.cause):
            return self.cause
        return self.note if self.cause == OTHER else f"{self.cause}: {self.note}"


@dataclass(frozen=True)
class Edit:
    """`frame` is None for the whole scan."""

    revision: int
    who: str
    at: str
    action: str
    frame: int | None
    details: Details


@dataclass
class Review:
    """One scan's state. Each mapping is by frame, with None for all the frames that have no entry of their own."""

    scan: str
    history: list[Edit] = field(default_factory=list)
    done: list[Edit] = field(default_factory=list)
    undone: list[Edit] = field(default_factory=list)
    lines: dict[int | None, Edit | None] = field(default_factory=dict)  # whose stored lines stand; None: automatic
    corrections: dict[int, list[Edit]] = field(default_factory=dict)
    excluded: dict[int | None, Exclusion] = field(default_factory=dict)
    rois: dict[int, Edit] = field(default_factory=dict)

    @classmethod
    def of(cls, scan: str, history: Sequence[Edit]) -> "Review":
        review = cls(scan, list(history))
        for edit in history:
            if edit.action == "undo":
                review.undone.append(review.done.pop())
            elif edit.action == "redo":
                review.done.append(review.undone.pop())
            elif edit.action != "assign":  # A rater cannot undo having been given the scan.
                review.done.append(edit)
                review.undone.clear()
        for edit in review.done:
            review._apply(edit)
        return review

    def after(self, who: str, action: str, frame: int | None, details: Details) -> "Review":
        now = datetime.now(UTC).isoformat(timespec="seconds")
        return Review.of(self.scan, [*self.history, Edit(self.revision + 1, who, now, action, frame, details)])

    def _apply(self, edit: Edit) -> None:
        frame = edit.frame
        if edit.action in (*CORRECTIONS, "accept", "reset"):
            if frame is None:
                self.lines.clear()
            self.lines[frame] = None if edit.action == "reset" else edit
        if edit.action in CORRECTIONS and frame is not None:
            self.corrections.setdefault(frame, []).append(edit)
        elif edit.action == "reset":
            self.corrections = {at: each for at, each in self.corrections.items() if frame not in (at, None)}
        elif edit.action == "exclude":
            self.excluded[frame] = Exclusion(edit.details.get("cause", OTHER), edit.details["reason"])
        elif edit.action == "include" and edit.details.get("every_frame"):
            self.excluded.clear()
        elif edit.action == "include":
            self.excluded.pop(frame, None)
        elif edit.action == "roi":
            self.rois[edit.revision] = edit
        elif edit.action == "remove_roi":
            self.rois.pop(edit.details["roi"], None)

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

    def source(self, frame: int) -> Edit | None:
        return self.lines.get(frame, self.lines.get(None))

    def exclusions(self, frames: int) -> dict[int, Exclusion]:
        """Why each excluded frame is left out."""
        if None in self.excluded:
            return dict.fromkeys(range(frames), self.excluded[None])
        return {frame: exclusion for frame, exclusion in self.excluded.items() if frame is not None}

    @property
    def changes_figures(self) -> bool:
        return bool(self.lines or self.excluded)

    def regions(self) -> dict[int, Region]:
        """The ROIs in frames that count, by the revision that drew each."""
        return {
            number: Region(edit.frame or 0, top, left, height, width, label=edit.details["label"])
            for number, edit in self.rois.items()
            for top, left, height, width in [edit.details["box"]]
            if edit.frame not in self.excluded
        }
