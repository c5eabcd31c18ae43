import base64
import re
import signal
import zipfile

import pandas as pd
import pytest
from PIL import Image

import skinoct
from skinoct.study.study import Study

expect = pytest.importorskip("playwright.sync_api").expect

FIRST, SECOND = "AB_2026_s0.tif", "AB_2026_s1.tif"
# A page cannot make a real folder's entry, so this stands in for one. Like a real one, it lists its files in parts.
DROP_A_FOLDER = """([folder, files]) => {
    const entries = Object.entries(files).map(([name, text]) => ({
        isFile: true,
        fullPath: `/${folder}/${name}`,
        file: (give) => give(new File([Uint8Array.from(atob(text), (each) => each.charCodeAt(0))], name)),
    }));
    const entry = { isDirectory: true, createReader: () => ({ readEntries: (give) => give(entries.splice(0, 1)) }) };
    const item = { kind: "file", webkitGetAsEntry: () => entry, getAsFile: () => new File([], folder) };
    document.ondrop({ type: "drop", preventDefault() {}, dataTransfer: { types: ["Files"], items: [item] } });
}"""
OVERLAPS = """() => {
    const parts = [...document.querySelectorAll(".top > *, .screen:not([hidden]) :is(nav, main, aside, .card)")];
    const boxes = parts.map((part) => part.getBoundingClientRect()).filter((box) => box.width && box.height);
    const meet = (a, b) => a.left + 1 < b.right && b.left + 1 < a.right && a.top + 1 < b.bottom && b.top + 1 < a.bottom;
    const spills = parts.filter((part) => part.matches("main") && part.scrollWidth > part.clientWidth + 1);
    spills.push(...[...document.querySelectorAll("aside section")].filter((part) => part.clientWidth > 400));
    const clashes = boxes.filter((a, at) => a.right > innerWidth + 1 || boxes.slice(0, at).some((b) => meet(a, b)));
    return spills.length + clashes.length;
}"""


def choose(page, name):
    page.locator("#queue li", has_text=name).click()
    expect(page.locator("#name")).to_have_text(name)


def drag(page, start, end):
    page.mouse.move(*page.at(*start))
    page.mouse.down()
    page.mouse.move(*page.at(*end))


def test_open_correct_reload_undo_exclude_and_download(serve, tab, study):
    server = serve("review", study / "results")
    page, code = tab(server.address), server.codes()[0]
    automatic = server.dej(code)
    expect(page.locator("#queue li").first).to_contain_text("failed")
    choose(page, FIRST)
    page.keyboard.press("c")
    for column in (100, 300):
        page.mouse.click(*page.at(column + 0.5, automatic[column] + 12))
    expect(page.locator("#history li")).to_have_count(2)
    expect(page.locator("#saved")).to_have_text("Saved")

    page.wait_for_function("end => location.hash.endsWith(end)", arg=f"/review/{code}/1")
    page.reload()
    expect(page.locator("#status")).to_have_text("partly corrected")
    other = tab(page.url)
    expect(other.locator("#status")).to_have_text("partly corrected")
    page.bring_to_front()
    page.keyboard.press("Control+z")
    expect(page.locator("#redo")).to_be_enabled()
    other.click("#reset")
    expect(other.locator("#messages")).to_contain_text("changed elsewhere")
    other.close()
    dej = server.dej(code)
    assert [dej[100] - automatic[100], dej[300] - automatic[300]] == pytest.approx([12, 0], abs=0.7)

    page.keyboard.press("ArrowRight")
    expect(page.locator("#frame-label")).to_contain_text("Frame 2")
    expect(page.locator("#map-high")).to_contain_text("µm")
    page.click("#map", position={"x": 20, "y": 5})
    expect(page.locator("#frame-label")).to_contain_text("Frame 0")
    page.click("[value=attenuation]")
    expect(page.locator("#hint")).to_contain_text("relative")
    choose(page, SECOND)
    page.keyboard.press("x")
    page.keyboard.type("<b>moved</b>\n")
    expect(page.locator("#reason")).to_contain_text("<b>moved</b>.")
    page.select_option("#filter", "excluded")
    expect(page.locator("#queue li")).to_have_count(1)

    page.click("[role=tab][value=downloads]")
    sheets = pd.read_excel(page.download("#workbook"), None)
    assert sheets["edits"]["action"].tolist().count("anchor") == 2
    assert {FIRST, SECOND} < set(sheets["scans"]["scan"]), "the names that the page shows"
    page.click("#prepare")
    expect(page.locator("#package-contents")).to_contain_text("measurements.csv")
    with zipfile.ZipFile(page.download("#send")) as package:
        assert b"AB_2026" not in package.read("measurements.csv")
    server.edit(code, "accept")
    expect(page.locator("#package-state")).to_contain_text("Prepare it again")
    expect(page.locator("#send")).to_be_disabled()


