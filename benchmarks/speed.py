"""Time skinoct beside the paper recipe, in one run. The scans are simulated. Needs Linux or macOS."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pydicom
from paper_recipe import PaperRecipe

import skinoct
from skinoct.simulation import Scanner

ROUNDS = 3
# A child's peak memory counts its parent's at the time of the fork, so a small process stands between the two.
PEAK_MEMORY = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def seconds(job: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of a skinoct command, start-up included."""
    call = [sys.executable, "-c", PEAK_MEMORY, sys.executable, "-m", "skinoct", *map(str, arguments)]
    runs = [subprocess.check_output(call).split() for _ in range(3)]
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return statistics.median(float(run[0]) for run in runs), int(runs[-1][1]) * bytes_per_unit / 1e6


def write_dicom(path: Path, pixels: np.ndarray) -> Path:
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    colour = pixels.ndim == 4
    dataset.set_pixel_data(pixels, "RGB" if colour else "MONOCHROME2", 8 if colour else 16)
    dataset.PixelSpacing, dataset.SpacingBetweenSlices = [0.0044, 0.0044], 0.05
    dataset.save_as(path, enforce_file_format=True)
    return path


def main() -> None:
    scan = skinoct.simulate(1, scanner=Scanner((1, 460, 1500))).scan
    volume = skinoct.simulate(2, scanner=Scanner((120, 460, 1355))).scan
    tall = skinoct.simulate(3, scanner=Scanner((1, 1024, 2544), (5.75, 1.6, 50), surface_um=2500)).scan
    small = skinoct.simulate(4, scanner=Scanner((1, 256, 500), (3.1, 6.0, 50), surface_um=200, intensity="db")).scan
    recipe = partial(PaperRecipe(), scan.pixels[0])
    jobs = {
        "`segment`, 460 x 1500": (partial(skinoct.segment, scan), 1),
        "`segment`, 256 x 500 float": (partial(skinoct.segment, small), 1),
        "`segment`, 1024 x 2544": (partial(skinoct.segment, tall), 1),
        "`segment`, a frame of 120 x 460 x 1355": (partial(skinoct.segment, volume), 120),
        **{
            f"`segment` with `{model}`, 460 x 1500": (partial(skinoct.segment, scan, model), 1)
            for model in ("cnn-gs-skin", "hmm", "attenuation-path")
        },
        "`measure`, 460 x 1500": (partial(skinoct.measure, scan, skinoct.segment(scan)), 1),
        "`measure`, a frame of 120 x 460 x 1355": (partial(skinoct.measure, volume, skinoct.segment(volume)), 120),
    }
    # Turn about, so that a busy spell on the machine slows both sides of each ratio.
    rounds = [
        [seconds(recipe), *(seconds(job, 15 if frames == 1 else 1) / frames for job, frames in jobs.values())]
        for _ in range(ROUNDS)
    ]
    baseline, *times = np.median(rounds, axis=0)
    print(f"{os.cpu_count()} cores. The paper recipe takes {baseline:.2f} s on 460 x 1500.\n")
    print("| Library call | Time | Times as fast as the recipe |\n|---|---|---|")
    for name, each in zip(jobs, times, strict=True):
        print(f"| {name} | {1000 * each:.1f} ms | {baseline / each:.0f} |")

    print("\n| `skinoct measure` on a DICOM | Time | In recipe B-scans | Peak memory |\n|---|---|---|---|")
    pixels = volume.pixels
    inputs = {
        "1 frame": lambda: pixels[0],
        "12 frames": lambda: pixels[:12],
        "120 frames": lambda: pixels,
        "120 frames, RGB": lambda: np.stack([(pixels >> 8).astype(np.uint8)] * 3, axis=-1),
        "1,200 frames": lambda: np.concatenate([pixels, pixels[::-1]] * 5),
    }
    for name, make in inputs.items():
        with tempfile.TemporaryDirectory() as folder:
            path = write_dicom(Path(folder, "scan.dcm"), make())
            taken, megabytes = command("measure", path, "--out", Path(folder, "results"))
        print(f"| {name} | {taken:.2f} s | {taken / baseline:.2f} | {megabytes:.0f} MB |")


if __name__ == "__main__":
    main()
