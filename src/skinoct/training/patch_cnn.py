"""Training the patch classifier: from the built-in one on strips, or as its paper does, on balanced patches."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skinoct.evaluation.patches import balanced_pixels
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.methods.cnn_gs import MARGIN_UM, PATCH, PatchSettings, padded
from skinoct.segmentation.search_band import ThicknessPrior
from skinoct.training import strips
from skinoct.training.export import quantised
from skinoct.training.head_start import HeadStartLearner
from skinoct.training.learner import TrainingTask
from skinoct.training.loop import DEVICE, one_cycle, place, tensor, until_plateau, update
from skinoct.training.patch_network import PatchNet, dense_graphs, restored
from skinoct.training.published import (
    Sample,
    thickness_prior,
    varied,
    with_thickness,
)

# Keras's defaults for RMSprop, which the paper used.
LEARNING_RATE, SMOOTHING, EPSILON = 1e-3, 0.9, 1e-7
PIXELS_PER_CLASS_AND_SCAN = 4000
HELD_OUT_PATCHES = 1500
# Updates after pruning, as a share of those before it.
RECOVERY_SHARE = 0.2
TUNING_RATE = 5e-4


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


class PatchLearner(HeadStartLearner[PatchSettings]):
    built_in, form = "cnn-gs-skin", ("kernel", "filters", "pool", "pooling", "dense")

    def __init__(self, task: TrainingTask) -> None:
        super().__init__(task)
        torch.manual_seed(task.seed)
        self._network = place(
            restored(self.settings, self.start.bundle.graphs) if self.start else PatchNet(self.settings)
        )
        self._optimiser = torch.optim.RMSprop(self._network.parameters(), LEARNING_RATE, SMOOTHING, EPSILON)
        self._prior: ThicknessPrior | None = None

    def _learn_samples(self, samples: list[Sample], held_out: list[Sample]) -> None:
        samples, held_out = with_thickness(samples), with_thickness(held_out)
        self._prior = thickness_prior(samples)
        if self.settings.augment:
            samples = varied(samples, self.rng)
        held_out_loss = None
        if self.start:
            self._prior = replace(
                self._prior, most=max(self._prior.most, ThicknessPrior.of(self.start.bundle.learned).most)
            )
            step = self._tuning_step(samples, self.updates)
        else:
            step, held_out_loss = self._patch_step(samples, held_out, self._prior)
        with self.task.progress("Learning patches", self.updates) as advance:
            best = until_plateau(self._network, step, held_out_loss, self.updates, advance)
        if self.settings.prune:
            updates = int(RECOVERY_SHARE * best)
            self._prune(self._tuning_step(samples, updates) if self.start else step, updates)
        self.updates = max(best, self.updates // 2)

    def _tuning_step(self, samples: list[Sample], updates: int) -> Callable[[], None]:
        pools, rows = (samples, self.simulated), strips.rows_for(thickness_prior(samples).most)
        # Each column of a strip holds a patch of each of the three classes.
        count = -(-self.settings.batch // (len(pools) * 3 * strips.COLUMNS))

        def loss() -> Tensor:
            chosen = [pool[at] for pool in pools for at in self.rng.integers(len(pool), size=count)]
            return strips.strip_loss(self._network, chosen, self.rng, rows)

        return one_cycle(self._network, loss, updates, TUNING_RATE)

    def _patch_step(
        self, samples: list[Sample], held_out: list[Sample], prior: ThicknessPrior
    ) -> tuple[Callable[[], None], Callable[[], Tensor] | None]:
        """The paper's update, and the held-out loss if there is one."""
        margin = MARGIN_UM / self.step_um[0]
        patches = Patches(samples, prior.most + margin, margin, self.rng)
        check = None
        if held_out:
            check = Patches(held_out, prior.most + margin, margin, self.rng).draw(HELD_OUT_PATCHES)
        # With no held-out loss to pick the best weights by, a falling rate lets the last ones settle.
        schedule = torch.optim.lr_scheduler.LinearLR(self._optimiser, 1, 1 if check else 0.05, self.updates)

        def step() -> None:
            update(self._optimiser, self._loss(*patches.draw(self.settings.batch)))
            schedule.step()

        return step, (lambda: self._loss(*check)) if check else None

    def _prune(self, step: Callable[[], None], updates: int) -> None:
        with self.task.progress("Recovering from pruning", updates) as advance:
            masks = self._pruned()
            for _ in range(updates):
                step()
                for weight, mask in masks:
                    weight.data *= mask
                advance()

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
        graphs = dense_graphs(self._network)
        if self.settings.int8:
            graphs = {name: quantised(graph) for name, graph in graphs.items()}
        return self._stored(learned_of(self._network, self._prior), graphs)


def learned_of(network: PatchNet, prior: ThicknessPrior) -> dict[str, Any]:
    return {"thickness": asdict(prior), "weights": sum(int(each.count_nonzero()) for each in network.parameters())}
