"""The report that compares models against labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from skinoct import __version__
from skinoct.evaluation.patches import PatchScores
from skinoct.evaluation.scores import Comparison, scores
from skinoct.report.sections import embedded
from skinoct.report.templating import render


def evaluation_page(
    rows: Sequence[Mapping[str, Any]],
    comparisons: Mapping[str, Sequence[Comparison]],
    patches: Mapping[str, PatchScores],
    notes: Sequence[str],
) -> str:
    return render(
        "evaluation.html",
        rows=rows,
        notes=notes,
        agreement={name: _bland_altman(each) for name, each in comparisons.items()},
        patches={name: (each, _roc(each)) for name, each in patches.items()},
        version=__version__,
    )


def _bland_altman(comparisons: Sequence[Comparison]) -> str:
    figure = Figure((3.6, 2.9), layout="constrained")
    axes = figure.subplots()
    found, labelled, _ = np.array([each.thickness for each in comparisons]).T
    _, subjects = np.unique([each.scan.subject for each in comparisons], return_inverse=True)
    axes.scatter((found + labelled) / 2, found - labelled, s=14, c=subjects % 10, cmap="tab10", vmin=0, vmax=9)
    figures = scores(comparisons)
    for name, style in (("thickness_bias_px", "-"), ("agreement_low_px", "--"), ("agreement_high_px", "--")):
        axes.axhline(figures[name], color="0.3", linestyle=style, linewidth=1)
    axes.set(xlabel="Mean of found and labelled (px)", ylabel="Found less labelled (px)")
    return embedded(figure)


def _roc(patches: PatchScores) -> str:
    figure = Figure((3.6, 2.9), layout="constrained")
    axes = figure.subplots()
    for name, curve in patches.curves.items():
        axes.plot(*curve, label=name)
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    axes.set(xlabel="False positive rate", ylabel="True positive rate")
    axes.legend(frameon=False)
    return embedded(figure)
