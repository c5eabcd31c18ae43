"""Teach the surface network and the fine band network a tissue that is unlike human skin, from its labels alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np

from skinoct.io.labelled import Labelled
from skinoct.layers import BOUNDARIES, NO_OFFSETS, Floats
from skinoct.segmentation import registry
from skinoct.segmentation.bundle import Landmarks, ModelBundle
from skinoct.segmentation.grid import resized, working_image
from skinoct.segmentation.methods.own_tissue import OwnTissue, OwnTissueSettings
from skinoct.segmentation.pipeline import pins_of
from skinoct.simulation import Scanner, Skin, simulate
from skinoct.training.learner import Learner, TrainingTask
from skinoct.training.two_stage.batches import band_batch, surface_batch
from skinoct.training.two_stage.examples import COLUMNS, NEITHER, ROWS, THIN, TrainingScans
from skinoct.training.two_stage.fine_tune import LATER_SHARE
from skinoct.training.two_stage.fit import fit
from skinoct.training.two_stage.network import BoundaryNet, band_network, exported, restored, surface_network
from skinoct.training.two_stage.pretrain import Batches
from skinoct.training.two_stage.tiles import labelled_tiles, stacked

PEAK_LEARNING_RATE = 1.2e-3
# Each network, its batches, and its share of the updates.
PARTS: dict[str, tuple[Callable[[], BoundaryNet], Batches, float]] = {
    "surface": (surface_network, surface_batch, 0.3),
    "band": (band_network, partial(band_batch, given_kind=False), 1.5),
}
# Simulated samples that are not the tissue: phantoms, empty frames, and skin that is this many times as thick.
OTHERS, OTHER_KINDS, OTHER_THICKNESS = 90, ("phantom", "thin", "phantom", "empty", "phantom"), (4.0, 8.0)
# The rows under the surface that hold the entrance peak, and under a boundary that still hold its edge.
PEAK_ROWS, EDGE_ROWS = 5, 4
WOUND_SHARE = (0.2, 0.6)


class OwnTissueLearner(Learner[OwnTissueSettings]):
    def __init__(self, task: TrainingTask) -> None:
        super().__init__(task)
        self._base = registry.build("base", task.base)
        self._networks = {name: restored(blank(), task.base.graphs[name]) for name, (blank, *_) in PARTS.items()}
        self._scans: Sequence[Labelled] = ()
        self._simulated: list[tuple[Floats, Floats, Floats, int]] = []

    def learn(self, scans: Sequence[Labelled], held_out: Sequence[Labelled]) -> None:
        labelled = labelled_tiles(scans, self._base, NO_OFFSETS, self.rng)
        labelled.kinds[:] = THIN  # The first kind stands for the labelled tissue.
        share = LATER_SHARE if self._simulated else 1
        if not self._simulated:
            with self.task.progress("Simulating", OTHERS) as advance:
                for number in range(OTHERS):
                    self._simulated.append(self._other_sample(scans[number % len(scans)], labelled, number))
                    advance()
        others = stacked([*self._simulated, *_without_the_layer(labelled, self.rng)])
        updates = {name: max(round(share * own * self.settings.updates), 1) for name, (*_, own) in PARTS.items()}
        self._scans = scans
        with self.task.progress("Learning", sum(updates.values())) as advance:
            for name, network in self._networks.items():
                batch = partial(PARTS[name][1], (labelled, labelled, labelled, others), self.rng)
                fit(network, batch, updates[name], PEAK_LEARNING_RATE, advance)

    def _other_sample(self, like: Labelled, tiles: TrainingScans, number: int) -> tuple[Floats, Floats, Floats, int]:
        """Simulate what the model must decline, as a scanner with the labelled scan's pixels would show it."""
        rng, (row_um, column_um) = self.rng, self.task.base.working_step_um
        step_um = np.clip(like.scan.calibration.working_step_um, (max(row_um / 3, 0.5), max(column_um / 4, 0.5)), 30)
        shape = np.maximum(np.round((ROWS * row_um, COLUMNS * column_um) / step_um), 16).astype(int).tolist()
        scanner = Scanner(
            (1, shape[0], shape[1]),
            (step_um[0], step_um[1], 50.0),
            surface_um=rng.uniform(0.1, 0.3) * ROWS * row_um,
            speckle_um=(rng.uniform(0.5, 1.2) * step_um[0], rng.uniform(0.5, 1.2) * step_um[1]),
            looks=int(rng.integers(1, 6)),
            signal_db=rng.uniform(16, 34),
            fixed_lines=rng.random() < 0.3,
        )
        thickest_um = np.median((tiles.depths.max(axis=1) - tiles.depths[:, 0]), axis=1).max() * row_um
        thickness_um = float(np.clip(rng.uniform(*OTHER_THICKNESS) * thickest_um, 10, 2000))
        skin = Skin(OTHER_KINDS[number % len(OTHER_KINDS)], thickness_um, dermis_per_mm=rng.uniform(1, 8))  # type: ignore[arg-type]
        sample = simulate(int(rng.integers(2**62)), skin, scanner)
        seen_um = np.multiply(step_um, self._base.magnification).tolist()
        image = resized(working_image(sample.scan.pixels[0], (seen_um[0], seen_um[1]), None), ROWS, COLUMNS)
        depths = resized(np.tile(sample.geometry[0].astype(np.float32), (3, 1)), 3, COLUMNS) * (ROWS / shape[0])
        visible = np.zeros((3, COLUMNS))
        visible[0] = skin.kind != "empty"
        return image.astype(np.float16), depths, visible, NEITHER

    def bundle(self) -> ModelBundle | None:
        if not self._scans:
            return None
        taught = np.any([np.isfinite(labelled.labels.depths).any(axis=(1, 2)) for labelled in self._scans], axis=0)
        learned = {"boundaries": ["surface", *np.compress(taught[1:], BOUNDARIES[1:]).tolist()], "range": {}}
        graphs = {name: exported(network) for name, network in self._networks.items()}
        step_um, settings = self.task.base.working_step_um, asdict(self.settings)
        unchecked = ModelBundle(self.task.method, step_um, Landmarks(), settings, learned, graphs=graphs)
        return replace(unchecked, learned=learned | {"range": _ranges(OwnTissue("unchecked", unchecked), self._scans)})


