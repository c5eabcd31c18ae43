"""The cheapest smooth sheet through a block of costs, which is to a volume what a path is to a frame."""

import numpy as np
from numpy.typing import NDArray

from skinoct.compiled import compiled
from skinoct.layers import Floats
from skinoct.segmentation.tracing import cheapest_path

# Each round sweeps the block forwards and backwards. More of them hardly move the sheet.
ROUNDS = 3


def cheapest_sheet(cost: Floats, step_costs: tuple[float, float], jump_steps: float) -> NDArray[np.int64]:
    """Return the rows that about minimise the summed `cost` of (slices, columns, rows), plus a charge for moving.

    `step_costs` are for each row moved between slices and between columns. No move costs more than `jump_steps` rows.
    This is sequential tree-reweighted message passing (Kolmogorov, IEEE TPAMI 28, 1568, 2006).

    Examples
    --------
    >>> cost = np.tile(np.float32([0, 2]), (3, 3, 1))
    >>> cost[1, 1] = 1, 0
    >>> int(cheapest_sheet(cost, (1.0, 1.0), 9.0)[1, 1]), int(cheapest_sheet(cost, (0.1, 0.1), 9.0)[1, 1])
    (0, 1)
    """
    cost = np.ascontiguousarray(cost, np.float32)
    messages = np.zeros((4, *cost.shape), np.float32)
    for direction in (1, -1) * ROUNDS:
        _sweep(cost, messages, np.array(step_costs, np.float32), np.float32(jump_steps), direction)
    informed = cost + messages[0] + messages[1]
    return np.array([cheapest_path(one, step_costs[1], step_costs[1] * jump_steps) for one in informed])


@compiled("fast")
def _sweep(cost: Floats, messages: Floats, step_costs: Floats, jump_steps: np.float32, direction: int) -> None:
    """`messages` come to each place from the slice before, the slice after, the column before and the column after."""
    slices, columns, rows = cost.shape
    belief, back = np.empty(rows, np.float32), int(direction < 0)
    for place in range(slices * columns):
        y, x = divmod(slices * columns - 1 - place if back else place, columns)
        for row in range(rows):
            heard = messages[0, y, x, row] + messages[1, y, x, row] + messages[2, y, x, row] + messages[3, y, x, row]
            belief[row] = np.float32(0.5) * (cost[y, x, row] + heard)
        for axis in range(2):
            to_y, to_x = y + direction * (1 - axis), x + direction * axis
            if not (0 <= to_y < slices and 0 <= to_x < columns):
                continue
            sent, returned = messages[2 * axis + back, to_y, to_x], messages[2 * axis + 1 - back, y, x]
            step = step_costs[axis]
            least = running = belief[0] - returned[0]
            for row in range(rows):
                running = min(running + step, belief[row] - returned[row])
                sent[row], least = running, min(least, running)
            for row in range(rows - 1, -1, -1):
                running = min(running + step, sent[row])
                sent[row] = min(running - least, step * jump_steps)
