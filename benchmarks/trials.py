"""The main analysis on simulated trials: how often it finds an effect that is not there, how often its interval holds
one that is, and how long it takes.

    python benchmarks/trials.py [TRIALS [DESIGN...]]
"""

import statistics
import sys
import time
from itertools import product

import numpy as np
import pandas as pd

import skinoct

SEVEN, ONE_SIDED, NATURAL = "parallel 2:1, seven visits", "parallel, drop-out in one arm", "groups, not randomised"
DESIGNS = ("parallel", "parallel 2:1", SEVEN, ONE_SIDED, NATURAL)
DESIGNS += ("split-body", "multi-field", "crossover", "cross-sectional")
VISITS = ("Baseline", "Week 4", "Week 8", "Week 12")
SEVEN_VISITS = ("Baseline", "Week 2", "Week 4", "Week 6", "Week 8", "Week 10", "Week 12")
PERIOD_VISITS = ("Baseline", "Week 4", "Week 6", "Week 10")
FIELDS = ("proximal", "middle", "distal")
EFFECT_UM = -10.0
DROPOUT, LOST_SCANS = 0.15, 0.03
# Active scatters this many times as much as the other arms.
SD_RATIO = 2.0
# Where drop-out is in one arm, this share of Active leaves. Groups that were not randomised start this far apart.
ONE_SIDED_DROPOUT, NATURAL_GAP_UM = 0.4, 15.0


def areas_of(design: str, subject: int) -> dict[str, tuple[str, ...]]:
    """Each area's treatment at each visit."""
    two = ("Active", "Vehicle")[:: 1 if subject % 2 else -1]
    if design == "split-body":
        return {side: (arm,) * 4 for side, arm in zip(("Left forearm", "Right forearm"), two, strict=True)}
    if design == "multi-field":
        return {field: (("Active", "Other", "Vehicle")[(subject + at) % 3],) * 4 for at, field in enumerate(FIELDS)}
    if design == "crossover":
        return {"Forearm": ("None", two[0], "Washout", two[1])}
    if design in ("parallel 2:1", SEVEN):
        return {"Forearm": ("Vehicle" if subject % 3 else "Active",) * (7 if design == SEVEN else 4)}
    return {"Forearm": (two[0],) * (1 if design == "cross-sectional" else 4)}


def simulated(design: str, subjects: int, seed: int, effect_um: float = 0, repeats: int = 1) -> pd.DataFrame:
    """A log in which Active adds `effect_um` by the last visit of the trial, or of a period.

    Subjects and their areas each have a level and a drift of their own, and the scatter grows from visit to visit.
    """
    rng, rows = np.random.default_rng([subjects, seed]), []
    visits = {"crossover": PERIOD_VISITS, SEVEN: SEVEN_VISITS}.get(design, VISITS)
    for subject in range(subjects):
        age = int(rng.integers(20, 70))
        level, drift = rng.normal(100 - 0.2 * age, 10), rng.normal(1, 1.5)
        dropout = ONE_SIDED_DROPOUT * (subject % 2) if design == ONE_SIDED else DROPOUT
        leaves = rng.integers(1, len(visits)) if rng.random() < dropout else len(visits)
        level += NATURAL_GAP_UM * (design == NATURAL and subject % 2)
        for site, arms in areas_of(design, subject).items():
            own_level, own_drift = rng.normal(0, 4), rng.normal(0, 1.5)
            for at, arm in enumerate(arms):
                number = 3 if design == "cross-sectional" else at
                step = 3 * number / (len(visits) - 1)
                if number >= leaves or rng.random() < LOST_SCANS:
                    continue
                scatter = own_drift * step + rng.normal(0, 2 + 0.7 * step)
                if arm == "Active" and step > 0:
                    scatter = SD_RATIO * scatter + effect_um * (1 if design == "crossover" else step / 3)
                value = level + own_level + drift * step + scatter
                visit = visits[number]
                for repeat in range(1, repeats + 1):
                    rows.append((f"S{subject:02}", visit, site, arm, repeat, age, value + rng.normal(0, 1)))
    return pd.DataFrame(rows, columns=["subject", "visit", "site", "treatment", "repeat", "age", "epidermis_um"])


def analysed(design: str, table: pd.DataFrame) -> skinoct.Trial:
    crossover = {"crossover": True, "off_treatment": ["None", "Washout"]}
    lines = crossover if design == "crossover" else {"covariates": ["age"]}
    return skinoct.analyse_trial(table, adjust_for_baseline=design != NATURAL, **lines)


def last_result(design: str, subjects: int, seed: int, effect_um: float = 0) -> tuple[float, float, float]:
    """Active's interval and p at the last visit. They are NaN if the log is refused, or too few subjects are left."""
    try:
        rows = analysed(design, simulated(design, subjects, seed, effect_um)).differences
    except skinoct.InputError:
        return np.nan, np.nan, np.nan
    rows = rows[rows["primary"] & rows["visit"].astype(str).str.endswith(("Week 4 / Week 10", "12"))]
    return tuple(rows[["low", "high", "p"]].iloc[0]) if len(rows) else (np.nan, np.nan, np.nan)


def rates(design: str, subjects: int, trials: int) -> tuple[float, float, int]:
    """Among the trials that have an interval, the shares with p < 0.05 for no effect and with a planted effect in the
    interval; and the number that have none.

    Planting an effect moves an interval by just that much, so one analysis gives both shares. The first trials are
    analysed again with the effect planted, to check that.
    """
    null = np.array([last_result(design, subjects, seed) for seed in range(trials)])
    planted = null[:, :2] + EFFECT_UM
    checked = [last_result(design, subjects, seed, EFFECT_UM)[:2] for seed in range(max(trials // 100, 2))]
    np.testing.assert_allclose(checked, planted[: len(checked)], atol=0.01)
    known = np.isfinite(null[:, 2])
    low, high = planted[known].T
    return np.mean(null[known, 2] < 0.05), np.mean((low < EFFECT_UM) & (high > EFFECT_UM)), trials - known.sum()


def seconds(design: str) -> float:
    """CPU time for 40 subjects with three repeats, from the DataFrame to every table."""
    table, taken = simulated(design, 40, 0, repeats=3), []
    for _ in range(9):
        start = time.process_time()
        _ = analysed(design, table).tables
        taken.append(time.process_time() - start)
    return statistics.median(taken)


def main(trials: int, designs: list[str]) -> None:
    print("| Design | CPU seconds for 40 subjects |\n|---|---|")
    for design in designs:
        print(f"| {design} | {seconds(design):.3f} |", flush=True)
    print("\n| Design | Subjects | p < 0.05 with no effect | Interval holds the effect | No interval |")
    print("|---|---|---|---|---|")
    for subjects, design in product((8, 30), designs):
        false, covered, without = rates(design, subjects, trials)
        print(f"| {design} | {subjects} | {false:.1%} | {covered:.1%} | {without} of {trials} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000, sys.argv[2:] or list(DESIGNS))
