"""The reports of an atlas, and of scans scored against one. Each is a page and its figures' files."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from skinoct.classification.atlas import Atlas
from skinoct.classification.feature_set import texture_note
from skinoct.report.figures.atlas import SIGNIFICANT, q_figure, score_figure, site_figure
from skinoct.report.figures.feature_labels import feature_label, in_words
from skinoct.report.figures.style import styled
from skinoct.report.pages.builder import Section, page
from skinoct.report.pages.figure_set import FigureSet

REPORT = "report.html"
# Those that the paper plots.
SHOWN: Sequence[str] = ("attenuation", "sd", "entropy", "glcm_contrast_45", "glcm_entropy_45")
MOST_SCANS = 30
FILES_NOTE = "Each figure is also in the figures folder, as SVG, PDF and PNG."
EVERY_FEATURE = "The corrected p-value (q) of every feature. A white cell could not be tested."
HEADINGS = {
    "f": "F",
    "p": "p",
    "q": "q",
    "low": "95% interval, from",
    "high": "95% interval, to",
    "other_layer": "Compared with",
    "mean": "Site's mean",
    "sd": "Site's SD",
}


def settings_notes(settings: Mapping[str, Any]) -> list[str]:
    made = [f"Grey levels: {settings['binning'].replace(' db', ' dB')}."] if settings.get("binning") else []
    if settings.get("depth_step_um") and settings.get("lateral_step_um"):
        made.append(f"Pixels: {settings['depth_step_um']:.3g} µm deep and {settings['lateral_step_um']:.3g} µm wide.")
    labels = {"despeckle": "Despeckling", "scanner": "Scanner", "gain": "Gain"}
    made += [f"{label}: {settings[name]}." for name, label in labels.items() if settings.get(name)]
    return [" ".join([texture_note(settings), *made]), FILES_NOTE]


@styled
def atlas_report(atlas: Atlas, shown: Sequence[str] = SHOWN) -> dict[str, str | bytes]:
    means, pairs, figures = atlas.means, atlas.tables["between_sites"], FigureSet()
    sections, sites = [], list(means["site"].unique())
    for feature in shown:
        if (own := means[means["feature"] == feature])["mean"].notna().any():
            label = feature_label(feature, atlas.settings)
            figure = site_figure(own, pairs[pairs["feature"] == feature] if len(pairs) else pairs, sites, label)
            text = "Means of subjects with 95% intervals, and the corrected p-value (q) between each two sites."
            sections.append(Section(label, text, [figures.add(f"atlas-{feature}", figure)]))
    lead = []
    if len(tests := _labelled(atlas.tables["anova"], atlas.settings)):
        plot = figures.add("atlas-sites", q_figure(_grid(tests, tests["layer"], "q"), "Layer"))
        sections.append(Section("Differences between sites", EVERY_FEATURE, [plot], _headed(tests.sort_values("q"))))
        lead = [
            f"{layer}: {(q < SIGNIFICANT).sum()} of {q.count()} features differ between the sites (q < {SIGNIFICANT})."
            for layer, q in tests.groupby("layer", sort=False)["q"]
            if q.count()
        ]
    if len(tests := _labelled(atlas.tables["between_layers"], atlas.settings)):
        compared = tests["site"] + ": " + tests["layer"].str.lower()
        figure = q_figure(_grid(tests, compared, "q"), "Site, and the upper layer")
        plot = figures.add("atlas-layers", figure)
        title = "Each layer against the one under it"
        sections.append(Section(title, EVERY_FEATURE, [plot], _headed(tests.sort_values("q"))))
    subjects = means.groupby("site", sort=False)["subjects"].max()
    notes = [
        "Subjects at each site: " + ", ".join(f"{site} {count}" for site, count in subjects.items()) + ".",
        "Regions are averaged within each subject first. Each table of tests is corrected as a whole, by Benjamini and "
        "Hochberg's method. A site with one subject has no interval and no test.",
        *settings_notes(atlas.settings),
    ]
    return {**figures.files, REPORT: page("Atlas of healthy skin", notes, sections, lead)}


@styled
def scores_report(scores: pd.DataFrame, settings: Mapping[str, Any]) -> dict[str, str | bytes]:
    scores, figures = _labelled(scores.reset_index(drop=True), settings), FigureSet()
    unusual = scores["q"] < SIGNIFICANT
    counts = unusual.groupby(scores["scan"], sort=False).sum().sort_values(ascending=False, kind="stable")
    shown, plots = counts.index[:MOST_SCANS], []
    for layer, own in scores[scores["scan"].isin(shown)].groupby("layer", sort=False):
        own = own.sort_values("scan", key=lambda scans: scans.map(shown.get_loc), kind="stable")
        figure = score_figure(_grid(own, own["scan"], "score"), _grid(own, own["scan"], "q"), str(layer))
        plots.append(figures.add(f"scores-{layer}", figure))
    ranges = scores[unusual].rename(columns={"low": "Healthy range, from", "high": "Healthy range, to"})
    sections = [
        Section("Scores", f"Of the {len(shown)} scans with the most unusual features, from the left.", plots),
        Section(
            "Unusual features", f"Those with q < {SIGNIFICANT}, corrected within each scan.", table=_headed(ranges)
        ),
    ]
    lead = [f"{(counts > 0).sum()} of {len(counts)} scans have a feature that is unusual for their site."]
    notes = [
        "A score is a feature's distance from the atlas's mean, in a new healthy subject's SD. It is no diagnosis.",
        *settings_notes(settings),
    ]
    return {**figures.files, REPORT: page("Scans against the atlas", notes, sections, lead)}


def _labelled(table: pd.DataFrame, settings: Mapping[str, Any]) -> pd.DataFrame:
    """With its features and layers in words. Of an atlas's rows, only those that have a test."""
    if table.empty:
        return table
    layers = {name: table[name].map(in_words) for name in ("layer", "other_layer") if name in table}
    labels = {name: feature_label(name, settings) for name in table["feature"].unique()}
    labelled = table.assign(feature=table["feature"].map(labels), **layers)
    return labelled if "scan" in table else labelled.dropna(subset="q")


def _grid(table: pd.DataFrame, across: pd.Series[str], values: str) -> pd.DataFrame:
    grid = table[values].groupby([table["feature"], across]).first().unstack()
    return grid.reindex(index=table["feature"].unique(), columns=across.unique())


def _headed(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=lambda name: HEADINGS.get(name) or in_words(name))
