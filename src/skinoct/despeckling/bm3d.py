"""BM3D (Dabov et al., IEEE Transactions on Image Processing 2007): hard thresholding, then Wiener filtering.

Each stage stacks the patches that are most like a reference patch, shrinks the stack's 3-D spectrum, and averages the
results where they overlap. Noise may differ from one spatial frequency to another, as speckle's does.
"""

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from skinoct import cores
from skinoct.compiled import compiled
from skinoct.layers import Floats

PATCH = 8
GROUP = 16
# Reference patches lie this far apart, and others are sought this far from each.
STEP, REACH = 3, 14
THRESHOLD = 2.7
FINE = slice(2, 6)  # the frequencies at which speckle outweighs both structure and the detector
STEEPEST = 8  # times as strong at low frequencies as at those: no speckle is so coarse
STRIP_ROWS = 16  # of reference patches, which one thread takes at a time

Places = NDArray[np.int64]

_waves = np.cos(np.pi * np.outer(np.arange(PATCH), np.arange(PATCH) + 0.5) / PATCH)
_waves /= np.linalg.norm(_waves, axis=1, keepdims=True)
DCT = np.kron(_waves, _waves).astype(np.float32)
WINDOW = np.outer(np.kaiser(PATCH, 2), np.kaiser(PATCH, 2)).astype(np.float32).ravel()


