"""A trial's table and plan with nothing in them that an export may not show. They are built from what may go out."""

import secrets
from collections.abc import Callable, Collection, Iterable, Mapping

import pandas as pd

from skinoct import columns
from skinoct.stats.counting import LEFT_OUT, SUBJECT_LEFT_OUT, left_out, values_of
from skinoct.stats.log import MISSED
from skinoct.stats.plan import LeaveOut, Plan
from skinoct.stats.spelling import natural_key
from skinoct.stats.trial import Trial

Coder = Callable[[Iterable[str]], Mapping[str, str]]


def coded_trial(trial: Trial, coders: Mapping[str, Coder], allowed: Collection[str]) -> tuple[pd.DataFrame, Plan]:
    """A table and a plan that give the same statistics as `trial` has, under other names.

    `coders` gives, for a column such as `scan`, the subject's or the treatment's, a function from its labels to their
    codes. The labels of `allowed` columns stay as they are, and those of any other become "level 1" and so on. Reasons
    are dropped, and so are endpoints from the log that are not allowed. Covariates' numbers stay in the table, which is
    therefore not for export itself, but they are in nothing that is made from it.

    If the treatment's labels are coded, the first code is the control, so that the real one is not given away.
    """
    log, plan = trial.design.log, trial.plan
    shown = [name for name in (*plan.measures, *plan.correlate) if log.column(name) in (*columns.OWN, *allowed)]
    numeric = [name for name in plan.covariates if log.is_numeric(name)]
    named = (*plan.person, plan.visit, plan.treatment, *plan.area, plan.by, plan.group, *plan.strata, plan.period)
    texts = [name for name in (*named, "site", "side", *plan.covariates) if name in log.names and name not in numeric]

    labels = {name: log.labels(name) for name in texts if name} | {"scan": log.row_names()}
    if log.has_statuses:
        labels["scan"] = [
            name if status != MISSED else "" for name, status in zip(labels["scan"], log.labels("status"), strict=True)
        ]
    codes = {name: _codes(own, coders.get(name), name in allowed) for name, own in labels.items()}
    table = {name: [codes[name][label] for label in own] for name, own in labels.items()}
    causes = left_out(log, plan)[0]
    marks = {cause: ["yes" if own == cause else "" for own in causes] for cause in (LEFT_OUT, SUBJECT_LEFT_OUT)}
    own_numbers = [name for name in log.names if name in columns.OWN and columns.OWN[name].digits is not None]
    numbers = {log.column(name) or name: values_of(log, plan, name) for name in (*own_numbers, *shown, *numeric)}
    checks = {"status": log.labels("status" if log.has_statuses else "")}
    checks["duplicate_of"] = ["copy" if label else "" for label in log.labels("duplicate_of")]

    def coded(column: str, own: Iterable[str]) -> list[str]:
        return [codes[column][label] for label in own if label in codes.get(column, ())]

    arms = sorted(coded(plan.treatment, plan.arms), key=natural_key)
    masked = plan.treatment in coders or plan.treatment not in allowed
    lines = {
        "measures": [name for name in plan.measures if name in shown],
        "correlate": [name for name in plan.correlate if name in shown],
        "labels": {name: label for name, label in plan.labels.items() if log.column(name) in map(log.column, shown)},
        "visits": coded(plan.visit, plan.visits),
        "off_visits": coded(plan.visit, plan.off_visits),
        "baseline": "".join(coded(plan.visit, [plan.baseline])),
        "primary_visit": "".join(coded(plan.visit, [plan.primary_visit])),
        "arms": arms,
        "control": "".join(arms[:1]) if masked else plan.control,
        "off_treatment": sorted(coded(plan.treatment, plan.off_treatment)),
        "repeat": "",
        "reason": "",
        "leave_out": [LeaveOut(column=cause, whole_subject=cause == SUBJECT_LEFT_OUT) for cause in marks],
        "rename": [],
    }
    frame = pd.DataFrame(table | checks | marks).assign(**numbers)
    return frame.sort_values([*plan.person, "scan"], ignore_index=True), Plan.from_data(plan.stated() | lines)


def _codes(labels: list[str], coder: Coder | None, allowed: bool) -> Mapping[str, str]:
    distinct = [label for label in dict.fromkeys(labels) if label]
    if coder:
        return {**coder(distinct), "": ""}
    if allowed:
        return {label: label for label in ("", *distinct)}
    secrets.SystemRandom().shuffle(distinct)  # so that the codes' order says nothing
    return {"": ""} | {label: f"level {number}" for number, label in enumerate(distinct, 1)}
