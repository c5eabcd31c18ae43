"""Labels painted as pictures: a filled epidermis, a class for each layer, or drawn lines."""

import importlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skinoct.errors import InputError
from skinoct.io.kinds import READERS, extension
from skinoct.io.labels.shapes import Image, check_same_size, unlabelled
from skinoct.io.reading import load
from skinoct.layers import BOUNDARIES, Depths
from skinoct.values import Pixels

MAX_CLASSES = 4
# Painted lines are thinner than this many rows, and an epidermis is thicker.
THICKEST_LINE = 6


def load_mask(path: Path, image: Image) -> Pixels:
    """A number for each class, as (frames, depth, width), running the way that its image does."""
    pixels = np.asarray(load(path, colours=as_classes).pixels)
    pixels = _aligned(pixels.reshape(-1, *pixels.shape[-2:]), _directions(path), _directions(image.file))
    check_same_size(pixels.shape, image.shape)
    return pixels


def _directions(path: Path | None) -> Pixels | None:
    reader = path and READERS.get(extension(path).lower())
    if reader not in ("nifti", "nrrd"):
        return None
    axes = importlib.import_module(f"skinoct.io.formats.{reader}").directions(path)
    if axes is None:
        return None
    axes = np.c_[axes, np.cross(*axes.T)] if axes.shape[1] == 2 else axes
    return axes / np.linalg.norm(axes, axis=0)


def _aligned(pixels: Pixels, own: Pixels | None, images: Pixels | None) -> Pixels:
    """Editors may save a mask with its axes in another order or direction than its image's, and say so."""
    if own is None:
        return pixels
    if images is None:
        # With nothing to compare it with, only the two forms that libraries write by default are sure.
        if not any(np.allclose(own[:2, :2], sign * np.eye(2), atol=0.01) for sign in (1, -1)):
            raise InputError("its header says that it is mirrored or turned, and its image has none; save it unturned")
        return pixels
    turn = images.T @ own
    if not np.allclose(turn, turn.round(), atol=0.01):
        raise InputError("it lies at an angle to its image; resample it onto the image's grid")
    sources = np.abs(turn).argmax(axis=1)
    return np.flip(pixels.T.transpose(sources), tuple(np.flatnonzero(turn.sum(axis=1) < 0))).T


def read(path: Path, image: Image, boundary: str | None) -> Depths:
    pixels, depths = load_mask(path, image), unlabelled(image.shape)
    for frame, picture in enumerate(pixels):
        for name, line in _lines(picture, boundary).items():
            depths[BOUNDARIES.index(name), frame] = line
    return depths


def as_classes(samples: Pixels) -> Pixels:
    """A number for each colour; transparent is black."""
    opaque = samples[..., -1:] > 0 if samples.shape[-1] in (2, 4) else True
    colour = (samples[..., : 3 if samples.shape[-1] > 2 else 1] + np.int64(1)) * opaque
    return colour @ np.array([1009, 1013, 1019][: colour.shape[-1]])


def _lines(picture: Pixels, boundary: str | None) -> dict[str, Depths]:
    values = np.unique(picture)
    if len(values) > MAX_CLASSES:
        level = (picture - values[0]) / (values[-1] - values[0])
        if np.mean((level > 0.15) & (level < 0.85)) > 0.03:
            raise InputError("it has too many grey levels for a mask; check that it is not the scan itself")
        picture, values = level > 0.5, np.array([False, True])  # soft edges, or JPEG's ringing
    if len(values) == 1:
        return {}
    air = max(values, key=lambda value: np.count_nonzero(picture[0] == value))
    painted = sorted((picture == value for value in values if value != air), key=lambda mask: mask.nonzero()[0].mean())
    if boundary:
        return {boundary: _drawn_lines(picture != air, 1)[0]}
    if _run_length(picture != air) < THICKEST_LINE:
        count = len(painted) if len(painted) > 1 else 2
        lines = _drawn_lines(picture != air, count)
        if np.isfinite(lines).all(axis=0).sum() < 0.5 * (picture != air).any(axis=0).sum():
            raise InputError("it holds one line; put it under the manifest's column surface or dej instead of mask")
        return dict(zip(BOUNDARIES if count == 3 else ("surface", "dej"), lines, strict=True))
    return _layer_edges(painted)


def _layer_edges(painted: list[NDArray[np.bool_]]) -> dict[str, Depths]:
    """`painted` holds the classes below the air, from the top. The one that reaches the bottom is the dermis."""
    has_dermis = painted[-1][-1].sum() > 0.5 * painted[-1].any(axis=0).sum()
    if len(painted) == 1 and has_dermis:
        top = painted[0].argmax(axis=0)
        return {"surface": np.where(top > 0, top, np.nan)}
    if len(painted) > 1 and not has_dermis:
        raise InputError("cannot tell which class is the epidermis; paint it alone, or paint the dermis to the bottom")
    layers = painted[:-1] if has_dermis else painted
    surface, dej = _edges(np.any(layers, axis=0))
    return {"surface": surface, "dej": dej} | ({"stratum_corneum": _edges(layers[0])[1]} if len(layers) == 2 else {})


def _edges(mask: NDArray[np.bool_]) -> Depths:
    """Top and bottom of each column. One that is empty, broken, or runs up to the first row is unlabelled."""
    top, bottom = mask.argmax(axis=0), len(mask) - mask[::-1].argmax(axis=0)
    return np.where((top > 0) & (mask.sum(axis=0) == bottom - top), [top, bottom], np.nan)


def _run_starts(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.diff(mask.astype(np.int8), axis=0, prepend=0) == 1


def _run_length(mask: NDArray[np.bool_]) -> float:
    return float(mask.sum() / _run_starts(mask).sum())


def _drawn_lines(mask: NDArray[np.bool_], count: int) -> Depths:
    """The middle of each stroke, in the columns that are crossed by exactly `count` strokes."""
    stroke = _run_starts(mask).cumsum(axis=0)
    centres = np.arange(len(mask))[:, None] + 0.5
    strokes = [mask & (stroke == index + 1) for index in range(count)]
    middles = [(each * centres).sum(axis=0) / np.maximum(each.sum(axis=0), 1) for each in strokes]
    return np.where(stroke[-1] == count, middles, np.nan)
