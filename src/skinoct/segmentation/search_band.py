"""Where the published methods look: under a rough surface, at a plausible thickness."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from skinoct.layers import Depths, Floats
from skinoct.segmentation.anchors import Pins
from skinoct.segmentation.grid import resized
from skinoct.segmentation.tracing import cheapest_path

# The rough surface is found on a copy with about these pixels, in depth and across.
REDUCED_UM = (13.0, 53.0)
# Non-local means on that copy, in grey levels of 255 and in pixels.
DENOISING_STRENGTH, DENOISING_PATCH, DENOISING_SEARCH = 10.0, 3, 7
# In units of the strongest edge, for each reduced row that the surface climbs, and for any leap.
STEP_COST, JUMP_COST = 0.15, 5.0
# Rows of the reduced copy under an edge that must be bright too. A hair, a ghost or glass has nothing under it.
SUPPORT_ROWS = 9
# How much the thickness varies within a frame: as shares of its usual one, and as the SD of its logarithm.
OWN_LIMITS, OWN_LOG_SD = (0.6, 2.2), 0.4


def rough_surface(image: Floats, step_um: tuple[float, float]) -> Depths:
    """The depth of the air-to-skin edge in each column of an image from 0 to 1, to within a few rows."""
    rows, columns = (max(round(n * step / um), 3) for n, step, um in zip(image.shape, step_um, REDUCED_UM, strict=True))
    reduced = (255 * resized(image, rows, columns)).astype(np.uint8)
    smooth = cv2.fastNlMeansDenoising(reduced, None, DENOISING_STRENGTH, DENOISING_PATCH, DENOISING_SEARCH)
    support = np.repeat([-1.0, 0.0, 1.0], [SUPPORT_ROWS, 1, SUPPORT_ROWS])[:, None] / SUPPORT_ROWS
    rising, supported = (
        cv2.Sobel(smooth, cv2.CV_32F, 0, 1),
        cv2.filter2D(smooth, cv2.CV_32F, support, borderType=cv2.BORDER_REPLICATE),
    )
    edges = np.sqrt(np.maximum(rising, 0) * np.maximum(supported, 0))
    path = cheapest_path(np.ascontiguousarray(-edges.T / max(edges.max(), 1e-6), np.float32), STEP_COST, JUMP_COST)
    return resized(((path + 0.5) * len(image) / rows).astype(np.float32)[None], 1, image.shape[1])[0].astype(float)


def rows_under(image: Floats, line: Depths, rows: int) -> Floats:
    """(rows, width): `image` flattened, so that its first row lies just under `line`."""
    across, down = np.meshgrid(np.arange(len(line), dtype=np.float32), np.arange(rows, dtype=np.float32))
    return cv2.remap(image, across, down + line.astype(np.float32), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def rows_spanning(top: float, bottom: float, rows: int, *pins: Pins) -> slice:
    """Rows from `top` to `bottom` and round every anchor, inside a frame of `rows`; never empty."""
    pinned = np.concatenate([each.down * rows for each in pins])
    first = int(np.clip(min(top, pinned.min(initial=np.inf) - 5), 0, rows - 1))
    return slice(first, int(np.clip(max(bottom, pinned.max(initial=0) + 5), first + 1, rows)))


@dataclass(frozen=True)
class ThicknessPrior:
    """What the labels say of thickness, in working rows: its limits, and a log-normal fitted to it."""

    least: float
    most: float
    median: float
    log_sd: float

    @classmethod
    def fit(cls, thickness: Floats) -> ThicknessPrior:
        logs = np.log(np.maximum(thickness[np.isfinite(thickness)], 1))
        least, median, most = np.exp(np.percentile(logs, [0.1, 50, 99.9])).tolist()
        # A few labelled scans understate how much people differ.
        return cls(least, most, median, max(float(logs.std()), 0.3))

    @classmethod
    def of(cls, learned: Mapping[str, Any]) -> ThicknessPrior:
        prior = cls(**{name: float(value) for name, value in learned["thickness"].items()})
        if not all(0 < value < 1e5 for value in vars(prior).values()):
            raise ValueError("its thicknesses are not positive numbers of rows")
        return prior

    @classmethod
    def around(cls, rows: float) -> ThicknessPrior:
        """For a frame whose own usual thickness is `rows`."""
        rows = max(rows, 1)
        return cls(rows * OWN_LIMITS[0], rows * OWN_LIMITS[1], rows, OWN_LOG_SD)

    def weights(self, surface: Depths, band: slice) -> Floats:
        """(width, rows of `band`): from 0 to 1 at the median thickness under `surface`."""
        reach = band.stop - int(min(surface.min(), band.start)) + 1
        table = np.exp(-0.5 * (np.log(np.arange(reach) / self.median + 1e-2) / self.log_sd) ** 2).clip(1e-12)
        under = np.arange(band.start, band.stop) - surface.astype(int)[:, None]
        return table.astype(np.float32).take(under, mode="clip")
