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
from matplotlib.ticker import LogFormatter
from scipy import stats

from skinoct.stats.comparison import Comparison
from skinoct.stats.correlation import paired_values
from skinoct.stats.endpoint import Endpoint, label_of
from skinoct.stats.plain import intervals
from skinoct.stats.timing import times_of
from skinoct.stats.wording import in_a_sentence, name_and_unit, versus

SIZE_INCHES = (5.2, 3.6)
# Okabe and Ito's palette, after a grey for the control. The markers differ too, for print without colour.
ARM_COLOURS = ("#4d4d4d", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
ARM_MARKERS = ("s", "o", "^", "D", "v", "P", "X")
# Of the distance between two visits: how much the arms spread over, and the most that one arm takes.
ARMS_WIDTH, ARM_WIDTH = 0.7, 0.24
GOLDEN_RATIO = (1 + 5**0.5) / 2
LABEL_LETTERS = 44
# Time is on a logarithmic scale where the whole trial is over this many times its shortest interval.
MOST_INTERVALS = 16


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


def _places(endpoint: Endpoint, visits: Sequence[str]) -> tuple[np.ndarray, str]:
    """Place visits by their time where that is known, with the two nearest one apart. Also describe the scale."""
    times = None if endpoint.design.plan.crossover else times_of(visits, endpoint.design.plan.baseline)
    if not times or len(visits) < 2:
        return np.arange(len(visits), dtype=float), ""
    places = (np.array(times) - times[0]) / np.diff(times).min()
    if places[-1] <= max(MOST_INTERVALS, len(visits)):
        return places, ""
    return np.log1p(places) / np.diff(np.log1p(places)).min(), "Time is on a logarithmic scale"


def _name_places(axes: Axes, places: np.ndarray, names: Sequence[str], counts: Sequence[str]) -> None:
    """Write each place's name under it, and its numbers of subjects above it."""
    crowded = (places[-1] + 1) * max(map(len, names)) > 70
    shown = [textwrap.shorten(name, 40, placeholder="…") for name in names]
    axes.set_xticks(
        places, shown, rotation=45 if crowded else 0, ha="right" if crowded else "center", rotation_mode="anchor"
    )
    axes.set_xlim(-0.5, places[-1] + 0.5)
    above = axes.secondary_xaxis("top")
    is_wide = (places[-1] + 1) * max(map(len, counts)) > 70
    above.set_xticks(places, [text.replace(" / ", "\n") if is_wide else text for text in counts], fontsize=7)
    above.tick_params(length=0)
    above.spines["top"].set_visible(False)
    above.set_xlabel("Subjects" + ", by arm" * any("/" in text for text in counts), fontsize=7)


def _draw_points(axes: Axes, place: float, width: float, values: pd.Series[float], style: tuple[str, str]) -> None:
    colour, marker = style
    axes.plot(place + _spread(len(values), 0.6 * width), values, marker, color=colour, ms=3.6, mew=0, alpha=0.45)


def _draw_intervals(axes: Axes, places: np.ndarray, rows: pd.DataFrame, style: tuple[str, str], line: str) -> Line2D:
    colour, marker = style
    arms = np.nan_to_num(np.array([rows["mean"] - rows["low"], rows["high"] - rows["mean"]], float)).clip(0)
    bars = axes.errorbar(places, rows["mean"], arms, color=colour, marker=marker, ms=5.5, ls=line, capsize=3, zorder=3)
    return bars.lines[0]


def _zero_line(axes: Axes, level: float = 0) -> None:
    axes.axhline(level, color="0.55", linewidth=0.8, zorder=0)


def _scale(axes: Axes, endpoint: Endpoint, label: str, is_a_change: bool) -> None:
    """Label the vertical axis, and mark where nothing changes. On a log scale, a change is a ratio with no unit."""
    name, unit = name_and_unit(endpoint.label)
    unit = f" ({unit})" if unit and not (endpoint.is_log and is_a_change) else ""
    axes.set_ylabel(wrapped(f"{label} {in_a_sentence(name)}{unit}" if label else endpoint.label))
    if is_a_change:
        _zero_line(axes, int(endpoint.is_log))
    if endpoint.is_log:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(_PlainLogFormatter(minor_thresholds=(2, 1)))


class _PlainLogFormatter(LogFormatter):
    """It labels the ticks that matplotlib would, but as 0.6 and not as 6e-01."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""


def _course(endpoint: Endpoint, part: str, of: str) -> tuple[pd.DataFrame, list[str]]:
    """Give the cells to draw, and their stages in order. The baseline is a stage too."""
    plan, cells = endpoint.design.plan, endpoint.cells[endpoint.cells["part"] == part]
    later = cells[cells["follow_up"]].dropna(subset=of)
    if endpoint.of != "change":
        return later, list(endpoint.design.stages)
    starts = cells[cells["visit"] == plan.baseline]
    # A baseline that serves two arms is found through their follow-ups.
    if of == "change" or plan.crossover or (plan.arms and "" in set(starts["treatment"])):
        starts = later.assign(value=later["baseline"], change=0.0).dropna(subset="value")
        starts = starts.drop_duplicates(["subject", "area", "treatment", "period"])
    first = "Baseline" if plan.crossover else plan.baseline
    return pd.concat([starts.assign(stage=first), later]), [first, *endpoint.design.stages]


def course_figure(endpoint: Endpoint, part: str, of: str) -> Figure:
    """Draw each subject's `value` or `change` at each visit, with each arm's mean and interval."""
    plan = endpoint.design.plan
    cells, stages = _course(endpoint, part, of)
    styles = {
        arm: style for arm, style in arm_styles(plan.arms, plan.control).items() if arm in set(cells["treatment"])
    }
    figure, axes = new_axes(part if plan.by else "")
    means = endpoint.unlogged(intervals(cells, of, ["treatment", "stage"]))
    points = endpoint.unlogged(cells.groupby(["treatment", "stage", "subject"])[[of]].mean())[of]
    counts = means.pivot_table("subjects", "stage", "treatment").reindex(index=stages, columns=list(styles))
    texts = counts.fillna(0).astype(int).astype(str).to_numpy()
    places, scale = _places(endpoint, stages)
    # With one visit, the arms stand side by side under their names.
    shifts, width = _slots(len(styles)) if len(stages) > 1 else (np.arange(len(styles)), 2 * ARM_WIDTH)
    entries: list[tuple[Artist, str]] = []
    for shift, (arm, style) in zip(shifts, styles.items(), strict=True):
        own = means[means["treatment"] == arm]
        own = own.assign(place=places[own["stage"].map(stages.index)] + shift).sort_values("place")
        for stage, place in zip(own["stage"], own["place"], strict=True):
            if of == "value" or stage != stages[0]:
                _draw_points(axes, place, width, points.xs((arm, stage)), style)
        entries.append((_draw_intervals(axes, own["place"].to_numpy(), own, style, "-"), arm))
    if len(stages) > 1:
        _name_places(axes, places, stages, list(map(" / ".join, texts)))
        legend_below(figure, entries)
    else:
        _name_places(axes, shifts, list(styles), list(texts[0]))
    axes.set_xlabel(scale, fontsize=8)
    _scale(axes, endpoint, ("Fold change in" if endpoint.is_log else "Change in") * (of == "change"), of == "change")
    return figure


def difference_figure(endpoint: Endpoint, comparisons: Sequence[Comparison], rows: pd.DataFrame) -> Figure:
    """Draw the main analysis's estimates, which are `rows`. Subjects who have both arms show their own."""
    plan, stages = endpoint.design.plan, endpoint.design.stages
    figure, axes = new_axes(comparisons[0].part if plan.by else "")
    styles = arm_styles(plan.arms, plan.control)
    (places, scale), (shifts, width) = _places(endpoint, stages), _slots(len(comparisons))
    entries: list[tuple[Artist, str]] = []
    for shift, comparison in zip(shifts, comparisons, strict=True):
        style, own = styles[comparison.arm], rows[rows["treatment"] == comparison.arm]
        own_places = places[own["visit"].map(stages.index)] + shift
        for stage, place in zip(own["visit"], own_places, strict=True) if comparison.paired else ():
            points = comparison.values[stage].dropna()
            _draw_points(axes, place, width, points.map(np.exp) if endpoint.is_log else points, style)
        marker = _draw_intervals(axes, own_places, own.rename(columns={"estimate": "mean"}), style, "none")
        entries.append((marker, f"{comparison.arm} {versus(endpoint)} {plan.control}"))
    counts = [" / ".join(str(own.values[stage].count()) for own in comparisons) for stage in stages]
    _name_places(axes, places, stages, counts)
    legend_below(figure, entries)
    axes.set_xlabel(wrapped(". ".join(filter(None, (entries[0][1] * (len(entries) == 1), scale)))))
    change = (" fold change in" if endpoint.is_log else " change in") * (endpoint.of == "change")
    _scale(axes, endpoint, ("Ratio of" if endpoint.is_log else "Difference in") + change, True)
    return figure


def residual_figure(endpoint: Endpoint, comparisons: Sequence[Comparison]) -> Figure:
    """Draw the main analysis's residuals against what it expects, and against a normal distribution's quantiles."""
    plan, figure = endpoint.design.plan, Figure((1.4 * SIZE_INCHES[0], SIZE_INCHES[1]), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    entries: list[tuple[Artist, str]] = []
    for comparison in comparisons:
        colour, marker = arm_styles(plan.arms, plan.control)[comparison.arm]
        sds = {endpoint.design.stages[visit]: effect.sd for visit, effect in comparison.effects.items()}
        residuals = ((comparison.values - comparison.fitted) / pd.Series(sds))[comparison.values.columns].to_numpy()
        known = np.isfinite(residuals)
        look = {"color": colour, "marker": marker, "ms": 3.6, "mew": 0, "alpha": 0.6, "ls": "none"}
        (points,) = left.plot(comparison.fitted.to_numpy()[known], residuals[known], **look)
        right.plot(*stats.probplot(residuals[known], fit=False), **look)
        entries.append((points, f"{comparison.arm} and {plan.control}"))
    _zero_line(left)
    right.axline((0, 0), slope=1, color="0.55", linewidth=0.8, zorder=0)
    left.set(xlabel=f"What the model expects{' (logarithm)' * endpoint.is_log}", ylabel="Residual, in SDs of its visit")
    right.set_xlabel("Quantile of a normal distribution")
    figure.suptitle(comparisons[0].part if plan.by else "", fontsize=10)
    legend_below(figure, entries)
    return figure


def correlation_figure(endpoint: Endpoint, part: str, other: str) -> Figure:
    """Each subject's values about their own means, or the values themselves if each subject has only one."""
    plan = endpoint.design.plan
    cells = paired_values(endpoint, other).query("part == @part")
    figure, axes = new_axes(part if plan.by else "")
    values, labels = (
        cells[["other", "value"]],
        [label_of(other, plan.labels, endpoint.design.log.named(other)), endpoint.label],
    )
    if endpoint.is_log:
        labels[1] = f"Logarithm of {in_a_sentence(name_and_unit(endpoint.label)[0])}"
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
