"""The app in Chromium, timed inside the page from the event to the drawn result."""

import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from playwright.sync_api import Page, sync_playwright
from timing import SKINOCT, command, duration, linked, table, volume, write_dicom

SCANNER_RATE = 20
MODULES = """const load = (name) => import(document.querySelector("script").src.replace("main", `review/${name}`));
    const [{ state, on, goTo, choose }, { toScreen }] = [await load("state"), await load("viewer")];
    const next = (name) => new Promise((resolve) => on(name, resolve));"""
STEP = f"""async (count) => {{ {MODULES}
    await goTo(0);
    const start = performance.now();
    for (let frame = 1; frame < count; frame++) await goTo(frame).then(() => new Promise(requestAnimationFrame));
    return (1000 * (count - 1)) / (performance.now() - start); }}"""
AIM = f"""async (column) => {{ {MODULES}
    const box = document.getElementById("picture").getBoundingClientRect();
    const [x, y] = toScreen(column, (state.frame.lines.dej[column] ?? 200) + 6);
    const clicked = new Promise((resolve) => addEventListener("pointerup", resolve));
    window.clicked = clicked;
    const drawn = next("edited").then(() => new Promise(requestAnimationFrame));
    window.taken = drawn.then(async () => performance.now() - (await clicked).timeStamp);
    return [box.left + x, box.top + y]; }}"""
SAVED = """async () => {
    const [start] = [(await window.clicked).timeStamp, await window.taken];
    while (document.getElementById("saved").textContent !== "Saved") await new Promise(requestAnimationFrame);
    return performance.now() - start; }"""
VIEW = f"""async (view) => {{ {MODULES}
    const [start, shown] = [performance.now(), next("frame")];
    choose("view", view);
    return shown.then(() => performance.now() - start); }}"""

# Waiting for a selector would look only twice a second.
LISTED = """() => document.querySelector("#queue li")"""
MEASURE = """async (folder) => {
    const { post } = await import(document.querySelector("script").src.replace("main", "api"));
    await post("batch/folder", { folder });
    await post("batch/measure", { texts: {}, stack: false }); }"""


@contextmanager
def opened(*arguments: object) -> Iterator[tuple[subprocess.Popen, Page, str]]:
    server = subprocess.Popen([*SKINOCT, *map(str, arguments), "--no-browser"], stdout=subprocess.PIPE, text=True)
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
            yield server, browser.new_page(viewport={"width": 1440, "height": 900}), server.stdout.readline().split()[1]
    finally:
        server.terminate()
        server.communicate()


def clicks(page: Page, columns: range, pause_ms: int = 400) -> str:
    taken = []
    for column in columns:
        page.mouse.click(*page.evaluate(AIM, column))
        taken.append(page.evaluate("window.taken") / 1000)
        page.wait_for_timeout(pause_ms)
    return f"{duration(statistics.median(taken))}, at worst {duration(max(taken))}"


def reaches(page: Page, columns: range) -> str:
    """Time each click until the frames nearby have followed it and all is saved."""
    taken = []
    for column in columns:
        page.wait_for_timeout(1500)
        page.mouse.click(*page.evaluate(AIM, column))
        taken.append(page.evaluate(SAVED) / 1000)
    return f"{duration(statistics.median(taken))}, at worst {duration(max(taken))}"


