"""`skinoct stats` on a table: its files, and what it remembers."""

import io
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
import statsmodels.formula.api as smf
from PIL import Image

import skinoct
from skinoct.report.pages.trial import trial_files
from skinoct.study.results.analyses import confirmed_plan

RELEASED = {
    "differences": "site visit of factor within level reference subjects difference low high p test",
    "means": "site group treatment visit subjects mean sd low high",
    "changes": "site group treatment visit subjects mean sd low high p",
    "mixed_model": "term estimate se low high p",
    "repeatability": "site sets icc within_sd smallest_detectable_change",
    "accounting": "group treatment visit scans counted excluded missing",
    "subjects": "subject site side group treatment visit repeats value change",
}


@pytest.fixture
def stats(run, log, tmp_path, monkeypatch, without_figures):
    monkeypatch.chdir(tmp_path)
    log.assign(tewl=log["epidermis_um"] / 10).to_csv("log.csv", index=False)

    def estimates(*options):
        status, estimates.printed, complaints = run("stats", "log.csv", *options)
        assert (status, complaints) == (0, [])
        return pd.read_csv("log-stats/estimates.csv")

    return estimates


def test_the_design_comes_first_and_the_released_tables_keep_their_columns(stats):
    stats()
    assert stats.printed.startswith("Design: split-body, with 12 subjects.")
    assert stats.printed.index("Vehicle     12      12      12") < stats.printed.index("95% interval")
    for name, columns in RELEASED.items():
        assert list(pd.read_csv(f"log-stats/{name}.csv"))[: len(columns.split())] == columns.split()
    assert "visit Day 29 x treatment Active" in set(pd.read_csv("log-stats/mixed_model.csv")["term"])
    settings = json.loads(Path("log-stats/settings.json").read_bytes())
    assert settings["rule"] == {"statuses": ["ok", "flagged"], "least_coverage": 0.5}


def test_a_second_endpoint_joins_the_first(stats):
    assert set(stats("--measure", "epidermis_um", "--measure", "tewl")["measure"]) == {"epidermis_um", "tewl"}
    assert set(stats("--fresh")["measure"]) == {"epidermis_um"}
    assert not list(Path("log-stats/figures").glob("tewl*"))
    assert stats("--measure", "tewl").query("primary")["measure"].tolist() == ["epidermis_um"]
    assert stats("--primary-measure", "tewl").query("primary")["measure"].tolist() == ["tewl"]


def test_the_plan_repeats_the_run_and_can_be_edited(stats):
    first, plan = stats("--leave-out", "subject=003", "--covariates", "age"), Path("log-stats/plan.toml")
    pd.testing.assert_frame_equal(stats("--plan", shutil.copy(plan, "kept.toml")), first)
    plan.write_text(plan.read_text("utf-8").replace('control = "Vehicle"', 'control = "Active"'), "utf-8")
    assert stats()["estimate"].tolist() == pytest.approx((-first["estimate"]).tolist())


def test_a_confirmed_plan_is_frozen_and_each_new_label_is_asked_about_in_one_round(run, stats, log):
    first = log.assign(exclude=["moved", *[""] * (len(log) - 1)]).query("visit != 'Day 29'")
    first.to_csv("log.csv", index=False)
    stats("--leave-out", "subject=012", "--accept")
    plan = Path("log-stats/plan.toml").read_bytes()
    pd.concat([first, first.query("subject == '002'").assign(subject="013")]).to_csv("log.csv", index=False)
    assert stats()["subjects"].item() == 12
    assert Path("log-stats/plan.toml").read_bytes() == plan

    later = log.assign(exclude=["moved", "", "blurred", *[""] * (len(log) - 3)])
    later.loc[later["subject"] == "005", "site"] = "Wrist"
    later.to_csv("log.csv", index=False)
    status, _, complaints = run("stats", "log.csv")
    assert (status, Path("log-stats/plan.toml").read_bytes()) == (2, plan)
    assert all(label in "\n".join(complaints) for label in ("blurred", "Wrist", "Day 29"))
    assert stats("--accept")["visit"].tolist() == ["Day 15", "Day 29"]
    reasons = set(pd.read_csv("log-stats/left_out.csv")["reason"])
    assert reasons == {"exclude: moved", "exclude: blurred", "subject: 012"}


def test_a_plan_moves_with_its_folder_and_is_not_lent_to_another_table(run, stats, tmp_path, monkeypatch):
    before = stats("--leave-out", "subject=003")
    for copy in (shutil.copytree, shutil.move):
        (project := tmp_path / copy.__name__).mkdir()
        copy("log-stats", project / "log-stats")
        (shutil.copy if copy is shutil.copytree else shutil.move)("log.csv", project)
        monkeypatch.chdir(project)
        pd.testing.assert_frame_equal(stats(), before)
    status, _, (line,) = run("stats", shutil.copy("log.csv", "other.csv"), "--out", "log-stats")
    assert (status, "holds the plan of" in line) == (2, True)


