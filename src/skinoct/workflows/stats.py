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
from skinoct.stats.plan_file import read_plan
from skinoct.stats.trial import Trial
from skinoct.stats.wording import rule_sentence
from skinoct.study import layout
from skinoct.study.results import analyses
from skinoct.study.results.folder import Results
from skinoct.study.results.publishing import refreshed
from skinoct.tables.typed import plain_name
from skinoct.workflows.outputs import check_out
from skinoct.workflows.stats_files import Source, default_out, opened, write_files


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
        return draft(with_missed(found.table, found.missed), plan)
    return draft(found if isinstance(found, pd.DataFrame) else read_tidy(found, plan.measures), plan)


def stats_folder(source: Results | Path, out: Path | None = None) -> Path:
    return out or default_out(source, layout.STATS)


def _table_name(source: Results | Path) -> str:
    return "" if isinstance(source, Results) else str(source.resolve())


def last_plan(source: Results | Path, out: Path | None = None) -> Plan:
    """What the earlier runs on this source stated."""
    return analyses.remembered_plan(stats_folder(source, out), _table_name(source))


def added_to(remembered: Plan, given: Plan) -> Plan:
    """New endpoints join the earlier ones, and come first. Any other line replaces the earlier one."""
    plan = remembered.updated(**given.stated())
    if given.states("measures") and remembered.states("measures"):
        new = set(map(plain_name, given.measures))
        return plan.updated(
            measures=[*given.measures, *(name for name in remembered.measures if plain_name(name) not in new)]
        )
    return plan


def write_trial(trial: Trial, source: Results | Path, stated: Plan, out: Path | None = None) -> Path:
    """Returns the folder. The lines of `stated` are remembered for the next run."""
    folder, plan = stats_folder(source, out), trial.plan
    check_out(folder)
    settings = {
        "measure": plan.measures[0],
        "rule": {"statuses": plan.statuses, "least_coverage": plan.min_coverage},
        "sentence": rule_sentence(plan),
        "baseline": plan.baseline,
        "control": plan.control,
        **analyses.plan_settings(stated, plan, _table_name(source)),
    }
    files = trial_files(trial, source.profiles if isinstance(source, Results) else None)
    write_files(folder, files, source, analyses.KIND, analyses.FORMAT_VERSION, settings)
    if isinstance(source, Results):
        refreshed(source.folder, with_cautions=False)  # The main report links to these.
    return folder
