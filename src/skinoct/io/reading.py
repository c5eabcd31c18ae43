"""From a file to a Scan, with what the user says taking the place of what the file does."""

import importlib
import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skinoct.calibration import (
    DEFAULT_REFRACTIVE_INDEX,
    Calibration,
    DepthBasis,
    FocusLike,
    Intensity,
    check_index_is_used,
    spacing_problem,
)
from skinoct.errors import InputError
from skinoct.files import naming_the_file
from skinoct.io.colour import structure_channel
from skinoct.io.contents import AXES, Colours, Contents, stated_spacing
from skinoct.io.kinds import READERS, reader_for, structure_twin
from skinoct.io.options import EN_FACE, ReadOptions
from skinoct.scan import Scan, with_values
from skinoct.values import Pixels, ValueScale, check_is_db

AS_IT_IS = ReadOptions()
# A depth step that the user gives is on the file's own basis if it is this close to the file's.
SAME_STEP = 0.15
# Numbers that are read with the wrong sign wrap round in the middle of the scale, which makes the picture rougher.
WRAPPED_ROUGHNESS = 1.15


def read(
    path: str | os.PathLike[str],
    spacing_um: Sequence[float] | None = None,
    *,
    depth: DepthBasis | None = None,
    refractive_index: float | None = None,
    intensity: Intensity | None = None,
    db_range: tuple[float, float] | None = None,
    focus: FocusLike | None = None,
    axes: str | None = None,
    shape: Sequence[int] | None = None,
    dtype: str | None = None,
    variable: str | None = None,
) -> Scan:
    """Read a scanner's export at its full bit depth, or a folder of frames as one volume.

    Parameters
    ----------
    path : str or Path
        The file or folder.
    spacing_um, depth, refractive_index, intensity, db_range, focus : optional
        As for `Scan`; they override what the file states. A spacing of two numbers keeps the file's frame step, and a
        file that states its own dB values keeps them.
    axes : str, optional
        `en-face` for a stack of planes that goes down into the skin, or the file's axes in order, such as
        `"lateral,depth"`.
    shape, dtype : optional
        Of a raw file, slowest axis first. One length may be -1. It needs `axes` too.
    variable : str, optional
        Of a MAT file that holds several images.

    Returns
    -------
    Scan
        If the file says how its numbers map to values, its pixels are those values.

    Raises
    ------
    ReadError
        Naming the file and the cause.

    Examples
    --------
    >>> np.save("arm.npy", np.zeros((460, 1355), np.uint8))
    >>> skinoct.read("arm.npy", (4.4, 4.4), intensity="db", db_range=(-10, 50))
    Scan(1 x 460 x 1355 float32, spacing_um=(4.4, 4.4))
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"a path is needed, not {type(path).__name__}; for an array, use skinoct.Scan(array)")
    # It checks each, and makes tuples of sequences.
    given: tuple[Any, ...] = (
        spacing_um,
        depth,
        refractive_index,
        intensity,
        focus,
        axes,
        shape,
        dtype,
        variable,
        db_range,
    )
    options = ReadOptions(*given)
    return read_as(Path(path), options)


def read_as(path: Path, options: ReadOptions) -> Scan:
    contents = load(path, options)
    with naming_the_file(path):
        return calibrated(contents, options)


def load(path: Path, options: ReadOptions = AS_IT_IS, colours: Colours = structure_channel) -> Contents:
    """A file's numbers and calibration as it states them. `colours` makes one of each pixel's colour samples."""
    with naming_the_file(path):
        if structure := structure_twin(path):
            raise InputError(f"it holds blood flow, not structure; measure {structure.name}")
        if not (reader := "folder" if path.is_dir() else reader_for(path)):
            raise InputError(f"it is not a kind of file that skinoct reads; export it as one of {' '.join(READERS)}")
        contents: Contents = importlib.import_module(f"skinoct.io.formats.{reader}").read(path, options, colours)
        if not contents.pixels.size or contents.pixels.dtype.kind not in "buif":
            raise InputError("it holds no real-valued pixels; export the processed intensity image")
    return contents


def calibrated(contents: Contents, options: ReadOptions) -> Scan:
    contents = _turned(contents, options)
    stored = contents.pixels.reshape(-1, *contents.pixels.shape[-2:])
    if stored.dtype.kind == "i" or contents.format == "raw":
        _check_sign(stored)
    intensity, scale = options.intensity or contents.intensity, contents.value_scale
    geometry = _geometry(contents, options)
    # A file that knows its own dB values keeps them, so that one option serves a mixed study.
    own_db = contents.intensity == "db" and (scale or stored.dtype.kind == "f")
    if options.db_range and not own_db:
        intensity, scale = "db", ValueScale.spanning(options.db_range, stored.dtype, contents.bits)
        geometry = replace(geometry, db_range=options.db_range)
    elif intensity == "db" and not (own_db or scale):
        check_is_db(stored)
    return Scan.of(*with_values(stored, geometry, intensity, scale))


def _geometry(contents: Contents, options: ReadOptions) -> Calibration:
    spacing_um, depth = contents.spacing_um, contents.depth
    if refused := spacing_problem((spacing_um or ())[:2]):
        spacing_um = None
    elif spacing_um and spacing_problem(spacing_um):
        spacing_um = spacing_um[:2]
    given_um = options.spacing_um or (None if spacing_um else options.missing_spacing_um)
    index = options.refractive_index or contents.refractive_index or DEFAULT_REFRACTIVE_INDEX
    if given_um:
        if spacing_um and not math.isclose(given_um[0], spacing_um[0], rel_tol=SAME_STEP):
            if depth != "as_stated" and not options.depth:
                raise InputError(
                    f"its own depth step is {depth}, and yours is far from it; say with --depth what yours is"
                )
            depth = "as_stated"
        elif not spacing_um and options.depth:
            depth = "as_stated"
        spacing_um, refused = given_um + (spacing_um or ())[len(given_um) :], ""
    if depth == "tissue" and spacing_um and contents.refractive_index not in (None, index):
        spacing_um, depth = (spacing_um[0] * (contents.refractive_index or 1), *spacing_um[1:]), "optical"
    # A file that knows its own basis keeps it, so that one option for a mixed study never divides twice.
    if depth == "as_stated" or options.depth == "as_stated":
        depth = options.depth or "as_stated"
    check_index_is_used(options.refractive_index, depth)
    source = "user" if given_um else "file" if spacing_um else None
    return Calibration(
        spacing_um, source, depth, index, focus=options.focus, despeckle=contents.despeckle, refused_spacing=refused
    )


def _check_sign(stored: Pixels) -> None:
    if stored.dtype.kind not in "iu" or stored.itemsize > 2:
        return
    rows = stored[len(stored) // 2, ::4]
    other = rows.astype(f"{'u' if stored.dtype.kind == 'i' else 'i'}{stored.itemsize}")
    roughness, other_roughness = (np.square(np.diff(each.astype(np.float32))).sum() for each in (rows, other))
    if roughness > WRAPPED_ROUGHNESS * other_roughness:
        raise InputError(
            f"its values wrap round when they are read as {stored.dtype.name}, and not as {other.dtype.name}; give "
            f"--dtype {other.dtype.name} for a raw file, or else export it again"
        )


def _turned(contents: Contents, options: ReadOptions) -> Contents:
    if options.axes is None:
        return contents
    pixels = contents.pixels.reshape(-1, *contents.pixels.shape[-2:])
    if options.axes == EN_FACE:
        meant = dict(zip(("depth", "frame", "lateral"), AXES, strict=True))
    else:
        names = options.axis_names
        usual = [name for name in contents.order if name != "frame" or len(names) == 3]
        meant = {"frame": "frame", **dict(zip(names, usual, strict=True))}
    if len(pixels) == 1 and meant["depth"] == "frame":
        raise InputError("it holds one plane, so depth cannot run through its planes; add --stack, or check --axes")
    steps = dict(zip(("depth", "lateral", "frame"), contents.spacing_um or (), strict=False))
    spacing_um = stated_spacing(*(steps.get(meant[name], math.nan) for name in ("depth", "lateral", "frame")))
    return replace(contents, pixels=pixels.transpose([AXES.index(meant[name]) for name in AXES]), spacing_um=spacing_um)
