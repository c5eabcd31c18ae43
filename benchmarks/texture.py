"""The accuracy figures of docs/accuracy.md for corrections, attenuation, texture and despeckling.

python benchmarks/texture.py [MANIFEST_OF_LABELLED_SCANS]
"""

import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import skimage.data

import skinoct
from skinoct.io.labelled import Labelled, read_labelled
from skinoct.io.options import ReadOptions
from skinoct.layers import bridged
from skinoct.measurement.regions import Region
from skinoct.report.pages.classifier import with_intervals
from skinoct.segmentation.corrections import retraced
from skinoct.simulation import Scanner, Skin
from skinoct.simulation.detector import speckled

SEEDS, SUBJECTS = 12, 10


def slabs() -> None:
    errors: dict[str, list[float]] = {"200 x 200 ROI": [], "dermis": [], "epidermis": []}
    for per_mm, tilt, scale, seed in product((1, 2, 4, 8), (0, 10), ("db", "linear"), range(10)):
        surface = 40 + np.arange(1355) * np.tan(np.radians(tilt))
        under_um = 4.4 * (np.arange(560)[:, None] + 0.5 - surface)
        mean = (under_um > 0) * np.exp(-2 * per_mm * np.abs(under_um) / 1000) + 30 * np.exp(-((under_um / 8) ** 2))
        light = speckled((1000 * mean).astype(np.float32), Scanner(), np.random.default_rng(seed))
        scan = skinoct.Scan(light if scale == "linear" else 10 * np.log10(light), (4.4, 4.4), intensity=scale)
        row = skinoct.summarise(scan, skinoct.Layers(surface, surface + 34)).iloc[0]
        found = {name: row[f"{name}_apparent_attenuation_per_mm"] for name in ("dermis", "epidermis")}
        roi = 0, int(surface[600]) - 10, 500, 200, 200
        found["200 x 200 ROI"] = skinoct.extract_features(scan, [roi])["apparent_attenuation_per_mm"][0]
        for name, value in found.items():
            errors[name].append(value / per_mm - 1)
    for name, each in errors.items():
        worst = ", ".join(f"{value:.1%}" for value in np.abs(each).reshape(4, -1).max(axis=1))
        print(f"Slabs, {name}: mean error {np.mean(each):.1%}; worst at 1, 2, 4 and 8 /mm {worst}")


def filters() -> None:
    clean = skimage.data.camera()
    noisy = skinoct.Scan(clean + np.random.default_rng(0).normal(0, 25, clean.shape))
    for method, sigma in product(("bm3d", "nlm"), (25, None)):
        error = skinoct.despeckle(noisy, method, sigma).pixels[0] - clean
        print(f"{method}, sigma {sigma or 'estimated'}: {10 * np.log10(255**2 / np.mean(error**2)):.2f} dB")


def layers_apart(scans: list[Labelled]) -> None:
    table = pd.concat(
        skinoct.extract_features(each.scan).assign(subject=each.subject, scan=each.name) for each in scans
    )
    for texture in ("tiles", "whole"):
        found = skinoct.train_classifier(table, class_column="layer", texture=texture, compare=False, by_image=True)
        print(f"Epidermis against dermis, {len(found.data.values)} regions, {texture}:", *found.data.notes, sep="\n")
        print(with_intervals(found.table).to_string(index=False))


def ellipse(top: int, left: int, height: int, width: int) -> Region:
    down, across = (np.indices((height, width)) + 0.5) / np.reshape([height, width], (2, 1, 1)) - 0.5
    return Region(0, top, left, height, width, np.hypot(down, across) <= 0.5)


