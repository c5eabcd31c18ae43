"""The main analysis on simulated trials: how often it finds an effect that is not there, how often its interval holds
one that is, and how long it takes.

    python benchmarks/trials.py [TRIALS]
"""

import statistics
import sys
import time
from itertools import product

import numpy as np
import pandas as pd

import skinoct

DESIGNS = ("parallel", "parallel 2:1", "split-body", "multi-field", "crossover", "cross-sectional")
VISITS = ("Baseline", "Week 4", "Week 8", "Week 12")
PERIOD_VISITS = ("Baseline", "Week 4", "Week 6", "Week 10")
FIELDS = ("proximal", "middle", "distal")
# What Active does by the last visit of a trial or a period.
EFFECT_UM = -10.0
DROPOUT, LOST_SCANS = 0.15, 0.03
# Active scatters this many times as much as the other arms.
SD_RATIO = 2.0


def areas_of(design: str, subject: int) -> dict[str, tuple[str, ...]]:
    """Each area's treatment at each visit."""
    two = ("Active", "Vehicle")[:: 1 if subject % 2 else -1]
    if design == "split-body":
        return {side: (arm,) * 4 for side, arm in zip(("Left forearm", "Right forearm"), two, strict=True)}
    if design == "multi-field":
        return {field: (("Active", "Other", "Vehicle")[(subject + at) % 3],) * 4 for at, field in enumerate(FIELDS)}
    if design == "crossover":
        return {"Forearm": ("None", two[0], "Washout", two[1])}
    if design == "parallel 2:1":
        return {"Forearm": ("Vehicle" if subject % 3 else "Active",) * 4}
    return {"Forearm": (two[0],) * (1 if design == "cross-sectional" else 4)}


def simulated(design: str, subjects: int, seed: int, repeats: int = 1, losses: bool = True) -> pd.DataFrame:
    """A log with two independent endpoints: `epidermis_um`, which Active changes, and `null_um`, which it does not.

    Subjects and their areas each have a level and a drift of their own, and the scatter grows from visit to visit.
    """
    rng, rows = np.random.default_rng(seed), []
    for subject in range(subjects):
        age = int(rng.integers(20, 70))
        level, drift = rng.normal(100 - 0.2 * age, 10, 2), rng.normal(1, 1.5, 2)
        leaves = rng.integers(1, 4) if losses and rng.random() < DROPOUT else 4
        for site, arms in areas_of(design, subject).items():
            own_level, own_drift = rng.normal(0, 4, 2), rng.normal(0, 1.5, 2)
            for at, arm in enumerate(arms):
                step = 3 if design == "cross-sectional" else at
                if step >= leaves or (losses and rng.random() < LOST_SCANS):
                    continue
                active = arm == "Active" and step > 0
                scatter = own_drift * step + rng.normal(0, 2 + 0.7 * step, 2)
                values = level + own_level + drift * step + scatter * (SD_RATIO if active else 1)
                values[0] += active * EFFECT_UM * (1 if design == "crossover" else step / 3)
                visit = (PERIOD_VISITS if design == "crossover" else VISITS)[step]
                for repeat in range(1, repeats + 1):
                    rows.append((f"S{subject:02}", visit, site, arm, repeat, age, *(values + rng.normal(0, 1, 2))))
    names = ["subject", "visit", "site", "treatment", "repeat", "age", "epidermis_um", "null_um"]
    return pd.DataFrame(rows, columns=names)


def rates(design: str, subjects: int, trials: int) -> tuple[float, float, int]:
    """Of Active at the last visit: the shares with p < 0.05 for no effect and with the effect in the interval, among
    the trials that have an interval, and the number that have none."""
    lines = {"crossover": True} if design == "crossover" else {"covariates": ["age"]}
    found = []
    for seed in range(trials):
        table = simulated(design, subjects, trials * subjects + seed)
        try:
            trial = skinoct.analyse_trial(table, ["null_um", "epidermis_um"], control="Vehicle", **lines)
        except skinoct.InputError:
            continue
        rows = trial.differences.dropna(subset="p")
        rows = rows[(rows["treatment"] == "Active") & rows["visit"].str.endswith(("10", "12"))]
        if len(rows) == 2:
            null, planted = rows.itertuples()
            found.append((null.p < 0.05, planted.low < EFFECT_UM < planted.high))
    return *np.mean(found, axis=0), trials - len(found)


def seconds(design: str) -> float:
    """CPU time for 40 subjects with three repeats, from the DataFrame to every table."""
    table, taken = simulated(design, 40, 0, repeats=3), []
    for _ in range(9):
        start = time.process_time()
        _ = skinoct.analyse_trial(table, **({"crossover": True} if design == "crossover" else {})).tables
        taken.append(time.process_time() - start)
    return statistics.median(taken)


def main(trials: int) -> None:
    print("| Design | CPU seconds for 40 subjects |\n|---|---|")
    for design in DESIGNS:
        print(f"| {design} | {seconds(design):.3f} |", flush=True)
    print("\n| Design | Subjects | p < 0.05 with no effect | Interval holds the effect | No interval |")
    print("|---|---|---|---|---|")
    for design, subjects in product(DESIGNS, (8, 30)):
        false, covered, without = rates(design, subjects, trials)
        print(f"| {design} | {subjects} | {false:.1%} | {covered:.1%} | {without} of {trials} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
