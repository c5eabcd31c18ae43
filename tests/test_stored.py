"""What each version of a stored format wrote, from simulated scans, must open for good. Never regenerate these files:
a new version gets a new folder."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skinoct
from skinoct.layers import mask_between
from skinoct.measurement.optics import layer_spans
from skinoct.study.results import load_layers


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("stored") / "1", tmp_path / "1")


def test_a_results_folder_opens_with_its_edits(run, table, stored):
    dej = load_layers(stored / "results", "arm.tif").dej[1]
    assert (dej[40], dej[110], np.isnan(dej[145])) == (66, 70, True)
    assert run("export", stored / "results", "--out", stored / "export", "--include", "all")[0] == 0
    (row,) = table(stored / "export/measurements.csv")
    assert (row["scan"], row["subject"], row["review"], row["excluded_frames"]) == ("S00001", "P001", "corrected", "1")
    assert len(pd.read_excel(stored / "export/study.xlsx", "edits")) == 8
    assert run("features", stored / "results", "--drawn", "--out", stored / "drawn.csv")[0] == 0
    assert table(stored / "drawn.csv")[0]["class"] == "healthy"
    assert run("measure", stored / "arm.tif", "--out", stored / "results")[0] == 0
    np.testing.assert_array_equal(load_layers(stored / "results", "arm.tif").dej[1], dej)


# The sample was written just before the first release mended the fit of grey values, so the release itself gave these.
MENDED = (
    "epidermis_grey_slope_per_mm",
    "dermis_grey_slope_per_mm",
    "epidermis_brightness_grey",
    "dermis_brightness_grey",
)


@pytest.mark.parametrize("name", ["measurements.csv", "frames.csv"])
def test_every_column_is_as_it_was_stored(run, stored, name):
    def read():
        return pd.read_csv(stored / "results" / name, dtype={"subject": str}).drop(columns=[*MENDED])

    before = read()
    run("export", stored / "results", "--out", stored / "export")
    pd.testing.assert_frame_equal(read()[before.columns], before, rtol=1e-4, check_dtype=False)


def test_the_mended_columns_agree_with_a_plain_fit(stored):
    results = skinoct.open_results(stored / "results")
    pixels, layers = results.scan("arm.tif").pixels[0], results.layers("arm.tif")
    spans = layer_spans(results.scan("arm.tif"), layers, 0)
    for layer, (upper, lower) in spans.items():
        rows, columns = np.nonzero(mask_between(upper, lower, len(pixels)))
        depth_mm, grey = (rows - upper[columns]) * 0.004, pixels[rows, columns]
        assert results.frames[f"{layer}_grey_slope_per_mm"][0] == pytest.approx(-np.polyfit(depth_mm, grey, 1)[0], 0.25)
        assert results.frames[f"{layer}_brightness_grey"][0] == pytest.approx(grey.mean(), rel=0.05)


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
