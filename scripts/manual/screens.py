"""Take the guide's pictures, by following it in Chromium with its simulated trial."""

import io
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import Locator, Page, expect, sync_playwright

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


@contextmanager
def running_app(home: Path) -> Iterator[str]:
    """Yields its address. It has a home folder of its own, so that it lists no real study."""
    environment = os.environ | {"HOME": str(home), "XDG_CONFIG_HOME": str(home / ".config")}
    command = [*SKINOCT, "app", "--no-browser", "--reviewer", "Reviewer 1"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as app:
        try:
            yield app.stdout.readline().split()[1]
        finally:
            app.terminate()


def follow_the_guide(page: Page, home: Path) -> None:
    def save(name: str, part: Page | Locator = page) -> None:
        page.wait_for_timeout(1500)  # Canvases are drawn after their data has arrived.
        page.evaluate(REPLACE_TEXT, [str(home), SHOWN_HOME])
        picture = Image.open(io.BytesIO(part.screenshot())).convert("RGB")
        page.evaluate(REPLACE_TEXT, [SHOWN_HOME, str(home)])  # The page reads a new study's place from its own text.
        picture.quantize(128, Image.Quantize.FASTOCTREE).save(PICTURES / f"{name}.png", optimize=True)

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


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        home = Path(scratch).resolve()
        subprocess.run([*SKINOCT, *TRIAL], cwd=home, check=True)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1280, "height": 760})
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        with running_app(home) as address:
            page.goto(address)
            follow_the_guide(page, home)


if __name__ == "__main__":
    main()
