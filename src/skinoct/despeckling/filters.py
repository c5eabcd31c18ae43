"""Despeckling a scan. Speckle multiplies the intensity, so it is filtered on a logarithmic scale, where it adds."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from skinoct.despeckling.bm3d import PATCH, bm3d, noise_spectrum
from skinoct.errors import InputError
from skinoct.layers import Floats
from skinoct.measurement.intensity import NEPERS_PER_DB, as_floats, as_logarithmic
from skinoct.scan import Scan, check_scan

# OpenCV's filtering strength for each unit of noise, and its patch and search widths.
NLM_STRENGTH, NLM_PATCH, NLM_SEARCH = 0.75, 7, 15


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
    pixels = np.empty(scan.pixels.shape, scan.pixels.dtype if whole else np.float32)
    for slot, frame in zip(pixels, scan.pixels, strict=True):
        smooth = _filtered(as_logarithmic(as_floats(frame, calibration), calibration), method, sigma)
        if calibration.intensity == "linear":
            smooth = np.nan_to_num(np.exp(smooth * NEPERS_PER_DB))
        slot[:] = np.clip(smooth.round(), frame.min(), frame.max()) if whole else smooth
        on_frame()
    name = method if sigma is None else f"{method} at sigma {sigma:g}"
    history = name if calibration.despeckle == "none" else f"{calibration.despeckle}, then {name}"
    return Scan.of(pixels, replace(calibration, despeckle=history), scan.flow)


def _filtered(image: Floats, method: str, sigma: float | None) -> Floats:
    missing = np.isnan(image)
    if missing.all() or min(image.shape) < PATCH:
        return image
    low, span = np.nanmin(image), np.nanmax(image) - np.nanmin(image)
    if not span:
        return image
    unit = (
        (np.where(missing, np.median(image[~missing]), image) - low) / span if missing.any() else (image - low) / span
    )
    noise = noise_spectrum(unit) if sigma is None else np.full(PATCH**2, sigma / span, np.float32)
    return np.where(missing, np.nan, FILTERS[method](unit, np.maximum(noise, 1e-5)) * span + low)


def _non_local_means(image: Floats, noise: Floats) -> Floats:
    """OpenCV's, which takes 16 bits only with the L1 distance."""
    strength = NLM_STRENGTH * 65535 * float(np.sqrt(np.mean(noise**2)))
    grey = (65535 * image + 0.5).astype(np.uint16)
    return cv2.fastNlMeansDenoising(grey, [strength], None, NLM_PATCH, NLM_SEARCH, cv2.NORM_L1) / np.float32(65535)


FILTERS: dict[str, Callable[[Floats, Floats], Floats]] = {"bm3d": bm3d, "nlm": _non_local_means}
