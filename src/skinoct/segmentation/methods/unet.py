"""The U-Net that the CNN-GS-skin paper compares with: air, epidermis and dermis, and boundaries from the mask."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from skinoct.calibration import Calibration
from skinoct.layers import Depths, Floats, bridged
from skinoct.segmentation.anchors import Pins
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.graph_search import searched_depths
from skinoct.segmentation.methods.published import Boundary, NetworkSettings, PublishedMethod
from skinoct.segmentation.model import FramePins
from skinoct.segmentation.own_thickness import first_rise
from skinoct.segmentation.search_band import ThicknessPrior, rough_surface
from skinoct.segmentation.settings import setting
from skinoct.values import Pixels

# Four poolings.
SIZE_MULTIPLE = 16
SURFACE_REACH_UM = 60.0
# Where the network sees no junction, this leaves the DEJ at the frame's usual thickness.
LEAST_RISE = 0.01


@dataclass(frozen=True)
class UNetSettings(NetworkSettings):
    """The paper's are a `width` of 64 and a `crop` of 464,256, which need a GPU, with the switches off."""

    one_piece: bool = setting(True, tracing=True)
    width: int = setting(8, within=(1, 128))
    batch_norm: bool = setting(True)
    crop: tuple[int, int] = setting((128, 64), within=(32, 2048))
    batch: int = setting(4, within=(1, 256))


class UNet(PublishedMethod[UNetSettings]):
    defaults = UNetSettings(updates=600)
    evidence_name = "rise in the probability of the class under it"

    def __init__(self, name: str, bundle: ModelBundle) -> None:
        super().__init__(name, bundle)
        self._network = self.graphs["unet"]

    def find(
        self, image: Floats, frame: Pixels, calibration: Calibration, pins: FramePins, alone: bool
    ) -> tuple[Boundary, Boundary]:
        rows, width = image.shape
        padded = cv2.copyMakeBorder(image, 0, -rows % SIZE_MULTIPLE, 0, -width % SIZE_MULTIPLE, cv2.BORDER_REPLICATE)
        air, epidermis, dermis = self._network(padded[None], alone)[0][:, :rows, :width]
        into_skin, into_dermis = _rise(-air), _rise(dermis)
        if self.settings.follow_thickness:
            return self._paths(image, into_skin, into_dermis, pins)
        top, bottom = mask_edges(epidermis > 0.5, self.settings.one_piece)
        surface = self._read(top, into_skin, pins[0], 0.0)
        return surface, self._read(bottom, into_dermis, pins[2], bridged(surface.depths))

    def _paths(
        self, image: Floats, into_skin: Floats, into_dermis: Floats, pins: FramePins
    ) -> tuple[Boundary, Boundary]:
        """On real skin the mask runs on into the deeper dermis, so its edges are sought where the picture has them."""
        rough, rows = rough_surface(image, self.step_um), len(image)
        near = np.abs(np.arange(rows) - rough[:, None]) < SURFACE_REACH_UM / self.step_um[0]
        surface = _path(into_skin * near, pins[0], rough)
        prior = ThicknessPrior.around(first_rise(image, surface.depths, self.step_um))
        weights = prior.weights(surface.depths, slice(0, rows))
        return surface, _path((into_dermis + LEAST_RISE) * weights, pins[2], surface.depths)

    def _read(self, edge: Depths, evidence: Floats, pins: Pins, follow: Depths | float) -> Boundary:
        rows = evidence.shape[1]
        if pins:
            bent = pins.bend(evidence, np.arange(rows), rows, follow)
            # The mask's edge moves by as much as the anchors move the evidence's peak. Each column is read by itself,
            # so those beside an anchor are also drawn towards it.
            moved = edge + bent.argmax(axis=1) - evidence.argmax(axis=1)
            pinned = np.interp(np.arange(len(edge)), *pins.on_grid(rows, len(edge)))
            edge = moved + pins.nearness(len(edge)) * (pinned - moved)
            evidence = bent
        return Boundary(edge, evidence)

    def _confidence(self, boundary: Boundary) -> Floats:
        # The change between two rows is kept in the lower one, whose middle is half a row under the edge.
        return super()._confidence(replace(boundary, depths=boundary.depths + 0.5))


def _rise(probability: Floats) -> Floats:
    """(width, rows): the evidence for a boundary, which is how fast the class under it takes over."""
    return np.ascontiguousarray(np.maximum(np.diff(probability, axis=0, prepend=probability[:1]), 0).T)


def _path(evidence: Floats, pins: Pins, follow: Depths) -> Boundary:
    rows = evidence.shape[1]
    evidence = pins.bend(evidence, np.arange(rows), rows, follow)
    return Boundary(searched_depths(evidence / evidence.max(initial=LEAST_RISE), 0, rows, pins) - 0.5, evidence)


def mask_edges(mask: Floats, one_piece: bool) -> Depths:
    """The top and bottom of each column's epidermis; NaN where it has none.

    With `one_piece`, only its longest run of pixels counts, so that a stray patch does not pull a boundary to it.

    Examples
    --------
    >>> mask = np.array([[0, 1, 1, 0, 1, 0]], bool).T
    >>> mask_edges(mask, False).ravel(), mask_edges(mask, True).ravel()
    (array([1., 5.]), array([1., 3.]))
    """
    if one_piece:
        count = mask.cumsum(axis=0, dtype=np.int32)
        run = count - np.maximum.accumulate(np.where(mask, 0, count), axis=0)
        bottom = run.argmax(axis=0) + 1
        top = bottom - run.max(axis=0)
    else:
        top, bottom = mask.argmax(axis=0), len(mask) - mask[::-1].argmax(axis=0)
    return np.where(mask.any(axis=0), [top, bottom], np.nan)
