"""The column of visits, their order and the baseline."""

from skinoct.stats.design import periods_of
from skinoct.stats.drafting import words
from skinoct.stats.drafting.names import listed, unassigned
from skinoct.stats.drafting.timing import days_of, evident_baseline, in_order, is_named_baseline
from skinoct.stats.log import Log
from skinoct.stats.plan import Plan
from skinoct.stats.questions import OpenQuestion

NO_BASELINE = "cannot tell which visit is the baseline, or whether there is one"


def draft_column(log: Log, plan: Plan) -> Plan:
    """Without its column, visits would be averaged as if they were repeats."""
    if plan.states("visit") or log.levels("visit"):
        return plan.with_defaults(visit="visit")
    area = (*plan.person, "site", "side")
    found = [
        name
        for name in unassigned(log, plan)
        if name not in ("treatment", *area) and log.varies(name, area) > 0.5 and _seems_of_time(log, name)
    ]
    named = [name for name in found if name in words.VISIT_HEADINGS or name.startswith("visit")]
    named = [name for name in named if name != "period" and not name.endswith(("date", "time"))] or named
    if found and len(named) != 1:
        raise OpenQuestion(
            "cannot tell which column names the visit, if any does", "visit", *dict.fromkeys(named + found), ""
        )
    return plan.updated(visit=named[0] if named else "")


def _seems_of_time(log: Log, column: str) -> bool:
    levels = log.levels(column)
    return words.mentions(column, words.TIME_HEADINGS) or bool(days_of(levels)) or any(map(is_named_baseline, levels))


def draft_order(log: Log, plan: Plan) -> Plan:
    found = in_order(_as_logged(log, plan))
    if plan.states("visits") and (unlisted := [visit for visit in found if visit not in plan.visits]):
        raise OpenQuestion(
            f"the plan's visits lack {listed(unlisted)}; list them all, or name those under --leave-out",
            "visits",
            in_order([*plan.visits, *unlisted]),
        )
    visits = list(plan.visits) if plan.states("visits") else _counted_alike(found)
    if plan.states("baseline"):
        baseline = plan.baseline
    elif len(visits) < 2:
        baseline = ""
    elif evident := evident_baseline(visits):
        baseline = evident
    elif plan.crossover:
        baseline = visits[0] if len(log.sets(plan.treatment, [plan.visit]).get((visits[0],), ())) < 2 else ""
    else:
        starts = [visit for visit, days in days_of(visits).items() if days in (0, 1)]
        raise OpenQuestion(NO_BASELINE, "baseline", *dict.fromkeys([*starts, visits[0], "", *visits]))
    if baseline and baseline not in visits:
        raise OpenQuestion(f"no scan at the baseline, {baseline}, has a value that counts", "baseline", *visits, "")
    if baseline and not plan.states("visits") and baseline != evident_baseline(visits):
        visits = _with_baseline_first(visits, baseline)
    return plan.updated(visits=visits, baseline=baseline).with_defaults(primary_visit="")


def _counted_alike(visits: list[str]) -> list[str]:
    """Two weeks post-treatment may be counted from the treatment's end, and so come after week 4."""
    timed = list(days_of(visits))
    later = [visit for visit in timed if words.mentions(visit, words.AFTER_TREATMENT)]
    if later and timed[-len(later) :] != later:
        last = [*(visit for visit in visits if visit not in later), *later]
        raise OpenQuestion(
            f"cannot tell whether {later[0]} is counted from the treatment's end", "visits", last, visits
        )
    return visits


def _as_logged(log: Log, plan: Plan) -> list[str]:
    """In the order of the subject who has most of them."""
    people, visits = log.keys(plan.person), log.labels(plan.visit)
    counts = {person: len(own) for person, own in log.sets(plan.visit, plan.person).items()}
    rows = sorted(range(len(log)), key=lambda row: -counts.get(people[row], 0))
    return [visit for visit in dict.fromkeys(visits[row] for row in rows) if visit]


def _with_baseline_first(visits: list[str], baseline: str) -> list[str]:
    """Only a visit whose name shows that it is earlier stays before the baseline."""
    earlier = [visit for visit in visits if visit != baseline and in_order([baseline, visit])[0] == visit]
    if not any(character.isdigit() for character in baseline):
        earlier = [visit for visit in earlier if words.is_one_of(visit, words.BEFORE_BASELINE)]
    return [*earlier, baseline, *(visit for visit in visits if visit not in (*earlier, baseline))]


def draft_crossover_baseline(log: Log, plan: Plan) -> Plan:
    """A first visit that is a whole period by itself is no baseline."""
    if plan.crossover and not plan.period and plan.baseline:
        periods = periods_of(log, plan.updated(baseline=""))
        if periods and periods[0].visits == (plan.baseline,):
            return plan.updated(baseline="")
    return plan
