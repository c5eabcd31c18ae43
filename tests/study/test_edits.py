import shutil

import pytest

from skinoct import InputError, open_results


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


def test_a_copy_under_a_scans_old_name_does_not_share_its_edits(study, tmp_path):
    study.measure()
    study.edit("a.tif", "accept")
    (tmp_path / "in/a.tif").rename(tmp_path / "in/b.tif")
    study.measure()
    shutil.copy(tmp_path / "in/b.tif", tmp_path / "in/a.tif")
    study.measure()
    study.edit("a.tif", "exclude", cause="duplicate")
    rows = study.rows()
    assert (rows["a.tif"]["status"], rows["b.tif"]["review"]) == ("excluded", "accepted")
    assert rows["b.tif"]["status"] != "excluded"


def test_a_region_can_be_taken_away_and_brought_back(study):
    def regions():
        return list(open_results(study.out).result("a.tif").review.rois)

    study.measure()
    study.edit("a.tif", "roi", frame=0, points=[(10, 60), (50, 100)])
    study.edit("a.tif", "remove_roi", roi=1)
    assert regions() == []
    study.edit("a.tif", "undo")
    assert regions() == [1]
