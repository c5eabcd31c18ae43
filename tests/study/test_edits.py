import shutil

import pytest

from skinoct import InputError
from skinoct.study.review import reviewing
from skinoct.study.review.workspace import Workspace


@pytest.fixture
def study(run, table, small_scans, tmp_path):
    """Measures `tmp_path/in`, which starts with a.tif, and edits it as the app would."""
    (tmp_path / "in").mkdir()
    shutil.copy(small_scans / "AB_2026_s0.tif", tmp_path / "in/a.tif")

    class Study:
        def measure(self):
            run("measure", tmp_path / "in", "--out", tmp_path / "out")
            return self.rows()

        def rows(self):
            Workspace(tmp_path / "out").save()
            return {row["scan"]: row for row in table(tmp_path / "out/measurements.csv")}

        def edit(self, name, action, **details):
            workspace = Workspace(tmp_path / "out")
            (item,) = (each for each in workspace.items().values() if each.name == name)
            version = reviewing.version_of(workspace.result(item.record))
            reviewing.apply(workspace, item, reviewing.EditRequest(version=version, action=action, who="RA", **details))

    return Study()


def test_excluding_either_of_two_copies_leaves_the_other_counting(study, tmp_path):
    shutil.copy(tmp_path / "in/a.tif", tmp_path / "in/a (1).tif")
    study.measure()
    study.edit("a.tif", "exclude", text="a copy")
    kept = study.rows()["a (1).tif"]
    assert (kept["duplicate_of"], kept["status"] == "excluded") == ("", False)
    with pytest.raises(InputError, match="include it"):
        study.edit("a.tif", "accept")
    (tmp_path / "in/a.tif").unlink()
    assert study.measure()["a (1).tif"] == kept


def test_a_renamed_scan_keeps_its_edits_run_after_run(study, tmp_path):
    study.measure()
    for frame in range(3):
        study.edit("a.tif", "accept", frame=frame)
        assert study.rows()["a.tif"]["review"] == ("accepted" if frame == 2 else "partly_accepted")
    (tmp_path / "in/a.tif").rename(tmp_path / "in/b.tif")
    assert [study.measure()["b.tif"]["review"] for _ in range(2)] == ["accepted"] * 2


def test_an_edit_whose_original_has_gone_still_gives_its_thickness(study, tmp_path):
    study.measure()
    study.edit("a.tif", "erase", frame=1, points=[(0, 0), (400, 0)])
    study.edit("a.tif", "draw", frame=1, points=[(0, 120), (400, 120)])
    (tmp_path / "in").rename(tmp_path / "away")
    without = study.rows()["a.tif"]
    (tmp_path / "away").rename(tmp_path / "in")
    whole = study.rows()["a.tif"]
    assert ("no_original" in without["flags"], "no_original" in whole["flags"]) == (True, False)
    assert (without["epidermis_um"], without["dermis_grey_slope_per_mm"]) == (whole["epidermis_um"], "")
    assert float(whole["coverage"]) > 0.9, "a DEJ drawn in an erased span gets its surface back"
