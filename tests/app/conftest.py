import os
import shutil
import subprocess
import sys
import time
import zipfile
from contextlib import ExitStack
from functools import partial

import httpx
import matplotlib
import pytest

from skinoct.cli import main

# Where a point of the scan is on the page.
ON_PAGE = """async ([x, y]) => {
    const { toScreen } = await import(document.querySelector("script").src.replace("main", "review/viewer"));
    const [box, [left, top]] = [document.getElementById("picture").getBoundingClientRect(), toScreen(x, y)];
    return [box.left + left, box.top + top];
}"""


@pytest.fixture(scope="session")
def measured_study(small_scans, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    files = sorted(shutil.copytree(small_scans, folder / "scans").iterdir())[:2]
    (folder / "scans/AB_2026_cut.tif").write_bytes(files[0].read_bytes()[:900])
    rows = [f"scans/{file.name},person{at},verum,week{at}\n" for at, file in enumerate(files)]
    (folder / "log.csv").write_text("file,subject,group,visit\n" + "".join(rows) + "scans/AB_2026_cut.tif,person9,,\n")
    with pytest.raises(SystemExit):
        main(["measure", str(folder / "log.csv"), "--out", str(folder / "results")])
    return folder


@pytest.fixture
def study(measured_study, tmp_path):
    """Two measured volumes and a failed file, copied to a place of the test's own."""
    return shutil.copytree(measured_study, tmp_path / "study")


class Server(httpx.Client):
    """A running `skinoct app`, `review` or `watch` whose user's home is `cwd`, and a client of it."""

    def __init__(self, arguments, cwd, reviewer):
        command = [sys.executable, "-m", "skinoct", *map(str, arguments), "--no-browser"]
        command += ["--reviewer", reviewer] if reviewer else []
        home = {"HOME": str(cwd), "USERPROFILE": str(cwd), "MPLCONFIGDIR": matplotlib.get_cachedir()}
        self.process = subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, text=True, env=os.environ | home)
        self.address = self.process.stdout.readline().split()[1]
        self.origin, self.token = self.address.split("/?token=")
        super().__init__(base_url=f"{self.origin}/api", headers={"x-token": self.token}, timeout=120, trust_env=False)

    def rows(self):
        return {row["name"]: row for row in self.get("queue").json()}

    def drop(self, files):
        """Each name's bytes."""
        self.post("batch/expect", json={"files": [[name, len(content)] for name, content in files.items()]})
        for name, content in files.items():
            self.put("batch/files", params={"name": name}, content=content).raise_for_status()

    def measure(self, **texts):
        return self.post("batch/measure", json={"texts": texts, "stack": False})

    def finish(self):
        """Wait until nothing is being measured. Returns the queue's rows by name."""
        deadline = time.monotonic() + 300
        while (job := self.get("live").json()["job"])["total"]:
            assert not job["problem"]
            assert time.monotonic() < deadline
            time.sleep(0.1)
        return self.rows()

    def codes(self):
        return [row["code"] for row in sorted(self.get("queue").json(), key=lambda row: row["name"]) if row["frames"]]

    def edit(self, code, action, **details):
        details.setdefault("version", self.get(f"scans/{code}").json()["version"])
        return self.post(f"scans/{code}/edits", json={"action": action, "who": "RA", **details})

    def dej(self, code, frame=1):
        return self.get(f"scans/{code}/frames/{frame}").json()["lines"]["dej"]

    def stop(self):
        """As the page's Quit button does, which is the same on every system."""
        self.post("quit")
        self.process.communicate(timeout=120)
        return self.process.returncode

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def start(*arguments, reviewer="RA"):
            server = Server(arguments, tmp_path, reviewer)
            stack.callback(server.kill)
            return server

        yield start


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    """Chromium, or Firefox if SKINOCT_BROWSER says so."""
    playwright = pytest.importorskip("playwright.sync_api")
    firefox = os.environ.get("SKINOCT_BROWSER") == "firefox"
    names = ("firefox-esr", "firefox") if firefox else ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if not program and not os.environ.get("CI"):
        pytest.skip(f"{names[0]} is not installed")
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        if firefox:
            yield driver.firefox.launch(channel="moz-firefox", executable_path=program, downloads_path=downloads)
        else:
            yield driver.chromium.launch(executable_path=program, args=["--disable-gpu"], downloads_path=downloads)


@pytest.fixture
def tab(browser, downloads, until):
    """Opens an address. The test fails if the page's code does."""
    errors, context = [], browser.new_context(viewport={"width": 1366, "height": 720})
    context.set_default_timeout(90_000)

    def download(page, button):
        """Firefox's driver reports no download that the page made itself, so the folder is watched. All are zips."""
        before = set(downloads.iterdir())
        page.click(button)

        def arrived():
            page.wait_for_timeout(50)
            new = (path for path in set(downloads.iterdir()) - before if path.suffix not in (".part", ".crdownload"))
            return next(filter(zipfile.is_zipfile, new), None)

        return until(arrived)

    def open_(address):
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(address)
        page.at = lambda column, row: page.evaluate(ON_PAGE, [column, row])
        page.download = partial(download, page)
        return page

    yield open_
    context.close()
    assert not errors
