"""Redo the CNN-GS-skin paper's ablations, one change at a time from CNN-GS-skin.

    python benchmarks/ablations.py MANIFEST [--updates N] [--batch N]

A quarter of the subjects is held out for the scores. The scans' pixels are taken as 4.4 µm.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from skinoct import load_model
from skinoct.evaluation.patches import patch_scores
from skinoct.evaluation.scores import compare, scores
from skinoct.io.labelled import read_labelled
from skinoct.io.options import ReadOptions
from skinoct.segmentation.grid import unit_image
from skinoct.segmentation.registry import build
from skinoct.training.export import quantised
from skinoct.training.learner import TrainingTask
from skinoct.training.train import hold_out, learner_for

STEP_UM = (4.4, 4.4)
TRAINED = [
    {"kernel": 5},
    {"filters": "4,8,8"},
    {"filters": "16,32,32"},
    {"pool": 3},
    {"dense": 8},
    {"dense": 64},
    {"loss": "kl"},
    {"prune": 0.8},
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--updates", type=int, default=1000)
    parser.add_argument("--batch", type=int, default=512)
    arguments = parser.parse_args()
    training, held_out = hold_out(read_labelled(arguments.manifest, ReadOptions(STEP_UM)), seed=0)
    image = unit_image(held_out[0].scan.pixels[0], held_out[0].scan.calibration, STEP_UM)

    def trained(changes):
        budget = {"updates": arguments.updates, "batch": arguments.batch, "skin_check": "none"}
        learner = learner_for(TrainingTask("cnn-gs-skin", budget | changes, 0, STEP_UM, load_model().bundle))
        learner.learn(training, [])
        return learner.bundle()

    def print_row(name, stored, all_cores=True):
        model, times = build(name, stored), []
        for _ in range(5):
            start = time.perf_counter()
            model.probabilities(image, slice(0, 150), all_cores)
            times.append(1000 * (time.perf_counter() - start))
        accuracy, figures = patch_scores(held_out, model).accuracy, scores(compare(held_out, model))
        print(
            f"| {name} | {stored.learned['weights']:,} | {accuracy:.3f} | {figures['surface_px']:.2f} | "
            f"{figures['dej_px']:.1f} | {min(times):.0f} |",
            flush=True,
        )

    print("| Change | Weights | Patch accuracy | Surface, px | DEJ, px | 150-row band, ms |\n|---|---|---|---|---|---|")
    base = trained({})
    print_row("none", base)
    print_row("one core", base, all_cores=False)
    for step in (2, 1):
        print_row(f"step={step}", replace(base, settings=base.settings | {"step": step}))
    print_row("int8=true", replace(base, graphs={name: quantised(graph) for name, graph in base.graphs.items()}))
    for changes in TRAINED:
        print_row(" ".join(f"{name}={value}" for name, value in changes.items()), trained(changes))


if __name__ == "__main__":
    main()
