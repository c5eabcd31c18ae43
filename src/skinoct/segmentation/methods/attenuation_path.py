"""The texture paper's DEJ finder: uniform-cost search on an attenuation map, through anchors, then fuzzy smoothing."""

from dataclasses import dataclass

import cv2
import numpy as np

from skinoct.calibration import Calibration
from skinoct.layers import Depths, Floats
from skinoct.measurement.attenuation import attenuation_per_row, linear_intensity
from skinoct.segmentation.graph_search import searched_depths
from skinoct.segmentation.grid import resized
from skinoct.segmentation.methods.published import Boundary, PublishedMethod
from skinoct.segmentation.model import FramePins
from skinoct.segmentation.own_thickness import first_rise
from skinoct.segmentation.search_band import ThicknessPrior, rough_surface, rows_spanning
from skinoct.segmentation.settings import Settings, setting
from skinoct.values import Pixels

# The surface is sought this far from its rough estimate, and the DEJ between these depths under the surface.
SURFACE_REACH_UM = 45.0
THINNEST_UM, THICKEST_UM = 40.0, 450.0
PRIOR_LOG_SD = 0.35
# Gaussian smoothing before each gradient, in depth and across.
SURFACE_BLUR_UM, DEJ_BLUR_UM = (3.0, 10.0), (9.0, 50.0)
# Where the memberships "near along the skin" and "at a like thickness" fall to nothing and to a half.
NEAR_UM, ALIKE_UM = 250.0, 40.0


@dataclass(frozen=True)
class PathSettings(Settings):
    """The prior is centred on `usual_um` or, if that is 0, on each frame's own thickness."""

    thickness_prior: bool = setting(True, tracing=True)
    usual_um: float = setting(0.0, within=(0, 450), tracing=True, released=100.0)
    fuzzy: bool = setting(True, tracing=True)


class AttenuationPath(PublishedMethod[PathSettings]):
    defaults = PathSettings()
    evidence_name = "strength of the edge"

    def find(
        self, image: Floats, frame: Pixels, calibration: Calibration, pins: FramePins, alone: bool
    ) -> tuple[Boundary, Boundary]:
        step_um = dz, dx = self.step_um
        rows, width = image.shape
        rough = rough_surface(image, step_um)
        band = rows_spanning(rough.min() - SURFACE_REACH_UM / dz, rough.max() + THICKEST_UM / dz, rows, *pins)
        depths = np.arange(band.start, band.stop) + 0.5

        near = np.abs(depths - rough[:, None]) < SURFACE_REACH_UM / dz
        # Squaring moves the steepest rise off the entrance peak's skirts, whose width differs between scanners.
        surface_map = pins[0].bend(_rising(image**2, SURFACE_BLUR_UM, step_um, band, near), depths, rows, rough)
        surface = searched_depths(surface_map, band.start, rows, pins[0])

        intensity = resized(linear_intensity(frame, calibration.intensity), rows, width)
        attenuation = np.log(np.nan_to_num(attenuation_per_row(intensity, mask=False)).clip(1e-6))
        under_um = (depths - surface[:, None]) * dz
        allowed = ((under_um > THINNEST_UM) & (under_um < THICKEST_UM)).astype(np.float32)
        if self.settings.thickness_prior:
            allowed *= self._prior(image, surface).weights(surface, band)
        dej_map = pins[2].bend(_rising(attenuation, DEJ_BLUR_UM, step_um, band, allowed), depths, rows, surface)
        dej = searched_depths(dej_map, band.start, rows, pins[2])
        if self.settings.fuzzy:
            strength = dej_map[np.arange(width), (dej - band.start).astype(int)]
            dej = surface + fuzzy_smoothed(dej - surface, strength, NEAR_UM / dx, ALIKE_UM / dz)
        return Boundary(surface, surface_map, band.start), Boundary(dej, dej_map, band.start)

    def _prior(self, image: Floats, surface: Depths) -> ThicknessPrior:
        if self.settings.usual_um:
            return ThicknessPrior(0, 0, self.settings.usual_um / self.step_um[0], PRIOR_LOG_SD)
        return ThicknessPrior.around(first_rise(image, surface, self.step_um))


def _rising(
    image: Floats, blur_um: tuple[float, float], step_um: tuple[float, float], band: slice, weights: Floats
) -> Floats:
    """(width, rows of `band`): how fast `image` rises with depth, times `weights`, scaled to run from 0 to 1."""
    smooth = cv2.GaussianBlur(image, (0, 0), sigmaX=blur_um[1] / step_um[1], sigmaY=blur_um[0] / step_um[0])
    rise = np.maximum(cv2.Sobel(smooth, -1, 0, 1, ksize=1)[band].T, 0) * weights
    return np.minimum(rise / max(np.percentile(rise.max(axis=1), 90), 1e-9), 1).astype(np.float32)


def fuzzy_smoothed(line: Depths, strength: Floats, near: float, alike: float) -> Depths:
    """Each point moves to the centroid of its neighbours, weighted by the rule "near AND alike AND well seen".

    `near` is in columns and `alike` in rows; `strength` is the third membership. AND is the product.

    Examples
    --------
    >>> fuzzy_smoothed(np.array([5.0, 5, 9, 5, 5]), np.array([1.0, 1, 0, 1, 1]), 3, 100).round(1)
    array([5., 5., 5., 5., 5.])
    """
    offsets = np.arange(-int(near), int(near) + 1)
    neighbours = np.arange(len(line))[:, None] + offsets
    inside = (neighbours >= 0) & (neighbours < len(line))
    others = line.take(neighbours, mode="clip")
    is_near, is_alike = 1 - np.abs(offsets) / near, 1 / (1 + ((others - line[:, None]) / alike) ** 2)
    return np.average(
        others, axis=1, weights=inside * is_near * is_alike * (strength.take(neighbours, mode="clip") + 1e-3)
    )
