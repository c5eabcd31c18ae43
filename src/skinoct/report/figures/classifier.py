"""The figures of a classifier's cross-validation."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from skinoct.classification.labelled_rows import Indices
from skinoct.layers import Floats
from skinoct.report.figures.feature_labels import METHOD_LABELS, family_label, feature_label, subset_label
from skinoct.report.figures.style import SERIES_STYLES

WIDTH_INCHES, PANEL_INCHES = 7.2, 2.0
# More features than these are named by their families.
MOST_NAMED = 20
MOST_NUMBERED = 8


def roc_figure(scores: Mapping[str, Floats], classes: Indices, index: int, title: str) -> Figure:
    """A panel for each of the (repeats, rows, classes) `scores`, under its name. In one, they hide each other."""
    figure = Figure((0.9 + PANEL_INCHES * len(scores), 1 + PANEL_INCHES), layout="constrained")
    panels = figure.subplots(1, len(scores), sharey=True, squeeze=False)[0]
    for axes, (name, each), (colour, _) in zip(panels, scores.items(), cycle(SERIES_STYLES)):
        axes.plot([0, 1], [0, 1], color="0.7", linewidth=1, linestyle=":")
        axes.plot(*roc_curve(np.tile(classes == index, len(each)), each[..., index].ravel())[:2], color=colour)
        axes.set(xlabel="1 \N{MINUS SIGN} specificity", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        axes.set_title(name, fontsize=9)
    panels[0].set_ylabel("Sensitivity")
    figure.suptitle(title, fontsize=10, wrap=True)
    return figure


def error_figure(table: pd.DataFrame) -> Figure:
    """`table` has a row for each classifier and subset of the features."""
    figure = Figure((WIDTH_INCHES, 3.3), layout="constrained")
    axes = figure.subplots()
    methods, subsets = list(table["classifier"].unique()), list(table.groupby("features", sort=False))
    for index, ((subset, own), (colour, marker)) in enumerate(zip(subsets, cycle(SERIES_STYLES))):
        places = own["classifier"].map(methods.index) + 0.16 * (index - (len(subsets) - 1) / 2)
        spread = 100 * np.abs([own["accuracy_high"] - own["accuracy"], own["accuracy"] - own["accuracy_low"]])
        label = subset_label(str(subset))
        axes.errorbar(
            places, 100 * (1 - own["accuracy"]), spread, fmt=marker, color=colour, lw=1, label=label, clip_on=False
        )
    axes.set_xticks(range(len(methods)), [METHOD_LABELS[method].replace(" ", "\n") for method in methods])
    axes.set(xlabel="Classifier", ylabel="Regions given the wrong class (%)", ylim=(0, None))
    figure.legend(frameon=False, loc="outside upper center", ncols=min(len(subsets), 4))
    return figure


def correlation_figure(correlations: pd.DataFrame, settings: Mapping[str, Any]) -> Figure:
    figure = Figure((6.6, 5.4), layout="constrained")
    axes, sizes = figure.subplots(), correlations.abs().to_numpy()
    picture = axes.imshow(sizes, vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    figure.colorbar(picture, label="Size of the correlation, |r|", shrink=0.8)
    places = pd.Series(
        np.arange(len(sizes), dtype=float), [feature_label(name, settings) for name in correlations.columns]
    )
    if len(sizes) > MOST_NAMED:
        families = places.groupby([family_label(name) for name in correlations.columns], sort=False)
        for edge in families.min().iloc[1:] - 0.5:
            axes.axhline(edge, color="white", linewidth=0.6)
            axes.axvline(edge, color="white", linewidth=0.6)
        places = families.mean()
    for (row, column), size in np.ndenumerate(sizes) if len(sizes) <= MOST_NUMBERED else ():
        if np.isfinite(size):
            colour = "black" if size > 0.6 else "white"
            axes.text(column, row, f"{size:.2f}", ha="center", va="center", fontsize=8, color=colour)
    axes.set_xticks(places, places.index, rotation=45, ha="right", rotation_mode="anchor", fontsize=8)
    axes.set_yticks(places, places.index, fontsize=8)
    return figure