def test_drops_wait_through_a_reload_and_a_decimal_comma_is_one_number(serve, tab, small_scans, tmp_path):
    Image.fromarray(skinoct.read(small_scans / FIRST).pixels[0]).save(tmp_path / "arm.png")
    (tmp_path / "broken.dcm").write_text("hello " * 100)
    page = tab(serve("review").address)
    expect(page.locator("#screen-scans")).to_be_visible()
    page.set_input_files("#files", [tmp_path / "broken.dcm", tmp_path / "arm.png"])
    expect(page.locator("#batch-title")).to_contain_text("2 new scans")
    files = {name: base64.b64encode((small_scans / name).read_bytes()).decode() for name in (FIRST, SECOND)}
    page.evaluate(DROP_A_FOLDER, ["week 4", files])
    expect(page.locator("#batch-title")).to_contain_text("4 new scans")
    page.reload()
    expect(page.locator("#batch-title")).to_contain_text("4 new scans")
    for box in page.locator("#batch [name=spacing_um]").all()[:2]:
        box.fill("4,4 µm")
    expect(page.locator("#batch-samples")).to_contain_text("1.8 mm wide and 0.9 mm deep")
    page.click("#batch-measure")
    expect(page.locator("#scan-count")).to_contain_text("4 in the study")
    expect(page.locator("#refusals")).to_contain_text("not a DICOM file")

    page.click("#to-review")
    choose(page, "arm.png")
    expect(page.locator("#calibration")).to_contain_text("4.4 \N{MULTIPLICATION SIGN} 4.4 µm")
    page.click("[data-do=calibrate]")
    page.locator("#recalibrate [name=spacing_um]").first.fill("4")
    page.click("#recalibrate .primary")
    expect(page.locator("#calibration dd").first).to_have_text("4 \N{MULTIPLICATION SIGN} 4.4 µm")

    page.keyboard.press("r")
    drag(page, (50, 80), (120, 140))
    page.mouse.up()
    page.keyboard.type("healthy\n")
    expect(page.locator("#features")).to_contain_text("entropy")


def test_no_scan_is_accepted_unseen_and_undo_takes_back_only_what_it_names(serve, tab, study):
    server = serve("review", study / "results")
    page = tab(server.address)
    expect(page.locator("#frame-label")).to_contain_text("Frame 1")
    name = page.inner_text("#name")
    page.dblclick("#accept", delay=60)
    expect(page.locator("#name")).not_to_have_text(name)
    expect(page.locator("#undo")).to_be_enabled()
    assert [row["review"] for row in server.rows().values()].count("accepted") == 1
    page.keyboard.press("Control+z")
    expect(page.locator("#messages")).to_contain_text("Undid this: RA accepted the scan")
    expect(page.locator("#name")).to_have_text(name)
    assert {row["review"] for row in server.rows().values()} == {"automatic"}

    page.wait_for_timeout(500)
    page.keyboard.press("a")
    expect(page.locator("#name")).not_to_have_text(name)
    expect(page.locator("#undo")).to_be_enabled()
    code = server.rows()[name]["code"]
    server.edit(code, "draw", frame=1, points=[[0, 120], [400, 120]])
    page.keyboard.press("Control+z")
    expect(page.locator("#saved")).to_have_text("Not saved")
    assert server.dej(code)[200] == 120


def test_escape_and_the_margin_make_no_edit_and_the_reviewers_name_is_kept(serve, tab, study):
    server = serve("review", study / "results", reviewer="")
    page = tab(server.address)
    choose(page, FIRST)
    page.fill("#who", "RB")
    page.keyboard.press("Enter")
    page.keyboard.press("d")
    expect(page.locator("#who")).to_have_value("RB")
    drag(page, (50, 120), (120, 125))
    page.keyboard.press("Escape")
    page.mouse.up()
    page.keyboard.press("c")
    page.keyboard.press("-")
    page.mouse.click(*page.at(200, 215))
    page.keyboard.press("Shift+A")
    expect(page.locator("#history li")).to_have_text([re.compile("RB accepted frame 1")])
    expect(page.locator("#messages")).to_be_empty()
    server.stop()
    assert serve("review", study / "results", reviewer="").get("session").json()["reviewer"] == "RB"


