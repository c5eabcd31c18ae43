import shutil

import numpy as np
import pytest
from PIL import Image

import skinoct
from skinoct import Caliper, InputError, Outline, open_results
from skinoct.study.state.marks import Marks, Score
from skinoct.study.study import Study
from skinoct.workflows.repeating import repeat_study

INTACT, GRADE = Score("DEJ intact?", choices=("yes", "no")), Score("grade", "How inflamed?", lowest=0, highest=3)
MARKS = Marks(("lesion", "margin"), ("Tumour depth",), (INTACT, GRADE))
DEPTHS = ["caliper_tumour_depth_max_um", "caliper_tumour_depth_mean_um"]


@pytest.fixture
def marked(study):
    """A study of one volume of 3 x 200 x 400 pixels of 45 x 4 x 5 µm, with its names set."""
    study.measure()
    Study(study.out).declare(MARKS)
    return study


def test_marks_reach_the_tables_and_undo_takes_them_back(marked, table, tmp_path):
    marked.edit("a.tif", "outline", name="Lesion", points=[(300, 0), (100, 0)])
    for frame, row in ((0, 150), (2, 170)):
        marked.edit("a.tif", "caliper", name="tumour depth", frame=frame, points=[(50, 100), (50, row)])
    marked.edit("a.tif", "score", name="DEJ intact?", text="No")
    marked.edit("a.tif", "score", name="grade", text="2,5")
    row = marked.rows()["a.tif"]
    assert [row[name] for name in (*DEPTHS, "score_dej_intact", "score_grade")] == ["280", "240", "no", "2.5"]
    assert [row["length_um"] for row in table(marked.out / "calipers.csv")] == ["200", "280"]
    assert [row["outline"] for row in table(marked.out / "outlines.csv")] == ["lesion", "Everything else"]

    results = open_results(marked.out)
    result = results.result("a.tif")
    assert result.outlines == [Outline("lesion", columns=(100, 300))]
    assert result.calipers[1] == Caliper("Tumour depth", (50, 100), (50, 170), 2)
    alone = skinoct.summarise(results.scan("a.tif"), results.layers("a.tif"), within=result.outlines[0])
    numbers = alone.select_dtypes("number").columns
    np.testing.assert_allclose(results.outlines[numbers][:1], alone[numbers].astype(float))
    assert results.outlines["outline_area_mm2"].tolist() == pytest.approx([0.135, 0.135])
    assert [column.heading for column in results.mark_columns.values()][::3] == ["Tumour depth, greatest (µm)", "grade"]
    assert repeat_study(marked.out, tmp_path / "again") == (
        ["the measurements of 1 scan(s)", "2 outline(s)", "2 caliper(s)"],
        [],
    )

    marked.edit("a.tif", "exclude", frame=2, cause="motion")
    assert open_results(marked.out).table[DEPTHS].to_numpy().tolist() == [[200, 200]]
    for _ in range(6):
        marked.edit("a.tif", "undo")
    results = Study(marked.out).publish()
    assert (len(results.outlines), len(results.calipers), results.table["score_dej_intact"][0]) == (0, 0, "")
    assert results.table[[*DEPTHS, "score_grade"]].isna().all(axis=None)


def test_marks_follow_the_lines_and_outlast_the_file_and_the_cache(marked, tmp_path):
    marked.edit("a.tif", "outline", name="lesion", points=[(0, 0), (200, 0), (200, 1), (0, 1)])
    marked.edit("a.tif", "caliper", name="Tumour depth", frame=0, points=[(100, 150)])
    marked.edit("a.tif", "draw", boundary="surface", frame=0, points=[(0, 10), (400, 10)])
    marked.edit("a.tif", "draw", frame=0, points=[(0, 130), (400, 130)])
    before = Study(marked.out).publish()
    assert (before.table[DEPTHS[0]][0], before.outlines["epidermis_um"][0]) == (560, 480)

    key = before.result("a.tif").key
    marked.edit("a.tif", "score", name="grade", text="1")
    assert Study(marked.out).publish().result("a.tif").key == key, "a score has nothing measured again"
    shutil.rmtree(marked.out / "cache")
    (tmp_path / "in").rename(tmp_path / "away")
    after = open_results(marked.out)
    assert after.outlines.equals(before.outlines)
    assert after.calipers.equals(before.calipers)


def test_a_second_reader_starts_with_no_marks_and_both_readings_are_kept(marked):
    Study(marked.out).assign("RB")
    for rater, end, answer in (("", 200, "yes"), ("RB", 100, "no")):
        assert not Study(marked.out).results().reading(open_results(marked.out).scans["a.tif"].id, rater).outlines
        marked.edit("a.tif", "outline", rater=rater, name="lesion", points=[(0, 0), (end, 0)])
        marked.edit("a.tif", "score", rater=rater, name="DEJ intact?", text=answer)
    marked.edit("a.tif", "accept", rater="RB")
    results = open_results(marked.out)
    assert results.readings[["rater", "final", "score_dej_intact"]].to_numpy().tolist() == [
        ["automatic", False, ""],
        ["RA (first reading)", True, "yes"],
        ["RB", False, "no"],
    ]
    lesions = results.outline_readings.query("outline == 'lesion'")
    np.testing.assert_allclose(lesions["outline_width_mm"], [np.nan, 1, 0.5])
    assert lesions["epidermis_um"].iloc[0] == lesions["epidermis_um"].iloc[1] != lesions["epidermis_um"].iloc[2]


