"""The bundled model's figures in docs/accuracy.md.

    python benchmarks/accuracy.py [DATA_FOLDER] [--model MODEL]

The simulated figures need no data. The real ones need the folder that holds labelled-skin and under-glass.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import skinoct
from skinoct import Layers, Scan
from skinoct.segmentation.confidence import TOLERANCE_UM
from skinoct.simulation import Scanner, Skin
from skinoct.simulation.detector import speckled
from skinoct.simulation.population import random_sample

STEP_UM = 4.4
PLANTED_ROWS = (-4, -2, 3, 6, 12, 25, 50)
# A planted change leaves alone the rows this near the labelled surface and DEJ, which hold their edges.
UNDER_SURFACE_ROWS, OVER_DEJ_ROWS = 6, 5
Segment = Callable[[Scan], Layers]

CHANGES = {
    "8-bit": lambda a: Scan((a >> 8).astype(np.uint8), (STEP_UM, STEP_UM)),
    "float": lambda a: Scan(a / 65535, (STEP_UM, STEP_UM)),
    "gain 0.7": lambda a: Scan((0.7 * a).astype(np.uint16), (STEP_UM, STEP_UM)),
    "mirrored": lambda a: Scan(a[:, ::-1], (STEP_UM, STEP_UM)),
    "40 rows down": lambda a: Scan(np.pad(a, ((40, 0), (0, 0)))[: len(a)], (STEP_UM, STEP_UM)),
    "0.5 across, averaged": lambda a: Scan(
        cv2.resize(a, None, fx=0.5, fy=1, interpolation=cv2.INTER_AREA), (STEP_UM, 2 * STEP_UM)
    ),
    "0.5 across, every other A-scan": lambda a: Scan(a[:, ::2], (STEP_UM, 2 * STEP_UM)),
    "2 in depth": lambda a: Scan(cv2.resize(a, None, fx=1, fy=2), (STEP_UM / 2, STEP_UM)),
}


def thickness_um(scan: Scan, layers: Layers) -> float:
    return skinoct.summarise(scan, layers).epidermis_um[0]


def reliability(confidence: np.ndarray, error_um: np.ndarray) -> str:
    bins = np.digitize(confidence, [0.2, 0.4, 0.6, 0.8])
    return ", ".join(
        f"{confidence[bins == each].mean():.2f} -> {(error_um[bins == each] <= TOLERANCE_UM).mean():.2f}"
        for each in np.unique(bins)
    )


def planted(frame: np.ndarray, mask: np.ndarray, rows: int) -> np.ndarray:
    """With the middle of the epidermis longer by `rows`. All that is under it is moved, and not changed."""
    depth, width = np.arange(len(frame)), frame.shape[1]
    labelled = np.flatnonzero(mask.any(axis=0))
    edges = mask.argmax(axis=0), len(mask) - mask[::-1].argmax(axis=0)
    top, bottom = (np.interp(np.arange(width), labelled, each[labelled]) for each in edges)
    start = top + UNDER_SURFACE_ROWS
    end = np.maximum(bottom - OVER_DEJ_ROWS, start + 1 - min(rows, 0))
    sources = [
        np.interp(depth, [0, first, last + rows, len(frame) + rows], [0, first, last, len(frame)])
        for first, last in zip(start, end, strict=True)
    ]
    return np.take_along_axis(frame, np.round(sources).astype(int).clip(0, len(frame) - 1).T, axis=0)


def planted_recovery(folder: Path, segment: Segment, changes: tuple[int, ...] = PLANTED_ROWS) -> dict[int, np.ndarray]:
    """For each change, each scan's change in thickness as a share of it. NaN where a scan is declined."""
    shares: dict[int, list[float]] = {rows: [] for rows in changes}
    for path in sorted((folder / "images").iterdir()):
        frame, mask = skinoct.read(path).pixels[0], skinoct.read(folder / "masks" / path.name).pixels[0] > 0
        before = segment(Scan(frame, (STEP_UM, STEP_UM))).epidermis_px
        for rows, found in shares.items():
            change = segment(Scan(planted(frame, mask, rows), (STEP_UM, STEP_UM))).epidermis_px - before
            found.append(np.nanmean(change) / rows if np.isfinite(change).any() else np.nan)
    return {rows: np.array(found) for rows, found in shares.items()}


