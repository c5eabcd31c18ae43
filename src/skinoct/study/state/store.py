"""The one SQLite file that holds a study, its backup, and the locks that say who is working on it."""

import errno
import json
import os
import secrets
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from skinoct.errors import Busy, Conflict, Damaged, InputError, SkinoctError
from skinoct.files import PARTIAL, is_read_only, staged
from skinoct.layers import NO_OFFSETS, Layers, Offsets
from skinoct.study import layout
from skinoct.study.state.edits import Edit, Review, edit_of
from skinoct.study.state.records import ScanRecord, Settings, State, Summary

FORMAT_VERSION = 3
# Versions 1 and 2 had the first table alone. A row's `version` is that of the commit which last wrote it.
SCHEMA = (
    """CREATE TABLE IF NOT EXISTS edits (
        scan TEXT, revision INTEGER, who TEXT, at TEXT, action TEXT, frame INTEGER, details TEXT, lines BLOB,
        PRIMARY KEY (scan, revision))""",
    "CREATE TABLE study (version INTEGER, changes INTEGER, settings TEXT)",
    "CREATE TABLE scans (id TEXT PRIMARY KEY, version INTEGER, record TEXT)",
    "CREATE TABLE summaries (id TEXT PRIMARY KEY, version INTEGER, record TEXT)",
    "CREATE TABLE documents (id TEXT PRIMARY KEY, record TEXT)",  # visit logs, codes, and what was last published
    "CREATE INDEX scans_by_version ON scans (version, id)",
    "CREATE INDEX summaries_by_version ON summaries (version, id)",
    "INSERT INTO study VALUES (0, 0, '{}')",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
ADD_EDIT = "INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
WAIT_S = 30.0
NO_LOCKS = "this disk has no file locks, which a study needs; move the folder to another disk. Nothing was changed"
SCAN, SETTINGS, SUMMARY = TypeAdapter(ScanRecord), TypeAdapter(Settings), TypeAdapter(Summary)


@contextmanager
def connected(path: Path, mode: str = "rw", wait_s: float | None = None) -> Iterator[sqlite3.Connection]:
    """A connection that commits only when told to. A busy, full or lockless disk is never reported as damage."""
    address = path.name if mode == "memory" else path.absolute().as_uri().replace("file://", "", 1)
    address = address if address.startswith("/") or mode == "memory" else f"////{address}"  # a Windows share
    options = f"mode={mode}&cache=shared" if mode == "memory" else f"mode={mode}"
    try:
        uri, timeout = f"file:{address}?{options}", WAIT_S if wait_s is None else wait_s
        with closing(sqlite3.connect(uri, timeout=timeout, isolation_level=None, uri=True)) as database:
            yield database
    except sqlite3.Error as error:
        raise _explained(error, path) from error


def _explained(error: sqlite3.Error, path: Path) -> Exception:
    code, folder = getattr(error, "sqlite_errorname", ""), path.parent
    if isinstance(error, sqlite3.IntegrityError):
        return Conflict()
    if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL")):
        return Busy(f"{folder}: another skinoct is writing here, or another program holds it; wait, and try again")
    if code.startswith("SQLITE_IOERR") and "LOCK" in code:
        return InputError(f"{folder}: {NO_LOCKS}")
    if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        number = errno.ENOSPC if code == "SQLITE_FULL" else errno.EIO
        return OSError(number, os.strerror(number), str(path))
    if code.startswith(("SQLITE_READONLY", "SQLITE_PERM")) or (code.startswith("SQLITE_CANTOPEN") and path.exists()):
        return PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    return damaged(path, error if path.exists() else "it is missing")


def damaged(path: Path, cause: object) -> Damaged:
    first_line = str(cause).partition("\n")[0]
    return Damaged(f"{path}: {first_line}. Put the file back, or run `skinoct restore {path.parent}`")


@contextmanager
def taking_apart(path: Path) -> Iterator[None]:
    """Whatever goes wrong in making sense of what a database holds is damage to it."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, zlib.error) as error:
        if isinstance(error, InputError) and (NO_LOCKS in str(error) or "newer" in str(error)):
            raise
        raise damaged(path, f"it is damaged ({error})") from error


def format_of(database: sqlite3.Connection, path: Path) -> int:
    if (version := int(database.execute("PRAGMA user_version").fetchone()[0])) > FORMAT_VERSION:
        raise InputError(f"{path}: written by a newer skinoct; upgrade skinoct")
    return version


def copy_database(source: Path, target: Path, mode: str = "rw") -> None:
    with staged() as stand_in, connected(source, mode) as reader, connected(stand_in(target), "rwc") as writer:
        reader.execute("BEGIN")  # A backup would wait for ever for a lock that a query gives up on.
        reader.execute("SELECT count(*) FROM sqlite_master")
        writer.execute("PRAGMA journal_mode = OFF")
        reader.backup(writer)


def read_reviews(database: sqlite3.Connection, known: Mapping[str, Review], after: int = 0) -> dict[str, Review]:
    """The `known` reviews, with the edits that were made `after` that many."""
    reviews, names = dict(known), ("revision", "who", "at", "action", "frame")
    query = f"SELECT scan, {', '.join(names)}, details FROM edits WHERE rowid > ? ORDER BY scan, revision"
    for key, rows in groupby(database.execute(query, [after]).fetchall(), lambda row: row[0]):
        edits = [edit_of(**dict(zip(names, row[1:6], strict=True)), **json.loads(row[6])) for row in rows]
        reviews[key] = (reviews.get(key) or Review(key)).after(edits)
    return reviews


def write_state(database: sqlite3.Connection, before: State, after: State) -> None:
    """Write what differs, and bring the counters of `after` up to date. Nothing is written if nothing differs."""
    scans, summaries = _differing(before.scans, after.scans), _differing(before.summaries, after.summaries)
    if not (scans or summaries) and (after.settings, after.changes) == (before.settings, before.changes):
        return
    after.version = before.version + 1
    touched = after.scans if after.settings.method != before.settings.method else ()
    after.changes += sum(_as_tabled(before, key) != _as_tabled(after, key) for key in {*touched, *scans})
    after.changes += _missed(before) != _missed(after) or before.settings.marks != after.settings.marks

    def write(table: str, records: Mapping[str, Any], dump: Callable[[Any], bytes]) -> None:
        rows = ((key, after.version, dump(record).decode()) for key, record in records.items() if record)
        database.executemany(f"REPLACE INTO {table} VALUES (?, ?, ?)", rows)
        database.executemany(f"DELETE FROM {table} WHERE id = ?", ([key] for key in records if not records[key]))

    write("scans", scans, lambda scan: SCAN.dump_json(scan, exclude_defaults=True))
    write("summaries", summaries, SUMMARY.dump_json)
    row = after.version, after.changes, SETTINGS.dump_json(after.settings, exclude_defaults=True).decode()
    database.execute("UPDATE study SET version = ?, changes = ?, settings = ?", row)


def _differing[Record](before: Mapping[str, Record], after: Mapping[str, Record]) -> dict[str, Record | None]:
    """The records that are new or changed, and None for each that has gone."""
    changed = {key: record for key, record in after.items() if (old := before.get(key)) is not record and old != record}
    return changed | dict.fromkeys(before.keys() - after.keys())


def _as_tabled(state: State, key: str) -> object:
    """All of a scan's record that shows in the tables."""
    if not (scan := state.scans.get(key)) or not scan.has_a_row:
        return None
    outcome = scan.measured.folder if scan.measured else scan.error
    return scan.name, scan.first_fields, scan.further_from_log, outcome, state.is_out_of_date(scan)


def _missed(state: State) -> list[list[tuple[str, str]]]:
    """They are sorted, since giving a log again changes only the order of the logs."""
    return sorted(list(fields.items()) for log in state.settings.logs if log.in_use for fields in log.missed)


class Store:
    """Safe to use from several threads and processes. Each use opens the file anew, so a loss is noticed at once."""

    def __init__(self, folder: Path) -> None:
        if not layout.is_results_folder(folder):
            raise InputError(f"{folder}: not a results folder; name the one that `skinoct measure --out` wrote")
        self.folder = folder = folder.resolve()
        self.cache = folder / layout.CACHE
        self.path, self.backup = folder / layout.DATABASE, folder / layout.BACKUP / layout.DATABASE
        self.lines_of = lru_cache(maxsize=4)(self._stored_lines)  # What an edit stored never changes.
        self._state, self._reading, self._memory = State(version=-1), threading.Lock(), ""
        self._changing = threading.local()

    @cached_property
    def is_writable(self) -> bool:
        probe = self.folder / f"{PARTIAL}{secrets.token_hex(4)}"
        try:
            probe.open("xb").close()
        except OSError as error:
            return not is_read_only(error)
        probe.unlink(missing_ok=True)
        return not self.path.exists() or os.access(self.path, os.W_OK)

    def hold_in_memory(self) -> sqlite3.Connection:
        """Use an empty database in memory from now on, for a folder that cannot be migrated where it is."""
        self._memory = secrets.token_hex(8)
        address = f"file:{self._memory}?mode=memory&cache=shared"
        self._keeper = sqlite3.connect(address, isolation_level=None, uri=True, check_same_thread=False)
        return self._keeper

    @contextmanager
    def _transaction(self, writing: bool = False) -> Iterator[sqlite3.Connection]:
        if database := getattr(self._changing, "database", None):
            yield database
            return
        if writing:
            self._check_is_writable()
        with connected(Path(self._memory), "memory") if self._memory else connected(self.path) as database:
            if writing:
                database.execute("PRAGMA synchronous = EXTRA")
            database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            self._changing.database = database
            try:
                yield database
                database.execute("COMMIT")
            finally:
                self._changing.database = None

    def _check_is_writable(self) -> None:
        if not self.is_writable:
            raise PermissionError(errno.EROFS, os.strerror(errno.EROFS), str(self.folder))

    def read(self) -> State:
        """The study as it now is, which must not be changed. Only what is new since the last call is read."""
        with self._transaction() as database, taking_apart(self.path):
            version, changes = database.execute("SELECT version, changes FROM study").fetchone()
            edit_count = database.execute("SELECT max(rowid) FROM edits").fetchone()[0] or 0
            with self._reading:
                state = self._state
                if version < state.version or edit_count < state.edit_count:  # It was restored meanwhile.
                    state = State(version=-1)
                if edit_count != state.edit_count:
                    state = replace(state, reviews=read_reviews(database, state.reviews, state.edit_count))
                if version != state.version:
                    settings = SETTINGS.validate_json(database.execute("SELECT settings FROM study").fetchone()[0])
                    scans = _updated(database, "scans", state.scans, state.version, SCAN.validate_json)
                    summaries = _updated(database, "summaries", state.summaries, state.version, SUMMARY.validate_json)
                    state = replace(state, settings=settings, scans=scans, summaries=summaries)
                if state is not self._state:
                    self._state = replace(state, version=version, changes=changes, edit_count=edit_count)
                return self._state

    @contextmanager
    def changing(self) -> Iterator[State]:
        """The one way in which a study changes. It yields a state to change, and commits all of that or none."""
        with self._transaction(writing=True) as database:
            before = self.read()
            after = replace(before, scans=dict(before.scans), summaries=dict(before.summaries))
            yield after
            write_state(database, before, after)
        with self._reading:
            if self._state is before and after.version != before.version:
                self._state = after

    def document(self, name: str) -> Any:
        """A part of the study that is read only when it is needed, or None."""
        with self._transaction() as database, taking_apart(self.path):
            found = database.execute("SELECT record FROM documents WHERE id = ?", [name]).fetchone()
            return found and json.loads(found[0])

    def set_document(self, name: str, record: object) -> None:
        """None deletes it. Within `changing`, it is part of that commit."""
        with self._transaction(writing=True) as database:
            text = json.dumps(record, separators=(",", ":"))
            if database.execute("SELECT id FROM documents WHERE id = ? AND record = ?", (name, text)).fetchone():
                return
            database.execute("DELETE FROM documents WHERE id = ?", [name])
            if record is not None:
                database.execute("INSERT INTO documents VALUES (?, ?)", (name, text))
            database.execute("UPDATE study SET version = version + 1")

    def add_edits(self, edits: Mapping[str, tuple[Edit, Layers | None]]) -> None:
        """Add an edit, with any lines that it settles, under each key. All are on disk and backed up on return.

        Raises `Conflict` if a key already has an edit of that revision.
        """
        now, rows = datetime.now(UTC).isoformat(timespec="seconds"), []
        for key, (edit, lines) in edits.items():
            content = lines and zlib.compress(lines.to_bytes(), 1)
            rows.append((key, edit.revision, edit.who, now, edit.action, edit.frame, json.dumps(edit.details), content))
        with self._transaction(writing=True) as database:
            state = self.read()
            self.check_against_backup(state)
            database.executemany(ADD_EDIT, rows)
        with suppress(OSError, SkinoctError):  # The edit is saved. Publishing tries again, and says what is wrong.
            if self._backed_up() != (state.version, state.edit_count):
                return self.back_up()
            try:
                with connected(self.backup) as spare:
                    spare.execute("BEGIN IMMEDIATE")
                    spare.executemany(ADD_EDIT, rows)
                    spare.execute("COMMIT")
            except Damaged, Conflict:
                copy_database(self.path, self.backup)

    def _stored_lines(self, key: str, revision: int, offsets_um: Offsets = NO_OFFSETS) -> Layers:
        with self._transaction() as database, taking_apart(self.path):
            found = database.execute("SELECT lines FROM edits WHERE scan = ? AND revision = ?", (key, revision))
            return Layers.from_bytes(zlib.decompress(found.fetchone()[0]), offsets_um)

    def copy_to(self, target: Path) -> None:
        copy_database(Path(self._memory) if self._memory else self.path, target, "memory" if self._memory else "rw")

    def _backed_up(self) -> tuple[int, int]:
        """The backup's version and its number of edits. One that is missing or damaged has none."""
        with suppress(Damaged, TypeError), connected(self.backup) as spare:
            version, edits = spare.execute("SELECT version, (SELECT count(*) FROM edits) FROM study").fetchone()
            return int(version), int(edits)
        return -1, 0

    def check_against_backup(self, state: State) -> None:
        """Stop if the file has been replaced by an older one, as a program that synchronises folders can do."""
        if not self._memory and (edits := self._backed_up()[1]) > state.edit_count and edits > self.read().edit_count:
            raise damaged(self.path, f"it should hold at least {edits} edit(s), and has {state.edit_count}")

    def back_up(self) -> None:
        """Make the backup again, unless it is sound and up to date."""
        state = self.read()
        self.check_against_backup(state)
        if self._backed_up() != (state.version, state.edit_count) or not is_sound(self.backup):
            if not is_sound(self.path):  # Damage must not spread to the backup.
                raise damaged(self.path, "it is damaged")
            copy_database(self.path, self.backup)

    @contextmanager
    def lock(self, job: str, wait_s: float | None = None) -> Iterator[None]:
        """Be the only one to do this job in the study, or raise `Busy`. The system frees it if the process dies."""
        self._check_is_writable()
        with connected(self.folder / f".{job}.lock", "rwc", wait_s) as database:
            database.execute("PRAGMA journal_mode = OFF")
            database.execute("BEGIN EXCLUSIVE")
            yield


def is_sound(path: Path) -> bool:
    with suppress(Damaged), connected(path) as database:
        return bool(database.execute("PRAGMA quick_check").fetchone()[0] == "ok")
    return False


def _updated(database: sqlite3.Connection, table: str, known: dict[str, Any], since: int, parse: Any) -> dict[str, Any]:
    newer = database.execute(f"SELECT id, record FROM {table} WHERE version > ?", [since])
    records = known | {key: parse(record) for key, record in newer}
    return {key: records[key] for (key,) in database.execute(f"SELECT id FROM {table}")}
