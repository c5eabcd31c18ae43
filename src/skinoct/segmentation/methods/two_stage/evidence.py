"""From the networks' opinions of a frame to the evidence for each boundary, once the kind of skin is known."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from skinoct.layers import Floats, SkinKind
from skinoct.segmentation.anchors import Pins
from skinoct.segmentation.graph import Graph
from skinoct.segmentation.methods.two_stage.band import DEEP, FINE, with_relief
from skinoct.segmentation.methods.two_stage.opinions import Line, Opinion, ask, find_guide
from skinoct.segmentation.methods.two_stage.physics import noise_level, not_dimming

VISIBLE = 0.5
# With air added over the frame, skin that its top cuts off seems to start there. A true surface lies a little lower.
HEADROOM_ROWS, HIGHEST_SURFACE_ROWS = 32, 1.25
# The second look stretches the band until the epidermis is this many rows thick, within the range visible in training.
USUAL_ROWS = 25.0
STRETCH_RANGE = (0.6, 1.6)


@dataclass(frozen=True)
class Blend:
    """How the looks at thin skin's DEJ are combined: the weights of the first look and of the deep network.

    A weak log-normal prior round the frame's own median thickness keeps doubtful spans out of the deep dermis.
    """

    first_look: float
    deep: float
    thickness_log_sd: float


WITH_DEEP_NETWORK, RELEASED = Blend(0.5, 0.3, 0.6), Blend(0.25, 0.0, 0.45)


@dataclass(frozen=True)
class Networks:
    """`band` reads the fine band: the surface, thick skin's stratum corneum and thin skin's DEJ.

    `deep` reads the deep band: thin skin's DEJ, and thick skin's stratum corneum and DEJ. `lesion` reads the fine
    band for thin skin's DEJ, wherever disease has put it. Models from 0.1 have neither, and those from 0.2 no `lesion`.
    """

    surface: Graph
    band: Graph
    deep: Graph | None
    lesion: Graph | None
    second_look: bool


@dataclass(frozen=True)
class Evidence:
    """On the working grid. `rivals` is the two networks' own lines for the first boundary under the surface."""

    image: Floats
    guide: Floats  # (width,): the depth that the bands are flattened to
    lines: tuple[Line, ...]  # in the order of `BOUNDARIES`
    rivals: tuple[Line, ...]
    kinds: list[Floats]  # each network's probabilities, in this frame alone
    texture: Floats  # (width,): the upper dermis's brightness, by which neighbouring frames are aligned
    lesion: Line | None  # thin skin's DEJ, as the lesion network sees it

    @cached_property
    def noise(self) -> float:
        return noise_level(self.image)

    def mirrored(self) -> Evidence:
        return Evidence(
            cv2.flip(self.image, 1),
            self.guide[::-1],
            tuple(line.mirrored() for line in self.lines),
            tuple(line.mirrored() for line in self.rivals),
            self.kinds,
            self.texture[::-1].copy(),
            self.lesion and self.lesion.mirrored(),
        )


