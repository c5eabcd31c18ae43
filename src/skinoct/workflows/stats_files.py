"""What the statistics commands read, and how they write their folders."""

import os
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from skinoct.errors import InputError
from skinoct.files import staged, versioned
from skinoct.study import layout
from skinoct.study.results.analyses import FORMAT_VERSIONS, stored_settings
from skinoct.study.results.folder import Product, Results, open_results
from skinoct.tables.writing import Content, write_content

Source = Results | pd.DataFrame | str | os.PathLike[str]


def opened(source: Source) -> Results | pd.DataFrame | Path:
    """A path that remains is a table's."""
    if isinstance(source, Results | pd.DataFrame):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a {type(source).__name__} is no table; give a Results, a DataFrame or a table's path")
    return open_results(source) if Path(source).is_dir() else Path(source)


def default_out(source: Results | Path, name: str) -> Path:
    """In the results folder or, for a table, in the working folder."""
    return source.folder / name if isinstance(source, Results) else Path(f"{source.stem}-{name}")


def write_files(
    folder: Path,
    files: Mapping[str, Content],
    source: Results | Path,
    kind: Product,
    settings: Mapping[str, object],
) -> None:
    """All or none, with their settings. The last run's other files would mislead, and are removed."""
    if isinstance(source, Path) and source.resolve() in [(folder / name).resolve() for name in files]:
        raise InputError(f"{source}: the output would replace this table; give --out another folder")
    earlier = stored_settings(folder, kind).get("files", [])
    made = {"source": source.stamp(kind) if isinstance(source, Results) else None, "files": list(files)}
    files = {**files, layout.STATS_SETTINGS: versioned(kind, FORMAT_VERSIONS[kind], {**made, **settings})}
    present = [*folder.glob("*.csv"), *folder.glob("figures/*")]
    with staged([path for path in present if path.relative_to(folder).as_posix() in earlier]) as stand_in:
        for name, content in files.items():
            write_content(stand_in(folder / name), content)
