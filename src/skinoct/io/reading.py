"""From a file to a Scan, with what the user says taking the place of what the file does."""

import importlib
import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skinoct.calibration import (
    DEFAULT_REFRACTIVE_INDEX,
    Calibration,
    DepthBasis,
    FlowSource,
    FocusLike,
    Intensity,
    check_index_is_used,
    spacing_problem,
)
from skinoct.errors import InputError, ReadError, SkinoctWarning
from skinoct.files import naming_the_file
from skinoct.frames import framewise
from skinoct.io.colour import painted_flow, structure_and_red, structure_channel
from skinoct.io.contents import AXES, Colours, Contents, stated_spacing
from skinoct.io.kinds import READERS, flow_file, reader_for, structure_twin
from skinoct.io.options import EN_FACE, ReadOptions
from skinoct.scan import Scan, in_memory, with_values
from skinoct.values import Pixels, ValueScale, as_frames, check_is_db

AS_IT_IS = ReadOptions()
# A depth step that the user gives is on the file's own basis if it is this close to the file's.
SAME_STEP = 0.15
# Numbers that are read with the wrong sign wrap round in the middle of the scale, which makes the picture rougher.
WRAPPED_ROUGHNESS = 1.15
# The scanner paints flow in these. Red in any other kind of picture was more likely drawn there.
PAINTED_WITH_FLOW = ("dicom", "tiff")
# The two files of one scan state its steps alike, to within their rounding.
SAME_SPACING = 0.01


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
    repeats: int | None = None,
    flow: str | os.PathLike[str] | None = None,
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
    repeats : int, optional
        The number of B-scans that were taken at each place, one after another. Each run becomes one frame, with flow.
        The frame step is that between places.
    flow : str or Path, optional
        A file of blood flow, of the same shape. The flow in a colour DICOM or TIFF, in a Thorlabs file, or in the
        `_D.dcm` beside an `_S.dcm` is read without it.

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
    if not isinstance(flow, str | os.PathLike | None):
        raise InputError(f"flow must be a path, not {type(flow).__name__}; for an array, use skinoct.Scan(flow=array)")
    # ReadOptions checks each, and makes tuples of sequences.
    given: dict[str, Any] = {"spacing_um": spacing_um, "focus": focus, "shape": shape}
    options = ReadOptions(
        **given,
        depth=depth,
        refractive_index=refractive_index,
        intensity=intensity,
        db_range=db_range,
        axes=axes,
        dtype=dtype,
        variable=variable,
        repeats=repeats,
        flow=str(Path(flow).absolute()) if flow else None,
    )
    scan = in_memory(read_as(Path(path), options))
    if refused := scan.calibration.refused_flow:
        warnings.warn(f"{path}: it is read without its flow, since {refused}", SkinoctWarning, stacklevel=2)
    return scan


def read_as(path: Path, options: ReadOptions) -> Scan:
    """A long volume may be streamed, as `skinoct.frames` describes."""
    contents = load(path, options)
    with naming_the_file(path):
        return calibrated(contents, options)


def load(path: Path, options: ReadOptions = AS_IT_IS, colours: Colours = structure_channel) -> Contents:
    """A scan's numbers and calibration as its files state them. `colours` makes one of each pixel's colour samples."""
    with naming_the_file(path):
        if structure := structure_twin(path):
            raise InputError(f"it holds blood flow, not structure; measure {structure.name}")
        contents = _contents(path, replace(options, flow=None), colours)
        other = flow_file(path, options.flow)
        return _with_flow_from(other, contents, options) if other else contents