def labelled_skin(folder: Path, segment: Segment) -> None:
    images = sorted((folder / "images").iterdir())
    scans = [skinoct.read(path, (STEP_UM, STEP_UM)) for path in images]
    found = [segment(scan) for scan in scans]
    errors, confidence = [], []
    for path, layers in zip(images, found, strict=True):
        mask = skinoct.read(folder / "masks" / path.name).pixels[0] > 0
        top, bottom = mask.argmax(axis=0), len(mask) - mask[::-1].argmax(axis=0)
        usable = (top > 0) & (mask.sum(axis=0) == bottom - top) & np.isfinite(layers.dej[0])
        errors.append(STEP_UM * np.array([layers.surface[0] - top, layers.dej[0] - bottom])[:, usable])
        confidence.append(layers.confidence["dej"][0, usable])
    (surface, dej), confidence = np.concatenate(errors, axis=1), np.concatenate(confidence)
    # Halfway between the offset with the least absolute error and the one with no bias.
    to_add = [-(np.median(error) + error.mean()) / 2 for error in (surface, dej)]
    print("Landmark offsets would fit best with {:+.1f} µm (surface) and {:+.1f} µm (DEJ) added".format(*to_add))
    sure = confidence > np.median(confidence)
    print(f"DEJ error, most confident half over the rest: {np.abs(dej[sure]).mean() / np.abs(dej[~sure]).mean():.2f}")
    print(f"Confidence -> share within {TOLERANCE_UM:g} µm of the label: {reliability(confidence, np.abs(dej))}")

    original = np.array([thickness_um(scan, layers) for scan, layers in zip(scans, found, strict=True)])

    def ratios(change: Callable[[np.ndarray], Scan]) -> np.ndarray:
        return np.array([thickness_um(each := change(scan.pixels[0]), segment(each)) for scan in scans]) / original

    for name, change in CHANGES.items():
        moved = np.abs(ratios(change) - 1)
        print(f"{name}: thickness moves by {moved.mean():.1%} on average and {moved.max():.1%} at most")
    for rows, shares in planted_recovery(folder, segment).items():
        print(f"{rows:+} rows planted: {np.nanmean(shares):.2f} recovered, in {np.isfinite(shares).sum()} scans")


def under_glass(data: Path, segment: Segment) -> None:
    for path in sorted(data.glob("under-glass/*.tif")):
        scan, mask = skinoct.read(path), skinoct.read(path.with_name(f"{path.stem}_mask.png")).pixels[0] > 0
        layers = segment(scan)
        error = np.abs(layers.surface[0] - (len(mask) - mask[::-1].argmax(axis=0))) * scan.calibration.air_step_um
        print(f"{path.stem}: surface within a median of {np.nanmedian(error):.1f} µm; {layers}")


def every_kind(segment: Segment, errors_um: Callable[..., np.ndarray], count: int = 1000) -> np.ndarray:
    """Scans drawn as the training's were, from other seeds. Returns each DEJ column's confidence and error."""
    rng, rows, confidence = np.random.default_rng(12345), [], []
    for seed in range(2000, 2000 + count):
        sample = skinoct.simulate(seed, *random_sample(rng, 1970, 4500))
        layers, step = segment(sample.scan), sample.scan.calibration.air_step_um
        physical = (layers.depths - np.reshape(layers.offsets_um, (3, 1, 1)) / step)[:, 0]
        found, true = physical[1:] - physical[0], sample.geometry[1:, 0] - sample.geometry[0, 0]
        given = [
            (one[known], other[known])
            for one, other in zip(found, true, strict=True)
            if (known := np.isfinite(one)).any()
        ]
        is_skin = sample.skin.kind in ("thin", "thick")
        off = any(not is_skin or abs(one.mean() - other.mean()) > other.mean() / 4 for one, other in given)
        rows.append({"kind": sample.skin.kind, "scans": 1, "given a thickness": bool(given), "off by a quarter": off})
        error = np.abs(errors_um(sample, layers))[2, 0]
        confidence.append(np.array([layers.confidence["dej"][0], error])[:, np.isfinite(error)])
    counts = pd.DataFrame(rows).groupby("kind").sum()
    print(f"Simulated, every kind:\n{counts}\n{counts.sum().to_dict()}")
    return np.concatenate(confidence, axis=1)


