"""From per-column evidence to lines. Evidence is (width, depth), so that each column is contiguous."""

import numpy as np
from numpy.typing import NDArray

from skinoct.compiled import compiled
from skinoct.layers import Floats


@compiled()
def cheapest_path(cost: Floats, step_cost: float, jump_cost: float) -> NDArray[np.int64]:
    """The row in each column that minimises the summed `cost`, plus a charge for moving between columns.

    A move costs `step_cost` a row, and never more than `jump_cost`.

    Examples
    --------
    >>> cheapest_path(np.array([[0, 9, 9], [1, 9, 0], [0, 9, 9]], np.float32), 1.0, 9.0)
    array([0, 0, 0])
    """
    width, rows = cost.shape
    total = np.empty((width + 1, rows), np.float32)
    reach = total[width]
    for row in range(rows):
        reach[row] = 0
    step = np.float32(step_cost)
    for column in range(width):
        least = np.float32(np.inf)
        running = least
        for row in range(rows):
            total[column, row] = reach[row] + cost[column, row]
            least = min(least, total[column, row])
            running = min(running + step, total[column, row])
            reach[row] = running
        for row in range(rows - 1, -1, -1):
            running = min(running + step, reach[row])
            reach[row] = min(running - least, jump_cost)
    path = np.empty(width, np.int64)
    following = 0
    for column in range(width - 1, -1, -1):
        best = np.inf
        for row in range(rows):
            move = min(step_cost * abs(row - following), jump_cost) if column < width - 1 else 0.0
            if total[column, row] + move < best:
                best = total[column, row] + move
                path[column] = row
        following = path[column]
    return path


@compiled()
def quantile_depths(probability: Floats, levels: Floats) -> Floats:
    """(levels, width): the depths above which lies each of the ascending `levels` of a column's probability.

    Examples
    --------
    >>> quantile_depths(np.array([[0, 0.5, 0.5, 0]]), np.array([0.25, 0.5]))
    array([[1.5],
           [2. ]])
    """
    width, rows = probability.shape
    depths = np.empty((len(levels), width))
    for column in range(width):
        row, above = 0, 0.0
        for index in range(len(levels)):
            while row < rows - 1 and above + probability[column, row] < levels[index]:
                above += probability[column, row]
                row += 1
            depths[index, column] = row + min((levels[index] - above) / max(probability[column, row], 1e-12), 1.0)
    return depths


@compiled("fast")
def mean_near(probability: Floats, depths: Floats, path: NDArray[np.int64], sigma: float) -> Floats:
    """Each column's mean depth near its row of `path`, with weights that fall off as a Gaussian of `sigma`.

    Examples
    --------
    >>> mean_near(np.array([[0.2, 0.2, 0.2, 0.4]]), np.array([1.0, 2, 3, 50]), np.array([1]), 2.0).round(3)
    array([2.])
    """
    means = np.empty(len(path))
    for column in range(len(path)):
        total, moment = 0.0, 0.0
        for row in range(len(depths)):
            away = (depths[row] - depths[path[column]]) / sigma
            if abs(away) < 3:
                weight = probability[column, row] * np.exp(-0.5 * away * away)
                total += weight
                moment += weight * depths[row]
        means[column] = moment / total
    return means


@compiled()
def smoothed_path(depths: Floats, precision: Floats, stiffness: float) -> Floats:
    """The line p that minimises sum(precision * (p - depths)²) + stiffness * sum(diff(p)²).

    It keeps its shape where the evidence is sharp, and bridges where it is vague.

    Examples
    --------
    >>> smoothed_path(np.array([1.0, 50.0, 3.0]), np.array([1e9, 1e-9, 1e9]), 1.0).round(3)
    array([1., 2., 3.])
    """
    weight, pull = precision.astype(np.float64), (precision * depths).astype(np.float64)
    for column in range(1, len(depths)):
        passed = stiffness / (stiffness + weight[column - 1])
        weight[column] += passed * weight[column - 1]
        pull[column] += passed * pull[column - 1]
    path = pull / weight
    for column in range(len(depths) - 2, -1, -1):
        path[column] = (pull[column] + stiffness * path[column + 1]) / (weight[column] + stiffness)
    return path


@compiled("fast")
def chain_posteriors(emission: Floats, transition: Floats) -> Floats:
    """Each column's posterior over rows, by the scaled forward-backward algorithm, from an even prior.

    `transition[k]` is the probability of moving down by `k - len(transition) // 2` rows, from any row.
    """
    width, rows = emission.shape
    reach = len(transition) // 2
    posterior = np.empty((width, rows))
    message, scaled = np.ones(rows), np.zeros(rows + 2 * reach)
    for sweep in range(2):
        message[:] = 1
        for index in range(width):
            column = width - 1 - index if sweep else index
            total, joint = 0.0, 0.0
            for row in range(rows):
                # The floor keeps clear of subnormal numbers, which are slow, and of a column that is all zero.
                value = max(message[row] * emission[column, row], 1e-140)
                scaled[reach + row] = value
                total += value
                posterior[column, row] = posterior[column, row] * message[row] if sweep else value
                joint += posterior[column, row]
            for row in range(rows):
                posterior[column, row] /= joint
                message[row] = 0
            for tap in range(len(transition)):
                weight, source = transition[tap if sweep else 2 * reach - tap] / total, scaled[tap : tap + rows]
                for row in range(rows):
                    message[row] += weight * source[row]
    return posterior
