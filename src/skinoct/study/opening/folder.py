"""Making a results folder, opening one of any version, and restoring one that is damaged."""

import json
import zlib
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from skinoct.errors import Damaged, InputError, SkinoctError
from skinoct.files import PARTIAL, staged, write_whole
from skinoct.study import layout
from skinoct.study.opening import migration
from skinoct.study.opening.provenance import provenance_text, read_provenance
from skinoct.study.state.codes import CODES, codes_in_key
from skinoct.study.state.records import State
from skinoct.study.state.store import (
    FORMAT_VERSION,
    SCHEMA,
    Store,
    connected,
    copy_database,
    damaged,
    format_of,
    is_sound,
    taking_apart,
    write_state,
)


def create(folder: Path) -> None:
    """Make `folder` a results folder, unless it is one or that would write over other files."""
    if layout.is_results_folder(folder):
        return
    if folder.is_file():
        raise InputError(f"{folder}: this is a file; give --out a folder")
    ours = (layout.PROVENANCE, *layout.TABLES_AND_REPORT, layout.CACHE, layout.STATS, layout.KEY, layout.UPLOADS)
    if clashes := [name for name in (*ours, layout.OUTLINES, layout.CALIPERS) if (folder / name).exists()]:
        raise InputError(f"{folder}: holds a {clashes[0]} that skinoct did not write; give --out another folder")
    _write_database(folder, State())
    write_whole(folder / layout.PROVENANCE, provenance_text(State(), {}))


def _write_database(folder: Path, state: State) -> None:
    with staged() as stand_in, connected(stand_in(folder / layout.DATABASE), "rwc") as database:
        database.execute("PRAGMA journal_mode = OFF")
        database.execute("BEGIN")
        for statement in SCHEMA:
            database.execute(statement)
        write_state(database, State(), state)
        database.execute("COMMIT")


def _inspect(path: Path) -> tuple[int, int]:
    """A database's format and its number of edits. A file that is missing or empty has neither."""
    if not path.is_file() or not path.stat().st_size:
        return 0, 0
    with connected(path) as database:
        version = format_of(database, path)
        has_edits = database.execute("SELECT count(*) FROM sqlite_master WHERE name = 'edits'").fetchone()[0]
        return version, database.execute("SELECT count(*) FROM edits").fetchone()[0] if has_edits else 0


def _inspect_if_sound(path: Path) -> tuple[int, int] | None:
    """None for a file that is damaged anywhere, even within the lines of one edit."""
    with suppress(Damaged), taking_apart(path):
        if (found := _inspect(path))[1]:
            with connected(path) as database:
                for details, lines in database.execute("SELECT details, lines FROM edits"):
                    json.loads(details), lines and zlib.decompress(lines)
        return found if found == (0, 0) or is_sound(path) else None
    return None


def open_store(folder: Path) -> Store:
    """A folder of an earlier version is migrated, once. If it is read-only, that is done in memory each time."""
    store = Store(folder)
    if _inspect(store.path)[0] < FORMAT_VERSION:
        _migrate(store)
    if (store.folder / layout.OLD_CACHE).is_dir() and not store.cache.exists() and store.read().settings.migrated_stamp:
        store.cache = store.folder / layout.OLD_CACHE  # It could not be renamed.
    store.check_against_backup(store.read())
    return store


def _migrate(store: Store, accept_loss: bool = False) -> None:
    folder, (backup_format, backed_up) = store.folder, _inspect_if_sound(store.backup) or (0, 0)
    if backup_format < FORMAT_VERSION and not (folder / layout.PROVENANCE).is_file():
        raise damaged(folder / layout.PROVENANCE, "it is missing")
    state, version = (State(), FORMAT_VERSION) if backup_format == FORMAT_VERSION else read_provenance(folder)
    found, expected = _inspect(store.path)[1], max(backed_up, migration.recorded_edits(folder, state))
    if version == FORMAT_VERSION and _inspect(store.path)[0] < FORMAT_VERSION:
        raise damaged(store.path, "the study's record is missing from it")
    if found < expected and not accept_loss:
        raise damaged(store.path, f"it should hold at least {expected} edit(s), and has {found}")
    if not store.is_writable:
        memory = store.hold_in_memory()
        with connected(store.path) if found else connected(Path("empty"), "memory") as database:
            database.backup(memory)
            migration.fill(memory, store, state)
        return
    with connected(store.path, "rwc") as database:
        database.execute("BEGIN IMMEDIATE")
        if format_of(database, store.path) == FORMAT_VERSION:  # Another process was quicker.
            return
        migration.fill(database, store, state)
        database.execute("COMMIT")
    store.back_up()
    migration.tidy(folder)


def restore_record(folder: Path, accept_loss: bool) -> int:
    """Put back what is lost or damaged from the backup, and keep what was there. Returns how many edits are lost.

    If the backup is lost too, the scans and settings are taken from provenance.json, and the codes from key.csv.
    """
    store = Store(folder)
    own, backup = _inspect_if_sound(store.path), _inspect_if_sound(store.backup)
    spare = backup or (0, 0)
    if own and own[0] == FORMAT_VERSION:
        try:
            store.read()
        except Damaged:
            own = None
    use_spare = spare > (0, 0) and (not own or spare[1] > own[1] or spare[0] > own[0])
    format_, found = spare if use_spare else own or (0, 0)
    published, version = _last_published(store.folder, needed=format_ < FORMAT_VERSION)
    lost = max(migration.recorded_edits(folder, published) - found, 0)
    if lost and not accept_loss:
        raise SkinoctError(
            f"{folder}: the backup lacks {lost} of the edits too. Copy {layout.DATABASE} here from another copy of "
            "the folder or, to go on without those edits, add --accept-loss"
        )
    if not backup:
        _put_aside(store.backup, store, "damaged")
    if use_spare or not own:
        _replace_database(store, use_spare)
    if format_ < FORMAT_VERSION and version < FORMAT_VERSION:
        _migrate(store, accept_loss=True)
    elif format_ < FORMAT_VERSION:
        published.changes += 1  # Nothing that was made from the lost record is current.
        _write_database(store.folder, published)
        Store(folder).set_document(CODES, codes_in_key(folder, published))
    elif lost or (use_spare and published.changes > Store(folder).read().changes):
        with Store(folder).changing() as state:
            state.changes = max(published.changes, state.changes) + 1
    return lost


def _last_published(folder: Path, needed: bool) -> tuple[State, int]:
    try:
        return read_provenance(folder)
    except InputError:
        if not needed:
            return State(), FORMAT_VERSION
        if not (folder / layout.OLD_SPARE).is_file():
            raise SkinoctError(f"{folder}: its record and its backup are both lost; put back a copy of them") from None
    write_whole(folder / layout.PROVENANCE, (folder / layout.OLD_SPARE).read_bytes())
    return read_provenance(folder)


def _replace_database(store: Store, with_backup: bool) -> None:
    """The copy is made first, so that nothing has moved if the disk is full."""
    copy = store.folder / f"{PARTIAL}{layout.DATABASE}"
    if with_backup:
        copy_database(store.backup, copy)
    _put_aside(store.path, store, "replaced")
    if with_backup:
        copy.replace(store.path)


def _put_aside(database: Path, store: Store, why: str) -> None:
    kept = store.backup.with_stem(f"{why}-{datetime.now(UTC):%Y%m%dT%H%M%S}")
    kept.parent.mkdir(exist_ok=True)
    for ending in ("-journal", ""):
        with suppress(FileNotFoundError):
            Path(f"{database}{ending}").replace(f"{kept}{ending}")
