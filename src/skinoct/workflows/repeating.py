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


def _in_the_order_of(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """The second table's rows, matched to the first's by their scan and their place among that scan's rows."""
    then, now = (
        table.assign(_place=table.groupby("scan").cumcount()).set_index(["scan", "_place"]) for table in (first, second)
    )
    return now.reindex(then.index).reset_index(drop=True)


def repeat_study(folder: Path, out: Path, workers: int = 1, progress: Progress = silent) -> tuple[list[str], list[str]]:
    """Repeat a study. Returns what was compared, and a line for each scan or estimate that differs."""
    study = Study(folder)
    first, second = study.results(), repeated(study, out, workers, progress)
    table = first.table
    again = second.table.set_index("scan").reindex(table["scan"]).reset_index()
    compared, found = [f"the measurements of {len(table)} scan(s)"], differences(table, again, table["scan"])
    for kind, then, now in (("outline", first.outlines, second.outlines), ("caliper", first.calipers, second.calipers)):
        if len(then):
            compared.append(f"{len(then)} {kind}(s)")
            names = then["scan"] + f", {kind} " + then["outline" if kind == "outline" else "name"]
            found += differences(then, _in_the_order_of(then, now), names)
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
