"""Accuracy, sensitivity, specificity and AUC, with intervals that take the subject as the unit."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from skinoct.classification.labelled_rows import Indices, LabelledRows
from skinoct.layers import Floats

RESAMPLES = 1000


def figures(scores: Floats, data: LabelledRows, seed: int) -> list[dict[str, Any]]:
    """Each class against the rest, or only the second of two. Means over the repeats of (repeats, rows, classes)
    `scores`, with 95% intervals from resampling the subjects."""
    count = data.subjects.max() + 1
    draws = np.vstack([np.ones(count), np.random.default_rng(seed).multinomial(count, [1 / count] * count, RESAMPLES)])
    predicted, rows = scores.argmax(axis=2), []

    def totals(each_row: Floats) -> Floats:
        return draws @ np.bincount(data.subjects, each_row, count)

    for index in range(len(data.class_names) == 2, len(data.class_names)):
        own, said = data.classes == index, (predicted == index).mean(axis=0)
        wins = np.mean([_wins(each[:, index], own, data.subjects) for each in scores], axis=0)
        with np.errstate(invalid="ignore"):  # A resample may lack a class.
            resampled = {
                "accuracy": totals((predicted == data.classes).mean(axis=0)) / totals(np.ones(len(own))),
                "sensitivity": totals(own * said) / totals(own),
                "specificity": totals(~own * (1 - said)) / totals(~own),
                "auc": (draws @ wins * draws).sum(axis=1) / (totals(own) * totals(~own)),
            }
        row: dict[str, Any] = {"class": data.class_names[index]}
        for name, values in resampled.items():
            low, high = _interval(values[0], float(np.nanvar(values[1:])), int(count), len(own))
            row |= {name: values[0], f"{name}_low": low, f"{name}_high": high}
        rows.append(row)
    return rows


def _interval(share: float, variance: float, subjects: int, rows: int) -> tuple[float, float]:
    """Wilson's, with Student's t, for as many independent rows as the resampled `variance` implies.

    The resamples' own percentiles would be far too close together with few subjects, and equal for a perfect score.
    A perfect score counts as one row a subject, and no lesser score is given a higher lower limit than that has.
    """
    implied = share * (1 - share) / variance * (subjects - 1) / subjects if variance > 1e-12 else subjects
    t_squared = stdtrit(subjects - 1, 0.975) ** 2
    pull, perfect_low = t_squared / min(implied, rows), subjects / (subjects + t_squared)
    half = (pull * share * (1 - share) + pull**2 / 4) ** 0.5
    low, high = ((share + pull / 2 + sign * half) / (1 + pull) for sign in (-1, 1))
    return max(min(low, share, perfect_low), 0), min(max(high, share, 1 - perfect_low), 1)


def _wins(scores: Floats, own: Any, subjects: Indices) -> Floats:
    """[a, b]: the pairs of subject a's negatives and subject b's positives that are in order. A tie is half."""
    count = subjects.max() + 1
    wins = np.zeros((count, count))
    for subject in np.unique(subjects[~own]):
        negatives = np.sort(scores[~own & (subjects == subject)])
        below = sum(np.searchsorted(negatives, scores[own], side) for side in ("left", "right")) / 2
        wins[subject] = np.bincount(subjects[own], below, count)
    return wins
