"""The figures in docs/model.md for how corrections spread through simulated volumes.

python benchmarks/corrections.py [--volumes 8]
"""

import argparse
import itertools
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

import skinoct
from skinoct import Anchor, Disease, Layers, Scanner, Skin
from skinoct.segmentation.corrections import retraced
from skinoct.segmentation.spreading import spread
from skinoct.simulation import Simulation

SHAPE, FULL_SHAPE, PIXEL_UM, RADIUS_UM, CLICKS = (120, 320, 800), (120, 460, 1355), 4.4, 1000, 15
FRAME_STEPS_UM = (50, 25, 10, 35)
DISEASES = [
    *(Disease("plaque", 2 * RADIUS_UM, 180, junction=junction) for junction in ("step", "band", "texture")),
    Disease("plaque", 2 * RADIUS_UM),
    Disease("nodule", 2 * RADIUS_UM, 150),
]
# The weights were fitted on seeds under 200.
FIRST_SEED = 7000
# A lesion is missed if less than this share of its middle frame has a line within this many rows of the truth.
MISSED_SHARE, RIGHT_ROWS = 0.4, 6
# The scripted reviewer clicks where the error is greatest over about this distance, and counts a gap as this error.
NOTICED_UM, GAP_UM = 100.0, 100.0


def missed_lesions() -> Iterator[tuple[int, Disease]]:
    seeds = itertools.count(FIRST_SEED)
    for disease in itertools.cycle(DISEASES):
        for seed in seeds:
            sample = skinoct.simulate(seed, Skin(diseases=(disease,)), Scanner((1, *SHAPE[1:])))
            layers, true = skinoct.segment(sample.scan, landmarks="physical"), sample.layers.dej[inside(sample)]
            right = np.abs(layers.dej[inside(sample)] - true) < RIGHT_ROWS
            if layers.skin == "thin" and right.mean() < MISSED_SHARE and np.isfinite(true).mean() > 1 - MISSED_SHARE:
                yield seed, disease
                break


def volume(seed: int, disease: Disease, shape: tuple[int, int, int], step_um: float) -> Simulation:
    return skinoct.simulate(seed, Skin(diseases=(disease,)), Scanner(shape, (PIXEL_UM, PIXEL_UM, step_um)))


def inside(sample: Simulation) -> NDArray[np.bool_]:
    frames, _, width = sample.scanner.shape
    down = (np.arange(frames)[:, None] - (frames - 1) / 2) * sample.scanner.spacing_um[2]
    return np.asarray(np.hypot(down, (np.arange(width) - width / 2) * PIXEL_UM) < RADIUS_UM)


def errors_um(sample: Simulation, layers: Layers) -> NDArray[np.float64]:
    return np.asarray(np.abs(layers.dej - sample.layers.dej) * PIXEL_UM)


def on_a_grid(sample: Simulation) -> list[Anchor]:
    """Return three clicks in each of five frames of the lesion, wherever the DEJ shows."""
    lesion, anchors = inside(sample), []
    for frame in np.quantile(np.flatnonzero(lesion.any(axis=1)), [0.1, 0.3, 0.5, 0.7, 0.9]).astype(int):
        for column in np.quantile(np.flatnonzero(lesion[frame]), [0.2, 0.5, 0.8]).astype(int):
            anchors.append(Anchor("dej", column, sample.layers.dej[frame, column], frame))
    return [anchor for anchor in anchors if np.isfinite(anchor.depth)]


def reviewed(sample: Simulation, layers: Layers, clicks: int) -> tuple[Layers, list[tuple[float, float]]]:
    """Click on the worst place in turn, as in the app. Return the lines, and each click's two processor times."""
    shown, model = inside(sample) & np.isfinite(sample.layers.dej + layers.surface), skinoct.load_model()
    marked: dict[int, NDArray[np.bool_]] = {}
    seconds, untouched = [], np.zeros(shown.shape[1], bool)
    for _ in range(clicks):
        wrong = np.nan_to_num(errors_um(sample, layers), nan=GAP_UM) * shown
        noticed = gaussian_filter(wrong, NOTICED_UM / np.array([sample.scanner.spacing_um[2], PIXEL_UM])) * shown
        frame, column = map(int, np.unravel_index(noticed.argmax(), shown.shape))
        earlier = np.flatnonzero(marked.setdefault(frame, untouched.copy()))
        marked[frame][column] = True
        anchors = [Anchor("dej", at, sample.layers.dej[frame, at]) for at in (*earlier, column)]
        start = time.process_time()
        own = retraced(sample.scan.frame(frame), layers.frame(frame), anchors, untouched, model)
        layers, middle = layers.with_frames({frame: own}), time.process_time()
        layers = layers.with_frames(spread(sample.scan, layers, "dej", [frame], marked, set(marked) - {frame}))
        seconds.append((middle - start, time.process_time() - middle))
    return layers, seconds


def print_times() -> None:
    for step_um in (10, 35):
        sample = volume(*next(missed_lesions()), FULL_SHAPE, step_um)
        own, others = np.median(reviewed(sample, skinoct.segment(sample.scan, landmarks="physical"), 5)[1], axis=0)
        print(
            f"Frames {step_um} µm apart: {own:.3f} s of processor time for a click, {others:.2f} s for its neighbours"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--volumes", type=int, default=8)
    rows, count = {}, parser.parse_args().volumes
    for (seed, disease), step_um, _ in zip(
        missed_lesions(), itertools.cycle(FRAME_STEPS_UM), range(count), strict=False
    ):
        sample = volume(seed, disease, SHAPE, step_um)
        before, shown = skinoct.segment(sample.scan, landmarks="physical"), np.isfinite(sample.layers.dej)
        at_once = skinoct.segment(sample.scan, anchors=on_a_grid(sample), landmarks="physical")
        row = {}
        for name, layers in {"before": before, "grid": at_once, "worst": reviewed(sample, before, CLICKS)[0]}.items():
            errors = errors_um(sample, layers)
            row[name, "µm"] = np.nanmean(errors[inside(sample)])
            row[name, "blank %"] = 100 * np.isnan(errors[inside(sample) & shown]).mean()
            row[name, "outside µm"] = np.nanmean(errors[~inside(sample)])
        rows[f"{seed} {disease.kind} {disease.junction or ''} {step_um} µm"] = row
        print(f"Volume {len(rows)} of {count}:", *(f"{value:.1f}" for value in row.values()), flush=True)
    table = pd.DataFrame(rows).T
    print("Simulated lesions:", pd.concat([table, table.median().to_frame("median").T]).round(1).to_string(), sep="\n")
    print_times()


if __name__ == "__main__":
    main()
