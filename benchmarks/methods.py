"""Train each method on all subjects but one and test it on that one, in turn: the tables in docs/methods.md.

    python benchmarks/methods.py MANIFEST FOLDER [METHOD ...]

A METHOD may have settings, as in "unet pretrained=false". `built-in` scores the built-in models on the same scans, and
`thickness` on simulated skin of known thickness. The models are kept in FOLDER, and reused if they are there.
The scans' pixels are taken as 4.4 µm.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from skinoct import Scanner, Skin, load_model, segment, simulate
from skinoct.evaluation.scores import Comparison, compare, constant_thickness, scores
from skinoct.io.labelled import Labelled, read_labelled
from skinoct.io.options import ReadOptions
from skinoct.training.train import trained

TRAINED = ("fine-tune", "cnn-gs-skin", "unet", "hmm")
PUBLISHED = ("cnn-gs-skin", "unet", "hmm", "attenuation-path")
THICKNESSES_UM, SCANNER = np.linspace(60, 250, 40), Scanner((1, 340, 700))
FIGURES = ("surface_px", "dej_px", "dej_within_2px", "thickness_px", "thickness_accuracy", "dice", "coverage")


def print_row(name: str, comparisons: list[Comparison]) -> None:
    figures = scores(comparisons)
    subjects = sorted({each.scan.subject for each in comparisons})
    by_subject = [scores([each for each in comparisons if each.scan.subject == one])["dej_px"] for one in subjects]
    cells = [f"{figures[key]:.2f}" for key in FIGURES]
    print(f"| {name} | {' | '.join(cells)} | {', '.join(f'{error:.1f}' for error in by_subject)} |", flush=True)


def cross_validate(scans: list[Labelled], folder: Path, name: str) -> None:
    method, *changes = name.split()
    comparisons, start = [], time.process_time()
    for subject in sorted({each.subject for each in scans}):
        model = folder / f"{'-'.join(name.split())}-without-{subject}"
        if not model.exists():
            others = [each for each in scans if each.subject != subject]
            trained(others, model, method, dict(change.split("=") for change in changes))
        comparisons += compare([each for each in scans if each.subject == subject], load_model(model))
    print_row(f"{name} ({time.process_time() - start:.0f} s of CPU)", comparisons)


def follow_thickness() -> None:
    samples = [simulate(seed, Skin(living_epidermis_um=um), SCANNER) for seed, um in enumerate(THICKNESSES_UM)]
    for model in PUBLISHED:
        pairs = []
        for each in samples:
            found, true = segment(each.scan, model, landmarks="physical").epidermis_px, each.layers.epidermis_px
            if (both := np.isfinite(found + true)).any():
                pairs.append((true[both].mean(), found[both].mean()))
        true_um, found_um = np.transpose(pairs) * SCANNER.spacing_um[0]
        errors = np.abs(found_um - true_um)
        print(
            f"{model}: answers {len(pairs)} of {len(samples)}; slope {np.polyfit(true_um, found_um, 1)[0]:.2f}; "
            f"mean error {errors.mean():.0f} µm, largest {errors.max():.0f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("methods", nargs="*", default=["thickness", "built-in", *TRAINED])
    arguments = parser.parse_args()
    scans = read_labelled(arguments.manifest, ReadOptions((4.4, 4.4)))
    print(f"| Method | {' | '.join(FIGURES)} | dej_px by subject |")
    for name in arguments.methods:
        if name == "thickness":
            follow_thickness()
        elif name == "built-in":
            print_row("constant thickness", constant_thickness(scans))
            for model in PUBLISHED:
                unchecked = compare(scans, load_model(model, {"skin_check": "surface"}))
                print_row(f"built-in {model} skin_check=surface", unchecked)
        else:
            cross_validate(scans, arguments.folder, name)


if __name__ == "__main__":
    main()
