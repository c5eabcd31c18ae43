"""What `skinoct train` needs of a method."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from typing import Any, Generic, cast

import numpy as np

from skinoct.errors import InputError
from skinoct.evaluation.patches import on_grid
from skinoct.io.labelled import Labelled
from skinoct.layers import Depths, Floats
from skinoct.segmentation import registry
from skinoct.segmentation.grid import resized
from skinoct.segmentation.model import S
from skinoct.segmentation.search_band import ThicknessPrior
from skinoct.segmentation.stored import Stored

LEAST_VARIED_SCANS, LOG_STRETCH, GAIN = 80, 0.4, (0.75, 1.3)

# Entered for each long step with its description and size; yields the function that counts one unit of it.
Stage = Callable[[str, float], AbstractContextManager[Callable[[], object]]]


def silent(description: str, total: float) -> AbstractContextManager[Callable[[], object]]:
    return nullcontext(lambda: None)


@dataclass(frozen=True)
class Job:
    """`base` is the model that fine-tuning starts from."""

    method: str
    changes: Mapping[str, object]
    seed: int
    step_um: tuple[float, float]
    base: Stored
    stage: Stage = silent


@dataclass(frozen=True)
class Sample:
    """A labelled scan on a published method's grid and grey scale."""

    image: Floats
    surface: Depths
    dej: Depths


class Learner(ABC, Generic[S]):
    def __init__(self, job: Job) -> None:
        self.job, self.rng = job, np.random.default_rng(job.seed)
        self.settings = cast(S, registry.method(job.method).defaults.changed(job.changes))

    @abstractmethod
    def learn(self, scans: Sequence[Labelled], held_out: Sequence[Labelled]) -> None:
        """Learn from `scans`. A second call, with the held-out scans among them, carries on from the first."""

    @abstractmethod
    def stored(self) -> Stored | None:
        """The model as it stands, at any moment; None if it has learned nothing yet."""

    def _stored(self, learned: dict[str, Any], graphs: dict[str, bytes]) -> Stored:
        return Stored(self.job.method, self.job.step_um, settings=asdict(self.settings), learned=learned, graphs=graphs)

    def _samples(self, scans: Sequence[Labelled]) -> list[Sample]:
        return [Sample(*on_grid(each, self.job.step_um)) for each in scans]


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
