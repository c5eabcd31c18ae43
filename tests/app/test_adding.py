import http.client
import io
import shlex
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

import skinoct
from skinoct.app.shortcut import make_shortcut, shortcut_file

FIRST, SECOND = "AB_2026_s0.tif", "AB_2026_s1.tif"


@pytest.fixture(scope="module")
def picture(small_scans):
    """A PNG's bytes."""
    Image.fromarray(skinoct.read(small_scans / FIRST).pixels[0]).save(content := io.BytesIO(), "png")
    return content.getvalue()


def spacing(server, row):
    return server.get(f"scans/{row['code']}").json()["calibration"]["spacing"]


def test_a_batchs_spacing_is_only_for_files_without_one_and_can_be_changed(serve, small_scans, picture, tmp_path):
    server = serve("review")
    server.drop({"arm.png": picture, FIRST: (small_scans / FIRST).read_bytes()})
    assert "give the spacing in µm" in server.measure(spacing_um="0,0044 x 0,0044").json()["error"]
    server.measure(spacing_um="14,4 x 4,4")
    rows = server.finish()
    assert spacing(server, rows["arm.png"]) == [14.4, 4.4]
    assert spacing(server, rows[FIRST]) == [4, 5, 45]

    server.post("calibration", json={"codes": [rows["arm.png"]["code"]], "texts": {"spacing_um": "4 x 5"}})
    fixed = server.finish()["arm.png"]
    wanted = skinoct.Scan(np.asarray(Image.open(io.BytesIO(picture))), (4, 5))
    assert fixed["epidermis_um"] == pytest.approx(4 * np.nanmean(skinoct.segment(wanted).epidermis_px), abs=0.1)
    server.stop()

    server = serve("review", "--spacing-um", "4.2,5")
    rows = server.finish()
    assert spacing(server, rows["arm.png"]) == [4.2, 5]
    assert spacing(server, rows[FIRST]) == [4, 5, 45]

    code = rows["arm.png"]["code"]
    server.edit(code, "exclude", frame=0, text="moved")
    assert server.rows()["arm.png"]["status"] == "excluded", "a B-scan's only frame is the scan"
    server.edit(code, "include")
    assert server.rows()["arm.png"]["status"] != "excluded"
    server.post("removal", json={"codes": [code]})
    server.stop()
    assert list(skinoct.open_results(tmp_path / "skinoct-results").table["scan"]) == [FIRST]


def test_no_dropped_file_vanishes_whenever_the_server_is_killed(serve, small_scans, picture):
    server = serve("review")
    server.drop({FIRST: (small_scans / FIRST).read_bytes()})
    server.post("batch/expect", json={"files": [["never.dcm", 5]]})
    server.kill()

    server = serve("review")
    server.drop({"arm.png": picture})
    waiting = server.get("batch").json()
    assert (waiting["scans"], waiting["missing"]) == (2, 1)
    server.measure(spacing_um="4 x 5")
    server.post("job", json={"paused": True})
    assert server.get("live").json()["job"]["paused"]
    server.post("job", json={"paused": False})
    server.kill()

    server = serve("review")
    assert set(server.finish()) == {FIRST, "arm.png"}
    assert "did not arrive" in server.get("intake").json()["notices"]["never.dcm"]


def test_each_file_keeps_its_name_and_each_refusal_stays_listed(serve, small_scans, write_dicom, tmp_path):
    server, first, second = serve("review"), *((small_scans / name).read_bytes() for name in (FIRST, SECOND))
    odd = f"P007+#1 50% {'long ' * 25}.tif"
    lone = write_dicom(tmp_path / "lone.dcm", skinoct.read(small_scans / "AB_2026_s2.tif").pixels).read_bytes()
    server.drop({odd: first, "../../a.tif": second, "copy.tif": second, "subject_D.dcm": lone})
    server.drop({"cut.tif": first[:900], "a.png": b"", "a.doc": b"x"})
    connection = http.client.HTTPConnection(server.origin.removeprefix("http://"))
    headers = {"x-token": server.token, "content-length": str(2**33)}
    connection.request("PUT", "/api/batch/files?name=huge.dcm", headers=headers)
    assert b"size limit of 4 GiB" in connection.getresponse().read()
    server.measure()
    measured = {name for name, row in server.finish().items() if row["status"] != "failed"}
    assert measured == {odd, "a.tif", "copy.tif", "subject_D.dcm"}
    server.drop({odd: first})
    server.measure()
    server.stop()

    intake = serve("review").get("intake").json()
    causes = intake["notices"] | {each["name"]: each["cause"] for each in intake["failed"]}
    wanted = {"cut.tif": "truncated", "a.png": "empty", "a.doc": "not a kind", "huge.dcm": "size limit"}
    wanted |= {"a.tif" if "a.tif" in causes else "copy.tif": "identical copy", odd: "already in the study"}
    assert causes.keys() == wanted.keys()
    assert [name for name in wanted if wanted[name] not in causes[name]] == []


def test_a_chosen_folder_is_not_copied_and_the_log_is_matched_to_it(run, table, serve, small_scans, tmp_path):
    scans = shutil.copytree(small_scans, tmp_path / "scans", ignore=shutil.ignore_patterns("*s[345].tif"))
    server = serve("app")
    server.headers["x-study"] = server.post("studies", json={"name": "Pilot", "place": str(tmp_path)}).json()["id"]
    server.post("batch/folder", json={"folder": str(scans)})
    server.measure(depth="optical")
    log = f"File;Subject;Visit\n{FIRST};1;a\nC:\\old\\{SECOND};2;a\n{small_scans / 'AB_2026_s5.tif'};3;a\n;4;a\n"
    server.put("log", params={"name": "log.csv"}, content=f"{log}{FIRST};5;a\n")
    assert [row["line"] for row in server.get("log").json()["rows"] if row["mistakes"]] == [6]
    server.put("log", params={"name": "log.csv"}, content=log)
    matched = server.get("log").json()
    assert [row["state"] for row in matched["rows"]] == ["matched", "matched", "no_scan", "missed"]
    assert matched["unlisted"] == ["AB_2026_s2.tif"]
    rows = server.finish()
    assert [rows[name]["fields"].get("subject") for name in sorted(rows)] == ["1", "2", None]
    assert not list((tmp_path / "Pilot").rglob("*.tif"))
    assert [study["name"] for study in server.get("studies").json()["recent"]] == ["Pilot"]
    server.stop()

    status, printed, _ = run("repeat", tmp_path / "Pilot", "--out", tmp_path / "again", "--workers", 1)
    assert (status, "The numbers agree" in printed) == (0, True)
    by_app, by_command = (table(tmp_path / name / "measurements.csv") for name in ("Pilot", "again"))
    assert by_command == by_app


def test_a_shortcut_starts_this_python_whatever_its_path(tmp_path):
    assert sys.executable in make_shortcut(tmp_path).read_text(encoding="utf-8")
    assert '"C:\\100%% Müller\\python.exe" -m skinoct app' in shortcut_file("win32", "C:\\100% Müller\\python.exe")[1]
    assert shlex.split(shortcut_file("darwin", "/O'Brien/py thon")[1], comments=True)[1] == "/O'Brien/py thon"
    assert 'Exec="/a b/\\\\$c" -m skinoct app' in shortcut_file("linux", "/a b/$c")[1]
