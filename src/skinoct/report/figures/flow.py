"""The vessels that were found, over a B-scan and from above. Their colour is on one scale for every scan."""

import io
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from skinoct.calibration import Calibration
from skinoct.vessels.angiogram import Angiogram
from skinoct.vessels.cells import CELL_UM
from skinoct.vessels.frame import SLAB_UM

Codes = NDArray[np.uint8]

# The codes under this are greys, and the rest run from red at the threshold to yellow.
FIRST_VESSEL = 128
VESSEL_COLOURS = np.linspace((215, 30, 30), (255, 235, 90), 256 - FIRST_VESSEL).astype(np.uint8)
PALETTE = np.vstack([np.repeat(np.arange(0, 256, 2, dtype=np.uint8)[:, None], 3, axis=1), VESSEL_COLOURS])
# From above: skin with no vessel, where none could be looked for, and the margin, which is transparent.
CLEAR, UNSEEN, MARGIN = 0, 45, 127

SLICE_UM, DEEPEST_UM = 50, 600
SLICES_UM = [(0, int(SLAB_UM)), *((top, top + SLICE_UM) for top in range(0, DEEPEST_UM, SLICE_UM))]
SLICE_LABELS = [f"{top} to {bottom} µm" for top, bottom in SLICES_UM]
TILE_PIXELS = 420
FROM_ABOVE = "flow-from-above.png"
KEY = "Red is just above the threshold, and yellow is 16 times as far above the background."


def over_the_b_scan(grey: Codes, angiogram: Angiogram, frame: int, top: int = 0) -> Codes:
    """Codes of `PALETTE` for a frame's grey picture, which starts at its row `top`."""
    grid, codes = angiogram.grid, grey // 2
    surface = np.repeat(grid.surface[frame], grid.columns)
    cell = np.floor((np.arange(top, top + len(grey))[:, None] + 0.5 - surface) / grid.rows + 0.5)
    rows, columns = np.nonzero((cell >= 0) & (cell < grid.depths))
    brightness = angiogram.brightness[frame][cell[rows, columns].astype(int), columns // grid.columns]
    vessel = brightness > 0
    codes[rows[vessel], columns[vessel]] = _coded(brightness[vessel])
    return codes


def _coded(brightness: Codes) -> Codes:
    return np.where(brightness > 0, FIRST_VESSEL + brightness // 2, CLEAR).astype(np.uint8)


@dataclass(frozen=True)
class FromAbove:
    """`png` has a square tile for each of `SLICES_UM`, one under another. The skin fills `filled` of a tile's (width,
    height), and its depths are from the `boundary`."""

    png: bytes
    boundary: str
    filled: tuple[float, float]

    @property
    def caption(self) -> str:
        return f"Vessels from above, by depth under the {self.boundary}. Grey could not be measured."


def from_above(angiogram: Angiogram, calibration: Calibration) -> FromAbove:
    """Depths are from the DEJ, or from the surface if the scan shows no DEJ. Each row of a tile is a frame."""
    grid = angiogram.grid
    frames, across = grid.surface.shape
    size_um = np.array([across * grid.columns * calibration.lateral_step_um, frames * calibration.frame_step_um])
    filled = size_um / size_um.max() if np.isfinite(size_um).all() else np.ones(2)
    width, height = np.maximum(TILE_PIXELS * filled, 1).astype(int).tolist()
    has_dej = bool(np.isfinite(grid.dej).any())
    tiles = np.full((len(SLICES_UM), TILE_PIXELS, TILE_PIXELS), MARGIN, np.uint8)
    for tile, codes in zip(tiles, slices(angiogram, has_dej), strict=True):
        tile[:height, :width] = cv2.resize(codes, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    picture, content = Image.fromarray(tiles.reshape(-1, TILE_PIXELS)), io.BytesIO()
    picture.putpalette(PALETTE.tobytes())
    picture.save(content, "PNG", transparency=MARGIN, compress_level=3)
    return FromAbove(content.getvalue(), "DEJ" if has_dej else "surface", (float(filled[0]), float(filled[1])))


def slices(angiogram: Angiogram, from_dej: bool) -> Codes:
    """The brightest vessel in each of `SLICES_UM`, as (slices, frames, cells across)."""
    grid = angiogram.grid
    frame, cell, column = np.nonzero(angiogram.brightness)
    brightness = angiogram.brightness[frame, cell, column]
    depth_um = CELL_UM * (cell + 0.5 - (grid.dej[frame, column] if from_dej else 0))
    brightest = np.zeros((len(SLICES_UM), *grid.surface.shape), np.uint8)
    for plane, (top, bottom) in zip(brightest, SLICES_UM, strict=True):
        inside = (depth_um >= top) & (depth_um < bottom)
        np.maximum.at(plane, (frame[inside], column[inside]), brightness[inside])
    return np.where(angiogram.seen if from_dej else angiogram.searched, _coded(brightest), UNSEEN).astype(np.uint8)
