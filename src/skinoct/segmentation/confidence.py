"""One meaning of confidence for every method."""

import numpy as np

from skinoct.compiled import compiled
from skinoct.layers import Floats

# Confidence is the probability that the boundary lies within this distance of the line.
TOLERANCE_UM = 15.0


def confidence(evidence: Floats, depths: Floats, step_um: float) -> Floats:
    """The share of each column's evidence, on even rows of `step_um`, that is within the tolerance of `depths`."""
    reach = TOLERANCE_UM / step_um
    return share_between(np.ascontiguousarray(evidence, np.float32), depths - reach, depths + reach)


@compiled("reassoc")
def share_between(evidence: Floats, top: Floats, bottom: Floats) -> Floats:
    """
    Examples
    --------
    >>> share_between(np.array([[1, 1, 2, 0]], np.float32), np.array([0.5]), np.array([2.5]))
    array([0.625])
    """
    width, rows = evidence.shape
    shares = np.empty(width)
    for column in range(width):
        shares[column] = 0
        if not top[column] < bottom[column]:
            continue
        total = np.float32(1e-30)
        for row in range(rows):
            total += evidence[column, row]
        for row in range(max(int(top[column]), 0), min(int(bottom[column]) + 1, rows)):
            shares[column] += (
                evidence[column, row] * max(min(bottom[column], row + 1) - max(top[column], row), 0) / total
            )
    return shares
