"""The figures for simulated lesions in docs/accuracy.md.

python benchmarks/lesions.py [--scans 40] [--model bundled --model lesional]
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd

import skinoct
from skinoct import Anchor, Disease, Layers, Scanner, Skin
from skinoct.segmentation.corrections import retraced
from skinoct.simulation import Simulation

SCANNER = Scanner((1, 460, 1100))
WIDTH_UM, MIDDLE = 2400, slice(400, 700)
DISEASES = {
    "plaque, step": Disease("plaque", WIDTH_UM, junction="step"),
    "plaque, dark band": Disease("plaque", WIDTH_UM, junction="band"),
    "plaque, texture": Disease("plaque", WIDTH_UM, junction="texture"),
    "plaque, whole width": Disease("plaque", np.inf),
    "ridges": Disease("ridges", np.inf),
    **{kind: Disease(kind, WIDTH_UM) for kind in ("blister", "crust", "erosion", "nodule", "fibrosis", "atrophy")},
}
# A thickness is right if it is within this share of the truth, or this many rows.
RIGHT_SHARE, RIGHT_ROWS = 0.25, 6
FIRST_SEED = 5000


def lesions(count: int) -> Iterator[tuple[str, Simulation]]:
    for index, (name, disease) in enumerate(DISEASES.items()):
        for seed in range(FIRST_SEED + index * count, FIRST_SEED + (index + 1) * count):
            yield name, skinoct.simulate(seed, Skin(diseases=(disease,)), SCANNER)


def judged(sample: Simulation, layers: Layers) -> dict[str, float]:
    """The shares of the lesion's middle that are right, blank and wrong, and whether it is mostly wrong but `ok`."""
    found, true = layers.epidermis_px[0, MIDDLE], (sample.geometry[2, 0] - sample.geometry[0, 0])[MIDDLE]
    right, blank = np.abs(found - true) <= np.maximum(RIGHT_SHARE * true, RIGHT_ROWS), np.isnan(found)
    wrong = np.mean(~right & ~blank)
    mistaken = wrong > 0.5 or np.isfinite(layers.stratum_corneum).any()
    silent = mistaken and skinoct.summarise(sample.scan, layers).status[0] == "ok"
    return {"right": right.mean(), "blank": blank.mean(), "wrong": wrong, "silent": silent}


def clicked(sample: Simulation, layers: Layers, model: str) -> Layers:
    """Return the lines after one click on the true DEJ in the middle of the lesion, if it shows there."""
    column = (MIDDLE.start + MIDDLE.stop) // 2
    if np.isnan(depth := sample.layers.dej[0, column]) or np.isfinite(layers.stratum_corneum).any():
        return layers
    untouched = np.zeros(SCANNER.shape[2], bool)
    return retraced(sample.scan, layers, [Anchor("dej", column, depth)], untouched, skinoct.load_model(model))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, default=40, help="of each kind of lesion")
    parser.add_argument("--model", action="append")
    arguments, rows = parser.parse_args(), []
    for name, sample in lesions(arguments.scans):
        for model in arguments.model or ("bundled", "lesional"):
            layers = skinoct.segment(sample.scan, model, landmarks="physical")
            after = judged(sample, clicked(sample, layers, model))["right"]
            rows.append({"model": model, "lesion": name, **judged(sample, layers), "right after a click": after})
    print("Simulated lesions:", pd.DataFrame(rows).groupby(["model", "lesion"], sort=False).mean().round(2), sep="\n")


if __name__ == "__main__":
    main()
