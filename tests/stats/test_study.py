"""Statistics of a results folder, and what an export holds of them."""

import re
import shutil
from contextlib import suppress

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


@pytest.mark.parametrize(
    ("column", "options"), [("treatment", ["--mask-arms"]), ("product", ["--mask-arms"]), ("product", [])]
)
def test_arms_are_coded_if_masked_or_not_on_the_list(run, table, results, everything_in, tmp_path, column, options):
    run("stats", results, "--treatment", column, "--accept")
    out = tmp_path / "export"
    assert run("export", results, "--out", out, *options)[0] == 0
    assert not found_in(everything_in(out if options else out / "stats"), SECRETS + b"|" + ARMS)
    key, (ours,) = {row["code"]: row["file"] for row in table(results / "key.csv")}, estimates(out).itertuples()
    sign = 1 if key[ours.control].endswith("placebo") else -1
    assert sign * ours.estimate == pytest.approx(estimates(results)["estimate"].item(), rel=1e-4)
    assert ours.control < ours.treatment if options else sign == 1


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
