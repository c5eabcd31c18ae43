"""The flow that a scanner would record: the decorrelation of repeated B-scans, with its tails, noise and motion."""

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Floats
from skinoct.simulation.settings import Scanner
from skinoct.values import Pixels
from skinoct.vessels.decorrelation import SIGNAL_PIXELS, decorrelation

REPEATS = 4
# Of the dermis round it.
BLOOD_BACKSCATTER = 0.7
# The share of the light whose speckle changes between repeats: in still tissue, and in a frame that moved.
RESTLESS, MOVED = 0.005, 0.4
# Decorrelation rises steeply at first. With this power, a tail's is about the share of a vessel's that was asked for.
TAIL_POWER = 2.2
# A tail that starts at 0.3 is then 0.2 on average over 500 µm, as in tube phantoms.
TAIL_UM = 600.0
# A scanner gives no flow where the intensity is under this many times its noise floor.
MASKED_UNDER = 3.0
# The stored number for a decorrelation of 1.
FULL_SCALE = 65535


def moved_frames(seed: int, scanner: Scanner) -> list[int]:
    frames = scanner.shape[0]
    return sorted(
        np.random.default_rng((seed, 0, 4)).permutation(frames)[: round(scanner.moved_share * frames)].tolist()
    )


def measured_flow(
    light: Floats, lumens: NDArray[np.bool_], tail: float, moved: bool, scanner: Scanner, rng: np.random.Generator
) -> Pixels:
    """`light` is the mean intensity over the noise floor. Flow is 0 where there is only noise."""
    rows, columns = np.divide(scanner.point_spread_um, scanner.spacing_um[:2]).tolist()
    changing = _changing_share(lumens, tail, scanner.spacing_um[0])
    changing = np.clip(cv2.GaussianBlur(changing, (0, 0), sigmaX=columns, sigmaY=rows), MOVED if moved else RESTLESS, 1)
    still = np.sqrt(light * (1 - changing)) * _field(light.shape, scanner, rng)
    # Detector noise is new in each repeat, as the speckle of moving blood is.
    fresh = np.sqrt(light * changing + 1)
    amplitudes = np.array([np.hypot(*(still + fresh * _field(light.shape, scanner, rng))) for _ in range(REPEATS)])
    level = cv2.blur(np.square(amplitudes).mean(axis=0), (SIGNAL_PIXELS, SIGNAL_PIXELS))
    flow = np.where(level > MASKED_UNDER, decorrelation(amplitudes), 0)
    return (FULL_SCALE * flow + 0.5).astype(np.uint16)


def _changing_share(lumens: NDArray[np.bool_], tail: float, row_um: float) -> Floats:
    """All of the light from blood, and some of the light that has passed through blood."""
    rows = np.arange(len(lumens))[:, None]
    last_blood = np.maximum.accumulate(np.where(lumens, rows, -np.inf))
    share = (tail * np.exp((last_blood - rows) * row_um / TAIL_UM)) ** TAIL_POWER
    return np.where(lumens, 1, share).astype(np.float32)


def _field(shape: tuple[int, ...], scanner: Scanner, rng: np.random.Generator) -> Floats:
    """The real and imaginary parts of a speckle pattern whose mean intensity is 1."""
    rows, columns = np.divide(scanner.speckle_um, scanner.spacing_um[:2]).tolist()
    white = rng.standard_normal((2, *shape), np.float32)
    parts = np.array([cv2.GaussianBlur(part, (0, 0), sigmaX=columns, sigmaY=rows) for part in white])
    return parts / (np.sqrt(np.float32(2)) * parts.std())