def _haar(size: int) -> Floats:
    if size == 1:
        return np.ones((1, 1))
    return np.vstack([np.kron(_haar(size // 2), [1, 1]), np.kron(np.eye(size // 2), [1, -1])]) / np.sqrt(2)


HAAR = _haar(GROUP).astype(np.float32)


def noise_spectrum(image: Floats, share: float = 0.5) -> Floats:
    """The noise's standard deviation in each DCT coefficient, from its median size in the brightest `share` of patches.

    Structure swells the low frequencies. They are held to what the fine ones imply if the noise's blur is separable.
    """
    patches = np.lib.stride_tricks.sliding_window_view(image, (PATCH, PATCH))[::PATCH, ::PATCH].reshape(-1, PATCH**2)
    varied = patches[np.ptp(patches, axis=1) > 0]
    if not len(varied):
        return np.zeros(PATCH**2, np.float32)
    levels = varied.mean(axis=1)
    varied = varied[levels >= np.quantile(levels, 1 - share)]  # The air's noise is weaker than the tissue's speckle.
    sigma = (np.median(np.abs(varied @ DCT.T), axis=0) / 0.6745).reshape(PATCH, PATCH)
    down, across = sigma[:, FINE].mean(axis=1), sigma[FINE].mean(axis=0)
    fine = max(sigma[FINE, FINE].mean(), 1e-30)
    return np.minimum(sigma, np.minimum(np.outer(down, across) / fine, STEEPEST * fine)).ravel().astype(np.float32)


def bm3d(image: Floats, sigma: Floats) -> Floats:
    """Filter a float32 image whose noise has the `sigma` of `noise_spectrum`, all above 0."""
    rows, columns = image.shape
    padded = np.pad(image, ((0, max(2 * PATCH - rows, 0)), (0, max(2 * PATCH - columns, 0))), "symmetric")
    # The matrices are small, and each thread has its own.
    with threadpool_limits(1):
        return _stage(padded, _stage(padded, None, sigma), sigma)[:rows, :columns]


def _stage(noisy: Floats, pilot: Floats | None, sigma: Floats) -> Floats:
    tops, lefts = (np.unique(np.r_[0 : size - PATCH : STEP, size - PATCH]) for size in noisy.shape)
    forward, back = np.ascontiguousarray((DCT / sigma[:, None]).T), DCT * sigma[:, None]
    guide = noisy if pilot is None else pilot

    def spectrum(image: Floats, places: Places) -> Floats:
        return HAAR @ (_gather(image, places).reshape(-1, PATCH**2) @ forward).reshape(GROUP, -1)

    def strip(first: int) -> tuple[int, Floats]:
        own = tops[first : first + STRIP_ROWS]
        start = max(own[0] - REACH, 0)
        sums = np.zeros((2, min(own[-1] + REACH + PATCH, len(noisy)) - start, noisy.shape[1]), np.float32)
        for top in own:
            places = _most_alike(guide, top, lefts)
            coefficients = spectrum(noisy, places)
            weights = _shrink(coefficients, coefficients if pilot is None else spectrum(pilot, places), pilot is None)
            patches = (HAAR.T @ coefficients).reshape(-1, PATCH**2) @ back
            _scatter(patches, places - start * noisy.shape[1], weights, WINDOW, sums)
        return start, sums

    totals = np.zeros((2, *noisy.shape), np.float32)
    for start, sums in cores.in_order(strip, range(0, len(tops), STRIP_ROWS)):
        totals[:, start : start + sums.shape[1]] += sums
    return totals[0] / totals[1]


@compiled("fast")
def _most_alike(image: Floats, top: int, lefts: Places) -> Places:
    """(GROUP, references): the flat index of the corner of each patch that is nearest a reference, itself first."""
    rows, columns = image.shape
    distances = np.empty((len(lefts), GROUP), np.float32)
    places = np.empty((GROUP, len(lefts)), np.int64)
    for reference in range(len(lefts)):
        for rank in range(GROUP):
            distances[reference, rank], places[rank, reference] = 3e38, 0
    down = np.zeros(columns, np.float32)
    for other in range(max(top - REACH, 0), min(top + REACH, rows - PATCH) + 1):
        for shift in range(-REACH, REACH + 1):
            first, count = max(-shift, 0), columns - abs(shift)
            sums = down[first:]
            for column in range(count):
                sums[column] = 0
            for row in range(PATCH):
                here, there = image[top + row, first:], image[other + row, first + shift :]
                for column in range(count):
                    sums[column] += (here[column] - there[column]) * (here[column] - there[column])
            for reference in range(len(lefts)):
                left = lefts[reference]
                if left < first or left + PATCH > first + count:
                    continue
                distance = np.float32(0 if shift or other != top else -1)
                for column in range(PATCH):
                    distance += down[np.uint64(left + column)]
                rank = GROUP - 1
                if distance < distances[reference, rank]:
                    while rank and distance < distances[reference, rank - 1]:
                        distances[reference, rank] = distances[reference, rank - 1]
                        places[rank, reference] = places[rank - 1, reference]
                        rank -= 1
                    distances[reference, rank], places[rank, reference] = distance, other * columns + left + shift
    return places


@compiled()
def _gather(image: Floats, places: Places) -> Floats:
    flat, corners = image.reshape(-1), places.reshape(-1)
    patches = np.empty((len(corners), PATCH * PATCH), np.float32)
    for index in range(len(corners)):
        for row in range(PATCH):
            for column in range(PATCH):
                patches[index, PATCH * row + column] = flat[np.uint64(corners[index] + row * image.shape[1] + column)]
    return patches


@compiled("fast")
def _shrink(coefficients: Floats, pilot: Floats, hard: bool) -> Floats:
    """In place, on spectra scaled to a noise of 1. Returns each group's weight: the less noise it keeps, the more."""
    size = PATCH * PATCH
    kept = np.zeros(coefficients.shape[1] // size, np.float32)
    gains = np.empty(size, np.float32)
    for rank in range(GROUP):
        for group in range(len(kept)):
            values, guide, total = coefficients[rank, group * size :], pilot[rank, group * size :], np.float32(0)
            for index in range(size):
                power = guide[index] * guide[index]
                gains[index] = np.float32(power > np.float32(THRESHOLD**2)) if hard else power / (power + np.float32(1))
            if rank == 0:
                gains[0] = 1  # The mean is kept whole, so that the result does not depend on where the scale's 0 is.
            for index in range(size):
                values[index] *= gains[index]
                total += gains[index] * gains[index]
            kept[group] += total
    for group in range(len(kept)):
        kept[group] = 1 / kept[group]
    return kept


@compiled("fast")
def _scatter(patches: Floats, places: Places, weights: Floats, window: Floats, sums: Floats) -> None:
    values, shares, corners = sums[0].reshape(-1), sums[1].reshape(-1), places.reshape(-1)
    for index in range(len(corners)):
        weight = weights[index % len(weights)]
        for row in range(PATCH):
            for column in range(PATCH):
                at, share = (
                    np.uint64(corners[index] + row * sums.shape[2] + column),
                    weight * window[PATCH * row + column],
                )
                values[at] += share * patches[index, PATCH * row + column]
                shares[at] += share
