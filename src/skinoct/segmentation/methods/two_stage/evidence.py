"""From the networks' opinions of a frame to the evidence for each boundary, once the kind of skin is known."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from skinoct.layers import Floats, SkinKind
from skinoct.segmentation.anchors import Pins
from skinoct.segmentation.graph import Graph
from skinoct.segmentation.methods.two_stage.band import DEEP, FINE
from skinoct.segmentation.methods.two_stage.opinions import Line, ask, find_guide
from skinoct.segmentation.methods.two_stage.physics import not_dimming

VISIBLE = 0.5
# The second look stretches the band until the epidermis is this many rows thick, within the range visible in training.
USUAL_ROWS = 25.0
STRETCH_RANGE = (0.6, 1.6)
FIRST_LOOK_WEIGHT = 0.25
DEEP_WEIGHT = 0.0
# A weak log-normal prior round the frame's own median thickness, which keeps doubtful spans out of the deep dermis.
THICKNESS_LOG_SD = 0.45


@dataclass(frozen=True)
class Networks:
    """`band` reads the fine band: the surface, thick skin's stratum corneum and thin skin's DEJ.

    `deep` reads the deep band: thin skin's DEJ, and thick skin's stratum corneum and DEJ. Released models have none.
    """

    surface: Graph
    band: Graph
    deep: Graph | None
    second_look: bool


@dataclass(frozen=True)
class Evidence:
    """On the working grid. `rival` is the other network's line for the first boundary under the surface."""

    image: Floats
    guide: Floats  # (width,): the depth that the bands are flattened to
    lines: tuple[Line, ...]  # in the order of `BOUNDARIES`
    rival: Line | None
    kinds: list[Floats]  # each network's probabilities, in this frame alone
    texture: Floats  # (width,): the upper dermis's brightness, by which neighbouring frames are aligned

    def mirrored(self) -> "Evidence":
        return Evidence(
            self.image[:, ::-1],
            self.guide[::-1],
            tuple(line.mirrored() for line in self.lines),
            self.rival and self.rival.mirrored(),
            self.kinds,
            self.texture[::-1].copy(),
        )


class Look:
    """One frame as the networks see it: with its brighter side on the right, so that mirroring changes nothing."""

    def __init__(self, image: Floats, networks: Networks, pins: Pins, alone: bool) -> None:
        brightness = image.mean(axis=0)
        self._mirrored = brightness @ np.linspace(-1, 1, len(brightness)) < 0
        if self._mirrored:
            image, pins = np.asarray(cv2.flip(image, 1)), pins.mirrored()
        self._image, self._networks, self._alone = image, networks, alone
        self._guide, self._guide_visible = find_guide(image, networks.surface, pins, alone)
        self._fine = ask(networks.band, FINE, image, self._guide, alone)
        self._deep = ask(networks.deep, DEEP, image, self._guide, alone) if networks.deep else None

    @property
    def kinds(self) -> list[Floats]:
        return [each.kind for each in (self._fine, self._deep) if each and each.kind is not None]

    @cached_property
    def surface(self) -> Line:
        line = self._fine.lines[0]
        return replace(line, visible=np.minimum(line.visible, self._guide_visible))

    def evidence(self, skin: SkinKind | None) -> Evidence:
        corneum, rival = self._fine.lines[1], None
        if self._deep and skin == "thick":
            (_, corneum, dej), rival = self._deep.lines, corneum
        else:
            dej, rival = self._thin_dej(), self._deep.lines[0] if self._deep else None
        texture = FINE.relative(self._fine.brightness)[slice(*FINE.lit_rows)].mean(axis=0)
        found = Evidence(self._image, self._guide, (self.surface, corneum, dej), rival, self.kinds, texture)
        return found.mirrored() if self._mirrored else found

    def _thin_dej(self) -> Line:
        surface, corneum, dej = self._fine.lines
        plausible = not_dimming(FINE.relative(self._fine.brightness))
        dej = dej.weighted(plausible)
        thin = self._deep or corneum.visible.sum() < 0.5 * surface.visible.sum()
        if self._networks.second_look and thin and dej.visible.max() > VISIBLE:
            return self._at_usual_size(dej, plausible)
        return dej

    def _at_usual_size(self, first: Line, plausible: Floats) -> Line:
        """A second look at the DEJ of thin skin.

        Where the junction is faint, any network leans towards the thickness that it has met most. Stretching the band
        until the first look's thickness is the usual one turns that into a lean towards this frame's own thickness.
        The band is also mirrored, so that the two looks' chance errors differ.
        """
        visible = first.visible > VISIBLE
        surface = float(np.median(self.surface.medians()[visible]))

        def thickness(line: Line) -> float:
            return max(float(np.median(line.medians()[visible])) - surface, 1)

        stretch = float(np.clip(USUAL_ROWS / thickness(first), *STRETCH_RANGE))
        mirrored = np.asarray(cv2.flip(self._image, 1)), self._guide[::-1].copy()
        stretched = ask(self._networks.band, FINE, *mirrored, self._alone, stretch).lines[2]
        second = FINE.rebinned(stretched.depth_probability, FINE.edges * stretch)[::-1] * plausible
        log_first, log_second = cv2.log(first.depth_probability + 1e-12), cv2.log(second + 1e-12)
        both = replace(first, depth_probability=cv2.exp(FIRST_LOOK_WEIGHT * (log_first - log_second) + log_second))
        both = both.weighted()
        if self._deep and DEEP_WEIGHT:
            deep = DEEP.rebinned(self._deep.lines[0].depth_probability, FINE.edges) * plausible
            log_both = cv2.log(both.depth_probability + 1e-12)
            mixed = cv2.exp(DEEP_WEIGHT * (cv2.log(deep + 1e-12) - log_both) + log_both)
            both = replace(both, depth_probability=mixed).weighted()
        relative = np.maximum(FINE.centres - surface, 1) / thickness(both)
        return both.weighted(np.exp(-0.5 * (np.log(relative) / THICKNESS_LOG_SD) ** 2))