def _without_the_layer(tiles: TrainingScans, rng: np.random.Generator) -> Iterator[tuple[Floats, Floats, Floats, int]]:
    """Cut the labelled layer out of each tile, wholly and then in part, as a wound would on the same scanner."""
    rows = np.arange(ROWS)[:, None]
    for image, depths, visible in zip(tiles.images, tiles.depths, tiles.visible, strict=True):
        cut = np.maximum(depths.max(axis=0) + EDGE_ROWS - depths[0] - PEAK_ROWS, 0) * (rows > depths[0] + PEAK_ROWS)
        shifted = np.take_along_axis(image, np.minimum(rows + cut.astype(int), ROWS - 1), axis=0)
        yield shifted, depths, np.vstack([visible[:1], 0 * visible[1:]]), NEITHER
        wound = (np.arange(COLUMNS) + rng.integers(COLUMNS)) % COLUMNS < rng.uniform(*WOUND_SHARE) * COLUMNS
        yield np.where(wound, shifted, image), depths, np.vstack([visible[:1], ~wound * visible[1:]]), THIN


def _ranges(model: OwnTissue, scans: Sequence[Labelled]) -> dict[str, list[float]]:
    """Find the least and the greatest of each trait in the labelled frames, so that the model accepts them all."""
    traits = [own for labelled in scans for _, own in model.traced(labelled.scan, pins_of(labelled.scan, model))]
    traits = [own for own in traits if own.get("share")] or [
        dict.fromkeys(("sure", "likeness", "share", "step", "thickness"), 0)
    ]
    return {name: [min(own[name] for own in traits), max(own[name] for own in traits)] for name in traits[0]}