def simulated(segment: Segment, offsets_um: np.ndarray) -> None:
    def errors_um(sample, layers: Layers) -> np.ndarray:
        step = sample.scan.calibration.air_step_um
        found, true = (np.array(list(each.boundaries.values())) for each in (layers, sample.layers))
        return (found - true) * step - offsets_um[:, None, None]

    pairs = []
    for seed, nominal in enumerate(np.linspace(50, 400, 120), 1000):
        sample = skinoct.simulate(seed, Skin(living_epidermis_um=nominal), Scanner((1, 400, 1000)))
        true = thickness_um(sample.scan, sample.layers)
        pairs.append((true, thickness_um(sample.scan, segment(sample.scan)) - offsets_um[2] + offsets_um[0]))
    true, measured = np.array([pair for pair in pairs if np.isfinite(pair).all()]).T
    slope, intercept = np.polyfit(true, measured, 1)
    print(f"Simulated, 50 to 400 µm: slope {slope:.3f}, intercept {intercept:.1f} µm, {len(true)} of 120 measured")

    confidence = every_kind(segment, errors_um)
    print(f"Simulated confidence -> share within {TOLERANCE_UM:g} µm: {reliability(*confidence)}")

    figures = []
    for seed in range(3000, 3006):
        sample = skinoct.simulate(seed, Skin(contrast_db=3), replace(Scanner((12, 300, 900)), motion_um=30))
        apart = Scan(sample.scan.pixels, (STEP_UM, STEP_UM))
        errors = [errors_um(sample, segment(scan))[2] for scan in (apart, sample.scan)]
        figures.append([[np.nanmean(np.abs(each)), np.nanmean(np.abs(np.diff(each, axis=0)))] for each in errors])
    print(
        "Simulated moving volumes, DEJ error and its change between frames: {:.1f} and {:.1f} µm frame by frame, "
        "{:.1f} and {:.1f} µm with neighbours".format(*np.mean(figures, axis=0).ravel())
    )


def sine_response(segment: Segment) -> None:
    """How much of a wave survives tracing: a surface of 10 µm amplitude over a DEJ of 20 µm, with a 5 dB step."""
    scanner, rng = Scanner(), np.random.default_rng(0)
    z, x = np.arange(260)[:, None] * STEP_UM, np.arange(1355) * STEP_UM
    for period_um in (100, 200, 400, 800):
        wave = np.sin(2 * np.pi * x / period_um)
        amplitudes = []
        for index, (surface, dej) in enumerate([(300 + 10 * wave, 400), (300, 400 + 20 * wave)]):
            tissue = (z > surface) * np.exp(-6e-3 * np.maximum(z - surface, 0)) * np.where(z > dej, 3.2, 1)
            mean = 400 * (tissue + 30 * np.exp(-0.5 * ((z - surface) / 5) ** 2))
            layers = segment(Scan(speckled(mean.astype(np.float32), scanner, rng), (STEP_UM, STEP_UM)))
            line = (layers.surface, layers.dej)[index][0] * STEP_UM
            amplitudes.append(2 * np.nanmean((line - np.nanmean(line)) * wave) / (10, 20)[index])
        print(
            "Simulated sine of {} µm: the surface keeps {:.2f} of its height, the DEJ {:.2f}".format(
                period_um, *amplitudes
            )
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    landmarks = skinoct.load_model(arguments.model).bundle.landmarks

    def segment(scan: Scan) -> Layers:
        return skinoct.segment(scan, arguments.model)

    if arguments.data:
        labelled_skin(arguments.data / "labelled-skin", segment)
        under_glass(arguments.data, segment)
    sine_response(segment)
    simulated(segment, np.array(landmarks.from_physical_um))


if __name__ == "__main__":
    main()
