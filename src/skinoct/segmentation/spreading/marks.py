"""What the user's marks alone say about a boundary, at each place of a block seen from above."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Depths, Floats
from skinoct.segmentation.anchors import SWAY_UM
from skinoct.segmentation.spreading.block import Block

# Strokes and accepted frames have many more marks than a smooth guess needs.
MOST_MARKS = 300


@dataclass(frozen=True)
class Marks:
    """Each array is (slices, columns)."""

    expected_um: Depths  # the offset, interpolated between the marks
    away_um: Floats  # the distance to the nearest mark
    from_new_um: Floats  # the distance to the nearest mark in a frame that has just been corrected
    between: NDArray[np.bool_]  # whether there are marks near this column both in an earlier frame and in a later one


def marks_on(block: Block, places_um: Floats, offsets_um: Floats, new: NDArray[np.bool_]) -> Marks:
    """`places_um` is each mark's distance from the block's first slice and from its first column, as (marks, 2)."""
    cells = np.rint(places_um[:, 0] / block.step_um[0]) * (block.shape[1] + 1) + np.rint(
        places_um[:, 1] / block.step_um[1]
    )
    # One mark stands for its cell, and a new one comes first.
    order = np.argsort(~new, kind="stable")
    kept = order[np.unique(cells[order], return_index=True)[1]]
    kept = _spread_out(places_um, kept[np.argsort(~new[kept], kind="stable")])
    places_um, offsets_um, new = places_um[kept].astype(np.float32), offsets_um[kept], new[kept]

    down, across = (
        np.arange(size, dtype=np.float32)[:, None] * np.float32(step) - places_um[:, axis]
        for axis, (size, step) in enumerate(zip(block.shape, block.step_um, strict=True))
    )
    distances = np.sqrt(down[:, None] ** 2 + across**2)
    # This is ordinary kriging for a boundary that wanders like a random walk.
    system = np.pad(np.linalg.norm(places_um[:, None] - places_um, axis=2), (0, 1), constant_values=1).astype(float)
    system[-1, -1] = 0
    weights = np.linalg.solve(system, np.r_[offsets_um, 0])
    expected = np.einsum("ijk,k", distances, weights[:-1]) + weights[-1]
    beside = np.abs(across) <= SWAY_UM
    earlier, later = ((side[:, None] & beside).any(axis=2) for side in (down > 0, down < 0))
    return Marks(expected, distances.min(axis=2), distances[..., new].min(axis=2), earlier & later)


def _spread_out(places_um: Floats, candidates: NDArray[np.int_]) -> NDArray[np.int_]:
    """Keep `MOST_MARKS` of the `candidates`, each the furthest from those before, so that no lone click is lost."""
    if len(candidates) <= MOST_MARKS:
        return candidates
    chosen, places, away = [0], places_um[candidates], np.full(len(candidates), np.inf)
    while len(chosen) < MOST_MARKS:
        away = np.minimum(away, np.hypot(*(places - places[chosen[-1]]).T))
        chosen.append(int(away.argmax()))
    return np.asarray(candidates[chosen])
