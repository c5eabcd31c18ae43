"""The arms, the control, and the labels that name no arm. A crossover is never inferred."""

from collections import Counter, defaultdict
from itertools import combinations

from skinoct.errors import InputError
from skinoct.stats.design import named_arms
from skinoct.stats.drafting import words
from skinoct.stats.drafting.names import listed
from skinoct.stats.drafting.slips import is_rare
from skinoct.stats.log import Log
from skinoct.stats.plan import Plan
from skinoct.stats.questions import OpenQuestion

Area = tuple[str, ...]


def _labels_by_visit(log: Log, plan: Plan) -> dict[str, set[str]]:
    found = log.sets(plan.treatment, [plan.visit])
    return {visit: found.get((visit,), set()) for visit in plan.visits or log.levels(plan.visit) or [""]}


def _is_no_treatment(label: str) -> bool:
    return words.is_one_of(label, words.NO_TREATMENT)


def _switching(log: Log, plan: Plan) -> tuple[list[Area], int]:
    """The areas whose labels at two visits have none in common, and how many areas have two visits."""
    given = defaultdict(list)
    for (*area, _), labels in log.sets(plan.treatment, (*plan.person, *plan.places, plan.period, plan.visit)).items():
        given[tuple(area)].append(labels)
    followed = {area: visits for area, visits in given.items() if len(visits) > 1}
    switched = [area for area, own in followed.items() if any(a.isdisjoint(b) for a, b in combinations(own, 2))]
    return switched, len(followed)


def _ask_if_crossover() -> OpenQuestion:
    return OpenQuestion(
        "many areas go from one treatment to another; this is a crossover, or else each stays in its first arm",
        "crossover",
        True,
        False,
    )


def check_is_no_crossover(log: Log, plan: Plan) -> Plan:
    """Asked before the baseline is, since a crossover need not have one."""
    if not plan.states("crossover") and plan.treatment not in plan.area:
        mixed = {visit: labels for visit, labels in _labels_by_visit(log, plan).items() if len(labels) > 1}
        recurring = Counter(label for labels in mixed.values() for label in labels)
        rows = log.keys([plan.visit, plan.treatment])
        switched, followed = _switching(log.only(at in mixed and recurring[label] > 1 for at, label in rows), plan)
        if 2 * len(switched) > followed:
            raise _ask_if_crossover()
    return plan


def draft_arms(log: Log, plan: Plan) -> Plan:
    levels, at = log.levels(plan.treatment), _labels_by_visit(log, plan)
    off = [label for label in levels if label not in plan.arms] if plan.states("arms") else []
    unexplained = [label for label in off if label not in (*plan.off_treatment, *_off_labels(log, plan, at))]
    if unexplained:
        problem = f"the plan's arms lack {listed(unexplained)}; list them all, or name those with --off-treatment"
        raise OpenQuestion(problem, "arms", [*plan.arms, *unexplained])
    plan = plan.with_defaults(
        off_treatment=off or [each for each in _off_labels(log, plan, at) if each not in plan.arms]
    )
    plan = plan.with_defaults(arms=[label for label in levels if label not in plan.off_treatment])
    off_visits = []
    for visit, labels in at.items():
        arms = labels & set(plan.arms)
        says_nothing = visit not in plan.follow_ups or all(map(_is_no_treatment, arms))
        if len(plan.arms) > 1 and len(arms) == 1 and says_nothing and visit:
            off_visits.append(visit)
    return plan.with_defaults(off_visits=off_visits)


def _off_labels(log: Log, plan: Plan, at: dict[str, set[str]]) -> list[str]:
    """Whatever its words, a label is no arm if it is never set against another after the baseline.

    One whose words say "no treatment" is an arm only if it is so from the start, for more than a few subjects.
    """
    levels = log.levels(plan.treatment)
    later = [at[visit] for visit in plan.follow_ups or at]
    mixed = [labels for labels in later if len(labels) > 1 and not all(map(_is_no_treatment, labels))]
    if not mixed:
        given = {label for labels in later for label in labels if not _is_no_treatment(label)}
        return [label for label in levels if label not in given] if given else []
    people = {label: len(subjects) for (label,), subjects in log.sets(plan.subject, [plan.treatment]).items()}
    most = max(people[label] for label in mixed[0])
    return [
        label
        for label in levels
        if not any(label in labels for labels in mixed)
        or (_is_no_treatment(label) and (label not in mixed[0] or is_rare(people[label], most)))
    ]


def check_arms_are_kept(log: Log, plan: Plan) -> Plan:
    if plan.treatment in plan.area or not plan.arms:
        return plan
    named = log.only(map(bool, named_arms(log, plan)))
    _check_no_blank_arm(log, named, plan)
    area = (*plan.person, *plan.places, plan.period)
    for key, labels in named.sets(plan.treatment, (*area, plan.visit)).items():
        if len(labels) > 1:
            raise InputError(
                f"subject {key[len(plan.person) - 1]} has {' and '.join(sorted(labels))} on one area at "
                f"{key[-1] or 'once'}; correct the log, or name the columns that tell the areas apart with --area"
            )
    switched, followed = _switching(named, plan)
    if plan.crossover and not switched and not plan.period:
        raise OpenQuestion("no area goes from one treatment to another, so this is no crossover", "crossover", False)
    if plan.states("crossover") or not switched:
        return plan
    if 3 * len(switched) > followed:
        raise _ask_if_crossover()
    subjects = list(dict.fromkeys(key[len(plan.person) - 1] for key in switched))
    raise OpenQuestion(
        f"subject {listed(subjects)} changes treatment between visits, and most do not; correct the log if that is a "
        "slip, or keep each area in the arm that it has at its first visit",
        "crossover",
        False,
    )


def _check_no_blank_arm(log: Log, named: Log, plan: Plan) -> None:
    """An area that was followed up with nothing written for it is a control, or a gap in the log."""
    area = (*plan.person, *plan.places, plan.period)
    known, on_treatment = set(named.keys(area)), set(named.labels(plan.visit))
    compared = set(plan.follow_ups or plan.visits or [""]) & on_treatment
    for row, (own, (visit, label)) in enumerate(
        zip(log.keys(area), log.keys([plan.visit, plan.treatment]), strict=True)
    ):
        if own not in known and visit in compared and not label:
            raise OpenQuestion(
                f"{log.row_names()[row]} has no {plan.treatment}, nor has its area at any visit; fill it in, or give "
                "the empty cells a name",
                "rename",
                [{"column": plan.treatment, "typed": "", "meant": "Untreated"}],
            )


def draft_control(log: Log, plan: Plan) -> Plan:
    """Of two arms either will do, since every result names both."""
    if len(plan.arms) < 2:
        return plan.updated(control=plan.arms[0] if plan.arms else "")
    if plan.control in plan.arms:
        return plan
    named = list(dict.fromkeys(arm for word in words.CONTROLS for arm in plan.arms if words.mentions(arm, [word])))
    if plan.control or (len(named) != 1 and len(plan.arms) > 2):
        raise OpenQuestion("cannot tell which arm is the control", "control", *dict.fromkeys([*named, *plan.arms]))
    return plan.updated(control=(named or plan.arms)[0])
