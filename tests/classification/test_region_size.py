"""One tissue, in regions that differ only in size."""

import numpy as np
import pandas as pd
import pytest

import skinoct


@pytest.fixture(scope="module")
def scans(slab):
    return [slab(3, size=(200, 600), signal_db=40, seed=seed)[0] for seed in range(24)]


def test_classes_that_differ_only_in_size_are_not_told_apart(scans):
    rois = [(0, 60, left, 90, 100) for left in range(0, 400, 100)] + [
        (0, top, left, 40, 60) for top in (60, 110) for left in (420, 500)
    ]
    classes = {"class": ["large"] * 4 + ["small"] * 4}
    tables = [skinoct.extract_features(scan, rois).assign(subject=index, **classes) for index, scan in enumerate(scans)]
    for method in ("linear-svm", "quadratic-svm"):
        runs = [skinoct.train_classifier(tables[at::3], method=method, compare=False) for at in range(3)]
        assert np.mean([run.table["accuracy"][0] for run in runs]) == pytest.approx(0.5, abs=0.1)
    whole = skinoct.train_classifier(tables[:8], texture="whole", compare=False)
    assert whole.table["accuracy"][0] == 1
    assert "differ in size" in whole.data.notes[-1]


def test_a_thin_and_a_thick_epidermis_of_one_tissue_are_alike_in_the_atlas(scans):
    surface, tables = np.full(600, 40.0), []
    for index, scan in enumerate(scans):
        site, rows = (("thin", 20), ("thick", 50))[index % 2]
        table = skinoct.extract_features(scan, layers=skinoct.Layers(surface, surface + rows))
        tables.append(table.assign(subject=index // 2, site=site))
    tiles, whole = (skinoct.build_atlas(pd.concat(tables), texture=kind).tables["anova"] for kind in (None, "whole"))
    assert tiles["q"].count() > 120
    assert not (tiles["q"] < 0.05).any()
    assert (whole["q"] < 0.05).sum() > 30


def test_classes_at_unlike_depths_are_warned_of(scans):
    rois, classes = [(0, 55, 0, 40, 80), (0, 140, 0, 40, 80)], {"class": ["upper", "lower"]}
    tables = [skinoct.extract_features(scans[index], rois).assign(subject=index, **classes) for index in range(4)]
    (note,) = skinoct.train_classifier(tables, compare=False).data.notes
    assert "lower lie deeper than those of upper" in note
