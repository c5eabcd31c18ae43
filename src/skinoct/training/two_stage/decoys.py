"""Pictures that are not upright OCT scans of tissue, from which the model learns to say nothing."""

import cv2
import numpy as np

from skinoct.layers import Floats
from skinoct.segmentation.grid import resized
from skinoct.values import Pixels


def decoy(rng: np.random.Generator, scan: Pixels) -> Floats:
    """A picture of the shape of `scan`: that scan turned over or on its side, noise, or a stand-in for a photograph."""
    rows, columns = scan.shape
    kind = rng.random()
    if kind < 0.15:
        return scan[::-1].astype(np.float32)
    if kind < 0.22:
        return resized(np.nan_to_num(scan.T).astype(np.float32), rows, columns)
    if kind < 0.35:
        noise = rng.gamma(rng.uniform(1, 20), size=scan.shape).astype(np.float32)
        return noise * np.linspace(1, rng.uniform(0.5, 1.5), rows, dtype=np.float32)[:, None]
    return _photograph(rng, rows, columns)


def _photograph(rng: np.random.Generator, rows: int, columns: int) -> Floats:
    """Overlapping shapes under 1/f shading, which has the statistics of natural pictures."""
    picture = np.full((rows, columns), rng.random() ** 2, np.float32)
    for _ in range(int(np.exp(rng.uniform(0, 5.5)))):
        centre = (rng.uniform(0, columns), rng.uniform(0, rows))
        size = tuple(np.exp(rng.uniform(2, 6.3) + rng.normal(0, 0.6, 2)))
        box = (centre, size, rng.uniform(0, 180) * (rng.random() < 0.6))
        if rng.random() < 0.5:
            cv2.ellipse(picture, box, (rng.random(),), -1)
        else:
            cv2.fillConvexPoly(picture, cv2.boxPoints(box).astype(np.int32), (rng.random(),))
    slope, strength = rng.uniform(0, 0.6), rng.uniform(0.02, 0.3)
    for octave in range(1, 9):
        knots = rng.standard_normal((2**octave, 2**octave), np.float32)
        picture *= 1 + strength * 2 ** (-slope * octave) * resized(knots, rows, columns)
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.3, 1.5)))


def annotated(rng: np.random.Generator, scan: Pixels) -> Floats:
    """`scan` with what a viewer burns into an export: a caption, a scale bar and perhaps a border."""
    picture = np.nan_to_num(scan.astype(np.float32))
    rows, columns = picture.shape
    white = float(picture.max())
    caption = np.zeros(picture.shape, np.uint8)
    text = "".join(map(chr, rng.integers(48, 123, rng.integers(4, 25))))
    at = int(rng.integers(columns // 2)), int(rng.choice([0.07, 0.95]) * rows)
    cv2.putText(caption, text, at, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.3, 0.7), (1,))
    picture[caption > 0] = white
    left, top = rng.integers(columns), rng.integers(int(0.8 * rows), rows)
    picture[top : top + rng.integers(2, 8), left : left + columns // 6] = white
    if rng.random() < 0.4:
        border = rng.integers(1, 10)
        picture[:border] = picture[-border:] = picture[:, :border] = picture[:, -border:] = white
    return picture
