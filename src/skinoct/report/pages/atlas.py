"""The reports of an atlas, and of scans scored against one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from skinoct.report.figures.style import styled
from skinoct.report.pages.builder import Section, page

# Those that the paper plots.
SHOWN: Sequence[str] = ("attenuation", "sd", "entropy", "glcm_contrast_45", "glcm_entropy_45")
EVERY_FEATURE = (
    "The corrected p-value (q) of every feature. Regions are as tall as their layer, and the run-length "
    "non-uniformities (gln, rln) grow with a region's size, so those differ wherever thickness does."
)
MOST_SCANS = 40
Q_SCALE = LogNorm(1e-4, 1, clip=True)


def settings_note(settings: Mapping[str, Any]) -> str:
    made = "; ".join(f"{name.replace('_', ' ')}: {value}" for name, value in settings.items() if value)
    return f"The features' settings are {made}."


@styled
def atlas_page(tables: Mapping[str, pd.DataFrame], settings: Mapping[str, Any], shown: Sequence[str] = SHOWN) -> str:
    means, pairs = tables["means"], tables["between_sites"]
    sites = list(means["site"].unique())
    sections = [
        Section(
            str(settings["attenuation"]) if feature == "attenuation" else feature,
            "Means of subjects with 95% intervals, and the corrected p-value (q) between each two sites.",
            [
                _feature(
                    means[means["feature"] == feature],
                    pairs[pairs["feature"] == feature] if len(pairs) else pairs,
                    sites,
                )
            ],
        )
        for feature in shown
        if feature in set(means["feature"])
    ]
    for name, title, column in (
        ("anova", "Differences between sites", "layer"),
        ("between_layers", "Epidermis against dermis", "site"),
    ):
        if len(tests := tables[name]):
            q = tests.pivot(index=column, columns="feature", values="q")[list(tests["feature"].unique())]
            plot = _feature_map(q, "q", norm=Q_SCALE, cmap="viridis_r")
            sections.append(Section(title, EVERY_FEATURE, [plot], tests.sort_values("q")))
    subjects = means.groupby("site", sort=False)["subjects"].max()
    notes = [
        "Subjects at each site: " + ", ".join(f"{site} {count}" for site, count in subjects.items()) + ".",
        "Regions are averaged within each subject first. Each table of tests is corrected as a whole, by Benjamini and "
        "Hochberg's method. A site with one subject has no interval and no test.",
        settings_note(settings),
    ]
    return page("Atlas of healthy skin", notes, sections)


def _feature(means: pd.DataFrame, pairs: pd.DataFrame, sites: list[str]) -> Figure:
    figure = Figure((11, 3), layout="constrained")
    axes, *maps = figure.subplots(1, 3, width_ratios=(1.5, 1, 1))
    names = [site[:20] for site in sites]
    for index, (layer, own) in enumerate(means.groupby("layer")):
        places = own["site"].map(sites.index) + 0.16 * index - 0.08
        axes.errorbar(places, own["mean"], own["high"] - own["mean"], fmt="o", capsize=3, label=layer)
    axes.set_xticks(range(len(sites)), names, rotation=45 * (len(sites) > 5))
    axes.legend(frameon=False)
    for each in maps:
        each.set_visible(False)
    for each, (layer, own) in zip(maps, pairs.groupby("layer") if len(pairs) else (), strict=False):
        q = own.pivot(index="other_site", columns="site", values="q").reindex(index=sites, columns=sites)
        picture = each.imshow(np.fmax(q.to_numpy(), q.to_numpy().T), norm=Q_SCALE, cmap="viridis_r")
        each.set_xticks(range(len(sites)), names, rotation=45, ha="right")
        each.set(yticks=range(len(sites)), yticklabels=names, title=layer, visible=True)
        figure.colorbar(picture, ax=each, label="q", format="%g")
    return figure


def _feature_map(grid: pd.DataFrame, label: str, **scale: Any) -> Figure:
    figure = Figure((11, 2.3 + 0.16 * len(grid)), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(grid.to_numpy(float), aspect="auto", **scale), label=label, format="%g")
    axes.set_xticks(range(grid.shape[1]), grid.columns, rotation=90, fontsize=7)
    axes.set_yticks(range(len(grid)), [name[-28:] for name in grid.index], fontsize=8)
    return figure


@styled
def scores_page(scores: pd.DataFrame) -> str:
    unusual = scores[scores["q"] < 0.05]
    counts = (scores["q"] < 0.05).groupby(scores["scan"], sort=False).sum().sort_values(ascending=False, kind="stable")
    shown, features = list(counts.index[:MOST_SCANS]), list(scores["feature"].unique())
    plots = []
    for layer, own in scores.groupby("layer"):
        grid = own.pivot_table("score", "scan", "feature").reindex(index=shown, columns=features)
        plots.append(_feature_map(grid, f"Score in the {layer}", cmap="RdBu_r", vmin=-6, vmax=6))
    sections = [
        Section("Scores", f"Of the {len(shown)} scans with the most unusual features, from the top.", plots),
        Section("Unusual features", "Those with q under 0.05, corrected within each scan.", table=unusual),
    ]
    notes = [
        f"{(counts > 0).sum()} of {len(counts)} scans have a feature that is unusual for their site.",
        "A score is a feature's distance from the atlas's mean, in a new healthy subject's SD. It is no diagnosis.",
    ]
    return page("Scans against the atlas", notes, sections)
