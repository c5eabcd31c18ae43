"""What a format's reader returns, and the rules that all readers share."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from skinoct.errors import InputError
from skinoct.scan import Intensity, Pixels

# A VivoSight volume has 0.6 megapixels a frame and takes 0.2 GiB.
MAX_FRAME_PIXELS = 2**26
MAX_BYTES = 4 * 2**30
MAX_FRAMES = 100_000

Colours = Callable[[Pixels], Pixels]

UM_PER_UNIT = {"nm": 1e-3, "um": 1.0, "micron": 1.0, "microns": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}


@dataclass(frozen=True)
class Contents:
    """A file's pixels and its calibration. No other header field is read, so none can reach an output."""

    pixels: Pixels
    format: str
    spacing_um: tuple[float, ...] | None = None
    intensity: Intensity | None = None
    from_colour: bool = False


def check_size(frames: int, rows: int, columns: int, bytes_per_pixel: int) -> None:
    """Call with what the header claims, before anything is decoded."""
    if (
        rows * columns > MAX_FRAME_PIXELS
        or frames > MAX_FRAMES
        or frames * rows * columns * bytes_per_pixel > MAX_BYTES
    ):
        raise InputError(
            f"its header claims {frames} x {rows} x {columns} pixels, over the size limit of {MAX_BYTES // 2**30} GiB, "
            f"{MAX_FRAMES:,} frames and {MAX_FRAME_PIXELS:,} pixels a frame; crop or split the scan"
        )


def structure_channel(samples: Pixels) -> Pixels:
    """The structural signal of grey-and-alpha, RGB or RGBA pixels whose samples are on the last axis.

    VivoSight paints blood flow in red, which any weighted mix of the channels would let through; green is free of it.
    """
    return samples[..., 1 if samples.shape[-1] >= 3 else 0].copy()


def stated_spacing(depth_um: float, lateral_um: float, frame_um: float = math.nan) -> tuple[float, ...] | None:
    """A header's steps, less those that are absent (NaN) or zero."""
    depth, lateral, frame = (float(f"{abs(step):.7g}") for step in (depth_um, lateral_um, frame_um))
    if not (0 < depth < math.inf and 0 < lateral < math.inf):
        return None
    return (depth, lateral, frame) if 0 < frame < math.inf else (depth, lateral)
