"""The accuracy figures of docs/accuracy.md for corrections, attenuation, texture and despeckling.

python benchmarks/texture.py [MANIFEST_OF_LABELLED_SCANS]
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import skimage.data

import skinoct
from skinoct.io.labelled import Labelled, read_labelled
from skinoct.io.options import ReadOptions
from skinoct.layers import bridged
from skinoct.measurement.regions import Region, layer_regions
from skinoct.report.pages.classifier import with_intervals
from skinoct.segmentation.corrections import retraced
from skinoct.simulation import Scanner
from skinoct.simulation.detector import speckled

SAME_SIZE = (10, 60)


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
    def same_size(region: Region) -> Region:
        middle = int(np.nanmean(region.span[0] if region.layer == "dermis" else np.mean(region.span, axis=0) - 5))
        return Region(0, middle, region.left, *SAME_SIZE, layer=region.layer)

    for name, place in (("default regions", lambda region: region), ("regions of one size", same_size)):
        tables = []
        for each in scans:
            regions = map(place, layer_regions(each.scan, skinoct.segment(each.scan), [0]))
            tables.append(skinoct.extract_features(each.scan, regions).assign(subject=each.subject, scan=each.name))
        for subset in ("pca", "paper"):
            found = skinoct.train_classifier(tables, class_column="layer", subset=subset, compare=False, by_image=True)
            data, table = found.data, found.table
            print(
                f"Epidermis against dermis, {len(data.values)} {name}:\n{with_intervals(table).to_string(index=False)}"
            )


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
    if sys.argv[1:]:
        labelled = read_labelled(Path(sys.argv[1]), ReadOptions((4.4, 4.4)))
        layers_apart(labelled)
        clicks(labelled)
