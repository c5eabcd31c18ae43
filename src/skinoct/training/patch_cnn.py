"""The patch classifier of CNN-GS and CNN-GS-skin: trained patch by patch, exported to run over a whole band at once."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skinoct.errors import InputError
from skinoct.evaluation.patches import balanced_pixels
from skinoct.io.labelled import Labelled
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.methods.cnn_gs import MARGIN_UM, PATCH, STEPS, PatchSettings, padded
from skinoct.segmentation.search_band import ThicknessPrior
from skinoct.training.export import quantised, to_onnx
from skinoct.training.learner import Learner, Sample, TrainingTask, thickness_prior, varied
from skinoct.training.loop import DEVICE, place, tensor, until_plateau, update

# Keras's defaults for RMSprop, which the paper used.
LEARNING_RATE, SMOOTHING, EPSILON = 1e-3, 0.9, 1e-7
PIXELS_PER_CLASS_AND_SCAN = 4000
HELD_OUT_PATCHES = 1500


class PatchNet(nn.Module):
    """Three blocks of an unpadded convolution and a pool of stride 2, then two dense layers as convolutions."""

    def __init__(self, settings: PatchSettings) -> None:
        super().__init__()
        self.pool, self.pooling = settings.pool, settings.pooling
        size = PATCH
        for _ in settings.filters:
            size = (size - settings.kernel + 1 - settings.pool) // 2 + 1
        if size < 1:
            raise InputError(f"kernel={settings.kernel} and pool={settings.pool} leave nothing of a patch; lower one")
        self.blocks = nn.ModuleList(nn.Conv2d(a, b, settings.kernel) for a, b in pairwise((1, *settings.filters)))
        self.hidden = nn.Conv2d(settings.filters[-1], settings.dense, size)
        self.dropout = nn.Dropout(settings.dropout)
        self.classes = nn.Conv2d(settings.dense, 3, 1)

    def forward(self, patches: Tensor) -> Tensor:
        """(batch, 1, 55, 55) to logits of (batch, 3)."""
        for conv, kind in zip(self.blocks, self.pooling, strict=True):
            pool = functional.max_pool2d if kind == "max" else functional.avg_pool2d
            patches = pool(conv(patches).relu_(), self.pool, 2)
        return self.classes(self.dropout(self.hidden(patches).relu())).flatten(1)


class Dense(nn.Module):
    """The class probabilities of every patch in an image, at every `step`th column.

    Each pool moves by 1 where the patch network's moves by 2, and what follows it is dilated to make up for that.
    Across, the first pools keep their stride, which skips columns.
    """

    def __init__(self, network: PatchNet, step: int) -> None:
        super().__init__()
        self.network, self.step = network, step

    def forward(self, image: Tensor) -> Tensor:
        network, dilation = self.network, (1, 1)
        for level, (conv, kind) in enumerate(zip(network.blocks, network.pooling, strict=True)):
            assert isinstance(conv, nn.Conv2d)
            image = functional.conv2d(image, conv.weight, conv.bias, dilation=dilation).relu()
            stride = (1, 2 if 2**level < self.step else 1)
            if kind == "max":
                image = functional.max_pool2d(image, network.pool, stride, dilation=dilation)
            else:
                mean = torch.full((conv.out_channels, 1, network.pool, network.pool), network.pool**-2)
                image = functional.conv2d(image, mean, stride=stride, dilation=dilation, groups=conv.out_channels)
            dilation = (2 * dilation[0], 2 * dilation[1] // stride[1])
        hidden = functional.conv2d(image, network.hidden.weight, network.hidden.bias, dilation=dilation).relu()
        return network.classes(hidden).softmax(1)


class Patches:
    """Equally many patches centred on the surface, on the DEJ, and elsewhere in the search band."""

    def __init__(self, samples: Sequence[Sample], below: float, above: float, rng: np.random.Generator) -> None:
        self._images = [padded(each.image) for each in samples]
        pixels = [
            balanced_pixels(each.surface, each.dej, len(each.image), above, below, PIXELS_PER_CLASS_AND_SCAN, rng)
            for each in samples
        ]
        self._pixels = np.vstack([np.c_[np.full(len(each), index), each] for index, each in enumerate(pixels)])
        self._rng = rng

    def __len__(self) -> int:
        return len(self._pixels)

    def draw(self, count: int) -> tuple[Tensor, Tensor]:
        chosen = self._pixels[self._rng.integers(len(self), size=count)]
        patches = np.array([self._images[i][row : row + PATCH, x : x + PATCH] for i, row, x, _ in chosen.tolist()])
        return tensor(patches[:, None]), torch.from_numpy(chosen[:, -1]).to(DEVICE)


class PatchLearner(Learner[PatchSettings]):
    def __init__(self, task: TrainingTask) -> None:
        super().__init__(task)
        torch.manual_seed(task.seed)
        self._network = place(PatchNet(self.settings))
        self._optimiser = torch.optim.RMSprop(self._network.parameters(), LEARNING_RATE, SMOOTHING, EPSILON)
        self._prior: ThicknessPrior | None = None
        self._updates = self.settings.updates

    def learn(self, scans: Sequence[Labelled], held_out: Sequence[Labelled]) -> None:
        samples = self._samples(scans)
        self._prior = thickness_prior(samples)
        margin = MARGIN_UM / self.task.step_um[0]
        if self.settings.augment:
            samples = varied(samples, self.rng)
        patches = Patches(samples, self._prior.most + margin, margin, self.rng)
        check = None
        if held_out and (others := Patches(self._samples(held_out), self._prior.most + margin, margin, self.rng)):
            check = others.draw(HELD_OUT_PATCHES)

        # With no held-out loss to pick the best weights by, a falling rate lets the last ones settle.
        schedule = torch.optim.lr_scheduler.LinearLR(self._optimiser, 1, 1 if check else 0.05, self._updates)

        def step() -> None:
            update(self._optimiser, self._loss(*patches.draw(self.settings.batch)))
            schedule.step()

        with self.task.progress("Learning patches", self._updates) as advance:
            best = until_plateau(
                self._network, step, (lambda: self._loss(*check)) if check else None, self._updates, advance
            )
        if self.settings.prune:
            with self.task.progress("Recovering from pruning", best // 5) as advance:
                masks = self._pruned()
                for _ in range(best // 5):
                    step()
                    for weight, mask in masks:
                        weight.data *= mask
                    advance()
        self._updates = max(best, self._updates // 2)

    def _pruned(self) -> list[tuple[Tensor, Tensor]]:
        """Zero the smallest weights of the whole network; returns each weight with the mask of what is left of it."""
        weights = [each.weight for each in self._network.train().modules() if isinstance(each, nn.Conv2d)]
        least = torch.cat([each.detach().abs().ravel() for each in weights]).quantile(self.settings.prune)
        for each in weights:
            each.data *= each.abs() > least
        return [(each, each != 0) for each in weights]

    def _loss(self, patches: Tensor, classes: Tensor) -> Tensor:
        log_probability = self._network(patches).log_softmax(1)
        if self.settings.loss == "kl":
            return functional.kl_div(log_probability, functional.one_hot(classes, 3).float(), reduction="batchmean")
        return functional.nll_loss(log_probability, classes)

    def bundle(self) -> ModelBundle | None:
        if self._prior is None:
            return None
        graphs = {f"step-{step}": to_onnx(Dense(self._network, step), 1, ["classes"]) for step in STEPS}
        if self.settings.int8:
            graphs = {name: quantised(graph) for name, graph in graphs.items()}
        weights = sum(int(each.count_nonzero()) for each in self._network.parameters())
        return self._stored({"thickness": asdict(self._prior), "weights": weights}, graphs)
