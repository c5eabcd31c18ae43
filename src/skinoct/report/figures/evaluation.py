"""The figures that compare models with labels. Lengths are in the scans' pixels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from skinoct.display import as_grey
from skinoct.evaluation.patches import CLASSES, PatchScores
from skinoct.evaluation.scores import Comparison, scores
from skinoct.report.figures.frame import LABELS
from skinoct.report.templating import COLOURS

WIDTH_INCHES, COLUMNS = 7.2, 3
# A model is often named by its folder, whose end says most.
NAME_LENGTH = 28
MAGNIFICATION, MARGIN_PX = 3, 25
PANEL_WIDTHS = (3, 2)
# Without interpolation, an SVG or PDF holds the scan's own pixels.
GREY: dict[str, Any] = {"cmap": "gray", "vmin": 0, "vmax": 255, "aspect": "auto", "interpolation": "none"}
LABEL_COLOUR = "#7dff6b"


def lines_on_scan(comparisons: Mapping[str, Comparison]) -> Figure:
    """One scan, with a row for each model: its lines and the labels, over the whole width and over the middle."""
    first = next(iter(comparisons.values()))
    scan = first.scan.scan
    grey = as_grey(scan.pixels[0], scan.calibration)
    (rows, width), figure = grey.shape, Figure((WIDTH_INCHES, 1.25 * len(comparisons) + 0.7), layout="constrained")
    panels = figure.subplots(len(comparisons), 2, squeeze=False, sharex="col", width_ratios=PANEL_WIDTHS)
    left = int(width * (1 - PANEL_WIDTHS[1] / PANEL_WIDTHS[0] / MAGNIFICATION) / 2)
    views = slice(0, width), slice(left, width - left)
    across = np.arange(width) + 0.5
    for row, (model, each) in zip(panels, comparisons.items(), strict=True):
        lines = {"surface": each.layers.surface[0], "dej": each.layers.dej[0]}
        for axes, view in zip(row, views, strict=True):
            axes.plot(across, each.labelled.T, color=LABEL_COLOUR, linewidth=0.8, label=["Labelled", "_"])
            for name, line in lines.items():
                axes.plot(across, line, color=COLOURS[name], linewidth=1, label=LABELS[name])
            shown = np.vstack([each.labelled, *lines.values()])[:, view]
            top, bottom = (np.nanmin(shown), np.nanmax(shown)) if np.isfinite(shown).any() else (0, rows)
            top, bottom = max(int(top) - MARGIN_PX, 0), min(int(bottom) + MARGIN_PX, rows)
            axes.imshow(grey[top:bottom, view], extent=(view.start, view.stop, bottom, top), **GREY)
            axes.set(xlim=(view.start, view.stop), ylim=(bottom, top))
        row[0].set_title(_short(model) + ("" if each.has_dej else " (no DEJ)"), loc="left")
        row[0].set_ylabel("Row")
    panels[0, 1].set_title(f"The middle, {MAGNIFICATION} times as wide", loc="left")
    for axes in panels[-1]:
        axes.set_xlabel("Column")
    _legend(figure, panels[0, 0])
    return figure


def errors_by_scan(by_scan: pd.DataFrame) -> Figure:
    """From `Evaluation.by_scan`."""
    figure = Figure((WIDTH_INCHES, 4.2), layout="constrained")
    panels = figure.subplots(2, 1, sharex=True)
    for axes, name in zip(panels, ("surface", "dej"), strict=True):
        for model, rows in by_scan.groupby("model", sort=False):
            axes.plot(np.arange(len(rows)) + 1, rows[f"{name}_px"], "o", markersize=3.5, label=_short(str(model)))
        axes.set(ylabel=f"{LABELS[name]} error (px)", ylim=(0, None))
    panels[1].set_xlabel("Scan, in the order of the labels")
    panels[1].locator_params(axis="x", integer=True)
    _legend(figure, panels[0])
    return figure


def thickness_by_group(table: pd.DataFrame, labelled: Sequence[Comparison], level: str) -> Figure:
    """Mean and SD over scans, from the rows of `Evaluation.table` for some models at one `level`."""
    means, spreads = (
        table.pivot(index="group", columns="model", values=f"found_thickness{ending}")[table["model"].unique()]
        for ending in ("_px", "_sd_px")
    )
    truth = pd.Series([each.thickness[1] for each in labelled]).groupby(
        [getattr(each.scan, level) for each in labelled]
    )
    bars = [("Labelled", truth.mean()[means.index], truth.std()[means.index], "0.6")]
    bars += [(_short(model), means[model], spreads[model], f"C{at}") for at, model in enumerate(means)]
    figure = Figure((WIDTH_INCHES, 3.4), layout="constrained")
    axes, width, places = figure.subplots(), 0.8 / len(bars), np.arange(len(means))
    for at, (name, mean, spread, colour) in enumerate(bars):
        shift = (at + 0.5) * width - 0.4
        axes.bar(places + shift, mean, width, yerr=spread, color=colour, error_kw={"linewidth": 0.8}, label=name)
    axes.set_xticks(places, [_short(name) for name in means.index], rotation=90 if len(means) > 5 else 0)
    axes.set(xlabel=level.capitalize(), ylabel="Epidermal thickness (px)")
    _legend(figure, axes)
    return figure


def bland_altman(comparisons: Mapping[str, Sequence[Comparison]]) -> Figure:
    """A panel for each model, of the scans in which it found a DEJ."""
    columns = min(len(comparisons), COLUMNS)
    rows = -(-len(comparisons) // columns)
    figure = Figure((max(WIDTH_INCHES * columns / COLUMNS, 3.4), 2.3 * rows + 0.3), layout="constrained")
    first = None
    for index, (model, scans) in enumerate(comparisons.items()):
        axes = figure.add_subplot(rows, columns, index + 1, sharex=first, sharey=first)
        first = first or axes
        axes.set_title(_short(model), loc="left")
        if not (given := [each for each in scans if each.has_dej]):
            continue
        found, labelled, _ = np.array([each.thickness for each in given]).T
        axes.scatter((found + labelled) / 2, found - labelled, s=14, color=f"C{index}")
        figures = scores(given)
        for name, style in (("thickness_bias_px", "-"), ("agreement_low_px", "--"), ("agreement_high_px", "--")):
            axes.axhline(figures[name], color="0.3", linestyle=style, linewidth=1)
    figure.supxlabel("Mean of found and labelled (px)", size="medium")
    figure.supylabel("Found less labelled (px)", size="medium")
    return figure


def roc_curves(patches: Mapping[str, PatchScores]) -> Figure:
    """A panel for each class against the rest, with a curve for each model."""
    figure = Figure((WIDTH_INCHES, 2.9), layout="constrained")
    panels = figure.subplots(1, len(CLASSES), sharey=True)
    for axes, kind in zip(panels, CLASSES, strict=True):
        for model, each in patches.items():
            axes.plot(*each.curves[kind], label=_short(model))
        axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
        axes.set(title=kind[0].upper() + kind[1:], xlabel="False positive rate")
    panels[0].set_ylabel("True positive rate")
    _legend(figure, panels[0])
    return figure


def _short(name: str) -> str:
    return name if len(name) <= NAME_LENGTH else "\N{HORIZONTAL ELLIPSIS}" + name[1 - NAME_LENGTH :]


def _legend(figure: Figure, axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    columns = 6 if max(map(len, labels), default=0) <= NAME_LENGTH // 2 + 2 else 3
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, frameon=False, columnspacing=1.2)
