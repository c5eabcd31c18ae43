"""The command line, with start-up, reading and writing included."""

import compileall
import os
import shutil
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from timing import SKINOCT, command, duration, linked, process, recipe, side_by_side, table, volume, write_dicom

import skinoct

# typer imports pydantic's types to check a command's arguments.
NEEDED = "import cv2, jinja2, numba, numpy, onnxruntime, pydantic.types, pydicom, typer"


def start_up(work: Path) -> None:
    compileall.compile_dir(Path(skinoct.__file__).parent, quiet=1)  # as pip does when it installs
    scan, out = write_dicom(work / "one.dcm", volume().pixels[0]), work / "one"

    def measure(**options: object) -> float:
        shutil.rmtree(out, ignore_errors=True)
        return process(*SKINOCT, "measure", scan, "--out", out, **options)[0]

    def python(code: str) -> float:
        return process(sys.executable, "-c", code)[0]

    runs = [(command("--help")[0], python("import typer"), measure(), python(NEEDED)) for _ in range(7)]
    helped, typer, measured, imported = (statistics.median(each) for each in zip(*runs, strict=True))
    first = measure(env=os.environ | {"NUMBA_CACHE_DIR": str(work / "cache")})
    table(
        "Start-up | Time | Baseline | Over the baseline",
        [
            ["`--help`, against importing typer", duration(helped), duration(typer), f"{helped / typer:.2f} times"],
            [
                "`measure` on a B-scan, against its imports",
                duration(measured),
                duration(imported),
                f"{measured / imported:.2f} times",
            ],
            [
                "The first `measure`, against a later one",
                duration(first),
                duration(measured),
                f"{first - measured:.1f} s",
            ],
        ],
    )


def long_dicom(work: Path) -> Path:
    return write_dicom(work / "long.dcm", np.concatenate([volume().pixels, volume().pixels[::-1]] * 5))


def long_volume(work: Path) -> None:
    scan, results = long_dicom(work), work / "results"
    command("measure", scan, "--out", results)
    calls = {
        "`export --include all`": ["export", results, "--include", "all"],
        "`features`": ["features", results],
        "`despeckle --method nlm`": ["despeckle", scan, "--method", "nlm"],
    }
    timed = ((name, *command(*call, "--out", work / call[0])) for name, call in calls.items())
    table("1,200 frames | Time | Peak memory", ([name, duration(taken), f"{mb:.0f} MB"] for name, taken, mb in timed))


def studies(work: Path) -> None:
    pixels = volume().pixels
    whole, part = write_dicom(work / "whole.dcm", pixels), write_dicom(work / "part.dcm", pixels[:12])
    inputs = {
        "A volume of 12 frames": (lambda: part, 12),
        "A volume of 120 frames": (lambda: whole, 120),
        "The same in RGB": (
            lambda: write_dicom(work / "rgb.dcm", np.stack([(pixels >> 8).astype(np.uint8)] * 3, -1)),
            120,
        ),
        "A volume of 1,200 frames": (lambda: long_dicom(work), 1200),
        "10 volumes of 120 frames": (lambda: linked(whole, work / "10", 10), 1200),
        "20 volumes of 120 frames": (lambda: linked(whole, work / "20", 20), 2400),
        "20 volumes of 12 frames": (lambda: linked(part, work / "20-short", 20), 240),
        "200 volumes of 12 frames": (lambda: linked(part, work / "200", 200), 2400),
    }

    def rows() -> Iterator[list[str]]:
        for index, (name, (make, frames)) in enumerate(inputs.items()):
            call = "measure", make(), "--out", work / f"results-{index}"
            (baseline,), (taken, megabytes), (again, _) = (
                side_by_side(recipe(), rounds=1),
                command(*call),
                command(*call),
            )
            yield [
                name,
                duration(taken),
                f"{baseline * frames / taken:.0f}",
                f"{megabytes:.0f} MB",
                f"{again / taken:.1%}",
            ]

    table("`measure` on DICOM | Time | Times the recipe's frame rate | Peak memory | A rerun takes", rows())


def workflows(work: Path) -> None:
    size = ["--rows", 260, "--columns", 700, "--intensity", "db"]
    steps = {
        "`simulate`, 8 scans a subject": ["simulate", "--study", "trial", "--count", "N", *size, "--out", "@trial"],
        "`measure`": ["measure", "@trial/manifest.csv", "--out", "@results"],
        "`stats`": ["stats", "@results"],
        "`export`": ["export", "@results", "--out", "@export"],
        "`export --include all`": ["export", "@results", "--include", "all", "--out", "@export"],
        "`features`, 20 regions a scan": ["features", "@trial/manifest.csv", "--out", "@features"],
        "`atlas build`": ["atlas", "build", "@features/features.csv", "--out", "@atlas"],
        "`atlas score`": ["atlas", "score", "@atlas", "@features/features.csv", "--out", "@scores"],
        "`classify train`, one classifier": [
            "classify",
            "train",
            "@features/features.csv",
            "--class-column",
            "layer",
            "--no-compare",
            "--out",
            "@one",
        ],
        "`classify train`, comparing 18": [
            "classify",
            "train",
            "@features/features.csv",
            "--class-column",
            "layer",
            "--out",
            "@all",
        ],
        "`classify apply`": ["classify", "apply", "@one", "@features/features.csv", "--out", "@applied"],
        "`despeckle --method nlm`": ["despeckle", "@trial/images", "--method", "nlm", "--out", "@smooth"],
        "`info`": ["info", "@trial/images"],
    }

    def cell(arguments: list, subjects: int) -> str:
        filled = (subjects if each == "N" else str(each).replace("@", f"{work}/{subjects}-") for each in arguments)
        taken, megabytes = command(*filled)
        return f"{duration(taken)}, {megabytes:.0f} MB"

    rows = ([name, *(cell(arguments, subjects) for subjects in (3, 6, 60))] for name, arguments in steps.items())
    table("B-scans of 260 x 700 | 24 scans | 48 scans | 480 scans", rows)


def learning(work: Path) -> None:
    lesions = ["--study", "lesions", "--count", 6, "--intensity", "db", "--out", work / "lesions"]
    command("simulate", *lesions)
    command(
        "simulate", "--kind", "phantom", "--plain", "--dermis-per-mm", 1, "--intensity", "db", "--out", work / "phantom"
    )
    command("classify", "train", work / "lesions/manifest.csv", "--no-compare", "--out", work / "classifier")
    scan, out = work / "lesions/images/000_scc.tif", ["--out", work / "out"]
    calls = {
        "`demo`": ["demo", "--out", work / "demo"],
        "`despeckle`, a B-scan": ["despeckle", scan, *out],
        "`classify map`, a B-scan": ["classify", "map", work / "classifier", scan, *out],
        "`focus`": ["focus", work / "phantom/images/simulated_0.tif", "--per-mm", 1],
    }
    for count in (4, 40):
        command("simulate", "--count", count, "--out", work / f"{count}")
        labels = work / f"{count}/manifest.csv"
        calls[f"`evaluate`, 4 models on {count} B-scans"] = ["evaluate", labels, *out]
        calls[f"`train --method hmm` on {count}"] = ["train", labels, "--method", "hmm", "--out", work / f"hmm-{count}"]
    calls["`train` (fine-tuning) on 40"] = ["train", labels, "--out", work / "tuned"]
    timed = ((name, *command(*call)) for name, call in calls.items())
    table(
        "B-scans of 460 x 1355 | Time | Peak memory",
        ([name, duration(taken), f"{mb:.0f} MB"] for name, taken, mb in timed),
    )
