import io
import re
import zipfile
from urllib.parse import quote

import numpy as np
import pytest
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi

import skinoct
from skinoct import Disease, Scanner, Skin
from skinoct.io.formats import tiff
from skinoct.measurement import quality
from skinoct.report.screen_words import for_a_screen
from skinoct.segmentation import declining
from skinoct.study.changes.originals import OUT_OF_REACH
from skinoct.study.results.scan_result import FLOW_IS_LOST
from skinoct.study.state.marks import Marks
from skinoct.study.study import Study
from skinoct.vessels import figures

expect = pytest.importorskip("playwright.sync_api").expect

FIRST = "AB_2026_s0.tif"
# What each subject's plaque adds to the epidermis, in µm. The treated ones are 80 µm thinner.
PLAQUES_UM = {"placebo": (200, 220, 210), "cream": (120, 140, 130)}
CAMERA = """async () => {
    const { crop } = await import(document.querySelector("script").src.replace("main", "review/viewer"));
    const { left, right } = crop();
    return [(left + right) / 2, right - left];
}"""


def choose(page, name):
    page.locator("#queue li", has_text=name).click()
    expect(page.locator("#name")).to_have_text(name)


def lesion_study(folder):
    """Measure six small volumes, and return the true depth of each one's plaque at its middle."""
    lines, floors = ["file,subject,treatment"], {}
    for arm, sizes_um in PLAQUES_UM.items():
        for size_um in sizes_um:
            skin = Skin(diseases=(Disease("plaque", 1000, size_um, junction="step"),))
            sample = skinoct.simulate(3, skin, Scanner((3, 200, 200), (4.0, 10.0, 500.0), surface_um=200))
            tiff.write_scan(folder / (name := f"{size_um}.tif"), sample.scan)
            lines.append(f"{name},person{size_um},{arm}")
            floors[name] = sample.geometry[2, 1, 100], sample.geometry[0, 1, 100]
    (folder / "log.csv").write_text("\n".join(lines))
    skinoct.measure_study(folder / "log.csv", out=folder / "results", landmarks="physical", workers=1)
    return floors


def test_a_lesion_study_goes_from_drawing_to_a_difference_between_its_arms(serve, tab, table, tmp_path):
    floors = lesion_study(tmp_path)
    server = serve("review", tmp_path / "results")
    page = tab(server.address)
    page.click("#names-section button")
    page.fill("#outline-names", "<i>plaque")
    page.fill("#caliper-names", "depth")
    page.get_by_label("Name", exact=True).fill("DEJ intact?")
    page.get_by_label("Choices").fill("yes, no")
    page.click("#names .primary")
    expect(page.locator("#scores")).to_contain_text("DEJ intact?")
    page.keyboard.press("t")
    for name, (floor, _) in floors.items():
        choose(page, name)
        page.keyboard.press("o")
        expect(page.locator("#above-label")).to_have_text("Thickness of the epidermis")
        box = page.locator("#above").bounding_box()
        x, y = box["x"] + 9 + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + (box["width"] - 18) / 4, y)
        page.mouse.up()
        expect(page.locator("#outlines li")).to_have_count(1)
        page.keyboard.press("p")
        page.click("[value=one]")
        page.mouse.click(*page.at(100.5, floor))
        expect(page.locator("#calipers li")).to_have_count(1)
        page.keyboard.type("s2" if int(name[:3]) >= 200 else "sy")
        expect(page.locator("#history li")).to_have_count(3)
    expect(page.locator("#outline-figures")).to_contain_text(re.compile("<i>plaque.*mm².*Everything else", re.DOTALL))

    page.click("[data-do=figure]")
    page.select_option("#figure-kind", "svg")
    with page.expect_response(re.compile("/figures/")) as figure:
        page.click("#figure .primary")
    expect(page.locator("#figure")).to_be_hidden()
    assert "depth" in server.get(figure.value.url).text

    results = skinoct.open_results(tmp_path / "results")
    assert results.table["score_dej_intact"].tolist() == ["no"] * 3 + ["yes"] * 3
    plaques = results.outlines[results.outlines["outline"] == "<i>plaque"]
    assert plaques["outline_area_mm2"].tolist() == pytest.approx([np.pi * 0.5**2] * 6, rel=0.02)
    true_um = [4 * (floor - surface) for floor, surface in floors.values()]
    assert results.table["caliper_depth_max_um"].tolist() == pytest.approx(true_um, abs=10)

    page.get_by_role("tab", name="Analysis").click()
    page.select_option("#plan-measures", label="Depth, greatest (µm)")
    page.locator("button.chip", has_text="Epidermal thickness").click()
    expect(page.locator("button.chip", has_text="Epidermal thickness")).to_have_count(0)
    page.click("#analyse")
    expect(page.frame_locator("#report").locator(".lead")).to_contain_text("cream minus placebo")
    (estimate,) = table(tmp_path / "results/stats/estimates.csv")
    assert float(estimate["estimate"]) == pytest.approx(np.mean(true_um[3:]) - np.mean(true_um[:3]), abs=5)


