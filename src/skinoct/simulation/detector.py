"""From mean intensity to stored pixels: speckle, detector noise and the display's grey scale."""

import math

import cv2
import numpy as np

from skinoct.layers import Floats
from skinoct.simulation.fields import CrossSection
from skinoct.simulation.ranges import Display
from skinoct.simulation.settings import Scanner
from skinoct.values import Pixels

# More looks than this are not drawn one by one: the speckle of this many is weakened to match.
MOST_DRAWN_LOOKS = 4


def speckled(mean: Floats, scanner: Scanner, rng: np.random.Generator) -> Floats:
    """Intensity whose expectation is `mean` + 1, the 1 being the noise floor.

    Each look is a circular Gaussian field, correlated by the point-spread function. Detector noise is correlated in
    depth alone, because each A-scan is a separate measurement.
    """
    depth_kernel, lateral_kernel = (
        _unit_power_kernel(um / step) for um, step in zip(scanner.speckle_um, scanner.spacing_um, strict=False)
    )
    amplitude, none = np.sqrt(mean), np.ones(1, np.float32)
    intensity = np.zeros_like(mean)
    # OpenCV draws normal numbers four times as fast as NumPy. Its generator is local to the thread.
    cv2.setRNGSeed(int(rng.integers(1, 2**31)))
    looks = min(scanner.looks, MOST_DRAWN_LOOKS)
    for _ in range(2 * looks):
        signal, noise = (cv2.randn(np.empty_like(mean), np.zeros(1), np.ones(1)) for _ in range(2))
        field: Floats = amplitude * cv2.sepFilter2D(
            signal, -1, lateral_kernel, depth_kernel, borderType=cv2.BORDER_REFLECT
        )
        field += cv2.sepFilter2D(noise, -1, none, depth_kernel, borderType=cv2.BORDER_REFLECT)
        intensity += field * field
    contrast = math.sqrt(looks / scanner.looks)
    return intensity * (contrast / (2 * looks)) + (mean + 1) * (1 - contrast)


def _unit_power_kernel(sigma_px: float) -> Floats:
    kernel = cv2.getGaussianKernel(2 * int(3 * sigma_px + 0.5) + 1, sigma_px, cv2.CV_32F)
    return np.asarray(kernel / np.linalg.norm(kernel))


def stored(s: CrossSection, intensity: Floats, scanner: Scanner) -> Pixels:
    """The values that the scanner would write."""
    if scanner.intensity == "linear":
        return intensity
    if scanner.intensity == "db":
        return 10 * np.log10(intensity + 1e-6)
    toe, power, black_db = s.draw(Display.toe), s.draw(Display.power), s.draw(Display.black_db)
    if scanner.bits == 8 and s.chance(Display.clipped_share):
        black_db = s.uniform(0, Display.clipped_up_to * scanner.signal_db)
    white_db = scanner.signal_db + s.draw(Display.white_db)
    black, white = ((10 ** (level / 10) + toe) ** power for level in (black_db, white_db))
    grey = (cv2.pow(intensity + toe, power) - black) / (white - black)
    return np.asarray(np.clip(grey, 0, 1) * (2**scanner.bits - 1) + 0.5, f"uint{scanner.bits}")
