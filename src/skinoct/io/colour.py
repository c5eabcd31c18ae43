"""From colour pixels back to the scan's own signal."""

import numpy as np

from skinoct.frames import framewise
from skinoct.values import Pixels

# OpenCV's names for the colour maps that scanners and plotting programs use.
COLOUR_MAPS = ("JET", "TURBO", "HOT", "VIRIDIS", "INFERNO", "MAGMA", "PLASMA", "PARULA", "CIVIDIS")
SAMPLES, CHUNK = 2000, 20_000
# In 8-bit levels. Grey with red painted on it has equal green and blue. JPEG moves a map's colours by about 10.
LEAST_TINT, FARTHEST_FROM_MAP = 4, 14


def structure_channel(samples: Pixels) -> Pixels:
    """The structural signal of grey-and-alpha, RGB or RGBA pixels whose samples are on the last axis.

    VivoSight paints blood flow in red, which any weighted mix of the channels would let through; green is free of it.
    A picture in a known colour map is turned back into that map's index.
    """
    if samples.shape[-1] < 3:
        return samples[..., 0].copy()
    if (table := _colour_map(samples)) is None:
        return samples[..., 1].copy()
    pixels, shift = samples.reshape(-1, samples.shape[-1])[:, :3], 8 * (samples.itemsize - 1)
    index = [_nearest(pixels[at : at + CHUNK] >> shift, table)[0] for at in range(0, len(pixels), CHUNK)]
    return (np.concatenate(index) << shift).astype(samples.dtype).reshape(samples.shape[:-1])


def structure_and_red(samples: Pixels) -> Pixels:
    """As `structure_channel`, but an unsigned pixel is twice as wide, and has its red in its upper half.

    That lets a reader pass both on as one picture, for `painted_flow` to part. Only grey with red painted on it can
    hold flow, so any other picture's upper half is 0.
    """
    structure = structure_channel(samples)
    if structure.dtype.kind != "u":
        return structure
    packed = structure.astype(f"u{2 * structure.itemsize}")
    if samples.shape[-1] >= 3 and not _is_tinted(_sample(samples)):
        packed |= samples[..., 0].astype(packed.dtype) << 8 * structure.itemsize
    return packed


def painted_flow(packed: Pixels) -> tuple[Pixels, Pixels | None]:
    """The structure, and the flow, which is red less green. That is None if nothing is painted.

    Examples
    --------
    >>> painted_flow(structure_and_red(np.uint8([[[90, 90, 90], [200, 80, 80]]])))
    (array([[90, 80]], dtype=uint8), array([[  0, 120]], dtype=uint8))
    """
    if packed.dtype.kind != "u":
        return packed, None
    flow = framewise(_red_less_green, packed)
    return framewise(_green, packed), flow if any(frame.max(initial=0) > LEAST_TINT for frame in flow) else None


def _green(packed: Pixels) -> Pixels:
    return packed.astype(f"u{packed.itemsize // 2}")


def _red_less_green(packed: Pixels) -> Pixels:
    green = _green(packed)
    flow = np.right_shift(packed, 8 * green.itemsize, out=np.empty_like(green))
    np.maximum(flow, green, out=flow)
    flow -= green
    return flow


def is_a_picture(samples: Pixels) -> bool:
    """Whether the last axis holds colours, and not frames, whose speckle is never alike as green and blue are."""
    return bool((samples[..., 1] == samples[..., 2]).mean() > 0.9) or _colour_map(samples) is not None


def _sample(samples: Pixels) -> Pixels:
    """Some of the pixels, as 8-bit levels of red, green and blue."""
    pixels = samples.reshape(-1, samples.shape[-1])[:, :3]
    return (pixels[:: len(pixels) // SAMPLES + 1] >> 8 * (samples.itemsize - 1)).astype(np.float32)


def _is_tinted(some: Pixels) -> bool:
    return bool(np.abs(some[:, 1] - some[:, 2]).mean() > LEAST_TINT)


def _colour_map(samples: Pixels) -> Pixels | None:
    import cv2

    if samples.dtype.kind != "u" or samples.itemsize > 2:
        return None
    if not _is_tinted(some := _sample(samples)):
        return None
    ramp = np.arange(256, dtype=np.uint8)[:, None]
    tables = [cv2.applyColorMap(ramp, getattr(cv2, f"COLORMAP_{name}"))[:, 0, ::-1] for name in COLOUR_MAPS]
    misses = [np.percentile(_nearest(some, table)[1], 75) for table in tables]
    return tables[int(np.argmin(misses))] if min(misses) < FARTHEST_FROM_MAP else None


def _nearest(pixels: Pixels, table: Pixels) -> tuple[Pixels, Pixels]:
    """Each pixel's nearest row of `table`, and its distance from it."""
    pixels, table = pixels.astype(np.float32), table.astype(np.float32)
    index = (np.square(table).sum(axis=1) - 2 * pixels @ table.T).argmin(axis=1)
    return index, np.linalg.norm(pixels - table[index], axis=1)
