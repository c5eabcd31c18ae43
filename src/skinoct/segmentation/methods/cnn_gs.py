"""CNN-GS-skin and its baseline CNN-GS: a patch classifier's probability maps, then a shortest path through each."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skinoct import cores
from skinoct.calibration import Calibration
from skinoct.layers import Floats
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.graph_search import searched_depths
from skinoct.segmentation.methods.published import Boundary, NetworkSettings, PublishedMethod
from skinoct.segmentation.model import FramePins
from skinoct.segmentation.own_thickness import first_rise
from skinoct.segmentation.search_band import ThicknessPrior, rough_surface, rows_spanning
from skinoct.segmentation.settings import setting
from skinoct.values import Pixels

PATCH = 55
STEPS = (1, 2, 4)
# The search band reaches this far above the rough surface, and this far beyond the thickest labelled epidermis.
MARGIN_UM = 45.0
# Columns that are classified at a time. A multiple of every step.
STRIP = 384
# Keeps the odds of a certain patch finite.
LEAST_DOUBT = 1e-3


@dataclass(frozen=True)
class PatchSettings(NetworkSettings):
    step: int = setting(4, among=STEPS, tracing=True)
    thickness_prior: bool = setting(False, tracing=True)
    kernel: int = setting(3, within=(1, 7))
    filters: tuple[int, int, int] = setting((8, 16, 16), within=(1, 256))
    pool: int = setting(2, within=(2, 4))
    pooling: tuple[str, ...] = setting(("max", "max", "max"), among=("max", "average"))  # type: ignore[arg-type]
    dense: int = setting(32, within=(1, 1024))
    dropout: float = setting(0.25, within=(0, 0.9))
    loss: str = setting("cross-entropy", among=("cross-entropy", "kl"))
    prune: float = setting(0.0, within=(0, 0.99))
    int8: bool = setting(False)
    batch: int = setting(128, within=(3, 8192))


class CnnGsSkin(PublishedMethod[PatchSettings]):
    defaults = PatchSettings()
    evidence_name = "probability"

    def __init__(self, name: str, bundle: ModelBundle) -> None:
        super().__init__(name, bundle)
        self.prior = ThicknessPrior.of(bundle.learned)
        self._classifier = self.graphs[f"step-{self.settings.step}"]

    def find(
        self, image: Floats, frame: Pixels, calibration: Calibration, pins: FramePins, alone: bool
    ) -> tuple[Boundary, Boundary]:
        step_um = self.step_um
        rows, margin = len(image), MARGIN_UM / step_um[0]
        rough = rough_surface(image, step_um)
        band = rows_spanning(rough.min() - margin, rough.max() + self.prior.most + margin, rows, *pins)
        depths = np.arange(band.start, band.stop, dtype=np.float32) + 0.5
        under = depths - rough.astype(np.float32)[:, None]
        inside = (under > -margin) & (under < self.prior.most + margin)
        surface_map, dej_map = self._maps(image, band, inside, alone)

        surface_map = pins[0].bend(surface_map, depths, rows, rough)
        surface = searched_depths(surface_map, band.start, rows, pins[0])
        if self.settings.thickness_prior:
            dej_map *= self.prior.weights(surface, band)
        if self.settings.follow_thickness:
            near = pins[2].nearness(len(dej_map)) > 0
            dej_map[near] = _peaked(dej_map[near])
            dej_map *= ThicknessPrior.around(first_rise(image, surface, step_um)).weights(surface, band)
        dej_map = pins[2].bend(dej_map, depths, rows, surface)
        dej = searched_depths(dej_map, band.start, rows, pins[2])
        return Boundary(surface, surface_map, band.start), Boundary(dej, dej_map, band.start)

    def _maps(self, image: Floats, band: slice, inside: NDArray[np.bool_], alone: bool) -> Floats:
        """The two boundaries' `probabilities` where they are `inside`, else 0. Sloping skin fills little of its band,
        so each strip of columns is classified over its own rows only."""
        whole, step = padded(image), self.settings.step
        classes = np.zeros((2, -(-len(inside) // step), inside.shape[1]), np.float32)

        def classify(left: int) -> None:
            needed = np.flatnonzero(inside[max(left - step, 0) : left + STRIP + step].any(axis=0))
            rows = slice(band.start + needed[0], band.start + needed[-1] + 1)
            found = self._classified(whole[:, left : left + STRIP + PATCH - 1], rows, False)
            classes[:, left // step : (left + STRIP) // step, needed[0] : needed[-1] + 1] = found[1:]

        list((cores.in_order if alone else map)(classify, range(0, len(inside), STRIP)))
        return fill_skipped(classes, len(inside), step) * inside

    def probabilities(self, image: Floats, band: slice, alone: bool = True) -> Floats:
        """(3, width, rows of `band`): for the patch on each pixel, no boundary, the surface and the DEJ."""
        return fill_skipped(self._classified(padded(image), band, alone), image.shape[1], self.settings.step)

    def _classified(self, padded_image: Floats, rows: slice, alone: bool) -> Floats:
        (classes,) = self._classifier(
            np.ascontiguousarray(padded_image[None, rows.start : rows.stop + PATCH - 1]), alone
        )
        columns = -(-(padded_image.shape[1] - PATCH + 1) // self.settings.step)
        return np.ascontiguousarray(classes[:, : rows.stop - rows.start, :columns].transpose(0, 2, 1))


class CnnGs(CnnGsSkin):
    defaults = PatchSettings(
        step=1,
        follow_thickness=False,
        kernel=5,
        filters=(32, 32, 64),
        pool=3,
        pooling=("max", "average", "average"),
        dense=64,
        pretrained=False,
        augment=False,
        batch=64,
        updates=400,
    )


def _peaked(probability: Floats) -> Floats:
    """Each column's squared odds, scaled to its greatest probability.

    Probabilities are near 1 for several rows round a clear DEJ. An anchored line would fall at once to their edge.
    """
    odds = (probability / (1 + LEAST_DOUBT - probability)) ** 2
    return odds * (probability.max(axis=1, keepdims=True) / np.maximum(odds.max(axis=1, keepdims=True), 1e-30))


def padded(image: Floats) -> Floats:
    """So that `[row : row + PATCH, column : column + PATCH]` is the patch centred on a pixel of `image`."""
    return np.pad(image, PATCH // 2, "edge")


def fill_skipped(classified: Floats, width: int, step: int) -> Floats:
    """From every `step`th column to all of them, on the second-last axis.

    The paper gives each skipped pixel the mean of its known neighbours. Repeated until none is left, that comes to the
    nearer classified column, or the mean of the two where they are equally near.

    Examples
    --------
    >>> fill_skipped(np.array([[0.0], [1.0]]), 7, 4).ravel()
    array([0. , 0. , 0.5, 1. , 1. , 1. , 1. ])
    """
    last = classified.shape[-2] - 1
    filled = classified.take(np.minimum((np.arange(width) + (step - 1) // 2) // step, last), axis=-2)
    if step > 1:
        filled[..., step // 2 : last * step : step, :] = (classified[..., :-1, :] + classified[..., 1:, :]) / 2
    return filled
