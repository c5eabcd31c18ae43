"""What `skinoct train` needs of a method."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from skinoct.io.labelled import Labelled
from skinoct.progress import Progress, silent
from skinoct.segmentation import registry
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.settings import Settings


@dataclass(frozen=True)
class TrainingTask:
    """`base` is the model that fine-tuning starts from."""

    method: str
    changes: Mapping[str, object]
    seed: int
    step_um: tuple[float, float]
    base: ModelBundle
    progress: Progress = silent


class Learner[S: Settings](ABC):
    def __init__(self, task: TrainingTask) -> None:
        self.task, self.rng = task, np.random.default_rng(task.seed)
        self.settings = cast(S, registry.method(task.method).defaults.changed(task.changes))

    @abstractmethod
    def learn(self, scans: Sequence[Labelled], held_out: Sequence[Labelled]) -> None:
        """Learn from `scans`. A second call, with the held-out scans among them, carries on from the first."""

    @abstractmethod
    def bundle(self) -> ModelBundle | None:
        """The model as it stands, at any moment; None if it has learned nothing yet."""
