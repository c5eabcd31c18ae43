"""Labelled scans as tiles on a model's working grid, and the scale of that grid."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skinoct.errors import InputError
from skinoct.io.labelled import Labelled
from skinoct.layers import Floats, bridged
from skinoct.segmentation.bundle import Landmarks, ModelBundle
from skinoct.segmentation.grid import WORKING_STEP_UM, widened, working_image
from skinoct.segmentation.model import Model
from skinoct.segmentation.pipeline import segment
from skinoct.segmentation.settings import Settings
from skinoct.training.two_stage.examples import COLUMNS, ROWS, THICK, THIN, TrainingScans

TILES_PER_SCAN = 4
# The networks read an epidermis best when it is this many working rows thick. One with a line inside it needs more.
USUAL_ROWS, DIVIDED_ROWS = 25.0, 42.0
MAGNIFICATIONS = (0.1, 20.0)
# A working column averages at least this many A-scans, to calm the speckle, unless the usual one has fewer.
BINNED_COLUMNS = 4


def step_for(scans: Sequence[Labelled]) -> tuple[float, float] | None:
    """Choose the working step at which the labelled layer is of the usual size. With no layer there is none."""
    thicknesses_um, is_divided = [], False
    for labelled in scans:
        surface, corneum, dej = labelled.labels.depths[:, 0]
        is_divided |= bool(np.isfinite(corneum + dej).any())
        thickness = (dej if np.isfinite(dej).any() else corneum) - surface
        if np.isfinite(thickness).any():
            thicknesses_um.append(np.nanmedian(thickness) * labelled.scan.calibration.working_step_um[0])
    if not thicknesses_um:
        return None
    depth_um = np.exp(np.log(np.maximum(thicknesses_um, 1e-3)).mean()) / (DIVIDED_ROWS if is_divided else USUAL_ROWS)
    times = float(np.clip(WORKING_STEP_UM[0] / depth_um, *MAGNIFICATIONS))
    column_um = float(np.median([labelled.scan.calibration.working_step_um[1] for labelled in scans]))
    lateral_um = max(WORKING_STEP_UM[1] / times, min(BINNED_COLUMNS * column_um, WORKING_STEP_UM[1]))
    return round(WORKING_STEP_UM[0] / times, 3), round(lateral_um, 3)


def rescaled(bundle: ModelBundle, step_um: tuple[float, float]) -> ModelBundle:
    """Return the same networks for another working step. Their lines lie as many working rows from the boundaries."""
    ratio = step_um[0] / bundle.working_step_um[0]
    landmarks = Landmarks("labelled", *(ratio * offset for offset in bundle.landmarks.offsets_um))
    return replace(bundle, working_step_um=step_um, landmarks=landmarks)


def labelled_tiles(
    scans: Sequence[Labelled], base: Model[Settings], offsets_um: Sequence[float], rng: np.random.Generator
) -> TrainingScans:
    """Cut pieces of the size of a simulated example, with the labels moved up by the landmarks' offsets."""
    tiles = [tile for labelled in scans for tile in _tiles(labelled, base, offsets_um, rng)]
    if not tiles:
        raise InputError("no surface is labelled, and the model finds none; label the surface too")
    return stacked(tiles)


def stacked(tiles: Sequence[tuple[Floats, Floats, Floats, int]]) -> TrainingScans:
    """Gather tiles, each an image with its depths, visibility and kind, into one set."""
    return TrainingScans(*map(np.array, zip(*tiles, strict=True)))


def _tiles(
    labelled: Labelled, base: Model[Settings], offsets_um: Sequence[float], rng: np.random.Generator
) -> list[tuple[Floats, Floats, Floats, int]]:
    scan, found = labelled.scan, segment(labelled.scan, base)
    image = working_image(scan.pixels[0], base.seen_step_um(scan), scan.calibration.intensity)
    lines = labelled.labels.depths[:, 0].copy()
    visible = np.where(np.isfinite(widened(lines, image.shape[1])), 1, np.nan)
    lines[0] = np.where(np.isnan(lines[0]), found.surface[0], lines[0])
    if np.isnan(lines[0]).all():
        return []
    lines -= np.array(offsets_um)[:, None] / scan.calibration.working_step_um[0]
    depths = np.nan_to_num(widened(np.array([bridged(line) for line in lines]), image.shape[1]))
    depths *= len(image) / scan.pixels.shape[1]

    tiles, kind = [], THICK if np.isfinite(lines[1]).any() or found.skin == "thick" else THIN
    for left in np.linspace(0, max(image.shape[1] - COLUMNS, 0), TILES_PER_SCAN).astype(int):
        columns = np.pad(np.arange(image.shape[1]), (0, COLUMNS), "symmetric")[left : left + COLUMNS]
        top = max(int(depths[0, columns].min() - rng.uniform(20, 100)), 0)
        tile = np.pad(image[top:, columns], ((0, ROWS), (0, 0)))[:ROWS]
        inside = np.where(depths[:, columns] - top < ROWS, visible[:, columns], np.nan)
        tiles.append((tile.astype(np.float16), (depths[:, columns] - top).astype(np.float32), inside, kind))
    return tiles
