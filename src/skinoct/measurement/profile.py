"""A scan against depth from its surface and from its DEJ: its level and, if it has flow, its vessels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from skinoct import cores
from skinoct.calibration import as_numbers
from skinoct.errors import InputError
from skinoct.layers import Floats, Layers, Mask, check_layers
from skinoct.measurement.intensity import as_floats, as_light
from skinoct.measurement.optics import as_db
from skinoct.scan import Scan, check_scan
from skinoct.vessels.angiogram import Angiogram, check_threshold, find_vessels
from skinoct.vessels.cells import CELL_UM, UNDER_SURFACE_UM, Grid
from skinoct.vessels.sums import DepthSums, Profile

# The level is gathered in cells of this width. Under a slope of 20 degrees, that blurs it by less than a cell's height.
LEVEL_WIDTH_UM = 25.0
REFERENCES = ("surface", "dej")


@dataclass(frozen=True)
class DepthSettings:
    """`skinoct.measure` explains both."""

    level_at_um: float | None = None
    flow_threshold: float | None = None

    def __post_init__(self) -> None:
        check_threshold(self.flow_threshold)
        depth_um = self.level_at_um
        if depth_um is not None and (isinstance(depth_um, str) or not as_numbers([depth_um])):
            raise InputError(f"the level's depth is {depth_um!r}; give one number of µm, such as 300")
        if depth_um is not None and not (depth_um == 0 or 1 <= depth_um <= UNDER_SURFACE_UM):
            raise InputError(f"the level's depth is {depth_um:g}; give it in µm, up to {UNDER_SURFACE_UM:g}")


DEFAULT_SETTINGS = DepthSettings()


@dataclass
class DepthAnalysis:
    """Each part is worked out when it is first asked for. With `inside`, only those A-scans count."""

    scan: Scan
    layers: Layers
    settings: DepthSettings = DEFAULT_SETTINGS
    inside: Mask | None = None

    @cached_property
    def angiogram(self) -> Angiogram | None:
        if self.scan.flow is None:
            return None
        return find_vessels(self.scan, self.layers, self.settings.flow_threshold, self.inside)

    @cached_property
    def _light(self) -> Profile:
        grid, calibration = Grid.of(self.scan, self.layers.within(self.inside), LEVEL_WIDTH_UM), self.scan.calibration
        profile = Profile(grid)

        def add(frame: int) -> None:
            band, top = grid.band(self.scan.pixels[frame], frame)
            profile.add(frame, grid.cells_of_band(as_light(as_floats(band, calibration), calibration), top, frame))

        list(cores.in_order(add, np.flatnonzero(np.isfinite(grid.surface).any(axis=1)).tolist()))
        return profile

    def _levels(self, sums: DepthSums, frames: slice = slice(None)) -> Floats:
        light = sums.by_depth(frames)
        return as_db(light) if self.scan.calibration.is_absolute else light

    def level_at(self, depth_um: float, frames: slice = slice(None)) -> float:
        """Under the surface. NaN with no spacing, or where the frames do not reach."""
        sums = self._light.surface
        level = np.interp(depth_um, sums.depths_um, self._levels(sums, frames))
        return float(level) if self.scan.spacing_um else np.nan

    @cached_property
    def table(self) -> pd.DataFrame:
        """With the columns of `skinoct.columns.PROFILE`, and a row for each reference and depth that has a level."""
        parts = []
        for reference in REFERENCES:
            light = getattr(self._light, reference)
            part = {
                "reference": np.full(len(light.depths_um), reference, object),
                "depth_um": light.depths_um if self.scan.spacing_um else np.full(len(light.depths_um), np.nan),
                "depth_px": light.depths_um / CELL_UM * self._light.grid.rows,
                "level": self._levels(light),
            }
            if found := self.angiogram:
                for name, profile in (("flow", found.flow), ("vessel_density", found.density)):
                    values = getattr(profile, reference).by_depth()[: len(light.depths_um)]
                    part[name] = np.full(len(light.depths_um), np.nan)
                    part[name][: len(values)] = np.nan if found.mostly_moved else values
            parts.append(part)
        known = np.isfinite(np.concatenate([part["level"] for part in parts]))
        return pd.DataFrame({name: np.concatenate([part[name] for part in parts])[known] for name in parts[0]})


def depth_profile(scan: Scan, layers: Layers, *, flow_threshold: float | None = None) -> pd.DataFrame:
    """The mean A-scan against depth, with flow and vessel density if the scan has flow.

    Parameters
    ----------
    scan : Scan
        The pixels and their calibration.
    layers : Layers
        Its boundaries. Only the columns that end in `_from_dej` need a DEJ.
    flow_threshold : float, optional
        As for `measure_vessels`.

    Returns
    -------
    pandas.DataFrame
        A row for every 10 µm of `depth_um`, which is NaN without a spacing, and `depth_px`. `level` is the mean at that
        depth under the surface: the dB of the mean intensity if the scale is known, and otherwise the mean grey value.
        `flow` is the mean flow less the vessels' tails, and `vessel_density` the share of the skin at that depth that
        is vessel. `level_from_dej` and so on are the same at that depth under the DEJ.

    Examples
    --------
    >>> scan = skinoct.Scan(np.tile(np.arange(200.0)[:, None], 50), spacing_um=(5, 5))
    >>> profile = skinoct.depth_profile(scan, skinoct.Layers([10.5] * 50, [30.5] * 50))
    >>> profile.set_index("depth_um").loc[300].to_dict()
    {'depth_px': 60.0, 'level': 70.0, 'level_from_dej': 90.0}
    """
    check_scan(scan)
    check_layers(layers, scan.pixels.shape)
    table = DepthAnalysis(scan, layers, DepthSettings(flow_threshold=flow_threshold)).table
    surface, dej = (table[table["reference"] == name].drop(columns="reference") for name in REFERENCES)
    return surface.merge(dej.drop(columns="depth_um"), "left", "depth_px", suffixes=("", "_from_dej"))
