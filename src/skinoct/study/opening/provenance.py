"""provenance.json: a study's settings and scans, for people and other programs.

Version 3 only writes it. It is read to migrate versions 1 and 2, whose record it was, and when all else is lost.
"""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import ValidationError

from skinoct import __version__
from skinoct.files import read_versioned, versioned
from skinoct.study import layout
from skinoct.study.inputs.entry import NO_OPTIONS
from skinoct.study.options import OPTIONS
from skinoct.study.state.records import ScanRecord, Settings, State, new_id
from skinoct.study.state.store import FORMAT_VERSION, SCAN, SETTINGS

KIND = "results"
STUDY_WIDE = ("model", "despeckle", "options", "pattern", "stack", "marks")
# The id of the log that stands for whichever one a folder of version 1 or 2 was given.
EARLIER_LOG = "earlier"


def provenance_text(state: State, libraries: Mapping[str, str]) -> str:
    def flat(scan: ScanRecord) -> dict[str, Any]:
        record = SCAN.dump_python(
            scan, mode="json", exclude_none=True, exclude={"signature", "asked", "unfinished_until"}
        )
        return record.pop("measured", {}) | record

    settings = SETTINGS.dump_python(state.settings, mode="json", exclude_none=True, include={*STUDY_WIDE, "logs"})
    made = {"skinoct_version": __version__, "created": datetime.now(UTC).isoformat(timespec="milliseconds")}
    counts = {"edits": state.edit_count, "changes": state.changes, "libraries": dict(libraries)}
    scans = {scan.name: flat(scan) for scan in state.present()}
    departed = {scan.id: flat(scan) for scan in state.scans.values() if scan.left}
    return versioned(KIND, FORMAT_VERSION, made | counts | settings | {"scans": scans, "departed": departed})


def read_provenance(folder: Path, name: str = layout.PROVENANCE) -> tuple[State, int]:
    """The state that the file describes, and its version. `edit_count` is how many edits there were then."""
    remedy = f"run `skinoct restore {folder}`, or restore it from a copy"
    with read_versioned(folder / name, KIND, FORMAT_VERSION, remedy) as stored:
        version = stored["format_version"]
        try:
            state = State(
                SETTINGS.validate_python({key: stored[key] for key in (*STUDY_WIDE, "logs") if key in stored})
            )
            if version < 3:
                _add_old_scans(folder, state, stored)
            for record in () if version < 3 else [*stored["scans"].values(), *stored["departed"].values()]:
                state.put(SCAN.validate_python(record | {"measured": record if "folder" in record else None}))
        except ValidationError as error:
            raise ValueError("{loc}: {msg}".format(**error.errors()[0])) from None
        if state.scans and not state.settings.model:
            raise ValueError("it names no model")
        state.changes, state.edit_count = int(stored.get("changes", 0)), int(stored.get("edits", -1))
        return state, version


def _add_old_scans(folder: Path, state: State, stored: Mapping[str, Any]) -> None:
    for name, record in stored["scans"].items():
        state.put(old_scan(state, name, record, stored.get("skinoct_version", "")))
    # The app took scans out because it was asked to, and a command because it was not given them.
    left = "removed" if (folder / "steps").is_dir() else "unlisted"
    for name, record in stored.get("departed", {}).items():
        scan = old_scan(state, name, record, "")
        if scan.measured and all(other.edits != scan.edits for other in state.scans.values()):
            measured = replace(scan.measured, method="")  # It may have left before the model was changed.
            state.put(scan, measured=measured, left="replaced" if name in stored["scans"] else left)
    if stored["format_version"] == 1:  # It kept only each scan's options. Those that all share were the study's.
        every = [scan.batch for scan in state.scans.values()] or [NO_OPTIONS]
        differing = [name for name in OPTIONS if len({getattr(options, name) for options in every}) > 1]
        state.set(options=every[0].without(differing))
    if stored.get("missed") or any(scan.log for scan in state.scans.values()):
        log = {"id": EARLIER_LOG, "name": "", "missed": stored.get("missed", ())}
        state.set(logs=SETTINGS.validate_python({"logs": [log]}).logs)


def old_scan(state: State, name: str, record: Mapping[str, Any], version: str) -> ScanRecord:
    """A scan as versions 1 and 2 recorded it."""
    settings: Settings = state.settings
    fields, from_name = record["fields"], record.get("from_name", ())
    measured, relative = None, PurePosixPath(record["relative_path"])
    if "folder" in record:
        if not {"spacing_source", "depth", "intensity"} & set(record["calibration"]):
            raise ValueError(f"{name} has lost its calibration")
        offsets_um = settings.model.landmarks.from_physical_um if settings.model else ()
        made = {"method": settings.method, "skinoct_version": version, "offsets_um": offsets_um}
        measured = {**record, **made, "folder": record["folder"].removeprefix(f"{layout.OLD_CACHE}/")}
    is_listed = "listed" in record or len(fields) > len(from_name)
    dropped = relative.parts[2:] if relative.parts[0] == layout.UPLOADS else ()
    scan = SCAN.validate_python(
        {key: record[key] for key in ("path", "relative_path", "sha256", "error", "edits", "listed") if key in record}
        | {"id": new_id(), "name": name, "position": len(state.scans), "waiting": False, "measured": measured}
        | {"batch": record.get("given", record.get("reading")), "from_log": fields}
        | {"trail": "/".join(dropped or (() if is_listed else relative.parts[-2:]))}
        | {"is_folder": not relative.suffix and bool(measured) and record["shape"][0] > 1}
    )
    own = NO_OPTIONS
    if "given" in record and scan.batch.spacing_um not in (None, settings.options.spacing_um):
        own = replace(own, spacing_um=None if scan.listed.spacing_um else scan.batch.spacing_um)  # set with Change…
    scan = replace(scan, own=own, from_name={key: fields[key] for key in from_name})
    from_log = {key: text for key, text in fields.items() if key not in from_name}
    return scan.with_row(EARLIER_LOG if is_listed else "", 0, scan.listed, from_log)
