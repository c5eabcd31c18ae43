import numpy as np
import pandas as pd
import pytest
import tifffile

import skinoct
from skinoct.io.formats import tiff


def test_features_gives_the_librarys_numbers_and_carries_on_past_a_bad_scan(run, table, tmp_path, sample):
    tiff.write_scan(tmp_path / "a.tif", sample.scan)
    np.save(tmp_path / "small.npy", np.ones((30, 30)))
    status, _, (line,) = run("features", tmp_path, "--roi", "0,100,50,80,90", "--levels", 16, "--out", tmp_path / "out")
    assert (status, "small.npy: ROI 0" in line) == (1, True)
    expected = skinoct.extract_features(sample.scan, [(0, 100, 50, 80, 90)], levels=16)
    found = pd.read_csv(tmp_path / "out/features.csv").drop(columns="scan")
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-5)
    first = (tmp_path / "out/features.csv").read_bytes()
    run("features", tmp_path / "a.tif", "--out", tmp_path / "out")
    assert [path.read_bytes() for path in tmp_path.glob("out/features-earlier-*.csv")] == [first]


def test_simulated_tumours_are_learned_and_mapped(run, table, tmp_path):
    run("simulate", "--study", "lesions", "--count", 10, "--rows", 260, "--intensity", "db", "--out", tmp_path / "in")
    options = ["--classes", "bcc,healthy", "--features", "all", "--no-compare", "--out", tmp_path / "model"]
    assert run("classify", tmp_path / "in/manifest.csv", *options)[0] == 0
    assert float(table(tmp_path / "model/validation.csv")[0]["auc"]) > 0.8
    assert run("classify", "train", tmp_path / "model/features.csv", *options)[0] == 2, "it is not replaced unasked"
    scan, out = tmp_path / "in/images/001_bcc.tif", tmp_path / "out"
    assert run("classify", "map", tmp_path / "model", scan, "--out", out)[0] == 0
    healthy, bcc = tifffile.imread(out / "001_bcc_probability_0.tif")
    assert np.isnan(bcc[:10]).all()
    assert np.nanmean(bcc[:, 520:830]) > 0.5 < np.nanmean(healthy[:, :200])
    status, _, (line,) = run("classify", "apply", tmp_path / "model", scan, "--levels", 16, "--out", out)
    assert (status, "differ in binning" in line) == (2, True)


def test_focus_prints_the_option_to_use(run, tmp_path, slab):
    tiff.write_scan(tmp_path / "phantom.tif", slab(0.5, focus=(500, 250, 1.5))[0])
    status, printed, _ = run("focus", tmp_path / "phantom.tif", "--per-mm", 0.5)
    assert status == 0
    assert [float(part) for part in printed.removeprefix("--focus=").split(",")] == pytest.approx(
        [500, 250, 1.5], rel=0.15
    )