def review(work: Path) -> None:
    long = write_dicom(work / "long.dcm", volume().pixels[::-1].copy())

    def viewer(frames: int) -> list[str]:
        command("measure", write_dicom(work / f"{frames}.dcm", volume().pixels[:frames]), "--out", work / f"{frames}")
        with opened("review", work / f"{frames}") as (server, page, address):
            page.goto(address)
            page.wait_for_selector("#thickness:not(:empty)")
            page.wait_for_timeout(2000)
            rate = page.evaluate(STEP, frames)
            page.keyboard.press("c")
            idle = clicks(page, range(100, 1300, 60), pause_ms=1500)
            nearby = reaches(page, range(110, 1300, 150))
            views = [duration(page.evaluate(VIEW, view) / 1000) for view in ("attenuation", "despeckled")]
            memory = f"{psutil.Process(server.pid).memory_info().rss / 1e6:.0f} MB"
            page.evaluate(VIEW, "plain")
            page.evaluate(MEASURE, str(linked(long, work / f"job-{frames}", 200)))
            page.wait_for_timeout(5000)
            return [f"{frames} frames", idle, nearby, clicks(page, range(130, 1300, 60)), f"{rate:.0f}", *views, memory]

    def opening(count: int) -> list[str]:
        scan = write_dicom(work / "small.dcm", volume().pixels[0, :260, :400])
        command("measure", linked(scan, work / f"in-{count}", count), "--out", work / f"queue-{count}")
        with opened("review", work / f"queue-{count}") as (_, page, address):
            page.wait_for_timeout(1500)  # about as long as a browser takes to start
            start = time.perf_counter()
            page.goto(address, wait_until="commit")
            page.wait_for_function(LISTED)
            listed = time.perf_counter()
            page.click("[role=tab][value=results]")
            page.wait_for_selector("#table tbody tr")
            return [f"{count} scans", duration(listed - start), duration(time.perf_counter() - listed)]

    table(
        "Viewer | Click to redrawn line | To the frames nearby | While a job runs | Frames a second | "
        "Attenuation view | Despeckled view | Server's memory",
        map(viewer, (12, 120)),
    )
    table("Opening | The queue | The results table", map(opening, (100, 5000)))


def large_study(work: Path) -> None:
    count, columns, pixels = 5000, 500, volume().pixels[0, :260, :400].copy()
    (work / "in").mkdir()
    with (work / "log.csv").open("w") as log:
        print("file", "subject", "visit", *(f"lab{column}" for column in range(columns - 3)), sep=",", file=log)
        for row in range(count):
            pixels[-1, 0] = row
            write_dicom(work / f"in/{row}.dcm", pixels)
            cells = (f"{(row * 37 + column * 101) % 9973 / 10}" for column in range(columns - 3))
            print(f"in/{row}.dcm", f"P{row // 4}", row % 4, *cells, sep=",", file=log)
    runs = [command("measure", work / "log.csv", "--out", work / "results") for _ in range(2)]
    with opened("review", work / "results") as (_, page, address):
        page.wait_for_timeout(1500)
        start = time.perf_counter()
        page.goto(address, wait_until="commit")
        page.wait_for_function(LISTED)
        listed = time.perf_counter() - start
    cells = [f"{duration(taken)}, {megabytes:.0f} MB" for taken, megabytes in runs]
    table(
        "Scans | Columns in the log | `measure` | A rerun | The queue opens",
        [[count, columns, *cells, duration(listed)]],
    )


def watch(work: Path) -> None:
    def keep_up(frames: int, files: int) -> list[str]:
        exports = work / f"exports-{frames}"
        exports.mkdir()
        content = write_dicom(work / "export.dcm", volume().pixels[:frames]).read_bytes()
        with opened("watch", exports, "--out", work / f"watched-{frames}") as (server, page, address):
            page.goto(address)
            next(line for line in server.stdout if line.startswith("Watching"))
            start = time.perf_counter()
            for index in range(files):
                time.sleep(max(start + index * frames / SCANNER_RATE - time.perf_counter(), 0))
                (exports / f"{index}.dcm").write_bytes(content)
            last = time.perf_counter()
            for _ in range(files):
                server.stdout.readline()
            return [f"{files} files of {frames}", duration(last - start), duration(time.perf_counter() - last)]

    rows = (keep_up(*each) for each in ((1, 600), (12, 30), (120, 5)))
    table(
        f"`watch` at {SCANNER_RATE} B-scans a second, with the page open | Exporting took | The last result came after",
        rows,
    )
