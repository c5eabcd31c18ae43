"""The names in a plan, matched to the table's columns and labels however they were typed."""

from difflib import get_close_matches

import numpy as np

from skinoct.errors import InputError
from skinoct.stats.counting import values_of
from skinoct.stats.drafting import words
from skinoct.stats.log import Log
from skinoct.stats.plan import Plan
from skinoct.stats.plan_options import NONE, option_name
from skinoct.stats.questions import OpenQuestion
from skinoct.tables.typed import plain_name

ONE_COLUMN = ("subject", "numbered_within", "visit", "treatment", "by", "group", "repeat", "period", "reason")
SEVERAL_COLUMNS = ("area", "strata", "covariates")
MOST_LISTED = 20
# More levels than this are measurements, dates or names, and no part of a design.
MOST_LEVELS = 12


def listed(names: list[str]) -> str:
    return ", ".join(names[:MOST_LISTED]) + (" and others" if len(names) > MOST_LISTED else "")


def match_columns(log: Log, plan: Plan) -> Plan:
    """Endpoints keep their names as typed, which label the figures."""

    def column(line: str, name: str) -> str:
        if found := log.column(name):
            return found
        if name.lower() in ("", NONE) and line in ONE_COLUMN[1:]:
            return ""
        raise InputError(
            f"{option_name(line)} {name}: there is no such column; give one of {listed(log.typed_columns)}"
        )

    lines: dict[str, object] = {line: column(line, getattr(plan, line)) for line in ONE_COLUMN if plan.states(line)}
    for line in filter(plan.states, SEVERAL_COLUMNS):
        lines[line] = tuple(dict.fromkeys(column(line, name) for name in getattr(plan, line)))
    for line in filter(plan.states, ("leave_out", "rename")):
        lines[line] = tuple(
            each.model_copy(update={"column": column(line, each.column)}) for each in getattr(plan, line)
        )
    for name in plan.correlate:
        column("correlate", name)
    measures = {plain_name(name): name for name in reversed(plan.measures)}
    lines["measures"] = tuple(name for name in dict.fromkeys(plan.measures) if name in measures.values())
    for measure in plan.measures:
        if not log.column(measure):
            _refuse_measure(log, measure)
    if not plan.measures:
        raise InputError("the plan has no endpoint; give --measure")
    return plan.model_copy(update=lines)


def check_measures(log: Log, plan: Plan) -> None:
    for measure in plan.measures:
        if np.isnan(values_of(log, plan, measure)).all():
            _refuse_measure(log, measure)


def _refuse_measure(log: Log, measure: str) -> None:
    numeric = [name for name in log.names if name and log.is_numeric(name)]
    problem = f"no scan has a number for {measure}, or all that have one are left out"
    if (in_rows := measure.replace("_um", "_px")) != measure and in_rows in numeric:
        raise OpenQuestion(f"{problem}; give the scans a spacing, or use rows", "measures", [in_rows])
    nearest = get_close_matches(plain_name(measure), numeric, len(numeric) or 1, 0)
    raise OpenQuestion(problem, "measures", *([name] for name in nearest))


def draft_subject(log: Log, plan: Plan) -> Plan:
    if plan.states("subject") or "subject" in log.names:
        return plan.with_defaults(subject="subject")
    named = [name for name in log.typed_columns if words.mentions(name, words.SUBJECT_HEADINGS)]
    numbering = [name for name in named if name in words.SUBJECT_HEADINGS or name.endswith(("_id", "_no", "_number"))]
    if len(numbering) == 1:
        return plan.updated(subject=numbering[0])
    others = sorted(unassigned(log, plan), key=lambda name: (name not in named, not words.mentions(name, ["id"])))
    raise OpenQuestion(
        "the scans have no subject column; add one to the visit log, or name the column that is meant",
        "subject",
        *others,
    )


def unassigned(log: Log, plan: Plan) -> list[str]:
    """The typed columns that have no job in the plan yet."""
    taken = {getattr(plan, line) for line in ONE_COLUMN} | {rule.column for rule in plan.leave_out}
    taken |= {log.column(name) for name in (*plan.measures, *plan.correlate, *plan.covariates, *plan.strata)}
    return [name for name in log.typed_columns if name not in taken and name not in ("repeat", "file")]


def categories(log: Log, plan: Plan) -> list[str]:
    """Those of them with a few labels, which recur."""
    most = min(MOST_LEVELS, len(log) // 2)
    return [name for name in unassigned(log, plan) if 2 <= len(set(log.labels(name)) - {""}) <= most]


def match_labels(log: Log, plan: Plan) -> Plan:
    """A visit or an arm that the plan lists need not be in the table yet. The baseline and the control must be."""
    lines: dict[str, object] = {}
    for column, listing in ((plan.visit, ("visits", "off_visits")), (plan.treatment, ("arms", "off_treatment"))):
        for line in filter(plan.states, listing):
            lines[line] = list(dict.fromkeys(log.label(column, name) or name for name in getattr(plan, line)))
    for line in filter(plan.states, ("baseline", "primary_visit")):
        name = getattr(plan, line)
        lines[line] = log.label(plan.visit, name) or ("" if name.lower() in ("", NONE) else None)
        if lines[line] is None:
            problem = f"cannot tell which visit is the {line.replace('_', ' ')}, since none is called {name}"
            raise OpenQuestion(problem, line, *log.levels(plan.visit))
    if plan.control:
        lines["control"] = log.label(plan.treatment, plan.control)
        if not lines["control"]:
            problem = f"--control {plan.control}: no {plan.treatment or 'treatment'} has that name"
            raise OpenQuestion(problem, "control", *log.levels(plan.treatment))
    return plan.updated(**lines)
