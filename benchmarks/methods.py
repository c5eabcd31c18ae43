"""Train each method on all subjects but one and test it on that one, in turn: the table in docs/accuracy.md.

    python benchmarks/methods.py MANIFEST FOLDER [METHOD ...]

The models are kept in FOLDER, and reused if they are there. The scans' pixels are taken as 4.4 µm.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

from skinoct import load_model
from skinoct.evaluation.scores import Comparison, compare, constant_thickness, scores
from skinoct.io.labelled import Labelled, read_labelled
from skinoct.io.options import ReadOptions
from skinoct.training.train import trained

# For each method and its training settings, its rows: the tracing settings that differ from the defaults.
TRAINED = {
    "fine-tune": [{}],
    "cnn-gs-skin": [{}, {"thickness_prior": True}],
    "cnn-gs-skin augment=false batch=512 updates=500": [{}, {"thickness_prior": True}],
    "cnn-gs": [{}, {"thickness_prior": True}],
    "unet": [{}],
    "unet augment=false crop=160,128": [{}, {"one_piece": False}],
    "hmm": [{}],
    "hmm flat_kernel=false": [{}, {"thickness_prior": False, "outliers": 0}],
    "hmm remove_debris=true": [{}],
    "hmm rotated_kernels=true": [{}],
}
UNTRAINED = {"bundled": [{}], "cnn-gs-skin": [{}], "hmm": [{}], "attenuation-path": [{}, {"thickness_prior": False}]}
FIGURES = ("surface_px", "dej_px", "dej_within_2px", "thickness_px", "thickness_accuracy", "dice", "coverage")


def print_row(name: str, settings: dict[str, object], comparisons: list[Comparison]) -> None:
    figures = scores(comparisons)
    subjects = sorted({each.scan.subject for each in comparisons})
    by_subject = [scores([each for each in comparisons if each.scan.subject == one])["dej_px"] for one in subjects]
    label = " ".join([name, *(f"{key}={value}".lower() for key, value in settings.items())])
    cells = [f"{figures[key]:.2f}" for key in FIGURES]
    print(f"| {label} | {' | '.join(cells)} | {', '.join(f'{error:.1f}' for error in by_subject)} |", flush=True)


def cross_validate(scans: list[Labelled], folder: Path, name: str) -> None:
    method, *changes = name.split()
    models, seconds = {}, []
    for subject in sorted({each.subject for each in scans}):
        models[subject] = folder / f"{'-'.join(name.split())}-without-{subject}"
        if not models[subject].exists():
            start = time.perf_counter()
            others = [each for each in scans if each.subject != subject]
            trained(others, models[subject], method, dict(change.split("=") for change in changes))
            seconds.append(time.perf_counter() - start)
    for settings in TRAINED.get(name, [{}]):
        comparisons = [
            comparison
            for subject, model in models.items()
            for comparison in compare([each for each in scans if each.subject == subject], load_model(model, settings))
        ]
        print_row(name, settings, comparisons)
    if seconds:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{name} trained in {np.max(seconds):.0f} s at most; peak memory so far {peak:.1f} GB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("methods", nargs="*", default=["untrained", *TRAINED])
    arguments = parser.parse_args()
    scans = read_labelled(arguments.manifest, ReadOptions((4.4, 4.4)))
    print(f"| Method | {' | '.join(FIGURES)} | dej_px by subject |")
    for name in arguments.methods:
        if name != "untrained":
            cross_validate(scans, arguments.folder, name)
            continue
        print_row("constant thickness", {}, constant_thickness(scans))
        for model, rows in UNTRAINED.items():
            for settings in rows:
                print_row(f"built-in {model}", settings, compare(scans, load_model(model, settings)))


if __name__ == "__main__":
    main()
