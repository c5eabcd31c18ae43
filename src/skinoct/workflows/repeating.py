"""Repeating a study and its statistics, and saying whether the numbers agree."""

from pathlib import Path

import pandas as pd

from skinoct.errors import InputError
from skinoct.progress import Progress, silent
from skinoct.study import layout
from skinoct.study.repeating import differences, repeated
from skinoct.study.results.publishing import state_of
from skinoct.study.study import Study

ESTIMATES = "estimates.csv"


def repeat_study(folder: Path, out: Path, workers: int = 1, progress: Progress = silent) -> tuple[list[str], list[str]]:
    """Repeat a study. Returns what was compared, and a line for each scan or estimate that differs."""
    study = Study(folder)
    first, second = study.results(), repeated(study, out, workers, progress)
    table = first.table
    again = second.table.set_index("scan").reindex(table["scan"]).reset_index()
    compared, found = [f"the measurements of {len(table)} scan(s)"], differences(table, again, table["scan"])
    if (folder / layout.STATS / layout.STATS_PLAN).is_file():
        from skinoct.workflows.stats import analyse_trial, last_plan, write_trial

        try:
            place = write_trial(analyse_trial(second, plan=last_plan(first)), second)
        except InputError as error:
            return compared, [*found, f"the statistics could not be made again: {error}"]
        if state_of(first, "stats") == "current" and (folder / layout.STATS / ESTIMATES).is_file():
            then, now = (pd.read_csv(parent / ESTIMATES) for parent in (folder / layout.STATS, place))
            compared.append("the statistics")
            found += differences(then, now.reindex(then.index), "the estimate of " + then["measure"])
    return compared, found
