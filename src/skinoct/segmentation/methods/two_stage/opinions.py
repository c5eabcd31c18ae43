"""What each network says of one frame, before anything has been decided."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from skinoct.layers import Floats
from skinoct.segmentation.anchors import Pins
from skinoct.segmentation.graph import Graph
from skinoct.segmentation.grid import COARSE, ROW_MULTIPLE, resized
from skinoct.segmentation.methods.two_stage.band import Band, guide_line
from skinoct.segmentation.tracing import cheapest_path, quantile_depths

KINDS = ("thin", "thick", "neither")
# In nats, for each coarse row that the surface climbs between columns, and for a leap such as onto a probe's rim.
SURFACE_STEP_COST = 0.6
SURFACE_JUMP_COST = 12.0
LEAST_PROBABILITY = 1e-5


@dataclass(frozen=True)
class Line:
    """One boundary in each column of the working grid."""

    band: Band
    depth_probability: Floats  # (width, the band's rows): sums to 1 down each column
    visible: Floats  # (width,): the probability that the boundary shows

    def quantiles(self, levels: Floats) -> Floats:
        """(levels, width), in working rows below the guide."""
        return self.band.to_offset(quantile_depths(self.depth_probability, levels))

    @cached_property
    def medians(self) -> Floats:
        return self.quantiles(np.array([0.5]))[0]

    def weighted(self, weights: Floats | float = 1.0) -> Line:
        product = self.depth_probability * weights
        return replace(self, depth_probability=product / product.sum(axis=1, keepdims=True))

    def blended(self, probability: Floats, weight: float) -> Line:
        """The geometric mean with another look's depth probabilities, which has this `weight`."""
        own, other = cv2.log(self.depth_probability + 1e-12), cv2.log(probability + 1e-12)
        return replace(self, depth_probability=cv2.exp(weight * (other - own) + own)).weighted()

    def mirrored(self) -> Line:
        return Line(self.band, self.depth_probability[::-1].copy(), self.visible[::-1])


@dataclass(frozen=True)
class Opinion:
    """A layer network's lines, and its probability for each of `KINDS`. Released models have no `kind`."""

    lines: tuple[Line, ...]
    kind: Floats | None


def find_guide(image: Floats, network: Graph, pins: Pins, alone: bool, headroom: int) -> tuple[Floats, Floats]:
    """The surface's rough depth in each column, and the probability that there is one.

    The network is shown `headroom` rows of air over the frame, without which it misses a surface at the very top.
    """
    rows, width = image.shape
    padded = cv2.copyMakeBorder(image, headroom, -(headroom + rows) % ROW_MULTIPLE, 0, 0, cv2.BORDER_CONSTANT)
    coarse = resized(np.asarray(padded), len(padded) // COARSE, width // COARSE)
    (probability,), (visible,) = network(coarse[None], alone)
    probability = pins.bend(probability, (np.arange(probability.shape[1]) + 0.5) * COARSE - headroom, rows)
    visible = np.maximum(visible, pins.nearness(len(probability)), dtype=np.float32)
    # Columns with no skin in them must not pull the path about.
    cost = cv2.log(probability + LEAST_PROBABILITY) * -np.maximum(visible, 0.05)[:, None]
    path = cheapest_path(cost, SURFACE_STEP_COST, SURFACE_JUMP_COST)
    near = np.clip(path[:, None] + np.arange(-2, 3), 0, probability.shape[1] - 1)
    centre = np.average(near + 0.5, axis=1, weights=np.take_along_axis(probability, near, 1) + LEAST_PROBABILITY)
    depths, visible = resized(np.array([centre * COARSE - headroom, visible], np.float32), 2, width)
    return guide_line(depths), visible


def ask(network: Graph, band: Band, channels: Floats, alone: bool) -> Opinion:
    """Return the network's opinion of the `channels` of a `band`."""
    probability, visible, *kind = network(channels, alone)
    if band.binned_columns > 1:
        probability, visible = (np.repeat(each, band.binned_columns, axis=1) for each in (probability, visible))
    lines = tuple(Line(band, *each) for each in zip(probability, visible, strict=True))
    return Opinion(lines, kind[0] if kind else None)
