"""Healthy skin's features by body site and layer (Adabi et al., Scientific Reports 2017)."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd
from scipy import stats

from skinoct.classification.feature_set import FeatureSet, Texture, check_alike, texture_of
from skinoct.classification.feature_table import Features, as_features
from skinoct.errors import InputError
from skinoct.files import read_versioned, versioned, write_whole
from skinoct.stats.inference import CONFIDENCE, anova, difference, interval, with_q
from skinoct.tables.typed import folded

# Version 1 is always of whole regions, and does not say so.
KIND, FORMAT_VERSION, FILE = "atlas", 2, "atlas.json"
LEAST_SUBJECTS = 3
LAYER_PAIRS = (("stratum_corneum", "under_stratum_corneum"), ("epidermis", "dermis"))
STORED = {"site": str, "layer": str, "feature": str, "subjects": int, "mean": float, "sd": float}


@dataclass(frozen=True)
class Atlas:
    """`means` has a row for each site, layer and feature. It holds nothing about any one subject.

    `tables` holds the means and the tests of an atlas that has just been built. They are not saved with it.
    """

    means: pd.DataFrame
    settings: dict[str, Any]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def texture(self) -> Texture:
        """Whether it was built from the texture of `tiles` or of `whole` regions."""
        return texture_of(self.settings)

    def save(self, folder: str | os.PathLike[str]) -> None:
        write_whole(Path(folder, FILE), self.text())

    def text(self) -> str:
        means = self.means[list(STORED)].astype(object).where(self.means.notna(), None)
        document = {"texture": self.texture, "settings": self.settings, "means": means.to_dict("list")}
        return versioned(KIND, FORMAT_VERSION, document)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Atlas:
        with read_versioned(Path(folder, FILE), KIND, FORMAT_VERSION) as stored:
            return cls(
                pd.DataFrame(stored["means"]).dropna(subset=list(STORED)[:4]).astype(STORED), dict(stored["settings"])
            )

    def score(self, features: Features, site: str | None = None) -> pd.DataFrame:
        """Each scan's features against the range in which 95% of new healthy subjects would lie at its site."""
        features = as_features(features, self.texture)
        if site:
            features = replace(features, about=features.about.assign(site=site))
        check_alike(features.settings, self.settings, "these scans", "the atlas")
        sites = {folded(site): site for site in self.means["site"]}
        known = features.needs("site", "give it in the manifest, or with --site").map(
            lambda name: sites.get(folded(name))
        )
        if known.isna().any():
            unknown = features.about["site"][known.isna()].iloc[0]
            raise InputError(f"the atlas has no site {unknown!r}; it has {', '.join(sites.values())}")
        keys = [features.needs("scan", "make it with `skinoct features`"), known, _layers(features)]
        own = features.values.groupby(keys, sort=False).mean().reset_index()
        table = own.melt(["scan", "site", "layer"], var_name="feature").merge(self.means[list(STORED)])
        spread = (table["sd"] * (1 + 1 / table["subjects"]) ** 0.5).where(table["sd"] > 0)
        degrees = (table["subjects"] - 1.0).where(table["subjects"] >= LEAST_SUBJECTS)
        if degrees.isna().all():
            raise InputError(f"the atlas has fewer than {LEAST_SUBJECTS} subjects at this site; build it from more")
        half, score = (
            stats.t.ppf((1 + CONFIDENCE) / 2, degrees) * spread,
            ((table["value"] - table["mean"]) / spread).where(degrees > 0),
        )
        table = table.assign(
            low=table["mean"] - half, high=table["mean"] + half, score=score, p=2 * stats.t.sf(score.abs(), degrees)
        )
        return pd.concat(with_q(each) for _, each in table.groupby("scan", sort=False))


def _layers(features: FeatureSet) -> pd.Series[str]:
    return features.needs("layer", "an atlas takes the regions that `skinoct features` places along the layers")


def atlas_of(features: FeatureSet, named: Collection[str] = ()) -> Atlas:
    """Regions, frames and scans are first averaged within each subject. Each table of tests is corrected as a whole.

    `named` is as for `FeatureSet.size_free`.
    """
    subject = features.subjects("regions of one person are not independent, so the manifest must say whose they are")
    site = features.needs("site", "the manifest must give each scan's body site")
    values = features.size_free(named).values.groupby([_layers(features), subject, site]).mean()
    cells = {key: each.droplevel(["layer", "site"]) for key, each in values.groupby(["site", "layer"])}
    sites, layers = list(site.unique()), list(features.about["layer"].unique())

    def stacked(parts: dict[Any, pd.DataFrame], *names: str) -> pd.DataFrame:
        return pd.concat(parts, names=[*names, "feature"]).reset_index() if parts else pd.DataFrame()

    means = stacked({key: interval(each).drop(columns="p") for key, each in cells.items()}, "site", "layer")
    overall = {layer: anova(values.loc[layer]) for layer in layers if len(sites) > 1}
    pairs = {
        (layer, first, second): difference(cells[first, layer], cells[second, layer])
        for layer in layers
        for first, second in combinations(sites, 2)
        if (first, layer) in cells and (second, layer) in cells
    }
    depths = {
        (name, upper, lower): difference(cells[name, upper], cells[name, lower])
        for name in sites
        for upper, lower in LAYER_PAIRS
        if (name, upper) in cells and (name, lower) in cells
    }
    tests = {
        "anova": stacked(overall, "layer"),
        "between_sites": stacked(pairs, "layer", "site", "other_site"),
        "between_layers": stacked(depths, "site", "layer", "other_layer"),
    }
    return Atlas(means, features.settings, {"means": means} | {name: with_q(each) for name, each in tests.items()})
