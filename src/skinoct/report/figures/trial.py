"""A trial's figures, each at a width that a journal prints."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from skinoct.stats.comparison import Comparison
from skinoct.stats.correlation import paired_values
from skinoct.stats.endpoint import Endpoint, label_of
from skinoct.stats.plain import intervals
from skinoct.stats.wording import in_a_sentence, name_and_unit

SIZE_INCHES = (5.2, 3.6)
# Okabe and Ito's palette, after a grey for the control. The markers differ too, for print without colour.
ARM_COLOURS = ("#4d4d4d", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
ARM_MARKERS = ("s", "o", "^", "D", "v", "P", "X")
# Of the distance between two visits: how much the arms spread over, and the most that one arm takes.
ARMS_WIDTH, ARM_WIDTH = 0.7, 0.24
GOLDEN_RATIO = (1 + 5**0.5) / 2
LABEL_LETTERS = 44


def arm_styles(arms: Sequence[str], control: str) -> dict[str, tuple[str, str]]:
    """Each arm's colour and marker, the control first. They are the same in every figure."""
    styles = list(zip(ARM_COLOURS, ARM_MARKERS, strict=True))
    others = [arm for arm in arms if arm != control]
    return {control: styles[0]} | dict(zip(others, cycle(styles[1:]), strict=False))


def new_axes(title: str = "") -> tuple[Figure, Axes]:
    figure = Figure(SIZE_INCHES, layout="constrained")
    axes = figure.subplots()
    axes.set_title(textwrap.fill(title, 60), fontsize=10)
    return figure, axes


