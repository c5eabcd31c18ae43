"""A trial with nothing in it that an export may not show. It is built from what may go out."""

import secrets
from collections.abc import Callable, Collection, Iterable, Mapping

import pandas as pd

from skinoct import columns
from skinoct.errors import InputError
from skinoct.stats.counting import LEFT_OUT, SUBJECT_LEFT_OUT, left_out, values_of
from skinoct.stats.design import Design
from skinoct.stats.log import MISSED, Log
from skinoct.stats.plan import LeaveOut, Plan
from skinoct.stats.spelling import natural_key
from skinoct.stats.trial import Trial

Coder = Callable[[Iterable[str]], Mapping[str, str]]
Codes = Mapping[str, Mapping[str, str]]
LEAVING_OUT = (LEFT_OUT, SUBJECT_LEFT_OUT)
# The plan's lines that hold no label from the table and no typed text.
PLAIN_LINES = (
    *("subject", "numbered_within", "visit", "treatment", "area", "by", "group", "strata", "covariates", "period"),
    *("crossover", "adjust_for_baseline", "unequal_variances", "statuses", "min_coverage"),
)


def coded_trial(trial: Trial, coders: Mapping[str, Coder], allowed: Collection[str], hide_control: bool) -> Trial:
    """The same statistics under other names.

    `coders` gives, for a column such as `scan`, the subject's or the treatment's, a function from its labels to their
    codes. The labels of `allowed` columns stay as they are, and those of any other become "level 1" and so on. Reasons
    are dropped, and so are endpoints from the log that are not allowed. Covariates are adjusted for as before, and no
    table or figure shows their values. With `hide_control`, the first code takes the control's place.
    """
    log, plan = trial.design.log, trial.plan
    shown = [name for name in (*plan.measures, *plan.correlate) if log.column(name) in (*columns.OWN, *allowed)]
    if not set(shown) & set(plan.measures):
        raise InputError(f"{plan.measures[0]} is a column of the log, which goes out only if it is kept")
    covariates = [name for name in plan.covariates if log.is_numeric(name) and name not in plan.strata]
    labels = _labels(log, plan, covariates)
    codes = {name: _codes(own, coders.get(name), name in allowed) for name, own in labels.items()}
    own_numbers = [name for name in log.names if name in columns.OWN and columns.OWN[name].digits is not None]
    causes = left_out(log, plan)[0]
    table = pd.DataFrame(
        {
            **{str(log.column(name)): values_of(log, plan, name) for name in (*own_numbers, *shown, *covariates)},
            **{name: [codes[name][label] for label in own] for name, own in labels.items()},
            **{cause: ["yes" if own == cause else "" for own in causes] for cause in LEAVING_OUT},
            "status": log.labels("status" if log.has_statuses else ""),
            "intensity_scale": log.labels("intensity_scale"),
            "duplicate_of": ["copy" if label else "" for label in log.labels("duplicate_of")],
        }
    )
    rules = [
        LeaveOut(column=cause, whole_subject=cause == SUBJECT_LEFT_OUT) for cause in LEAVING_OUT if cause in causes
    ]
    # The log's order can be that of names, dates or arms.
    table = table.sort_values([*plan.person, "scan"], ignore_index=True)
    return Trial(
        Design(Log(table, exact=plan.subject), _coded_plan(plan, codes, shown, hide_control).updated(leave_out=rules))
    )


def _labels(log: Log, plan: Plan, numeric: Collection[str]) -> dict[str, list[str]]:
    """Of the columns that the design is read from."""
    named = (*plan.person, plan.visit, plan.treatment, *plan.area, plan.by, plan.group, plan.period, "site", "side")
    wanted = (*named, *plan.strata, *(name for name in plan.covariates if name not in numeric))
    scans = [
        "" if status == MISSED else name for name, status in zip(log.row_names(), log.labels("status"), strict=True)
    ]
    return {name: log.labels(name) for name in wanted if log.column(name)} | {"scan": scans}


def _codes(labels: list[str], coder: Coder | None, allowed: bool) -> Mapping[str, str]:
    distinct = [label for label in dict.fromkeys(labels) if label]
    if coder:
        return {**coder(distinct), "": ""}
    if allowed:
        return {label: label for label in ("", *distinct)}
    secrets.SystemRandom().shuffle(distinct)  # so that the codes' order says nothing
    return {"": ""} | {label: f"level {number}" for number, label in enumerate(distinct, 1)}


def _coded_plan(plan: Plan, codes: Codes, shown: Collection[str], hide_control: bool) -> Plan:
    def coded(column: str, *labels: str) -> list[str]:
        return [codes[column][label] for label in labels if label in codes.get(column, ())]

    arms = sorted(coded(plan.treatment, *plan.arms), key=natural_key)
    lines = {
        "measures": [name for name in plan.measures if name in shown],
        "correlate": [name for name in plan.correlate if name in shown],
        "visits": coded(plan.visit, *plan.visits),
        "off_visits": coded(plan.visit, *plan.off_visits),
        "baseline": "".join(coded(plan.visit, plan.baseline)),
        "primary_visit": "".join(coded(plan.visit, plan.primary_visit)),
        "arms": arms,
        "control": "".join(arms[:1] if hide_control else coded(plan.treatment, plan.control)),
        "off_treatment": sorted(coded(plan.treatment, *plan.off_treatment)),
    }
    return Plan.from_data({name: value for name, value in plan.stated().items() if name in PLAIN_LINES} | lines)
