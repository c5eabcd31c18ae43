"""A study in version 2 of the results, the edit log and the layers, and version 1 of the codes, the app's intake and
its preferences. Its scans are simulated. Never regenerate these files: a new version gets a new folder."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skinoct
from skinoct.app.preferences import preferences
from skinoct.study import layout
from skinoct.study.study import Study


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("stored") / "2/study", tmp_path / "study")


def test_the_results_open_with_their_settings_edits_and_readings(stored):
    results = skinoct.open_results(stored / "results")
    arm, leg, cut = results.table.to_dict("records")
    assert (arm["subject"], arm["comment"], cut["status"]) == ("007", "Müller", "failed")
    assert [visit["visit"] for visit in results.missed] == ["2"]
    assert results.scan("leg.png").calibration.tissue_step_um == 4 / 1.25
    np.testing.assert_array_equal(results.layers("arm.tif").dej[1, [70, 145]], [70, np.nan])
    assert results.frames["reason"][2] == "motion: she sneezed"
    assert list(results.frames["review"][:2]) == ["automatic", "corrected"]
    assert (results.layers("leg.png").dej[0, 70], leg["reviewed_by"]) == (75, "RB")


@pytest.mark.parametrize("name", [layout.MEASUREMENTS, layout.FRAMES])
@pytest.mark.parametrize("measured_again", [False, True])
def test_every_column_is_as_it_was_stored(stored, name, measured_again):
    before = pd.read_csv(path := stored / "results" / name, dtype={"subject": str})
    for made in [path, *(stored.glob("results/scans/**/summary.json") if measured_again else ())]:
        made.unlink()
    skinoct.export_study(stored / "results", stored / "export")
    after = pd.read_csv(path, dtype={"subject": str})
    pd.testing.assert_frame_equal(after[before.columns], before, rtol=1e-4, check_dtype=False)


def test_a_rerun_remembers_the_settings_and_keeps_the_edits(stored):
    results = skinoct.measure_study(stored / "log.csv", stored / "results")
    assert results.state.settings.model.name == "hmm"
    assert list(results.table["refractive_index"][:2]) == [1.25, 1.25]
    assert list(results.table["review"][:2]) == ["corrected", "corrected"]


def test_the_codes_keep_their_meanings_without_the_key(table, stored):
    key = {row["file"]: row["code"] for row in table(stored / "results" / layout.KEY)}
    (stored / "results" / layout.KEY).unlink()
    skinoct.export_study(stored / "results", stored / "export", mask_arms=True)
    assert {row["file"]: row["code"] for row in table(stored / "results" / layout.KEY)} == key
    sent = {row["scan"]: row for row in table(stored / "export" / layout.MEASUREMENTS)}[key["arm.tif"]]
    assert (sent["subject"], sent["treatment"]) == (key["007"], key["cream"])


def test_the_backups_restore_the_folder(run, stored):
    before = skinoct.open_results(stored / "results").table
    for name in (layout.DATABASE, layout.PROVENANCE):
        (stored / "results" / name).unlink()
    assert run("restore", stored / "results")[0] == 0
    pd.testing.assert_frame_equal(skinoct.open_results(stored / "results").table, before)


def test_layers_open(stored):
    layers = skinoct.Layers.load(stored / "layers.npz")
    assert layers.depths[:, 0, 0] == pytest.approx([98.87, 199.35, 217.15], abs=0.01)
    assert layers.confidence["dej"][:, 0].tolist() == [0.75, 0]
    assert (layers.skin, layers.offsets_um, layers.declined) == ("thick", (-9, 0, 12.5), ("", "no DEJ"))


def test_what_the_app_had_not_finished_with_opens(stored):
    settings = (study := Study(stored / "results")).state.settings
    study.pause(False)
    (waiting,) = study.pending()
    assert (waiting.name, waiting.fields) == ("leg.png", {"subject": "008"})
    assert waiting.options.missing_spacing_um == settings.options.missing_spacing_um == (4, 5)
    assert (settings.expected, settings.chosen) == (("hand.png",), (("/study/later", "../later"),))
    assert (settings.rater, list(settings.notices)) == ("RB", ["notes.txt"])
    assert settings.blind
    assert settings.paused


def test_the_preferences_open(stored, monkeypatch):
    monkeypatch.setattr("typer.get_app_dir", lambda name: str(stored))
    assert preferences() == ("RA", ["/study/results"])
