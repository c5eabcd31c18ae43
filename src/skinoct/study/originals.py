"""Knowing an input by its content, and finding it again."""

import hashlib
import json
import os
from pathlib import Path

from skinoct.errors import InputError
from skinoct.files import write_whole
from skinoct.io import naming_the_file
from skinoct.io.kinds import frames_in
from skinoct.study.results import HASHES, Record, digest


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
        for part in _parts(path):
            with part.open("rb") as file:
                hashlib.file_digest(file, lambda: hasher)
    write_whole(_hash_note(folder, path), json.dumps([signature, hasher.hexdigest()]))
    return hasher.hexdigest()


def _hash_note(folder: Path, path: Path) -> Path:
    return folder / HASHES / f"{digest(path.absolute())}.json"


def signature_of(path: Path) -> str:
    """Changes whenever the input is written to, even by a program that puts its modification time back."""
    stats = ((part.name, part.stat()) for part in _parts(path))
    return digest([(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats])


def _parts(path: Path) -> list[Path]:
    if path.is_dir():
        return frames_in(path)
    detached = path.suffix.lower() == ".nhdr"
    return (
        sorted(each for each in path.parent.iterdir() if each.name.startswith(f"{path.stem}.")) if detached else [path]
    )


def places(folder: Path, path: Path) -> dict[str, str]:
    """An input's path, also from the results folder, so that it is found again if the two move together."""
    try:
        relative = os.path.relpath(path.resolve(), folder.resolve())
    except ValueError:  # another drive
        relative = str(path.absolute())
    return {"path": str(path.absolute()), "relative_path": Path(relative).as_posix()}


def find_input(folder: Path, record: Record) -> Path:
    for path in (folder / str(record.get("relative_path", record["path"])), Path(record["path"])):
        if (path.is_file() or path.is_dir()) and content_hash(folder, path) == record["sha256"]:
            return path
    raise InputError(f"{record['path']}: moved or changed since it was measured; run `skinoct measure` on it again")
