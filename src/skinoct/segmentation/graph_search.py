"""The 8-connected shortest path of the CNN-GS papers, with automatic endpoints."""

import numpy as np
from numpy.typing import NDArray

from skinoct.compiled import compiled
from skinoct.layers import Depths, Floats
from skinoct.segmentation.anchors import Pins

LEAST_WEIGHT = 1e-5
# As a probability, this makes a pixel dearer than any path round it.
FORBIDDEN = -1e6


def searched_depths(probability: Floats, top: int, rows: int, pins: Pins) -> Depths:
    """The mean depth of the shortest path in each column of a band that starts at row `top` of a frame of `rows`."""
    nodes = probability.astype(np.float32, order="C")
    columns, depths = pins.on_grid(rows, len(nodes))
    nodes[columns] = FORBIDDEN
    nodes[columns, np.clip(depths - top, 0, nodes.shape[1] - 1).astype(int)] = 1
    column, row = shortest_path(nodes)[0].T
    return top + np.bincount(column, row + 0.5) / np.bincount(column)


@compiled()
def shortest_path(probability: Floats) -> tuple[NDArray[np.int64], float]:
    """The (column, row) of each pixel on the path through a (width, depth) map, and the path's cost.

    An edge between neighbours weighs 2 - (Pc + Pn) + 1e-5. A column of probability 1 is added at each side, and the
    path runs from the top of the first to the bottom of the last. Sweeping to and fro until no distance falls reaches
    Dijkstra's optimum without a heap, and only columns beside one that changed are swept again.
    """
    width, rows = probability.shape[0] + 2, probability.shape[1]
    # Half of an edge's weight belongs to each end, so a path pays twice `half` for each pixel inside it.
    half = np.full((width, rows), LEAST_WEIGHT / 2)
    for column in range(1, width - 1):
        for row in range(rows):
            half[column, row] += 1.0 - probability[column - 1, row]
    # The cost up to leaving each pixel, with a border of infinity.
    leave = np.full((width + 2, rows + 2), np.inf)
    leave[1, 1] = half[0, 0]
    stale = np.ones(width + 2, np.bool_)
    forward = True
    while stale[1:-1].any():
        for index in range(width):
            column = index + 1 if forward else width - index
            if stale[column]:
                stale[column] = False
                if _relax(leave[column - 1], leave[column], leave[column + 1], half[column - 1]):
                    stale[column - 1] = stale[column + 1] = True
        forward = not forward

    path = np.empty((width * rows, 2), np.int64)
    length, column, row = 0, width, rows
    while column > 1 or row > 1:
        if 1 < column < width:
            path[length, 0], path[length, 1] = column - 2, row - 1
            length += 1
        from_column, from_row = column, row
        for across in range(column - 1, column + 2):
            for down in range(row - 1, row + 2):
                if leave[across, down] < leave[from_column, from_row]:
                    from_column, from_row = across, down
        column, row = from_column, from_row
    return path[:length][::-1].copy(), leave[width, rows] - half[width - 1, rows - 1]


@compiled("nnan", "nsz")
def _relax(left: Floats, own: Floats, right: Floats, half: Floats) -> bool:
    changes = 0
    rows = len(half)
    for row in range(rows):
        beside = min(min(left[row], left[row + 1], left[row + 2]), min(right[row], right[row + 1], right[row + 2]))
        cost = beside + 2 * half[row]
        changes += cost < own[row + 1]
        own[row + 1] = min(cost, own[row + 1])
    # The column was settled within itself when it was last swept. Only the start's has not been.
    if not changes and own[rows] < np.inf:
        return False
    for row in range(rows):
        if own[row] + 2 * half[row] < own[row + 1]:
            own[row + 1], changes = own[row] + 2 * half[row], 1
    for row in range(rows - 1, 0, -1):
        if own[row + 1] + 2 * half[row - 1] < own[row]:
            own[row] = own[row + 1] + 2 * half[row - 1]
    return changes > 0
