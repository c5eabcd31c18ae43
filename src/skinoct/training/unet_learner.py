"""Training the U-Net: from the built-in one, or from random weights as the CNN-GS-skin paper does."""

import copy
import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from skinoct.errors import InputError
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.methods.unet import SIZE_MULTIPLE, UNetSettings
from skinoct.training.head_start import HeadStartLearner
from skinoct.training.learner import TrainingTask
from skinoct.training.loop import one_cycle, place, until_plateau, update
from skinoct.training.published import Sample, varied, with_thickness
from skinoct.training.unet_crops import Batch, batch_of, weighted_loss
from skinoct.training.unet_network import UNet, exported, restored

MOMENTUM = 0.99
TRIED_RATES = np.geomspace(1e-5, 1, 60)
LONGEST_GRADIENT = 1.0
HELD_OUT_BATCHES = 10
TUNING_RATE = 1e-4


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


class UNetLearner(HeadStartLearner[UNetSettings]):
    built_in, form = "unet", ("width", "batch_norm")

    def __init__(self, task: TrainingTask) -> None:
        super().__init__(task)
        if any(size % SIZE_MULTIPLE for size in self.settings.crop):
            raise InputError(f"crop is {self.settings.crop}; use multiples of {SIZE_MULTIPLE}")
        torch.manual_seed(task.seed)
        width = self.settings.width
        self._network = place(
            restored(width, self.start.bundle.graphs) if self.start else UNet(width, self.settings.batch_norm)
        )
        self._rate: float | None = None

    def _learn_samples(self, samples: list[Sample], held_out: list[Sample]) -> None:
        samples, held_out = with_thickness(samples), with_thickness(held_out)
        if self.settings.augment:
            samples = varied(samples, self.rng)
        step, held_out_loss = (self._tuning_step(samples), None) if self.start else self._paper_step(samples, held_out)
        with self.task.progress("Learning the mask", self.updates) as advance:
            best = until_plateau(self._network, step, held_out_loss, self.updates, advance)
        self.updates = max(best, self.updates // 2)

    def _tuning_step(self, samples: list[Sample]) -> Callable[[], None]:
        def loss() -> Tensor:
            return weighted_loss(self._network, self._batch(samples, self.simulated))

        self._rate = TUNING_RATE
        return one_cycle(self._network, loss, self.updates, self._rate)

    def _paper_step(
        self, samples: list[Sample], held_out: list[Sample]
    ) -> tuple[Callable[[], None], Callable[[], Tensor] | None]:
        """The paper's update, and the held-out loss if there is one."""
        checks = [self._batch(held_out) for _ in range(HELD_OUT_BATCHES if held_out else 0)]

        def loss(network: nn.Module) -> Tensor:
            return weighted_loss(network, self._batch(samples))

        def held_out_loss() -> Tensor:
            return torch.stack([weighted_loss(self._network, batch) for batch in checks]).mean()

        if self._rate is None:
            with self.task.progress("Finding a learning rate", len(TRIED_RATES)) as advance:
                self._rate = find_learning_rate(self._network, loss, advance)
        optimiser = torch.optim.SGD(self._network.parameters(), self._rate, MOMENTUM)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, self.updates)

        def step() -> None:
            update(optimiser, loss(self._network), LONGEST_GRADIENT)
            schedule.step()

        return step, held_out_loss if checks else None

    def _batch(self, *pools: Sequence[Sample]) -> Batch:
        return batch_of(pools, self.settings.batch, self.settings.crop, self.rng)

    def bundle(self) -> ModelBundle | None:
        if self._rate is None:
            return None
        learned = {"learning_rate": self._rate, "weights": sum(each.numel() for each in self._network.parameters())}
        return self._stored(learned, exported(self._network))
