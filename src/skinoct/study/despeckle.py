"""Despeckled copies of many scans."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from skinoct import io
from skinoct.despeckling import despeckle, speckle_size
from skinoct.errors import InputError, ReadError
from skinoct.files import safe_name, staged
from skinoct.io import tiff
from skinoct.io.kinds import extension
from skinoct.io.writing import write_table
from skinoct.study import results
from skinoct.study.manifest import Entry
from skinoct.study.outputs import check_out

TABLE = "despeckled.csv"


def despeckle_files(
    entries: Sequence[Entry],
    folder: Path,
    method: Literal["bm3d", "nlm"],
    sigma: float | None,
    on_progress: Callable[[float], object],
    on_failure: Callable[[str], object],
) -> list[dict[str, Any]]:
    """The table gives the speckle size before filtering, and is a manifest of the copies."""
    check_out(folder)
    stems = [safe_name(entry.name.removesuffix(extension(entry.path))) for entry in entries]
    uses, inputs = Counter(stem.casefold() for stem in stems), {entry.path.resolve() for entry in entries}
    names = [
        f"{stem}{f'-{results.digest(entry.name)[:4]}' * (uses[stem.casefold()] > 1)}_{method}.tif"
        for stem, entry in zip(stems, entries, strict=True)
    ]
    if clashes := [name for name in names if (folder / name).resolve() in inputs]:
        raise InputError(f"{folder / clashes[0]}: this is an input; give --out another folder")
    rows = []
    for entry, name in zip(entries, names, strict=True):
        try:
            scan = io.read_as(entry.path, entry.reading)
        except ReadError as error:
            on_failure(str(error))
            continue
        smooth = despeckle(scan, method, sigma, lambda: on_progress(1 / len(scan.pixels)))  # noqa: B023
        with staged() as stand_in:
            tiff.write(stand_in(folder / name), smooth)
        rows.append({"file": name, **entry.fields, **speckle_size(scan)})
    with staged() as stand_in:
        write_table(stand_in(folder / TABLE), rows, dict.fromkeys(name for row in rows for name in row))
    return rows
