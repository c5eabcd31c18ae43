"""What a boundary looks like in this scan, learned from the places where it is known to be."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from skinoct.layers import Floats
from skinoct.segmentation.spreading.block import ROWS, Block

# Speckle is averaged over this distance along the skin, and over these rows for brightness and for texture.
AVERAGED_UM = 25.0
AVERAGED_ROWS = (2.0, 4.0)
# A look is the change with depth at these rows round a boundary.
TAPS = np.arange(-10, 11, 2)
# Changes count up to this many times the usual one, so that the entrance peak does not outweigh all else.
STRONGEST = 1.3
# This much of the identity is added to the taps' covariance, because a few clicks are few examples.
SHRINKAGE = 0.5
# Every so many cells are enough to tell what the rest of the block is like.
SAMPLED = 7


class Appearance:
    """Fisher's discriminant between the cells on a boundary and all others, on changes of brightness and texture."""

    def __init__(self, block: Block) -> None:
        self._changes = [
            _change_with_depth(block.blurred(values, AVERAGED_UM), rows)
            for values, rows in zip((block.brightness, block.texture), AVERAGED_ROWS, strict=True)
        ]
        padded = np.pad(self._changes, ((0, 0), (0, 0), (0, 0), (-TAPS[0], TAPS[-1])))
        self._windows = sliding_window_view(padded, TAPS[-1] - TAPS[0] + 1, axis=-1)
        others = self._looks(*np.unravel_index(np.arange(0, block.brightness.size, SAMPLED**2), block.brightness.shape))
        self._usual, self._covariance = others.mean(axis=0), np.cov(others.T)

    def likeness(self, rows: NDArray[np.int_], weights: Floats) -> Floats:
        """How much each cell looks like those at `rows` that have `weights`, in standard deviations of all cells."""
        slices, columns = np.nonzero(weights)
        look = np.average(self._looks(slices, columns, rows[slices, columns]), 0, weights[slices, columns])
        taps = np.linalg.solve(self._covariance + SHRINKAGE * np.eye(len(look)), look - self._usual)
        taps /= np.sqrt(taps @ self._covariance @ taps) + 1e-9
        kernels = np.zeros((len(self._changes), 1, TAPS[-1] - TAPS[0] + 1), np.float32)
        kernels[:, 0, TAPS - TAPS[0]] = taps.reshape(len(kernels), -1)
        scores = [
            cv2.filter2D(change.reshape(-1, ROWS), -1, kernel, borderType=cv2.BORDER_CONSTANT)
            for change, kernel in zip(self._changes, kernels, strict=True)
        ]
        return np.asarray(sum(scores) - np.float32(taps @ self._usual)).reshape(self._changes[0].shape)

    def _looks(self, *cells: NDArray[np.int_]) -> Floats:
        return np.hstack([windows[cells][:, TAPS - TAPS[0]] for windows in self._windows])


def _change_with_depth(values: Floats, sigma_rows: float) -> Floats:
    smooth = cv2.GaussianBlur(values.reshape(-1, ROWS), (0, 1), sigma_rows, borderType=cv2.BORDER_REPLICATE)
    change = cv2.Sobel(smooth, -1, 1, 0, ksize=1, borderType=cv2.BORDER_REPLICATE)
    sample = change[::SAMPLED]
    middle = np.median(sample)
    # The median of a Gaussian's absolute values is two thirds of its standard deviation.
    usual = 1.5 * np.median(np.abs(sample - middle)) + 1e-6
    return np.asarray(np.clip((change - middle) / usual, -STRONGEST, STRONGEST)).reshape(values.shape)
