import http.client
import random
import re
import shutil
import threading

import httpx
import numpy as np
import pytest

import skinoct
from skinoct.study.results import load_layers, open_results
from skinoct.study.results.labelled import reviewed_frames
from skinoct.study.study import Study

FIRST, SECOND, CUT = "AB_2026_s0.tif", "AB_2026_s1.tif", "AB_2026_cut.tif"


def test_only_its_own_page_is_answered_and_only_about_its_own_scans(serve, study):
    server = serve("review", study / "results")
    code, port = server.codes()[0], int(server.origin.rsplit(":")[-1])
    plain = httpx.Client(base_url=server.origin, trust_env=False)
    assert plain.get(server.address).status_code == plain.get(f"/static/{server.token}/main.js").status_code == 200
    for path in ("/", "/?token=wrong", "/api/queue", f"/api/scans/{code}/frames/0/plain", "/static/x/main.js"):
        assert plain.get(path).status_code == 403
    for path in ("folders", "studies", "table", "workbook", "package"):
        assert plain.get(f"/api/{path}").status_code == 403
        assert server.get(path, headers={"origin": "null"}).status_code == 403
    for path in ("studies", "batch/folder", "removal", "quit"):
        assert plain.post(f"/api/{path}", json={}).status_code == 403
    for header in ({"origin": "http://example.org"}, {"origin": "null"}, {"host": f"example.org:{port}"}):
        assert server.get("queue", headers=header).status_code == 403
        assert server.post(f"scans/{code}/edits", json={}, headers=header).status_code == 403
    for path in (f"/static/{server.token}/../server.py", "/api/scans/..%2F..%2Flog.csv", f"/api/scans/{code}/frames/3"):
        connection = http.client.HTTPConnection("127.0.0.1", port)  # It sends a path as it is.
        connection.request("GET", path, headers={"x-token": server.token})
        assert connection.getresponse().status == 404


def test_blinded_replies_name_no_file_and_no_field(serve, study, measured_study):
    server = serve("review", study / "results", "--blind")
    closed = ["workbook", "table", "intake", "batch", "log", "readings", "downloads", "studies", "folders"]
    assert {server.get(path).status_code for path in closed} == {server.post("unblind").status_code} == {403}
    paths = ["session", "queue", "live", *closed]
    paths += [f"scans/{code}{part}" for code in server.codes() for part in ("", "/overview", "/frames/0")]
    replies = [server.get(path).text for path in paths] + [server.edit(server.codes()[0], "accept").text]
    (study / "results/edits.sqlite").write_text("{}")
    replies.append(server.get("queue").text)
    assert "Scan " in replies[1]
    assert not re.findall(r"AB_2026|person\d|verum|week\d|pytest|results", "".join(replies))


def test_each_tool_changes_only_what_it_should_and_a_stale_tab_changes_nothing(serve, study):
    server = serve("review", study / "results")
    code = server.codes()[0]
    automatic, stale = server.dej(code), server.get(f"scans/{code}").json()["version"]
    server.edit(code, "draw", frame=1, points=[[100.5, 100], [140.5, 104]])
    server.edit(code, "erase", frame=1, points=[[170, 0], [150, 0]])
    clicked = server.edit(code, "anchor", frame=1, points=[[60.5, automatic[60] + 9]]).json()["frame"]["lines"]["dej"]
    assert (clicked[60], clicked[120], clicked[160]) == (pytest.approx(automatic[60] + 9, abs=0.011), 102, None)
    assert clicked[240:] == automatic[240:], "nothing changes 0.9 mm from a click"
    assert server.edit(code, "reset", frame=1, version=stale).status_code == 409
    for action, details, cause in (
        ("anchor", {"frame": 1, "points": [[60, 1]]}, "across another boundary"),
        ("anchor", {"frame": 1, "points": [[9999, 90]]}, "that is outside the scan"),
        ("anchor", {"frame": 1, "points": [[60, 520]]}, "that is outside the scan"),
        ("draw", {"frame": 1, "points": [[1, 1], [90, 2]]}, "across another boundary"),
        ("draw", {"frame": 1, "points": [[450, 99], [500, 99]]}, "outside the scan"),
        ("draw", {"frame": 7, "points": [[1, 1], [2, 2]]}, "no frame 7"),
        ("exclude", {"text": " "}, "reason"),
        ("redo", {}, "nothing to redo"),
        ("delete", {}, "should be"),
    ):
        assert cause in server.edit(code, action, **details).json()["error"]
    for action, expected in (("reset", automatic), ("undo", clicked), ("redo", automatic)):
        server.edit(code, action, frame=1)
        assert server.dej(code) == expected


