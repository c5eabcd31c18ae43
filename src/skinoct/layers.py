"""The boundaries found in a scan."""

import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skinoct.display import summary_html
from skinoct.errors import InputError
from skinoct.files import naming_the_file, write_whole

# Arrays of floating-point numbers. NumPy's and OpenCV's stubs do not follow a narrower dtype through arithmetic.
Floats = NDArray[Any]
Depths = Floats
Mask = NDArray[np.bool_]
# Thick skin is that of the palm, sole and finger, whose stratum corneum is a layer of its own in OCT.
SkinKind = Literal["thin", "thick"]
Offsets = tuple[float, float, float]

# From the probe downwards.
BOUNDARIES = ("surface", "stratum_corneum", "dej")
NO_OFFSETS = (0.0, 0.0, 0.0)
# Version 1 has no version, kind of skin, reasons or offsets in it. Version 2 does not say if the kind was doubted.
FORMAT_VERSION = 3
NOT_LAYERS = "not a file of layers; name one that Layers.save or `skinoct measure` wrote"


class Layers:
    """Boundaries as (frames, width) depths in the scan's own rows, NaN where they cannot be seen.

    Row r spans the depths [r, r + 1).

    Parameters
    ----------
    surface, dej : array_like
        The skin's surface and the dermal-epidermal junction.
    stratum_corneum : array_like, optional
        That layer's lower edge, which thin skin does not show. It must be given by name.
    confidence : mapping of str to array_like, optional
        For each boundary, from 0 to 1. It is 0 where the boundary is NaN and, unless given, 1 elsewhere.
    landmarks : str
        The name of the convention that the depths follow.
    offsets_um : (float, float, float)
        How far below each physical boundary that convention puts its line, in optical path.
    skin : {"thin", "thick"}, optional
        The kind of skin, if it was decided or declared.
    declined : sequence of str
        For each frame that has a surface and was given nothing under it, the reason.
    skin_doubted : bool
        Whether the model was sure that a declared kind of skin is wrong.

    Examples
    --------
    >>> layers = skinoct.Layers(surface=[10.0, 11.0], dej=[34.0, np.nan])
    >>> layers.epidermis_px, layers.confidence["dej"]
    (array([[24., nan]]), array([[1., 0.]]))
    """

    def __init__(
        self,
        surface: ArrayLike,
        dej: ArrayLike,
        *,
        stratum_corneum: ArrayLike | None = None,
        confidence: Mapping[str, ArrayLike] | None = None,
        landmarks: str = "as_given",
        offsets_um: Offsets = NO_OFFSETS,
        skin: SkinKind | None = None,
        declined: Sequence[str] = (),
        skin_doubted: bool = False,
    ) -> None:
        self.surface, self.dej = _as_frames(surface), _as_frames(dej)
        self.stratum_corneum = np.full_like(self.surface, np.nan)
        if stratum_corneum is not None:
            self.stratum_corneum = _as_frames(stratum_corneum)
        self.landmarks, self.offsets_um, self.skin = landmarks, offsets_um, skin
        self.declined, self.skin_doubted = tuple(declined) or ("",) * len(self.surface), skin_doubted
        if self.surface.ndim != 2 or not self.surface.shape == self.dej.shape == self.stratum_corneum.shape:
            raise InputError("the boundaries must all have one shape, (frames, width)")
        if len(self.declined) != len(self.surface):
            raise InputError("declined must have one text for each frame")
        if ((np.fmax(self.surface, self.stratum_corneum) > self.dej) | (self.surface > self.stratum_corneum)).any():
            raise InputError("the boundaries cross; from the top they are surface, stratum_corneum, dej")
        self.confidence: dict[str, Floats] = {
            name: np.where(np.isnan(depths), 0.0, _as_frames((confidence or {}).get(name, 1.0)))
            for name, depths in self.boundaries.items()
        }

    @property
    def boundaries(self) -> dict[str, Depths]:
        """Each boundary by name, from the probe downwards. `Layers(**layers.boundaries)` has the same lines."""
        return {name: getattr(self, name) for name in BOUNDARIES}

    @property
    def depths(self) -> Depths:
        """A copy of them all, as (boundaries, frames, width)."""
        return np.array(list(self.boundaries.values()))

    @property
    def epidermis_px(self) -> Floats:
        """Rows from the surface to the DEJ in each column, so with the stratum corneum."""
        return self.dej - self.surface

    @property
    def stratum_corneum_px(self) -> Floats:
        """Rows from the surface to the stratum corneum's lower edge in each column."""
        return self.stratum_corneum - self.surface

    def changed(self, depths: Depths | None = None, **parts: Any) -> Layers:
        """A copy with other `depths`, as (boundaries, frames, width), or other arguments of the constructor."""
        lines = self.boundaries if depths is None else dict(zip(BOUNDARIES, depths, strict=True))
        return Layers(**vars(self) | lines | parts)

    def without(self, frames: Sequence[int]) -> Layers:
        """With nothing seen in `frames`."""
        if not frames:
            return self
        return self.changed(np.where(np.isin(np.arange(len(self.surface)), frames)[:, None], np.nan, self.depths))

    def within(self, inside: Mask | None) -> Layers:
        """A copy with nothing seen outside these A-scans, which are marked as (frames, width). None keeps them all."""
        return self if inside is None else self.changed(np.where(inside, self.depths, np.nan))

    def frame(self, index: int) -> Layers:
        """The boundaries of one frame."""
        if not -len(self.surface) <= index < len(self.surface):
            raise InputError(f"there is no frame {index}; the layers have {len(self.surface)}, counted from 0")
        lines = {name: depths[index] for name, depths in self.boundaries.items()}
        confidence = {name: values[index] for name, values in self.confidence.items()}
        return self.changed(**lines, confidence=confidence, declined=[self.declined[index]])

    @classmethod
    def stacked(cls, frames: Sequence[Layers]) -> Layers:
        """The layers of several frames as one, with the landmarks and the kind of skin of the first."""
        confidence = {name: np.vstack([frame.confidence[name] for frame in frames]) for name in BOUNDARIES}
        declined = [reason for frame in frames for reason in frame.declined]
        depths = np.concatenate([frame.depths for frame in frames], axis=1)
        return frames[0].changed(depths, confidence=confidence, declined=declined)

    def with_frames(self, frames: Mapping[int, Layers]) -> Layers:
        """A copy in which each of `frames` has the boundaries of the one frame that is given for it."""
        depths, declined = self.depths, list(self.declined)
        confidence = {name: values.copy() for name, values in self.confidence.items()}
        for index, lines in frames.items():
            depths[:, index], declined[index] = lines.depths[:, 0], lines.declined[0]
            for name, values in confidence.items():
                values[index] = lines.confidence[name][0]
        return self.changed(depths, confidence=confidence, declined=declined)

    def epidermis_mask(self, rows: int) -> NDArray[np.bool_]:
        """(frames, rows, width): True where a pixel's centre lies between the surface and the DEJ."""
        return mask_between(self.surface, self.dej, rows)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .npz file, which `Layers.load` and NumPy both open.

        Parameters
        ----------
        path : str or Path
            The file to write.

        Examples
        --------
        >>> skinoct.Layers([10.0], [34.0]).save("arm.npz")
        >>> np.load("arm.npz")["dej"]
        array([[34.]], dtype=float32)
        """
        write_whole(Path(path), self.to_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Layers:
        """Open what `save` wrote, or a results folder's boundaries.npz.

        Parameters
        ----------
        path : str or Path
            The file.

        Returns
        -------
        Layers
            Depths come back in single precision.

        Examples
        --------
        >>> skinoct.Layers([10.0], [34.0], skin="thin").save("arm.npz")
        >>> skinoct.Layers.load("arm.npz").skin
        'thin'
        """
        with naming_the_file(Path(path)):
            return cls.from_bytes(Path(path).read_bytes())

    def to_bytes(self) -> bytes:
        """The content of its .npz file."""
        arrays: dict[str, Any] = {name: depths.astype(np.float32) for name, depths in self.boundaries.items()}
        arrays |= {f"{name}_confidence": values.astype(np.float16) for name, values in self.confidence.items()}
        arrays |= {"landmarks": self.landmarks, "offsets_um": self.offsets_um, "skin": self.skin or ""}
        arrays |= {"declined": self.declined, "skin_doubted": self.skin_doubted}
        content = io.BytesIO()
        np.savez(content, format_version=FORMAT_VERSION, **arrays)
        return content.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, offsets_um: Offsets = NO_OFFSETS) -> Layers:
        """`offsets_um` is for a file of version 1, which has none."""
        if not content.startswith(b"PK"):
            raise InputError(NOT_LAYERS)
        with np.load(io.BytesIO(content)) as arrays:
            if (version := arrays.get("format_version", 1)) > FORMAT_VERSION:
                raise InputError("written by a newer skinoct; upgrade skinoct")
            if "dej_confidence" not in arrays:
                raise InputError(NOT_LAYERS)
            about: dict[str, Any] = {"offsets_um": offsets_um}
            if version > 1:
                about = {name: tuple(arrays[name].tolist()) for name in ("offsets_um", "declined")}
                about["skin"] = str(arrays["skin"]) or None
                about["skin_doubted"] = bool(arrays.get("skin_doubted", False))
            confidence = {name: arrays[f"{name}_confidence"] for name in BOUNDARIES}
            lines = {name: arrays[name] for name in BOUNDARIES}
            return cls(**lines, confidence=confidence, landmarks=str(arrays["landmarks"]), **about)

    def __repr__(self) -> str:
        seen = ", ".join(f"{name} {np.isfinite(depths).mean():.0%}" for name, depths in self.boundaries.items())
        return f"Layers({len(self.surface)} x {self.surface.shape[1]}, seen: {seen})"

    def _repr_html_(self) -> str:
        facts = {"size": "{} frames x {} columns".format(*self.surface.shape), "skin": self.skin or "not decided"}
        for name, depths in self.boundaries.items():
            if (seen := np.isfinite(depths)).any():
                facts[name] = f"in {seen.mean():.0%} of the columns, at row {depths[seen].mean():.1f} on average"
        if reasons := dict.fromkeys(filter(None, self.declined)):
            facts["declined"] = "; ".join(reasons)
        return summary_html("Layers", facts | {"landmarks": self.landmarks})


def check_layers(given: object, shape: tuple[int, ...]) -> None:
    """That `given` is the layers of a scan of this shape."""
    if not isinstance(given, Layers):
        raise InputError(f"Layers are needed, not {type(given).__name__}; get them from skinoct.segment(scan)")
    if given.surface.shape != shape[::2]:
        raise InputError(f"the layers are {given.surface.shape} but the scan's (frames, width) is {shape[::2]}")


def mask_between(upper: Depths, lower: Depths, rows: int) -> NDArray[np.bool_]:
    """True where a pixel's centre lies between two lines. Its rows are the axis before the last."""
    # Whole numbers are compared several times as fast. A line that is NaN leaves its column empty.
    known, row = ~np.isnan(upper + lower), np.arange(rows, dtype=np.int32)[:, None]
    first, end = (np.where(known, np.ceil(line - 0.5), 0).clip(0, rows).astype(np.int32) for line in (upper, lower))
    return np.asarray((row >= first[..., None, :]) & (row < end[..., None, :]))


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


def span_around(inside: NDArray[np.bool_], columns: NDArray[np.int_] | int) -> NDArray[np.bool_]:
    """The unbroken runs of `inside` that hold one of `columns`.

    Examples
    --------
    >>> span_around(np.array([1, 0, 1, 1, 0, 1], bool), 3).astype(int)
    array([0, 0, 1, 1, 0, 0])
    """
    runs = np.where(inside, np.cumsum(~inside), -1)
    return inside & np.isin(runs, runs[columns])
