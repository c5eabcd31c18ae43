"""The column whose labels are compared."""

from skinoct.stats.drafting import words
from skinoct.stats.drafting.names import categories
from skinoct.stats.log import Log
from skinoct.stats.plan import Plan
from skinoct.stats.questions import OpenQuestion

PLACES = ("site", "side")
# A column of numbers with more levels than this is an age or a score.
MOST_NUMBERED_ARMS = 4
# The share of areas in which a column of arms may change, through slips.
MOST_CHANGING = 0.25


def draft_column(log: Log, plan: Plan) -> Plan:
    """It is `treatment`. Failing that, another column is taken only if no second one could be meant."""
    if plan.states("treatment") or log.varies("treatment", [plan.visit]) or _has_blank_arm(log, plan):
        return plan.with_defaults(treatment="treatment")
    found = [name for name in dict.fromkeys(("group", *PLACES, *categories(log, plan))) if _could_be(log, plan, name)]
    likely = [name for name in found if _is_suggested(log, name)]
    if "group" in found and set(likely) <= {"group"}:
        return plan.updated(treatment="group")
    if not found:
        return plan.updated(treatment="treatment" if len(log.levels("treatment")) == 1 else "")
    if len(found) == 1 and (likely or log.varies(found[0], plan.person) > 0.5):
        return plan.updated(treatment=found[0])
    found.sort(key=lambda name: (name not in likely, not _has_control(log, name), -log.varies(name, plan.person)))
    examples = " or ".join(f"{name} ({', '.join(log.levels(name)[:3])})" for name in found[:4])
    raise OpenQuestion(
        f"no column called treatment has arms to compare; they could be {examples}", "treatment", *found, ""
    )


def _has_blank_arm(log: Log, plan: Plan) -> bool:
    """Whether some areas are treated, and the others have nothing written."""
    area = (*plan.person, *PLACES)
    return 0 < len(log.sets("treatment", area)) < (1 - MOST_CHANGING) * len(set(log.keys(area)))


def _has_control(log: Log, column: str) -> bool:
    return any(words.mentions(level, words.CONTROLS) for level in log.levels(column))


def _is_suggested(log: Log, column: str) -> bool:
    return words.mentions(column, words.TREATMENT_HEADINGS) or _has_control(log, column)


def _could_be(log: Log, plan: Plan, column: str) -> bool:
    if column in (plan.by, plan.numbered_within) or not log.varies(column, [plan.visit]):
        return False
    if column in ("group", *PLACES) or _is_suggested(log, column):
        return True
    if log.is_numeric(column) and len(log.levels(column)) > MOST_NUMBERED_ARMS:
        return False
    if words.mentions(column, ("age", *words.REASON_HEADINGS)):
        return False
    # The arms may differ within subjects who have no column for their areas, but then they do so at every visit.
    within_visits = log.varies(column, (*plan.person, plan.visit)) > 0.5 and not log.is_numeric(column)
    return within_visits or log.varies(column, (*plan.person, *PLACES)) <= MOST_CHANGING