def test_a_hung_or_lost_server_gets_a_notice_that_stays(serve, tab, study):
    server = serve("review", study / "results")
    page = tab(server.address)
    choose(page, FIRST)
    page.keyboard.press("Shift+A")
    expect(page.locator("#saved")).to_have_text("Saved")
    server.process.send_signal(signal.SIGSTOP)
    expect(page.locator("#lost")).to_contain_text("not answering")
    server.process.send_signal(signal.SIGCONT)
    expect(page.locator("#lost")).to_be_hidden()
    server.kill()
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#messages")).to_contain_text("did not answer")
    page.click("#accept")
    expect(page.locator("#saved")).to_have_text("Not saved")
    expect(page.locator("#lost")).to_be_visible()


def test_results_are_sorted_filtered_and_opened_and_no_screen_overlaps_itself(serve, tab, study):
    page = tab(serve("review", study / "results").address)
    page.click("[role=tab][value=results]")
    expect(page.locator("#table tbody tr")).to_have_count(3)
    orders = []
    for _ in range(2):
        page.click("#table th:has-text('Epidermal thickness (µm)') button")
        orders.append(page.locator("#table tbody td:nth-child(2)").all_inner_texts())
    assert orders[0][:2] == orders[1][1::-1]
    assert "Share of the columns" in page.get_attribute("#table th:has-text('Coverage')", "title")
    page.select_option("[aria-label='Filter by visit' i]", "week1")
    page.click("#plot circle")
    expect(page.locator("#name")).to_have_text(SECOND)

    for width in (800, 1280, 1920):
        page.set_viewport_size({"width": width, "height": 800})
        for screen in ("scans", "review", "results", "analysis", "downloads"):
            page.click(f"[role=tab][value={screen}]")
            assert page.evaluate(OVERLAPS) == 0, f"{screen} at {width} px"


def test_a_second_reader_is_blind_on_every_screen_and_both_readings_are_kept(serve, tab, study):
    server = serve("review", study / "results")
    for code in server.codes():
        server.edit(code, "draw", frame=1, points=[[0, 120], [400, 120]])
    page = tab(server.address)
    other = tab(server.address)
    expect(other.locator("#queue")).to_contain_text("AB_2026")
    page.click("[role=tab][value=analysis]")
    page.fill("#rater", "RC")
    page.click("#start-reading button")
    for each in (other, page):
        expect(each.locator("#mode")).to_have_text("RC is reading")
        expect(each.locator("#name")).to_contain_text("Scan ")
        assert not [word for word in ("AB_2026", "person0", "verum", "RA drew") if word in each.content()]
    assert 120 not in server.dej(server.codes()[0])[::50]
    page.click("#accept")
    expect(page.locator("#progress")).to_have_text("1 of 2 done")
    page.click("#unblind")
    page.click("#ask .primary")
    expect(page.locator("#readings [type=radio]")).to_have_count(3)
    assert server.dej(server.codes()[0])[200] == 120


def test_moved_scans_are_found_a_removed_one_comes_back_and_old_lines_are_found_again(serve, tab, edit, study):
    edit(study / "results", FIRST, "accept")
    with Study(study / "results").store.changing() as state:
        for scan in state.present():  # Otherwise the files of the study that this is a copy of would stand in.
            state.put(scan, path=str(study / "scans" / scan.name))
    (study / "scans").rename(study / "archive")
    server = serve("review", study / "results")
    server.post("removal", json={"codes": [server.rows()[SECOND]["code"]]})
    page = tab(server.address)
    page.click("#empty-find")
    expect(page.locator("#removals")).to_contain_text(SECOND)
    page.get_by_role("button", name="Bring back").click()
    expect(page.locator("#missing-title")).to_have_text("3 scans out of reach")
    page.click("#locate")
    expect(page.locator("#picker")).to_be_visible()
    page.fill("#picker-path", str(study / "archive"))
    page.click("#picker-choose")
    expect(page.locator("#missing")).to_be_hidden()

    page.click("#to-review")
    choose(page, FIRST)
    expect(page.locator("#origins")).to_have_text("Pixel size: from the file.")
    page.click("[data-do=calibrate]")
    page.locator("#recalibrate [name=spacing_um]").first.fill("4.6")
    page.uncheck("#find-accepted")
    page.click("#recalibrate .primary")
    page.click("#find-again")
    expect(page.locator("#origins")).to_have_text("Pixel size: set for this scan.")
    page.click("#ask .primary")
    expect(page.locator("#find-again")).to_be_hidden()
    assert server.rows()[FIRST]["review"] == "automatic"
