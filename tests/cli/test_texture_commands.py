import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

import skinoct
from skinoct.io.formats import tiff

STORED = Path(__file__).parents[1] / "stored"


def test_features_gives_the_librarys_numbers_and_carries_on_past_a_bad_scan(run, table, tmp_path, sample):
    tiff.write_scan(tmp_path / "a.tif", sample.scan)
    np.save(tmp_path / "small.npy", np.ones((30, 30)))
    status, _, (line,) = run("features", tmp_path, "--roi", "0,100,50,80,90", "--levels", 16, "--out", tmp_path / "out")
    assert (status, "small.npy: ROI 0" in line) == (1, True)
    expected = skinoct.extract_features(sample.scan, [(0, 100, 50, 80, 90)], levels=16)
    found = pd.read_csv(tmp_path / "out/features.csv").drop(columns="scan")
    found["flags"] = found["flags"].astype(object).fillna("")
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-5)
    first = (tmp_path / "out/features.csv").read_bytes()
    run("features", tmp_path / "a.tif", "--out", tmp_path / "out")
    assert [path.read_bytes() for path in tmp_path.glob("out/features-earlier-*.csv")] == [first]


def test_simulated_tumours_are_learned_and_mapped(run, table, tmp_path):
    run("simulate", "--study", "lesions", "--count", 10, "--rows", 280, "--intensity", "db", "--out", tmp_path / "in")
    options = ["--classes", "bcc,healthy", "--no-compare", "--out", tmp_path / "model"]
    assert run("classify", tmp_path / "in/manifest.csv", *options)[0] == 0
    assert float(table(tmp_path / "model/validation.csv")[0]["accuracy"]) >= 0.9
    assert run("classify", "train", tmp_path / "model/features.csv", *options)[0] == 2, "it is not replaced unasked"
    scan, out = tmp_path / "in/images/001_bcc.tif", tmp_path / "out"
    assert run("classify", "map", tmp_path / "model", scan, "--out", out)[0] == 0
    healthy, bcc = tifffile.imread(out / "001_bcc_probability_0.tif")
    under_surface = np.arange(280)[:, None] - skinoct.Layers.load(tmp_path / "in/truth/001_bcc.npz").surface[0]
    assert np.isnan(bcc[(under_surface < -3) | (under_surface > 135)]).all(), "regions lay 9 to 111 rows down"
    assert np.isfinite(bcc[(under_surface > 30) & (under_surface < 90)]).mean() > 0.9
    assert np.nanmean(bcc[:, 520:830]) > 0.5 < np.nanmean(healthy[:, :200])
    status, _, (line,) = run("classify", "apply", tmp_path / "model", scan, "--levels", 16, "--out", out)
    assert (status, "differ in binning" in line) == (2, True)


def test_drawn_regions_need_no_out(run, table, tmp_path, monkeypatch):
    shutil.copytree(STORED / "1/results", tmp_path / "results")
    shutil.copy(STORED / "1/arm.tif", tmp_path)
    monkeypatch.chdir(tmp_path)
    assert run("features", "results", "--drawn")[0] == 0
    assert table(tmp_path / "features/features.csv")[0]["class"] == "healthy"


@pytest.mark.parametrize(("version", "kind"), [("1", "whole"), ("2", "tiles")])
def test_stored_atlases_and_classifiers_say_their_kind_and_take_a_new_table(run, table, tmp_path, version, kind):
    folder = STORED / version
    assert (
        skinoct.load_atlas(folder / "atlas").texture == skinoct.load_classifier(folder / "classifier").texture == kind
    )
    status, printed, _ = run("classify", "apply", folder / "classifier", STORED / "2/features.csv", "--out", tmp_path)
    assert status == 0
    assert f"Texture is of {kind}" in printed
    assert skinoct.load_atlas(folder / "atlas").score(STORED / "2/features.csv", "forearm")["score"].notna().any()


def test_version_2_gives_the_answers_that_it_gave():
    scores = skinoct.load_atlas(STORED / "2/atlas").score(STORED / "2/features.csv")
    assert scores["score"].iloc[1] == pytest.approx(-0.99984, rel=1e-4)
    predicted = skinoct.load_classifier(STORED / "2/classifier").predict(STORED / "2/features.csv")
    assert predicted["probability_dermis"].iloc[0] == pytest.approx(0.47929, rel=1e-4)


def test_an_old_table_is_of_whole_regions_even_beside_a_new_one():
    old, new = STORED / "1/features.csv", pd.read_csv(STORED / "2/features.csv").assign(subject="new")
    assert skinoct.build_atlas([old, new]).texture == "whole"
    with pytest.raises(skinoct.InputError, match="whole regions only"):
        skinoct.load_classifier(STORED / "2/classifier").predict(old)


def test_an_old_classifier_is_mapped_only_just_under_the_surface(run, tmp_path):
    sample = skinoct.simulate(1, scanner=skinoct.Scanner((1, 300, 400), intensity="db"))
    tiff.write_scan(tmp_path / "a.tif", sample.scan)
    status, printed, _ = run("classify", "map", STORED / "1/classifier", tmp_path / "a.tif", "--out", tmp_path)
    assert status == 0
    assert "does not record how deep" in printed
    assert np.isfinite(tifffile.imread(tmp_path / "a_probability_0.tif")[0]).sum(axis=0).max() < 75


def test_reports_have_figure_files_in_words_and_no_stale_ones(tmp_path):
    features = pd.read_csv(STORED / "2/features.csv")
    (stale := tmp_path / "figures/atlas-sd.svg").parent.mkdir()
    stale.touch()
    kept = features.drop(columns=features.filter(regex="glrlm|glcm").columns)
    skinoct.build_atlas(kept, tmp_path, plot=["attenuation"])
    assert not stale.exists()
    assert {path.suffix for path in tmp_path.glob("figures/atlas-attenuation.*")} == {".svg", ".pdf", ".png"}
    drawn = (tmp_path / "figures/atlas-attenuation.svg").read_text("utf-8")
    for words in ("Apparent attenuation (1/mm)", "Body site", "0.05"):
        assert words in drawn
    assert "Texture is of tiles" in (tmp_path / "report.html").read_text("utf-8")
    with pytest.raises(skinoct.InputError, match="no feature colour"):
        skinoct.build_atlas(kept, plot=["colour"])


def test_focus_prints_the_option_to_use(run, tmp_path, slab):
    tiff.write_scan(tmp_path / "phantom.tif", slab(0.5, focus=(500, 250, 1.5))[0])
    status, printed, _ = run("focus", tmp_path / "phantom.tif", "--per-mm", 0.5)
    assert status == 0
    assert [float(part) for part in printed.removeprefix("--focus=").split(",")] == pytest.approx(
        [500, 250, 1.5], rel=0.15
    )