def test_ranges_zoom_back_and_lost_edits(serve, tab, study):
    server = serve("review", study / "results")
    page, code = tab(server.address), server.codes()[0]
    page.set_viewport_size({"width": 1024, "height": 640})
    choose(page, FIRST)
    assert page.at(0, 200)[1] - page.at(0, 0)[1] > 250

    page.keyboard.press("f")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#range")).to_contain_text("Frames 1 to 2")
    page.click("#exclude-frame")
    page.keyboard.type("moved\n")
    expect(page.locator("#history li").first).to_contain_text("excluded frames 1 to 2")
    page.click("#exclude")
    page.keyboard.type("wrong arm\n")
    expect(page.locator("#exclude-frame")).to_be_disabled()
    page.dblclick("#exclude", delay=60)
    expect(page.locator("#exclude-frame")).to_have_text("Include frame")
    assert server.get(f"scans/{code}").json()["frameStates"] == ["automatic", "excluded", "excluded"]

    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#frame-label")).to_contain_text("Frame 0")
    page.keyboard.press("c")
    held = []
    page.route("**/edits", lambda route: held.append(route), times=1)
    for row in (2, 130):  # The first is above the surface, and is refused.
        page.mouse.click(*page.at(200, row))
    page.wait_for_timeout(50)
    held[0].continue_()
    expect(page.locator("#history li").first).to_contain_text("corrected frame 0")
    expect(page.locator("#saved")).to_have_text("1 of 2 edits not saved")

    page.mouse.wheel(0, -600)
    page.wait_for_timeout(200)
    middle, columns = page.evaluate(CAMERA)
    page.set_viewport_size({"width": 1100, "height": 640})
    page.click("[role=tab][value=results]")
    page.check("#all-columns")
    page.locator("#table").evaluate("table => table.scrollLeft = 300")
    page.locator("#table tbody tr", has_text=FIRST).evaluate("row => row.click()")
    expect(page.locator("#screen-review")).to_be_visible()
    page.wait_for_timeout(200)
    assert page.evaluate(CAMERA) == [pytest.approx(middle, abs=1), pytest.approx(columns, rel=0.15)]
    assert columns < 200
    with page.expect_response("**/table"):
        page.go_back()
    page.wait_for_timeout(200)
    assert page.locator("#table").evaluate("table => table.scrollLeft") == 300
    page.go_back()
    expect(page.locator("#screen-review")).to_be_visible()

    server.kill()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowUp")
    expect(page.locator("#empty h1")).to_have_text("skinoct is not answering")
    expect(page.locator("#empty-remove")).to_be_hidden()


def test_thick_skin_starts_on_its_own_layer_and_a_declined_scan_never_looks_measured(serve, tab, tmp_path):
    scanner = Scanner((1, 300, 400), surface_um=200)
    tiff.write_scan(tmp_path / "palm.tif", skinoct.simulate(1, Skin("thick", stratum_corneum_um=400), scanner).scan)
    noise = np.random.default_rng(0).integers(0, 255, (200, 400), np.uint8)
    tiff.write_scan(tmp_path / "noise.tif", skinoct.Scan(noise, (4, 5)))
    skinoct.measure_study([tmp_path / "palm.tif", tmp_path / "noise.tif"], out=tmp_path / "results", workers=1)
    page = tab(serve("review", tmp_path / "results").address)
    choose(page, "noise.tif")
    page.keyboard.press("a")
    expect(page.locator("#name")).to_have_text("palm.tif")
    expect(page.locator("#queue li").first).to_contain_text("reviewed, no thickness")
    expect(page.locator("#progress")).to_have_text("1 of 2 done, 1 with no thickness")
    expect(page.locator("#boundaries [aria-pressed=true]")).to_have_text("SC")
    expect(page.locator("#map-layer")).to_have_text("stratum corneum")
    page.keyboard.press("3")
    expect(page.locator("#map-layer")).to_have_text("epidermis")


