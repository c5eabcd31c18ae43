"""Ronneberger's U-Net with padded convolutions, trained as the CNN-GS-skin paper trains it."""

import copy
import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skinoct.errors import InputError
from skinoct.layers import Floats
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.methods.unet import SIZE_MULTIPLE, UNetSettings
from skinoct.training.export import to_onnx
from skinoct.training.learner import TrainingTask
from skinoct.training.loop import place, tensor, until_plateau, update
from skinoct.training.published import PublishedLearner, Sample, varied, with_thickness

MOMENTUM = 0.99
# Ronneberger's extra weight at a border, and its width in pixels.
BORDER_WEIGHT, BORDER_SIGMA = 10.0, 5.0
ELASTIC_PIXELS = 6.0
# The share of crops that are placed on the skin and not anywhere in depth.
ON_SKIN = 0.8
TRIED_RATES = np.geomspace(1e-5, 1, 60)
LONGEST_GRADIENT = 1.0
HELD_OUT_BATCHES = 10


def _block(inputs: int, outputs: int, batch_norm: bool) -> nn.Sequential:
    block = nn.Sequential()
    for channels in (inputs, outputs):
        convolution = nn.Conv2d(channels, outputs, 3, padding=1)
        nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
        block.extend([convolution, nn.BatchNorm2d(outputs) if batch_norm else nn.Identity(), nn.ReLU(inplace=True)])
    return block


class UNet(nn.Module):
    def __init__(self, width: int, batch_norm: bool) -> None:
        super().__init__()
        widths = [width * 2**level for level in range(5)]
        self.down = nn.ModuleList(_block(a, b, batch_norm) for a, b in pairwise([1, *widths]))
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(a, b, 2, 2) for a, b in pairwise(widths[::-1]))
        self.up = nn.ModuleList(_block(a, b, batch_norm) for a, b in pairwise(widths[::-1]))
        self.classes = nn.Conv2d(width, 3, 1)

    def forward(self, image: Tensor) -> Tensor:
        skips = [self.down[0](4 * image - 1)]
        for down in self.down[1:]:
            skips.append(down(functional.max_pool2d(skips[-1], 2)))
        features = skips.pop()
        for enlarge, up in zip(self.enlarge, self.up, strict=True):
            features = up(torch.cat([skips.pop(), enlarge(features)], 1))
        return self.classes(features)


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


def find_learning_rate(network: nn.Module, loss: Callable[[nn.Module], Tensor], advance: Callable[[], object]) -> float:
    """Smith's range test on a copy: raise the rate each batch, and take a tenth of the one where the loss was least."""
    trial = copy.deepcopy(network)
    optimiser = torch.optim.SGD(trial.parameters(), momentum=MOMENTUM)
    losses: list[float] = []
    for rate in TRIED_RATES:
        optimiser.param_groups[0]["lr"] = rate
        latest = update(optimiser, loss(trial), LONGEST_GRADIENT)
        if not math.isfinite(latest) or (losses and latest > 4 * losses[0]):
            break
        losses.append(0.8 * losses[-1] + 0.2 * latest if losses else latest)
        advance()
    return float(TRIED_RATES[np.argmin(losses)]) / 10


class UNetLearner(PublishedLearner[UNetSettings]):
    def __init__(self, task: TrainingTask) -> None:
        super().__init__(task)
        if any(size % SIZE_MULTIPLE for size in self.settings.crop):
            raise InputError(f"crop is {self.settings.crop}; use multiples of {SIZE_MULTIPLE}")
        torch.manual_seed(task.seed)
        self._network = place(UNet(self.settings.width, self.settings.batch_norm))
        self._rate: float | None = None
        self._updates = self.settings.updates

    def _learn_samples(self, samples: list[Sample], held_out: list[Sample]) -> None:
        samples, others = with_thickness(samples), with_thickness(held_out)
        if self.settings.augment:
            samples = varied(samples, self.rng)
        checks = [self._batch(others) for _ in range(HELD_OUT_BATCHES if others else 0)]

        def loss(network: nn.Module) -> Tensor:
            return _weighted_loss(network, *self._batch(samples))

        def held_out_loss() -> Tensor:
            return torch.stack([_weighted_loss(self._network, *batch) for batch in checks]).mean()

        if self._rate is None:
            with self.task.progress("Finding a learning rate", len(TRIED_RATES)) as advance:
                self._rate = find_learning_rate(self._network, loss, advance)
        optimiser = torch.optim.SGD(self._network.parameters(), self._rate, MOMENTUM)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, self._updates)

        def step() -> None:
            update(optimiser, loss(self._network), LONGEST_GRADIENT)
            schedule.step()

        with self.task.progress("Learning the mask", self._updates) as advance:
            best = until_plateau(self._network, step, held_out_loss if checks else None, self._updates, advance)
        self._updates = max(best, self._updates // 2)

    def _batch(self, samples: Sequence[Sample]) -> tuple[Tensor, Tensor, Tensor]:
        chosen = self.rng.integers(len(samples), size=self.settings.batch)
        images, classes, weights = zip(*(crop(samples[i], self.settings.crop, self.rng) for i in chosen), strict=True)
        return tensor(np.array(images)[:, None]), tensor(np.array(classes)).long(), tensor(np.array(weights))

    def bundle(self) -> ModelBundle | None:
        if self._rate is None:
            return None
        learned = {"learning_rate": self._rate, "weights": sum(each.numel() for each in self._network.parameters())}
        return self._stored(learned, {"unet": to_onnx(nn.Sequential(self._network, nn.Softmax(1)), 1, ["classes"])})


def _weighted_loss(network: nn.Module, images: Tensor, classes: Tensor, weights: Tensor) -> Tensor:
    return (functional.cross_entropy(network(images), classes, reduction="none") * weights).sum() / (weights.sum() + 1)
