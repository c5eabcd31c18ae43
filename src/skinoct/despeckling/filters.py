"""Despeckling a scan. Speckle multiplies the intensity, so it is filtered on a logarithmic scale, where it adds."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from skinoct.despeckling.bm3d import PATCH, bm3d, noise_spectrum
from skinoct.despeckling.non_local_means import non_local_means
from skinoct.despeckling.size import speckle_px
from skinoct.errors import InputError
from skinoct.frames import Pixels, held_like, streamed
from skinoct.layers import Floats
from skinoct.measurement.intensity import NEPERS_PER_DB, as_floats, as_logarithmic
from skinoct.scan import Scan, check_scan

FILTERS: dict[str, Callable[[Floats, Floats], Floats]] = {"bm3d": bm3d, "nlm": non_local_means}
# Speckle that is wider than the first, either way, is shrunk to the second. A VivoSight's is about 2 pixels wide.
COARSE_SPECKLE_PX, SHRUNK_SPECKLE_PX = 2.55, 1.3
# Shrinking averages the detector's noise away, which leaves the speckle to be measured in this brightest share alone.
SHRUNK_TISSUE_SHARE = 0.1
LEAST_NOISE = 1e-5


def despeckle(
    scan: Scan,
    method: Literal["bm3d", "nlm"] = "bm3d",
    sigma: float | None = None,
    on_frame: Callable[[], object] = lambda: None,
) -> Scan:
    """Filter out speckle.

    Parameters
    ----------
    scan : Scan
        What to filter.
    method : {"bm3d", "nlm"}
        BM3D, or the quicker and coarser non-local means.
    sigma : float, optional
        The standard deviation of white noise, in dB or grey values. Without it, the noise of each frame is estimated
        at each spatial frequency.
    on_frame : callable
        Called as each frame is finished.

    Returns
    -------
    Scan
        A copy on the same intensity scale, which remembers that it was filtered.

    References
    ----------
    Dabov et al., IEEE Transactions on Image Processing 16, 2080 (2007), for BM3D. Buades et al., Image Processing On
    Line 1, 208 (2011), for non-local means.

    Examples
    --------
    >>> scan = skinoct.simulate(1, scanner=skinoct.Scanner((1, 200, 100))).scan
    >>> skinoct.despeckle(scan, "nlm").calibration.despeckle
    'nlm'
    """
    check_scan(scan)
    if method not in FILTERS:
        raise InputError(f"the filter is {method!r}; use {' or '.join(FILTERS)}")
    if sigma is not None and not 0 < sigma < np.inf:
        raise InputError(f"sigma is {sigma}; give a positive number, or leave it out to have it estimated")
    calibration = scan.calibration
    whole = scan.pixels.dtype.kind in "iu" and calibration.intensity != "linear"
    dtype = scan.pixels.dtype if whole else np.float32

    def filtered(at: int) -> Pixels:
        image = as_logarithmic(as_floats(frame := scan.pixels[at], calibration), calibration)
        smooth = _filtered(image, method, sigma, speckled=calibration.despeckle == "none")
        if calibration.intensity == "linear":
            smooth = np.nan_to_num(np.exp(smooth * NEPERS_PER_DB))
        on_frame()
        return (np.clip(smooth.round(), frame.min(), frame.max()) if whole else smooth).astype(dtype, copy=False)

    pixels = held_like(scan.pixels, streamed(scan.pixels.shape, dtype, filtered))
    name = method if sigma is None else f"{method} at sigma {sigma:g}"
    history = name if calibration.despeckle == "none" else f"{calibration.despeckle}, then {name}"
    return Scan.of(pixels, replace(calibration, despeckle=history), scan.flow)


def _filtered(image: Floats, method: str, sigma: float | None, speckled: bool) -> Floats:
    missing = np.isnan(image)
    if missing.all() or min(image.shape) < PATCH:
        return image
    low, span = np.nanmin(image), np.nanmax(image) - np.nanmin(image)
    if not span:
        return image
    unit = ((np.where(missing, np.median(image[~missing]), image) if missing.any() else image) - low) / span
    shape = _shape_for_bm3d(image) if method == "bm3d" and speckled and sigma is None else image.shape
    if shape == image.shape:
        noise = noise_spectrum(unit) if sigma is None else np.full(PATCH**2, sigma / span, np.float32)
        smooth = FILTERS[method](unit, np.maximum(noise, LEAST_NOISE))
    else:
        shrunk = cv2.resize(unit, shape[::-1], interpolation=cv2.INTER_AREA)
        smooth = bm3d(shrunk, np.maximum(noise_spectrum(shrunk, SHRUNK_TISSUE_SHARE), LEAST_NOISE))
        smooth = cv2.resize(smooth, image.shape[::-1], interpolation=cv2.INTER_CUBIC)
    return np.where(missing, np.nan, smooth * span + low)


def _shape_for_bm3d(image: Floats) -> tuple[int, ...]:
    """Smaller along an axis in which the speckle is oversampled. The scanner resolves nothing finer than its speckle.

    A patch that holds only a few speckles cannot tell them from structure, and BM3D then joins them into worms.
    """
    sizes = np.fmax(speckle_px(image), SHRUNK_SPECKLE_PX)
    shape = tuple(round(length * SHRUNK_SPECKLE_PX / size) for length, size in zip(image.shape, sizes, strict=True))
    return shape if sizes.max() > COARSE_SPECKLE_PX and min(shape) >= 2 * PATCH else image.shape
