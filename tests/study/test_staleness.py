"""Nothing stale is shown or downloaded as current, and a study can be repeated from its record."""

import io
import shutil
import zipfile
from dataclasses import replace

import pandas as pd
import pytest

import skinoct
from skinoct.errors import SkinoctWarning
from skinoct.study.options import ScanOptions
from skinoct.study.study import Study

ANALYSE, COMPARE = {"stated": {}, "answers": {}}, {"against": []}
FOLDERS = ("stats", "agreement", "to-send")
PACKAGE = {"include": [], "keep": [], "mask_arms": False}


@pytest.fixture(scope="module")
def trial(tmp_path_factory, edit):
    """A split-body trial, analysed, in which Ann has read every scan and drawn the first one's DEJ elsewhere."""
    folder, scanner = tmp_path_factory.mktemp("trial"), skinoct.Scanner((1, 200, 256), (4, 5, 45), surface_um=200)
    log = pd.read_csv(skinoct.simulate_study(folder / "in", "trial", 4, scanner=scanner), dtype=str)
    log.query("repeat == '1'")[["image", "subject", "side", "visit", "treatment"]].to_csv(
        folder / "in/log.csv", index=False
    )
    names = list(skinoct.measure_study(folder / "in/log.csv", folder / "results", skin="thin").scans)
    Study(folder / "results").assign("Ann")
    edit(folder / "results", names[0], "draw", rater="Ann", frame=0, points=[(0, 120), (256, 120)])
    for name in names[1:]:
        edit(folder / "results", name, "accept", rater="Ann")
    return folder


@pytest.fixture
def results(trial, tmp_path, without_figures):
    return shutil.copytree(trial, tmp_path / "study") / "results"


def stale(page):
    """Which of the statistics, the agreement and the package every route calls stale. No tables are published first."""
    with zipfile.ZipFile(io.BytesIO(page.get("analysis/files").content)) as archive:
        is_marked = "estimates.csv" not in archive.namelist()
    by_route = [page.get("plan").json()["report"] == "stale", "are stale" in page.get("analysis").text, is_marked]
    assert len(set(by_route)) == 1
    is_refused = page.get("package").status_code == 409
    assert is_refused != page.get("package/current").json()
    return is_marked, "is stale" in page.get("agreement").text, is_refused


def test_whatever_changes_a_product_marks_it_at_once(app, edit, results):
    page, (name, *_) = app(results), Study(results).results().scans
    codes = [scan["code"] for scan in page.get("readings").json()]
    log = (results.parent / "in/log.csv").read_text()

    def make_all():
        page.ask("analysis", **ANALYSE), page.ask("agreement", **COMPARE), page.ask("package", **PACKAGE)
        assert stale(page) == (False, False, False)
        assert not list(results.glob("*/STALE.txt"))

    make_all()
    page.study.publish(), page.ask("notices/clear"), page.log(log)
    assert stale(page) == (False, False, False), "none of that changes a number"
    edit(results, name, "reset", rater="Ann"), edit(results, name, "undo", rater="Ann")
    assert stale(page) == (False, True, True), "a reading that is not final is not in the statistics"
    for change in (
        lambda: page.ask("readings/final", codes=codes, rater="Ann"),
        lambda: page.log(log.replace(",000,", ",900,")),
        lambda: page.ask("removal", codes=codes[-1:]),
    ):
        make_all()
        change()
        assert stale(page) == (True, True, True)
        page.study.publish()
        assert (results / "to-send/STALE.txt").exists()
        page.log(log)
    page.ask("calibration", codes=codes[:1], texts={"skin": "auto"})
    page.study.publish()
    assert [(results / product / "STALE.txt").exists() for product in FOLDERS] == [True, True, True]


def test_scans_that_are_out_of_date_are_never_pooled(app, run, edit, results, tmp_path):
    page, (scan, *_) = app(results), Study(results).results().scans.values()
    page.ask("analysis", **ANALYSE)
    page.study.set_options([scan.id], ScanOptions((5.5, 5)))
    page.study.publish()
    for command in (("stats", results), ("stats", results / "measurements.csv"), ("agreement", results)):
        status, _, (*_, line) = run(*command, "--out", tmp_path / "refused")
        assert (status, scan.name in line, "measure them again" in line) == (2, True, True)
    with pytest.raises(skinoct.InputError, match="1 flagged out_of_date"):
        skinoct.analyse_trial(results)
    for route, body in (("analysis", ANALYSE), ("agreement", COMPARE)):
        assert "measure them again" in page.post(route, json=body).json()["error"]
    with pytest.warns(SkinoctWarning):
        export = skinoct.export_study(results, tmp_path / "export")
    assert ("out_of_date" in export.statistics.problem, (tmp_path / "export/stats").exists()) == (True, False)
    edit(results, scan.name, "exclude", cause="motion")
    assert run("stats", results)[0] == 0


def test_a_study_is_repeated_from_its_record_and_is_not_changed_by_that(run, edit, results, tmp_path):
    study = Study(results)
    removed, edited, recalibrated, *_ = study.results().scans.values()
    study.remove([removed.id])
    edit(results, edited.name, "draw", frame=0, points=[(0, 110), (256, 110)])
    study.set_options([recalibrated.id], ScanOptions((4.0, 5.2)))
    study.measure_pending()
    assert run("stats", results)[0] == 0
    before = {path: path.read_bytes() for path in results.rglob("*") if path.is_file()}

    status, printed, _ = run("repeat", results, "--out", tmp_path / "again", "--workers", 1)
    assert (status, "15 scan(s) and the statistics.\nThe numbers agree." in printed) == (0, True)
    assert {path: path.read_bytes() for path in results.rglob("*") if path.is_file()} == before
    assert (tmp_path / "again/measurements.csv").read_bytes() == (results / "measurements.csv").read_bytes()
    assert "not empty" in run("repeat", results, "--out", tmp_path / "again")[2][0]


def test_a_repeat_names_the_numbers_that_differ(run, study, tmp_path):
    study.measure()
    with Study(study.out).store.changing() as state:
        ((key, summary),) = state.summaries.items()
        state.summaries[key] = replace(summary, row=summary.row | {"epidermis_um": 50.0})
        state.set(model=replace(state.settings.model, sha256=state.settings.model.sha256[:12]))
    status, printed, _ = run("repeat", study.out, "--out", tmp_path / "again")
    assert (status, "a.tif: epidermis_um was 50, and is now" in printed, "earlier model" in printed) == (1, True, True)

    shutil.rmtree(study.inputs)
    status, printed, _ = run("repeat", study.out, "--out", tmp_path / "without")
    assert (status, "and is now 'failed'" in printed, "the file is gone" in printed) == (1, True, True)
