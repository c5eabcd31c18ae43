"""Measuring a study again from its own record, into a new folder, and restoring a damaged one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from skinoct.errors import InputError
from skinoct.progress import Progress, silent
from skinoct.study import layout
from skinoct.study.changes import originals
from skinoct.study.opening.folder import create, restore_record
from skinoct.study.results.folder import Results
from skinoct.study.results.publishing import PUBLISHED, set_aside
from skinoct.study.state.records import Settings
from skinoct.study.study import Study

# The tables are written with six significant figures, and another processor may round the last of them otherwise.
SAME_NUMBER = 1e-4


def repeated(study: Study, out: Path, workers: int = 1, progress: Progress = silent) -> Results:
    """A new study with the same scans, options, logs, model and edits, in which every scan is measured from its file.

    The first study is not changed, and no cached result of it is used.
    """
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out}: is not empty; give --out a new folder")
    if out.resolve().is_relative_to(study.folder):
        raise InputError(f"{out}: is inside the study; give --out a folder beside it")
    if not (results := study.results()).measured or not (model := results.state.settings.model):
        raise InputError(f"{study.folder}: no scan has been measured, so there is nothing to repeat")
    model.choice()
    create(out)
    study.store.copy_to(out / layout.DATABASE)
    copy = Study(out)
    with copy.store.changing() as state:
        state.summaries.clear()
        copy.store.set_document(PUBLISHED, None)
        idle = {
            name: getattr(Settings(), name)
            for name in ("dropped", "expected", "chosen", "notices", "paused", "cancelled")
        }
        state.set(**idle, migrated_stamp=None, logs=tuple(replace(log, place="") for log in state.settings.logs))
        for scan in list(state.scans.values()):
            place = originals.find_file(study.folder, scan) or Path(scan.path)
            path, relative_path = originals.paths_for(copy.folder, place)
            error = "" if place.exists() and not scan.overwritten else originals.OUT_OF_REACH
            state.put(scan, path=path, relative_path=relative_path, measured=None, error=error, waiting=not error)
            if not scan.left and not scan.has_a_row:
                del state.scans[scan.id]
    copy.set_model()
    with progress("Measuring", len(copy.pending())) as advance:
        copy.measure_pending(workers, advance=advance)
    return copy.publish()


def differences(first: pd.DataFrame, second: pd.DataFrame, names: pd.Series) -> list[str]:
    """A line for each row in which two tables of the same rows differ, with the first column that does."""
    found: dict[int, str] = {}
    for column in (name for name in first if name in second and name != "reason"):
        then, now = first[column].to_numpy(), second[column].to_numpy()
        if pd.api.types.is_float_dtype(then) and pd.api.types.is_float_dtype(now):
            same = np.isclose(then, now, rtol=SAME_NUMBER, atol=SAME_NUMBER / 100, equal_nan=True)
        else:
            same = (then == now) | (pd.isna(then) & pd.isna(now))
        for row in np.flatnonzero(~same).tolist():
            shown = [f"{value:.6g}" if isinstance(value, float) else repr(value) for value in (then[row], now[row])]
            found.setdefault(row, f"{names.iloc[row]}: {column} was {shown[0]}, and is now {shown[1]}")
    return [found[row] for row in sorted(found)]


def restore(folder: Path, accept_loss: bool = False) -> tuple[int, int]:
    """Put a study's record back from its backup. Returns how many edits there now are, and how many are lost."""
    if lost := restore_record(folder, accept_loss):
        set_aside(folder)
    return Study(folder).publish().state.edit_count, lost