def one_tissue() -> None:
    """Simulated dermis in two classes of regions, each kind as (rows under the DEJ, height, width)."""
    usual = (10, 60, 120)
    kinds = {"smaller": (20, 40, 60), "tall": (0, 80, 60), "ellipse": usual, "deeper": (45, 60, 120)}
    accuracies: dict[tuple[str, str], list[float]] = {}
    for seed in range(SEEDS):
        rng, tables = np.random.default_rng(seed), []
        for subject in range(SUBJECTS):
            sample = skinoct.simulate(SUBJECTS * seed + subject, Skin(), Scanner((1, 330, 600), intensity="db"))
            for kind, (down, height, width) in {"usual": usual, **kinds}.items():
                top = min(int(np.nanmax(sample.layers.dej)) + 3, 220) + down
                places = [(top, int(left), height, width) for left in rng.integers(480, size=6)]
                rois = [ellipse(*place) if kind == "ellipse" else (0, *place) for place in places]
                tables.append(skinoct.extract_features(sample.scan, rois).assign(subject=subject, **{"class": kind}))
        for kind, texture in product(kinds, ("tiles", "whole")):
            found = skinoct.train_classifier(pd.concat(tables), classes=["usual", kind], texture=texture, compare=False)
            accuracies.setdefault((kind, texture), []).append(found.table["accuracy"][0])
    for (kind, texture), each in accuracies.items():
        print(f"One tissue, {kind}, {texture}: accuracy {np.mean(each):.2f} ({min(each):.2f} to {max(each):.2f})")


def one_speckle() -> None:
    """An even slab, taken for an epidermis of 80 µm at one site and of 200 µm at another."""
    surface, shares = np.full(680, 30.0), []
    under_um = 4.4 * (np.arange(160)[:, None] + 0.5 - surface)
    mean = (1000 * (under_um > 0) * np.exp(-6 * np.abs(under_um) / 1000)).astype(np.float32)
    for seed in range(SEEDS):
        rng, tables = np.random.default_rng(seed), []
        for subject, (site, thickness_um) in product(range(SUBJECTS), (("thin", 80), ("thick", 200))):
            scan = skinoct.Scan(speckled(mean, Scanner(), rng), (4.4, 4.4), intensity="linear")
            layers = skinoct.Layers(surface, surface + thickness_um / 4.4)
            tables.append(skinoct.extract_features(scan, layers=layers).assign(subject=subject, site=site))
        atlases = {texture: skinoct.build_atlas(pd.concat(tables), texture=texture) for texture in ("tiles", "whole")}
        shares.append({name: (each.tables["anova"]["p"].dropna() < 0.05).mean() for name, each in atlases.items()})
    print("One speckle, share of the atlas's features at p < 0.05:", pd.DataFrame(shares).mean().round(3).to_dict())


def lesions() -> None:
    accuracies = []
    for first in range(0, 4 * SUBJECTS, SUBJECTS):
        with tempfile.TemporaryDirectory() as folder:
            scanner = Scanner((1, 280, 1355), intensity="db")
            manifest = skinoct.simulate_study(folder, "lesions", SUBJECTS, 100 + first, scanner=scanner)
            runs = {
                name: skinoct.train_classifier(manifest, classes=[name, "healthy"], compare=False)
                for name in ("bcc", "scc")
            }
        accuracies.append({name: found.table["accuracy"][0] for name, found in runs.items()})
    print("Simulated tumours against healthy skin:", pd.DataFrame(accuracies).agg(["mean", "min"]).round(2), sep="\n")


def clicks(scans: list[Labelled]) -> None:
    errors = []
    for each in scans:
        (label,), lines, anchors = each.labels.dej, [skinoct.segment(each.scan)], []
        for _ in range(5):
            column = int(np.nanargmax(np.abs(bridged(lines[-1].dej[0]) - label)))
            anchors.append(skinoct.Anchor("dej", column, label[column]))
            lines.append(retraced(each.scan, lines[-1], anchors, np.zeros(len(label), bool), skinoct.load_model()))
        errors.append([np.nanmean(np.abs(bridged(line.dej[0]) - label)) for line in lines])
    print("DEJ error after 0 to 5 clicks:", np.mean(errors, axis=0).round(2), "px")


if __name__ == "__main__":
    slabs()
    filters()
    one_tissue()
    one_speckle()
    lesions()
    if sys.argv[1:]:
        labelled = read_labelled(Path(sys.argv[1]), ReadOptions((4.4, 4.4)))
        layers_apart(labelled)
        clicks(labelled)
