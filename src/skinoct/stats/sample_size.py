"""How many subjects a trial needs, from a pilot's scatter."""

import bisect
import math
from dataclasses import dataclass

import pandas as pd
from scipy import stats

from skinoct.errors import InputError
from skinoct.stats.trial import Trial

# A pilot's SD is often too low. Its one-sided upper limit at this confidence gives the cautious number of subjects.
CAUTION = 0.8
MOST_SUBJECTS = 10**7


@dataclass(frozen=True)
class Target:
    """What the trial is to detect: `difference`, in the endpoint's unit, by a two-sided test at `alpha`."""

    difference: float
    power: float = 0.8
    alpha: float = 0.05
    dropout: float = 0.0

    def __post_init__(self) -> None:
        if not math.isfinite(self.difference) or not self.difference:
            raise InputError("give the smallest difference that matters, in the endpoint's unit")
        if not 0 < self.alpha < self.power < 1 or not 0 <= self.dropout < 1:
            raise InputError("give the power, alpha and drop-out as shares of 1, such as 0.8, 0.05 and 0.15")


def completers(target: Target, sd: float, paired: bool) -> int:
    """The least number of pairs, or of subjects in each of two arms, for which a t test has the power.

    Examples
    --------
    >>> completers(Target(5), 10, paired=False), completers(Target(5), 10, paired=True)
    (64, 34)
    """
    arms = 1 if paired else 2

    def has_power(count: int) -> bool:
        df, shift = arms * (count - 1), abs(target.difference) / sd * math.sqrt(count / arms)
        return bool(stats.nct.sf(stats.t.isf(target.alpha / 2, df), df, shift) >= target.power)

    count = bisect.bisect_left(range(MOST_SUBJECTS), True, lo=2, key=has_power)
    if count == MOST_SUBJECTS:
        raise InputError(f"no trial could detect {target.difference:g} against an SD of {sd:.3g}; check its unit")
    return count


def sample_size(
    pilot: Trial,
    difference: float,
    power: float = 0.8,
    alpha: float = 0.05,
    dropout: float = 0.0,
    two_arms: bool = False,
) -> pd.DataFrame:
    """Find the subjects that are needed to detect a difference in a pilot's primary test.

    The new trial has the pilot's design and analysis. The number is a t test's, plus one subject for each arm or set
    of pairs if the baseline is adjusted for (Borm, Fransen and Lemmens 2007, J Clin Epidemiol 60:1234).

    Parameters
    ----------
    pilot : Trial
        From `analyse_trial`.
    difference : float
        The smallest that matters, in the endpoint's unit. On a log scale it is a ratio, such as 0.8.
    power, alpha : float
        Of a two-sided test.
    dropout : float
        The share of subjects who will not reach the visit.
    two_arms : bool
        Plan a parallel trial from a pilot of one arm. A pilot with no baseline always serves for that.

    Returns
    -------
    pandas.DataFrame
        One row, with the pilot's `sd`, and the `subjects` to enrol in the test's arms together.
        `cautious_subjects` is the number for `sd_high`, the upper 80% confidence limit of that SD.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"subject": range(6), "treatment": ["vehicle", "active"] * 3, "tewl": [9, 5, 8, 6, 10, 4]})
    >>> skinoct.sample_size(skinoct.analyse_trial(table, ["tewl"]), 1.0)[["sd", "subjects", "cautious_subjects"]]
        sd  subjects  cautious_subjects
    0  1.0        34                 80
    """
    measure, design = pilot.plan.primary_measure, pilot.design
    is_log = measure in pilot.endpoints and pilot.endpoints[measure].is_log
    if is_log and not (difference > 0 and difference != 1):
        raise InputError("on a log scale, give the difference as a ratio, such as 0.8")
    scaled = math.log if is_log else float
    target, scatter = Target(scaled(difference), power, alpha, dropout), _scatter(pilot, measure)
    if scatter.empty:
        raise InputError("the pilot has too few subjects, or too little scatter, to give an SD for its primary test")
    if not design.compared_arms:
        scatter["paired"] = bool(design.baselines) and not two_arms
    adjusts = bool(design.compared_arms and design.baselines and pilot.plan.adjust_for_baseline)

    def enrolled(sd: float, paired: bool) -> int:
        each = math.ceil(round((completers(target, scaled(sd), paired) + adjusts) / (1 - dropout), 9))
        return each if paired else 2 * each

    widening = (scatter["df"] / stats.chi2.isf(CAUTION, scatter["df"])) ** 0.5
    table = scatter.assign(sd_high=scatter["sd"] ** widening if is_log else scatter["sd"] * widening)
    return table.assign(
        difference=difference,
        subjects=list(map(enrolled, table["sd"], table["paired"], strict=True)),
        cautious_subjects=list(map(enrolled, table["sd_high"], table["paired"], strict=True)),
    )


def _scatter(pilot: Trial, measure: str) -> pd.DataFrame:
    names = ["measure", "site", "visit", "treatment", "control", "paired", "sd", "df"]
    if pilot.design.compared_arms:
        rows = pilot.primary(measure)
    else:
        rows = pilot.primary_means(measure)
        rows = rows.assign(control="", paired=False, df=rows["subjects"] - 1)
    rows = rows[rows["primary"]] if pilot.design.compared_arms or pilot.design.baselines else rows.head(1)
    return rows.loc[rows["sd"] > (rows["scale"] == "log"), names].reset_index(drop=True)