class Look:
    """One frame as the networks see it: with its brighter side on the right, so that mirroring changes nothing."""

    def __init__(self, image: Floats, networks: Networks, pins: Pins, alone: bool) -> None:
        brightness = image.mean(axis=0)
        self._mirrored = brightness @ np.linspace(-1, 1, len(brightness)) < 0
        if self._mirrored:
            image, pins = np.asarray(cv2.flip(image, 1)), pins.mirrored()
        self._image, self._networks, self._alone = image, networks, alone
        headroom = HEADROOM_ROWS if networks.lesion else 0
        self._guide, self._guide_visible = find_guide(image, networks.surface, pins, alone, headroom)
        flattened = FINE.flattened(image, self._guide)
        self._relative, channels = FINE.relative(flattened), FINE.channels(flattened)
        if networks.lesion and alone:
            # It takes as long as the other two, and a core for each side is quicker than all cores for each in turn.
            with ThreadPoolExecutor(1) as beside:
                lesion = beside.submit(self._ask_about_lesions, channels)
                self._fine, self._deep = self._ask_about_health(channels, alone=False)
            self._lesion = lesion.result()
        else:
            self._fine, self._deep = self._ask_about_health(channels, alone)
            self._lesion = self._ask_about_lesions(channels)

    def _ask_about_health(self, channels: Floats, alone: bool) -> tuple[Opinion, Opinion | None]:
        fine, deep = ask(self._networks.band, FINE, channels, alone), self._networks.deep
        return fine, ask(deep, DEEP, DEEP.channels(DEEP.flattened(self._image, self._guide)), alone) if deep else None

    def _ask_about_lesions(self, channels: Floats) -> Opinion | None:
        network = self._networks.lesion
        return ask(network, FINE, with_relief(channels, self._guide), alone=False) if network else None

    @property
    def kinds(self) -> list[Floats]:
        return [each.kind for each in (self._fine, self._deep, self._lesion) if each and each.kind is not None]

    @cached_property
    def surface(self) -> Line:
        line = self._fine.lines[0]
        visible = np.minimum(line.visible, self._guide_visible)
        if self._networks.lesion:
            visible *= line.medians + self._guide > HIGHEST_SURFACE_ROWS
        return replace(line, visible=visible)

    def evidence(self, skin: SkinKind | None) -> Evidence:
        corneum = self._fine.lines[1]
        rivals: tuple[Line, ...]
        if self._deep and skin == "thick":
            rivals = self._deep.lines[1], corneum
            _, corneum, dej = self._deep.lines
        else:
            dej, fine = self._thin_dej()
            rivals = (fine, self._deep.lines[0]) if self._deep else ()
        texture = self._relative[slice(*FINE.lit_rows)].mean(axis=0)
        lesion = self._lesion.lines[0] if self._lesion and skin != "thick" else None
        found = Evidence(self._image, self._guide, (self.surface, corneum, dej), rivals, self.kinds, texture, lesion)
        return found.mirrored() if self._mirrored else found

    def _thin_dej(self) -> tuple[Line, Line]:
        """From all the looks at it, and from the fine network's alone."""
        surface, corneum, first = self._fine.lines
        plausible = not_dimming(self._relative)
        first = first.weighted(plausible)
        thin, visible = self._deep or corneum.visible.sum() < 0.5 * surface.visible.sum(), first.visible > VISIBLE
        if not (self._networks.second_look and thin and visible.any()):
            return first, first
        blend = WITH_DEEP_NETWORK if self._deep else RELEASED
        top = float(np.median(self.surface.medians[visible]))

        def thickness(line: Line) -> float:
            return max(float(np.median(line.medians[visible])) - top, 1)

        both = fine = first.blended(self._at_usual_size(thickness(first)) * plausible, 1 - blend.first_look)
        if self._deep:
            deep = DEEP.rebinned(self._deep.lines[0].depth_probability, FINE.edges)
            both = fine.blended(deep * plausible, blend.deep)
        relative = np.maximum(FINE.centres - top, 1) / thickness(both)
        return both.weighted(np.exp(-0.5 * (np.log(relative) / blend.thickness_log_sd) ** 2)), fine

    def _at_usual_size(self, thickness: float) -> Floats:
        """The depth probabilities of a second look at the DEJ of thin skin.

        Where the junction is faint, any network leans towards the thickness that it has met most. Stretching the band
        until the first look's thickness is the usual one turns that into a lean towards this frame's own thickness.
        The band is also mirrored, so that the two looks' chance errors differ.
        """
        stretch = float(np.clip(USUAL_ROWS / thickness, *STRETCH_RANGE))
        mirrored = np.asarray(cv2.flip(self._image, 1)), self._guide[::-1].copy()
        channels = FINE.channels(FINE.flattened(*mirrored, stretch))
        stretched = ask(self._networks.band, FINE, channels, self._alone).lines[2]
        return FINE.rebinned(stretched.depth_probability, FINE.edges * stretch)[::-1]