def test_a_new_rule_must_name_a_row_but_a_confirmed_one_outlives_its_rows(run, stats, log):
    before = stats("--leave-out", "subject=003")
    status, _, (line,) = run("stats", "log.csv", "--leave-out", "subject=0O4")
    assert (status, "no row has 0O4" in line) == (2, True)
    log.query("subject != '003'").to_csv("log.csv", index=False)
    pd.testing.assert_frame_equal(stats(), before)


def test_a_plan_can_be_confirmed_with_no_figure_shown(run, stats):
    status, printed, _ = run("stats", "log.csv", "--design-only", "--accept", "--leave-out", "subject=003")
    assert (status, "interval" in printed) == (0, False)
    assert [path.name for path in Path("log-stats").iterdir()] == ["plan.toml"]
    assert stats()["subjects"].tolist() == [11, 11]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("baseline = Day 0", "double quotes"), ('base = "x"', "no line base"), ("format_version = 9", "newer skinoct")],
)
def test_a_wrong_plan_is_refused_with_its_cause(run, stats, text, cause):
    Path("plan.toml").write_text(text)
    status, _, (line,) = run("stats", "log.csv", "--plan", "plan.toml")
    assert status == 2
    assert cause in line


@pytest.mark.parametrize("version", [2, 3])
def test_a_stored_plan_keeps_its_model_and_asks_nothing(stats, make_log, version):
    """Both are of arms that share one covariance, which is no longer the rule."""
    shutil.copytree(Path(__file__).parents[1] / f"stored/{version}/stats", "log-stats")
    log = make_log(parallel=True).replace({"Day 0": "Day 1"}).assign(tewl=lambda log: log["epidermis_um"] / 10)
    log.to_csv("log.csv", index=False)
    wide = log.query("subject != '003'").pivot_table("epidermis_um", ["subject", "treatment"], "visit").reset_index()
    ancova = smf.ols("Q('Day 29') ~ Q('Day 1') + I(treatment == 'Active')", wide).fit()
    last = stats().query("primary").iloc[0]
    assert [last["estimate"], last["se"]] == pytest.approx([ancova.params.iloc[1], ancova.bse.iloc[1]], rel=1e-4)
    assert not confirmed_plan(Path("log-stats")).unequal_variances


@pytest.mark.parametrize("kept", ["subject == '001'", "visit == 'Day 0'", "treatment == 'Active'", "subject < '003'"])
def test_a_small_or_partial_study_still_gets_its_means_and_report(stats, log, kept):
    log.query(kept).drop(columns="side").to_csv("log.csv", index=False)
    stats("--accept")
    assert pd.read_csv("log-stats/means.csv")["mean"].mean() == pytest.approx(
        log.query(kept)["epidermis_um"].mean(), 1e-5
    )
    assert "nan" not in stats.printed


def test_the_report_leads_with_the_answer_and_users_text_stays_text(log):
    arm, visit = "<script>alert(1)</script>", r"Day 29 $\frac$ & <i>"
    trial = skinoct.analyse_trial(log.replace({"Active": arm, "Day 29": visit}), accept=True)
    files, last = trial_files(trial), trial.differences.iloc[-1]
    lead = files["report.html"].split('<p class="lead">')[1].split("</p>")[0]
    assert f"{last['estimate']:.1f} µm (95% interval {last['low']:.1f} to {last['high']:.1f}" in lead
    assert "&lt;script&gt;" in lead
    assert not [tag for tag in ("<script", "<i>") if tag in files["report.html"]]
    texts = list(ElementTree.fromstring(files["figures/epidermis_um-values.svg"]).itertext())
    assert {"Epidermal thickness (µm)", visit} <= set(texts)
    assert files["figures/epidermis_um-values.pdf"].startswith(b"%PDF")
    with Image.open(io.BytesIO(files["figures/epidermis_um-values.png"])) as picture:
        assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.1)


def test_depth_profiles_are_means_of_subjects_and_not_of_scans(log, without_figures):
    log = log.assign(scan=log.index.map("s{}".format), use=["No", *["Yes"] * (len(log) - 1)])
    profiles = log[["scan", "epidermis_um"]].merge(pd.DataFrame({"reference": "dej", "depth_um": [0.0, 10.0]}), "cross")
    trial = skinoct.analyse_trial(log)
    files = trial_files(trial, profiles.assign(level=profiles["epidermis_um"] - profiles["depth_um"]))
    both = files["profiles.csv"].merge(trial.tables["means"], on=["visit", "treatment"])
    assert len(both) == 12
    assert (both["level"] + both["depth_um"]).tolist() == pytest.approx(both["mean"].tolist())
    assert b"Depth from the DEJ" in files["figures/profile-level-dej.png"]
