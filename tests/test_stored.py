"""What each version of a stored format wrote, from simulated scans, must open for good. Never regenerate these files:
a new version gets a new folder."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skinoct
from skinoct.study.results import load_layers


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("stored") / "1", tmp_path / "1")


def test_a_results_folder_opens_with_its_edits(run, table, stored):
    (before,) = table(stored / "results/measurements.csv")
    dej = load_layers(stored / "results", "arm.tif").dej[1]
    assert (dej[40], dej[110], np.isnan(dej[145])) == (66, 70, True)
    assert run("export", stored / "results", "--out", stored / "export", "--include", "all")[0] == 0
    (row,) = table(stored / "export/measurements.csv")
    assert (row["scan"], row["subject"], row["review"], row["excluded_frames"]) == ("S00001", "007", "corrected", "1")
    assert float(row["epidermis_um"]) == pytest.approx(float(before["epidermis_um"]), rel=1e-5)
    assert len(pd.read_excel(stored / "export/study.xlsx", "edits")) == 8
    assert run("features", stored / "results", "--drawn", "--out", stored / "drawn.csv")[0] == 0
    assert table(stored / "drawn.csv")[0]["class"] == "healthy"
    assert run("measure", stored / "arm.tif", "--out", stored / "results")[0] == 0
    np.testing.assert_array_equal(load_layers(stored / "results", "arm.tif").dej[1], dej)


def test_a_model_opens(stored):
    scan = skinoct.read(stored / "arm.tif")
    assert skinoct.summarise(scan, skinoct.segment(scan, stored / "model"))["epidermis_um"][0] == pytest.approx(
        132.2, abs=2
    )


def test_an_atlas_and_a_classifier_open(run, table, stored):
    assert run("atlas", "score", stored / "atlas", stored / "features.csv", "--out", stored / "out")[0] == 0
    assert float(table(stored / "out/scores.csv")[0]["score"]) == pytest.approx(0.39823, rel=1e-4)
    assert run("classify", "apply", stored / "classifier", stored / "features.csv", "--out", stored / "out")[0] == 0
    assert all(row["predicted"] == row["layer"] for row in table(stored / "out/predictions.csv"))
