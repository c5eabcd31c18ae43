"""Scan to Layers: what is common to every method, on either side of its own tracing."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from skinoct.layers import BOUNDARIES, Depths, Floats, Layers
from skinoct.limits import check_field, check_spacing, is_large_enough
from skinoct.scan import Scan
from skinoct.segmentation.anchors import Anchor, Pins, check_anchors
from skinoct.segmentation.grid import widened
from skinoct.segmentation.model import FramePins, Model
from skinoct.segmentation.registry import load_model
from skinoct.segmentation.settings import Settings


def segment(
    scan: Scan,
    model: str | Path | Model[Settings] | None = None,
    anchors: Sequence[Anchor] = (),
    on_frame: Callable[[], object] = lambda: None,
) -> Layers:
    """Find the surface, the DEJ and, on thick skin, the lower edge of the stratum corneum.

    `model` is a built-in model's name, a model's folder, or what `load_model` returns; the default is the bundled one.
    Each boundary is traced through its `anchors`. `on_frame` is called as each frame is finished. Where a boundary
    cannot be seen it is NaN: an image that is not skin gives all NaN.
    """
    loaded = model if isinstance(model, Model) else load_model(model)
    check_spacing(scan.spacing_um)
    check_field(scan)
    check_anchors(anchors, scan.pixels.shape)
    frames, rows, width = scan.pixels.shape
    landmarks = loaded.stored.landmarks
    offsets = np.array(landmarks.offsets_um)[:, None, None] / scan.calibration.working_step_um[0]
    depths, confidence = np.full((2, len(BOUNDARIES), frames, width), np.nan)
    pins = _pins(scan, anchors, landmarks.offsets_um)
    with ThreadPoolExecutor(1) as beside:
        check = loaded.settings.skin_check
        skin = None if check == "none" else beside.submit(segment, scan, load_model(settings={"second_look": False}))
        for frame, trace in enumerate(loaded.trace_scan(scan, pins) if is_large_enough(scan) else ()):
            depths[:, frame] = widened(trace.depths * (rows / trace.rows), width)
            confidence[:, frame] = widened(trace.confidence, width)
            on_frame()
    depths[(depths < 0) | (depths > rows)] = np.nan
    if skin:
        _blank_where_no_skin(depths, skin.result(), pins, check == "layers")
    depths[1:, np.isnan(depths[0])] = np.nan

    held = np.zeros(depths.shape, bool)
    for frame in {anchor.frame for anchor in anchors}:
        for index, each in enumerate(pins[frame]):
            depths[index, frame] = each.through(depths[index, frame], rows)
            near = each.nearness(width)
            confidence[index, frame] = np.fmax(confidence[index, frame], near)
            held[index, frame] = near == 1
    surface, corneum, dej = ordered(np.clip(depths + offsets, 0, rows), held)
    return Layers(surface, dej, corneum, dict(zip(BOUNDARIES, np.clip(confidence, 0, 1), strict=True)), landmarks.name)


def _pins(scan: Scan, anchors: Sequence[Anchor], offsets_um: Sequence[float]) -> list[FramePins]:
    def of(frame: int) -> FramePins:
        return [
            Pins.of(
                [anchor for anchor in anchors if (anchor.frame, anchor.boundary) == (frame, name)],
                scan.pixels.shape[1:],
                scan.calibration.working_step_um,
                offset_um,
            )
            for name, offset_um in zip(BOUNDARIES, offsets_um, strict=True)
        ]

    anchored, free = {anchor.frame for anchor in anchors}, of(-1)
    return [of(frame) if frame in anchored else free for frame in range(len(scan.pixels))]


def _blank_where_no_skin(depths: Depths, found: Layers, pins: Sequence[FramePins], check_dej: bool) -> None:
    """The published methods draw a line through anything. The bundled model says where there is something to draw."""
    free = np.array([[not any(frame)] for frame in pins])
    depths[0, free & np.isnan(found.surface)] = np.nan
    if check_dej:
        # On thick skin they would find the stratum corneum's lower edge, and call it the DEJ.
        thick = np.isfinite(found.stratum_corneum).any(axis=1, keepdims=True)
        depths[2, free & (np.isnan(found.dej) | thick)] = np.nan


def ordered(depths: Depths, held: Floats) -> Depths:
    """Where two boundaries cross, the lower one is unknown, unless it is `held` by an anchor."""
    for upper, lower in ((0, 1), (0, 2), (1, 2)):
        crossed = depths[upper] > depths[lower]
        depths[upper, crossed & held[lower]] = np.nan
        depths[lower, crossed & ~held[lower]] = np.nan
    return depths
