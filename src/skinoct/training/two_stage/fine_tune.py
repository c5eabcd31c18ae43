"""Adapt a two-stage model to a few labelled scans. Half of each batch stays simulated, so that it forgets nothing."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np

from skinoct.errors import InputError
from skinoct.io.labelled import Labelled
from skinoct.layers import Floats, bridged
from skinoct.segmentation import registry
from skinoct.segmentation.grid import widened, working_image
from skinoct.segmentation.methods.two_stage import TwoStageSettings
from skinoct.segmentation.pipeline import segment
from skinoct.segmentation.stored import Stored
from skinoct.training.learner import Job, Learner
from skinoct.training.two_stage.examples import COLUMNS, ROWS, Examples, band_batch, simulate_examples, surface_batch
from skinoct.training.two_stage.fit import fit
from skinoct.training.two_stage.network import band_network, exported, restored, surface_network

PEAK_LEARNING_RATE = 4e-4
MOST_SIMULATED_SCANS = 450
# The surface network needs fewer updates: it only has to land the band on the skin.
SURFACE_SHARE = 0.25
TILES_PER_SCAN = 4
# The saved weights go this share of the way from the base model's to the tuned ones, which does better on new subjects.
TUNED_SHARE = 0.7


class FineTuner(Learner[TwoStageSettings]):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        if job.base.method != job.method:
            raise InputError(f"a {job.base.method} model cannot be fine-tuned; train one anew with --method")
        self._surface = restored(surface_network(), job.base.graphs["surface"])
        self._band = restored(band_network(), job.base.graphs["band"])
        self._simulated: Examples | None = None
        self._updates = self.settings.updates

    def learn(self, scans: Sequence[Labelled], held_out: Sequence[Labelled]) -> None:
        if self._simulated is None:
            count = min(max(self._updates, 20), MOST_SIMULATED_SCANS)
            with self.job.stage("Simulating", count) as advance:
                self._simulated = simulate_examples(count, self.job.seed + 1, advance)
        tiles = [tile for each in scans for tile in self._tiles(each)]
        if not tiles:
            raise InputError("no surface is labelled, and the model finds none; label the surface too")
        pools = Examples(*map(np.array, zip(*tiles, strict=True))), self._simulated
        surface_updates = round(SURFACE_SHARE * self._updates)
        with self.job.stage("Fine-tuning", self._updates + surface_updates) as advance:
            fit(self._band, partial(band_batch, pools, self.rng), self._updates, PEAK_LEARNING_RATE, advance)
            fit(self._surface, partial(surface_batch, pools, self.rng), surface_updates, PEAK_LEARNING_RATE, advance)

    def _tiles(self, labelled: Labelled) -> list[tuple[Floats, Floats, Floats]]:
        """Pieces of the size of a simulated example, with the labels moved back to the physical boundaries."""
        scan, base = labelled.scan, self.job.base
        step_um = scan.calibration.working_step_um
        image = working_image(scan.pixels[0], step_um, scan.calibration.intensity)
        lines = np.vstack(list(labelled.labels.boundaries.values()))
        seen = np.where(np.isfinite(widened(lines, image.shape[1])), 1, np.nan)
        if np.isnan(lines[0]).any():
            lines[0] = np.where(np.isnan(lines[0]), segment(scan, registry.build("base", base)).surface[0], lines[0])
        if np.isnan(lines[0]).all():
            return []
        lines = lines - np.array(base.landmarks.offsets_um)[:, None] / step_um[0]
        depths = np.nan_to_num(widened(np.array([bridged(line) for line in lines]), image.shape[1]))
        depths *= len(image) / scan.pixels.shape[1]

        tiles = []
        for left in np.linspace(0, max(image.shape[1] - COLUMNS, 0), TILES_PER_SCAN).astype(int):
            columns = np.pad(np.arange(image.shape[1]), (0, COLUMNS), "symmetric")[left : left + COLUMNS]
            top = max(int(depths[0, columns].min() - self.rng.uniform(20, 100)), 0)
            tile = np.pad(image[top:, columns], ((0, ROWS), (0, 0)))[:ROWS]
            inside = np.where(depths[:, columns] - top < ROWS, seen[:, columns], np.nan)
            tiles.append((tile.astype(np.float16), (depths[:, columns] - top).astype(np.float32), inside))
        return tiles

    def stored(self) -> Stored | None:
        graphs = {}
        for name, tuned, blank in (("surface", self._surface, surface_network()), ("band", self._band, band_network())):
            blend = restored(blank, self.job.base.graphs[name])
            for weights, new in zip(blend.parameters(), tuned.parameters(), strict=True):
                weights.data.lerp_(new.data.cpu(), TUNED_SHARE)
            graphs[name] = exported(blend)
        landmarks = replace(self.job.base.landmarks, name="labelled")
        return replace(self.job.base, landmarks=landmarks, settings=asdict(self.settings), graphs=graphs)
