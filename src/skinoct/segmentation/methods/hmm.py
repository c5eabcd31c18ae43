"""Each boundary as a hidden Markov chain of depths, observed through peaks of a double-triangle edge filter."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from skinoct.calibration import Calibration
from skinoct.compiled import compiled
from skinoct.layers import Depths, Floats
from skinoct.segmentation.anchors import Pins
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.grid import resized
from skinoct.segmentation.methods.published import Boundary, PublishedMethod
from skinoct.segmentation.model import FramePins
from skinoct.segmentation.own_thickness import first_rise
from skinoct.segmentation.search_band import ThicknessPrior, rows_spanning
from skinoct.segmentation.settings import Settings, setting
from skinoct.segmentation.tracing import chain_posteriors
from skinoct.values import Pixels

# The paper's constants, in pixels.
KERNEL_RADIUS = 7
LEAST_RELATIVE_PEAK = 0.1
LEAST_SEPARATION = 10
SURFACE_PEAKS, DEJ_PEAKS = 2, 3
# The triangles reach the entrance peak from the DEJ of thin skin, which hides its step. This kernel is lower and wider.
FLAT_KERNEL, FLAT_KERNEL_COLUMNS = np.array([[-1], [-2], [-2], [0], [2], [2], [1]], np.float32) / 5, 21
# States further than this many standard deviations from every observation are left out.
STATE_MARGIN_SD = 4


@dataclass(frozen=True)
class HmmSettings(Settings):
    """As published, `outliers` is 0 and the five switches are off."""

    thickness_prior: bool = setting(True, tracing=True)
    follow_thickness: bool = setting(True, tracing=True, released=False)
    outliers: float = setting(0.2, within=(0, 1), tracing=True)
    surface_variance: float = setting(10.0, within=(0.1, 1e4), tracing=True)
    dej_variance: float = setting(40.0, within=(0.1, 1e4), tracing=True)
    flat_kernel: bool = setting(True)
    remove_debris: bool = setting(False)
    rotated_kernels: bool = setting(False)
    transition_cap: float = setting(0.1, within=(0.02, 1))


class Hmm(PublishedMethod[HmmSettings]):
    """`offsets` are in rows, and `transitions` are the probabilities of each move. Both are by chain: surface, DEJ."""

    defaults = HmmSettings()
    evidence_name = "posterior probability"

    def __init__(self, name: str, bundle: ModelBundle) -> None:
        super().__init__(name, bundle)
        self.prior = ThicknessPrior.of(bundle.learned)
        self.offsets = [float(offset) for offset in bundle.learned["offsets"]]
        self.transitions = [np.array(each, float) for each in bundle.learned["transitions"]]
        valid = all(each.ndim == 1 and len(each) % 2 and 0 <= each.min() < each.sum() < 2 for each in self.transitions)
        if not (valid and len(self.offsets) == len(self.transitions) == 2 and np.abs(self.offsets).max() < 1000):
            raise ValueError("it does not hold two offsets and two sets of transitions")

    def find(
        self, image: Floats, frame: Pixels, calibration: Calibration, pins: FramePins, alone: bool
    ) -> tuple[Boundary, Boundary]:
        response, dej_response = edge_responses(image, self.settings)
        surface = self._infer(0, *surface_observations(response), len(image), pins[0])
        limits, prior = self.prior, self.prior
        if self.settings.follow_thickness and np.isfinite(surface.depths).all():
            prior = ThicknessPrior.around(first_rise(image, surface.depths, self.step_um) + self.offsets[1])
            limits = prior
        peaks = dej_observations(dej_response, surface.depths - self.offsets[1], limits)
        return surface, self._infer(1, *peaks, len(image), pins[2], (surface.depths, prior))

    def _infer(
        self,
        chain: int,
        peaks: Floats,
        relevances: Floats,
        rows: int,
        pins: Pins,
        under: tuple[Depths, ThicknessPrior] | None = None,
    ) -> Boundary:
        """The DEJ is sought `under` a surface, at the thickness of a prior."""
        variance = self.settings.dej_variance if chain else self.settings.surface_variance
        observed, margin = peaks + self.offsets[chain], STATE_MARGIN_SD * variance**0.5
        observations = np.array([observed, relevances])
        if not relevances.any():
            return Boundary(np.full(len(peaks), np.nan), np.zeros((len(peaks), 1)), 0, observations)
        seen = observed[relevances > 0]
        band = rows_spanning(seen.min() - margin, seen.max() + margin, rows, pins)
        emission = emissions(
            observed - band.start, relevances, band.stop - band.start, variance, self.settings.outliers
        )
        if under and self.settings.thickness_prior:
            emission *= under[1].weights(under[0], band)
        depths = np.arange(band.start, band.stop) + 0.5
        emission = pins.bend(emission, depths, rows, under[0] if under else 0.0)
        posterior = chain_posteriors(emission, self.transitions[chain])
        return Boundary(depths[posterior.argmax(axis=1)], posterior, band.start, observations)


@cache
def double_triangle(degrees: float = 0) -> Floats:
    """Two triangles, negative above and positive below. Their tips meet, so that a sloping edge passes between."""
    down, across = np.mgrid[-KERNEL_RADIUS : KERNEL_RADIUS + 1, -KERNEL_RADIUS : KERNEL_RADIUS + 1]
    turned = ((down + 1j * across) * np.exp(1j * np.radians(degrees))).round(9)
    kernel = np.sign(turned.real) * (np.abs(turned.imag) <= np.abs(turned.real))
    kernel *= np.abs(turned.real) <= KERNEL_RADIUS
    return (kernel / kernel[kernel > 0].sum()).astype(np.float32)


def edge_responses(image: Floats, settings: HmmSettings) -> tuple[Floats, Floats]:
    """For the surface and for the DEJ, as (width, depth): how much brighter it is below each pixel than above."""
    image = without_debris(image) if settings.remove_debris else image
    response = cv2.filter2D(image, -1, double_triangle(), borderType=cv2.BORDER_REPLICATE)
    for degrees in (-45, 45) if settings.rotated_kernels else ():
        response = cv2.max(response, cv2.filter2D(image, -1, double_triangle(degrees), borderType=cv2.BORDER_REPLICATE))
    response = cv2.transpose(response)
    if not settings.flat_kernel:
        return response, response
    flat = cv2.blur(cv2.filter2D(image, -1, FLAT_KERNEL, borderType=cv2.BORDER_REPLICATE), (FLAT_KERNEL_COLUMNS, 1))
    return response, cv2.transpose(flat)


def without_debris(image: Floats) -> Floats:
    """Bright islands that lie above the skin, replaced by the air's level."""
    rows, columns = image.shape
    reduced = (255 * cv2.blur(resized(image, max(rows // 2, 1), max(columns // 4, 1)), (3, 3))).astype(np.uint8)
    bright = cv2.threshold(reduced, 0, 1, cv2.THRESH_OTSU)[1]
    _, islands, statistics, _ = cv2.connectedComponentsWithStats(bright)
    areas = np.r_[0, statistics[1:, cv2.CC_STAT_AREA]]
    skin = (areas > 0.05 * areas.max())[islands]
    above = ~np.maximum.accumulate(skin, axis=0) & skin.any(axis=0)
    debris = cv2.dilate((above & (bright > 0)).astype(np.uint8), np.ones((5, 3), np.uint8)) & above
    if not debris.any():
        return image
    air = np.float32(np.median(reduced[above]) / 255)
    return np.where(cv2.resize(debris, (columns, rows), interpolation=cv2.INTER_NEAREST), air, image)


def surface_observations(response: Floats) -> tuple[Floats, Floats]:
    """Depths and relevances as (width, 2): the strongest peak, and the strongest well below it. Both count fully."""
    width, rows = response.shape
    peaks, relevances = strongest_peaks(response, np.zeros(width), np.full(width, float(rows)), SURFACE_PEAKS, True)
    return peaks, (relevances > 0).astype(float)


def dej_observations(response: Floats, surface: Depths, prior: ThicknessPrior) -> tuple[Floats, Floats]:
    """Depths and relevances as (width, 3), within the thickness limits under `surface`."""
    return strongest_peaks(response, surface + prior.least, surface + prior.most, DEJ_PEAKS, False)


@compiled()
def strongest_peaks(
    response: Floats, top: Floats, bottom: Floats, count: int, only_below: bool
) -> tuple[Floats, Floats]:
    """Up to `count` positive local maxima between `top` and `bottom`, with heights relative to the first's.

    All but the first are at least a tenth of its height and more than 10 rows from it: with `only_below`, under it.
    """
    width, rows = response.shape
    depths, relevances = np.zeros((width, count)), np.zeros((width, count))
    found = np.empty(rows, np.int64)
    for column in range(width):
        f, candidates = response[column], 0
        for row in range(1, rows - 1):
            found[candidates] = row
            candidates += (
                (f[row] > max(f[row - 1], 0)) & (f[row] >= f[row + 1]) & (top[column] < row + 0.5 < bottom[column])
            )
        first = -1
        for rank in range(count):
            best = -1
            for index in range(candidates):
                row = found[index]
                if row < 0 or (best >= 0 and f[row] <= f[found[best]]):
                    continue
                distance = row - first if only_below else abs(row - first)
                if rank == 0 or (distance > LEAST_SEPARATION and f[row] >= LEAST_RELATIVE_PEAK * f[first]):
                    best = index
            if best < 0:
                break
            first = found[best] if rank == 0 else first
            depths[column, rank], relevances[column, rank] = found[best] + 0.5, f[found[best]] / f[first]
            found[best] = -1
    return depths, relevances


@compiled()
def emissions(depths: Floats, relevances: Floats, rows: int, variance: float, outliers: float) -> Floats:
    """(width, rows): the largest of the observations' Gaussians, each times its relevance; even if there is none.

    No state falls below `outliers`, which bounds how far one wrong observation can drag the chain.
    """
    floor = max(outliers, 1e-100)
    reach = np.sqrt(-2 * variance * np.log(floor))
    emission = np.full((len(depths), rows), floor)
    for column in range(len(depths)):
        if not relevances[column, 0]:
            emission[column] = 1
        for peak in range(depths.shape[1]):
            depth, relevance = depths[column, peak], relevances[column, peak]
            for row in range(max(int(depth - reach), 0), min(int(depth + reach) + 1, rows) if relevance else 0):
                value = relevance * np.exp(-((row + 0.5 - depth) ** 2) / (2 * variance))
                emission[column, row] = max(emission[column, row], value)
    return emission
