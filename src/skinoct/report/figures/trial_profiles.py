"""Mean depth profiles by arm and visit."""

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from skinoct import columns
from skinoct.report.figures.style import styled
from skinoct.report.figures.trial import arm_styles, legend_below, wrapped
from skinoct.stats.counting import COUNTED
from skinoct.stats.endpoint import CELL
from skinoct.stats.trial import Trial

QUANTITIES = {"level": "Signal level", "flow": "Flow signal", "vessel_density": "Vessel density"}
REFERENCES = {"surface": "Depth from the surface (µm)", "dej": "Depth from the DEJ (µm)"}
KEYS = ["reference", "part", "visit", "treatment", "depth_um"]
PANELS_A_ROW, PANEL_INCHES = 4, (1.8, 2.2)
LINE_STYLES = ("--", "-", "-.", ":")


def mean_profiles(profiles: pd.DataFrame, trial: Trial) -> pd.DataFrame:
    """Repeats are averaged, then each subject's areas, and then the subjects.

    `profiles` is as `Results.profiles`. A scan counts if it has a spacing, and counts for any endpoint that is
    measured from scans.
    """
    quantities = [name for name in QUANTITIES if name in profiles and profiles[name].notna().any()]
    scans = pd.concat([each.scans.assign(measured=each.column in columns.OWN) for each in trial.endpoints.values()])
    counted = scans[scans["measured"] & (scans["outcome"] == COUNTED)]
    rows = profiles[["scan", "reference", "depth_um", *quantities]].merge(counted[["scan", *CELL]].drop_duplicates())
    areas = rows.groupby([*CELL, "reference", "depth_um"])[quantities].mean()
    subjects = areas.groupby([*KEYS, "subject"]).mean().groupby(KEYS)
    return subjects.mean().assign(subjects=subjects.size()).reset_index()


@styled
def profile_figures(means: pd.DataFrame, trial: Trial) -> dict[str, Figure]:
    """A figure for each quantity and reference, by name, with a panel for each visit and a line for each arm."""
    # Where only a few scans reach a depth, their mean is not the arm's.
    most = means.groupby(KEYS[:-1])["subjects"].transform("max")
    figures = {}
    for (reference, part), own in means[2 * means["subjects"] >= most].groupby(["reference", "part"]):
        for quantity in [name for name in QUANTITIES if name in own and own[name].notna().any()]:
            name = "-".join(filter(None, ("profile", quantity, str(reference), str(part) if trial.plan.by else "")))
            figures[name] = _figure(own, trial, quantity, str(reference))
            if trial.plan.by:
                figures[name].suptitle(str(part), fontsize=10)
    return figures


def _figure(means: pd.DataFrame, trial: Trial, quantity: str, reference: str) -> Figure:
    plan = trial.plan
    visits = [visit for visit in plan.visits or [""] if visit in set(means["visit"])]
    across = min(len(visits), PANELS_A_ROW)
    down = -(-len(visits) // across)
    size = max(PANEL_INCHES[0] * across + 0.6, 4), PANEL_INCHES[1] * down + 0.9
    figure = Figure(size, layout="constrained")
    panels = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False)
    colours = {arm: colour for arm, (colour, _) in arm_styles(plan.arms, plan.control).items()}
    entries: dict[str, Artist] = {}
    for axes, visit in zip(panels.flat, visits, strict=False):
        for number, arm in enumerate(dict.fromkeys([*colours, ""])):
            if len(own := means[(means["visit"] == visit) & (means["treatment"] == arm)]):
                style = LINE_STYLES[number % len(LINE_STYLES)]
                entries[arm] = axes.plot(own["depth_um"], own[quantity], style, color=colours.get(arm, "0.6"))[0]
        axes.axvline(0, color="0.55", linewidth=0.8, zorder=0)
        axes.set_title(visit, fontsize=9)
        axes.tick_params(labelbottom=True)
        axes.set_xlabel(REFERENCES[reference], fontsize=8)
    for axes in panels.flat[len(visits) :]:
        axes.remove()
    for axes in panels[:, 0]:
        axes.set_ylabel(wrapped(_label(trial, quantity)))
    legend_below(figure, [(line, arm or "Baseline") for arm, line in entries.items()])
    return figure


def _label(trial: Trial, quantity: str) -> str:
    scales = set(trial.design.log.levels("intensity_scale"))
    if quantity != "level" or not scales:
        return QUANTITIES[quantity]
    return f"{QUANTITIES[quantity]} ({'grey value' if scales - {'db', 'linear', 'amplitude'} else 'dB'})"
