import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skinoct

# Shrout and Fleiss (1979), table 2: six targets by four judges. They give an ICC(2,1) of .29.
JUDGES = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
# Bland and Altman (1986), Lancet 327:307: peak flow by two meters. They give a bias of -2.1 l/min, with an SD of 38.8.
WRIGHT = [494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427]
MINI = [512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451]


@pytest.fixture
def readings():
    wide = pd.DataFrame(JUDGES, columns=["NA", "R", "RT", "<b>Jo</b>"]).rename_axis("scan").reset_index()
    return wide.melt("scan", var_name="rater", value_name="epidermis_um")


def test_the_icc_is_shrout_and_fleiss_worked_example(readings):
    table = skinoct.analyse_agreement(readings.sample(frac=1, random_state=0)).table
    assert table.loc[0, ["icc", "icc_low", "icc_high"]].astype(float).round(2).tolist() == [0.29, 0.02, 0.76]
    assert len(table) == 1 + 6


def test_the_limits_are_bland_and_altmans_worked_example():
    table = pd.DataFrame({"wright": WRIGHT, "mini": MINI})
    (row,) = skinoct.analyse_agreement(table, "wright", against="mini").table.itertuples()
    assert np.round([row.bias, row.sd, row.bias_low, row.bias_high], 1).tolist() == [-2.1, 38.8, -22.0, 17.8]
    assert row.upper_limit == pytest.approx(row.bias + 1.96 * row.sd)


def test_the_intervals_hold_the_truth_when_each_subject_has_many_scans():
    rng, subjects, held = np.random.default_rng(0), np.repeat(np.arange(10), 8), []
    for _ in range(150):
        true, first, second = (sd * (rng.normal(size=10)[subjects] + 0.5 * rng.normal(size=80)) for sd in (20, 10, 10))
        table = pd.DataFrame({"subject": subjects, "first": true + first, "second": true + second})
        (row,) = skinoct.analyse_agreement(table, "first", against="second").table.itertuples()
        held.append([row.bias_low < 0 < row.bias_high, row.icc_low < 0.8 < row.icc_high])
    assert np.mean(held, axis=0) == pytest.approx(0.95, abs=0.05)


def test_a_subject_column_of_another_name_is_asked_about():
    rng, people = np.random.default_rng(0), np.repeat(np.arange(6), 5)
    table = pd.DataFrame({name: rng.normal(size=6)[people] + rng.normal(0, 0.3, 30) for name in ("first", "second")})
    expected = skinoct.analyse_agreement(table.assign(subject=people), "first", "second").table
    with pytest.raises(skinoct.InputError, match="--subject volunteer"):
        skinoct.analyse_agreement(table := table.assign(Volunteer=people), "first", "second")
    for answer in ({"accept": True}, {"subject": "Volunteer"}):
        pd.testing.assert_frame_equal(skinoct.analyse_agreement(table, "first", "second", **answer).table, expected)
    assert not skinoct.analyse_agreement(table, "first", "second", subject="none").table.equals(expected)


def test_a_rater_under_another_spelling_is_the_same_or_is_named(readings):
    readings.loc[6, "rater"], readings.loc[12, "rater"] = "r.", "TR"
    found = skinoct.analyse_agreement(readings)
    assert found.readings["R"].count() == 6
    assert [caution.split()[0] for caution in found.cautions] == ["TR"]


def test_version_1_of_its_folder_is_replaced_whole(run, tmp_path):
    stored = shutil.copytree(Path(__file__).parents[1] / "stored/2/agreement", tmp_path / "stored")
    before = pd.read_csv(stored / "report/agreement.csv")
    assert run("agreement", stored / "table.csv", "--out", stored / "report")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv(stored / "report/agreement.csv"), before)
    (stored / "table.csv").write_text((stored / "table.csv").read_text().replace(",B,", ",C,"))
    assert run("agreement", stored / "table.csv", "--out", stored / "report")[0] == 0
    assert not (stored / "report/figures/a-b.svg").exists()


def test_a_pair_is_compared_on_the_scans_that_both_read(readings):
    table = skinoct.analyse_agreement(readings.drop(index=[0, 1])).table.set_index(["first", "second"])
    assert table.loc[[("NA", "R"), ("R", "RT")], "scans"].tolist() == [4, 6]


@pytest.mark.parametrize(("rows", "cause"), [([0, *range(24)], "second reading"), (range(6), "second rater")])
def test_readings_that_cannot_be_compared_are_refused(readings, rows, cause):
    with pytest.raises(skinoct.InputError, match=cause):
        skinoct.analyse_agreement(readings.iloc[list(rows)])


def test_the_command_writes_a_report_in_which_names_are_text(run, readings, tmp_path):
    readings.query("rater in ('R', '<b>Jo</b>')").to_csv(tmp_path / "readings.csv", index=False)
    status, printed, _ = run("agreement", tmp_path / "readings.csv", "--out", tmp_path / "out")
    report = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert status == 0
    assert "the bias was 4.17 µm" in printed
    assert "&lt;b&gt;Jo" in report
    assert "<b>Jo" not in report
    assert sorted(path.suffix for path in (tmp_path / "out/figures").iterdir()) == [".pdf", ".png", ".svg"]
