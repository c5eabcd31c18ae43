"""Learning from a study's corrections, through the app's routes."""

from functools import partial

import pytest

import skinoct
from skinoct.simulation import Scanner
from skinoct.workflows import labelled


@pytest.fixture
def results(tmp_path, edit):
    """Two of its three scans are accepted."""
    manifest = skinoct.simulate_study(tmp_path / "study/in", count=3, scanner=Scanner((1, 160, 256), surface_um=250))
    found = skinoct.measure_study(manifest, tmp_path / "study/results", workers=1, skin="thin")
    for name in list(found.scans)[:2]:
        edit(found.folder, name, "accept")
    return found.folder


def finished(page, until):
    until(lambda: not page.get("learning").json()["job"]["is_running"])
    return page.get("learning").json()["job"]


def test_a_learned_model_is_shown_then_used_and_moves_with_its_study(app, results, until, monkeypatch, tmp_path):
    monkeypatch.setattr(labelled, "train", partial(labelled.train, settings={"updates": 2}))
    page = app(results)
    page.ask("learning")
    job = finished(page, until)
    assert (job["problem"], job["verdict"][-1].endswith("simulated_2.tif.")) == ("", True)
    assert "<img" in page.get("learning/report").text
    assert {row["landmarks"] for row in page.rows().values()} == {"traced"}

    page.ask("learning/use")
    assert page.get("learning").json()["in_use"]
    assert {row["landmarks"] for row in page.rows().values()} == {"labelled"}
    moved = (tmp_path / "study").rename(tmp_path / "moved")
    assert skinoct.measure_study(moved / "in/manifest.csv", moved / "results", workers=1).table["landmarks"][2] == (
        "labelled"
    )


def test_a_cancelled_job_leaves_no_model(app, results, until):
    page = app(results)
    page.ask("learning"), page.ask("learning/cancel")
    job = finished(page, until)
    assert (job["problem"], job["verdict"], list(results.glob("models/*"))) == ("", [], [])
    assert page.post("learning/use").status_code == 404


def test_without_corrections_or_the_extra_it_says_what_is_needed(app, study, until, monkeypatch):
    study.measure()
    page = app(study.out)
    page.ask("learning")
    assert "Review screen" in finished(page, until)["problem"]
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert "[train]" in page.get("learning").json()["missing"]
