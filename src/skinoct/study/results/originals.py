"""Knowing an input by its content, and finding it again."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path

from skinoct.errors import InputError
from skinoct.files import change_time_ns, digest, naming_the_file, unless_read_only, write_whole
from skinoct.io.kinds import parts_of
from skinoct.study import layout
from skinoct.study.results.records import MeasuredScan, ScanRecord


def known_hash(folder: Path, path: Path) -> str | None:
    """The input's SHA-256, if it has not been touched since `content_hash` took it."""
    try:
        signature, sha256 = json.loads(_hash_note(folder, path).read_bytes())
        return sha256 if signature == signature_of(path) else None
    except (OSError, ValueError, TypeError):
        return None


def content_hash(folder: Path, path: Path) -> str:
    if sha256 := known_hash(folder, path):
        return sha256
    with naming_the_file(path):
        signature, hasher = signature_of(path), hashlib.sha256()
        for part in parts_of(path):
            with part.open("rb") as file:
                hashlib.file_digest(file, lambda: hasher)
    with unless_read_only():
        write_whole(_hash_note(folder, path), json.dumps([signature, hasher.hexdigest()]))
    return hasher.hexdigest()


def hash_if_readable(folder: Path, path: Path) -> str:
    try:
        return content_hash(folder, path)
    except InputError:
        return ""


def _hash_note(folder: Path, path: Path) -> Path:
    return folder / layout.HASHES / f"{digest(os.path.normpath(path.absolute()))}.json"


def signature_of(path: Path) -> str:
    """Changes whenever the input is written to, even by a program that puts its modification time back."""
    stats = ((part, part.stat()) for part in parts_of(path))
    return digest([(part.name, stat.st_size, stat.st_mtime_ns, change_time_ns(part)) for part, stat in stats])


def flow_hash(folder: Path, files: Sequence[Path]) -> str:
    """Of the files that a scan's flow is read from. It is empty if there are none.

    It is kept apart from the scan's own, so that edits and codes hold when a flow file arrives or changes.
    """
    return digest([hash_if_readable(folder, file) for file in files]) if files else ""


def is_an_upload(folder: Path, path: Path) -> bool:
    """Whether it is the results folder's own copy of a file that was dropped on the app."""
    return path.resolve().is_relative_to(folder.resolve() / layout.UPLOADS)


def locate(folder: Path, record: ScanRecord) -> Path:
    """Where a scan's file is, without looking into it: beside the results if the two have moved together."""
    beside = Path(os.path.normpath(folder.resolve() / record.relative_path))
    return beside if str(beside) == record.path or beside.exists() else Path(record.path)


def find_input(folder: Path, record: MeasuredScan) -> Path:
    for path in (folder / record.relative_path, Path(record.path)):
        if (path.is_file() or path.is_dir()) and content_hash(folder, path) == record.sha256:
            return path
    raise InputError(f"{record.path}: moved or changed since it was measured; run `skinoct measure` on it again")
