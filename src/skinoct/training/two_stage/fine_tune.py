"""Adapt a two-stage model to a few labelled scans. Half of each batch stays simulated, so that it forgets nothing."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np

from skinoct.io.labelled import Labelled
from skinoct.segmentation import registry
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.methods.two_stage import TwoStageSettings
from skinoct.segmentation.pipeline import segment
from skinoct.training.learner import Learner, TrainingTask
from skinoct.training.two_stage.batches import band_batch
from skinoct.training.two_stage.examples import TrainingScans, simulate_examples
from skinoct.training.two_stage.fit import fit
from skinoct.training.two_stage.network import band_network, exported, restored
from skinoct.training.two_stage.pretrain import LESION, NETWORKS
from skinoct.training.two_stage.tiles import labelled_tiles

PEAK_LEARNING_RATE = 6e-4
MOST_SIMULATED_SCANS = 150
# Of the updates. The surface network only has to land the bands on the skin, and the last two only have to agree.
SHARES = {"surface": 0.25, "band": 1.0, "deep": 0.5, "lesion": 0.5}
# Labels of healthy skin teach the lesion network to draw that through a lesion. So it is left as it is if the base
# model's DEJ is already this near to this share of the labels.
NEAR_UM, NEAR_SHARE = 50.0, 0.6
# A second round, with the held-out scans, carries on from the first for this share of its updates.
LATER_SHARE = 0.5
# The saved weights go this share of the way from the base model's to the tuned ones, which does better on new subjects.
TUNED_SHARE = 0.7


class FineTuner(Learner[TwoStageSettings]):
    def __init__(self, task: TrainingTask) -> None:
        super().__init__(task)
        self._base = registry.build("base", task.base)
        self.settings = TwoStageSettings(lesional=task.base.settings.get("lesional", False)).changed(task.changes)
        self._parts = dict(NETWORKS)
        if "deep" not in task.base.graphs:  # a released model, which has no opinion on the kind of skin
            self._parts["band"] = partial(band_network, kinds=0), partial(band_batch, given_kind=False)
        graphs = task.base.graphs
        self._networks = {
            name: restored(blank(), graphs[name]) for name, (blank, _) in self._parts.items() if name in graphs
        }
        self._simulated: dict[bool, TrainingScans] = {}  # by whether the skin is diseased
        self._updates = self.settings.updates

    def learn(self, scans: Sequence[Labelled], held_out: Sequence[Labelled]) -> None:
        if not self._simulated:
            if LESION in self._networks and self._is_followed_already(scans):
                del self._networks[LESION]
            count = min(max(self._updates, 20), MOST_SIMULATED_SCANS)
            kinds = {name == LESION for name in self._networks}
            with self.task.progress("Simulating", count * len(kinds)) as advance:
                for diseased in kinds:
                    self._simulated[diseased] = simulate_examples(count, self.task.seed + 1, advance, diseased)
        labelled = labelled_tiles(scans, self._base, self.task.base.landmarks.offsets_um, self.rng)
        updates = {name: round(SHARES[name] * self._updates) for name in self._networks}
        with self.task.progress("Fine-tuning", sum(updates.values())) as advance:
            for name, network in self._networks.items():
                pools = labelled, self._simulated[name == LESION]
                fit(network, partial(self._parts[name][1], pools, self.rng), updates[name], PEAK_LEARNING_RATE, advance)
        self._updates = round(LATER_SHARE * self.settings.updates)

    def _is_followed_already(self, scans: Sequence[Labelled]) -> bool:
        base, near, labelled = self._base, 0, 0
        for example in scans:
            error = np.abs(segment(example.scan, base).dej - example.labels.dej)
            near += int(np.sum(error * base.seen_step_um(example.scan)[0] < NEAR_UM))
            labelled += int(np.isfinite(example.labels.dej).sum())
        return near >= NEAR_SHARE * labelled

    def bundle(self) -> ModelBundle | None:
        graphs = {name: graph for name, graph in self.task.base.graphs.items() if name in self._parts}
        for name, tuned in self._networks.items():
            blend = restored(self._parts[name][0](), self.task.base.graphs[name])
            for weights, new in zip(blend.parameters(), tuned.parameters(), strict=True):
                weights.data.lerp_(new.data.cpu(), TUNED_SHARE)
            graphs[name] = exported(blend)
        landmarks = replace(self.task.base.landmarks, name="labelled")
        return replace(self.task.base, landmarks=landmarks, settings=asdict(self.settings), graphs=graphs)
