"""The randomness of one sample, cut at one frame."""

import copy
import math

import cv2
import numpy as np

from skinoct.layers import Floats
from skinoct.simulation.draws import Blobs, Mottle, Patches, Range, Rarely, Ripple, drawn
from skinoct.simulation.settings import Scanner

# Sideways movement between frames is limited to this, so that every frame draws fields of one size.
MAX_SHIFT_UM = 200.0


class CrossSection:
    """Random numbers and smooth random fields on the pixel grid of one frame.

    Two sections with one seed give the same numbers in the same order, and fields that are cuts through the same 3-D
    field. Code that describes a single B-scan therefore also describes a consistent volume, provided that which draws
    it makes never depends on a field's values.
    """

    def __init__(self, seed: int, scanner: Scanner, frame: int = 0, shift_um: float = 0.0) -> None:
        frames, self.rows, self.columns = scanner.shape
        self.dz, self.dx, dy = scanner.spacing_um
        self._margin = math.ceil(MAX_SHIFT_UM / self.dx)
        self._shift = round(float(np.clip(shift_um, -MAX_SHIFT_UM, MAX_SHIFT_UM)) / self.dx)
        self.z: Floats = ((np.arange(self.rows, dtype=np.float32) + 0.5) * self.dz)[:, None]
        self.x: Floats = (np.arange(self.columns, dtype=np.float32) + 0.5 + self._shift - self.columns / 2) * self.dx
        self.careless = scanner.careless
        self.y, self.middle_um = frame * dy, (frames - 1) / 2 * dy
        self.width_um = self.columns * self.dx
        self._seed, self._rng = seed, np.random.default_rng(seed)

    def apart(self, key: int) -> CrossSection:
        """The same cut with random numbers of its own, whose draws leave this one's as they are."""
        other = copy.copy(self)
        other._rng = np.random.default_rng((self._seed, key, 5))
        return other

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self._rng.random()

    def draw(self, values: Range) -> float:
        return drawn(values.usual if isinstance(values, Rarely) and not self.careless else values, self._rng)

    def chance(self, probability: float) -> bool:
        return self._rng.random() < probability

    def line(self, scale_um: float) -> Floats:
        """A smooth field of about unit variance along the skin, as (width,)."""
        return np.asarray(self._field(1, 1.0, scale_um)[0])

    def sheet(self, depth_scale_um: float, scale_um: float) -> Floats:
        """A smooth field of about unit variance, as (depth, width)."""
        return self._field(self.rows, max(depth_scale_um / self.dz, 1.0), scale_um)

    def profile(self, depth_scale_um: float) -> Floats:
        """A smooth field that varies with depth alone and belongs to the scanner, as (depth, 1)."""
        knots = self._rng.standard_normal((math.ceil(self.rows * self.dz / depth_scale_um) + 1, 1), np.float32)
        return np.asarray(cv2.resize(knots, (1, self.rows), interpolation=cv2.INTER_CUBIC))

    def ripple(self, *ripples: Ripple) -> Floats:
        """Their sum, as (width,)."""
        return np.asarray(sum(self.draw(each.strength) * self.line(self.draw(each.size_um)) for each in ripples))

    def mottle(self, *mottles: Mottle) -> Floats:
        """Their sum, as (depth, width)."""
        sheets = (self.sheet(self.draw(each.depth_um), self.draw(each.across_um)) for each in mottles)
        return np.asarray(sum(self.draw(each.strength) * sheet for each, sheet in zip(mottles, sheets, strict=True)))

    def patches(self, patches: Patches) -> Floats:
        """0 along most of the skin, rising to 1 in the patches."""
        return smoothstep((self.line(self.draw(patches.size_um)) - self.draw(patches.rarity)) / patches.softness)

    def blobs(self, blobs: Blobs) -> Floats:
        """0 over most of the frame, rising to 1 in the blobs."""
        sheet = self.sheet(self.draw(blobs.depth_um), self.draw(blobs.across_um))
        return smoothstep((sheet - self.draw(blobs.rarity)) / blobs.softness)

    def _field(self, rows: int, rows_per_knot: float, scale_um: float) -> Floats:
        columns_per_knot = max(scale_um / self.dx, 1.0)
        knots = (
            math.ceil(rows / rows_per_knot) + (rows > 1),
            math.ceil((self.columns + 2 * self._margin) / columns_per_knot) + 2,
        )
        key = int(self._rng.integers(2**62))
        slab, fraction = divmod(self.y / scale_um, 1)
        values = np.random.default_rng((key, int(slab))).standard_normal(knots, np.float32)
        if fraction:
            # Sine and cosine weights keep the variance the same between two slabs of knots.
            following = np.random.default_rng((key, int(slab) + 1)).standard_normal(knots, np.float32)
            values = math.cos(fraction * math.pi / 2) * values + math.sin(fraction * math.pi / 2) * following
        size = (math.ceil(knots[1] * columns_per_knot), math.ceil(knots[0] * rows_per_knot))
        field = cv2.resize(values, size, interpolation=cv2.INTER_CUBIC)
        top = int(self.uniform(0, len(field) - rows))
        left = int(self.uniform(0.5, 1.5) * columns_per_knot) + self._margin + self._shift
        return np.asarray(field[top : top + rows, left : left + self.columns])

    def smoothed(self, line: Floats, sigma_um: float) -> Floats:
        blurred = cv2.GaussianBlur(line[None], (0, 1), sigma_um / self.dx, borderType=cv2.BORDER_REPLICATE)
        return np.asarray(blurred[0])

    def draped(self, sheet: Floats, depth_um: Floats) -> Floats:
        """`sheet` with its rows moved so that each pixel shows the sheet's value at `depth_um`."""
        columns = np.broadcast_to(np.arange(self.columns, dtype=np.float32), sheet.shape).copy()
        rows = (depth_um / self.dz).astype(np.float32)
        return np.asarray(cv2.remap(sheet, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT))


def smoothstep(value: Floats) -> Floats:
    """0 below 0, 1 above 1, and smooth between."""
    clipped = np.clip(value, 0, 1)
    return clipped * clipped * (3 - 2 * clipped)


def edge(distance_um: Floats, softness_um: float) -> Floats:
    """A step from 0 to 1 whose middle is at distance 0."""
    return 1 / (1 + decay(2 / softness_um * distance_um))


def bump(distance_um: Floats, sigma_um: float | Floats) -> Floats:
    """A Gaussian of height 1."""
    return decay(0.5 * np.square(distance_um / sigma_um))


def from_db(level_db: Floats) -> Floats:
    return decay(level_db * (-math.log(10) / 10))


def decay(exponent: Floats) -> Floats:
    """exp(-exponent), stopping at 1e-13 because subnormal floats are slow. OpenCV's exp is faster than NumPy's."""
    return np.asarray(cv2.exp(-np.clip(exponent, -30, 30))).reshape(exponent.shape)
