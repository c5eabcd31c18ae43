"""Repeated cross-validation of the classifiers, with folds by subject."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.model_selection import KFold, StratifiedKFold

from skinoct import cores
from skinoct.classification.classifier import MOST_SHARPNESS, Classifier
from skinoct.classification.feature_set import Texture
from skinoct.classification.feature_table import Features
from skinoct.classification.fitting import METHODS, fitted
from skinoct.classification.labelled_rows import Indices, LabelledRows
from skinoct.classification.models import FittedModel
from skinoct.classification.performance import figures
from skinoct.classification.selection import PAPER_SIX, SUBSETS, select
from skinoct.classification.training_rows import balanced, with_like_scatter
from skinoct.errors import InputError
from skinoct.layers import Floats
from skinoct.measurement.features import DEPTHS

FOLDS = REPEATS = 10
BY_SUBJECT = "by subject"
# The training regions' depths leave out this share at each end, where the surface may have been misplaced.
STRAY_DEPTHS = 0.025
Candidate = tuple[str, str]  # a method and a subset of the features


def draw_folds(classes: Indices, groups: Indices, rng: np.random.Generator) -> Indices:
    """Each row's fold. No group is split, and each class is spread over the folds."""
    if groups.max() < FOLDS:
        return groups
    folds = np.empty(len(groups), int)
    # Groups are stratified by their rarest class.
    rarity = np.argsort(np.argsort([len(set(groups[classes == each])) for each in range(classes.max() + 1)]))
    rarest = pd.Series(rarity[classes]).groupby(groups).min().to_numpy()
    for _ in range(100):
        enough = np.bincount(rarest).max() >= FOLDS
        splitter = (StratifiedKFold if enough else KFold)(FOLDS, shuffle=True, random_state=int(rng.integers(2**31)))
        with warnings.catch_warnings(action="ignore"):  # A class may have fewer groups than there are folds.
            for fold, (_, held) in enumerate(splitter.split(rarest, rarest)):
                folds[np.isin(groups, held)] = fold
        if all(len(set(folds[classes == each])) > 1 for each in range(len(rarity))):
            return folds
    raise InputError("some class has too few subjects to be in every training fold; add subjects")


def held_out_scores(
    data: LabelledRows, candidates: Sequence[Candidate], groups: Indices, seed: int, on_share: Callable[[float], object]
) -> Floats:
    """(candidates, repeats, rows, classes). Scaling and selection see only each fold's training rows."""
    rng = np.random.default_rng(seed)
    # With ten subjects or fewer, every repeat has the same folds.
    repeats = [draw_folds(data.classes, groups, rng) for _ in range(REPEATS if groups.max() >= FOLDS else 1)]
    tests = [(repeat, folds == fold) for repeat, folds in enumerate(repeats) for fold in np.unique(folds)]
    scores = np.empty((len(candidates), len(repeats), len(groups), len(data.class_names)), np.float32)
    trainer = _Trainer.of(data, seed)
    jobs = (delayed(trainer.held_out)(held, candidates) for _, held in tests)
    # Starting processes takes as long as a few hundred fits.
    workers = cores.threads() if len(tests) * len(candidates) > 500 else 1
    for (repeat, held), found in zip(tests, Parallel(workers, return_as="generator")(jobs), strict=True):
        scores[:, repeat][:, held] = found
        on_share(1 / len(tests))
    return scores


@dataclass(frozen=True)
class _Trainer:
    """Only arrays, since it is sent to other processes for each fold."""

    values: Floats
    classes: Indices
    areas: Floats
    features: list[str]
    seed: int

    @classmethod
    def of(cls, data: LabelledRows, seed: int) -> _Trainer:
        areas = data.numbers("height", "width").prod(axis=1, skipna=False).to_numpy(float)
        # The texture of whole regions is taken as the paper takes it.
        areas = areas if data.source.texture == "tiles" else np.full(len(areas), np.nan)
        return cls(data.values, data.classes, areas, data.features, seed)

    def models(self, rows: Indices, candidates: Sequence[Candidate]) -> Iterator[tuple[list[int], FittedModel]]:
        """Each candidate's columns and model, from these rows alone."""
        rows = rows[balanced(self.classes[rows], self.seed)]
        classes = self.classes[rows]
        values = with_like_scatter(self.values[rows], classes, self.areas[rows])
        columns = {subset: select(subset, values, classes, self.features) for subset in {at for _, at in candidates}}
        for method, subset in candidates:
            yield columns[subset], fitted(method, values[:, columns[subset]], classes)

    def held_out(self, held: NDArray[np.bool_], candidates: Sequence[Candidate]) -> Floats:
        models = self.models(np.flatnonzero(~held), candidates)
        return np.array([log_softmax(model.scores(self.values[held][:, at]), axis=1) for at, model in models])


