"""The batches that each of the bundled model's networks learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from skinoct.layers import Floats
from skinoct.segmentation.grid import COARSE, resized
from skinoct.segmentation.methods.two_stage.band import DEEP, FINE, Band, flatten, guide_line, with_relief
from skinoct.training.two_stage.examples import COLUMNS, NEITHER, ROWS, THICK, THIN, TrainingScans

# Columns in a batch, whatever the width of its crops. Narrow crops stand for scanners with a small field.
BATCH_COLUMNS = 2048
CROP_WIDTHS, CROP_SHARES = (256, 128, 32), (0.65, 0.25, 0.1)
# With less skin than this in view, a crop is of neither kind.
LEAST_SKIN_SHARE = 0.1
# Thin skin is read a second time, stretched or squeezed. Thick skin that was squeezed as much would pass for thin.
LOG_STRETCH, THICK_LOG_STRETCH = (-0.35, 0.45), (-0.2, 0.35)
# Blurring in depth stands for resampled exports and, at its strongest, for skin that lies steeply under a wide beam.
BLURRED_SHARE = 0.25
# Stands for another display curve.
BENT_SHARE, GAMMA = 0.2, (0.75, 1.5)
DOUBT_ROWS, SHARP_PEAK_ROWS = 0.55, 3.0
# The guide line now and then leaps to something else, such as glass, a hair or a sweat duct.
LEAP_SHARE, LEAP_ROWS = 0.08, (-50, 25)
# Where there is no surface to follow, it goes anywhere.
LOST_SHARE, LOST_ROWS = 0.4, (-120, 60)


@dataclass(frozen=True)
class Crop:
    image: Floats
    depths: Floats
    visible: Floats
    kind: int


def _crops(pools: Sequence[TrainingScans], rng: np.random.Generator) -> Iterator[Crop]:
    """An equal number from each of `pools`."""
    width = int(rng.choice(CROP_WIDTHS, p=CROP_SHARES))
    count = min(BATCH_COLUMNS // width, 24) // len(pools)
    for pool in pools:
        for index in rng.integers(len(pool.images), size=count):
            left, direction = rng.integers(COLUMNS - width + 1), rng.choice([-1, 1])
            image, depths, visible = (
                part[index, :, left : left + width][:, ::direction] for part in (pool.images, pool.depths, pool.visible)
            )
            image = image.astype(np.float32)
            if rng.random() < BENT_SHARE:
                image = cv2.pow((image + 0.11) / 1.11, rng.uniform(*GAMMA)) * 1.11 - 0.11
            kind = pool.kinds[index] if np.mean(visible[0] != 0) >= LEAST_SKIN_SHARE else NEITHER
            yield Crop(image + float(rng.uniform(-0.04, 0.08)), depths, visible, kind)


def _batch(crops: Sequence[Crop]) -> TrainingScans:
    return TrainingScans(
        *(np.array(part, np.float32) for part in zip(*(vars(crop).values() for crop in crops), strict=True))
    )


def surface_batch(pools: Sequence[TrainingScans], rng: np.random.Generator) -> TrainingScans:
    """Whole frames on the coarse grid, labelled with the surface alone."""
    crops = []
    for crop in _crops(pools, rng):
        width = crop.image.shape[1] // COARSE
        image = resized(crop.image, ROWS // COARSE, width)[None] * rng.uniform(0.8, 1.25)
        depths = resized(np.ascontiguousarray(crop.depths[:1]), 1, width) / COARSE
        crops.append(Crop(image, depths, crop.visible[:1, ::COARSE], crop.kind))
    return _batch(crops)


def band_batch(pools: Sequence[TrainingScans], rng: np.random.Generator, given_kind: bool = True) -> TrainingScans:
    """Fine bands, labelled with the surface, thick skin's stratum corneum and thin skin's DEJ.

    The last two are what shows if the skin is of that kind, unless the network has no opinion on the kind.
    """
    crops = [_in_band(FINE, crop, rng) for crop in _crops(pools, rng)]
    for crop in crops if given_kind else ():
        crop.visible[{THIN: [1], THICK: [2], NEITHER: []}[crop.kind]] = np.nan
    return _batch(crops)


def deep_batch(pools: Sequence[TrainingScans], rng: np.random.Generator) -> TrainingScans:
    """Deep bands, labelled with the DEJ if the skin is thin, and the stratum corneum and the DEJ if it is thick."""
    crops = [_in_band(DEEP, crop, rng) for crop in _crops(pools, rng)]
    for crop in crops:
        crop.depths[0], crop.visible[0] = crop.depths[2], crop.visible[2]
        crop.visible[{THIN: [1, 2], THICK: [0], NEITHER: []}[crop.kind]] = np.nan
    return _batch(crops)


def lesion_batch(pools: Sequence[TrainingScans], rng: np.random.Generator) -> TrainingScans:
    """Fine bands with the surface's relief, labelled with thin skin's DEJ alone."""
    crops = [_in_band(FINE, crop, rng, relief=True) for crop in _crops(pools, rng)]
    for crop in crops:
        crop.visible[2] += np.nan if crop.kind == THICK else 0
    return _batch([Crop(crop.image, crop.depths[2:], crop.visible[2:], crop.kind) for crop in crops])


def _peak_rows(crop: Crop) -> float:
    """Over about how many rows the picture rises into the surface; no fewer than a sharp scanner's."""
    rise = flatten(crop.image, crop.depths[0].astype(np.float32), np.arange(-36, 5, dtype=np.float32)).mean(axis=1)
    return max(float((rise > (rise.min() + rise.max()) / 2).sum()) - 3, SHARP_PEAK_ROWS)


def _in_band(band: Band, crop: Crop, rng: np.random.Generator, relief: bool = False) -> Crop:
    """Flattened to a surface that is off by about as much as the first network's, and stretched in depth."""
    image, width = crop.image, crop.image.shape[1]
    wander = resized(rng.standard_normal((1, width // 8), np.float32), 1, width)[0]
    # The first network is least sure where the entrance peak is broad.
    doubt = DOUBT_ROWS * (_peak_rows(crop) / SHARP_PEAK_ROWS if rng.random() < 0.85 else 5)
    error = (rng.normal() + wander) * doubt
    if rng.random() < LEAP_SHARE:
        start = rng.integers(width)
        error[start : start + rng.integers(3, 8 + width // 4)] += rng.uniform(*LEAP_ROWS)
    if rng.random() < LOST_SHARE:
        error += (crop.visible[0] == 0) * (np.median(crop.depths[0]) + rng.uniform(*LOST_ROWS) - crop.depths[0])
    guide = guide_line(crop.depths[0] + error)
    stretch = float(np.exp(rng.uniform(*(THICK_LOG_STRETCH if crop.kind == THICK else LOG_STRETCH))))
    if rng.random() < BLURRED_SHARE:
        sigma = rng.uniform(0.4, 0.9) if rng.random() < 0.75 else rng.uniform(0.9, 2.2)
        image = cv2.GaussianBlur(image, (1, 0), 0, sigmaY=sigma)
    rows = resized(band.to_rows((crop.depths - guide) * stretch), 3, width // band.binned_columns)
    visible = crop.visible[:, :: band.binned_columns] * ((rows > 0) & (rows < band.rows - 2))
    channels = band.channels(band.flattened(image, guide, stretch))
    return Crop(with_relief(channels, guide * stretch) if relief else channels, rows, visible, crop.kind)
