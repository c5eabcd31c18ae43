"""Becoming a results folder's one writer."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from skinoct.errors import InputError, SkinoctError
from skinoct.files import write_together, write_whole
from skinoct.study import layout
from skinoct.study.results.records import Provenance, check_is_not_lost

WAIT_FOR_LOCK_S = 20


class Busy(SkinoctError):
    """Another process is writing the folder."""


def claim(folder: Path) -> None:
    """Make `folder` a results folder, unless it is one or that would write over other files."""
    if layout.is_results_folder(folder):
        return
    check_is_not_lost(folder)
    if folder.is_file():
        raise InputError(f"{folder}: this is a file; give --out a folder")
    ours = (layout.PROVENANCE, *layout.TABLES_AND_REPORT, layout.SCANS, layout.HASHES, layout.STATS, layout.KEY)
    if clashes := [name for name in ours if (folder / name).exists()]:
        raise InputError(f"{folder}: holds a {clashes[0]} that skinoct did not write; give --out another folder")
    write_whole(folder / layout.PROVENANCE, Provenance({}).text())


@contextmanager
def writing(folder: Path, wait_s: float = WAIT_FOR_LOCK_S) -> Iterator[None]:
    """The system frees the lock if this process dies."""
    try:
        held = FileLock(folder / layout.LOCK).acquire(wait_s)
    except Timeout:
        raise Busy(f"{folder}: another skinoct is writing here; wait for it, or give --out another folder") from None
    with held:
        yield


def set_aside(folder: Path, provenance: Provenance) -> Path:
    """Copy the last run's tables, report and provenance to where the next run will not replace them."""
    kept = folder / layout.EARLIER / re.sub(r"\W", "", provenance.created.split("+")[0])
    names = [name for name in (layout.PROVENANCE, *layout.TABLES_AND_REPORT) if (folder / name).exists()]
    write_together({kept / name: (folder / name).read_bytes() for name in names})
    return kept
