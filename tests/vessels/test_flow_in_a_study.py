import shutil

import pandas as pd
import pytest

import skinoct
from skinoct.study import batches
from skinoct.study.results import cache
from skinoct.study.study import Study
from skinoct.study.watching import PATIENCE_S, Arrivals

SPACING = {"PixelSpacing": [0.0044, 0.0044], "SpacingBetweenSlices": 0.05}


@pytest.fixture(scope="module")
def made(tubes):
    return tubes(shape=(4, 190, 220), angle_deg=(60, 120))


@pytest.fixture
def segmented(monkeypatch, made):
    """The true layers stand in for the model's. It lists the times that they were asked for."""
    calls = []
    monkeypatch.setattr(cache, "segment", lambda *given, **options: calls.append(1) or made.layers)
    return calls


@pytest.fixture
def export(tmp_path, write_dicom, made, segmented):
    def write(name):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        pixels = made.structure if "_S" in name else (1000 * made.flow.clip(0)).astype("uint16")
        return write_dicom(path, pixels, SOPInstanceUID="1.2.3", **SPACING)

    return write


def test_flow_that_comes_later_keeps_the_boundaries_and_the_edits(tmp_path, export, edit, segmented, made):
    out = tmp_path / "out"
    assert "vessel_density" not in skinoct.measure_study(export("in/Smith_S.dcm").parent, out).table
    edit(out, "Smith_S.dcm", "exclude", frame=0, text="blurred")
    export("in/Smith_D.dcm")
    (row,) = skinoct.measure_study(tmp_path / "in", out, level_at_um=300).table.itertuples()
    assert (row.scan, row.excluded_frames, row.flow_source, len(segmented)) == ("Smith_S.dcm", 1, "file", 1)
    assert row.vessel_density == pytest.approx(made.inside[1:].any(axis=1).mean(), rel=0.15)

    again = skinoct.measure_study(tmp_path / "in", out)
    assert (again.last_run.reused, again.last_run.remembered) == (1, ["--level-at-um 300"])
    profiles = again.profiles.set_index(["reference", "depth_um"])
    assert profiles.loc[("surface", 300), "level"] == pytest.approx(row.level_grey)
    page = (out / "report.html").read_text(encoding="utf-8")
    assert ('type="range"' in page, "simulated flow only" in page) == (True, True)
    assert "level_grey" not in skinoct.measure_study(tmp_path / "in", out, forget="level-at-um").table


def test_figures_follow_a_corrected_dej_into_a_coded_export(tmp_path, export, edit, made, everything_in):
    export("in/Smith_D.dcm")
    before = skinoct.measure_study(export("in/Smith_S.dcm"), tmp_path / "out").table.iloc[0]
    for frame, dej in enumerate(made.layers.dej):
        points = [(column, dej[column] + 10) for column in range(0, 220, 3)]
        edit(tmp_path / "out", "Smith_S.dcm", "draw", frame=frame, points=points)
    skinoct.export_study(tmp_path / "out", tmp_path / "sent")
    after, profiles = (pd.read_csv(tmp_path / "sent" / name) for name in ("measurements.csv", "profiles.csv"))
    assert after["plexus_under_dej_um"][0] == pytest.approx(before.plexus_under_dej_um - 44, abs=3)
    assert after["plexus_depth_um"][0] == pytest.approx(before.plexus_depth_um, abs=3)
    from_dej = profiles[profiles["reference"] == "dej"].set_index("depth_um")["vessel_density"]
    assert (from_dej > from_dej.max() / 2).idxmax() == pytest.approx(after["plexus_under_dej_um"][0], abs=10)
    assert "simulated flow only" in (tmp_path / "sent/methods.txt").read_text(encoding="utf-8")
    assert not any(b"Smith" in content for content in everything_in(tmp_path / "sent"))


def test_a_flow_file_that_has_changed_is_not_measured_under_the_old_record(tmp_path, export, edit, write_dicom, made):
    flow = export("in/a_D.dcm")
    skinoct.measure_study(export("in/a_S.dcm"), tmp_path / "out")
    write_dicom(flow, ~made.structure, **SPACING)
    edit(tmp_path / "out", "a_S.dcm", "accept")
    row = skinoct.open_results(tmp_path / "out").table.iloc[0]
    assert (row.flow_status, "changed" in row.flow_reason) == ("not_measurable", True)
    assert row.epidermis_um == pytest.approx(100, abs=0.1)
    export("in/a_D.dcm")
    assert skinoct.open_results(tmp_path / "out").table["flow_status"][0] == "ok"


def test_a_manifests_flow_column_moves_with_the_study(tmp_path, export, made):
    export("trial/a_S.dcm"), export("trial/angio.dcm")
    (tmp_path / "trial/log.csv").write_text("file,Flow,level\na_S.dcm,angio.dcm,high\n")
    table = skinoct.measure_study([tmp_path / "trial", tmp_path / "trial/log.csv"], tmp_path / "trial/out").table
    assert (table["level"].tolist(), "flow" in table) == (["high"], False)
    moved = shutil.move(tmp_path / "trial", tmp_path / "moved")
    assert skinoct.open_results(moved / "out").scan("a_S.dcm").flow.shape == made.flow.shape

    (moved / "log.csv").write_text("file,flow\na_S.dcm,absent.dcm\n")
    with pytest.raises(skinoct.InputError, match=r"row 2.*absent\.dcm does not exist"):
        skinoct.measure_study(moved / "log.csv", moved / "out")
    (moved / "log.csv").write_text("file,flow\na_S.dcm,12.5\n")
    assert skinoct.measure_study(moved / "log.csv", moved / "out").table["flow"].tolist() == ["12.5"]


def test_a_damaged_profile_is_made_again(tmp_path, export):
    before = skinoct.measure_study(export("a_S.dcm"), tmp_path / "out").profiles
    next((tmp_path / "out").rglob("profile.json")).write_text("{}")
    pd.testing.assert_frame_equal(skinoct.open_results(tmp_path / "out").profiles, before)


def test_a_watched_pair_is_one_scan_whichever_half_comes_first(tmp_path, export):
    arrivals = Arrivals(tmp_path, settle_s=1)

    def taken(*times):
        return [path.name for now in times for path in arrivals.settled(now)]

    export("a_D.dcm")
    assert taken(0, 2) == []
    export("a_S.dcm"), export("b_S.dcm")
    assert sorted(taken(3, 5)) == ["a_S.dcm", "b_S.dcm"]
    export("b_D.dcm")
    assert taken(6, 8, 8 + PATIENCE_S) == ["b_S.dcm"]


@pytest.mark.parametrize(
    ("drops", "log"),
    [
        ([["a_S.dcm", "a_D.dcm"]], ""),
        ([["a_S.dcm"], ["a_D.dcm"]], ""),
        ([["a_S.dcm"], ["a_S.dcm", "a_D.dcm"]], ""),
        ([["a_S.dcm", "angio.dcm"]], "file,flow\nC:\\scans\\a_S.dcm,C:\\scans\\angio.dcm\n"),
    ],
)
def test_dropped_halves_become_one_scan(tmp_path, export, drops, log):
    skinoct.measure_study(export("other_S.dcm").rename(tmp_path / "other.dcm"), tmp_path / "out")
    study = Study(tmp_path / "out")
    if log:
        batches.take_log(study, "log.csv", log.encode())
    for names in drops:
        for name in names:
            batches.keep(study, name, export(name))
        batches.measure(study, {})
        study.measure_pending()
    table = skinoct.open_results(tmp_path / "out").table.set_index("scan")
    assert table["flow_source"].to_dict() == {"other.dcm": "", "a_S.dcm": "file"}
