"""Slips in a log's labels, each of which would make a subject, an arm or a visit that the trial did not have."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from skinoct.errors import InputError
from skinoct.stats.counting import COUNTED, outcomes, values_of
from skinoct.stats.drafting import words
from skinoct.stats.drafting.names import categories
from skinoct.stats.drafting.timing import days_of
from skinoct.stats.log import Log
from skinoct.stats.plan import Plan, Rename
from skinoct.stats.questions import OpenQuestion
from skinoct.stats.spelling import likeness, looks_misspelt, spelling_key, usual_spellings

# A label is rare if the commonest has over this many times its subjects.
RARE = 4
# Ages in one trial can differ by a birthday or two.
MOST_YEARS = 2
# Past this many, visits are not named alike, and no renaming will do.
MOST_STRAY_VISITS = 4
# With either sign, these are codes where they lie further from the other values than those spread.
MISSING_CODES, LEAST_DISTINCT = (99, 999, 9999, 99999), 5
THICKNESSES = ("epidermis_um", "epidermis_px", "stratum_corneum_um", "stratum_corneum_px")


def check_filled(log: Log, column: str) -> None:
    if column and "" in (labels := log.labels(column)):
        name = log.row_names()[labels.index("")]
        raise InputError(f"{name} has no {column}, though other scans have; fill it in, or exclude the scan")


def check_values(log: Log, plan: Plan) -> Plan:
    """A number that was typed for "missing" would count as a measurement."""
    for measure in plan.measures:
        values = np.where(outcomes(log, plan, measure) == COUNTED, values_of(log, plan, measure), np.nan)
        coded = np.isin(np.abs(values), MISSING_CODES)
        rest = values[~coded & np.isfinite(values)]
        if len(set(rest)) < LEAST_DISTINCT:
            continue
        suspect = coded & ((values > rest.max() + np.ptp(rest)) | (values < rest.min() - np.ptp(rest)))
        if log.column(measure) in THICKNESSES:
            suspect |= values <= 0
        if suspect.any():
            row = int(suspect.argmax())
            raise InputError(
                f"{log.row_names()[row]}: {measure} is {values[row]:g}, which looks like a code for a missing value; "
                "leave such cells empty"
            )
    return plan


def check_subjects(log: Log, plan: Plan) -> Plan:
    for column in plan.person:
        check_filled(log, column)
    usual = usual_spellings(log.labels(plan.subject))
    _ask(plan, [Rename(column=plan.subject, typed=typed, meant=meant) for typed, meant in usual.items()])
    if not plan.states("numbered_within") and _holds_several_people(log, plan.person):
        apart = [name for name in categories(log, plan) if not _holds_several_people(log, (name, plan.subject))]
        if apart := [name for name in apart if name not in ("sex", "age")]:
            problem = f"many subjects have two ages or sexes, so they seem to be numbered anew for each {apart[0]}"
            raise OpenQuestion(problem, "numbered_within", *apart, "")
    return plan.with_defaults(numbered_within="")


def _holds_several_people(log: Log, person: tuple[str, ...]) -> bool:
    ages = [[int(age) for age in labels if age.isdecimal()] or [0] for labels in log.sets("age", person).values()]
    far_apart = sum(max(own) - min(own) > MOST_YEARS for own in ages) / max(len(ages), 1)
    return max(far_apart, log.varies("sex", person)) > 1 / RARE


def check_labels(log: Log, plan: Plan) -> Plan:
    check_filled(log, plan.visit)
    others = ("site", "side", "group", *words.CENTRES, plan.by, plan.group, *plan.area, *plan.strata)
    found = [
        rename
        for column in dict.fromkeys((plan.treatment, *others))
        if column in log.names
        for rename in _misspelt(log, plan, column)
    ]
    _ask(plan, [*found, *_stray_visits(log, plan)])
    return plan


def _ask(plan: Plan, renames: list[Rename]) -> None:
    settled = {(each.column, each.typed) for each in plan.rename}
    doubts = [each for each in renames if each.typed != each.meant and (each.column, each.typed) not in settled]
    if doubts:
        slips = " and ".join(f"the {each.column} {each.typed!r} may be a slip for {each.meant!r}" for each in doubts)
        raise OpenQuestion(
            f"{slips}; correct the log, read it so, or keep it apart",
            "rename",
            [each.model_dump() for each in doubts],
            [each.model_dump() | {"meant": each.typed} for each in doubts],
        )


def _holders(log: Log, column: str, of: tuple[str, ...]) -> dict[str, set[tuple[str, ...]]]:
    """Who has each label, the commonest label first."""
    found = defaultdict(set)
    for label, holder in zip(log.labels(column), log.keys(of), strict=True):
        if label:
            found[label].add(holder)
    return dict(sorted(found.items(), key=lambda item: -len(item[1])))


def is_rare(count: int, most: int) -> bool:
    return RARE * count < most or (count == 1 and most > 2)


def _misspelt(log: Log, plan: Plan, column: str) -> Iterator[Rename]:
    """A label that is spelt nearly like a commoner one, or an arm that hardly anyone is in."""
    occasions, people = _holders(log, column, (*plan.person, plan.visit)), _holders(log, column, plan.person)
    areas = _holders(log, column, (*plan.person, "site", "side"))
    labels, most = list(occasions), max(map(len, people.values()), default=0)
    confirmed = set(map(spelling_key, (*plan.arms, *plan.off_treatment, plan.control)))
    for position, label in enumerate(labels):
        if column == plan.treatment and spelling_key(label) in confirmed:
            continue
        commoner = [each for each in labels[:position] if occasions[each].isdisjoint(occasions[label])]
        meant = [each for each in commoner if looks_misspelt(label, each)]
        if not meant and column == plan.treatment and is_rare(len(people[label]), most):
            meant = [] if words.is_one_of(label, words.NO_TREATMENT) else commoner or labels[:position]
        if meant:
            best = max(meant, key=lambda each: (areas[label] <= areas[each], likeness(label, each)))
            yield Rename(column=column, typed=label, meant=best)


def _stray_visits(log: Log, plan: Plan) -> list[Rename]:
    """Two visits that no area has both of are one visit under two names."""
    areas = _holders(log, plan.visit, (*plan.person, "site", "side", *plan.area))
    confirmed = set(map(spelling_key, plan.visits))
    fits = defaultdict(list)
    for common, stray in combinations(areas, 2):
        if areas[common].isdisjoint(areas[stray]) and spelling_key(stray) not in confirmed and common not in fits:
            fits[stray].append(common)
    if len(fits) > MOST_STRAY_VISITS:
        raise InputError(
            f"few subjects share a visit ({', '.join(list(fits)[:3])} and others); name each visit alike for every "
            "subject, not by its date, or list them with --visits"
        )
    return [
        Rename(column=plan.visit, typed=stray, meant=min(commons, key=lambda common: _distance(stray, common)))
        for stray, commons in fits.items()
    ]


def _distance(visit: str, other: str) -> tuple[float, float]:
    days = days_of([visit, other])
    return abs(days[visit] - days[other]) if len(days) == 2 else float("inf"), -likeness(visit, other)
