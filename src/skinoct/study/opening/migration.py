"""Bringing a results folder of version 1 or 2 into one database. Its edits stay where they are, in their own table."""

import json
import shutil
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath, PureWindowsPath
from typing import Any

import pandas as pd
from pydantic import TypeAdapter

from skinoct.errors import InputError
from skinoct.files import digest, read_versioned
from skinoct.study import layout
from skinoct.study.changes import visit_log
from skinoct.study.changes.originals import paths_for
from skinoct.study.inputs.entry import NO_OPTIONS
from skinoct.study.inputs.manifest import read_rows
from skinoct.study.opening.provenance import EARLIER_LOG, old_scan
from skinoct.study.state import raters
from skinoct.study.state.codes import CODES, Code, checked_codes, codes_in_key
from skinoct.study.state.records import Measured, State, VisitLog, summary_key
from skinoct.study.state.store import SCHEMA, SETTINGS, SUMMARY, Store, read_reviews, taking_apart, write_state

INTAKE, OLD_CODES = "app/intake.json", f"{layout.BACKUP}/codes.json"
SETTLING = "('anchor', 'draw', 'erase', 'accept')"


def recorded_edits(folder: Path, state: State) -> int:
    """How many edits there must be at least. Version 1 did not count them, but its table shows the edited scans."""
    if state.edit_count >= 0:
        return state.edit_count
    try:
        table = pd.read_csv(folder / layout.MEASUREMENTS, usecols=["reviewed_at"], encoding_errors="replace")
    except OSError, ValueError:
        return 0
    return int(table["reviewed_at"].count())


def fill(database: sqlite3.Connection, store: Store, state: State) -> None:
    """Give a database that holds at most the edits all the rest of a study, within the caller's transaction."""
    folder, documents = store.folder, dict[str, object]()
    for statement in SCHEMA:
        database.execute(statement)
    with taking_apart(store.path):
        _note_scales(database, state)
        state.reviews = read_reviews(database, {})
        state.edit_count = sum(review.revision for review in state.reviews.values())
        fingerprint = _take_summaries(database, store, state)
    if (folder / INTAKE).is_file():
        with read_versioned(folder / INTAKE, "intake", 1) as intake:
            _take_intake(folder, state, intake, documents)
    documents[CODES] = _codes(folder, state)
    for name, record in documents.items():
        database.execute("INSERT INTO documents VALUES (?, ?)", (name, json.dumps(record)))
    write_state(database, State(), state)
    marked = replace(state)
    marked.set(migrated_stamp=(fingerprint, raters.stamp(state, with_readings=True)))
    write_state(database, state, marked)


def _note_scales(database: sqlite3.Connection, state: State) -> None:
    """These versions did not say at which pixel size lines were settled. The scan's last one stands for it."""
    measured = {scan.edits: scan.measured for scan in state.scans.values() if scan.measured}
    for rowid, key, details in database.execute(
        f"SELECT rowid, scan, details FROM edits WHERE action IN {SETTLING}"
    ).fetchall():
        if scan := measured.get(raters.scan_key_of(key)):
            details = json.dumps(json.loads(details) | {"step_um": scan.calibration.working_step_um})
            database.execute("UPDATE edits SET details = ? WHERE rowid = ?", (details, rowid))


def _take_summaries(database: sqlite3.Connection, store: Store, state: State) -> str:
    """Keep the figures of each reading. Returns what these versions marked statistics of those figures with."""
    cache = next(filter(Path.is_dir, [store.folder / layout.OLD_CACHE]), store.cache)
    by_scan, marks = raters.reviews_by_scan(state), []
    for scan in state.scans.values():
        final = None
        for review in [state.review_of(""), *by_scan.get(scan.edits, ())] if (measured := scan.measured) else ():
            assert measured
            place = _old_place(database, measured, review.key) if review.lines or review.excluded else measured.folder
            if review.key == raters.final_review(scan.edits, state.review_of).key or not final:
                final = PurePath(place).name
            with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
                stored = json.loads((cache / place / "summary.json").read_bytes())
                if stored.pop("check") == digest(stored):
                    summary = SUMMARY.validate_python(stored | {"place": place})
                    state.summaries.setdefault(summary_key(measured, review), summary)
        marks += [] if scan.left else [(scan.name, scan.fields, final)]
    return digest(marks)


def _old_place(database: sqlite3.Connection, measured: Measured, key: str) -> str:
    """These versions named a reviewed scan's folder by the printed form of its edits."""
    query = "SELECT revision, who, at, action, frame, details FROM edits WHERE scan = ? ORDER BY revision"
    history = [
        "Edit(revision={!r}, who={!r}, at={!r}, action={!r}, frame={!r}, details={!r})".format(
            *row[:5], {name: value for name, value in json.loads(row[5]).items() if name != "step_um"}
        )
        for row in database.execute(query, [key])
    ]
    prefix = f"rater-{digest(key)}" if raters.is_a_raters(key) else "reviewed"
    return f"{measured.folder}/{prefix}-{digest(key, history)}"


