"""What a format's reader returns, and the rules that all readers share."""

import logging
import math
import threading
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from skinoct.calibration import DepthBasis, FlowSource, Intensity
from skinoct.errors import InputError
from skinoct.frames import held_like, streamed
from skinoct.values import Pixels, ValueScale

# A VivoSight volume has 0.6 megapixels a frame and takes 0.2 GiB.
MAX_FRAME_PIXELS = 2**26
MAX_BYTES = 4 * 2**30
MAX_FRAMES = 100_000

Colours = Callable[[Pixels], Pixels]

AXES = ("frame", "depth", "lateral")
UM_PER_UNIT = {"nm": 1e-3, "um": 1.0, "micron": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}
UM_PER_UNIT |= {"micrometer": 1.0, "micrometre": 1.0, "millimeter": 1e3, "millimetre": 1e3, "meter": 1e6}
UM_PER_UNIT |= {"nanometer": 1e-3, "nanometre": 1e-3, "centimeter": 1e4, "centimetre": 1e4, "metre": 1e6}


@dataclass(frozen=True)
class Contents:
    """A file's pixels and its calibration. No other header field is read, so none can reach an output.

    `pixels` is ([frames,] depth, width) as the format is usually meant. `order` is those axes as its own library or
    program lists them, which is how a user names them when they are meant otherwise. `value_scale` maps its
    numbers to values, and `bits` is how many of their bits it uses. `flow` has the shape of `pixels`, and
    `refused_flow` says why the flow that came with them cannot be used, without naming a file.
    """

    pixels: Pixels
    format: str
    spacing_um: tuple[float, ...] | None = None
    intensity: Intensity | None = None
    from_colour: bool = False
    order: tuple[str, ...] = AXES
    depth: DepthBasis = "as_stated"
    refractive_index: float | None = None
    value_scale: ValueScale | None = None
    bits: int | None = None
    despeckle: str = "none"
    flow: Pixels | None = None
    flow_source: FlowSource | None = None
    refused_flow: str = ""


def with_frame_scales(contents: Contents, scales: Sequence[ValueScale | None]) -> Contents:
    """Frames whose numbers are on different scales can be held together only as values."""
    if len(set(scales)) == 1:
        return replace(contents, value_scale=scales[0])
    stored = contents.pixels

    def values(frame: int) -> Pixels:
        return (scales[frame] or ValueScale(1, 0)).applied(stored[frame])

    return replace(contents, pixels=held_like(stored, streamed(stored.shape, np.float32, values)), value_scale=None)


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


@contextmanager
def damage_is_an_error(logger: str, is_damage: Callable[[logging.LogRecord], bool]) -> Iterator[None]:
    """For a library that logs what is wrong with a file and carries on. Nothing that it logs is shown."""

    def note(record: logging.LogRecord) -> bool:
        if record.thread == own and is_damage(record):
            damage.append(record)
        return record.thread != own

    damage: list[logging.LogRecord] = []
    own = threading.get_ident()
    logging.getLogger(logger).addFilter(note)
    try:
        yield
    finally:
        logging.getLogger(logger).removeFilter(note)
    if damage:
        raise InputError("the file is truncated or damaged; copy or export it again")


def um_per(unit: object) -> float:
    """NaN for what is not a length. ImageJ writes µ as an escape, and people type it as either of two characters."""
    name = unicodedata.normalize("NFKC", str(unit).lower()).replace("\\u00b5", "u").replace("\u03bc", "u")
    return UM_PER_UNIT.get(name.removesuffix("s") if len(name) > 3 else name, math.nan)


def xyz_spacing(steps: Sequence[float], units: Sequence[object]) -> tuple[float, ...] | None:
    """From the (x, y[, z]) steps of a NIfTI or NRRD file.

    Their writers put 1 where they know nothing, and ITK leaves out the unit, which is then mm. A step with no unit
    that would be absurd in mm is unknown.

    Examples
    --------
    >>> xyz_spacing([0.005, 0.004, 1], [""] * 3), xyz_spacing([1, 1, 1], ["mm"] * 3), xyz_spacing([5, 4], ["", ""])
    ((4.0, 5.0), None, None)
    """
    steps_um = []
    for step, unit in zip(steps, units, strict=False):
        known = str(unit).strip().lower() not in ("", "unknown", "???")
        step_um = float(step) * (um_per(unit) if known else 1000)
        steps_um.append(step_um if step_um < 1000 or (known and step != 1) else math.nan)
    return stated_spacing(steps_um[1], steps_um[0], *steps_um[2:3])


def stated_spacing(depth_um: float, lateral_um: float, frame_um: float = math.nan) -> tuple[float, ...] | None:
    """A header's steps, less those that are absent (NaN) or zero."""
    depth, lateral, frame = (float(f"{abs(step):.7g}") for step in (depth_um, lateral_um, frame_um))
    if not (0 < depth < math.inf and 0 < lateral < math.inf):
        return None
    return (depth, lateral, frame) if 0 < frame < math.inf else (depth, lateral)
