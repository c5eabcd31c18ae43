"""A scan keeps its identity, its calibration and its numbers, whichever way it comes and wherever its file goes."""

import shutil

import numpy as np
import pytest
from PIL import Image

import skinoct
from skinoct.study import watching
from skinoct.study.options import StudyOptions
from skinoct.study.study import Study

LOG = "file,subject,spacing_um\n"


def steps(rows):
    return {name: row["depth_step_um"] for name, row in rows.items()}


def test_scans_that_moved_away_from_their_study_are_found_in_their_new_folder(page, picture, tmp_path):
    picture("in/week 1/arm.png", 0), picture("in/week 2/arm.png", 1)
    before = page.add(tmp_path / "in", spacing_um="4 x 5")
    code = page.code("week 1/arm.png")
    (tmp_path / "in").rename(tmp_path / "archive")
    (tmp_path / "archive/week 2/arm.png").rename(tmp_path / "archive/renamed.png")
    picture("archive/stranger.png", 2)
    assert "Scans screen" in page.get(f"scans/{code}/frames/0/plain").json()["error"]
    assert page.get("intake").json()["missing"] == list(before)

    assert len(page.ask("locate", folder=str(tmp_path / "archive"))) == 2
    assert page.get("intake").json()["missing"] == []
    assert page.get(f"scans/{code}/frames/0/plain").is_success
    assert list(page.rows().values()) == list(before.values()), "the same numbers, and no other scan"


def test_dropped_files_that_wait_are_measured_after_the_study_has_moved(page, app, picture, tmp_path):
    page.drop(picture("a.png", 0))
    page.ask("batch/measure", texts={"spacing_um": "4 x 5"}, stack=False)
    page.drop(picture("b.png", 1))
    moved = app(page.study.folder.rename(tmp_path / "elsewhere"))
    assert steps(moved.measure(spacing_um="4.4 x 5")) == {"a.png": 4, "b.png": 4.4}


def test_a_log_needs_no_pixels_and_a_scan_that_was_out_of_reach_keeps_its_own_calibration(page, picture, tmp_path):
    picture("drive/a.png", 0), picture("drive/b.png", 1), picture("other/c.png", 2)
    page.add(tmp_path / "drive", spacing_um="4 x 5")
    before = page.add(tmp_path / "other", spacing_um="4.5 x 5")
    (tmp_path / "drive").rename(tmp_path / "unplugged")
    page.log(LOG + "a.png,1,\nb.png,2,3.6 x 5\nc.png,3,\n")
    away = page.rows()
    assert [row["epidermis_um"] for row in away.values()] == [row["epidermis_um"] for row in before.values()]
    assert ["out_of_date" in row["flags"] for row in away.values()] == [False, True, False]
    assert page.study.results().table["subject"].tolist() == ["1", "2", "3"]
    assert "changed since they were measured: 1." in page.get("plan").json()["cautions"][0]
    (tmp_path / "unplugged").rename(tmp_path / "drive")
    assert steps(page.rows()) == {"a.png": 4, "b.png": 3.6, "c.png": 4.5}


def test_a_folder_that_is_chosen_again_gives_only_what_is_new(page, picture, tmp_path):
    for number, name in enumerate(["kept", "removed", "rescanned", "deleted"]):
        picture(f"in/{name}.png", number)
    page.add(tmp_path / "in", spacing_um="4 x 5")
    page.ask("removal", codes=[page.code("removed.png")])
    picture("in/rescanned.png", 4), picture("in/new.png", 5), (tmp_path / "in/deleted.png").unlink()

    page.ask("batch/folder", folder=str(tmp_path / "in"))
    batch = page.get("batch").json()
    assert (batch["scans"], batch["known"], batch["kinds"][0]["name"]) == (2, 2, "new.png")
    rows = page.measure(spacing_um="4.4 x 5")
    assert steps(rows) == {"kept.png": 4, "rescanned.png": 4.4, "deleted.png": 4, "new.png": 4.4}
    intake = page.get("intake").json()
    said = {"removed.png": "was removed", "rescanned.png": "has changed", "deleted.png": "no longer in its folder"}
    assert {name: said[name] in notice for name, notice in intake["notices"].items()} == dict.fromkeys(said, True)

    page.ask("removal", codes=[scan["code"] for scan in intake["removed"]], undo=True)
    assert steps(page.rows())["removed.png"] == 4


