"""Repeated cross-validation of the classifiers, with folds and intervals by subject."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, stdtrit

from skinoct import cores
from skinoct.analysis.classifier import MAX_CLASSES, METHODS, PAPER_SIX, Classifier, Indices, balanced, fitted, select
from skinoct.analysis.feature_set import FeatureSet
from skinoct.errors import InputError
from skinoct.io.table import folded
from skinoct.layers import Floats

FOLDS = REPEATS = 10
RESAMPLES = 1000
# A feature that is missing from more than this share of the rows is dropped. Otherwise those rows are.
MOST_MISSING = 0.2
NEGATIVES = ("healthy", "normal", "control", "benign")
WHY_SUBJECTS = (
    "regions of one person look alike, so folds must be by subject: split by image, pure noise can score 95%. "
    "Add a subject column to the manifest"
)

Choice = tuple[str, str]  # a method and a subset of the features


@dataclass(frozen=True)
class Examples:
    values: Floats
    classes: Indices
    subjects: Indices
    features: list[str]
    class_names: list[str]
    notes: list[str]
    source: FeatureSet


def examples(features: FeatureSet, column: str, wanted: Sequence[str] = ()) -> Examples:
    """The rows that have a class in `column`, and one of the `wanted` if any are. A healthy class comes first."""
    if column not in features.about:
        raise InputError(f"the table has no {column} column; label the ROIs, or name another with --class-column")
    keys, notes = features.about[column].map(folded), []
    if absent := [name for name in wanted if folded(name) not in set(keys)]:
        raise InputError(f"no row has the class {absent[0]}; the classes are {', '.join(sorted(set(keys))[:20])}")
    features = features.where(keys.isin([folded(name) for name in wanted]) if wanted else keys != "")
    features.needs("subject", WHY_SUBJECTS)
    sparse = list(features.values.columns[features.values.isna().mean() > MOST_MISSING])
    notes += [f"Left out, since over a fifth of their values are missing: {', '.join(sparse)}."] * bool(sparse)
    whole = features.values.drop(columns=sparse).notna().all(axis=1)
    notes += [f"{(~whole).sum()} of {len(whole)} rows were left out for a missing value."] * (not whole.all())
    features = features.where(whole)
    values, keys = features.values.drop(columns=sparse), keys[features.about.index]
    if not values.size:
        raise InputError("too many values are missing: no feature is filled in on most rows")
    order = sorted(set(keys), key=lambda name: (name not in NEGATIVES, name))
    names = [features.about[column][keys == key].iloc[0] for key in order]
    if not 2 <= len(order) <= MAX_CLASSES:
        raise InputError(f"the column {column} has {len(order)} class(es); a classifier needs 2 to {MAX_CLASSES}")
    classes, subjects = keys.map(order.index).to_numpy(), pd.factorize(features.about["subject"], sort=True)[0]
    for index, name in enumerate(names):
        if len(set(subjects[classes == index])) < 2:
            raise InputError(
                f"the class {name} has one subject, so it cannot be both learned and tested; add subjects, "
                "or leave it out with --classes"
            )
    return Examples(values.to_numpy(), classes, subjects, list(values.columns), names, notes, features)


def draw_folds(classes: Indices, groups: Indices, rng: np.random.Generator) -> Indices:
    """Each row's fold. Groups are dealt out in turn, by their rarest class, so that each class is spread over folds."""
    rarity = np.argsort(np.argsort([len(set(groups[classes == each])) for each in range(classes.max() + 1)]))
    rarest = np.full(groups.max() + 1, len(rarity))
    np.minimum.at(rarest, groups, rarity[classes])
    for _ in range(100):
        folds = np.argsort(np.lexsort((rng.random(len(rarest)), rarest)))[groups] % FOLDS
        if all(len(set(folds[classes == each])) > 1 for each in range(len(rarity))):
            return folds
    raise InputError("some class has too few subjects to be in every training fold; add subjects")


def held_out_scores(
    data: Examples, choices: Sequence[Choice], groups: Indices, seed: int, on_share: Callable[[float], object]
) -> Floats:
    """(choices, repeats, rows, classes). Scaling and selection see only each fold's training rows."""
    rng = np.random.default_rng(seed)
    # With ten subjects or fewer, every repeat has the same folds.
    repeats = [draw_folds(data.classes, groups, rng) for _ in range(REPEATS if groups.max() >= FOLDS else 1)]
    tests = [(repeat, folds == fold) for repeat, folds in enumerate(repeats) for fold in np.unique(folds)]
    scores = np.empty((len(choices), len(repeats), len(groups), len(data.class_names)), np.float32)
    jobs = (delayed(_fold)(data.values, data.classes, data.features, held, choices, seed) for _, held in tests)
    # Starting processes takes as long as a few hundred fits.
    workers = cores.threads() if len(tests) * len(choices) > 500 else 1
    for (repeat, held), found in zip(tests, Parallel(workers, return_as="generator")(jobs), strict=True):
        scores[:, repeat][:, held] = found
        on_share(1 / len(tests))
    return scores


