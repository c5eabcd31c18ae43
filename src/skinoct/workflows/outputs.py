"""Writing a folder of tables with its report."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from skinoct.errors import InputError
from skinoct.files import encoded, staged
from skinoct.study.layout import is_results_folder
from skinoct.tables.writing import write_table


def check_is_no_file(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder}: this is a file; give --out a folder")


def check_out(folder: Path, stored: str | None = None, overwrite: bool = False) -> None:
    """Before long work starts. `stored` is a file that is not replaced unasked."""
    check_is_no_file(folder)
    if is_results_folder(folder):
        raise InputError(f"{folder}: this is a results folder, with a report of its own; give --out another folder")
    if stored and (folder / stored).exists() and not overwrite:
        raise InputError(f"{folder}: holds a {stored} already; give --out another folder, or add --overwrite")


def check_apart(folder: Path, stored: str) -> None:
    """For output that would replace the report or the features of the atlas or classifier in `folder`."""
    check_out(folder)
    if (folder / stored).exists():
        raise InputError(f"{folder}: holds a {stored} and its report; give --out another folder")


def write_outputs(
    folder: Path, tables: Mapping[str, pd.DataFrame], files: Mapping[str, str | bytes], figures: str | None = None
) -> None:
    """`figures` is how the names of the report's figures start. Those that an earlier run left are removed."""
    earlier = [path for kind in ("svg", "pdf", "png") for path in folder.glob(f"figures/{figures}-*.{kind}") if figures]
    with staged(earlier) as stand_in:
        for name, table in tables.items():
            write_table(stand_in(folder / f"{name}.csv"), table)
        for name, content in files.items():
            stand_in(folder / name).write_bytes(encoded(content))