def test_edits_reach_every_output_and_survive_a_new_model_a_move_and_a_new_name(run, table, serve, study, tmp_path):
    server = serve("review", study / "results")
    first, second = server.codes()
    server.edit(first, "draw", frame=1, points=[[0, 120], [400, 120]])
    server.edit(first, "exclude", frame=2, text="=moved")
    server.edit(second, "accept")
    for code, label in ((first, "bcc"), (second, "healthy")):
        server.edit(code, "roi", frame=0, points=[[10, 80], [70, 130]], text=label)
    shown = server.get(f"scans/{first}/rois/3").json()
    accepted = load_layers(study / "results", SECOND, automatic=True).dej
    assert server.stop() == 0
    before = table(study / "results/measurements.csv")
    assert [row["review"] for row in before] == ["corrected", "accepted", ""]
    assert before[1]["epidermis_um"] == before[1]["automatic_epidermis_um"]
    layers = load_layers(study / "results", FIRST)
    assert float(before[0]["epidermis_px"]) == pytest.approx(np.nanmean((layers.dej - layers.surface)[:2]), rel=1e-5)
    assert (before[0]["reviewed_by"], float(before[0]["coverage"]) > 0.9) == ("RA", True)

    moved = shutil.move(study, tmp_path / "moved")
    (moved / "scans" / FIRST).rename(moved / "scans/new.tif")
    (moved / "log.csv").write_text((moved / "log.csv").read_text().replace(FIRST, "new.tif"))
    run("measure", moved / "log.csv", "--out", moved / "results", "--model", "attenuation-path")
    assert (load_layers(moved / "results", "new.tif").dej[1] == 120).all()
    np.testing.assert_array_equal(load_layers(moved / "results", SECOND).dej, accepted)
    assert not np.array_equal(load_layers(moved / "results", SECOND, automatic=True).dej, accepted, equal_nan=True)
    frames = table(moved / "results/frames.csv")
    assert [(row["review"], row["reason"]) for row in frames][2] == ("automatic", "'=moved")

    labelled = reviewed_frames(open_results(moved / "results"))
    assert [(each.name, each.subject) for each in labelled][:2] == [
        ("new.tif[1]", "person0"),
        (f"{SECOND}[0]", "person1"),
    ]
    assert run("features", moved / "results", "--drawn", "--out", tmp_path / "features")[0] == 0
    rows = table(tmp_path / "features/features.csv")
    assert [(row["class"], row["subject"]) for row in rows] == [("bcc", "person0"), ("healthy", "person1")]
    assert float(rows[0]["glcm_contrast_0"]) == pytest.approx(shown["glcm_contrast_0"], rel=1e-5)
    assert run("train", moved / "results", "--set", "updates=2", "--out", tmp_path / "model")[0] == 0


def test_a_killed_server_loses_no_edit_that_it_answered(run, table, serve, study):
    rng, saved = random.Random(0), []
    for _ in range(3):
        server = serve("review", study / "results")
        code = server.codes()[0]
        for count in range(10_000):
            depth = 100 + rng.randrange(500) / 8
            if count == 3:
                threading.Timer(rng.uniform(0, 0.3), server.process.kill).start()
            try:
                reply = server.edit(code, "draw", frame=1, points=[[0, depth], [400, depth]])
            except httpx.TransportError:
                break
            saved.append((int(reply.json()["scan"]["version"].split(".")[1]), depth))
    log = Study(study / "results").store
    ((key, review),) = log.read().reviews.items()
    assert [log.lines_of(key, revision).dej[0, 5] for revision, _ in saved] == pytest.approx(
        [d for _, d in saved], abs=0.01
    )
    run("export", study / "results", "--out", study / "export")
    assert table(study / "results/measurements.csv")[0]["reviewed_at"] == review.history[-1].at


def test_a_click_fills_only_its_own_surroundings_and_leaves_an_unmeasurable_span_alone(serve, study):
    server = serve("review", study / "results")
    code = server.codes()[0]
    automatic = server.dej(code)
    server.edit(code, "erase", frame=1, points=[[100, 0], [140, 0]])
    server.edit(code, "anchor", frame=1, points=[[95.5, automatic[95] + 4]])
    assert server.dej(code)[100:141] == [None] * 41

    server.edit(code, "erase", frame=1, points=[[0, 0], [399, 0]])
    server.edit(code, "anchor", frame=1, points=[[200.5, automatic[200]]])
    filled = [column for column, depth in enumerate(server.dej(code)) if depth is not None]
    assert 200 in filled
    assert 5 * len(filled) < 1000, "in µm, of 2000"


