"""Knowing a scan's file by its content, and finding it again."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from skinoct.errors import InputError
from skinoct.files import change_time_ns, digest, naming_the_file
from skinoct.io.kinds import parts_of
from skinoct.study import layout
from skinoct.study.state.records import ScanRecord

OUT_OF_REACH = "its file has been moved or changed; find it from the app's Scans screen, or run `skinoct measure` on it"


def signature_of(path: Path) -> str:
    """It changes whenever the file is written to, even if its time is put back. A missing file has none."""
    try:
        stats = ((part, part.stat()) for part in parts_of(path))
        return digest([(part.name, stat.st_size, stat.st_mtime_ns, change_time_ns(part)) for part, stat in stats])
    except OSError:
        return ""


def content_hash(path: Path) -> str:
    """The SHA-256 of a scan's files, or nothing if they cannot be read. An untouched file is read only once."""
    with suppress(InputError):
        return _hashed(path, signature_of(path))
    return ""


@cache
def _hashed(path: Path, signature: str) -> str:
    hasher = hashlib.sha256()
    with naming_the_file(path):
        for part in parts_of(path):
            with part.open("rb") as file:
                hashlib.file_digest(file, lambda: hasher)
    return hasher.hexdigest()


def flow_signature(files: Sequence[Path]) -> str:
    return digest([signature_of(file) for file in files]) if files else ""


def flow_hash(files: Sequence[Path]) -> str:
    """The hash of a scan's flow files. It is apart from the scan's own, so that edits hold when the flow changes."""
    return digest([content_hash(file) for file in files]) if files else ""


def place_of(path: Path) -> Path:
    """The one spelling of a path. A file that is a link keeps its own name, which may say what it holds."""
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name


def paths_for(folder: Path, place: Path) -> tuple[str, str]:
    """A place's whole path, and its path from the results `folder`."""
    try:
        return str(place), Path(os.path.relpath(place, folder)).as_posix()
    except ValueError:  # another drive
        return str(place), place.as_posix()


def places(folder: Path, path: str, relative_path: str) -> list[Path]:
    """Where a file may be: beside the results if the two have moved together, or else where it was."""
    beside = os.path.normpath(os.path.join(folder, relative_path))  # noqa: PTH118  (It is done for every scan.)
    return [Path(text) for text in dict.fromkeys((beside, path))]


def likely_place(folder: Path, path: str, relative_path: str) -> Path:
    """The first of those places that holds anything, without looking into it."""
    first, *others = places(folder, path, relative_path)
    return next((place for place in (first, *others) if not others or os.path.exists(place)), first)  # noqa: PTH110


def is_there(folder: Path, scan: ScanRecord) -> bool:
    """Whether anything is at the scan's path."""
    return not scan.overwritten and any(map(os.path.exists, places(folder, scan.path, scan.relative_path)))


def find_file(folder: Path, scan: ScanRecord) -> Path | None:
    """The file that has the scan's content, unless it is out of reach."""
    for place in places(folder, scan.path, scan.relative_path):
        if (signature := signature_of(place)) and (
            not scan.sha256 or signature == scan.signature or content_hash(place) == scan.sha256
        ):
            return place
    return None


def is_an_upload(scan: ScanRecord) -> bool:
    """Whether its file is the results folder's own copy of one that was dropped on the app."""
    return scan.relative_path.startswith(f"{layout.UPLOADS}/")
