"""Training the patch classifier on whole columns, whose patches overlap and so share most of their arithmetic."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from skinoct.layers import Floats
from skinoct.segmentation.methods.cnn_gs import PATCH
from skinoct.training.loop import DEVICE, tensor
from skinoct.training.patch_network import Dense, PatchNet
from skinoct.training.published import Sample

# A strip has this many classified columns, as far apart as the three pools allow, and at least this many rows in each.
COLUMNS, STEP, ROWS = 6, 8, 96
ROWS_ABOVE = (8, 20)
GAIN = (0.8, 1.2)
TARGET_SIGMA_ROWS = 0.7


def rows_for(thickest_rows: float) -> int:
    """The height of strips that reach the DEJ under so thick an epidermis."""
    return max(ROWS, int(thickest_rows) + ROWS_ABOVE[1])


def strip_loss(network: PatchNet, samples: Sequence[Sample], rng: np.random.Generator, rows: int = ROWS) -> Tensor:
    """On a strip of each sample: the paper's loss on balanced classes, plus that of each boundary's depth in a column.

    The second makes the rows of a column compete, as they will in the graph search.
    """
    images, depths = (np.array(part) for part in zip(*(_strip(each, rows, rng) for each in samples), strict=True))
    logits = Dense(network, STEP)(tensor(images[:, None]))[:, :, :rows, :COLUMNS]
    labelled = tensor(np.isfinite(depths).all(axis=1, keepdims=True))
    within = labelled * tensor((depths > 0) & (depths < rows))
    distance = torch.arange(rows, device=DEVICE)[:, None] + 0.5 - tensor(np.nan_to_num(depths))[:, :, None]
    nearness = -0.5 * (distance / TARGET_SIGMA_ROWS) ** 2
    target = nearness.softmax(2) * within[:, :, None]
    elsewhere = (1 - nearness.exp().amax(1, keepdim=True)) * labelled[:, :, None] / rows
    by_class = -(torch.cat([elsewhere, target], 1) * logits.log_softmax(1)).sum()
    by_depth = -(target * functional.log_softmax(logits[:, 1:] - logits[:, :1], 2)).sum()
    return (by_class + by_depth) / (labelled.sum() + 1)


def _strip(sample: Sample, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The pixels that its patches cover, and the surface and DEJ as (2, COLUMNS) in its rows."""
    centre, half = rng.choice(np.flatnonzero(np.isfinite(sample.dej - sample.surface))), PATCH // 2
    across = np.arange(-half, (COLUMNS - 1) * STEP + half + 1) - STEP * rng.integers(COLUMNS)
    across = centre + across * rng.choice([-1, 1])
    columns = across[half:-half:STEP]
    lines = np.array([sample.surface, sample.dej]).take(columns, axis=1, mode="clip")
    lines[:, (columns < 0) | (columns >= len(sample.dej))] = np.nan
    top = int(np.nanmin(lines[0]) - rng.uniform(*ROWS_ABOVE))
    down = np.arange(top - half, top + rows + half)
    image = sample.image.take(down, axis=0, mode="clip").take(across, axis=1, mode="clip")
    return image * np.float32(rng.uniform(*GAIN)), lines - top
