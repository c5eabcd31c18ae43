"""What the picture itself must show at a boundary, whatever the networks say."""

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Floats
from skinoct.segmentation.grid import WORKING_STEP_UM, resized
from skinoct.segmentation.methods.two_stage.band import flatten

# Levels are on the working image's scale, from the noise at about 0 to the entrance peak at about 1.
# For each row, as a share of the tissue's level: a little more than attenuation and speckle give.
STEEP_FALL = 0.015
# The picture is sampled in slabs between these depths, in working rows from a boundary.
SLAB_EDGES = (np.arange(-90, 181, 30) / WORKING_STEP_UM[0]).astype(np.float32)
ABOVE, BELOW = slice(0, 2), slice(3, None)
SURFACE_EDGES = (np.arange(-300, 301, 50) / WORKING_STEP_UM[0]).astype(np.float32)
OVER_SURFACE, UNDER_SURFACE = slice(0, 5), slice(7, None)
# What lies over a line is a rim if it has this share of the level under the line, and this level.
RIM_SHARE, LEAST_RIM = 0.7, 0.15
# The noise's level is that of the darker blocks of this many pixels, in which speckle has averaged out.
NOISE_BLOCK, NOISE_PERCENTILE = (16, 8), 10
# Both are about 1 dB.
LEAST_TISSUE, LEAST_STEP = 0.03, 0.02
# A column is in shadow where the tissue under its boundary has less than this share of the frame's usual level.
SHADOW_LEVEL = 0.15


def not_dimming(brightness: Floats) -> Floats:
    """(width, band rows): 1, falling towards 0 where the band dims steeply with depth, as it does not at a DEJ.

    The network alone can take the far edge of a very broad entrance peak for a junction.
    """
    fall = -0.5 * cv2.Sobel(cv2.GaussianBlur(brightness, (0, 0), sigmaX=3, sigmaY=1.5), -1, 0, 1, ksize=1)
    return cv2.transpose(cv2.exp(np.clip(1 - fall / STEEP_FALL, -20, 0)))


def is_an_underside(image: Floats, noise: float, surface: Floats) -> NDArray[np.bool_]:
    """The columns that are about as bright above the surface as below it, as they are along the underside of a rim.

    The median slab above ignores a face of glass, and a ghost of the surface.
    """
    slabs = cv2.blur(flatten(image, surface.astype(np.float32), SURFACE_EDGES), (9, 1)) - noise
    above, below = np.median(slabs[OVER_SURFACE], axis=0), slabs[UNDER_SURFACE].mean(axis=0)
    return np.asarray(above > np.maximum(RIM_SHARE * below, LEAST_RIM))


class Surroundings:
    """The picture's level over the noise, just above and below a line, in the columns where the line is `visible`."""

    def __init__(self, image: Floats, noise: float, depths: Floats, visible: NDArray[np.bool_]) -> None:
        self._slabs = flatten(image, depths.astype(np.float32), SLAB_EDGES) - noise
        self._profile = np.median(self._slabs[:, visible], axis=1)

    def has_tissue_below(self) -> bool:
        """The median slab ignores a bright line, such as a face of glass, with nothing under it."""
        return bool(np.median(self._profile[BELOW]) > LEAST_TISSUE)

    def brightens(self) -> bool:
        """Living tissue is brighter than the stratum corneum over it."""
        return bool(self._profile[BELOW][:4].mean() > self._profile[ABOVE].min() + LEAST_STEP)

    def lit(self) -> NDArray[np.bool_]:
        """The columns that are not in a black shadow."""
        near = slice(BELOW.start - 1, BELOW.start + 3)
        return np.asarray(self._slabs[near].mean(axis=0) > SHADOW_LEVEL * self._profile[near].mean())


def noise_level(image: Floats) -> float:
    blocks = resized(image, *(max(size // block, 1) for size, block in zip(image.shape, NOISE_BLOCK, strict=True)))
    # Regions of no data are below 0.
    data = np.sort(blocks[blocks > 0])
    return float(data[data.size * NOISE_PERCENTILE // 100]) if data.size else 0.0
