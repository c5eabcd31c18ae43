"""Volumes that are too long to hold, whose frames are read or made as they are asked for."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from skinoct import cores

Pixels = NDArray[Any]


class Frames:
    """It stands in for a (frames, depth, width) array within skinoct's own commands. Callers of the library get arrays.

    An index gives a frame or a part of one, a slice or a list gives other `Frames`, and `np.asarray` holds them all.
    """

    ndim = 3

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike, frame: Callable[[int], Pixels]) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self.size, self.itemsize = math.prod(shape), self.dtype.itemsize
        self._frame = lru_cache(cores.threads())(frame)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Pixels]:
        return map(self._frame, range(len(self)))

    def __getitem__(self, key: Any) -> Pixels:
        frames, *within = key if isinstance(key, tuple) else (key,)
        chosen = np.arange(len(self))[frames].tolist()
        if isinstance(chosen, int):
            return self._frame(chosen)[*within]
        size = np.broadcast_to(0, self.shape[1:])[*within].shape
        return streamed((len(chosen), *size), self.dtype, lambda at: self._frame(chosen[at])[*within])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Pixels:
        whole = np.empty(self.shape, dtype or self.dtype)
        for slot, frame in zip(whole, self, strict=True):
            slot[:] = frame
        return whole


def streamed(shape: tuple[int, ...], dtype: DTypeLike, frame: Callable[[int], Pixels]) -> Pixels:
    """
    Examples
    --------
    >>> pixels = streamed((1000, 2, 3), int, lambda at: np.full((2, 3), at))
    >>> pixels[-1, 0], np.asarray(pixels[::400])[:, 0, 0]
    (array([999, 999, 999]), array([  0, 400, 800]))
    """
    return cast(Pixels, Frames(shape, dtype, frame))


def is_streamed(pixels: object) -> bool:
    return isinstance(pixels, Frames)


def held_like(source: Pixels, pixels: Pixels) -> Pixels:
    """`pixels` stay streamed only if the `source` that they are made from is."""
    return pixels if is_streamed(source) else np.asarray(pixels)


def framewise(function: Callable[[Pixels], Pixels], pixels: Pixels) -> Pixels:
    """`function` takes one frame as well as many. It is applied to an array now, and to a stream frame by frame."""
    if not is_streamed(pixels):
        return function(pixels)
    first = function(pixels[0])
    return streamed((len(pixels), *first.shape), first.dtype, lambda at: function(pixels[at]))
