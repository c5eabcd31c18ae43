"""A results folder remembers how its scans were read and measured."""

import shutil

import numpy as np
import pytest

import skinoct


def thickness_um(rows):
    return float(rows["a.tif"]["epidermis_um"])


@pytest.mark.parametrize(
    "options",
    [
        ("--depth", "optical"),
        ("--depth", "optical", "--refractive-index", "1.35"),
        ("--spacing-um", "3.5,5"),
        ("--landmarks", "physical"),
        ("--model", "attenuation-path"),
        ("--set", "second_look=no"),
        ("--db-range", "0,60"),
    ],
    ids=" ".join,
)
def test_an_option_that_is_left_out_is_as_it_was_before(study, options):
    plain = study.measure()
    given = study.measure(*options)
    assert given != plain
    assert "1 scan changed" in study.printed
    assert study.measure() == given
    assert "1 already measured" in study.printed
    assert study.measure("--forget", "all") == plain


def test_a_new_scan_is_read_as_the_others_were(study, small_scans):
    study.measure("--depth", "optical")
    shutil.copy(small_scans / "AB_2026_s1.tif", study.inputs / "b.tif")
    assert study.measure()["b.tif"]["depth_basis"] == "optical"
    assert "As before: --depth optical" in study.printed


def test_a_spacing_that_was_given_for_arrays_does_not_replace_a_later_files_own(tmp_path, sample, write_dicom):
    np.save(tmp_path / "a.npy", sample.scan.pixels)
    skinoct.measure_study(tmp_path / "a.npy", tmp_path / "out", (3, 5))
    write_dicom(tmp_path / "b.dcm", sample.scan.pixels)
    assert skinoct.measure_study(tmp_path, tmp_path / "out").table["depth_step_um"].tolist() == [3, 4]


def test_a_remembered_spacing_is_named_only_where_it_is_used(tmp_path, sample, write_dicom):
    def remembered(*names):
        return skinoct.measure_study([tmp_path / name for name in names], tmp_path / "out").last_run.remembered

    np.save(tmp_path / "a.npy", sample.scan.pixels)
    skinoct.measure_study(tmp_path / "a.npy", tmp_path / "out", (3, 5))
    write_dicom(tmp_path / "b.dcm", sample.scan.pixels)
    np.save(tmp_path / "c.npy", sample.scan.pixels[..., ::-1])
    assert remembered("a.npy") == ["--spacing-um 3,5"]
    assert remembered("b.dcm") == []
    assert remembered("b.dcm", "c.npy") == ["--spacing-um 3,5 (for files that state none)"]


def test_physical_landmarks_take_the_stated_offset_off(study):
    traced = study.measure()
    physical = study.measure("--landmarks", "physical")
    assert float(traced["a.tif"]["epidermis_offset_um"]) == 21.5
    assert thickness_um(traced) - thickness_um(physical) == pytest.approx(21.5, abs=0.2)


@pytest.fixture
def trial(tmp_path, small_scans):
    def measure(later_index):
        rows = [
            f"{path},P{at // 2},week {at % 2},optical,{later_index if at % 2 else 1.35}"
            for at, path in enumerate(sorted(small_scans.iterdir()))
        ]
        (tmp_path / "log.csv").write_text("\n".join(["file,subject,visit,depth,refractive_index", *rows]))
        return tmp_path / "log.csv"

    return measure


def test_statistics_of_older_numbers_are_marked_stale(run, trial, tmp_path, without_figures):
    out = tmp_path / "out"
    run("measure", trial(1.35), "--out", out, "--workers", 1)
    assert run("stats", out)[0] == 0
    assert not (out / "stats/STALE.txt").exists()
    assert "stale" in run("measure", trial(1.35), "--out", out, "--workers", 1, "--landmarks", "physical")[1]
    assert "stale" in (out / "stats/report.html").read_text(encoding="utf-8")
    run("stats", out)
    assert not (out / "stats/STALE.txt").exists()


def test_statistics_refuse_scans_that_were_calibrated_differently(run, trial, tmp_path):
    run("measure", trial(""), "--out", tmp_path / "out", "--workers", 1)
    status, _, (line,) = run("stats", tmp_path / "out")
    assert (status, "1.35" in line) == (2, True)


def test_results_made_with_other_columns_are_made_again(study, monkeypatch):
    before = study.measure()
    monkeypatch.setattr("skinoct.columns.SIGNATURE", "with a new column")
    monkeypatch.delattr("skinoct.study.results.cache.segment")
    assert study.measure() == before
    assert "already measured" not in study.printed
