"""Drawn lines and outlines to a depth in each column. Points are (x, y), with (0, 0) the image's top left corner."""

import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skinoct.errors import InputError, SkinoctWarning
from skinoct.layers import BOUNDARIES, Depths, Floats

Shape = tuple[int, ...]  # a scan's (frames, depth, width)

# What people call each thing. "SC" alone is left out: the CNN-GS-skin paper means the surface by it, and others do not.
LINE_NAMES = {
    "dej": r"dej|junction|bottom|lower|basal",
    "surface": r"surface|top|upper|air|entrance",
    "stratum_corneum": r"corneum",
}
AREA_EDGES = {r"corneum|\bsc\b": ("surface", "stratum_corneum"), r"epiderm": ("surface", "dej")}


@dataclass(frozen=True)
class Image:
    """What a label was drawn on. Its `file` says which way a mask must run, and what an ROI's position means."""

    shape: Shape
    file: Path | None = None


@dataclass(frozen=True)
class Drawing:
    name: str
    frame: int
    points: Floats
    closed: bool


def say_unused(path: Path, names: Sequence[str], why: str) -> None:
    if names:
        listed = ", ".join(map(repr, names[:10])) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
        warnings.warn(f"{path}: {listed} not used: {why}", SkinoctWarning, stacklevel=2)


def unlabelled(shape: Shape) -> Depths:
    return np.full((len(BOUNDARIES), shape[0], shape[2]), np.nan)


def check_same_size(found: Shape, wanted: Shape) -> None:
    if tuple(found) != tuple(wanted):
        sizes = (" x ".join(map(str, each[len(each) == 3 and found[0] == wanted[0] :])) for each in (found, wanted))
        raise InputError("the label is {} but its image is {}; label the image at its own size".format(*sizes))


def ellipse(left: float, top: float, right: float, bottom: float) -> Floats:
    turn = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    return np.column_stack(
        [left + (right - left) * (1 + np.cos(turn)) / 2, top + (bottom - top) * (1 + np.sin(turn)) / 2]
    )


def from_drawings(path: Path, drawings: Iterable[Drawing], shape: Shape, boundary: str | None) -> Depths:
    """Names are taken at their word. Without them, an outline is the epidermis, and lines go by their order."""
    depths, drawings = unlabelled(shape), list(drawings)
    for drawing in drawings:
        if not 0 <= drawing.frame < shape[0]:
            raise InputError(f"it labels frame {drawing.frame + 1}, but its image has {shape[0]}")
        # A pen overshoots the side of a picture a little; a label of a larger picture does so by much.
        if drawing.points[:, 0].max() > 1.05 * shape[2] + 2:
            raise InputError(f"it reaches column {drawing.points[:, 0].max():.0f}, but its image has {shape[2]}")
    for frame in {drawing.frame for drawing in drawings}:
        lines, unused = _named_lines([each for each in drawings if each.frame == frame], shape[2], boundary)
        say_unused(path, unused, "the name is not that of a boundary or a layer")
        for name, line in lines:
            slot = depths[BOUNDARIES.index(name), frame]
            slot[:] = (np.fmax if name != "surface" else np.fmin)(slot, line)
    return depths


def _named_lines(
    drawings: list[Drawing], width: int, boundary: str | None
) -> tuple[list[tuple[str, Depths]], list[str]]:
    """Each boundary's pieces, and the names of the drawings that are none of them."""
    named: list[tuple[str, Depths]] = []
    lines, areas, line_names, area_names = [], [], [], []
    for drawing in drawings:
        edges = crossings(drawing.points, drawing.closed, width)
        name = re.sub(r"[\W_]+", " ", drawing.name.casefold())
        if drawing.closed:
            pair = next((pair for pattern, pair in AREA_EDGES.items() if re.search(pattern, name)), None)
            if pair:
                named += zip(pair, edges, strict=True)
            else:
                areas.append(edges)
                area_names.append(drawing.name)
        elif known := boundary or next((key for key in LINE_NAMES if re.search(LINE_NAMES[key], name)), None):
            named.append((known, edges.mean(axis=0)))
        else:
            lines.append(edges.mean(axis=0))
            line_names.append(drawing.name)
    if {"surface", "dej"} <= {name for name, _ in named}:
        return named, line_names + area_names
    order = {2: ("surface", "dej"), 3: BOUNDARIES}.get(len(lines))
    if order and not named and np.isfinite(np.sum(lines, axis=0)).any():
        shared = np.isfinite(np.sum(lines, axis=0))
        return list(zip(order, sorted(lines, key=lambda line: line[shared].mean()), strict=True)), area_names
    if areas and not (named or lines) and np.isfinite(areas)[:, 0].sum(axis=0).max() == 1:
        return [line for edges in areas for line in zip(("surface", "dej"), edges, strict=True)], []
    if lines or not named:
        raise InputError("cannot tell which shape is which; name lines 'surface' and 'dej', or an outline 'epidermis'")
    return named, area_names


def crossings(points: Floats, closed: bool, width: int) -> Depths:
    """(2, width): the highest and lowest depth at which the drawing crosses the middle of each column.

    Examples
    --------
    >>> crossings(np.array([[1, 10], [3, 10], [3, 34], [1, 30]]), closed=True, width=4)
    array([[nan, 10., 10., nan],
           [nan, 31., 33., nan]])
    """
    edges = np.full((2, width), np.nan)
    path = np.vstack([points, points[:1]]) if closed else points
    for start, end in zip(path[:-1].tolist(), path[1:].tolist(), strict=True):
        (x0, y0), (x1, y1) = sorted((start, end))
        columns = np.arange(max(np.ceil(x0 - 0.5), 0), min(np.floor(x1 - 0.5) + 1, width), dtype=int)
        crossed = np.interp(columns + 0.5, (x0, x1), (y0, y1))
        edges[:, columns] = np.fmin(edges[0, columns], crossed), np.fmax(edges[1, columns], crossed)
    return edges
