"""The report that compares models against labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from skinoct.evaluation.evaluation import Evaluation
from skinoct.evaluation.patches import PatchScores
from skinoct.evaluation.scores import Comparison, scores
from skinoct.report.figures.style import styled
from skinoct.report.pages.builder import Section, page

OVERVIEW = {
    "scans": "Scans",
    "surface_px": "Surface error",
    "dej_px": "DEJ error",
    "dej_bias_px": "DEJ bias",
    "thickness_px": "Thickness error",
    "dice": "Dice",
    "coverage": "Coverage",
}
BOUNDARY = {
    "_px": "Mean error",
    "_sd_px": "SD",
    "_bias_px": "Bias",
    "_p95_px": "95th percentile",
    "_within_2px": "Share within 2 px",
}
THICKNESS = {
    "thickness_px": "Mean error",
    "thickness_within_sd": "Share within one SD",
    "thickness_accuracy": "1 less the relative error",
    "thickness_bias_px": "Bias",
    "agreement_low_px": "Lower limit",
    "agreement_high_px": "Upper limit",
}
INTRODUCTION = (
    "Errors are mean absolute distances from the labels, in the scans' pixels. A column that a model left blank is "
    'filled from its neighbours before scoring. "Constant thickness" is given the labelled surface and learns nothing: '
    "a useful model beats its DEJ error."
)


@styled
def evaluation_page(evaluation: Evaluation) -> str:
    def table(headings: dict[str, str], level: str = "all") -> pd.DataFrame:
        rows = evaluation.table[evaluation.table["level"] == level].sort_values("group", kind="stable")
        headings = {"model": "Model", "group": level.capitalize(), **headings}
        return rows[list(headings)].rename(columns=headings)

    sections = [
        Section("Overview", table=table(OVERVIEW | {"weights": "Weights", "time_ms": "ms a scan"})),
        *(
            Section(title, table=table({name + ending: heading for ending, heading in BOUNDARY.items()}))
            for name, title in (("surface", "Surface"), ("dej", "DEJ"))
        ),
        Section(
            "Mean thickness of a scan",
            "Bland-Altman plots: a dot is a scan and a colour a subject; the lines are the bias and the 95% limits of "
            "agreement.",
            [_bland_altman(name, each) for name, each in evaluation.comparisons.items()],
            table(THICKNESS),
        ),
        *(
            Section(f"By {level}", table=table(OVERVIEW | {"dej_within_2px": "DEJ within 2 px"}, level))
            for level in ("subject", "site")
        ),
        *(
            Section(
                f"{name} on balanced patches: accuracy {each.accuracy:.3f}", "", [_roc(each)], pd.DataFrame(each.report)
            )
            for name, each in evaluation.patches.items()
        ),
    ]
    return page("skinoct evaluation", [INTRODUCTION, *evaluation.notes], sections)


def _bland_altman(model: str, comparisons: Sequence[Comparison]) -> Figure:
    figure = Figure((3.6, 2.9), layout="constrained")
    axes = figure.subplots()
    found, labelled, _ = np.array([each.thickness for each in comparisons]).T
    _, subjects = np.unique([each.scan.subject for each in comparisons], return_inverse=True)
    axes.scatter((found + labelled) / 2, found - labelled, s=14, c=subjects % 10, cmap="tab10", vmin=0, vmax=9)
    figures = scores(comparisons)
    for name, style in (("thickness_bias_px", "-"), ("agreement_low_px", "--"), ("agreement_high_px", "--")):
        axes.axhline(figures[name], color="0.3", linestyle=style, linewidth=1)
    axes.set(title=model[-36:], xlabel="Mean of found and labelled (px)", ylabel="Found less labelled (px)")
    return figure


def _roc(patches: PatchScores) -> Figure:
    figure = Figure((3.6, 2.9), layout="constrained")
    axes = figure.subplots()
    for name, curve in patches.curves.items():
        axes.plot(*curve, label=name)
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    axes.set(xlabel="False positive rate", ylabel="True positive rate")
    axes.legend(frameon=False)
    return figure
