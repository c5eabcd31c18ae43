"""Bland and Altman's plot."""

from collections.abc import Hashable, Mapping
from typing import Any

from matplotlib.figure import Figure

from skinoct.report.figures.style import styled
from skinoct.report.figures.trial import ARM_COLOURS, new_axes, wrapped
from skinoct.stats.agreement import Agreement
from skinoct.stats.wording import in_a_sentence, name_and_unit, rounded

LINES = {"upper_limit": "Upper limit", "bias": "Bias", "lower_limit": "Lower limit"}


@styled
def bland_altman_figure(agreement: Agreement, row: Mapping[Hashable, Any]) -> Figure:
    """`row` is of the agreement's table. The lines are named in the margin, and shaded with their intervals."""
    both = agreement.readings[[row["first"], row["second"]]].dropna()
    label = agreement.label
    unit = name_and_unit(label)[1]
    figure, axes = new_axes()
    axes.plot(both.mean(axis=1), both[row["first"]] - both[row["second"]], "o", color=ARM_COLOURS[1], ms=4, alpha=0.7)
    axes.axhline(0, color="0.55", linewidth=0.8, zorder=0)
    for line in LINES:
        axes.axhline(row[line], color=ARM_COLOURS[2], linestyle="-" if line == "bias" else "--", linewidth=1)
        axes.axhspan(row[f"{line}_low"], row[f"{line}_high"], color=ARM_COLOURS[2], alpha=0.08, linewidth=0)
    named = list(LINES) if row["sd"] else ["bias"]
    values = [row[line] for line in named]
    margin = axes.secondary_yaxis("right")
    margin.set_yticks(values, [f"{LINES[line]} {text}" for line, text in zip(named, rounded(*values), strict=True)])
    margin.spines["right"].set_visible(False)
    axes.set_xlabel(wrapped(f"Mean {in_a_sentence(label)}"))
    axes.set_ylabel(wrapped(f"{row['first']} minus {row['second']}{f' ({unit})' if unit else ''}"))
    return figure
