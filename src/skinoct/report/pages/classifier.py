"""The report of a classifier's cross-validation, and its probability maps."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from skinoct.classification.validation import TrainedClassifier
from skinoct.display import as_grey
from skinoct.layers import Floats
from skinoct.report.figures.style import as_png, styled
from skinoct.report.pages.atlas import settings_note
from skinoct.report.pages.builder import Section, page
from skinoct.scan import Scan

FIGURES = ("accuracy", "sensitivity", "specificity", "auc")


def with_intervals(table: pd.DataFrame) -> pd.DataFrame:
    """Each figure and its interval as one text."""
    texts = {
        name: [
            "{:.2f} ({:.2f} to {:.2f})".format(*row) for row in table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        ]
        for name in FIGURES
    }
    return table[["classifier", "features", "split", "class"]].assign(**texts)


def chosen_rows(found: TrainedClassifier) -> pd.DataFrame:
    method, subset = next(iter(found.scores))
    return found.table[(found.table["classifier"] == method) & (found.table["features"] == subset)]


@styled
def classifier_page(found: TrainedClassifier) -> str:
    data, saved = found.data, found.classifier
    counts = [
        f"{name}: {(data.classes == index).sum()} regions of {len(set(data.subjects[data.classes == index]))} subjects"
        for index, name in enumerate(data.class_names)
    ]
    values = pd.DataFrame(data.values, columns=data.features)
    sections = [
        Section(
            "The saved classifier",
            f"It uses {', '.join(saved.features) if len(saved.features) < 20 else 'all the features'}. Figures are "
            "means over the repeats of 10-fold cross-validation, with 95% intervals from resampling the subjects. A "
            "split by image puts one person on both sides, and is optimistic.",
            [_roc(found, index) for index in range(len(data.class_names) == 2, len(data.class_names))],
            with_intervals(chosen_rows(found)),
        ),
        Section(
            "Comparison",
            "By subject. The best of these was lucky as well as good: test it on new subjects before quoting it.",
            [_errors(found.table[found.table["split"] == "by subject"])],
            with_intervals(found.table),
        ),
        Section(
            "Correlation between features",
            "All of them, and those selected.",
            [_correlations(values, 6.6), _correlations(values[saved.features], 4.2)],
        ),
    ]
    return page("Classifier", ["; ".join(counts) + ".", *data.notes, settings_note(saved.settings)], sections)


def _roc(found: TrainedClassifier, index: int) -> Figure:
    figure = Figure((3.5, 3.2), layout="constrained")
    axes = figure.subplots()
    for (method, subset), scores in found.scores.items():
        if method == found.classifier.method:
            axes.plot(
                *roc_curve(np.tile(found.data.classes == index, len(scores)), scores[..., index].ravel())[:2],
                label=subset[:24],
            )
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    axes.set(title=found.data.class_names[index][:40], xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity")
    axes.legend(title="Features", frameon=False, loc="lower right")
    return figure


def _errors(table: pd.DataFrame) -> Figure:
    figure = Figure((8, 3), layout="constrained")
    axes, table = figure.subplots(), table.drop_duplicates(["classifier", "features"])
    methods, subsets = list(table["classifier"].unique()), list(table.groupby("features", sort=False))
    for index, (subset, own) in enumerate(subsets):
        places = own["classifier"].map(methods.index) + 0.2 * (index - (len(subsets) - 1) / 2)
        spread = np.abs([own["accuracy_high"] - own["accuracy"], own["accuracy"] - own["accuracy_low"]])
        axes.bar(
            places,
            100 * (1 - own["accuracy"]),
            0.18,
            yerr=100 * spread,
            label=str(subset)[:24],
            error_kw={"linewidth": 0.8},
        )
    axes.set(xticks=range(len(methods)), xticklabels=methods, ylabel="Error (%)")
    figure.legend(title="Features", frameon=False, loc="outside right upper")
    return figure


def _correlations(values: pd.DataFrame, inches: float) -> Figure:
    figure = Figure((inches, 0.85 * inches), layout="constrained")
    axes, size = figure.subplots(), 5 if values.shape[1] > 20 else 8
    figure.colorbar(axes.imshow(values.corr().abs().to_numpy(), vmin=0, vmax=1), label="|r|", shrink=0.7)
    axes.set_xticks(range(values.shape[1]), values.columns, rotation=90, fontsize=size)
    axes.set_yticks(range(values.shape[1]), values.columns, fontsize=size)
    return figure


@styled
def probability_picture(scan: Scan, frame: int, values: Floats, classes: Sequence[str]) -> bytes:
    """A PNG of the frame under each class's probability; of two classes, the second's."""
    shown = range(len(classes) == 2, len(classes))
    depth_um, lateral_um = scan.calibration.working_step_um
    figure = Figure((11, 3.6 * len(shown)), layout="constrained")
    for axes, index in zip(figure.subplots(len(shown), squeeze=False)[:, 0], shown, strict=True):
        axes.imshow(as_grey(scan.pixels[frame], scan.calibration), cmap="gray")
        picture = axes.imshow(values[index], cmap="plasma", vmin=0, vmax=1, alpha=0.45, aspect=depth_um / lateral_um)
        axes.set(
            title=f"Frame {frame}: probability of {classes[index][:40]}. For research, not diagnosis.",
            xticks=[],
            yticks=[],
        )
        figure.colorbar(picture, ax=axes, shrink=0.8)
    return as_png(figure, 130)