def test_folders_that_were_volumes_stay_volumes_wherever_they_go(page, run, picture, tmp_path):
    for frame in range(2):
        picture(f"in/arm/{frame}.png", 0, frame)
    page.ask("batch/folder", folder=str(tmp_path / "in"))
    page.ask("batch/measure", texts={"spacing_um": "4 x 5 x 45"}, stack=True)
    picture("in/leg.png", 1)
    assert {name: row["frames"] for name, row in page.add(tmp_path / "in").items()} == {"arm": 2, "leg.png": 1}
    assert "2 already measured" in run("measure", tmp_path / "in", "--out", page.study.folder)[1]

    code = page.code("arm")
    (tmp_path / "in/arm").rename(tmp_path / "in/forearm")
    assert page.ask("locate", folder=str(tmp_path / "in")) == ["forearm"]
    copied = page.add(shutil.copytree(tmp_path / "in", tmp_path / "archive"))
    assert ({name: row["frames"] for name, row in copied.items()}, page.code("forearm")) == (
        {"forearm": 2, "leg.png": 1},
        code,
    )


@pytest.mark.parametrize("route", ["command", "manifest", "drop", "watch", "renamed"])
def test_a_removed_scan_stays_removed_by_every_route(page, run, picture, tmp_path, route):
    file, out = picture("in/a.png", 0), page.study.folder
    picture("in/b.png", 1)
    page.add(tmp_path / "in", spacing_um="4 x 5")
    assert run("remove", out, "a.png")[0] == 0
    (tmp_path / "log.csv").write_text("file\nin/a.png\nin/b.png\n")
    if route == "renamed":
        file.rename(file.with_name("c.png"))
    if route == "drop":
        page.drop(file)
        page.measure()
    elif route == "watch":
        watched(page.study, tmp_path / "in")
    else:
        assert (
            "Removed earlier"
            in run("measure", tmp_path / ("log.csv" if route == "manifest" else "in"), "--out", out)[1]
        )
    assert list(page.rows()) == ["b.png"]
    assert run("remove", out, "a.png", "--undo")[0] == 0
    assert steps(page.rows()) == {"a.png": 4, "b.png": 4}


def test_what_was_set_for_a_scan_outranks_its_row_and_each_source_is_shown(page, run, picture, tmp_path):
    picture("in/a.png", 0), picture("in/b.png", 1), picture("in/c.png", 2)
    page.add(tmp_path / "in", spacing_um="4 x 5", depth="optical")
    page.log(LOG + "a.png,1,3.6 x 5\nb.png,2,3.6 x 5\n")
    page.ask("calibration", codes=[page.code("a.png")], texts={"spacing_um": "4.8 x 5"})
    picture("in/d.png", 3)
    assert steps(page.add(tmp_path / "in")) == {"a.png": 4.8, "b.png": 3.6, "c.png": 4, "d.png": 4}
    origins = [page.get(f"scans/{page.code(f'{name}.png')}").json()["calibration"]["origins"] for name in "abc"]
    assert origins == [{"spacing_um": origin, "depth": "batch"} for origin in ("own", "listed", "batch")]

    printed = run("measure", tmp_path / "in", "--spacing-um", "4.2,5", "--out", page.study.folder)[1]
    assert "set for a scan in the app come first: a.png" in printed
    page.ask("calibration", codes=[page.code("c.png")], texts={"depth": ""})
    assert steps(rows := page.rows()) == {"a.png": 4.8, "b.png": 3.6, "c.png": 4.2, "d.png": 4.2}
    assert rows["c.png"]["depth_basis"] == "as_stated"


def test_the_app_and_the_commands_share_their_calibration(page, run, picture, tmp_path):
    page.drop(picture("dropped.png", 0))
    page.measure(spacing_um="4.4 x 5", level_at_um="200")
    run("measure", picture("in/named.png", 1), "--out", page.study.folder)
    picture("exports/watched.png", 2)
    watched(page.study, tmp_path / "exports")
    assert [(row["depth_step_um"], row["level_at_um"]) for row in page.rows().values()] == [(4.4, 200)] * 3
    run("measure", tmp_path / "in", "--depth", "optical", "--out", page.study.folder)
    assert [row["depth_basis"] for row in page.rows().values()] == ["optical", "optical", "as_stated"]
    run("measure", "--depth", "optical", "--out", page.study.folder)
    assert {row["depth_basis"] for row in page.rows().values()} == {"optical"}