def line(name, start, end, position, kind=ROI_TYPE.LINE):
    (x1, y1), (x2, y2) = start, end
    return ImagejRoi(roitype=kind, name=name, x1=x1, y1=y1, x2=x2, y2=y2, position=position).tobytes()


def test_imagej_lines_come_in_and_a_blinded_reviewer_sees_no_air_but_their_own_words(serve, study, edit, tmp_path):
    edit(study / "results", FIRST, "roi", frame=0, points=[(10, 60), (50, 100)], text="person0")
    Study(study / "results").declare(Marks(calipers=("depth", "width")))
    seen = skinoct.open_results(study / "results")
    server, code = serve("review", study / "results", "--blind"), seen.scans[FIRST].id

    def bring_in(content):
        version = server.get(f"scans/{code}").json()["version"]
        return server.put(f"scans/{code}/calipers?name=depth&who=RA&version={quote(version)}", content=content)

    with zipfile.ZipFile(tmp_path / "RoiSet.zip", "w") as archive:
        archive.writestr("1.roi", line("0001", (20, 100), (20, 150), 3))
        archive.writestr("2.roi", line("Width", (100, 120), (180, 120), 1))
    calipers = bring_in((tmp_path / "RoiSet.zip").read_bytes()).json()["scan"]["calipers"]
    assert [(row["name"], row["frame"], row["length_um"]) for row in calipers] == [("depth", 2, 200), ("width", 0, 400)]
    for content, cause in (
        (b"not a ROI" * 9, "cannot be brought in"),
        (line("box", (0, 0), (9, 9), 1, ROI_TYPE.RECT), "not a straight line"),
        (line("far", (0, 0), (900, 9), 1), "outside the scan"),
        (line("loose", (0, 0), (9, 9), 0), "on no slice"),
    ):
        assert cause in bring_in(content).json()["error"]
    assert server.edit(code, "undo").json()["scan"]["calipers"] == []

    rois = server.edit(code, "roi", frame=0, points=[[10, 60], [50, 100]], text="healthy").json()["scan"]["rois"]
    assert [roi["label"] for roi in rois] == ["", "healthy"]
    top = int(np.nanmin(seen.layers(FIRST).surface[1])) - 16
    for view in ("plain", "despeckled"):
        picture = np.frombuffer(server.get(f"scans/{code}/frames/1/{view}").content, np.uint8).reshape(200, 400)
        assert (top > 5, picture[:top].max(), picture[top:].mean() > 50) == (True, 0, True)

    crop = {"kind": "png", "left": 0, "right": 400, "top": 0, "bottom": top, "lines": False}
    saved = Image.open(io.BytesIO(server.get(f"scans/{code}/figures/1", params=crop).content)).convert("L")
    air = np.asarray(saved)[:, saved.width // 2 : saved.width * 2 // 3]
    assert (saved.width > 1500, np.count_nonzero(air.max(axis=1) == 0) > 20) == (True, True)

    heights = server.get(f"scans/{code}/above/height").json()
    assert heights["high"] == pytest.approx(4 * np.ptp(np.nanpercentile(seen.layers(FIRST).surface, [1, 100])), abs=0.1)
    shallow, deep = (server.get(f"scans/{code}/above/brightness?depth_um={at}").json()["high"] for at in (150, 500))
    assert shallow > deep
    assert np.shape(server.get(f"scans/{code}/above/confidence").json()["values"]) == (3, 400)


def test_no_reason_on_a_screen_tells_anyone_to_type_a_command():
    reasons = [*quality.EXPLANATIONS.values(), *figures.EXPLANATIONS.values(), OUT_OF_REACH, FLOW_IS_LOST]
    reasons += [text for name, text in vars(declining).items() if name.isupper()]
    assert [text for text in map(for_a_screen, reasons) if re.search("--|`", text)] == []
