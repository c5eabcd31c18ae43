"""What visits' names say of their time."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import pairwise

from dateutil import parser

from skinoct.stats.spelling import parts

BASELINE = "baseline"
DAYS = {
    "minute": 1 / 1440,
    "hour": 1 / 24,
    **dict.fromkeys(("day", "tag", "jour", "j", "dia"), 1),
    **dict.fromkeys(("week", "woche", "semaine", "semana"), 7),
    **dict.fromkeys(("month", "monat", "mois", "mes", "m"), 30.44),
    "year": 365.25,
}
DATE = re.compile(r"\d{4}([./-])\d\d?\1\d\d?|\d\d?[ ./-]+(\d\d?|[A-Za-z]{3,9})[ ./-]+\d{2,4}\b|[A-Za-z]+ \d\d?, \d{4}")
HYPHENATED = re.compile(r"(?<=[^\W\d])-(?=\d)")
NUMBER = re.compile(r"(?:(?<!\d )- )?\d+(?:\.\d+)?")


def date_readings(labels: Sequence[str]) -> list[dict[str, date]]:
    """Read the labels that hold dates: once, or twice if the day could come either first or second.

    Examples
    --------
    >>> [len(date_readings(["Baseline", "01/02/2026", last])) for last in ("03/04/2026", "13/04/2026")]
    [2, 1]
    """
    texts, readings = {label: found[0] for label in labels if (found := DATE.search(label))}, []
    for day_first in (True, False):
        try:
            reading = {label: _date(text, day_first) for label, text in texts.items()}
        except ValueError:
            continue
        readings += [reading] if reading and reading not in readings else []
    return readings


def day_numbers(labels: Sequence[str], order: Sequence[str]) -> dict[str, int]:
    """Number the days of the labels that are dates. Of two readings, take the one in `order`, or the shorter."""
    readings = [{label: day.toordinal() for label, day in dates.items()} for dates in date_readings(labels)]

    def misfit(days: dict[str, int]) -> tuple[bool, int]:
        ordered = [days[label] for label in order if label in days]
        return ordered != sorted(ordered), max(days.values()) - min(days.values())

    return min(readings, key=misfit, default={})


def _date(text: str, day_first: bool) -> date:
    found = parser.parse(text, dayfirst=day_first and not text[:4].isdigit()).date()
    # The parser swaps the day and the month unasked where only that makes a date.
    if (both := re.match(r"(\d\d?)\W+(\d\d?)\W", text)) and int(both[1 + day_first]) != found.month:
        raise ValueError(text)
    return found


def numbers_of(visits: Sequence[str]) -> dict[str, list[float]]:
    """Find the numbers in each name that has any and is no date. A hyphen that all of them have is no minus sign."""
    numbered = [visit for visit in visits if re.search(r"\d", visit) and not DATE.search(visit)]
    unsigned = all(map(HYPHENATED.search, numbered))
    texts = {visit: " ".join(parts(HYPHENATED.sub(" ", visit) if unsigned else visit)) for visit in numbered}
    return {visit: [float(text.replace(" ", "")) for text in NUMBER.findall(texts[visit])] for visit in numbered}


def days_of(visits: Sequence[str]) -> dict[str, float]:
    """Give the time of each visit whose name is a date, or has a unit for each of its numbers.

    Examples
    --------
    >>> days_of(["Day -7", "Wk 2", "Visit 3", "D1 T12h"])
    {'Day -7': -7.0, 'Wk 2': 14.0, 'D1 T12h': 1.5}
    """
    dates = day_numbers(visits, visits)
    days = {visit: float(day - min(dates.values())) for visit, day in dates.items()}
    for visit, numbers in numbers_of(visits).items():
        if len(units := [DAYS[part] for part in parts(visit) if part in DAYS]) == len(numbers):
            days[visit] = sum(number * unit for number, unit in zip(numbers, units, strict=True))
    return days


def declared_order(visits: Sequence[str]) -> list[str] | None:
    """Order visits that are numbers, dates, or one unit with numbers, with or without `baseline`. Others have none.

    Examples
    --------
    >>> declared_order(["Week 12", "Baseline", "Week 2"]), declared_order(["Week 2", "Month 1"])
    (['Baseline', 'Week 2', 'Week 12'], None)
    """
    times: dict[str, float] = {visit: 0 for visit in visits if parts(visit) == [BASELINE]}
    others, numbers = [visit for visit in visits if visit not in times], numbers_of(visits)
    orders = {tuple(sorted(dates, key=dates.__getitem__)) for dates in date_readings(others)}
    if len(orders) == 1 and len(order := orders.pop()) == len(others):
        return [*times, *order]
    units = {tuple(part for part in parts(visit) if part.isalpha()) for visit in others}
    times |= {visit: own[0] for visit, own in numbers.items() if len(own) == 1}
    if len(visits) < 2 or (len(units) == 1 and len(set(times.values())) == len(visits)):
        return sorted(visits, key=lambda visit: times.get(visit, 0))
    return None


def declared_baseline(visits: Sequence[str]) -> str:
    """Find the one visit that is called `baseline` or, failing that, is number 0."""
    named = [visit for visit in visits if parts(visit) == [BASELINE]]
    zeros = [visit for visit, numbers in numbers_of(visits).items() if not any(numbers)]
    return named[0] if named else zeros[0] if len(zeros) == 1 else ""


def times_of(visits: Sequence[str], baseline: str) -> list[float] | None:
    """Give each visit's time, for a figure's axis, if all are known and agree with the visits' order."""
    bare = {visit: own[0] for visit, own in numbers_of(visits).items() if not re.search(r"[^\W\d]", visit)}
    known = {baseline: 0.0} | (days_of(visits) or bare)
    times = [known[visit] for visit in visits if visit in known]
    return times if len(times) == len(visits) and all(early < late for early, late in pairwise(times)) else None
