"""A trial's statistics, from a results folder or any tidy table."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from skinoct.errors import InputError
from skinoct.files import write_whole
from skinoct.io.kinds import path_from
from skinoct.report.pages.trial import trial_files
from skinoct.stats.drafting import draft_of
from skinoct.stats.drafting.draft import Draft
from skinoct.stats.log import read_tidy
from skinoct.stats.plan import Plan
from skinoct.stats.plan_file import PLAN_FILE, plan_text, read_plan
from skinoct.stats.trial import Trial
from skinoct.stats.wording import rule_sentence
from skinoct.study import layout
from skinoct.study.results import analyses
from skinoct.study.results.endpoints import trial_table
from skinoct.study.results.folder import Results
from skinoct.study.results.publishing import refreshed
from skinoct.workflows.outputs import check_out
from skinoct.workflows.stats_files import Source, default_out, opened, write_files


def analyse_trial(
    table: Source,
    measures: str | Sequence[str] | None = None,
    plan: Plan | str | os.PathLike[str] | None = None,
    *,
    accept: bool = False,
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
        A plan, or its file. What it does not state follows the log's conventions, or is asked about.
    accept : bool
        Take the suggested answer to every question that the plan and the table leave open.
    **lines
        Any of a `Plan`'s lines, such as `treatment="Product"`. They are the options of `skinoct stats`.

    Returns
    -------
    Trial
        Its `differences` are the answer.

    Raises
    ------
    InputError
        Where the table allows two readings. The message lists every open question, with its suggested answer.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"subject": [1, 1, 2, 2, 3, 3], "treatment": ["vehicle", "active"] * 3})
    >>> trial = skinoct.analyse_trial(table.assign(side=list("LRRLLR"), epidermis_um=[90, 80, 85, 76, 99, 88]))
    >>> trial.differences[["treatment", "control", "estimate", "low", "high"]].round(1)
      treatment  control  estimate   low  high
    0    active  vehicle     -10.0 -12.5  -7.5
    """
    stated = plan if isinstance(plan, Plan) else read_plan(Path(plan)) if plan else Plan()
    given = {name: value for name, value in (lines | {"measures": measures}).items() if value is not None}
    return Trial(draft_plan(table, stated.updated(**given)).settled(accept))


def draft_plan(source: Source, plan: Plan | None = None, answers: Mapping[str, str] | None = None) -> Draft:
    """Complete a plan for a table, with the questions that it leaves open. Nothing is fitted."""
    found, plan = opened(source), plan or Plan()
    if isinstance(found, Results):
        found = trial_table(found, plan)
    elif plan.outlines:
        raise InputError("only a results folder has outlines; give that, or leave the outlines out of the plan")
    return draft_of(found if isinstance(found, pd.DataFrame) else read_tidy(found, plan.measures), plan, answers)


def stats_folder(source: Results | Path, out: Path | None = None) -> Path:
    return out or default_out(source, layout.STATS)


def last_plan(source: Results | Path, out: Path | None = None) -> Plan:
    """Read the plan that was confirmed for this source, or return an empty one."""
    folder = stats_folder(source, out)
    settings = analyses.stored_settings(folder)
    # A table may have been moved, either alone or together with this folder.
    places = [folder / str(settings[name]) for name in ("table", "table_from_here") if settings.get(name)]
    others = [place.resolve() for place in places if place.is_file()]
    if others and (isinstance(source, Results) or source.resolve() not in others):
        raise InputError(f"{folder}: holds the plan of {others[0]}; give --out another folder, or add --fresh")
    return analyses.confirmed_plan(folder)


def added_to(confirmed: Plan, given: Plan) -> Plan:
    """New endpoints join the confirmed ones, after them. Any other line replaces the confirmed one."""
    plan = confirmed.updated(**given.stated())
    if given.states("measures") and confirmed.states("measures"):
        return plan.updated(measures=[*confirmed.measures, *given.measures])
    return plan


def confirm(plan: Plan, source: Results | Path, out: Path | None = None) -> Path:
    """Keep a complete plan for every later run, and return its folder."""
    check_out(folder := stats_folder(source, out))
    write_whole(folder / PLAN_FILE, plan_text(plan))
    return folder


def write_trial(trial: Trial, source: Results | Path, out: Path | None = None) -> Path:
    """Write a trial's plan, tables, figures and report, and return their folder."""
    folder, plan = confirm(trial.plan, source, out), trial.plan
    settings = {
        "measure": plan.primary_measure,
        "rule": {"statuses": plan.statuses, "least_coverage": plan.min_coverage},
        "sentence": rule_sentence(plan),
        "baseline": plan.baseline,
        "control": plan.control,
        "table": "" if isinstance(source, Results) else str(source.resolve()),
        "table_from_here": "" if isinstance(source, Results) else path_from(folder.resolve(), source.resolve()),
        "followed": plan.stated(),
    }
    files = trial_files(trial, source.profiles if isinstance(source, Results) else None)
    write_files(folder, files, source, "stats", settings)
    if isinstance(source, Results):
        refreshed(source.folder, with_cautions=False)  # The main report links to these.
    return folder
