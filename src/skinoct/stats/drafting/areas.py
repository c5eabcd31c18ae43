"""What tells a subject's areas apart, which of them are analysed together, and which scans are repeats."""

from collections import Counter

from skinoct.errors import InputError
from skinoct.stats.design import named_arms, sites_of
from skinoct.stats.drafting import words
from skinoct.stats.drafting.exclusions import ask_about, is_yes_or_no
from skinoct.stats.drafting.names import categories
from skinoct.stats.log import Log
from skinoct.stats.plan import Plan
from skinoct.stats.questions import OpenQuestion


def draft_places(log: Log, plan: Plan) -> Plan:
    """A site is an area only if a subject has several. Otherwise it is a centre, or says nothing."""
    if not plan.states("area"):
        places = [name for name in dict.fromkeys(("site", "side", plan.by)) if log.varies(name, plan.person)]
        plan = plan.updated(area=[*places, *_fields(log, plan, places)])
    for position, column in enumerate(plan.places):
        within = (*plan.person, *plan.places[:position])
        filled = log.sets(column, within)
        for row, (key, label) in enumerate(zip(log.keys(within), log.labels(column), strict=True)):
            if not label and key in filled:
                raise InputError(f"{log.row_names()[row]} has no {column}, though other scans have; fill it in")
    return plan


def _has_several_arms(log: Log, plan: Plan, area: list[str]) -> float:
    """The share of areas' visits with more than one treatment."""
    return log.varies(plan.treatment, (*plan.person, *area, plan.visit))


def _period_column(log: Log, plan: Plan, area: list[str]) -> str:
    named = [name for name in categories(log, plan) if words.mentions(name, words.PERIOD_HEADINGS)]
    return next((name for name in named if not _has_several_arms(log, plan, [*area, name])), "")


def _fields(log: Log, plan: Plan, places: list[str]) -> list[str]:
    """Where one place has several treatments at a time: the column that tells them apart, or else the treatment."""
    visits = log.sets(plan.treatment, [plan.visit])
    mixed = log.only(len(visits.get(visit, ())) > 1 for visit in log.keys([plan.visit]))
    if _has_several_arms(mixed, plan, places) <= 0.5 or plan.period or _period_column(log, plan, places):
        return []
    for name in sorted(categories(log, plan), key=lambda name: len(log.levels(name))):
        area = (*plan.person, *places, name)
        lasts = log.varies(plan.visit, area) > 0.5 and "" not in log.labels(name)
        if lasts and not _has_several_arms(log, plan, [*places, name]):
            return [name]
    return [plan.treatment]


def draft_period(log: Log, plan: Plan) -> Plan:
    """A crossover's visits may have the same names in each period."""
    if not plan.states("period"):
        named = log.only(map(bool, named_arms(log, plan)))
        several = plan.treatment not in plan.area and _has_several_arms(named, plan, list(plan.places)) > 0.5
        plan = plan.updated(period=_period_column(named, plan, list(plan.places)) if several else "")
    if plan.period and not plan.crossover:
        raise OpenQuestion(f"areas go from one treatment to another with each {plan.period}", "crossover", True)
    return plan


def draft_parts(log: Log, plan: Plan) -> Plan:
    """Sites that share a treatment within a subject may be one lesion and another, or the face and the arm."""
    plan = plan.with_defaults(group="group" if log.levels("group") and not log.varies("group", plan.person) else "")
    if plan.states("by"):
        return plan
    arms = named_arms(log, plan) if plan.arms else ["all"] * len(log)
    for column in ("site", "group"):
        labels = sites_of(log.labels(column)) if column == "site" else log.labels(column)
        found = {(person, arm, label) for person, arm, label in zip(log.keys(plan.person), arms, labels, strict=True)}
        counts = Counter((person, arm) for person, arm, label in found if arm and label)
        if column != plan.treatment and 2 * sum(count > 1 for count in counts.values()) >= max(len(counts), 1):
            examples = ", ".join(sorted(set(labels) - {""})[:3])
            problem = (
                f"subjects have more than one {column} ({examples}) in an arm; analyse each apart, or average them"
            )
            raise OpenQuestion(problem, "by", column, "")
    return plan.updated(by="")


def draft_repeat(log: Log, plan: Plan) -> Plan:
    """Scans of one area at one visit are averaged, so nothing but their number should tell them apart."""
    occasion = (*plan.person, *plan.area, plan.period, plan.visit)
    splitting = {name: share for name in categories(log, plan) if (share := log.varies(name, occasion))}
    for name in splitting:
        counts = Counter(log.labels(name))
        if is_yes_or_no(log.levels(name)) and not log.is_numeric(name):
            raise ask_about(name, [min(counts, key=counts.__getitem__)], "in scans that would be averaged with others")
    if plan.states("repeat") and not plan.repeat:
        return plan
    plan = plan.with_defaults(repeat="repeat" if log.levels("repeat") else "")
    keys = log.keys((*occasion, plan.repeat))
    doubled = [key for key, count in Counter(keys).items() if count > 1 and (key[-1] or not plan.repeat)]
    apart = [name for name, share in splitting.items() if share > 0.5 and (plan.repeat or not log.is_numeric(name))]
    if doubled and apart:
        raise OpenQuestion(
            f"scans that would be averaged as repeats differ in {apart[0]}; if it numbers them, name it under "
            "--repeat; if it is their visit, under --visit; and if subjects are numbered anew in each, under "
            "--numbered-within. Otherwise it tells areas apart",
            "area",
            [*plan.area, apart[0]],
        )
    shared = plan.treatment in plan.area and not named_arms(log, plan)[keys.index(doubled[0])] if doubled else False
    if doubled and plan.repeat and not shared:
        names = [name for name, key in zip(log.row_names(), keys, strict=True) if key == doubled[0]]
        raise OpenQuestion(
            f"{names[0]} and {names[1]} are the same repeat of one area at one visit; if one replaces the other, mark "
            "the first No in a column called Use. To average them, do without the repeats' numbers",
            "repeat",
            "",
        )
    return plan
