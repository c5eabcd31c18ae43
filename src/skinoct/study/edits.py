"""What reviewers did: a log that is only ever added to, in SQLite, and the state that it adds up to.

An edit stores the lines that the reviewer then saw, not only the click, so no later model can move them.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

from skinoct.errors import InputError, SkinoctError
from skinoct.io import boundaries
from skinoct.layers import BOUNDARIES, Layers
from skinoct.study import results

FORMAT_VERSION = 1
SCHEMA = """CREATE TABLE IF NOT EXISTS edits (
    scan TEXT, revision INTEGER, who TEXT, at TEXT, action TEXT, frame INTEGER, details TEXT, lines BLOB,
    PRIMARY KEY (scan, revision))"""
CORRECTIONS = ("anchor", "draw", "erase")


class Conflict(SkinoctError):
    """The scan was edited elsewhere since this edit's author last saw it."""

    def __init__(self) -> None:
        super().__init__("this scan was changed elsewhere, so your edit was not made; it has been reloaded")


@dataclass(frozen=True)
class Edit:
    """`frame` is None for the whole scan."""

    revision: int
    who: str
    at: str
    action: str
    frame: int | None
    details: dict[str, Any]


@dataclass
class Review:
    """One scan's state. Each mapping is by frame, with None for all the frames that have no entry of their own."""

    scan: str
    history: list[Edit] = field(default_factory=list)
    done: list[Edit] = field(default_factory=list)
    undone: list[Edit] = field(default_factory=list)
    lines: dict[int | None, Edit | None] = field(default_factory=dict)  # whose stored lines stand; None: automatic
    corrections: dict[int, list[Edit]] = field(default_factory=dict)
    excluded: dict[int | None, str] = field(default_factory=dict)
    rois: dict[int, Edit] = field(default_factory=dict)

    @classmethod
    def of(cls, scan: str, history: Sequence[Edit]) -> "Review":
        review = cls(scan, list(history))
        for edit in history:
            if edit.action == "undo":
                review.undone.append(review.done.pop())
            elif edit.action == "redo":
                review.done.append(review.undone.pop())
            else:
                review.done.append(edit)
                review.undone.clear()
        for edit in review.done:
            review._apply(edit)
        return review

    def after(self, who: str, action: str, frame: int | None, details: Mapping[str, Any]) -> "Review":
        now = datetime.now(UTC).isoformat(timespec="seconds")
        return Review.of(self.scan, [*self.history, Edit(self.revision + 1, who, now, action, frame, {**details})])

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
            self.excluded[frame] = edit.details["reason"]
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

    def state_of(self, frame: int) -> str:
        return "corrected" if frame in self.corrections else "accepted" if self.source(frame) else "automatic"

    def source(self, frame: int) -> Edit | None:
        return self.lines.get(frame, self.lines.get(None))

    def reasons(self, frames: int) -> dict[int, str]:
        """Why each excluded frame is left out."""
        if None in self.excluded:
            return dict.fromkeys(range(frames), self.excluded[None])
        return {frame: reason for frame, reason in self.excluded.items() if frame is not None}


class EditLog:
    def __init__(self, folder: Path) -> None:
        self._path = folder / results.EDITS
        self.lines_of = lru_cache(maxsize=4)(self._stored_lines)  # What an edit stored never changes.

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as connection, connection:
                version = connection.execute("PRAGMA user_version").fetchone()[0]
                if version > FORMAT_VERSION:
                    raise InputError(f"{self._path}: written by a newer skinoct; upgrade skinoct")
                if not version:
                    connection.execute(SCHEMA)
                    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                connection.execute("PRAGMA synchronous = EXTRA")
                yield connection
        except sqlite3.IntegrityError:
            raise Conflict from None
        except (sqlite3.Error, zlib.error, json.JSONDecodeError, LookupError, TypeError) as error:
            raise SkinoctError(f"{self._path}: {error}; check the free space, or restore it from a copy") from error

    def reviews(self, only: str | None = None) -> dict[str, Review]:
        """Of each scan that has any edit, by its key."""
        if not self._path.exists():
            return {}
        query = "SELECT scan, revision, who, at, action, frame, details FROM edits {} ORDER BY scan, revision"
        with self._open() as connection:
            found = connection.execute(query.format("WHERE scan = ?" * (only is not None)), [only] * (only is not None))
            return {
                scan: Review.of(scan, [Edit(*row[1:6], details=json.loads(row[6])) for row in rows])  # type: ignore[misc]
                for scan, rows in groupby(found, lambda row: row[0])
            }

    def review(self, scan: str) -> Review:
        return self.reviews(scan).get(scan) or Review(scan)

    def add(
        self, review: Review, who: str, action: str, frame: int | None, details: Mapping[str, Any], lines: Layers | None
    ) -> Review:
        """The edit is on disk when this returns. Raises `Conflict` if `review` is not the scan's latest state."""
        after = review.after(who, action, frame, details)
        edit = after.history[-1]
        content = lines and zlib.compress(boundaries.packed(lines), 1)
        with self._open() as connection:
            row = (review.scan, edit.revision, who, edit.at, action, frame, json.dumps(details), content)
            connection.execute("INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        return after

    def _stored_lines(self, scan: str, revision: int) -> Layers:
        with self._open() as connection:
            found = connection.execute("SELECT lines FROM edits WHERE scan = ? AND revision = ?", (scan, revision))
            return boundaries.unpacked(zlib.decompress(found.fetchone()[0]))

    def applied(self, automatic: Layers, review: Review) -> Layers:
        """`automatic` with the reviewed frames' lines in place of its own."""
        if not any(review.lines.values()):
            return automatic
        depths = {name: each.copy() for name, each in automatic.boundaries.items()}
        confidence = {name: each.copy() for name, each in automatic.confidence.items()}
        for frame in range(len(automatic.surface)):
            if edit := review.source(frame):
                lines, at = self.lines_of(review.scan, edit.revision), frame if edit.frame is None else 0
                for name in BOUNDARIES:
                    depths[name][frame] = lines.boundaries[name][at]
                    confidence[name][frame] = lines.confidence[name][at]
        return Layers(**depths, confidence=confidence, landmarks=automatic.landmarks)

    def assign_keys(self, records: Mapping[str, results.Record], earlier: Mapping[str, results.Record]) -> None:
        """Give each record the key of its edits, which is made of its pixels and its first name.

        A name that is not among the `earlier` ones takes over the edits of the same pixels under a name that has gone.
        An identical copy beside a file has edits of its own.
        """
        new = {}
        for name, record in records.items():
            if "sha256" in record and "edits" not in record:
                record["edits"] = key_of(name, record)
                before = str(earlier.get(name, {}).get("edits"))
                if before.split("-")[0] == record["edits"].split("-")[0]:
                    record["edits"] = before
                else:
                    new[name] = record
        edited, keys = self.reviews() if new else {}, {record.get("edits") for record in records.values()}
        orphans = {key.split("-")[0]: key for key in edited if key not in keys}
        for record in new.values():
            if record["edits"] not in edited:
                record["edits"] = orphans.pop(record["edits"].split("-")[0], record["edits"])


def counted_layers(folder: Path, record: results.Record, review: Review) -> Layers:
    """A scan's boundaries as corrected, with nothing in its excluded frames."""
    layers = EditLog(folder).applied(results.automatic_layers(folder, record), review)
    return layers.without(list(review.reasons(len(layers.surface))))


def key_of(name: str, record: results.Record) -> str:
    layout = [record["reading"][part] for part in ("axes", "shape", "dtype", "variable")]
    return f"{results.digest(record['sha256'], layout)}-{results.digest(name)}"
