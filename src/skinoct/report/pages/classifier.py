"""The report of a classifier's cross-validation: a page, and its figures' files."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from skinoct.classification.validation import BY_SUBJECT, FOLDS, REPEATS, TrainedClassifier
from skinoct.report.figures.classifier import MOST_NAMED, correlation_figure, error_figure, roc_figure
from skinoct.report.figures.feature_labels import METHOD_LABELS, feature_label, in_words, shortened, subset_label
from skinoct.report.figures.style import styled
from skinoct.report.pages.atlas import REPORT, settings_notes
from skinoct.report.pages.builder import Section, page
from skinoct.report.pages.figure_set import FigureSet

FIGURES = ("accuracy", "sensitivity", "specificity", "auc")


def with_intervals(table: pd.DataFrame) -> pd.DataFrame:
    """Each figure and its interval as one text."""
    texts = {
        name: [_with_interval(*row) for row in table[[name, f"{name}_low", f"{name}_high"]].to_numpy()]
        for name in FIGURES
    }
    return table[["classifier", "features", "split", "class"]].assign(**texts)


def _with_interval(share: float, low: float, high: float) -> str:
    """Only a perfect score reads 1.00.

    Examples
    --------
    >>> _with_interval(1, 0.66, 1), _with_interval(0.9984, 0.69, 1)
    ('1.00 (0.66 to 1.00)', '0.998 (0.69 to 1.00)')
    """
    text = f"{min(share, 0.999):.3f}" if 0.995 <= round(share, 9) < 1 else f"{share:.2f}"
    return f"{text} ({low:.2f} to {high:.2f})"


def chosen_rows(found: TrainedClassifier) -> pd.DataFrame:
    method, subset = next(iter(found.scores))
    return found.table[(found.table["classifier"] == method) & (found.table["features"] == subset)]


@styled
def classifier_report(found: TrainedClassifier) -> dict[str, str | bytes]:
    data, saved, figures = found.data, found.classifier, FigureSet()
    by_subject, correlations = found.table[found.table["split"] == BY_SUBJECT], found.correlations()
    used = "; ".join(feature_label(name, saved.settings) for name in saved.features)
    sections = [
        Section(
            "The saved classifier",
            f"{_method(found)} The AUC is the area under the ROC curve, which shows what sensitivity can be had at "
            "each specificity.",
            [figures.add(f"classifier-roc-{name}", figure) for name, figure in _roc_figures(found, by_subject)],
            _in_words(chosen_rows(found)),
            [f"Its features: {used if len(saved.features) <= MOST_NAMED else len(saved.features)}."],
        )
    ]
    if len(found.scores) > 1:
        errors = error_figure(by_subject.drop_duplicates(["classifier", "features"]))
        text = "By subject. The best of these was lucky as well as good: test it on new subjects before quoting it."
        sections.append(Section("Comparison", text, [figures.add("classifier-errors", errors)], _in_words(by_subject)))
    plots = [
        figures.add(
            f"classifier-correlation-{name}", correlation_figure(each, saved.settings), f"{in_words(name)} features"
        )
        for name, each in (("all", correlations), ("selected", correlations.loc[saved.features, saved.features]))
        if name == "all" or len(each) < len(correlations)
    ]
    sections.append(Section("Correlation between features", "correlations.csv has each pair's value.", plots))
    counts = [
        f"{name}: {(data.classes == index).sum()} regions of {len(set(data.subjects[data.classes == index]))} subjects"
        for index, name in enumerate(data.class_names)
    ]
    own = by_subject.iloc[0]
    lead = (
        f"In subjects that it had not seen, the classifier gave {own['accuracy']:.1%} of the regions the right class "
        f"(95% interval {own['accuracy_low']:.0%} to {own['accuracy_high']:.0%})."
    )
    notes = ["; ".join(counts) + ".", *data.notes, *settings_notes(saved.settings)]
    return {**figures.files, REPORT: page("Classifier", notes, sections, [lead])}


def _method(found: TrainedClassifier) -> str:
    folds = f"{FOLDS} folds of subjects were left out in turn, {REPEATS} times over"
    text = (
        f"{folds if found.data.subjects.max() >= FOLDS else 'Each subject was left out in turn'}, and the features "
        "were scaled and chosen without them. The 95% intervals come from resampling the subjects."
    )
    by_image = (found.table["split"] != BY_SUBJECT).any()
    return f"{text} A split by image puts one person on both sides, and is optimistic." if by_image else text


def _roc_figures(found: TrainedClassifier, by_subject: pd.DataFrame) -> Iterator[tuple[str, Figure]]:
    """For each class, the saved method with each subset of the features."""
    method = found.classifier.method
    for name, rows in with_intervals(by_subject[by_subject["classifier"] == method]).groupby("class", sort=False):
        scores = {
            f"{subset_label(subset)}\nAUC {auc}": found.scores[method, subset]
            for subset, auc in zip(rows["features"], rows["auc"], strict=True)
        }
        title = f"{METHOD_LABELS[method]}: {shortened(str(name))} against the rest"
        yield str(name), roc_figure(scores, found.data.classes, found.data.class_names.index(str(name)), title)


def _in_words(table: pd.DataFrame) -> pd.DataFrame:
    texts = with_intervals(table).replace({"classifier": METHOD_LABELS})
    texts["features"] = texts["features"].map(subset_label)
    return texts.rename(columns=lambda name: "AUC" if name == "auc" else in_words(name))
