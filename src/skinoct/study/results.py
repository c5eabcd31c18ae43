"""The results folder: its layout, its version, and reading and writing its parts. docs/results.md describes it."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from skinoct.errors import InputError, SkinoctError
from skinoct.files import read_versioned, safe_name, versioned, write_together, write_whole
from skinoct.io import naming_the_file
from skinoct.io.boundaries import unpacked
from skinoct.layers import Layers

KIND, FORMAT_VERSION = "results", 1
PROVENANCE, MEASUREMENTS, FRAMES, REPORT = PUBLISHED = (
    "provenance.json",
    "measurements.csv",
    "frames.csv",
    "report.html",
)
SCANS, EARLIER, HASHES, STATS, EDITS, KEY, UPLOADS = (
    "scans",
    "earlier",
    "hashes",
    "stats",
    "edits.sqlite",
    "key.csv",
    "uploads",
)
# In a scan's own folder. The summary is written last, so the folder is complete if it is there.
BOUNDARY_FILE, SUMMARY = "boundaries.npz", "summary.json"
# What marks a folder of pictures that skinoct wrote, which a search for scans passes by.
EXPORT_MARK = "skinoct-export.json"
LOCK = ".lock"

Record = dict[str, Any]


class Busy(SkinoctError):
    """Another process is writing the folder."""


def is_results_folder(folder: Path) -> bool:
    try:
        with (folder / PROVENANCE).open("rb") as file:
            return b'"skinoct-results"' in file.read(100)
    except OSError:
        return False


def is_our_output(folder: Path) -> bool:
    return is_results_folder(folder) or (folder / EXPORT_MARK).exists()


def read_provenance(folder: Path, whole: bool = True) -> dict[str, Any]:
    """A run that is about to replace it does not need it to be `whole`."""
    if not is_results_folder(folder):
        raise InputError(f"{folder}: not a results folder; name the one that `skinoct measure --out` wrote")
    with read_versioned(folder / PROVENANCE, KIND, FORMAT_VERSION) as provenance:
        for record in provenance["scans"].values():
            # A folder may come from someone else, and must not lead outside itself.
            if not re.fullmatch(rf"{SCANS}/[\w-]+", record.get("folder", f"{SCANS}/none")):
                raise ValueError(f"a scan's folder is not under {SCANS}")
        if whole:
            from skinoct.study.schema import check

            check(provenance)
    return provenance


def provenance_text(provenance: Mapping[str, Any]) -> str:
    return versioned(KIND, FORMAT_VERSION, provenance)


def claim(folder: Path) -> None:
    """Make `folder` a results folder, unless that would write over other files."""
    if is_results_folder(folder):
        read_provenance(folder, whole=False)
    elif folder.is_file():
        raise InputError(f"{folder}: this is a file; give --out a folder")
    elif clashes := [name for name in (*PUBLISHED, SCANS, HASHES, STATS, KEY) if (folder / name).exists()]:
        raise InputError(f"{folder}: holds a {clashes[0]} that skinoct did not write; give --out another folder")
    else:
        write_whole(folder / PROVENANCE, provenance_text({"scans": {}}))


@contextmanager
def writing(folder: Path, wait_s: float = 0) -> Iterator[None]:
    """Be the folder's only writer. The system frees the lock if this process dies."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(folder / LOCK).acquire(wait_s)
    except Timeout:
        raise Busy(f"{folder}: another skinoct is writing here; wait for it, or give --out another folder") from None
    with held:
        yield


def set_aside(folder: Path, provenance: Mapping[str, Any]) -> Path:
    """Copy the last run's tables, report and provenance to where the next run will not replace them."""
    kept = folder / EARLIER / re.sub(r"\W", "", provenance["created"].split("+")[0])
    write_together({kept / name: (folder / name).read_bytes() for name in PUBLISHED if (folder / name).exists()})
    return kept


def digest(*identity: object) -> str:
    return hashlib.sha256(json.dumps(identity, default=str).encode()).hexdigest()[:12]


def scan_folder(name: str, *identity: object) -> str:
    """Where a scan's files go, relative to the results folder.

    It differs whenever `identity` does, so a run that stops halfway has changed nothing that the last one points to.
    """
    return f"{SCANS}/{safe_name(name)}-{digest(name, *identity)}"


def read_summary(place: Path) -> dict[str, Any] | None:
    """None unless the scan's folder is complete, and its summary is as it was written."""
    try:
        summary = json.loads((place / SUMMARY).read_bytes())
        files = {BOUNDARY_FILE, FRAMES, *summary["figures"]}
        whole = files <= {file.name for file in place.iterdir()} and summary.pop("check") == digest(summary)
        return summary if whole else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def automatic_layers(folder: Path, record: Record) -> Layers:
    with naming_the_file(path := folder / record["folder"] / BOUNDARY_FILE):
        return unpacked(path.read_bytes())


def load_layers(folder: str | Path, scan: str, automatic: bool = False) -> Layers:
    """The boundaries of the scan that has this name in measurements.csv: as corrected, unless `automatic`."""
    from skinoct.study.edits import EditLog

    folder = Path(folder)
    record = read_provenance(folder, whole=False)["scans"].get(scan, {})
    if "folder" not in record:
        raise InputError(f"{folder}: holds no boundaries for {scan!r}; see the scan column of {MEASUREMENTS}")
    layers, log = automatic_layers(folder, record), EditLog(folder)
    return layers if automatic else log.applied(layers, log.review(str(record.get("edits"))))
