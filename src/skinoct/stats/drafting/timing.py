"""What visits' names say of their order."""

import re
from collections.abc import Sequence

from skinoct.stats.drafting import words
from skinoct.stats.spelling import parts

DAYS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 30.44, "year": 365.25}
ISO_DATE, OTHER_DATE = re.compile(r"\d{4}-\d\d-\d\d"), re.compile(r"\d+([./-])\w+\1\d+")
HYPHENATED = re.compile(r"(?<=[^\W\d])-(?=\d)")


def _numbers(visit: str, signed: bool = True) -> list[float]:
    text = " ".join(parts(visit if signed else HYPHENATED.sub(" ", visit)))
    return [float(number.replace(" ", "")) for number in re.findall(r"(?:(?<!\d )- )?\d+(?:\.\d+)?", text)]


def numbers_of(visits: Sequence[str]) -> dict[str, list[float]]:
    """The numbers in each name that has any. A hyphen that all of them have is no minus sign."""
    numbered = [visit for visit in visits if _numbers(visit) and not OTHER_DATE.search(visit)]
    signed = not all(map(HYPHENATED.search, numbered))
    return {visit: _numbers(visit, signed) for visit in numbered}


def _units(visit: str) -> list[str]:
    return [part for part in parts(visit) if part in DAYS]


def days_of(visits: Sequence[str]) -> dict[str, float]:
    """The time of each visit whose name is a number with a unit.

    Examples
    --------
    >>> days_of(["Day -7", "Wk 2", "Visit 3", "48 h"])
    {'Day -7': -7.0, 'Wk 2': 14.0, '48 h': 2.0}
    """
    return {
        visit: numbers[0] * DAYS[_units(visit)[0]]
        for visit, numbers in numbers_of(visits).items()
        if len(numbers) == len(_units(visit)) == 1
    }


def is_named_baseline(visit: str) -> bool:
    return words.is_one_of(visit, words.BASELINES) or words.mentions(visit, ["baseline"])


def in_order(visits: Sequence[str]) -> list[str]:
    """By time or by number, as far as the names tell, and otherwise as given.

    Examples
    --------
    >>> in_order(["Follow-up", "Month 1", "Week 2", "Day 3", "Baseline", "Screening"])
    ['Screening', 'Baseline', 'Day 3', 'Week 2', 'Month 1', 'Follow-up']
    """
    if all(map(ISO_DATE.match, visits)):
        return sorted(visits)
    days, numbers = days_of(visits), numbers_of(visits)
    times = {visit: [time] for visit, time in days.items()} or numbers

    def place(visit: str) -> tuple[int, list[float], bool]:
        if visit in times:
            return 1, times[visit], not is_named_baseline(visit)
        if words.is_one_of(visit, words.BEFORE_BASELINE):
            return 0, [], False
        return (1, [0.0], False) if is_named_baseline(visit) else (2, [], False)

    return sorted(visits, key=place)


def evident_baseline(visits: Sequence[str]) -> str | None:
    """`visits` are in order. The baseline is named so, or is the first and is where a count starts: Week 4 is not.

    Examples
    --------
    >>> [evident_baseline(each) for each in (["Day 1", "Day 15"], ["V1", "V2"], ["Week 4", "Week 8"])]
    ['Day 1', 'V1', None]
    """
    if named := [visit for visit in visits if is_named_baseline(visit)]:
        return named[0]
    if all(map(ISO_DATE.match, visits)):
        return visits[0]
    first, *later = [visit for visit in visits if not words.is_one_of(visit, words.BEFORE_BASELINE)] or [""]
    numbers = numbers_of(visits)
    if first not in numbers or not later:
        return None
    counts_from_one = _units(first) in ([], ["day"]) and set(numbers[first]) == {1} and first == visits[0]
    return first if numbers[first][-1] == 0 or (counts_from_one and len(numbers) == len(visits)) else None