@dataclass(frozen=True)
class TrainedClassifier:
    """`table` starts with the chosen method and subset. `scores` are by subject."""

    classifier: Classifier
    table: pd.DataFrame
    scores: dict[Candidate, Floats]
    data: LabelledRows

    @property
    def texture(self) -> Texture:
        return self.classifier.texture

    def correlations(self) -> pd.DataFrame:
        """Pearson's, between each two features."""
        return pd.DataFrame(self.data.values, columns=self.data.features).corr()

    def predict(self, features: Features) -> pd.DataFrame:
        return self.classifier.predict(features)

    def save(self, folder: str | os.PathLike[str]) -> None:
        self.classifier.save(folder)


def cross_validated(
    data: LabelledRows,
    chosen: Candidate,
    compare: bool = True,
    by_image: bool = False,
    seed: int = 0,
    on_share: Callable[[float], object] = lambda share: None,
) -> TrainedClassifier:
    """The chosen classifier is named beforehand: the best of many, picked afterwards, would look better than it is."""
    (method, subset), rows = chosen, balanced(data.classes, seed)
    ((columns, model),) = _Trainer.of(data, seed).models(np.arange(len(data.classes)), [chosen])
    subsets = [subset, *(each for each in SUBSETS if each != "paper" or set(PAPER_SIX) <= set(data.features))]
    candidates = list(dict.fromkeys([chosen, *(product(METHODS, subsets) if compare else ())]))
    splits: dict[str, tuple[list[Candidate], Indices]] = {BY_SUBJECT: (candidates, data.subjects)}
    if by_image:
        about = data.source.about
        images = (
            about.groupby([name for name in ("scan", "frame") if name in about]).ngroup() if "scan" in about else None
        )
        splits["by image (optimistic)"] = [chosen], np.asarray(range(len(about)) if images is None else images, int)
    scores = {
        split: held_out_scores(data, each, groups, seed, on_share if split == BY_SUBJECT else lambda share: None)
        for split, (each, groups) in splits.items()
    }
    table = [
        {"classifier": candidate[0], "features": candidate[1], "split": split, **row}
        for at, candidate in enumerate(candidates)
        for split in splits
        if at < len(scores[split])
        for row in figures(scores[split][at], data, seed)
    ]
    classifier = Classifier(
        method,
        data.class_names,
        [data.features[column] for column in columns],
        data.source.settings,
        _sharpness(scores[BY_SUBJECT][0][:, rows], data.classes[rows]),
        *_window_and_depths(data),
        model,
    )
    return TrainedClassifier(
        classifier, pd.DataFrame(table), dict(zip(candidates, scores[BY_SUBJECT], strict=True)), data
    )


def _window_and_depths(data: LabelledRows) -> tuple[list[int] | None, list[int] | None]:
    """Each is None if the table does not give it."""
    places = data.numbers("height", "width", *DEPTHS)
    window = places[["height", "width"]].median().tolist()
    depths = [places[DEPTHS[0]].quantile(STRAY_DEPTHS), places[DEPTHS[1]].quantile(1 - STRAY_DEPTHS)]
    first, second = ([round(each) for each in pair] if np.isfinite(pair).all() else None for pair in (window, depths))
    return first, second


def _sharpness(scores: Floats, classes: Indices) -> float:
    def surprise(factor: float) -> float:
        return -float(log_softmax(factor * scores.astype(float), axis=2)[:, np.arange(len(classes)), classes].mean())

    return float(minimize_scalar(surprise, bounds=(1e-3, MOST_SHARPNESS)).x)
