"""What `skinoct train` needs of a method."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Generic, cast

import numpy as np

from skinoct.errors import InputError
from skinoct.evaluation.patches import on_grid
from skinoct.io.labelled import Labelled
from skinoct.layers import Depths, Floats
from skinoct.progress import Progress, silent
from skinoct.segmentation import registry
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.grid import resized
from skinoct.segmentation.model import S
from skinoct.segmentation.search_band import ThicknessPrior

LEAST_VARIED_SCANS, LOG_STRETCH, GAIN = 80, 0.4, (0.75, 1.3)


@dataclass(frozen=True)
class TrainingTask:
    """`base` is the model that fine-tuning starts from."""

    method: str
    changes: Mapping[str, object]
    seed: int
    step_um: tuple[float, float]
    base: ModelBundle
    progress: Progress = silent


@dataclass(frozen=True)
class Sample:
    """A labelled scan on a published method's grid and grey scale."""

    image: Floats
    surface: Depths
    dej: Depths


class Learner(ABC, Generic[S]):
    def __init__(self, task: TrainingTask) -> None:
        self.task, self.rng = task, np.random.default_rng(task.seed)
        self.settings = cast(S, registry.method(task.method).defaults.changed(task.changes))

    @abstractmethod
    def learn(self, scans: Sequence[Labelled], held_out: Sequence[Labelled]) -> None:
        """Learn from `scans`. A second call, with the held-out scans among them, carries on from the first."""

    @abstractmethod
    def bundle(self) -> ModelBundle | None:
        """The model as it stands, at any moment; None if it has learned nothing yet."""

    def _stored(self, learned: dict[str, Any], graphs: dict[str, bytes]) -> ModelBundle:
        return ModelBundle(
            self.task.method, self.task.step_um, settings=asdict(self.settings), learned=learned, graphs=graphs
        )

    def _samples(self, scans: Sequence[Labelled]) -> list[Sample]:
        return [Sample(*on_grid(each, self.task.step_um)) for each in scans]


def thickness_prior(samples: Sequence[Sample]) -> ThicknessPrior:
    thickness = np.concatenate([each.dej - each.surface for each in samples])
    if np.isnan(thickness).all():
        raise InputError("no training column has both a surface and a DEJ; this method needs some that do")
    return ThicknessPrior.fit(thickness)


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
