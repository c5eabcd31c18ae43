"""A trial's statistics, from a results folder or any tidy table."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from skinoct.report.pages.trial import trial_files
from skinoct.stats.drafting import Draft, draft
from skinoct.stats.log import read_tidy, with_missed
from skinoct.stats.plan import Plan
from skinoct.stats.plan_file import PLAN_FILE, read_plan
from skinoct.stats.trial import Trial
from skinoct.study import layout
from skinoct.study.results.folder import Results
from skinoct.study.results.publishing import refreshed
from skinoct.tables.typed import plain_name
from skinoct.workflows.outputs import check_out
from skinoct.workflows.stats_files import Source, default_out, opened, stored_settings, write_files

KIND, FORMAT_VERSION = "stats", 2


def analyse_trial(
    table: Source,
    measures: str | Sequence[str] | None = None,
    plan: Plan | str | os.PathLike[str] | None = None,
    **lines: Any,
) -> Trial:
    """Compare a trial's arms. Nothing is written, and nothing is taken from an earlier run.

    The main analysis is a mixed model for repeated measures, adjusted for the baseline and any covariates, with the
    degrees of freedom of Kenward and Roger (1997), Biometrics 53:983.

    Parameters
    ----------
    table : Results, pandas.DataFrame, str or Path
        A study's results or their folder, or any table with a row for each scan, or its file.
    measures : list of str, optional
        The endpoints' columns. The default is `epidermis_um`.
    plan : Plan, str or Path, optional
        A plan, or its file. What it does not state is drafted from the table.
    **lines
        Any of a `Plan`'s lines, such as `treatment="Product"`. They are the options of `skinoct stats`.

    Returns
    -------
    Trial
        Its `differences` are the answer.

    Raises
    ------
    InputError
        Where the table allows two readings. The message names the line that settles it.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"subject": [1, 1, 2, 2, 3, 3], "treatment": ["vehicle", "active"] * 3})
    >>> trial = skinoct.analyse_trial(table.assign(epidermis_um=[90, 80, 85, 76, 99, 88]))
    >>> trial.differences[["treatment", "control", "estimate", "low", "high"]].round(1)
      treatment  control  estimate   low  high
    0    active  vehicle     -10.0 -12.5  -7.5
    """
    stated = plan if isinstance(plan, Plan) else read_plan(Path(plan)) if plan else Plan()
    given = {name: value for name, value in (lines | {"measures": measures}).items() if value is not None}
    return Trial(draft_plan(table, stated.updated(**given)).settled())


def draft_plan(source: Source, plan: Plan | None = None) -> Draft:
    """The plan as far as it can be drafted, with its open questions or else its design. Nothing is fitted."""
    found, plan = opened(source), plan or Plan()
    if isinstance(found, Results):
        return draft(with_missed(found.table, found.provenance.missed), plan)
    return draft(found if isinstance(found, pd.DataFrame) else read_tidy(found, plan.measures), plan)


def stats_folder(source: Results | Path, out: Path | None = None) -> Path:
    return out or default_out(source, layout.STATS)


def _table_name(source: Results | Path) -> str:
    """Blank for a results folder, which may move."""
    return "" if isinstance(source, Results) else str(source.resolve())


def remembered_plan(source: Results | Path, out: Path | None = None) -> Plan:
    """What people have stated for this source so far: the earlier runs' options, and the lines changed in plan.toml.

    What was only drafted is not among them. It is drafted again, since the study may have grown.
    """
    folder = stats_folder(source, out)
    settings = stored_settings(folder, KIND, FORMAT_VERSION)
    if not (folder / PLAN_FILE).is_file() or settings.get("table", _table_name(source)) != _table_name(source):
        return Plan()
    drafted = settings.get("drafted")
    lines = read_plan(folder / PLAN_FILE).stated().items()
    return Plan.from_data(
        {name: value for name, value in lines if not isinstance(drafted, dict) or drafted.get(name) != value}
    )


def added_to(remembered: Plan, given: Plan) -> Plan:
    """New endpoints join the earlier ones, and come first. Any other line replaces the earlier one."""
    plan = remembered.updated(**given.stated())
    if given.states("measures") and remembered.states("measures"):
        new = set(map(plain_name, given.measures))
        return plan.updated(
            measures=[*given.measures, *(name for name in remembered.measures if plain_name(name) not in new)]
        )
    return plan


def write_stats(
    source: Results | Path, plan: Plan, out: Path | None = None, profiles: pd.DataFrame | None = None
) -> tuple[Trial, Path]:
    """Follow a plan, and write its folder, which is returned too. The lines that `plan` states are remembered."""
    trial = Trial(draft_plan(source, plan).settled())
    return trial, write_trial(trial, source, plan, out, profiles)


def write_trial(
    trial: Trial, source: Results | Path, stated: Plan, out: Path | None = None, profiles: pd.DataFrame | None = None
) -> Path:
    folder = stats_folder(source, out)
    check_out(folder)
    files = trial_files(trial, profiles)
    drafted = {
        name: value for name, value in trial.plan.stated().items() if not stated.states(name) and name != "measures"
    }
    write_files(folder, files, source, KIND, FORMAT_VERSION, {"table": _table_name(source), "drafted": drafted})
    if isinstance(source, Results):
        refreshed(source.folder)  # The main report links to these.
    return folder
