"""Reading a long volume from its file a frame at a time, where its frames are stored uncompressed."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from skinoct.errors import InputError
from skinoct.files import naming_the_file
from skinoct.frames import streamed
from skinoct.values import Pixels

# Measuring passes over the frames four times, so a volume of the usual size is quicker to hold.
MOST_HELD_BYTES = 160 * 2**20


def is_long(shape: Sequence[int], bytes_per_pixel: int) -> bool:
    return len(shape) == 3 and shape[0] > 1 and math.prod(shape) * bytes_per_pixel > MOST_HELD_BYTES


def from_file(path: Path, count: int, read: Callable[[int], Pixels]) -> Pixels:
    """The last frame is read at once, which finds a file that is cut short. The file is never kept open."""

    def state() -> tuple[int, int]:
        stat = path.stat()
        return stat.st_size, stat.st_mtime_ns

    def frame(at: int) -> Pixels:
        with naming_the_file(path):
            pixels = read(at)
            if state() != at_first:
                raise InputError("it changed while it was being read; try again")
            return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)

    at_first = state()
    last = frame(count - 1)
    return streamed((count, *last.shape), last.dtype, frame)


def at_offsets(path: Path, offsets: Sequence[int], size: Sequence[int], dtype: np.dtype) -> Pixels:
    """Frames of this `size` that start at these bytes."""
    return from_file(
        path, len(offsets), lambda at: np.fromfile(path, dtype, math.prod(size), offset=offsets[at]).reshape(size)
    )


def back_to_back(path: Path, start: int, shape: Sequence[int], dtype: np.dtype) -> Pixels:
    frame_bytes = math.prod(shape[1:]) * dtype.itemsize
    return at_offsets(path, range(start, start + shape[0] * frame_bytes, frame_bytes), shape[1:], dtype)