def test_a_declined_scan_takes_calipers_and_no_dej_without_a_surface(study):
    (study.inputs / "a.tif").unlink()
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (200, 400), np.uint8)).save(study.inputs / "nail.png")
    study.measure("--spacing-um", "4,5")
    Study(study.out).declare(MARKS)
    with pytest.raises(InputError, match="choose Surface and draw it first"):
        study.edit("nail.png", "draw", frame=0, points=[(0, 120), (400, 120)])
    with pytest.raises(InputError, match="no surface in that column"):
        study.edit("nail.png", "caliper", name="Tumour depth", frame=0, points=[(10, 120)])
    study.edit("nail.png", "caliper", name="Tumour depth", frame=0, points=[(10, 20), (10, 120)])
    row = study.rows()["nail.png"]
    assert (row["status"], row[DEPTHS[0]]) == ("not_measurable", "400")


def test_a_wound_has_a_width_and_an_area_and_is_no_gap_in_the_coverage(marked, small_scans):
    shutil.copy(small_scans / "AB_2026_s1.tif", marked.inputs / "healed.tif")
    before = marked.measure()["a.tif"]
    assert "no_epidermis_width_mm" not in before
    marked.edit("a.tif", "no_epidermis", frame=1, points=[(100, 0), (299.5, 0)])
    rows = marked.rows()
    assert [rows["a.tif"][f"no_epidermis_{name}"] for name in ("width_mm", "area_mm2")] == ["1", ""]
    assert rows["healed.tif"]["no_epidermis_width_mm"] == "", "nobody has looked at it"

    marked.edit("a.tif", "no_epidermis", from_above=True, points=[(100, 0), (300, 0), (300, 3), (100, 3)])
    marked.edit("healed.tif", "accept")
    rows = marked.rows()
    assert [rows[name]["no_epidermis_area_mm2"] for name in rows] == ["0.135", "0"]
    assert (rows["a.tif"]["status"], rows["a.tif"]["dej_lost_mm"]) == (before["status"], "0")
    assert float(rows["a.tif"]["coverage"]) > 0.95
    assert rows["a.tif"]["surface_coverage"] == before["surface_coverage"]

    marked.edit("a.tif", "erase", frame=0, last_frame=2, points=[(200, 0), (400, 0)])
    row = marked.rows()["a.tif"]
    assert (row["no_epidermis_width_mm"], float(row["coverage"])) == ("0.5", pytest.approx(1 / 3, abs=0.02))


def test_a_range_is_one_edit_and_an_exclusion_is_never_lifted_by_mistake(marked):
    def excluded():
        return set(open_results(marked.out).result("a.tif").review.excluded)

    marked.edit("a.tif", "exclude", frame=1, last_frame=2, cause="motion")
    marked.edit("a.tif", "exclude", cause="wrong site")
    for action in ("include", "exclude"):
        with pytest.raises(InputError, match="the whole scan is excluded"):
            marked.edit("a.tif", action, frame=0, cause="motion")
    marked.edit("a.tif", "include")
    with pytest.raises(InputError, match="the scan is not excluded"):
        marked.edit("a.tif", "include")
    assert excluded() == {1, 2}
    for _ in range(3):
        marked.edit("a.tif", "undo")
    assert excluded() == set()
    for details, words in (({"last_frame": 3}, "no frame 3"), ({"last_frame": 0}, "first frame, and then")):
        with pytest.raises(InputError, match=words):
            marked.edit("a.tif", "exclude", frame=1, cause="motion", **details)


def test_a_stroke_that_touches_another_line_is_kept_on_its_own_side(marked):
    surface = open_results(marked.out).layers("a.tif").surface[1]
    marked.edit("a.tif", "draw", frame=1, points=[(0, 140), (180, 140), (200, 0), (220, 140), (400, 140)])
    dej = open_results(marked.out).layers("a.tif").dej[1]
    assert (dej[100], dej[300], dej[200]) == (140, 140, pytest.approx(surface[200], abs=0.2))
    with pytest.raises(InputError, match="across another boundary"):
        marked.edit("a.tif", "draw", frame=1, points=[(0, 1), (400, 1)])


def test_only_declared_names_are_taken_and_one_in_use_stays(marked):
    for action, details, words in (
        ("outline", {"name": "plaque", "points": [(0, 0), (9, 0)]}, "no outline called 'plaque'"),
        ("outline", {"name": "lesion", "points": [(0, 0), (9, 0), (5, 0.2)]}, "holds no A-scan"),
        ("caliper", {"name": "Tumour depth", "frame": 0, "points": [(5, 5), (5, 5)]}, "ends must differ"),
        ("score", {"name": "grade", "text": "4"}, "a number from 0 up to 3"),
        ("score", {"name": "DEJ intact?", "text": "maybe"}, "one of yes, no"),
        ("remove_mark", {"mark": "1"}, "removed already"),
    ):
        with pytest.raises(InputError, match=words):
            marked.edit("a.tif", action, **details)
    study = Study(marked.out)
    marked.edit("a.tif", "score", name="grade", text="3")
    for marks, words in (
        (Marks(scores=(INTACT,)), "'grade' is in use"),
        (Marks(scores=(Score("grade", highest=2),)), "'grade' is in use"),
        (Marks(calipers=("a b", "A-b")), "too alike"),
        (Marks(outlines=("everything else",)), "measured by itself"),
        (Marks(scores=(Score("a", choices=("yes", "Yes")),)), "different choices"),
        (Marks(outlines=tuple(map(str, range(21)))), "up to 20"),
    ):
        with pytest.raises(InputError, match=words):
            study.declare(marks)
    stamp = study.results().stamp("stats")
    study.declare(Marks(scores=(GRADE,)))
    assert not study.results().is_current("stats", stamp)
    assert not (study.publish().folder / "outlines.csv").exists()
