"""Vessels that wander and branch through the dermis, with known centre lines and radii."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Depths, Floats, mask_between
from skinoct.simulation.fields import MAX_SHIFT_UM, CrossSection
from skinoct.simulation.settings import Scanner, Vessels

STEP_UM = 5.0
# Standard deviations of the change over 1 mm: of the heading in radians, and of the depth as a share of its range.
TURN_PER_MM, DIP_PER_MM = 0.6, 0.25
LENGTH_UM = (1500.0, 5000.0)
# The share of vessels that branch from an earlier one, and at what angle in radians.
BRANCH_SHARE, BRANCH_ANGLE = 0.4, (0.6, 1.4)
# Vessels follow the DEJ's form, and not its papillae.
FORM_UM = 100.0
# The definitions that the truth is given for, which are those of the tables.
DENSITY_SLAB_UM = 500.0


@dataclass(frozen=True)
class Vessel:
    """`centre_um` is (points, 3): across from the middle of a frame, on from the first frame, and under the DEJ."""

    centre_um: Floats
    radius_um: float


@dataclass(frozen=True)
class VesselTruth:
    """`lumens` is True inside a vessel, and has the scan's shape. `moved` is the frames whose flow shows motion."""

    network: list[Vessel]
    lumens: NDArray[np.bool_]
    moved: list[int]
    density: float
    plexus_depth_um: float
    plexus_under_dej_um: float
    length_per_mm: float

    @classmethod
    def of(
        cls, network: list[Vessel], lumens: NDArray[np.bool_], moved: list[int], geometry: Depths, scanner: Scanner
    ) -> VesselTruth:
        (frames, rows, width), (row_um, lateral_um, frame_um) = scanner.shape, scanner.spacing_um
        surface, _, dej = geometry
        covered = [
            (inside & mask_between(line, line + DENSITY_SLAB_UM / row_um, rows)).any(axis=0).mean()
            for inside, line in zip(lumens, dej, strict=True)
        ]
        x, y, _ = np.concatenate([np.empty((0, 3)), *(vessel.centre_um for vessel in network)]).T
        in_field = (np.abs(x) < width * lateral_um / 2) & (y > -frame_um / 2) & (y < (frames - 0.5) * frame_um)
        length_per_mm = 1000 * STEP_UM * in_field.sum() / (width * lateral_um * frames * frame_um)
        plexus_um, under_dej_um = (row_um * _plexus_rows(lumens, line) for line in (surface, dej))
        return cls(network, lumens, moved, float(np.mean(covered)), plexus_um, under_dej_um, float(length_per_mm))


def _plexus_rows(lumens: NDArray[np.bool_], boundary: Depths) -> float:
    frame, row, column = np.nonzero(lumens)
    if not row.size:
        return math.nan
    at_depth = np.bincount((row + 0.5 - boundary[frame, column]).astype(int))
    return float(np.argmax(at_depth >= at_depth.max() / 2))


def grown(seed: int, vessels: Vessels, scanner: Scanner) -> list[Vessel]:
    """One vessel after another, until they cover the share of the frames' columns that was asked for."""
    rng, (frames, _, width), (_, lateral_um, frame_um) = (
        np.random.default_rng((seed, 0, 3)),
        scanner.shape,
        scanner.spacing_um,
    )
    x = (np.arange(width) + 0.5 - width / 2) * lateral_um
    corners = (x[0] - MAX_SHIFT_UM, -MAX_SHIFT_UM), (x[-1] + MAX_SHIFT_UM, (frames - 1) * frame_um + MAX_SHIFT_UM)
    network: list[Vessel] = []
    covered = np.zeros((frames, width), bool)
    while covered.mean() < vessels.density:
        network.append(_next_vessel(network, vessels, corners, rng))
        for frame in range(frames):
            for columns, _, _ in _cuts(network[-1:], x, frame * frame_um):
                covered[frame, columns] = True
    return network


def _next_vessel(
    network: Sequence[Vessel], vessels: Vessels, corners: Sequence[tuple[float, float]], rng: np.random.Generator
) -> Vessel:
    (shallowest, deepest), steps = vessels.under_dej_um, int(rng.uniform(*LENGTH_UM) / STEP_UM)
    radius_um = math.exp(rng.uniform(*np.log(vessels.diameter_um))) / 2
    # A new vessel is placed by its middle, so that the edges of the field have their share.
    anchor, place, heading = (
        steps // 2,
        [*rng.uniform(corners[0], corners[1]), rng.uniform(shallowest, deepest)],
        rng.uniform(0, math.tau),
    )
    if network and rng.random() < BRANCH_SHARE:
        parent = network[int(rng.integers(len(network)))]
        at = rng.integers(len(parent.centre_um) - 1)
        across, on, _ = parent.centre_um[at + 1] - parent.centre_um[at]
        heading = math.atan2(on, across) + rng.choice([-1, 1]) * rng.uniform(*BRANCH_ANGLE)
        anchor, place, radius_um = 0, parent.centre_um[at], min(radius_um, parent.radius_um)
    turns, dips = np.cumsum(rng.standard_normal((2, steps)), axis=1) * math.sqrt(STEP_UM / 1000)
    headings = heading + TURN_PER_MM * turns
    across, on = STEP_UM * np.cumsum([np.cos(headings), np.sin(headings)], axis=1)
    path = np.column_stack([across, on, DIP_PER_MM * (deepest - shallowest) * dips])
    centre_um = path - path[anchor] + place
    centre_um[:, 2] = centre_um[:, 2].clip(shallowest, deepest)
    return Vessel(centre_um, radius_um)


def _cuts(network: Sequence[Vessel], x: Floats, y: float) -> Iterator[tuple[NDArray[np.intp], Floats, Floats]]:
    """For each vessel that the frame at `y` cuts: the columns, and its centre's depth and half its height in each."""
    for vessel in network:
        radius_um = vessel.radius_um
        across, on, down = vessel.centre_um[np.abs(vessel.centre_um[:, 1] - y) < radius_um].T
        if across.size:
            columns = np.flatnonzero((x > across.min() - radius_um) & (x < across.max() + radius_um))
            room = radius_um**2 - np.square(on - y) - np.square(x[columns, None] - across)
            nearest, most = room.argmax(axis=1), room.max(axis=1)
            yield columns[most > 0], down[nearest[most > 0]], np.sqrt(most[most > 0])


def lumens(network: Sequence[Vessel], s: CrossSection, dej_um: Depths) -> NDArray[np.bool_]:
    """The pixels of one frame that are inside a vessel."""
    inside, under_form_um = np.zeros((s.rows, s.columns), bool), s.z - s.smoothed(dej_um, FORM_UM)
    for columns, centre_um, half_um in _cuts(network, s.x, s.y):
        inside[:, columns] |= np.abs(under_form_um[:, columns] - centre_um) < half_um
    return inside & (s.z > dej_um)
