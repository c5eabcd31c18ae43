import os
import shutil

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import skinoct

FIRST, SECOND = "AB_2026_s0.tif", "AB_2026_s1.tif"
# Where a point of the scan is on the page.
ON_PAGE = """async ([x, y]) => {
    const { toScreen } = await import(document.querySelector("script").src.replace("main", "viewer"));
    const [box, [left, top]] = [document.getElementById("picture").getBoundingClientRect(), toScreen(x, y)];
    return [box.left + left, box.top + top];
}"""
expect.set_options(timeout=60_000)


@pytest.fixture
def tab():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])

        def open_(address):
            page = browser.new_page(viewport={"width": 1366, "height": 720})
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(address)
            return page

        yield open_
    assert not errors


def choose(page, name):
    page.locator("#queue li", has_text=name).click()
    expect(page.locator("#name")).to_have_text(name)


def test_open_correct_reload_undo_exclude_measure_again_and_export(run, table, serve, tab, study, tmp_path):
    server = serve("review", study / "results")
    page, code = tab(server.address), server.codes()[0]
    automatic = server.dej(code)
    expect(page.locator("#queue li").first).to_contain_text("failed")
    choose(page, FIRST)
    page.keyboard.press("c")
    for column in (100, 300):
        page.mouse.click(*page.evaluate(ON_PAGE, [column + 0.5, automatic[column] + 12]))
    expect(page.locator("#history li")).to_have_count(2)
    expect(page.locator("#saved")).to_have_text("Saved")

    page.wait_for_url(f"**#{code}/1")
    page.reload()
    expect(page.locator("#status")).to_have_text("corrected")
    other = tab(page.url)
    expect(other.locator("#status")).to_have_text("corrected")
    page.keyboard.press("Control+z")
    expect(page.locator("#redo")).to_be_enabled()
    other.click("#reset")
    expect(other.locator("#messages")).to_contain_text("changed elsewhere")

    page.keyboard.press("ArrowRight")
    expect(page.locator("#frame-label")).to_contain_text("Frame 2")
    page.click("#map", position={"x": 20, "y": 5})
    expect(page.locator("#frame-label")).to_contain_text("Frame 0")
    page.click("text=Attenuation")
    expect(page.locator("#hint")).to_contain_text("relative")
    choose(page, SECOND)
    page.keyboard.press("x")
    page.keyboard.type("<b>moved</b>\n")
    expect(page.locator("#reason")).to_have_text("<b>moved</b>.")
    page.select_option("#filter", "excluded")
    expect(page.locator("#queue li")).to_have_count(1)
    with page.expect_download() as download:
        page.click("#workbook")
    assert pd.read_excel(download.value.path(), "edits")["action"].tolist().count("anchor") == 2
    server.stop()

    run("measure", study / "log.csv", "--out", study / "results")
    run("export", study / "results", "--out", tmp_path / "export", "--include", "boundaries")
    rows = {row["subject"]: row for row in table(tmp_path / "export/measurements.csv")}
    assert (rows["person0"]["review"], rows["person1"]["status"], rows["person1"]["epidermis_um"]) == (
        "corrected",
        "excluded",
        "",
    )
    dej = (
        pd.read_csv(tmp_path / f"export/boundaries/{rows['person0']['scan']}.csv")
        .query("frame == 1")["dej_px"]
        .tolist()
    )
    assert [dej[100] - automatic[100], dej[300] - automatic[300]] == pytest.approx([12, 0], abs=0.7)


def test_a_dropped_picture_asks_for_its_pixel_size_and_a_region_shows_its_features(serve, tab, small_scans, tmp_path):
    Image.fromarray(skinoct.read(small_scans / FIRST).pixels[0]).save(tmp_path / "arm.png")
    (tmp_path / "broken.dcm").write_text("hello " * 100)
    page = tab(serve("review").address)
    expect(page.locator("#empty")).to_contain_text("Drop scans here")
    page.set_input_files("#files", [tmp_path / "broken.dcm", tmp_path / "arm.png"])
    expect(page.locator("#ask")).to_be_visible()
    expect(page.locator("#messages")).to_contain_text("broken.dcm: it is not a DICOM file")
    page.keyboard.type("4,5\n")
    expect(page.locator("#thickness")).to_contain_text("µm")
    expect(page.locator("#queue li")).to_have_count(1)

    page.keyboard.press("r")
    page.mouse.move(*page.evaluate(ON_PAGE, [50, 80]))
    page.mouse.down()
    page.mouse.move(*page.evaluate(ON_PAGE, [120, 140]))
    page.mouse.up()
    page.keyboard.type("healthy\n")
    expect(page.locator("#features dt")).to_have_count(63)


def test_quick_accepts_skip_nothing_and_undo_goes_back_to_what_was_accepted(serve, tab, study):
    server = serve("review", study / "results")
    page = tab(server.address)
    expect(page.locator("#frame-label")).to_contain_text("Frame 1")
    name = page.inner_text("#name")
    page.evaluate("() => [0, 1, 2].forEach(() => document.querySelector('[data-do=accept]').click())")
    expect(page.locator("#name")).not_to_have_text(name)
    expect(page.locator("#undo")).to_be_enabled()
    assert [row["review"] for row in server.get("queue").json()].count("accepted") == 1
    page.keyboard.press("Control+z")
    expect(page.locator("#redo")).to_be_enabled()
    expect(page.locator("#name")).to_have_text(name)
    assert {row["review"] for row in server.get("queue").json()} == {"automatic"}
