"""A study that was made in the app by each version of the results, of simulated scans, with its pictures left out.

It has a chosen folder and a dropped scan, a log with a missed visit, a calibration that was set for one scan, a removed
scan, edits, a second reading, a plan, an agreement report, an export's codes, and a file that waits. Never regenerate
these files: a new version gets a new folder.
"""

import errno
import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skinoct
from skinoct.study import batches, layout
from skinoct.study.results.publishing import state_of
from skinoct.study.state.store import Store
from skinoct.study.study import Study

STORED = Path(__file__).with_name("stored")


@pytest.fixture(params=["2", "3"])
def results(request, tmp_path, without_figures):
    shutil.unpack_archive(STORED / request.param / "app-study.zip", tmp_path / "moved")
    return tmp_path / "moved/results"


def read(path):
    return pd.read_csv(io.BytesIO(path.read_bytes()), dtype={"subject": str})


def test_its_tables_readings_and_codes_are_as_they_were(results, tmp_path):
    before = {name: read(results / name) for name in (layout.MEASUREMENTS, layout.FRAMES, layout.KEY)}
    agreement, estimates = read(results / "agreement/agreement.csv"), read(results / "stats/estimates.csv")
    for name in before:
        (results / name).unlink()
    skinoct.export_study(results, tmp_path / "export", mask_arms=True)
    for name, table in before.items():
        after, same = read(results / name), table.columns.difference(["flags", "reason"])
        pd.testing.assert_frame_equal(after[same], table[same], rtol=1e-4, check_dtype=False)
        for column in table.columns.difference(same):  # A later version may find more to say of a scan.
            for then, now in zip(table[column].fillna(""), after[column].fillna(""), strict=True):
                assert set(then.replace(";", "").split()) <= set(now.replace(";", "").split())
    assert skinoct.analyse_agreement(results).table["bias"].tolist() == pytest.approx(agreement["bias"].tolist(), 1e-4)
    sent = read(tmp_path / "export/stats/estimates.csv")["estimate"]
    assert abs(sent).tolist() == pytest.approx(abs(estimates["estimate"]).tolist(), 1e-4)


def test_its_reports_are_current_until_it_is_edited(results, edit, monkeypatch):
    summary, *_ = Study(results).state.summaries.values()
    monkeypatch.setattr("skinoct.columns.SIGNATURE", summary.signature)  # Other columns would be a change too.

    def states():
        return [state_of(Study(results).publish(), product) for product in ("stats", "agreement")]

    assert states() == ["current", "current"]
    edit(results, "2.png", "exclude", cause="motion")
    assert states() == ["stale", "stale"]


def test_the_app_carries_on_where_it_was(results):
    study = Study(results)
    scans = {scan.name: scan for scan in study.state.scans.values()}
    assert [visit["comment"] for visit in study.results().missed] == ["away"]
    assert [scans[name].origins()["spacing_um"] for name in ("0.png", "1.png")] == ["batch", "own"]
    assert (study.missing(), study.pending()) == ([], [])

    study.set_model()  # as the app asks to, if the model has changed since
    batches.choose(study, results.parent / "scans")
    batches.measure(study, {})
    study.measure_pending()
    rows = study.publish().table.set_index("scan")
    assert sorted(rows.index) == [*(f"{number}.png" for number in range(8)), "later.png"]
    assert rows["lateral_step_um"].to_dict() == dict.fromkeys(rows.index, 5) | {"1.png": 5.2}
    assert rows.loc["7.png", "subject"] == "003"
    assert (study.results().layers("4.png").dej == 80).all(), "the rater's reading is final"

    study.bring_back([scans["extra.png"].id])
    study.measure_pending()
    assert study.publish().rows["extra.png"]["review"] == "accepted"


def test_it_opens_where_nothing_can_be_written(results, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EROFS, "Read-only file system")

    before, files = read(results / layout.MEASUREMENTS), {path: path.stat().st_mtime_ns for path in results.rglob("*")}
    monkeypatch.setattr(Store, "is_writable", False)
    monkeypatch.setattr(Path, "replace", refuse)
    opened = skinoct.open_results(results)
    np.testing.assert_allclose(opened.table["epidermis_um"], before["epidermis_um"], rtol=1e-4)
    assert (opened.layers("0.png").dej == 85).all()
    assert {path: path.stat().st_mtime_ns for path in results.rglob("*")} == files


def test_layers_of_version_3_open():
    layers = skinoct.Layers.load(STORED / "3/layers.npz")
    assert (layers.dej[0].tolist(), layers.skin_doubted) == ([30, 31], True)
