"""What the visit log's columns go out as: under the parts that the plan gives them, and coded where they must be."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from skinoct.columns import DESIGN_NAMES
from skinoct.errors import InputError
from skinoct.stats.coding import Outgoing
from skinoct.stats.log import Log
from skinoct.stats.plan import Plan
from skinoct.stats.timing import DATE, day_numbers
from skinoct.study.state.codes import Key

ARMS = ("treatment", "group")
# An arm's name is looked for in other columns if it has this many letters. "A" is in too many.
SHORTEST_NAME = 3


@dataclass(frozen=True)
class Disclosure:
    """What may go out as it is, beyond skinoct's own measurements and the design's labels."""

    real_names: bool = False
    keep: Collection[str] = ()
    mask_arms: bool = False

    def allows(self, name: str) -> bool:
        return self.real_names or name in self.keep


def outgoing(log: Log, plan: Plan, fields: Collection[str], disclosure: Disclosure, key: Key) -> dict[str, Outgoing]:
    """Say how each of the log's `fields` goes out, if it does."""
    headings = {name: name for name in fields if name in DESIGN_NAMES} | plan.roles(log.column)
    source = {heading: name for name, heading in headings.items()}
    found = {}
    for name in fields:
        if source.get(headings.get(name, "")) == name:
            found[name] = Outgoing(name if disclosure.real_names else headings[name], log.labels(name))
        elif disclosure.allows(name):
            is_displaced = name in source and not disclosure.real_names
            found[name] = Outgoing(f"log_{name}" if is_displaced else name, log.texts(name))
    if disclosure.real_names:
        return found
    if disclosure.mask_arms:
        arms = [name for name in fields if headings.get(name) in ARMS or name == log.column(plan.treatment)]
        found |= _masked(log, arms, found, disclosure.keep, key)
    if (subject := source.get("subject")) in found:
        found[subject] = _subjects(log, plan, subject, found, disclosure, key)
    if (
        (visit := source.get("visit")) in found
        and visit not in disclosure.keep
        and any(map(DATE.search, log.levels(visit)))
    ):
        people = found[subject].labels if subject in found else [""] * len(log)
        found[visit] = Outgoing("visit", _days(log.labels(visit), people, plan))
    return found


def _masked(
    log: Log, arms: list[str], found: dict[str, Outgoing], keep: Collection[str], key: Key
) -> dict[str, Outgoing]:
    """Code the arms, and any part of the design that gives them away. Refuse a kept column that does."""
    if keep and not arms:
        raise InputError("no column is known to hold the arms, so a kept one could; confirm the analysis plan first")
    masked = {}
    for name, column in found.items():
        if name in arms or any(_gives_away(log, name, arm) for arm in arms):
            if name in keep:
                raise InputError(
                    f"the arms are masked, and keeping {name} would give them away; leave out one of the two"
                )
            if column.heading not in ("subject", "visit"):
                codes = key.for_names("group" if column.heading == "group" else "treatment", column.labels)
                masked[name] = Outgoing(column.heading, [codes[label] for label in column.labels], is_coded=True)
    return masked


def _gives_away(log: Log, column: str, arms: str) -> bool:
    """Whether a column names any arm, or has one label of its own for each."""
    names = [re.escape(arm) for arm in log.levels(arms) if len(arm) >= SHORTEST_NAME]
    if names and re.search(rf"(?i)(?<![^\W_])({'|'.join(names)})(?![^\W_])", "\n".join(log.levels(column))):
        return True
    pairs = {pair for pair in log.keys([arms, column]) if all(pair)}
    return 1 < len(pairs) == len({arm for arm, _ in pairs}) == len({label for _, label in pairs})


def _subjects(
    log: Log, plan: Plan, column: str, found: dict[str, Outgoing], disclosure: Disclosure, key: Key
) -> Outgoing:
    """Give each person one name, also where subjects are numbered anew in each centre or arm."""
    within, is_kept = log.column(plan.numbered_within) or "", {"subject", column} & set(disclosure.keep)
    places = log.labels(within)
    if is_kept and within:
        codes = key.for_names("group", places) if within not in found else {}
        places = found[within].labels if within in found else [codes[place] for place in places]
    people = [f"{place} {name}".strip() if name else "" for place, name in zip(places, log.labels(column), strict=True)]
    if is_kept:
        return Outgoing("subject", people)
    codes = key.for_names("subject", people)
    return Outgoing("subject", [codes[person] for person in people], is_coded=True)


def _days(visits: list[str], people: list[str], plan: Plan) -> list[str]:
    """Turn dates into days from the plan's baseline or first visit or, with no plan, from each person's first."""
    days = day_numbers(list(dict.fromkeys(visits)), plan.visits)
    shared = next((days[visit] for visit in (plan.baseline, *plan.visits) if visit in days), None)
    firsts: dict[str, int] = {}
    for person, visit in zip(people, visits, strict=True):
        if visit in days:
            firsts[person] = min(days[visit], firsts.get(person, days[visit])) if shared is None else shared
    if unread := [visit for visit in visits if DATE.search(visit) and visit not in days]:
        raise InputError(
            f"the visits' dates, such as {unread[0]}, cannot all be read; correct them, or keep the column"
        )
    return [
        f"day {days[visit] - firsts[person]}" if visit in days else visit
        for person, visit in zip(people, visits, strict=True)
    ]
