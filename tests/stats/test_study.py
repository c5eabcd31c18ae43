"""Statistics of a results folder, and what an export holds of them."""

import re
import shutil
from contextlib import suppress

import openpyxl
import pandas as pd
import pytest

import skinoct
from skinoct.simulation import Scanner
from skinoct.study.study import Study

SECRETS = rb"(?i)smith|jones|Harley|rash|secret"
ARMS = rb"\bactive\b|placebo"


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """A split-body trial of five subjects, whose log has names in it, a rejected scan, and a visit that was missed."""
    folder = tmp_path_factory.mktemp("trial")
    skinoct.simulate_study(folder / "in", "trial", 5, scanner=Scanner((1, 200, 256), (4.0, 5.0, 45.0), surface_um=200))
    log = pd.read_csv(folder / "in/manifest.csv", dtype=str).query("repeat == '1'")
    log = log[["image", "subject", "side", "visit", "treatment"]].reset_index(drop=True)
    log = log.assign(
        product="secret " + log["treatment"],
        clinic=log["subject"].map(lambda number: f"Harley Street {int(number) % 2}"),
        subject="Smith " + log["subject"],
        batch=log["treatment"].map({"active": "X17", "placebo": "X52"}),
        score=range(len(log)),
        use=["No", *["Yes"] * (len(log) - 1)],
        notes=["Dr Jones saw a rash", *[""] * (len(log) - 1)],
    )
    log.loc[len(log)] = {"subject": "Jones", "side": "left", "visit": "baseline", "treatment": "active"}
    log.to_csv(folder / "in/log.csv", index=False)
    skinoct.measure_study(folder / "in/log.csv", folder / "results", workers=1, skin="thin")
    return folder


@pytest.fixture
def results(measured, tmp_path, without_figures):
    return shutil.copytree(measured, tmp_path / "study") / "results"


def estimates(folder):
    return pd.read_csv(folder / "stats/estimates.csv")


def found_in(contents, pattern):
    return [match[0] for content in contents if (match := re.search(pattern, content))]


def test_an_export_has_the_same_statistics_under_its_own_codes(run, results, everything_in, tmp_path):
    options = ["--measure", "epidermis_um,score", "--covariates", "clinic", "--label", "epidermis_um=Secret thickness"]
    assert run("stats", results, *options)[0] == 0
    assert found_in(everything_in(results / "stats"), SECRETS)
    out = tmp_path / "export"
    assert run("export", results, "--out", out)[0] == 0
    assert not found_in(everything_in(out), SECRETS + rb"|\d_left_|\d_right_")
    figures = ["estimate", "low", "high", "p", "df"]
    assert estimates(out).loc[0, figures].tolist() == pytest.approx(estimates(results).loc[0, figures].tolist(), 1e-4)

    scans, left_out = pd.read_csv(out / "measurements.csv"), pd.read_csv(out / "stats/left_out.csv")
    both = scans.merge(pd.read_csv(out / "stats/subjects.csv"), on=["subject", "side", "visit", "treatment"])
    assert both["value"].tolist() == pytest.approx(both["epidermis_um"].tolist())
    assert sorted([*both["scan"], *left_out["scan"].dropna()]) == sorted(scans["scan"])
    assert {"left out by the log", "visit missed"} <= set(left_out["cause"])
    ours, theirs = (pd.read_csv(folder / "stats/profiles.csv") for folder in (out, results))
    assert ours[["visit", "treatment"]].drop_duplicates().shape == (4, 2)
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-4)
    assert "Statistics were computed with skinoct" in (out / "methods.txt").read_text(encoding="utf-8")
    assert len(pd.read_excel(out / "study.xlsx", "estimates")) == 1

    run("export", results, "--out", out, "--keep", "score")
    assert estimates(out)["measure"].tolist() == ["epidermis_um", "score"]
    run("export", results, "--out", out, "--real-names")
    pd.testing.assert_frame_equal(estimates(out), estimates(results))


@pytest.mark.parametrize("column", ["treatment", "product"])
def test_masked_arms_are_codes_and_no_kept_column_gives_them_away(run, table, results, everything_in, tmp_path, column):
    run("stats", results, "--treatment", column, "--accept")
    out = tmp_path / "export"
    assert run("export", results, "--out", out, "--mask-arms")[0] == 0
    assert not found_in(everything_in(out), SECRETS + b"|" + ARMS)
    key, (ours,) = {row["code"]: row["file"] for row in table(results / "key.csv")}, estimates(out).itertuples()
    sign = 1 if key[ours.control].endswith("placebo") else -1
    assert sign * ours.estimate == pytest.approx(estimates(results)["estimate"].item(), rel=1e-4)
    assert ours.control < ours.treatment
    for kept in ("treatment", "product", "batch"):
        status, _, (line,) = run("export", results, "--out", out, "--mask-arms", "--keep", kept)
        assert (status, "give them away" in line) == (2, True)


