"""Scoring a patch classifier as its paper does: on equally many patches of each class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skinoct.io.labelled import Labelled
from skinoct.layers import NO_OFFSETS, Depths, Floats, Offsets
from skinoct.segmentation.grid import unit_image, widened
from skinoct.segmentation.methods.cnn_gs import MARGIN_UM, CnnGsSkin

CLASSES = ("no boundary", "surface", "DEJ")
PATCHES_PER_CLASS_AND_SCAN = 300


def balanced_pixels(
    surface: Depths, dej: Depths, rows: int, above: float, below: float, count: int, rng: np.random.Generator
) -> NDArray[np.int_]:
    """(row, column, class) of up to `count` pixels of each class, from `above` the surface to `below` it."""
    labelled = np.flatnonzero(np.isfinite(dej - surface))
    columns = rng.choice(labelled, min(count, 3 * labelled.size)) if labelled.size else labelled
    # A boundary that runs between two rows belongs to either.
    edges = np.floor(np.array([surface, dej])[:, columns] + rng.uniform(-0.01, 0.01, columns.size))
    other = np.floor(surface[columns] + rng.uniform(-above, below, columns.size))
    for _ in edges:
        other += (other == edges).any(axis=0)
    pixels = [
        np.c_[np.clip(row, 0, rows - 1), columns, np.full(columns.size, kind)]
        for kind, row in enumerate([other, *edges])
    ]
    return np.vstack(pixels).astype(int)


@dataclass(frozen=True)
class PatchScores:
    accuracy: float
    report: list[dict[str, object]]  # a row a class: precision, recall, F1, AUC and support
    curves: dict[str, tuple[Floats, Floats]]  # false and true positive rates of each class against the rest


def patch_scores(scans: Sequence[Labelled], model: CnnGsSkin) -> PatchScores | None:
    """None if no column has both labels. Skipped columns count with the probabilities that they were filled with."""
    from sklearn import metrics

    rng, step_um = np.random.default_rng(0), model.bundle.working_step_um
    margin = MARGIN_UM / step_um[0]
    classes, probabilities = [], []
    for each in scans:
        image, surface, dej = on_grid(each, step_um, model.bundle.landmarks.offsets_um)
        pixels = balanced_pixels(
            surface, dej, len(image), margin, model.prior.most + margin, PATCHES_PER_CLASS_AND_SCAN, rng
        )
        if pixels.size:
            row, column, kind = pixels.T
            classes.append(kind)
            probabilities.append(
                model.probabilities(image, slice(row.min(), row.max() + 1))[:, column, row - row.min()]
            )
    if not classes:
        return None
    truth, probability = np.concatenate(classes), np.hstack(probabilities)
    table = metrics.precision_recall_fscore_support(truth, probability.argmax(axis=0), average=None, zero_division=0)
    curves = {name: metrics.roc_curve(truth == kind, probability[kind])[:2] for kind, name in enumerate(CLASSES)}
    report = [
        {
            "class": name,
            "precision": precision,
            "recall": recall,
            "f1": f1,
            "auc": metrics.auc(*curves[name]),
            "patches": int(n),
        }
        for name, precision, recall, f1, n in zip(CLASSES, *table, strict=True)
    ]
    return PatchScores(float(np.mean(truth == probability.argmax(axis=0))), report, curves)


def on_grid(
    labelled: Labelled, step_um: tuple[float, float], offsets_um: Offsets = NO_OFFSETS
) -> tuple[Floats, Depths, Depths]:
    """The image on a published method's grid and grey scale, and where the method should find the surface and DEJ.

    That is above the labels by `offsets_um`, which its landmarks add afterwards.
    """
    scan, labels = labelled.scan, labelled.labels
    image = unit_image(scan.pixels[0], scan.calibration, step_um)
    rows = labels.depths[:, 0] - np.array(offsets_um)[:, None] / scan.calibration.working_step_um[0]
    surface, _, dej = widened(rows * (len(image) / scan.pixels.shape[1]), image.shape[1])
    return image, surface, dej
