"""The figures of an atlas, and of scans scored against one."""

import math
import textwrap
from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from skinoct.classification.atlas import LAYER_PAIRS
from skinoct.layers import Floats
from skinoct.report.figures.feature_labels import in_words, shortened
from skinoct.report.figures.style import SERIES_STYLES

LAYERS = [layer for pair in LAYER_PAIRS for layer in pair]
SIGNIFICANT = 0.05
Q_STEPS = (0, 0.001, 0.01, SIGNIFICANT, 1.0001)
Q_COLOURS = ListedColormap(["#2171b5", "#6baed6", "#bdd7e7", "#ececec"])
MOST_SCORE = 6
WIDTH_INCHES, CELL_INCHES, LETTER_INCHES = 7.2, 0.15, 0.06
SMALL_POINTS, MOST_LETTERS = 8, 70


def site_figure(means: pd.DataFrame, pairs: pd.DataFrame, sites: Sequence[str], label: str) -> Figure:
    """One feature's means by site and layer, over each layer's map of q between the sites."""
    by_layer = _by_layer(pairs.dropna(subset="q")) if len(pairs) else []
    map_rows, map_inches = math.ceil(len(by_layer) / 2), 1.7 + 0.17 * len(sites)
    figure = Figure((WIDTH_INCHES, 3 + map_rows * map_inches), layout="constrained")
    if not by_layer:
        _draw_means(figure.subplots(), means, sites, label)
        return figure
    grid = figure.add_gridspec(2, height_ratios=(3, map_rows * map_inches))
    upper, lower = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    _draw_means(upper.subplots(), means, sites, label)
    maps = []
    for index, (layer, own) in enumerate(by_layer, 1):
        maps.append(axes := lower.add_subplot(map_rows, min(len(by_layer), 2), index))
        tested = [site for site in sites if site in {*own["site"], *own["other_site"]}]
        q = own.pivot(index="other_site", columns="site", values="q").reindex(index=tested, columns=tested).to_numpy()
        lower_half = np.where(np.tri(len(q), dtype=bool), np.fmax(q, q.T), np.nan)
        picture, names = _draw_q(axes, lower_half[1:, :-1]), [shortened(site, 20) for site in tested]
        _name_cells(axes, names[1:], names[:-1])
        axes.set(title=in_words(layer), xlabel="Body site", ylabel="Body site")
    _add_q_scale(picture, maps)
    return figure


def _by_layer(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """From the surface down, and then any that the user named."""
    layers = dict.fromkeys([*LAYERS, *table["layer"]])
    return [(layer, own) for layer in layers if len(own := table[table["layer"] == layer])]


def _draw_means(axes: Axes, means: pd.DataFrame, sites: Sequence[str], label: str) -> None:
    layers = _by_layer(means.dropna(subset="mean"))
    for index, ((layer, own), (colour, marker)) in enumerate(zip(layers, cycle(SERIES_STYLES))):
        places = own["site"].map(sites.index) + 0.16 * (index - (len(layers) - 1) / 2)
        half = (own["high"] - own["mean"]).fillna(0)
        axes.errorbar(places, own["mean"], half, fmt=marker, color=colour, capsize=3, label=in_words(layer))
    crowded = len(sites) * max(map(len, sites)) > 50
    names = [shortened(site, 20) for site in sites]
    axes.set_xticks(range(len(sites)), names, rotation=35 if crowded else 0, ha="right" if crowded else "center")
    axes.set(xlim=(-0.5, len(sites) - 0.5), xlabel="Body site", ylabel=textwrap.fill(label, 30))
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def q_figure(q: pd.DataFrame, across: str) -> Figure:
    """`q` has a row for each feature, under its label."""
    figure, axes = _feature_grid(q, across)
    _add_q_scale(_draw_q(axes, q.to_numpy(float)), [axes])
    return figure


def score_figure(scores: pd.DataFrame, q: pd.DataFrame, layer: str) -> Figure:
    """Both have a row for each feature, under its label, and a column for each scan."""
    figure, axes = _feature_grid(scores, "Scan")
    axes.set_facecolor("0.6")
    picture = axes.imshow(scores.to_numpy(float), "RdBu_r", aspect="auto", vmin=-MOST_SCORE, vmax=MOST_SCORE)
    _mark_significant(axes, q.to_numpy(float))
    label = f"Distance from the site's mean (SD); • marks q < {SIGNIFICANT}, and grey is missing"
    figure.colorbar(picture, label=label, extend="both", shrink=min(35 / len(scores), 1))
    figure.suptitle(in_words(layer))
    return figure


def _feature_grid(grid: pd.DataFrame, across: str) -> tuple[Figure, Axes]:
    names = [shortened(name, MOST_LETTERS) for name in grid.columns]
    height = 1 + LETTER_INCHES * max(map(len, names)) + CELL_INCHES * max(len(grid), 16)
    figure = Figure((5 + max(CELL_INCHES * len(names), 1.4), height), layout="constrained")
    axes = figure.subplots()
    _name_cells(axes, list(grid.index), names)
    axes.set(xlabel=across, ylabel="Feature")
    return figure, axes


def _name_cells(axes: Axes, rows: Sequence[str], columns: Sequence[str]) -> None:
    axes.set_yticks(range(len(rows)), rows, fontsize=SMALL_POINTS)
    axes.set_xticks(
        range(len(columns)), columns, fontsize=SMALL_POINTS, rotation=60, ha="right", rotation_mode="anchor"
    )


def _draw_q(axes: Axes, q: Floats) -> AxesImage:
    picture = axes.imshow(q, Q_COLOURS, BoundaryNorm(Q_STEPS, Q_COLOURS.N), aspect="auto", interpolation="nearest")
    _mark_significant(axes, q)
    return picture


def _mark_significant(axes: Axes, q: Floats) -> None:
    rows, columns = np.nonzero(q < SIGNIFICANT)
    axes.plot(columns, rows, "o", color="black", markeredgecolor="white", markeredgewidth=0.5, markersize=4)


def _add_q_scale(picture: AxesImage, beside: list[Axes]) -> None:
    label = f"Corrected p-value, q; • marks q < {SIGNIFICANT}"
    shrink = min(35 / picture.get_size()[0], 1)
    beside[0].figure.colorbar(picture, ax=beside, label=textwrap.fill(label, 21), format="%.3g", shrink=shrink)
