"""The log of edits: only ever added to, in SQLite, with a second copy that each edit also goes into.

An edit stores the lines that the reviewer then saw, not only the click, so no later model can move them.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from skinoct.errors import InputError, SkinoctError
from skinoct.files import staged
from skinoct.layers import NO_OFFSETS, Layers, Offsets
from skinoct.study import layout
from skinoct.study.results.review import Details, Edit, Review

# Version 2 has the same table. Its lines may be in version 2 of their own format, and its exclusions have a cause.
FORMAT_VERSION = 2
SCHEMA = """CREATE TABLE IF NOT EXISTS edits (
    scan TEXT, revision INTEGER, who TEXT, at TEXT, action TEXT, frame INTEGER, details TEXT, lines BLOB,
    PRIMARY KEY (scan, revision))"""
EDIT_COLUMNS = "scan, revision, who, at, action, frame, details"
DAMAGE = (sqlite3.Error, zlib.error, json.JSONDecodeError, LookupError, TypeError)


class Conflict(SkinoctError):
    """The scan was edited elsewhere since this edit's author last saw it."""

    def __init__(self) -> None:
        super().__init__("this scan was changed elsewhere, so your edit was not made; it has been reloaded")


class EditLog:
    def __init__(self, folder: Path) -> None:
        self._folder, self._path, self._backup = folder, folder / layout.EDITS, folder / layout.BACKUP / layout.EDITS
        self.lines_of = lru_cache(maxsize=4)(self._stored_lines)  # What an edit stored never changes.

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as connection, connection:
                if connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                    raise InputError(f"{self._path}: written by a newer skinoct; upgrade skinoct")
                yield connection
        except sqlite3.IntegrityError:
            raise Conflict from None
        except DAMAGE as error:
            remedy = f"check the free space, or run `skinoct restore {self._folder}`"
            raise SkinoctError(f"{self._path}: {error}; {remedy}") from error

    def reviews(self) -> dict[str, Review]:
        """Of each scan that has any edit, by its key."""
        return self._reviews(f"SELECT {EDIT_COLUMNS} FROM edits ORDER BY scan, revision")

    def review(self, scan: str) -> Review:
        found = self._reviews(f"SELECT {EDIT_COLUMNS} FROM edits WHERE scan = ? ORDER BY revision", scan)
        return found.get(scan) or Review(scan)

    def _reviews(self, query: str, *values: str) -> dict[str, Review]:
        if not _holds_anything(self._path):
            return {}
        with self._open() as connection:
            return {
                scan: Review.of(scan, [Edit(*row[1:6], details=json.loads(row[6])) for row in rows])  # type: ignore[misc]
                for scan, rows in groupby(connection.execute(query, values), lambda row: row[0])
            }

    def add(
        self, review: Review, who: str, action: str, frame: int | None, details: Details, lines: Layers | None
    ) -> Review:
        """The edit is on disk when this returns. Raises `Conflict` if `review` is not the scan's latest state."""
        self.check(0)
        self.back_up()
        after = review.after(who, action, frame, details)
        edit, content = after.history[-1], lines and zlib.compress(lines.to_bytes(), 1)
        row = (review.scan, edit.revision, who, edit.at, action, frame, json.dumps(details), content)
        with self._open() as connection:
            connection.execute("ATTACH ? AS spare", [str(self._backup)])
            for copy in ("main", "spare"):
                connection.execute(f"PRAGMA {copy}.synchronous = EXTRA")
            # One transaction covers both files, so the edit is in both or in neither.
            for copy in ("main", "spare"):
                connection.execute(f"INSERT INTO {copy}.edits VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        return after

    def _stored_lines(self, scan: str, revision: int, offsets_um: Offsets = NO_OFFSETS) -> Layers:
        with self._open() as connection:
            found = connection.execute("SELECT lines FROM edits WHERE scan = ? AND revision = ?", (scan, revision))
            return Layers.from_bytes(zlib.decompress(found.fetchone()[0]), offsets_um)

    def count(self) -> int:
        return _count(self._path)

    def check(self, recorded: int) -> None:
        """Stop if the log has fewer edits than its backup, or than were `recorded` with the last tables."""
        expected = max(_count(self._backup), recorded)  # First: an edit that is being added reaches the log no later.
        if (found := self.count()) < expected:
            raise SkinoctError(
                f"{self._path}: it should hold at least {expected} edit(s), and has {found}. Nothing was changed. Put "
                f"the file back, or run `skinoct restore {self._folder}` to restore the edits from their backup"
            )

    def back_up(self) -> None:
        """Make the second copy, if it is missing or behind. Also brings the log to this version."""
        if _holds_anything(self._backup) and _count(self._backup) >= self.count() > 0:
            return
        with self._open() as connection:
            connection.executescript(f"BEGIN; {SCHEMA}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT")
        _copy(self._path, self._backup)

    def restore(self) -> int:
        """Put the backup in the log's place if it has more edits, and keep what was there. Returns their number."""
        if (damaged := not _is_sound(self._path)) or _count(self._backup) > self.count():
            if self._path.exists():
                stamp = datetime.now(UTC).strftime("%Y%m%dT%H%M%S")
                self._backup.parent.mkdir(exist_ok=True)
                self._path.replace(self._backup.with_stem(f"{'damaged' if damaged else 'replaced'}-{stamp}"))
            if _count(self._backup):
                _copy(self._backup, self._path)
        return self.count()


def _holds_anything(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _count(path: Path) -> int:
    """0 for a file that is missing or is no log."""
    if not _holds_anything(path):
        return 0
    try:
        with closing(sqlite3.connect(path, timeout=30)) as connection:
            return int(connection.execute("SELECT count(*) FROM edits").fetchone()[0])
    except sqlite3.Error:
        return 0


def _is_sound(path: Path) -> bool:
    if not _holds_anything(path):
        return True
    try:
        with closing(sqlite3.connect(path, timeout=30)) as connection:
            for details, lines in connection.execute("SELECT details, lines FROM edits"):
                json.loads(details)
                if lines:
                    zlib.decompress(lines)
            return bool(connection.execute("PRAGMA integrity_check").fetchone()[0] == "ok")
    except DAMAGE:
        return False


def _copy(source: Path, target: Path) -> None:
    with (
        staged() as stand_in,
        closing(sqlite3.connect(source, timeout=30)) as reader,
        closing(sqlite3.connect(stand_in(target))) as writer,
    ):
        reader.backup(writer)