def test_a_correction_for_one_scanner_leaves_anothers_calibration_alone(page, run, picture, tmp_path):
    page.add(picture("first/a.png", 0).parent, spacing_um="4 x 5")
    page.add(picture("second/b.png", 1).parent, spacing_um="3.6 x 5")
    for name, number, spacing in (("like a.png", 2, "4 x 5"), ("like b.png", 3, "3.6 x 5")):
        page.drop(picture(name, number))
        page.measure(spacing_um=spacing)
    for change, step in ((["--spacing-um", "4.4,5"], 4.4), (["--forget", "all"], None)):
        run("measure", tmp_path / "first", *change, "--out", page.study.folder)
        assert steps(page.rows()) == {"a.png": step, "b.png": 3.6, "like a.png": step, "like b.png": 3.6}


def test_each_size_of_picture_is_asked_about_and_starts_from_its_own_answers(page, picture, tmp_path):
    picture("in/a.png", 0), picture("in/b.png", 1, width=300)
    page.ask("batch/folder", folder=str(tmp_path / "in"))
    first = page.get("batch").json()
    assert (first["scans"], first["later"], first["kinds"][0]["name"]) == (1, 1, "a.png")
    assert steps(page.measure(spacing_um="4 x 5", depth="optical")) == {"a.png": 4}
    second = page.get("batch").json()
    assert (second["kinds"][0]["name"], second["answer"]["spacing_um"], second["answer"]["depth"]) == ("b.png", "", "")
    rows = page.measure(spacing_um="4.4 x 5")
    assert (steps(rows), rows["b.png"]["depth_basis"]) == ({"a.png": 4, "b.png": 4.4}, "as_stated")

    page.drop(picture("c.png", 2))
    assert [page.get("batch").json()["answer"][name] for name in ("spacing_um", "depth")] == ["4,5", "optical"]


def test_a_row_is_not_matched_to_a_file_of_its_name_in_another_folder(page, picture, tmp_path):
    picture("trial/baseline/S02/arm.png", 0)
    page.add(tmp_path / "trial", spacing_um="4 x 5")
    page.log("file,visit\nweek4/S02/arm.png,week 4\n")
    assert [row["state"] for row in page.get("log").json()["rows"]] == ["no_scan"]
    picture("trial/week4/S02/arm.png", 1)
    page.add(tmp_path / "trial")
    assert page.study.results().table["visit"].tolist() == ["", "week 4"]


def test_files_whose_names_are_swapped_take_each_others_rows_and_keep_their_edits(page, edit, picture, tmp_path):
    files = picture("in/a.png", 0), picture("in/b.png", 1), picture("in/c.png", 2)
    page.log(LOG + "a.png,1,\nb.png,2,\nc.png,3,\n")
    before = page.add(tmp_path / "in", spacing_um="4 x 5")
    edit(page.study.folder, "a.png", "accept")
    for old, new in zip([files[2], files[0], files[1], files[2]], "dcab", strict=True):
        old.rename(old.with_stem(new))
    after, table = page.add(tmp_path / "in"), page.study.results().table
    assert dict(zip(table["scan"], table["subject"], strict=True)) == {"a.png": "1", "b.png": "2", "d.png": "3"}
    assert (after["b.png"]["epidermis_um"], after["b.png"]["review"]) == (before["a.png"]["epidermis_um"], "accepted")


def test_a_scan_that_is_renamed_to_make_way_for_a_rescan_is_found_among_many_new_files(page, edit, picture, tmp_path):
    page.add((file := picture("in/a.png", 0)).parent, spacing_um="4 x 5")
    edit(page.study.folder, "a.png", "accept")
    file.rename(file.with_name("first try.png"))
    for number, name in enumerate("abcde", 1):
        picture(f"in/{name}.png", number)
    rows = page.add(tmp_path / "in", spacing_um="4.4 x 5")
    assert steps(rows) == {"first try.png": 4} | {f"{name}.png": 4.4 for name in "abcde"}
    assert [name for name, row in rows.items() if row["review"] == "accepted"] == ["first try.png"]