def test_an_export_follows_the_plan_whatever_the_headings(run, measured, everything_in, tmp_path, without_figures):
    """Its visits are dates, its subjects are numbered anew in each clinic, and one arm is misspelt once."""
    folder = shutil.copytree(measured / "in", tmp_path / "in")
    log = pd.read_csv(folder / "log.csv", dtype=str).dropna(subset="image")
    number = log["subject"].str[-1].astype(int)
    log = log[["image", "side", "clinic"]].assign(
        Volunteer=number // 2,
        Assessment=log["visit"].map({"baseline": "27/02/2026", "week 4": "Week 4 (27/03/2026)"}),
        Product=log["treatment"].mask(log.index == log["treatment"].eq("placebo").idxmax(), "placbo"),
        **{"TEWL (g/m²/h)": 10.5 + log.index % 7},
    )
    log.to_csv(folder / "log.csv", index=False)
    results, out = tmp_path / "results", tmp_path / "export"
    skinoct.measure_study(folder / "log.csv", results, workers=1, skin="thin")
    options = ["--measure", "tewl_g_m²_h,epidermis_um,ra_um", "--numbered-within", "clinic", "--accept"]
    options += ["--visit", "assessment"]
    assert run("stats", results, *options)[0] == 0
    assert "TEWL (g/m²/h)".encode() in next(results.glob("stats/figures/tewl*-values.png")).read_bytes()

    assert run("export", results, "--out", out)[0] == 0
    scans = pd.read_csv(out / "measurements.csv")
    assert scans["subject"].nunique() == 5
    assert (set(scans["visit"]), set(scans["treatment"])) == ({"day 0", "day 28"}, {"active", "placebo"})
    assert not found_in(everything_in(out), SECRETS + rb"|/2026|level \d|(?i:tewl)")
    ours, theirs = estimates(out), estimates(results).iloc[1:]
    assert ours["visit"].tolist() == ["day 28"] * 2
    for name in ("estimate", "p", "p_adjusted"):
        assert ours[name].tolist() == pytest.approx(theirs[name].tolist(), rel=1e-4)

    run("export", results, "--out", out, "--real-names")
    sheet = openpyxl.load_workbook(out / "study.xlsx")["scans"]
    cells = {column[0].value: [cell.value for cell in column[1:]] for column in sheet.iter_cols()}
    assert cells["tewl_g_m²_h"] == log["TEWL (g/m²/h)"].tolist()
    assert set(cells["product"]) == {"active", "placebo"}


def test_an_export_never_has_stale_statistics(run, edit, results, tmp_path):
    run("stats", results)
    edit(results, skinoct.open_results(results).table["scan"].iloc[-1], "exclude", text="moved")
    out = tmp_path / "export"
    run("export", results, "--out", out)
    assert (results / "stats/STALE.txt").exists()
    assert estimates(out)["subjects"].item() == estimates(results)["subjects"].item() - 1

    (results / "stats/plan.toml").write_text('baseline = "week 9"')
    status, printed, _ = run("export", results, "--out", out)
    assert (status, "has no statistics" in printed, (out / "stats").exists()) == (0, True, False)


def test_a_first_reading_is_one_reading_whoever_touched_each_scan(results, edit):
    for at, name in enumerate(skinoct.open_results(results).scans):
        if at < 2:
            edit(results, name, "exclude", who="Bob", text="moved")
            edit(results, name, "include", who="Bob")
        edit(results, name, "accept", who="Ann")
    rows = skinoct.analyse_agreement(results).table
    assert rows[["first", "second", "scans"]].to_numpy().tolist() == [["first reading", "automatic", 20]]


def test_raters_are_compared_with_the_model_and_the_log(results, edit):
    Study(results).assign("Ann", 6)
    for name in skinoct.open_results(results).scans:
        with suppress(skinoct.InputError):  # It is not in her sample.
            edit(results, name, "accept", rater="Ann")
    rows = skinoct.analyse_agreement(results, against="score").table.set_index(["first", "second"])
    assert rows.loc[("Ann", "automatic"), ["icc", "bias"]].tolist() == pytest.approx([1, 0], abs=1e-3)
    assert rows.loc[("Ann", "automatic"), "scans"] <= 6
    table = skinoct.open_results(results).table
    assert rows.loc[("automatic", "score"), "bias"] == pytest.approx(
        (table["epidermis_um"] - table["score"].astype(float)).mean()
    )
