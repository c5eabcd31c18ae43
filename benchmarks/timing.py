"""What the speed benchmarks share: clocks, simulated inputs and Markdown tables."""

import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import numpy as np
import pydicom

import skinoct
from skinoct.simulation import Scanner

Job = Callable[[], object]
SKINOCT = [str(Path(sys.executable).with_name("skinoct"))]
# A child's peak memory counts its parent's at the time of the fork, so a small process stands between the two.
PEAK_MEMORY = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def side_by_side(*jobs: Job, rounds: int = 3, budget_s: float = 0.5) -> list[float]:
    """Each job's median seconds. They take turns, so that a busy spell on the machine slows both sides of a ratio."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, own in zip(jobs, times, strict=True):
            time.sleep(0.2)  # for the last job's threads to stop spinning
            turn, deadline = [], time.perf_counter() + budget_s
            while not turn or time.perf_counter() < deadline:
                start = time.perf_counter()
                job()
                turn.append(time.perf_counter() - start)
            own.append(statistics.median(turn))
    return [statistics.median(each) for each in times]


def allocated_mb(job: Job) -> float:
    """The most that a call holds at once in arrays and Python objects. onnxruntime's own memory is not seen."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def process(*command: object, **options: object) -> tuple[float, float]:
    """Seconds, and the peak megabytes of the largest process."""
    taken, peak = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *map(str, command)], **options).split()
    return float(taken), int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6


def command(*arguments: object) -> tuple[float, float]:
    return process(*SKINOCT, *arguments)


@cache
def b_scan() -> skinoct.Scan:
    return skinoct.Scan(skinoct.simulate(1, scanner=Scanner((1, 460, 1500))).scan.pixels, (4.4, 4.4))


@cache
def volume() -> skinoct.Scan:
    return skinoct.simulate(2, scanner=Scanner((120, 460, 1355))).scan


@cache
def recipe() -> Job:
    from paper_recipe import PaperRecipe

    paper = PaperRecipe()
    return lambda: paper(b_scan().pixels[0])


def write_dicom(path: Path, pixels: np.ndarray) -> Path:
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    colour = pixels.ndim == 4
    dataset.set_pixel_data(pixels, "RGB" if colour else "MONOCHROME2", 8 if colour else 16)
    dataset.PixelSpacing, dataset.SpacingBetweenSlices = [0.0044, 0.0044], 0.05
    dataset.save_as(path, enforce_file_format=True)
    return path


def linked(source: Path, folder: Path, count: int) -> Path:
    """A folder of `count` names for one file. Each is measured afresh, and read from the system's cache."""
    folder.mkdir()
    for index in range(count):
        (folder / f"{index}{source.suffix}").hardlink_to(source)
    return folder


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def table(header: str, rows: Iterable[Iterable[object]]) -> None:
    print(f"\n| {header} |\n{'|---' * (header.count('|') + 1)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
