"""The reports of an atlas, and of scans scored against one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from skinoct.report.sections import MOST_PLOTS, Section, sections_page, styled

# Those that the paper plots.
SHOWN = ("attenuation", "sd", "entropy", "glcm_contrast_45", "glcm_entropy_45")
EVERY_FEATURE = (
    "The corrected p-value (q) of every feature. Regions are as tall as their layer, and the run-length "
    "non-uniformities (gln, rln) grow with a region's size, so those differ wherever thickness does."
)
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
            plot = _q_map(tests.pivot(index=column, columns="feature", values="q")[list(tests["feature"].unique())])
            sections.append(Section(title, EVERY_FEATURE, [plot], tests.sort_values("q")))
    subjects = means.groupby("site", sort=False)["subjects"].max()
    notes = [
        "Subjects at each site: " + ", ".join(f"{site} {count}" for site, count in subjects.items()) + ".",
        "Regions are averaged within each subject first. Each table of tests is corrected as a whole, by Benjamini and "
        "Hochberg's method. A site with one subject has no interval and no test.",
        settings_note(settings),
    ]
    return sections_page("Atlas of healthy skin", notes, sections)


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


def _q_map(q: pd.DataFrame) -> Figure:
    figure = Figure((11, 2.1 + 0.2 * len(q)), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(q.to_numpy(), norm=Q_SCALE, cmap="viridis_r", aspect="auto"), label="q", format="%g")
    axes.set_xticks(range(q.shape[1]), q.columns, rotation=90, fontsize=7)
    axes.set_yticks(range(len(q)), [name[:20] for name in q.index])
    return figure


@styled
def scores_page(scores: pd.DataFrame) -> str:
    sections = []
    for scan, own in list(scores.groupby("scan", sort=False))[:MOST_PLOTS]:
        figure = Figure((11, 3.4), layout="constrained")
        axes, features = figure.subplots(), list(own["feature"].unique())
        limit = ((own["high"] - own["mean"]) * own["score"] / (own["value"] - own["mean"])).median()
        axes.axhspan(-limit, limit, color="0.92")
        for layer, each in own.groupby("layer"):
            axes.plot(each["feature"].map(features.index), each["score"], "o", markersize=4, label=layer)
        axes.set_xticks(range(len(features)), features, rotation=90, fontsize=7)
        axes.set_ylabel("Score")
        axes.legend(frameon=False)
        unusual = own[own["q"] < 0.05].drop(columns=["scan", "site"])
        sections.append(
            Section(
                str(scan),
                f"{len(unusual)} of {own['q'].count()} features are unusual for the site (q < 0.05).",
                [figure],
                unusual if len(unusual) else None,
            )
        )
    note = (
        "A score is a feature's distance from the atlas's mean, in the SD of a new healthy subject. "
        "The grey band holds 95% of those. It is no diagnosis."
    )
    return sections_page(
        "Scans against the atlas", [note, f"The first {MOST_PLOTS} scans are shown; scores.csv has all."], sections
    )