def _fold(
    values: Floats, classes: Indices, names: list[str], held: Any, choices: Sequence[Choice], seed: int
) -> Floats:
    rows = np.flatnonzero(~held)[balanced(classes[~held], seed)]
    columns = {subset: select(subset, values[rows], names) for subset in {subset for _, subset in choices}}
    found = (
        fitted(method, values[rows][:, columns[at]], classes[rows])(values[held][:, columns[at]])
        for method, at in choices
    )
    return np.array([log_softmax(each, axis=1) for each in found])


def figures(scores: Floats, data: Examples, seed: int) -> list[dict[str, Any]]:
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
            low, high = _interval(values[0], float(np.nanvar(values[1:])), count, len(own))
            row |= {name: values[0], f"{name}_low": low, f"{name}_high": high}
        rows.append(row)
    return rows


def _interval(share: float, variance: float, subjects: int, rows: int) -> tuple[float, float]:
    """Wilson's, with Student's t, for as many independent rows as the resampled `variance` implies.

    The resamples' own percentiles would be far too close together with few subjects, and equal for a perfect score.
    """
    implied = share * (1 - share) / variance * (subjects - 1) / subjects if variance > 1e-12 else subjects
    pull = stdtrit(subjects - 1, 0.975) ** 2 / min(implied, rows)
    half = (pull * share * (1 - share) + pull**2 / 4) ** 0.5
    return max(min((share + pull / 2 - half) / (1 + pull), share), 0), min(
        max((share + pull / 2 + half) / (1 + pull), share), 1
    )


def _wins(scores: Floats, own: Any, subjects: Indices) -> Floats:
    """[a, b]: the pairs of subject a's negatives and subject b's positives that are in order. A tie is half."""
    count = subjects.max() + 1
    wins = np.zeros((count, count))
    for subject in np.unique(subjects[~own]):
        negatives = np.sort(scores[~own & (subjects == subject)])
        below = sum(np.searchsorted(negatives, scores[own], side) for side in ("left", "right")) / 2
        wins[subject] = np.bincount(subjects[own], below, count)
    return wins


@dataclass(frozen=True)
class Validation:
    """`table` starts with the chosen method and subset. `scores` are by subject."""

    classifier: Classifier
    table: pd.DataFrame
    scores: dict[Choice, Floats]
    data: Examples


def train_classifier(
    data: Examples,
    chosen: Choice,
    compare: bool = True,
    by_image: bool = False,
    seed: int = 0,
    on_share: Callable[[float], object] = lambda share: None,
) -> Validation:
    """The chosen classifier is named beforehand: the best of many, picked afterwards, would look better than it is."""
    method, subset = chosen
    rows = balanced(data.classes, seed)
    columns = select(subset, data.values[rows], data.features)
    subsets = [subset, "pca", *["paper"] * (set(PAPER_SIX) <= set(data.features)), "all"]
    choices = list(dict.fromkeys([chosen, *(product(METHODS, subsets) if compare else ())]))
    splits: dict[str, tuple[list[Choice], Indices]] = {"by subject": (choices, data.subjects)}
    if by_image:
        about = data.source.about
        images = (
            about.groupby([name for name in ("scan", "frame") if name in about]).ngroup() if "scan" in about else None
        )
        splits["by image (optimistic)"] = [chosen], np.asarray(range(len(about)) if images is None else images, int)
    scores = {
        split: held_out_scores(data, each, groups, seed, on_share if split == "by subject" else lambda share: None)
        for split, (each, groups) in splits.items()
    }
    table = [
        {"classifier": choice[0], "features": choice[1], "split": split, **row}
        for at, choice in enumerate(choices)
        for split in splits
        if at < len(scores[split])
        for row in figures(scores[split][at], data, seed)
    ]
    sizes = data.source.about.reindex(columns=["height", "width"]).apply(pd.to_numeric, errors="coerce").median()
    classifier = Classifier(
        method,
        data.class_names,
        [data.features[column] for column in columns],
        data.source.settings,
        _sharpness(scores["by subject"][0][:, rows], data.classes[rows]),
        sizes.astype(int).tolist() if sizes.notna().all() else None,
        data.values[rows][:, columns].tolist(),
        data.classes[rows].tolist(),
    )
    return Validation(classifier, pd.DataFrame(table), dict(zip(choices, scores["by subject"], strict=True)), data)


def _sharpness(scores: Floats, classes: Indices) -> float:
    def surprise(factor: float) -> float:
        return -float(log_softmax(factor * scores.astype(float), axis=2)[:, np.arange(len(classes)), classes].mean())

    return float(minimize_scalar(surprise, bounds=(1e-3, 10)).x)
