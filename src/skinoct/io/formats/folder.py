"""A folder of frames as one volume."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from skinoct.errors import InputError
from skinoct.io.contents import Colours, Contents, check_size, stated_spacing, with_frame_scales
from skinoct.io.kinds import frames_in, reader_for
from skinoct.io.options import ReadOptions
from skinoct.io.reading import load
from skinoct.values import Pixels, as_frames


def read(path: Path, options: ReadOptions, colours: Colours) -> Contents:
    files, step_um = _without_copies(frames_in(path)), math.nan
    if not files:
        raise InputError("this folder holds no frames; name a scan, or a folder of its frames")
    if all(reader_for(file) == "dicom" for file in files):
        from skinoct.io.formats.dicom import in_series_order

        files, step_um = in_series_order(files)
    first = load(files[0], options, colours)
    rows, columns = first.pixels.shape[-2:]
    check_size(len(files), rows, columns, first.pixels.itemsize)
    pixels = np.empty((len(files), rows, columns), first.pixels.dtype)
    scales, flows, flow_source, refused_flow = [], [], None, ""
    for slot, file in zip(pixels, files, strict=True):
        frame = first if file is files[0] else load(file, options, colours)
        if frame.pixels.size != math.prod(frame.pixels.shape[-2:]):
            raise InputError(f"{file.name} is a volume itself, so this folder is not one; leave out --stack")
        if _likeness(frame) != _likeness(first):
            raise InputError(f"{file.name} differs from {files[0].name} in size, type or spacing; move it out")
        slot[:] = frame.pixels
        scales.append(frame.value_scale)
        flows.append(frame.flow)
        flow_source, refused_flow = flow_source or frame.flow_source, refused_flow or frame.refused_flow
    spacing_um = first.spacing_um
    if spacing_um and step_um > 0:
        spacing_um = stated_spacing(spacing_um[0], spacing_um[1], step_um)
    whole = replace(first, pixels=pixels, format=f"{first.format} frames", spacing_um=spacing_um)
    whole = replace(whole, flow=None, flow_source=flow_source, refused_flow=refused_flow)
    return _with_flows(with_frame_scales(whole, scales), flows)


def _with_flows(whole: Contents, flows: list[Pixels | None]) -> Contents:
    """A colour frame with nothing painted on it has no flow to show. Any other frame without flow has lost its file."""
    if not (known := [flow for flow in flows if flow is not None]):
        return whole
    if len(known) < len(flows) and whole.flow_source != "colour":
        return replace(whole, refused_flow="only some of its frames have flow that can be read; export them again")
    frames = [as_frames(np.zeros_like(known[0]) if flow is None else flow) for flow in flows]
    return replace(whole, flow=np.concatenate(frames))


def _likeness(frame: Contents) -> tuple[object, ...]:
    return frame.pixels.shape[-2:], frame.pixels.dtype, frame.spacing_um, frame.intensity


def _without_copies(files: list[Path]) -> list[Path]:
    """A `7 (1).png` that is the same as the `7.png` beside it would put every later frame out of place."""
    originals = {file: file.with_stem(re.sub(r" \(\d+\)$| - Copy$", "", file.stem)) for file in files}
    return [
        file
        for file, original in originals.items()
        if original == file or original not in originals or original.read_bytes() != file.read_bytes()
    ]
