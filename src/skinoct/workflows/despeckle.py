"""Despeckled copies of many scans."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import pandas as pd

from skinoct.despeckling import despeckle, speckle_size
from skinoct.errors import InputError, ReadError
from skinoct.files import digest, safe_name, staged
from skinoct.io.formats import tiff
from skinoct.io.kinds import extension
from skinoct.io.reading import read_as
from skinoct.study.inputs.entry import Entry
from skinoct.workflows.outputs import check_out, write_outputs

TABLE = "despeckled.csv"


def despeckle_files(
    entries: Sequence[Entry],
    folder: Path,
    method: Literal["bm3d", "nlm"],
    sigma: float | None,
    on_progress: Callable[[float], object],
    on_failure: Callable[[str], object],
) -> pd.DataFrame:
    """The table gives the speckle size before filtering, and is a manifest of the copies."""
    check_out(folder)
    stems = [safe_name(entry.name.removesuffix(extension(entry.path))) for entry in entries]
    uses, inputs = Counter(stem.casefold() for stem in stems), {entry.path.resolve() for entry in entries}
    names = [
        f"{stem}-{digest(entry.name)[:4]}_{method}.tif" if uses[stem.casefold()] > 1 else f"{stem}_{method}.tif"
        for stem, entry in zip(stems, entries, strict=True)
    ]
    if clashes := [name for name in names if (folder / name).resolve() in inputs]:
        raise InputError(f"{folder / clashes[0]}: this is an input; give --out another folder")
    rows = []
    for entry, name in zip(entries, names, strict=True):
        try:
            scan = read_as(entry.path, entry.options)
            smooth = despeckle(scan, method, sigma, partial(on_progress, 1 / len(scan.pixels)))
            with staged() as stand_in:
                tiff.write_scan(stand_in(folder / name), smooth)
            rows.append({"file": name, **entry.fields, **speckle_size(scan)})
        except ReadError as error:
            on_failure(str(error))
    table = pd.DataFrame(rows)
    write_outputs(folder, {Path(TABLE).stem: table}, {})
    return table
