"""The texture paper's 63 features of each region, whole and in tiles, with the settings that they depend on."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from skinoct import cores
from skinoct.layers import Depths, Floats
from skinoct.measurement.attenuation_fit import ENTRANCE_UM, MARGIN_UM, FrameFitter, attenuation_name, is_possible
from skinoct.measurement.binning import Binning as Binning
from skinoct.measurement.entrance import Entrance, entrance_of
from skinoct.measurement.intensity import as_floats, as_logarithmic
from skinoct.measurement.regions import Region
from skinoct.measurement.texture import IBSI_IDS, texture
from skinoct.measurement.tiles import TILE_COLUMNS, Tiling
from skinoct.scan import Scan

# Raise it when a definition changes, so that old and new tables are never pooled. Version 2 added the tiles and the
# depths; its features of whole regions are those of version 1.
FEATURES_VERSION = 2
# A small region's fit scatters by several per mm, so a slightly negative one is kept: dropping it would bias means.
LOWEST_PER_MM = -10.0
PLACE = ("frame", "top", "left", "height", "width")
DEPTHS = ("top_under_surface_px", "bottom_under_surface_px")
REGIONS_PER_TASK = 12


def feature_names(scan: Scan) -> list[str]:
    """Those of the whole region."""
    return [attenuation_name(scan.calibration), *IBSI_IDS]


class _RegionMeasurer:
    """Measures regions of one scan. It finds each frame's noise and entrance once."""

    def __init__(self, scan: Scan, binning: Binning) -> None:
        self.scan, self.calibration, self.levels = scan, scan.calibration, int(binning.levels)
        self.low, self.high, self.binning_words = binning.of(scan)
        self.tiling = Tiling.of(scan.calibration)
        # From the foot of the entrance peak to where it has faded.
        self.guard_rows = (MARGIN_UM + ENTRANCE_UM) / scan.calibration.working_step_um[0]
        self._frames: dict[int, tuple[FrameFitter, Entrance]] = {}

    def measured(self, region: Region) -> tuple[Floats, bool]:
        """Its features, whole and in tiles, and its depths; and whether too much of it is saturated for a fit."""
        frame, columns = self.scan.pixels[region.frame], slice(region.left, region.left + region.width)
        if region.frame not in self._frames:
            self._frames[region.frame] = FrameFitter(frame, self.calibration), entrance_of(frame, self.calibration)
        fitter, entrance = self._frames[region.frame]
        values = as_floats(frame[region.top : region.top + region.height, columns], self.calibration)
        if region.span:
            fit = fitter.between(fitter.blocks(values), region.top, *region.span)
        if region.mask is not None:
            values[~region.mask] = np.nan
        if not region.span:
            fit = fitter.under_entrance(fitter.blocks(values), region.top)
        values = as_logarithmic(values, self.calibration)
        whole = texture(values, self.low, self.high, self.levels)

        surface = entrance.depths[columns] - region.top
        if not region.span:
            _blank_above(values, surface + self.guard_rows)
        tiled = self.tiling.texture(values, entrance.least_level, (self.high - self.low) / self.levels, self.levels)
        return np.concatenate([[fit.value], whole, tiled, _depths_under(surface, region)]), fit.saturated


def _blank_above(values: Floats, line: Depths) -> None:
    """A box that takes in air has more or less of it according to its height."""
    if (deepest := line.max()) > 0:
        upper = values[: int(deepest) + 1]
        upper[np.arange(len(upper))[:, None] < line] = np.nan


def _depths_under(surface: Depths, region: Region) -> tuple[float, float]:
    """Of its upper and lower edge, on average across it. `surface` is counted from its top."""
    if region.mask is None:
        top = -surface.sum() / len(surface)
        return top, top + region.height
    if not (used := region.mask.any(axis=0)).any():
        return np.nan, np.nan
    upper, lower = region.mask.argmax(axis=0), region.height - region.mask[::-1].argmax(axis=0)
    return (upper - surface)[used].mean(), (lower - surface)[used].mean()


def feature_table(scan: Scan, regions: Sequence[Region], binning: Binning) -> pd.DataFrame:
    """A row for each region: its place, its features, and the settings."""
    calibration, measurer = scan.calibration, _RegionMeasurer(scan, binning)
    names = [*feature_names(scan), *TILE_COLUMNS, *DEPTHS]
    numbers, saturated = np.empty((len(regions), len(names))), np.empty(len(regions), bool)

    def fill(first: int) -> None:
        for row, region in enumerate(regions[first : first + REGIONS_PER_TASK], first):
            numbers[row], saturated[row] = measurer.measured(region)

    list(cores.in_order(fill, range(0, len(regions), REGIONS_PER_TASK)))
    impossible = np.isfinite(numbers[:, 0]) & ~is_possible(numbers[:, 0], calibration, LOWEST_PER_MM)
    numbers[impossible, 0] = np.nan
    flags = {
        "saturated": saturated,
        "impossible_attenuation": impossible,
        "no_tile": np.isnan(numbers[:, names.index(TILE_COLUMNS[0])]),
    }
    places = {name: [getattr(region, name) for region in regions] for name in PLACE}
    for column, name in (("layer", "layer"), ("class", "label")):
        if any(getattr(region, name) for region in regions):
            places[column] = [getattr(region, name) for region in regions]
    settings = {
        "flags": [" ".join(name for name, raised in flags.items() if raised[row]) for row in range(len(regions))],
        "binning": measurer.binning_words,
        "tiles": str(measurer.tiling),
        "despeckle": calibration.despeckle,
        "depth_step_um": calibration.tissue_step_um,
        "lateral_step_um": calibration.lateral_step_um,
        "features_version": FEATURES_VERSION,
    }
    return pd.concat([pd.DataFrame(places), pd.DataFrame(numbers, columns=names), pd.DataFrame(settings)], axis=1)
