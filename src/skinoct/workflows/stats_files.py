"""What the statistics commands read, and how they write their folders."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from skinoct.errors import InputError
from skinoct.files import encoded, staged, versioned
from skinoct.report.pages.trial import Content
from skinoct.study import layout
from skinoct.study.results.folder import Results, open_results
from skinoct.tables.writing import write_table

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
    kind: str,
    version: int,
    settings: Mapping[str, object],
) -> None:
    """All or none, with their settings. The last run's other files would mislead, and are removed."""
    if isinstance(source, Path) and source.resolve() in [(folder / name).resolve() for name in files]:
        raise InputError(f"{source}: the output would replace this table; give --out another folder")
    earlier = stored_settings(folder, kind, version).get("files", [])
    made = {"source": source.fingerprint if isinstance(source, Results) else None, "files": list(files)}
    files = {**files, layout.STATS_SETTINGS: versioned(kind, version, {**made, **settings})}
    present = [*folder.glob("*.csv"), *folder.glob("figures/*")]
    with staged([path for path in present if path.relative_to(folder).as_posix() in earlier]) as stand_in:
        for name, content in files.items():
            if isinstance(content, pd.DataFrame):
                write_table(stand_in(folder / name), content)
            else:
                stand_in(folder / name).write_bytes(encoded(content))


def stored_settings(folder: Path, kind: str, version: int) -> dict[str, Any]:
    """Empty unless the last run wrote this version. They only say what it did, so a damaged file costs nothing more."""
    try:
        settings = json.loads((folder / layout.STATS_SETTINGS).read_bytes())
        current = (settings["format"], settings["format_version"]) == (f"skinoct-{kind}", version)
        return settings if current and isinstance(settings["files"], list) else {}
    except (OSError, ValueError, LookupError, TypeError):
        return {}