@pytest.mark.parametrize("route", ["app", "manifest", "pattern"])
def test_a_copy_under_another_visit_leaves_the_first_its_scan_and_any_other_copy_is_a_move(
    page, run, picture, tmp_path, route
):
    picture("trial/1/arm.png", 0)
    if route == "app":
        page.log("file,visit\n1/arm.png,1\n2/arm.png,2\n")

    def visits_after(folder):
        (log := tmp_path / folder / "log.csv").write_text(f"file,visit\narm.png,{folder[-1]}\n")
        if route == "app":
            page.add(log.parent)
        else:
            given = [log] if route == "manifest" else [log.with_name("arm.png"), "--pattern", "{visit}/*"]
            assert run("measure", *given, "--out", page.study.folder)[0] == 0
        table = page.study.results().table
        return table["visit"].tolist(), (table["duplicate_of"] != "").sum()

    assert visits_after("trial/1") == (["1"], 0)
    shutil.copytree(tmp_path / "trial", tmp_path / "archive")
    assert visits_after("archive/1") == (["1"], 0)
    shutil.copytree(tmp_path / "archive/1", tmp_path / "archive/2")
    assert visits_after("archive/2") == (["1", "2"], 1)


def test_a_commands_log_of_a_few_scans_leaves_the_apps_log_of_the_others(page, run, picture, tmp_path):
    picture("in/a.png", 0), picture("in/b.png", 1)
    page.log(LOG + "a.png,1,\nb.png,2,\n")
    page.add(tmp_path / "in", spacing_um="4 x 5")
    (tmp_path / "in/late.csv").write_text(LOG + "b.png,3,\n")
    run("measure", tmp_path / "in/late.csv", "--out", page.study.folder)
    assert page.study.results().table["subject"].tolist() == ["1", "3"]


def test_a_scan_whose_row_is_deleted_is_left_out_until_the_row_is_back(run, edit, picture, tmp_path):
    picture("a.png", 0), picture("b.png", 1)

    def measured(*rows):
        (tmp_path / "log.csv").write_text(LOG + "\n".join(rows))
        rows = skinoct.measure_study(tmp_path / "log.csv", tmp_path / "out", (4, 5)).rows
        return {name: row["review"] for name, row in rows.items()}

    measured("a.png,1,", "b.png,2,")
    edit(tmp_path / "out", "a.png", "accept")
    assert measured("b.png,2,") == {"b.png": "automatic"}
    assert measured("b.png,2,", "a.png,1,") == {"a.png": "accepted", "b.png": "automatic"}


def test_the_rows_that_are_shown_as_matched_are_in_the_tables_even_after_cancel(page, picture, tmp_path):
    picture("in/a.png", 0)
    page.add(tmp_path / "in", spacing_um="4 x 5")
    page.drop(picture("b.png", 1))
    page.ask("batch/measure", texts={}, stack=False)
    page.log(LOG + "a.png,1,\nb.png,2,\n")
    page.ask("job", paused=True), page.ask("job/discard")
    assert [row["state"] for row in page.get("log").json()["rows"]] == ["matched", "no_scan"]
    assert page.study.results().table["subject"].tolist() == ["1"]


def test_a_file_that_only_shares_a_name_takes_nothing_from_the_first(run, table, small_scans, tmp_path):
    for visit in (1, 2):
        (tmp_path / f"visit{visit}").mkdir()
        shutil.copy(small_scans / f"AB_2026_s{visit}.tif", tmp_path / f"visit{visit}/scan.tif")
    (tmp_path / "visit1/log.csv").write_text(LOG + "scan.tif,001,3.3 x 5\n")
    for given in ("visit1/log.csv", "visit2"):
        run("measure", tmp_path / given, "--out", tmp_path / "out")
    rows = table(tmp_path / "out/measurements.csv")
    assert [(row["subject"], row["depth_step_um"]) for row in rows] == [("001", "3.3"), ("", "4")]


def watched(study, folder):
    watching.prepare(folder, study.folder, StudyOptions())
    arrivals = watching.Arrivals(folder, settle_s=1)
    for now in (0, 2):
        watching.take_arrivals(study, folder, arrivals, StudyOptions(), now)