def test_the_figures_in_an_edits_reply_are_those_that_the_tables_will_have(serve, study):
    server = serve("review", study / "results")
    code = server.codes()[0]
    server.edit(code, "exclude", frame=2, text="moved")
    shown = server.edit(code, "erase", frame=1, points=[[0, 0], [200, 0]]).json()["scan"]
    row = open_results(study / "results").rows[FIRST]
    for name in ("coverage", "confidence", "epidermis_um"):
        assert shown[name] == pytest.approx(row[name], rel=1e-4)


def test_a_scan_is_done_only_when_all_its_frames_are_and_a_failed_one_needs_nothing(serve, study):
    server = serve("review", study / "results")
    code = server.codes()[0]
    server.edit(code, "draw", frame=1, points=[[0, 120], [400, 120]])
    assert {name: row["done"] for name, row in server.rows().items()} == {FIRST: False, SECOND: False, CUT: True}
    server.edit(code, "accept", frame=0)
    server.edit(code, "exclude", frame=2, text="moved")
    assert server.rows()[FIRST]["done"]


def test_the_queue_has_the_corrected_thickness_at_once_and_after_a_kill(serve, study):
    server = serve("review", study / "results")
    code, automatic = server.codes()[0], server.rows()[FIRST]["epidermis_um"]
    server.edit(code, "draw", frame=1, points=[[0, 150], [400, 150]])
    at_once = server.rows()[FIRST]["epidermis_um"]
    server.kill()
    layers = load_layers(study / "results", FIRST)
    corrected = 4 * np.nanmean(layers.dej - layers.surface)
    assert corrected > automatic + 30
    assert at_once == pytest.approx(corrected, abs=0.1)
    assert serve("review", study / "results").rows()[FIRST]["epidermis_um"] == pytest.approx(corrected, abs=0.1)


def test_watch_follows_a_rename_forgets_a_deleted_failure_and_waits_for_a_sized_file(
    run, serve, until, small_scans, write_dicom, tmp_path
):
    exports, pixels = tmp_path / "exports", skinoct.read(small_scans / SECOND).pixels
    exports.mkdir()
    shutil.copy(small_scans / FIRST, exports)
    (exports / "bad.dcm").write_text("hello " * 100)
    run("measure", exports, "--out", tmp_path / "results")
    content = write_dicom(tmp_path / "whole.dcm", pixels.astype(np.uint16)).read_bytes()
    (exports / "sized.dcm").write_bytes(content[: len(content) // 3].ljust(len(content), b"\0"))
    server = serve("watch", exports, "--out", tmp_path / "results", "--settle-s", 0.1)
    next(line for line in server.process.stdout if line.startswith("Watching"))
    (exports / FIRST).rename(exports / "renamed.tif")
    (exports / "bad.dcm").unlink()
    until(lambda: list(server.rows()) == ["renamed.tif"])
    (exports / "sized.dcm").write_bytes(content)
    assert until(lambda: server.rows().get("sized.dcm"))["coverage"] > 0.9


def test_watch_measures_a_file_only_once_it_is_whole(serve, table, until, small_scans, tmp_path):
    exports, content = tmp_path / "exports", (small_scans / FIRST).read_bytes()
    exports.mkdir()
    (exports / "slow.tif").write_bytes(content[: len(content) // 2])
    (exports / "._slow.tif").write_text("junk")
    server = serve("watch", exports, "--out", exports / "results", "--settle-s", 0.1)
    shutil.copy(small_scans / SECOND, exports)
    until(lambda: server.get("live").json()["count"])
    assert [row["name"] for row in server.get("queue").json()] == [SECOND]
    with (exports / "slow.tif").open("ab") as file:
        file.write(content[len(content) // 2 :])
    until(lambda: server.get("live").json()["count"] == 2)
    assert server.get(f"scans/{server.get('live').json()['newest']}").json()["name"] == "slow.tif"
    assert server.stop() == 0
    assert [(row["scan"], row["frames"]) for row in table(exports / "results/measurements.csv")] == [
        (SECOND, "3"),
        ("slow.tif", "3"),
    ]
