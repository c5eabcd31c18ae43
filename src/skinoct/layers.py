"""The boundaries found in a scan."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skinoct.errors import InputError

# Arrays of floating-point numbers. NumPy's and OpenCV's stubs do not follow a narrower dtype through arithmetic.
Floats = NDArray[Any]
Depths = Floats

# From the probe downwards.
BOUNDARIES = ("surface", "stratum_corneum", "dej")


class Layers:
    """Boundaries as (frames, width) depths in the scan's own pixels, NaN where they cannot be seen.

    Row r spans the depths [r, r + 1). `stratum_corneum` is that layer's lower edge, and is NaN on thin skin.
    `confidence` maps each boundary's name to an array of the same shape, from 0 to 1. It is 0 where the boundary is
    NaN and, unless given, 1 elsewhere. `landmarks` names the convention that the depths follow.

    Examples
    --------
    >>> layers = Layers(surface=[10.0, 11.0], dej=[34.0, np.nan])
    >>> layers.dej - layers.surface, layers.confidence["dej"]
    (array([[24., nan]]), array([[1., 0.]]))
    """

    def __init__(
        self,
        surface: ArrayLike,
        dej: ArrayLike,
        stratum_corneum: ArrayLike | None = None,
        confidence: Mapping[str, ArrayLike] | None = None,
        landmarks: str = "as_given",
    ) -> None:
        self.surface = _as_frames(surface)
        self.dej = _as_frames(dej)
        self.stratum_corneum = (
            np.full_like(self.surface, np.nan) if stratum_corneum is None else _as_frames(stratum_corneum)
        )
        self.landmarks = landmarks
        if self.surface.ndim != 2 or not self.surface.shape == self.dej.shape == self.stratum_corneum.shape:
            raise InputError("the boundaries must all have one shape, (frames, width)")
        if (np.fmax(self.surface, self.stratum_corneum) > self.dej).any() or (
            self.surface > self.stratum_corneum
        ).any():
            raise InputError("the boundaries cross; from the top they are surface, stratum_corneum, dej")
        self.confidence: dict[str, Floats] = {
            name: np.where(np.isnan(depths), 0.0, _as_frames((confidence or {}).get(name, 1.0)))
            for name, depths in self.boundaries.items()
        }

    @property
    def boundaries(self) -> dict[str, Depths]:
        """Each boundary by name, from the probe downwards."""
        return {name: getattr(self, name) for name in BOUNDARIES}

    def without(self, frames: Sequence[int]) -> "Layers":
        """With nothing seen in `frames`."""
        if not frames:
            return self
        gone = np.isin(np.arange(len(self.surface)), frames)[:, None]
        surface, corneum, dej = (np.where(gone, np.nan, depths) for depths in self.boundaries.values())
        return Layers(surface, dej, corneum, self.confidence, self.landmarks)

    def frame(self, index: int) -> "Layers":
        confidence = {name: values[index] for name, values in self.confidence.items()}
        return Layers(self.surface[index], self.dej[index], self.stratum_corneum[index], confidence, self.landmarks)

    def epidermis_mask(self, rows: int) -> NDArray[np.bool_]:
        """(frames, rows, width): True where a pixel's centre lies between the surface and the DEJ."""
        centres = np.arange(rows)[:, None] + 0.5
        return np.asarray((centres >= self.surface[:, None]) & (centres < self.dej[:, None]))

    def __repr__(self) -> str:
        seen = ", ".join(f"{name} {np.isfinite(depths).mean():.0%}" for name, depths in self.boundaries.items())
        return f"Layers({len(self.surface)} x {self.surface.shape[1]}, seen: {seen})"


def bridged(line: Depths, ends: float | None = None) -> Depths:
    """`line` with its gaps filled by straight lines. Gaps at its ends are level, or else take the value `ends`.

    Examples
    --------
    >>> bridged(np.array([np.nan, 1, np.nan, 3]))
    array([1., 1., 2., 3.])
    """
    known = np.flatnonzero(np.isfinite(line))
    return np.interp(np.arange(line.size), known, line[known], ends, ends) if known.size else line


def _as_frames(values: ArrayLike) -> Floats:
    return np.atleast_2d(np.asarray(values, dtype=float))
