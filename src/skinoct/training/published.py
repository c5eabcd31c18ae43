"""What the learners of the published methods share."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from skinoct.errors import InputError
from skinoct.evaluation.patches import on_grid
from skinoct.io.labelled import Labelled
from skinoct.layers import Depths, Floats, bridged
from skinoct.segmentation.bundle import Landmarks, ModelBundle
from skinoct.segmentation.grid import resized
from skinoct.segmentation.own_thickness import first_rise
from skinoct.segmentation.search_band import ThicknessPrior
from skinoct.segmentation.settings import Settings
from skinoct.training.learner import Learner, TrainingTask

LEAST_VARIED_SCANS, LOG_STRETCH, GAIN = 80, 0.4, (0.75, 1.3)
# Labelled thickness over the first rise's, in at least this share of the scans. People trace outside both boundaries.
RISE_RATIOS, LEAST_FITTING_SHARE = (0.7, 1.8), 0.75


@dataclass(frozen=True)
class Sample:
    """A labelled scan on a published method's grid and grey scale."""

    image: Floats
    surface: Depths
    dej: Depths


class PublishedLearner[P: Settings](Learner[P]):
    """It learns on a grid of `step_um`, from labels that have had the `landmarks` taken off."""

    def __init__(self, task: TrainingTask) -> None:
        super().__init__(task)
        self.step_um, self.landmarks = task.step_um, Landmarks()

    def learn(self, scans: Sequence[Labelled], held_out: Sequence[Labelled]) -> None:
        samples, others = self._samples(scans), self._samples(held_out)
        if not with_thickness(samples):
            raise InputError("no training column has both a surface and a DEJ; this method needs some that do")
        self._learn_samples(samples, others)

    @abstractmethod
    def _learn_samples(self, samples: list[Sample], held_out: list[Sample]) -> None:
        """`learn`, on the grid."""

    def _samples(self, scans: Sequence[Labelled]) -> list[Sample]:
        return [Sample(*on_grid(each, self.step_um, self.landmarks.offsets_um)) for each in scans]

    def _stored(self, learned: dict[str, Any], graphs: dict[str, bytes]) -> ModelBundle:
        return ModelBundle(
            self.task.method, self.step_um, self.landmarks, asdict(self.settings), learned, graphs=graphs
        )


def with_thickness(samples: Sequence[Sample]) -> list[Sample]:
    return [each for each in samples if np.isfinite(each.dej - each.surface).any()]


def dej_is_first_rise(samples: Sequence[Sample], step_um: tuple[float, float]) -> bool:
    """Whether `follow_thickness` suits these labels. On a palm the first rise is the stratum corneum's lower edge."""
    ratios = [
        np.nanmedian(each.dej - each.surface) / first_rise(each.image, bridged(each.surface), step_um)
        for each in with_thickness(samples)
    ]
    return sum(RISE_RATIOS[0] <= ratio <= RISE_RATIOS[1] for ratio in ratios) >= LEAST_FITTING_SHARE * len(ratios)


def thickness_prior(samples: Sequence[Sample]) -> ThicknessPrior:
    return ThicknessPrior.fit(np.concatenate([each.dej - each.surface for each in samples]))


def varied(samples: list[Sample], rng: np.random.Generator) -> list[Sample]:
    """Copies that are stretched in depth, brightened or dimmed, and perhaps mirrored.

    Trained on a few subjects, a network would otherwise learn their thickness and brightness instead of the junction.
    """
    copies = []
    for sample in samples * math.ceil(LEAST_VARIED_SCANS / len(samples)):
        rows, width = sample.image.shape
        stretched = round(rows * math.exp(rng.uniform(-LOG_STRETCH, LOG_STRETCH)))
        across = slice(None, None, rng.choice([-1, 1]))
        image = resized(sample.image, stretched, width)[:, across] * float(rng.uniform(*GAIN))
        copies.append(Sample(image, *(line[across] * (stretched / rows) for line in (sample.surface, sample.dej))))
    return copies