def _take_intake(folder: Path, state: State, intake: Mapping[str, Any], documents: dict[str, object]) -> None:
    """What the app had been given: files that waited, its last calibration, its visit log and its blinding."""
    batch, by_name = intake.get("batch", {}), {scan.name: scan for scan in state.present()}
    kept = {name: intake[name] for name in ("notices", "paused", "blind", "rater") if name in intake}
    kept |= {"dropped": batch.get("name", ""), "expected": batch.get("expected", ())}
    kept |= {"chosen": [(path, _from_results(folder, state, path)) for path in batch.get("chosen", ())]}
    checked = SETTINGS.validate_python(kept | {"options": intake.get("calibration", {})})
    state.set(**{name: getattr(checked, name) for name in kept})
    state.set(options=state.settings.options.overridden(checked.options))
    for entry in intake.get("waiting", ()):
        relative_path = _from_results(folder, state, entry["path"])
        scan = old_scan(state, entry["name"], {"given": {}, "relative_path": relative_path} | entry, "")
        if (old := by_name.get(scan.name)) and old.path == scan.path:
            same = ("id", "position", "relative_path", "sha256", "edits", "measured")
            scan = replace(scan, **{name: getattr(old, name) for name in same})
            if old.measured and state.settings.paused:
                state.set(cancelled=(*state.settings.cancelled, scan))
                continue
        elif old:
            state.put(old, left="replaced")
        state.put(scan, waiting=True)
    for scan in list(state.scans.values()):  # The app was given its scans apart from their log.
        state.put(scan, trail=scan.trail or "/".join(PurePath(scan.relative_path).parts[-2:]))
    with suppress(InputError):  # The scans have their fields even if the log's file is lost.
        if name := intake.get("log"):
            _take_log(folder, state, folder / "app/logs" / PurePath(name).name, documents)


def _take_log(folder: Path, state: State, file: Path, documents: dict[str, object]) -> None:
    """Each scan keeps its fields and options as they were. Where it differs from its row, that was set for it."""
    rows, scans = read_rows(file), [scan for scan in state.scans.values() if scan.left in ("", "removed")]
    manifest, found = visit_log.matched(folder, rows, scans, {})
    for line, scan in found.items():
        listed = manifest.entries[line].listed or NO_OPTIONS
        if scan.log:
            changed = [name for name in listed.given if scan.options.text(name) != listed.text(name)]
            own = scan.options.without([name for name in scan.options.given if name not in changed])
            state.put(scan, line=line, own=scan.own.overridden(own))
    documents[f"log {EARLIER_LOG}"] = visit_log.rows_document(rows)
    missed = state.settings.logs[0].missed if state.settings.logs else ()
    state.set(logs=(VisitLog(EARLIER_LOG, file.name, missed=missed),))


def _from_results(folder: Path, state: State, path: str) -> str:
    """Only whole paths were kept of what waited. A scan's two paths tell where the results folder then was."""
    parts = PureWindowsPath(path).parts
    if layout.UPLOADS in parts and (folder / (inside := "/".join(parts[parts.index(layout.UPLOADS) :]))).exists():
        return inside
    for scan in state.scans.values():
        relative = PurePath(scan.relative_path).parts
        shared = PureWindowsPath(scan.path).parts[: relative.count("..") - len(relative)]
        if parts[: len(shared)] == shared:
            return "/".join([*[".."] * relative.count(".."), *parts[len(shared) :]])
    return paths_for(folder, Path(path))[1]


def _codes(folder: Path, state: State) -> list[Code]:
    if not (folder / OLD_CODES).exists():
        return codes_in_key(folder, state)
    with read_versioned(folder / OLD_CODES, "codes", 1) as stored:
        codes = TypeAdapter(list[dict[str, str]]).validate_python(stored["codes"])
        return checked_codes(
            folder, state, [(code["code"], code["kind"], code["name"], code["content"]) for code in codes]
        )


def tidy(folder: Path) -> None:
    """Put away what only the earlier version used. Nothing is deleted that cannot be made again."""
    kept = folder / layout.EARLIER / "version-2"
    with suppress(OSError):
        if (folder / layout.OLD_CACHE).is_dir() and not (folder / layout.CACHE).exists():
            (folder / layout.OLD_CACHE).rename(folder / layout.CACHE)
    shutil.rmtree(folder / "hashes", ignore_errors=True)
    for name in ("app", "steps", OLD_CODES, layout.OLD_SPARE, ".lock"):
        with suppress(OSError):
            if (folder / name).exists():
                kept.mkdir(parents=True, exist_ok=True)
                (folder / name).rename(kept / PurePath(name).name)
