"""Take the guide's pictures, by following it in Chromium with simulated scans."""

import io
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from PIL import Image
from playwright.sync_api import Locator, Page, expect, sync_playwright

import skinoct
from skinoct.io.formats import tiff

PICTURES = Path(__file__).parents[2] / "docs/pictures"
SKINOCT = [sys.executable, "-m", "skinoct"]
TRIAL = ["simulate", "--study", "trial", "--count", "6", "--rows", "260", "--columns", "700", "--out", "trial"]
PATIENCE_MS = 120_000
# What the pictures show in place of the scratch folder's path.
SHOWN_HOME = "/home/user"
REPLACE_TEXT = """([before, after]) => {
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) texts.currentNode.data = texts.currentNode.data.replaceAll(before, after);
}"""
# Where a point of the scan is on the page.
ON_PAGE = """async ([x, y]) => {
    const { toScreen } = await import(document.querySelector("script").src.replace("main", "review/viewer"));
    const [box, [left, top]] = [document.getElementById("picture").getBoundingClientRect(), toScreen(x, y)];
    return [box.left + left, box.top + top];
}"""


@contextmanager
def running_app(home: Path, *arguments: str | Path) -> Iterator[str]:
    """Yields its address. It has a home folder of its own, so that it lists no real study."""
    environment = os.environ | {"HOME": str(home), "XDG_CONFIG_HOME": str(home / ".config")}
    command = [*SKINOCT, *arguments, "--no-browser", "--reviewer", "Reviewer 1"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as app:
        try:
            yield app.stdout.readline().split()[1]
        finally:
            app.terminate()


def save_picture(page: Page, home: Path, name: str, part: Locator | None = None) -> None:
    page.wait_for_timeout(1500)  # Canvases are drawn after their data has arrived.
    page.evaluate(REPLACE_TEXT, [str(home), SHOWN_HOME])
    picture = Image.open(io.BytesIO((part or page).screenshot())).convert("RGB")
    page.evaluate(REPLACE_TEXT, [SHOWN_HOME, str(home)])  # The page reads a new study's place from its own text.
    picture.quantize(128, Image.Quantize.FASTOCTREE).save(PICTURES / f"{name}.png", optimize=True)


def follow_the_guide(page: Page, home: Path) -> None:
    save = partial(save_picture, page, home)

    def open_screen(name: str) -> None:
        page.get_by_role("tab", name=name).click()

    page.fill("#new-name", "Forearm trial")
    save("start", page.locator("#screen-studies .sheet"))
    page.get_by_role("button", name="Start", exact=True).click()

    page.click("#pick-folder")
    page.locator("#picker").wait_for()
    page.fill("#picker-path", str(home / "trial/images"))
    page.click("#picker-choose")
    page.locator("#batch-samples img").first.wait_for()
    save("calibration", page.locator("#batch"))
    page.click("#batch-measure")
    expect(page.locator("#scan-count")).to_contain_text("48")
    page.set_input_files("#log-file", home / "trial/manifest.csv")
    expect(page.locator("#log-summary")).to_contain_text("48 rows matched")
    save("visit-log", page.locator(".card", has=page.locator("#log-summary")))
    expect(page.locator("#job")).to_be_hidden()

    open_screen("Review")
    page.locator("#queue li", has_text="000_right_baseline_1").click()
    expect(page.locator("#about")).to_contain_text("treatment")
    save("review")

    open_screen("Results")
    expect(page.locator("#plot-legend")).to_contain_text("placebo")
    save("results")

    open_screen("Analysis")
    page.locator("#design table").wait_for()
    save("analysis", page.locator("#plan"))

    open_screen("Downloads")
    page.click("#prepare")
    expect(page.locator("#send")).to_be_enabled()
    page.locator("#workbook").scroll_into_view_if_needed()
    save("downloads")


def measure_a_lesion(page: Page, home: Path) -> None:
    plaque = skinoct.Skin(diseases=(skinoct.Disease("plaque", 2000, 200, junction="step"),))
    sample = skinoct.simulate(1, plaque, skinoct.Scanner((60, 300, 800), (4.4, 4.4, 60), surface_um=300))
    tiff.write_scan(home / "plaque.tif", sample.scan)
    skinoct.measure_study(home / "plaque.tif", out=home / "Plaques", model="lesional")
    with running_app(home, "review", home / "Plaques") as address:
        page.goto(address)
        page.click("#names-section button")
        page.fill("#outline-names", "plaque")
        page.fill("#caliper-names", "plaque depth")
        page.get_by_label("Name", exact=True).fill("DEJ intact?")
        page.get_by_label("Choices").fill("yes, no")
        save_picture(page, home, "names", page.locator("#names"))
        page.click("#names .primary")
        expect(page.locator("#scores")).to_contain_text("DEJ intact?")

        page.keyboard.type("to")
        expect(page.locator("#above-label")).to_contain_text("Thickness")
        box = page.locator("#above").bounding_box()
        x, y = box["x"] + box["width"] / 2 + 9, box["y"] + box["height"] / 2
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + box["height"] / 4, y)
        page.mouse.up()
        page.keyboard.press("p")
        page.click("[value=one]")
        page.mouse.click(*page.evaluate(ON_PAGE, [400, sample.geometry[2, 30, 400]]))
        page.keyboard.type("sy")
        expect(page.locator("#outline-figures")).to_contain_text("Everything else")
        page.locator("#calipers").scroll_into_view_if_needed()
        save_picture(page, home, "lesion")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        home = Path(scratch).resolve()
        subprocess.run([*SKINOCT, *TRIAL], cwd=home, check=True)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1280, "height": 760})
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        with running_app(home, "app") as address:
            page.goto(address)
            follow_the_guide(page, home)
        measure_a_lesion(page, home)


if __name__ == "__main__":
    main()
