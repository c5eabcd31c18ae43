"""Commands beside those of the first release, which is taken from git and run with today's libraries."""

import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from timing import SKINOCT, command, duration, process, table

RELEASE = "67503cd"


def against_the_release(work: Path) -> None:
    subprocess.run(["git", "archive", "--output", work / "release.zip", RELEASE, "src"], check=True)
    shutil.unpack_archive(work / "release.zip", work)
    released = os.environ | {"PYTHONPATH": str(work / "src")}
    versions = {
        "then": lambda *words: process(sys.executable, "-m", "skinoct", *words, env=released)[0],
        "now": lambda *words: process(*SKINOCT, *words)[0],
    }
    trial, lesions, labelled = work / "trial", work / "lesions", work / "labelled"
    size = ["--rows", 260, "--columns", 700]
    command("simulate", "--study", "trial", "--count", 60, *size, "--intensity", "db", "--out", trial)
    command("simulate", "--study", "lesions", "--count", 6, "--intensity", "db", "--out", lesions)
    command("simulate", "--count", 20, "--out", labelled)
    for name, run in versions.items():
        run("measure", trial / "manifest.csv", "--out", work / f"{name}-results")
        run("classify", "train", lesions / "manifest.csv", "--no-compare", "--out", work / f"{name}-classifier")
    # Each has its rounds, and @ stands for the version's own folders.
    calls = {
        "`despeckle --method nlm`, 480 scans": (1, ["despeckle", trial / "images", "--method", "nlm"]),
        "`export --include all`, 480 scans": (3, ["export", "@results", "--include", "all"]),
        "`classify map`, a B-scan": (5, ["classify", "map", "@classifier", lesions / "images/000_scc.tif"]),
        "`train` (fine-tuning), 20 B-scans": (1, ["train", labelled / "manifest.csv"]),
    }

    def seconds(name: str, words: list) -> float:
        shutil.rmtree(work / "out", ignore_errors=True)
        os.sync()
        return versions[name](*(str(word).replace("@", f"{work}/{name}-") for word in words), "--out", work / "out")

    def rows() -> Iterator[list[str]]:
        for title, (rounds, words) in calls.items():
            times = [[seconds(name, words) for name in versions] for _ in range(rounds)]
            then, now = map(statistics.median, zip(*times, strict=True))
            yield [title, duration(now), duration(then), f"{then / now:.1f}"]

    table("Against version 0.1.0 | Time | Its time | Times as fast", rows())
