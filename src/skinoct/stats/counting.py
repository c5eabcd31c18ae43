"""Which scans count for an endpoint, and why the others do not."""

import numpy as np
from numpy.typing import NDArray

from skinoct import columns
from skinoct.stats.log import MISSED, Log
from skinoct.stats.plan import Plan
from skinoct.stats.spelling import spelling_key

COUNTED, LEFT_OUT, SUBJECT_LEFT_OUT = "counted", "left_out", "subject_left_out"
CAUSES = {
    LEFT_OUT: "left out by the log",
    SUBJECT_LEFT_OUT: "subject left out by the log",
    MISSED: "visit missed",
    "excluded": "excluded on review",
    "failed": "file could not be read",
    "not_measurable": "not measurable",
    "flagged": "flagged",
    "ok": "status not among those that count",
    "copy": "copy of another scan",
    "low_coverage": "low coverage",
    "no_value": "no value",
    "no_arm": "arm not known",
}


def left_out(log: Log, plan: Plan) -> tuple[list[str], list[str]]:
    """For each row, blank or how the plan's rules leave it out, and the reason that the log gives."""
    causes, reasons, people = [""] * len(log), [""] * len(log), log.keys(plan.person)
    for rule in plan.leave_out:
        wanted = None if rule.values is None else set(map(spelling_key, rule.values))
        cells = log.labels(rule.column)
        marks = {cell for cell in set(cells) if (cell if wanted is None else spelling_key(cell) in wanted)}
        marked = {
            people[row] if rule.whole_subject else row: why or f"{rule.column}: {cell or 'empty'}"
            for row, (cell, why) in enumerate(zip(cells, log.labels(plan.reason), strict=True))
            if cell in marks
        }
        for row, person in enumerate(people):
            if reason := marked.get(person if rule.whole_subject else row):
                causes[row], reasons[row] = SUBJECT_LEFT_OUT if rule.whole_subject else LEFT_OUT, reason
    return causes, reasons


def values_of(log: Log, plan: Plan, name: str) -> NDArray[np.float64]:
    """A column of numbers by its typed name. A row that is left out may hold anything."""
    return log.numbers(log.column(name) or "absent", [bool(cause) for cause in left_out(log, plan)[0]])


def informative(log: Log, plan: Plan) -> NDArray[np.bool_]:
    """The rows that have a value and are not left out. Only these decide the design, or can be refused for a slip."""
    has_value = np.any([np.isfinite(values_of(log, plan, measure)) for measure in plan.measures], axis=0)
    return has_value & (np.array(left_out(log, plan)[0], object) == "")


def outcomes(log: Log, plan: Plan, measure: str) -> NDArray[np.object_]:
    """`counted`, or one of `CAUSES`. The state of a scan has no bearing on a number from the log, such as TEWL."""
    column, values = log.column(measure) or "", values_of(log, plan, measure)
    by_rule = np.array(left_out(log, plan)[0], object)
    status = np.array([label.lower() for label in log.labels("status" if log.has_statuses else "")], object)
    causes: list[tuple[NDArray[np.bool_], object]] = [(by_rule != "", by_rule)]
    causes.append(((status == MISSED) & np.isnan(values), MISSED))
    if column in columns.OWN:
        declared = columns.OWN[column]
        own_coverage = log.numbers(declared.coverage or "absent")
        if declared.needs and "dej" not in declared.needs:
            # A scan is not measurable when it shows no DEJ, which this endpoint can do without.
            status = np.where((status == "not_measurable") & (own_coverage > 0), "flagged", status)
        if column in columns.DRAWN:
            # A reviewer drew it, and the widest wound leaves no skin to measure.
            status, own_coverage = (
                np.where(np.isin(status, ("flagged", "not_measurable")), "", status),
                np.ones(len(log)),
            )
        causes.append((~np.isin(status, ("", *plan.statuses)), status))
        causes.append((np.array(log.labels("duplicate_of"), object) != "", "copy"))
        if declared.needs != columns.SURFACE:
            own_coverage = np.where(np.isnan(own_coverage), log.numbers("coverage"), own_coverage)
        causes.append((own_coverage < plan.min_coverage, "low_coverage"))
    causes.append((np.isnan(values), "no_value"))
    found = np.full(len(log), COUNTED, object)
    for applies, cause in reversed(causes):
        found = np.where(applies, np.asarray(cause, object), found)
    return found
