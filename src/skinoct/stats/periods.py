"""A crossover's periods, from the visits at which its areas change arms."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Period:
    """`baseline` is its own visit before treatment, if it has one. `visits` are those on treatment."""

    baseline: str
    visits: tuple[str, ...]


def find_periods(arms: Mapping[str, Mapping[Hashable, str]], baseline: str) -> list[Period]:
    """`arms` gives, for each visit in order, each area's arm, or "" where the log names none.

    A period starts where most areas change arms, or after a visit off treatment, which is then its baseline. If the
    trial's baseline is logged under the first period's arms, so is that of each period with as many visits.

    Examples
    --------
    >>> find_periods({"0": {1: ""}, "4": {1: "A"}, "6": {1: ""}, "10": {1: "B"}}, "0")
    [Period(baseline='0', visits=('4',)), Period(baseline='6', visits=('10',))]
    """
    periods: list[Period] = []
    off_visit, current = "", dict[Hashable, str]()
    for visit, areas in arms.items():
        given = {area: arm for area, arm in areas.items() if arm}
        if 2 * len(given) <= len(areas):
            off_visit = visit
            continue
        changed = [arm != current[area] for area, arm in given.items() if area in current]
        if off_visit or not periods or 2 * sum(changed) > len(changed):
            periods.append(Period(off_visit, ()))
            current = {}
        periods[-1] = Period(periods[-1].baseline, (*periods[-1].visits, visit))
        off_visit, current = "", current | given
    if not periods or periods[0].visits[0] != baseline:
        return periods
    length = len(periods[0].visits)
    return [
        Period(each.visits[0], each.visits[1:]) if len(each.visits) == length and not each.baseline else each
        for each in periods
    ]


def stages_of(periods: Sequence[Period]) -> dict[str, str]:
    """Each visit's name together with those that are as far from the end of their periods.

    Examples
    --------
    >>> stages_of([Period("0", ("2", "4")), Period("6", ("8", "10"))])
    {'2': '2 / 8', '8': '2 / 8', '4': '4 / 10', '10': '4 / 10'}
    """
    stages: dict[str, str] = {}
    for back in range(max((len(period.visits) for period in periods), default=0), 0, -1):
        alike = [period.visits[-back] for period in periods if len(period.visits) >= back]
        stages |= dict.fromkeys(alike, " / ".join(alike))
    return stages
