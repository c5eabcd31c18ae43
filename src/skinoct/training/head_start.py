"""Starting a published method's network from its built-in one, which has seen every thickness."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from skinoct.errors import SkinoctWarning
from skinoct.evaluation.patches import on_grid
from skinoct.io.labelled import Labelled
from skinoct.segmentation.bundle import Landmarks
from skinoct.segmentation.methods.published import NetworkSettings, PublishedMethod
from skinoct.segmentation.registry import load_model
from skinoct.segmentation.settings import Settings
from skinoct.training.learner import TrainingTask
from skinoct.training.published import PublishedLearner, Sample, dej_is_first_rise
from skinoct.training.simulated import thin_skin

# A start from the built-in model takes this share of `updates`, and between these numbers of simulated scans.
TUNING_SHARE, SIMULATED_SCANS = 1 / 8, (8, 150)
# A label further than this from the built-in model's line is on another edge, and says nothing of their offset.
SAME_EDGE_UM = 60.0


class HeadStartLearner[N: NetworkSettings](PublishedLearner[N]):
    """`start` is None if it starts from random weights. `simulated` keeps the thicknesses that the labels lack."""

    built_in: ClassVar[str]
    # The settings that decide which weights there are.
    form: ClassVar[tuple[str, ...]]

    def __init__(self, task: TrainingTask) -> None:
        super().__init__(task)
        self.start = self._built_in_start() if self.settings.pretrained else None
        self.settings = replace(self.settings, pretrained=bool(self.start))
        self.updates = self.settings.updates
        self.simulated: list[Sample] = []
        if self.start:
            self.step_um, self.updates = self.start.step_um, math.ceil(TUNING_SHARE * self.updates)

    def learn(self, scans: Sequence[Labelled], held_out: Sequence[Labelled]) -> None:
        if self.start and not self.simulated:
            self.landmarks = label_landmarks(scans, self.start)
            count = int(np.clip(self.updates // 2, *SIMULATED_SCANS))
            self.simulated = thin_skin(count, self.task.seed + 1, self.step_um, self.task.progress)
        if self.settings.follow_thickness and not dej_is_first_rise(self._samples(scans), self.step_um):
            self.settings = replace(self.settings, follow_thickness=False)
        super().learn(scans, held_out)

    def _built_in_start(self) -> PublishedMethod[Settings] | None:
        model = load_model(self.built_in)
        assert isinstance(model, PublishedMethod)
        if all(getattr(model.settings, name) == getattr(self.settings, name) for name in self.form):
            return model
        message = "no built-in model has a network of this form, so training starts from random weights"
        warnings.warn(message, SkinoctWarning, stacklevel=2)
        return None


def label_landmarks(scans: Sequence[Labelled], start: PublishedMethod[Settings]) -> Landmarks:
    """How far under the lines of `start` the labels lie. Left in, that would set them against the simulated ones."""
    gaps = []
    for each in scans:
        found, (_, *labels) = start.workings(each.scan), on_grid(each, start.step_um)
        gaps.append(np.subtract(labels, [found.surface.depths, found.dej.depths]))
    near = (gap[np.abs(gap) <= SAME_EDGE_UM] for gap in np.hstack(gaps) * start.step_um[0])
    surface_um, dej_um = (float(np.median(gap)) if gap.size else 0.0 for gap in near)
    return Landmarks(surface_um=surface_um, dej_um=dej_um)