def _with_flow_from(path: Path, contents: Contents, options: ReadOptions) -> Contents:
    """A file that the user named must serve. One that only lay beside the scan never costs it its structure."""
    try:
        other = _contents(path, replace(options, flow=None), structure_channel)
    except ReadError:
        if options.flow:
            raise
        return replace(contents, refused_flow="its flow file cannot be read; copy or export it again")
    flow = framewise(other.value_scale.applied, other.pixels) if other.value_scale else other.pixels
    flow = flow if other.flow is None else other.flow
    sizes = [" x ".join(map(str, as_frames(each).shape)) for each in (flow, contents.pixels)]
    steps = zip((other.spacing_um or ())[:2], contents.spacing_um or (), strict=False)
    if sizes[0] != sizes[1]:
        problem = f"its flow has {sizes[0]} pixels and its structure {sizes[1]}"
    elif not all(math.isclose(*pair, rel_tol=SAME_SPACING) for pair in steps):
        problem = "its flow and its structure state different spacings"
    elif all(map(np.array_equal, as_frames(flow), as_frames(contents.pixels), strict=False)):
        problem = "its flow file is a copy of its structure"
    else:
        source: FlowSource = "colour" if other.flow_source == "colour" else "file"
        return replace(contents, flow=as_frames(flow), flow_source=source, refused_flow="")
    if options.flow:
        raise InputError(f"{problem}; check that {path.name} is this scan's flow")
    return replace(contents, refused_flow=f"{problem}; export the pair again")


def _contents(path: Path, options: ReadOptions, colours: Colours) -> Contents:
    with naming_the_file(path):
        if not (reader := "folder" if path.is_dir() else reader_for(path)):
            raise InputError(f"it is not a kind of file that skinoct reads; export it as one of {' '.join(READERS)}")
        if colours is structure_channel and reader in PAINTED_WITH_FLOW:
            colours = structure_and_red
        contents: Contents = importlib.import_module(f"skinoct.io.formats.{reader}").read(path, options, colours)
        if colours is structure_and_red and contents.from_colour:
            pixels, flow = painted_flow(contents.pixels)
            contents = replace(contents, pixels=pixels, flow=flow, flow_source="colour")
        if not contents.pixels.size or contents.pixels.dtype.kind not in "buif":
            raise InputError("it holds no real-valued pixels; export the processed intensity image")
    return contents


def calibrated(contents: Contents, options: ReadOptions) -> Scan:
    contents = _turned(contents, options)
    stored = as_frames(contents.pixels)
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
    geometry = replace(geometry, flow=contents.flow_source)
    geometry = replace(geometry, refused_flow=contents.refused_flow) if contents.flow is None else geometry
    scan = Scan.of(*with_values(stored, geometry, intensity, scale), contents.flow)
    if (options.repeats or 1) == 1:
        return scan
    if scan.flow is not None:
        raise InputError("it comes with flow of its own, so its frames are not repeats; leave out --repeats")
    from skinoct.io.repeats import from_repeats

    return from_repeats(scan, options.repeats or 1)


def _geometry(contents: Contents, options: ReadOptions) -> Calibration:
    spacing_um, depth = contents.spacing_um, contents.depth
    if refused := spacing_problem((spacing_um or ())[:2]):
        spacing_um = None
    elif spacing_um and spacing_problem(spacing_um):
        spacing_um = spacing_um[:2]
    given_um = options.spacing_um or (None if spacing_um else options.missing_spacing_um)
    replaced_um = spacing_um if given_um else None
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
        spacing_um,
        source,
        depth,
        index,
        focus=options.focus,
        despeckle=contents.despeckle,
        refused_spacing=refused,
        replaced_spacing_um=replaced_um,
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
    pixels = as_frames(contents.pixels)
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
    order = [AXES.index(meant[name]) for name in AXES]
    flow = None if contents.flow is None else _transposed(as_frames(contents.flow), order)
    return replace(contents, pixels=_transposed(pixels, order), flow=flow, spacing_um=spacing_um)


def _transposed(pixels: Pixels, order: Sequence[int]) -> Pixels:
    """Frames that are cut across the stored ones cannot be streamed."""
    if order[0] != 0:
        return np.asarray(pixels).transpose(order)
    return pixels if order[1] == 1 else framewise(lambda frames: frames.swapaxes(-1, -2), pixels)
