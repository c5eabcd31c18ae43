"""A scan's pixels and the calibration that travels with them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from skinoct.calibration import (
    DEFAULT_REFRACTIVE_INDEX,
    FLOW_SOURCES,
    Calibration,
    DepthBasis,
    FocusLike,
    Intensity,
    as_focus,
    as_spacing,
    check_choice,
    check_index_is_used,
)
from skinoct.display import as_grey, jpeg_uri, summary_html
from skinoct.errors import InputError
from skinoct.frames import framewise
from skinoct.values import Pixels, ValueScale, as_db_range, as_flow, as_frames, check_is_db, extremes, squared

DEPTH_MEANINGS = {
    "as_stated": "as stated: nothing is rescaled (see --depth)",
    "optical": "optical: thickness is divided by {index:g}",
    "tissue": "tissue: surface heights are multiplied by {index:g}",
}
LEAST_FIELD_UM = (150.0, 250.0)
PREVIEW_WIDTH = 640
EVERYTHING = slice(None)


class Scan:
    """OCT pixels as (frames, depth, width), with their calibration.

    Parameters
    ----------
    pixels : array_like
        One B-scan (depth, width) or a volume (frames, depth, width), the probe at row 0. It is never written to, and
        is copied only to turn amplitude into intensity, or whole numbers into dB.
    spacing_um : sequence of float, optional
        (depth, lateral) or (depth, lateral, frame). There is no default.
    depth : {"as_stated", "optical", "tissue"}
        Whether the depth step is to be used as it is, is optical path, or is already corrected for tissue.
    refractive_index : float, optional
        Of the skin; 1.4 unless given. It needs a `depth` of optical or tissue.
    intensity : {"db", "linear", "amplitude", "display"}, optional
        What the numbers are. dB is 10 log10 of the intensity, and display is grey on an unknown scale.
    db_range : (float, float), optional
        For whole numbers on a dB scale: the dB of the type's lowest and highest value.
    focus : Focus or "flat", optional
        The scanner's focus and roll-off. Without it, attenuation is called apparent.
    flow : array_like, optional
        Blood flow, of the same shape as `pixels`, on any scale that rises with flow. `scan.flow` is None without it.
    spacing_source : str
        Who gave the spacing, for the tables.

    Examples
    --------
    >>> scan = skinoct.Scan(np.zeros((460, 1355), np.uint16), spacing_um=(4.2, 4.4), depth="optical")
    >>> scan.pixels.shape, round(scan.calibration.tissue_step_um, 3)
    ((1, 460, 1355), 3.0)
    >>> np.asarray(skinoct.Scan(np.uint8([[0, 255]]), db_range=(-10, 50))).round()
    array([[[-10.,  50.]]], dtype=float32)
    """

    def __init__(
        self,
        pixels: ArrayLike,
        spacing_um: Sequence[float] | None = None,
        *,
        depth: DepthBasis = "as_stated",
        refractive_index: float | None = None,
        intensity: Intensity | None = None,
        db_range: tuple[float, float] | None = None,
        focus: FocusLike | None = None,
        flow: ArrayLike | None = None,
        spacing_source: str = "user",
    ) -> None:
        if isinstance(pixels, Scan):
            raise InputError("this is a Scan already; to give it another calibration, pass its pixels: scan.pixels")
        array = as_frames(pixels)
        self.flow = None if flow is None else as_flow(flow, array.shape)
        geometry = Calibration(
            None if spacing_um is None else as_spacing(spacing_um),
            None if spacing_um is None else spacing_source,
            depth,
            DEFAULT_REFRACTIVE_INDEX if refractive_index is None else refractive_index,
            focus=as_focus(focus),
            db_range=(ends := as_db_range(db_range, intensity)),
            flow=None if flow is None else "array",
        )
        check_index_is_used(refractive_index, depth)
        check_choice("intensity", intensity, (None, *get_args(Intensity)))
        if intensity == "db" and not ends:
            check_is_db(array)
        scale = ValueScale.spanning(ends, array.dtype) if ends else None
        self.pixels, self.calibration = with_values(array, geometry, "db" if ends else intensity, scale)

    @classmethod
    def of(cls, pixels: ArrayLike, calibration: Calibration, flow: ArrayLike | None = None) -> Scan:
        """From pixels that are already on the scale that `calibration` names. It has flow only if that is given."""
        scan = cls(pixels, flow=flow)
        scan.calibration = replace(calibration, flow=None if flow is None else calibration.flow or "array")
        return scan

    @property
    def spacing_um(self) -> tuple[float, ...] | None:
        """(depth, lateral[, frame]) as given, or None when unknown."""
        return self.calibration.spacing_um

    @property
    def field_um(self) -> Pixels:
        """A frame's optical depth and its width, with an assumed spacing if none is known."""
        return np.multiply(self.pixels.shape[1:], self.calibration.working_step_um)

    def is_large_enough(self) -> bool:
        """Whether a frame has enough in it to tell skin by."""
        return bool((self.field_um >= LEAST_FIELD_UM).all())

    def frame(self, index: int) -> Scan:
        """A copy of one B-scan, with the same calibration."""
        check_frame(index, len(self.pixels))
        flow = None if self.flow is None else self.flow[index].copy()
        return Scan.of(self.pixels[index].copy(), self.calibration, flow)

    def crop(self, frames: slice = EVERYTHING, rows: slice = EVERYTHING, columns: slice = EVERYTHING) -> Scan:
        """A part of the scan, with its calibration. `scan[frames, rows, columns]` does the same.

        Parameters
        ----------
        frames, rows, columns : slice
            What to keep. A step widens the spacing, and the focus stays where it was in the skin.

        Returns
        -------
        Scan
            A view of the same pixels and flow.

        Examples
        --------
        >>> scan = skinoct.Scan(np.zeros((9, 400, 800)), (4, 5, 50), focus=skinoct.Focus(600, 250))
        >>> part = scan[::3, 100:, ::2]
        >>> part.pixels.shape, part.spacing_um, part.calibration.focus.depth_um
        ((3, 300, 400), (4.0, 10.0, 150.0), 200.0)
        """
        parts, calibration = (frames, rows, columns), self.calibration
        if not all(isinstance(part, slice) for part in parts):
            raise InputError("crop a scan with slices, as in scan[:, 100:300, :500]")
        by_frame, by_row, by_column = (range(size)[part] for size, part in zip(self.pixels.shape, parts, strict=True))
        if by_row.step < 0:
            raise InputError("the rows cannot be reversed; the probe must stay at row 0")
        if calibration.spacing_um:
            factors = by_row.step, abs(by_column.step), abs(by_frame.step)
            spacing_um = tuple(step * factor for step, factor in zip(calibration.spacing_um, factors, strict=False))
            calibration = replace(calibration, spacing_um=spacing_um)
        if (focus := calibration.focus) and str(focus) != "flat":
            moved_um = (by_row.start + (1 - by_row.step) / 2) * self.calibration.working_step_um[0]
            calibration = replace(calibration, focus=replace(focus, depth_um=focus.depth_um - moved_um))
        return Scan.of(self.pixels[parts], calibration, None if self.flow is None else self.flow[parts])

    def __getitem__(self, parts: int | slice | tuple[int | slice, ...]) -> Scan:
        first, *others = parts if isinstance(parts, tuple) else (parts,)
        if isinstance(first, int | np.integer):
            check_frame(int(first), len(self.pixels))
            first = slice(first, first + 1 or None)
        if len(others) > 2:
            raise InputError("a scan has three axes: frames, rows and columns")
        return self.crop(first, *others)  # type: ignore[arg-type]  # crop says what is wrong with a number

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Pixels:
        return np.array(self.pixels, dtype, copy=copy)

    def describe(self) -> dict[str, str]:
        """Its size and calibration, in words."""
        frames, rows, columns = self.pixels.shape
        calibration = self.calibration
        spacing = "unknown, so results will be in pixels only"
        if calibration.refused_spacing:
            spacing = f"the file's cannot be used: {calibration.refused_spacing}"
        if self.spacing_um:
            steps = zip(self.spacing_um, ("in depth", "across", "between frames"), strict=False)
            spacing = ", ".join(f"{step:g} µm {axis}" for step, axis in steps)
            spacing += f" (from the {calibration.spacing_source})"
        low, high = extremes(self.pixels)
        counted = "1 frame" if frames == 1 else f"{frames} frames"
        facts = {
            "pixels": f"{counted} of {rows} rows x {columns} columns, {self.pixels.dtype.name}",
            "values": f"{low:g} to {high:g}, scale {calibration.intensity or 'unknown'}",
            "spacing": spacing,
            "depth": DEPTH_MEANINGS[calibration.depth].format(index=calibration.refractive_index),
        }
        if calibration.flow:
            facts["flow"] = f"from {FLOW_SOURCES[calibration.flow]}"
        elif calibration.refused_flow:
            facts["flow"] = f"cannot be used: {calibration.refused_flow}"
        return facts

    def __repr__(self) -> str:
        size, flow = " x ".join(map(str, self.pixels.shape)), "" if self.flow is None else " with flow"
        return f"Scan({size} {self.pixels.dtype}{flow}, spacing_um={self.spacing_um})"

    def _repr_html_(self) -> str:
        depth_um, width_um = self.field_um
        height = int(np.clip(PREVIEW_WIDTH * depth_um / width_um, 1, PREVIEW_WIDTH))
        picture = jpeg_uri(as_grey(self.pixels[len(self.pixels) // 2], self.calibration), PREVIEW_WIDTH, height)
        return f'{summary_html("Scan", self.describe())}<img src="{picture}" alt="The middle frame">'


def with_values(
    stored: Pixels, geometry: Calibration, intensity: Intensity | None, scale: ValueScale | None
) -> tuple[Pixels, Calibration]:
    """The one place where stored numbers become values: dB, intensity or grey."""
    pixels = framewise(scale.applied, stored) if scale else stored
    if intensity == "amplitude":
        return framewise(squared, pixels), replace(geometry, intensity="linear", squared=True)
    db_scale = (scale.step, scale.offset) if scale and intensity == "db" else None
    return pixels, replace(geometry, intensity=intensity, db_scale=db_scale)


def in_memory(scan: Scan) -> Scan:
    """With arrays in place of any streamed frames."""
    return Scan.of(np.asarray(scan.pixels), scan.calibration, None if scan.flow is None else np.asarray(scan.flow))


def check_scan(given: object) -> None:
    if not isinstance(given, Scan):
        raise InputError(
            f"a Scan is needed, not {type(given).__name__}; make one with skinoct.read(path) or "
            "skinoct.Scan(array, spacing_um)"
        )


def check_frame(index: int, frames: int) -> None:
    if not isinstance(index, int | np.integer) or not -frames <= index < frames:
        raise InputError(f"there is no frame {index}; the scan has {frames}, counted from 0")
