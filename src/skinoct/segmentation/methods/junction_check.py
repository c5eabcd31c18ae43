"""The published methods draw a DEJ through anything. This asks whether the picture bears it out, with no network."""

import cv2
import numpy as np

from skinoct.layers import Depths, Floats, bridged
from skinoct.segmentation import declining
from skinoct.segmentation.own_thickness import first_rise
from skinoct.segmentation.search_band import rows_under

# The thickness is averaged over this distance first, so that the line no longer follows single grains of speckle.
SMOOTHING_UM = 400.0
# The slabs that are compared are this deep, and the step between them is taken in stretches of this length.
SLAB_UM, STRETCH_UM = 22.0, 100.0
# The least mean step, in standard errors. A line through simulated skin that has no DEJ seldom reaches it.
LEAST_STEP = 3.5
# The most by which a method's thickness may differ from the first rise's, as the logarithm of their ratio.
DISPUTE = 0.4


def doubt(image: Floats, surface: Depths, dej: Depths, step_um: tuple[float, float]) -> str:
    """Why the DEJ is not to be trusted, or nothing. Both lines are in the rows of `image`, and may have gaps."""
    seen = np.isfinite(dej - surface)
    if not seen.any() or step_score(image, surface, dej, step_um) < LEAST_STEP:
        return declining.TOO_FAINT
    thickness = max(float(np.median((dej - surface)[seen])), 1)
    if abs(np.log(thickness / first_rise(image, bridged(surface), step_um))) > DISPUTE:
        return declining.CONTRADICTED
    return ""


def step_score(image: Floats, surface: Depths, dej: Depths, step_um: tuple[float, float]) -> float:
    """How much brighter `image` is just under `dej` than just above it, in standard errors.

    Examples
    --------
    >>> image = np.random.default_rng(0).normal(np.arange(80)[:, None] >= 40, 1, (80, 400)).astype(np.float32)
    >>> [step_score(image, np.full(400, 10.0), np.full(400, dej), (4.4, 4.4)) > 3 for dej in (40.0, 60.0)]
    [True, False]
    """
    slab, reach = max(round(SLAB_UM / step_um[0]), 1), max(round(SMOOTHING_UM / step_um[1]), 1)
    line = bridged(surface) + cv2.blur(bridged(dej - surface)[None], (reach, 1))[0]
    above, below = rows_under(image, line - slab, 2 * slab).reshape(2, slab, -1).mean(axis=1)
    steps = (below - above)[np.isfinite(dej - surface)]
    stretches = min(max(round(len(steps) * step_um[1] / STRETCH_UM), 2), len(steps))
    means = np.array([each.mean() for each in np.array_split(steps, stretches)])
    return float(means.mean() * np.sqrt(stretches - 1) / max(means.std(), 1e-9))
