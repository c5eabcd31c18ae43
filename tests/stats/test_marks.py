"""Outlines, calipers and scores in the statistics, the agreement and the export."""

import shutil

import numpy as np
import pandas as pd
import pytest
from roifile import ImagejRoi
from scipy import stats
from sklearn.metrics import cohen_kappa_score

import skinoct
from skinoct.simulation import Scanner
from skinoct.study.state.marks import Marks, Score
from skinoct.study.study import Study

DEPTH, GRADES = "caliper_depth_max_um", ("none", "mild", "severe")
MARKS = Marks(("lesion",), ("depth",), (Score("intact", choices=("yes", "no")), Score("grade", choices=GRADES)))


@pytest.fixture(scope="module")
def marked(tmp_path_factory, edit):
    """One visit of four subjects. The active side's caliper is 10 rows of 4 µm longer, give or take one."""
    folder = tmp_path_factory.mktemp("marked")
    skinoct.simulate_study(folder / "in", "trial", 4, scanner=Scanner((1, 200, 256), (4.0, 5.0, 45.0), surface_um=200))
    log = pd.read_csv(folder / "in/manifest.csv", dtype=str).query("repeat == '1' and visit == 'baseline'")
    log[["image", "subject", "side", "treatment"]].to_csv(folder / "in/log.csv", index=False)
    table = skinoct.measure_study(folder / "in/log.csv", out := folder / "results", workers=1, skin="thin").table
    Study(out).declare(MARKS)
    for at, row in enumerate(table.itertuples()):
        length = 30 + (row.treatment == "active") * (10 + (-1) ** (at // 2))
        edit(out, row.scan, "outline", name="lesion", points=[(40, 0), (140, 0)])
        edit(out, row.scan, "caliper", name="depth", frame=0, points=[(50, 120), (50, 120 + length)])
        edit(out, row.scan, "score", name="intact", text="yes" if row.treatment == "active" or at < 2 else "no")
        edit(out, row.scan, "score", name="grade", text=GRADES[at % 3])
    return out


@pytest.fixture
def results(marked, tmp_path, without_figures):
    return shutil.copytree(marked.parent, tmp_path / "study") / "results"


def test_calipers_and_scores_are_endpoints_and_raise_no_question(marked):
    trial = skinoct.analyse_trial(marked, [DEPTH, "score_intact"])
    assert trial.differences["estimate"].tolist() == pytest.approx([40, 75])
    assert [endpoint.label for endpoint in trial.endpoints.values()] == ["Depth, greatest (µm)", "intact (% yes)"]


@pytest.mark.parametrize("is_log", [False, True])
def test_two_outlines_are_compared_within_scans(marked, is_log):
    rows = skinoct.open_results(marked).outlines
    rows["epidermis_um"] = (
        np.log(rows["epidermis_um"] - rows["epidermis_offset_um"]) if is_log else rows["epidermis_um"]
    )
    wide = rows.pivot_table("epidermis_um", "subject", "outline")
    expected = stats.ttest_rel(wide["lesion"], wide["Everything else"])
    lines = {"outlines": ["Lesion", "everything else"], "treatment": "", "log_scale": ["epidermis_um"] * is_log}
    (row,) = skinoct.analyse_trial(marked, min_coverage=0, **lines).tables["means"].itertuples()
    limits = np.log([row.low, row.high]) if is_log else [row.low, row.high]
    assert [*limits, row.p] == pytest.approx([*expected.confidence_interval(), expected.pvalue], rel=1e-5)


def test_a_wound_that_leaves_no_skin_to_measure_still_counts(results, edit):
    table = skinoct.open_results(results).table
    for name, arm in zip(table["scan"], table["treatment"], strict=True):
        edit(results, name, "no_epidermis", frame=0, points=[(0, 0), (256 if arm == "placebo" else 56, 0)])
    assert skinoct.analyse_trial(results, "no_epidermis_width_mm").differences["estimate"].item() == pytest.approx(
        -1, 0.01
    )
    with pytest.raises(skinoct.InputError, match="no epidermis"):
        edit(results, name, "anchor", frame=0, points=[(30, 100)])


def test_an_export_has_the_marks_with_their_statistics_and_rois(run, results, tmp_path, everything_in):
    assert run("stats", results, "--outlines", "lesion", "--measure", f"epidermis_um,{DEPTH}")[0] == 0
    own = skinoct.open_results(results).outlines.query("outline == 'lesion'")
    assert pd.read_csv(results / "stats/subjects.csv").query("measure == 'epidermis_um'")["value"].mean() == (
        pytest.approx(own["epidermis_um"].mean(), rel=1e-5)
    )
    out = tmp_path / "export"
    assert run("export", results, "--out", out, "--include", "rois")[0] == 0
    assert not [content for content in everything_in(out) if b"_baseline_" in content]
    ours, theirs = (
        pd.read_csv(folder / "stats/estimates.csv")[["estimate", "p_adjusted"]] for folder in (out, results)
    )
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-4)
    calipers, scans = pd.read_csv(out / "calipers.csv"), pd.read_csv(out / "measurements.csv")
    assert calipers["length_um"].tolist() == scans[DEPTH].tolist()
    assert len(pd.read_csv(out / "outlines.csv")) == 16
    (line,), (span,) = (ImagejRoi.fromfile(out / f"rois/S00001_{name}.zip") for name in ("calipers", "outlines"))
    assert (line.name, line.x1, 4 * (line.y2 - line.y1)) == ("depth", 49.5, calipers["length_um"][0])
    assert span.coordinates().tolist() == [[40, 0], [140, 0], [140, 200], [40, 200]]


def test_a_second_reading_of_choices_gets_kappa_and_one_of_calipers_a_bias(run, results, edit):
    Study(results).assign("Ann", 8)
    table, answers = skinoct.open_results(results).table, [0, 1, 2, 0, 2, 2, 2, 1]
    for name, answer, length_um in zip(table["scan"], answers, table[DEPTH], strict=True):
        edit(results, name, "accept")
        edit(results, name, "score", rater="Ann", name="grade", text=GRADES[answer])
        edit(results, name, "caliper", rater="Ann", name="depth", frame=0, points=[(9, 120), (9, 122 + length_um / 4)])
        edit(results, name, "accept", rater="Ann")
    (row,) = skinoct.analyse_agreement(results, "score_grade").table.itertuples()
    expected = [cohen_kappa_score(answers, np.arange(8) % 3, weights=weights) for weights in (None, "linear")]
    assert [row.same, row.kappa, row.weighted_kappa] == pytest.approx([0.75, *expected])
    assert skinoct.analyse_agreement(results, DEPTH).table["bias"].abs().tolist() == [8]
    status, printed, _ = run("agreement", results, "--measure", "score_grade")
    assert (status, "same answer in 75% of 8 scans" in printed) == (0, True)
