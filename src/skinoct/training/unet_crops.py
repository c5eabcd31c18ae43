"""What the U-Net learns from: deformed crops, their masks, and Ronneberger's weighted loss."""

from collections.abc import Sequence
from itertools import cycle, islice

import cv2
import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from skinoct.layers import Floats
from skinoct.training.loop import tensor
from skinoct.training.published import Sample

# Ronneberger's extra weight at a border, and its width in pixels.
BORDER_WEIGHT, BORDER_SIGMA = 10.0, 5.0
ELASTIC_PIXELS = 6.0
# The share of crops that are placed on the skin and not anywhere in depth.
ON_SKIN = 0.8

Batch = tuple[Tensor, Tensor, Tensor]


def elastic_shifts(shape: tuple[int, int], rng: np.random.Generator) -> Floats:
    """(2, rows, columns): a 3 x 3 grid of random shifts, affine in between on the two triangles of each cell."""
    grid = rng.normal(0, ELASTIC_PIXELS, (2, 3, 3)).astype(np.float32)
    y, x = np.meshgrid(*(np.linspace(0, 1.999, size, dtype=np.float32) for size in shape), indexing="ij", sparse=True)
    (v, row), (u, column) = ((part % 1, part.astype(int)) for part in (y, x))
    corner = grid[:, row + (v > u), column + (v <= u)]
    return (
        grid[:, row, column] * (1 - np.maximum(u, v))
        + corner * np.abs(u - v)
        + grid[:, row + 1, column + 1] * np.minimum(u, v)
    )


def crop(sample: Sample, shape: tuple[int, int], rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """A deformed, perhaps flipped crop: its pixels, their classes, and their weights, which are 0 where unlabelled."""
    rows, width = sample.image.shape
    centre = rng.choice(np.flatnonzero(np.isfinite(sample.dej - sample.surface)))
    top = sample.surface[centre] - rng.uniform(0.1, 0.6) * shape[0] if rng.random() < ON_SKIN else rng.uniform(0, rows)
    top = np.clip(top, 0, max(rows - shape[0], 0))
    y, x = elastic_shifts(shape, rng) + np.indices(shape, np.float32)
    y, x = y + np.float32(top), np.float32(centre) + (x - shape[1] / 2) * np.float32(rng.choice([-1, 1]))
    image = cv2.remap(sample.image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    columns = np.rint(x).astype(int)
    under_surface, under_dej = (y + 0.5 - line.take(columns, mode="clip") for line in (sample.surface, sample.dej))
    border = np.exp(-np.minimum(under_surface**2, under_dej**2) / (2 * BORDER_SIGMA**2))
    labelled = np.isfinite(border) & (columns >= 0) & (columns < width) & (y < rows)
    classes = (under_surface >= 0).astype(int) + (under_dej >= 0)
    balance = labelled.sum() / (3 * np.maximum(np.bincount(classes[labelled], minlength=3), 0.03 * labelled.sum() + 1))
    return image, classes, np.where(labelled, balance[classes] + BORDER_WEIGHT * border, 0)


def batch_of(pools: Sequence[Sequence[Sample]], count: int, shape: tuple[int, int], rng: np.random.Generator) -> Batch:
    """`count` crops, from each of `pools` in turn."""
    chosen = [pool[int(rng.integers(len(pool)))] for pool in islice(cycle(pools), count)]
    images, classes, weights = map(np.array, zip(*(crop(each, shape, rng) for each in chosen), strict=True))
    return tensor(images[:, None]), tensor(classes).long(), tensor(weights)


def weighted_loss(network: nn.Module, batch: Batch) -> Tensor:
    images, classes, weights = batch
    return (functional.cross_entropy(network(images), classes, reduction="none") * weights).sum() / (weights.sum() + 1)