def legend_below(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> None:
    if len(entries) > 1:
        handles, names = [handle for handle, _ in entries], [textwrap.fill(name, 24) for _, name in entries]
        figure.legend(handles, names, loc="outside lower center", ncols=min(len(entries), 3), frameon=False)


def wrapped(label: str) -> str:
    """In lines of about one length, so that a unit does not stand alone."""
    lines = len(textwrap.wrap(label, LABEL_LETTERS))
    widths = range(max(len(label) // max(lines, 1), 1), LABEL_LETTERS + 1)
    return textwrap.fill(
        label, next((width for width in widths if len(textwrap.wrap(label, width)) <= lines), LABEL_LETTERS)
    )


def _spread(count: int, width: float) -> np.ndarray:
    """Offsets that keep points apart, and are the same on every run."""
    return ((np.arange(count) * GOLDEN_RATIO + 0.5) % 1 - 0.5) * width


def _slots(count: int) -> tuple[np.ndarray, float]:
    width = min(ARM_WIDTH, ARMS_WIDTH / count)
    return (np.arange(count) - (count - 1) / 2) * width, width


def _name_places(axes: Axes, names: Sequence[str]) -> None:
    crowded = len(names) * max(map(len, names)) > 70
    shown = [textwrap.shorten(name, 40, placeholder="…") for name in names]
    axes.set_xticks(range(len(names)), shown, rotation=35 if crowded else 0, ha="right" if crowded else "center")
    axes.set_xlim(-0.5, len(names) - 0.5)


def _draw_points(axes: Axes, place: float, width: float, values: pd.Series[float], style: tuple[str, str]) -> None:
    colour, marker = style
    axes.plot(place + _spread(len(values), 0.6 * width), values, marker, color=colour, ms=3.6, mew=0, alpha=0.45)


def _draw_intervals(axes: Axes, places: np.ndarray, rows: pd.DataFrame, style: tuple[str, str], line: str) -> Line2D:
    colour, marker = style
    half = np.nan_to_num((rows["high"] - rows["mean"]).to_numpy(float))
    bars = axes.errorbar(places, rows["mean"], half, color=colour, marker=marker, ms=5.5, ls=line, capsize=3, zorder=3)
    return bars.lines[0]


def _zero_line(axes: Axes) -> None:
    axes.axhline(0, color="0.55", linewidth=0.8, zorder=0)


def course_figure(endpoint: Endpoint, part: str, of: str) -> Figure:
    """Each subject's `value` or `change` at each visit, with each arm's mean and interval."""
    design, plan = endpoint.design, endpoint.design.plan
    cells = endpoint.cells[endpoint.cells["follow_up"] & (endpoint.cells["part"] == part)].dropna(subset=endpoint.of)
    stages = list(design.stages)
    if endpoint.of == "change":
        stages.insert(0, "Baseline" if plan.crossover else plan.baseline)
        starts = cells.assign(stage=stages[0], value=cells["baseline"], change=0.0)
        cells = pd.concat([starts.drop_duplicates(["subject", "area", "treatment", "period"]), cells])
    styles = {
        arm: style for arm, style in arm_styles(plan.arms, plan.control).items() if arm in set(cells["treatment"])
    }
    figure, axes = new_axes(part if plan.by else "")
    means, points = (
        intervals(cells, of, ["treatment", "stage"]),
        cells.groupby(["treatment", "stage", "subject"])[of].mean(),
    )
    # With one visit, the arms stand side by side under their names.
    shifts, width = _slots(len(styles)) if len(stages) > 1 else (np.arange(len(styles)), 2 * ARM_WIDTH)
    entries: list[tuple[Artist, str]] = []
    for shift, (arm, style) in zip(shifts, styles.items(), strict=True):
        own = (
            means[means["treatment"] == arm].assign(place=means["stage"].map(stages.index) + shift).sort_values("place")
        )
        for stage, place in zip(own["stage"], own["place"], strict=True):
            if of == "value" or stage != stages[0]:
                _draw_points(axes, place, width, points.xs((arm, stage)), style)
        entries.append((_draw_intervals(axes, own["place"].to_numpy(), own, style, "-"), arm))
    _name_places(axes, stages if len(stages) > 1 else list(styles))
    legend_below(figure, entries if len(stages) > 1 else [])
    if of == "change":
        _zero_line(axes)
    axes.set_ylabel(wrapped(f"Change in {in_a_sentence(endpoint.label)}" if of == "change" else endpoint.label))
    return figure


def difference_figure(endpoint: Endpoint, comparisons: Sequence[Comparison], rows: pd.DataFrame) -> Figure:
    """The main analysis's estimates, which are `rows`. Subjects who have both arms show their own differences."""
    plan, stages = endpoint.design.plan, endpoint.design.stages
    figure, axes = new_axes(comparisons[0].part if plan.by else "")
    styles = arm_styles(plan.arms, plan.control)
    shifts, width = _slots(len(comparisons))
    entries: list[tuple[Artist, str]] = []
    for shift, comparison in zip(shifts, comparisons, strict=True):
        style, own = styles[comparison.arm], rows[rows["treatment"] == comparison.arm]
        places = np.array([stages.index(stage) for stage in own["visit"]]) + shift
        for stage, place in zip(own["visit"], places, strict=True):
            if comparison.paired:
                _draw_points(axes, place, width, comparison.values[stage].dropna(), style)
        marker = _draw_intervals(axes, places, own.rename(columns={"estimate": "mean"}), style, "none")
        entries.append((marker, f"{comparison.arm} minus {plan.control}"))
    _zero_line(axes)
    _name_places(axes, stages)
    legend_below(figure, entries)
    if len(entries) == 1:
        axes.set_xlabel(wrapped(entries[0][1]))
    what = "change in " if endpoint.of == "change" else ""
    axes.set_ylabel(wrapped(f"Difference in {what}{in_a_sentence(endpoint.label)}"))
    return figure


def correlation_figure(endpoint: Endpoint, part: str, other: str) -> Figure:
    """Each subject's values about their own means, or the values themselves if each subject has only one."""
    plan = endpoint.design.plan
    cells = paired_values(endpoint, other).query("part == @part")
    figure, axes = new_axes(part if plan.by else "")
    values, labels = cells[["other", "value"]], [label_of(other, plan.labels), endpoint.label]
    if cells["subject"].duplicated().any():
        values = values - values.groupby(cells["subject"]).transform("mean")
        labels = [
            f"{name} minus the subject's mean{f' ({unit})' if unit else ''}"
            for name, unit in map(name_and_unit, labels)
        ]
        _zero_line(axes)
    legend_below(figure, list(_scattered(axes, values, cells["treatment"], arm_styles(plan.arms, plan.control))))
    axes.set(xlabel=wrapped(labels[0]), ylabel=wrapped(labels[1]))
    return figure


def _scattered(
    axes: Axes, values: pd.DataFrame, arms: pd.Series[str], styles: dict[str, tuple[str, str]]
) -> Iterator[tuple[Artist, str]]:
    for arm, (colour, marker) in ({"": (ARM_COLOURS[0], "x")} | styles).items():
        if len(own := values[arms == arm]):
            yield axes.plot(own["other"], own["value"], marker, color=colour, ms=4, alpha=0.7)[0], arm or "Baseline"