def test_a_scanner_that_reuses_a_name_adds_a_scan_which_is_followed_and_finds_its_row(page, edit, picture, tmp_path):
    page.session.watching = True
    page.add(picture("exports/scan.png", 0).parent, spacing_um="4 x 5")
    edit(page.study.folder, "scan.png", "accept")
    (first,) = page.rows().values()
    page.log(LOG + "scan.png,1,\nlater.png,3,4.4 x 5\n")
    for number, name in ((1, "scan.png"), (2, "later.png")):
        picture(f"exports/{name}", number)
        watched(page.study, tmp_path / "exports")
        assert page.code(list(page.rows())[-1]) == page.get("live").json()["newest"]
    assert steps(rows := page.rows()) == {"scan.png": 4, "scan.png (2)": 4, "later.png": 4.4}
    assert (rows["scan.png"], rows["scan.png (2)"]["review"]) == (first, "automatic")
    assert page.study.results().table["subject"].tolist() == ["1", "", "3"]


@pytest.mark.parametrize("find_again", [False, True])
def test_lines_that_were_accepted_at_another_pixel_size_are_flagged_or_found_again(
    page, edit, picture, tmp_path, find_again
):
    page.add((file := picture("in/a.png", 0)).parent, spacing_um="6 x 5")
    edit(page.study.folder, "a.png", "accept")
    page.ask("calibration", codes=[page.code("a.png")], texts={"spacing_um": "4 x 5"}, find_again=find_again)
    fresh = skinoct.measure_study(file, tmp_path / "fresh", (4, 5)).rows["a.png"]["epidermis_um"]
    if not find_again:
        row = page.rows()["a.png"]
        assert (row["status"], "lines_at_old_scale" in row["flags"]) == ("flagged", True)
        edit(page.study.folder, "a.png", "reset")
    row = page.rows()["a.png"]
    assert (row["epidermis_um"], "lines_at_old_scale" in row["flags"]) == (fresh, False)


def test_a_dropped_raw_file_is_described_or_discarded(page, picture, tmp_path):
    pixels = np.asarray(Image.open(picture("a.png", 0)))
    pixels.tofile(tmp_path / "b.raw")
    page.drop(tmp_path / "b.raw")
    assert page.get("batch").json()["raw"]
    assert "shape" in page.post("batch/measure", json={"texts": {}, "stack": False}).json()["error"]
    page.ask("batch/discard")
    assert (page.get("batch").json(), list(page.study.folder.rglob("*.raw"))) == (None, [])

    page.drop(tmp_path / "b.raw"), page.drop(tmp_path / "a.png")
    page.measure(spacing_um="4 x 5")
    layout = {"dtype": str(pixels.dtype), "axes": "depth,lateral", "spacing_um": "4 x 5"}
    assert page.measure(shape="100 x 100", **layout)["b.raw"]["status"] == "failed"
    page.ask("calibration", codes=[page.code("b.raw")], texts={"shape": "{} x {}".format(*pixels.shape)})
    assert (rows := page.rows())["b.raw"]["epidermis_um"] == pytest.approx(rows["a.png"]["epidermis_um"], abs=0.01)


def test_the_cache_can_be_deleted_and_is_pruned(study, tmp_path):
    study.measure()
    study.edit("a.tif", "draw", frame=1, points=[(0, 120), (400, 120)])
    before, frames = study.rows(), (study.out / "frames.csv").read_bytes()
    shutil.rmtree(study.out / "cache")
    assert (study.rows(), (study.out / "frames.csv").read_bytes()) == (before, frames)
    assert (Study(study.out).results().layers("a.tif").dej[1] == 120).all()
    study.measure("--depth", "optical")
    study.edit("a.tif", "exclude", frame=0, cause="motion")
    study.rows()
    assert (len(list(study.out.glob("cache/*"))), len(list(study.out.glob("cache/*/*/")))) == (1, 1)


def test_two_scans_that_had_one_row_in_turn_do_not_both_come_back_with_it(page, picture, tmp_path):
    page.log(LOG + "arm.png,P1,4 x 5\n")
    codes = []
    for number in (0, 1):
        (name,) = page.add(picture(f"try {number}/arm.png", number).parent)
        codes.append(page.code(name))
        page.ask("removal", codes=codes[-1:])
    page.ask("removal", codes=codes, undo=True)
    assert list(page.study.results().table["subject"]) == ["P1", ""]
