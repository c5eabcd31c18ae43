"""Building and applying atlases and classifiers, from scans or from tables of their features."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from skinoct.calibration import check_choice
from skinoct.classification import atlas, classifier
from skinoct.classification.atlas import Atlas, atlas_of
from skinoct.classification.classifier import Classifier
from skinoct.classification.feature_set import FeatureSet, Texture
from skinoct.classification.feature_table import feature_set, read_feature_table
from skinoct.classification.fitting import METHODS
from skinoct.classification.labelled_rows import labelled_rows
from skinoct.classification.selection import named_in
from skinoct.classification.validation import TrainedClassifier, cross_validated
from skinoct.errors import InputError, SkinoctWarning
from skinoct.progress import Progress, silent
from skinoct.report.pages.atlas import SHOWN, atlas_report, scores_report
from skinoct.report.pages.classifier import classifier_report
from skinoct.study.inputs.finding import InputSearch, as_paths
from skinoct.study.options import ScanOptions
from skinoct.study.results.folder import Results
from skinoct.tables.typed import plain_name
from skinoct.workflows.features import TABLE, Extraction, extracted, sources_of, write_features
from skinoct.workflows.outputs import check_apart, check_out, write_outputs

FeatureInput = pd.DataFrame | Results | str | os.PathLike[str]


def _warn(failure: str) -> None:
    warnings.warn(failure, SkinoctWarning, stacklevel=2)


@dataclass
class FeatureSources:
    """Tables of features, or scans and how to get their features. `on_failure` is told of each scan with none."""

    inputs: Sequence[pd.DataFrame | Results | Path]
    search: InputSearch = field(default_factory=InputSearch)
    how: Extraction = field(default_factory=Extraction)
    on_failure: Callable[[str], object] = _warn

    def gathered(self, out: Path | None, progress: Progress, texture: Texture | None) -> FeatureSet:
        """Features that are extracted now are also written to `out`."""
        tables: list[pd.DataFrame] = []
        scans: list[Path | Results] = []
        for given in self.inputs:
            if isinstance(given, pd.DataFrame):
                tables.append(given.reset_index(drop=True))
            elif isinstance(given, Path) and (table := read_feature_table(given)) is not None:
                tables.append(table)
            else:
                scans.append(given)
        if scans:
            found = extracted(sources_of(scans, self.search), self.how, progress)
            for failure in found.failures:
                self.on_failure(failure)
            tables.append(found.table)
            if out:
                write_features(found.table, out / TABLE)
        return feature_set(tables, texture)


def _sources(given: FeatureInput | Iterable[FeatureInput] | FeatureSources, read_options: Any) -> FeatureSources:
    if isinstance(given, FeatureSources):
        return given
    several = [given] if isinstance(given, pd.DataFrame | str) or not isinstance(given, Iterable) else given
    inputs = [each if isinstance(each, pd.DataFrame | Results) else as_paths(each)[0] for each in several]
    return FeatureSources(inputs, InputSearch(ScanOptions(**read_options)))


def build_atlas(
    features: FeatureInput | Iterable[FeatureInput] | FeatureSources,
    out: str | os.PathLike[str] | None = None,
    *,
    plot: Sequence[str] = (),
    texture: Texture | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **read_options: Any,
) -> Atlas:
    """Find each feature's range in healthy skin by site and layer, and test the differences, as `skinoct atlas` does.

    Parameters
    ----------
    features : DataFrame, Results, path, or several of them
        A table of features, or a study or a manifest to extract them from. Each row needs a subject and a site.
    out : str or Path, optional
        A folder for the atlas, its tables and a report.
    plot : sequence of str
        The features that the report plots. The default is the paper's five.
    texture : {"tiles", "whole"}, optional
        Of tiles of one size, or IBSI's values for whole regions, which change with a region's size. The default is
        tiles, unless a table was made without them.
    overwrite : bool
        Replace an atlas that is in `out`.
    progress : callable, optional
        As `skinoct.progress` describes.
    **read_options
        As for `read`, such as `spacing_um`.

    Returns
    -------
    Atlas
        With its `means` and `tables` of tests. `score(features)` compares new scans with it; `save(folder)` keeps it.

    References
    ----------
    Adabi et al., Scientific Reports 7, 17912 (2017).

    Examples
    --------
    >>> manifest = skinoct.simulate_study("sites", "sites", count=3, scanner=skinoct.Scanner((1, 260, 500)))
    >>> sorted(skinoct.build_atlas(manifest).means["site"].unique())
    ['calf', 'cheek', 'forearm']
    """
    folder = Path(out) if out else None
    if folder:
        check_out(folder, atlas.FILE, overwrite)
    shown = named_in(",".join(plot)) if plot else SHOWN
    built = atlas_of(_sources(features, read_options).gathered(folder, progress, texture), shown)
    if plot and (absent := [name for name in shown if name not in set(built.means["feature"])]):
        raise InputError(f"there is no feature {absent[0]} to plot; name columns of the table of features")
    if folder:
        write_outputs(folder, built.tables, {**atlas_report(built, shown), atlas.FILE: built.text()}, "atlas")
    return built


def score_against_atlas(
    saved: Atlas, sources: FeatureSources, out: Path, site: str | None, progress: Progress
) -> pd.DataFrame:
    check_apart(out, atlas.FILE)
    scores = saved.score(sources.gathered(out, progress, saved.texture), site)
    write_outputs(out, {"scores": scores}, scores_report(scores, saved.settings), "scores")
    return scores


def train_classifier(
    features: FeatureInput | Iterable[FeatureInput] | FeatureSources,
    out: str | os.PathLike[str] | None = None,
    *,
    class_column: str = "class",
    classes: Sequence[str] = (),
    method: str = "linear-svm",
    subset: str | Sequence[str] = "supervised",
    texture: Texture | None = None,
    compare: bool = True,
    by_image: bool = False,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
    **read_options: Any,
) -> TrainedClassifier:
    """Train a classifier of regions and cross-validate it by subject, as `skinoct classify` does.

    Parameters
    ----------
    features : DataFrame, Results, path, or several of them
        A table of features, or a study or a manifest to extract them from. Each row needs a subject and a class.
    out : str or Path, optional
        A folder for the classifier, its validation and a report.
    class_column : str
        The column that holds the classes.
    classes : sequence of str
        Only these; the default is all.
    method : {"linear-svm", "quadratic-svm", "logistic", "knn", "lda", "network"}
        The classifier to keep.
    subset : {"supervised", "pca", "paper", "all"} or sequence of str
        Its features: the six that best tell the classes apart, six chosen by PCA, the paper's six, all, or these.
    texture : {"tiles", "whole"}, optional
        As for `build_atlas`.
    compare : bool
        Also validate the other classifiers and subsets.
    by_image : bool
        Add the paper's split by image, which is optimistic.
    seed : int
        For the folds.
    overwrite : bool
        Replace a classifier that is in `out`.
    progress : callable, optional
        As `skinoct.progress` describes.
    **read_options
        As for `read`, such as `spacing_um`.

    Returns
    -------
    TrainedClassifier
        With its cross-validated figures in `table`. `predict(features)` applies it; `save(folder)` keeps it.

    References
    ----------
    Adabi et al., Scientific Reports 7, 17912 (2017).

    Examples
    --------
    >>> manifest = skinoct.simulate_study("lesions", "lesions", count=4, scanner=skinoct.Scanner((1, 280, 900)))
    >>> skinoct.train_classifier(manifest, classes=["scc", "healthy"], compare=False).classifier.classes
    ['healthy', 'scc']
    """
    check_choice("the classifier", method, list(METHODS))
    folder = Path(out) if out else None
    if folder:
        check_out(folder, classifier.FILE, overwrite)
    subset = subset if isinstance(subset, str) else ",".join(subset)
    table = _sources(features, read_options).gathered(folder, progress, texture).size_free(named_in(subset))
    rows = labelled_rows(table, plain_name(class_column), classes)
    with progress("Cross-validating", 1) as advance:
        found = cross_validated(rows, (method, subset), compare, by_image, seed, advance)
    if folder:
        tables = {"validation": found.table, "correlations": found.correlations().reset_index(names="feature")}
        files = {**classifier_report(found), classifier.FILE: found.classifier.text()}
        write_outputs(folder, tables, files, "classifier")
    return found


def apply_classifier(saved: Classifier, sources: FeatureSources, out: Path, progress: Progress) -> pd.DataFrame:
    check_apart(out, classifier.FILE)
    predictions = saved.predict(sources.gathered(out, progress, saved.texture))
    write_outputs(out, {"predictions": predictions}, {})
    return predictions


def load_atlas(folder: str | os.PathLike[str]) -> Atlas:
    """Open a saved atlas.

    Parameters
    ----------
    folder : str or Path
        Where it was saved.

    Returns
    -------
    Atlas
        Its `score(features, site)` compares scans with it, and its `texture` is "tiles" or "whole".

    Examples
    --------
    >>> manifest = skinoct.simulate_study("sites", "sites", count=3, scanner=skinoct.Scanner((1, 260, 500)))
    >>> skinoct.build_atlas(manifest).save("atlas")
    >>> int(skinoct.load_atlas("atlas").means["subjects"].max())
    3
    """
    return Atlas.load(folder)


def load_classifier(folder: str | os.PathLike[str]) -> Classifier:
    """Open a saved classifier.

    Parameters
    ----------
    folder : str or Path
        Where it was saved.

    Returns
    -------
    Classifier
        Its `predict(features)` gives each region's class and probabilities. Its `texture` is "tiles" or "whole".

    Examples
    --------
    >>> manifest = skinoct.simulate_study("lesions", "lesions", count=4, scanner=skinoct.Scanner((1, 280, 900)))
    >>> skinoct.train_classifier(manifest, classes=["scc", "healthy"], compare=False).save("scc")
    >>> skinoct.load_classifier("scc").classes
    ['healthy', 'scc']
    """
    return Classifier.load(folder)
