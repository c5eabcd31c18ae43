"""Scan to Layers: what is common to every method, on either side of its own tracing."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from skinoct.calibration import check_choice
from skinoct.errors import InputError
from skinoct.layers import BOUNDARIES, NO_OFFSETS, Layers, SkinKind
from skinoct.scan import LEAST_FIELD_UM, Scan, check_scan
from skinoct.segmentation.anchors import Anchor, Pins, check_anchors, ordered
from skinoct.segmentation.grid import widened
from skinoct.segmentation.model import FramePins, Model
from skinoct.segmentation.registry import load_model
from skinoct.segmentation.settings import Settings
from skinoct.segmentation.skin_check import blank_unfounded
from skinoct.segmentation.spreading import spread

SkinChoice = Literal["auto", "thin", "thick"]
LandmarkChoice = Literal["traced", "physical"]
# In depth and across. No skin scanner makes a larger frame.
MAX_FIELD_UM = (30_000.0, 200_000.0)


def segment(
    scan: Scan,
    model: str | os.PathLike[str] | Model[Settings] | None = None,
    anchors: Sequence[Anchor] = (),
    on_frame: Callable[[], object] = lambda: None,
    *,
    skin: SkinChoice = "auto",
    landmarks: LandmarkChoice = "traced",
) -> Layers:
    """Find the surface, the DEJ and, on thick skin, the lower edge of the stratum corneum.

    Parameters
    ----------
    scan : Scan
        A B-scan or a volume.
    model : str, Path or Model, optional
        A built-in model's name, a model's folder, or what `load_model` returns. The default is the bundled one,
        and "lesional" is for studies of diseased skin.
    anchors : sequence of Anchor
        Points that the boundaries must pass through. In a volume whose frame step is known, they bend the frames
        within 1 mm too.
    on_frame : callable
        Called as each frame is finished.
    skin : {"auto", "thin", "thick"}
        Thick is palm, sole or finger. With auto the model decides, and declines if it is in doubt.
    landmarks : {"traced", "physical"}
        Traced lines are where people draw them, or where a trained model's labels were. For the built-in models that
        adds 21.5 µm of optical path to the epidermis. Physical lines are on the boundaries themselves.

    Returns
    -------
    Layers
        NaN where a boundary cannot be seen. Where a frame was declined, its `declined` says why.

    Examples
    --------
    >>> palm = skinoct.simulate(1, skinoct.Skin("thick")).scan
    >>> skinoct.segment(palm).skin
    'thick'
    """
    _check(scan, anchors, skin, landmarks)
    loaded = model if isinstance(model, Model) else load_model(model)
    is_large_enough = _fits(scan, loaded)
    frames, rows, width = scan.pixels.shape
    convention = loaded.bundle.landmarks
    shifts_um = convention.shifts_um(physical=landmarks == "physical")
    depths, confidence = np.full((2, len(BOUNDARIES), frames, width), np.nan)
    pins, declared = pins_of(scan, loaded, anchors, shifts_um), _declared(skin, anchors)
    kind, doubted, declined = declared, False, [""] * frames
    with ThreadPoolExecutor(1) as beside:
        check, guard = loaded.settings.skin_check, None
        if check != "none":
            # Models that users have trained were checked without the lesion network, and must give what they gave.
            bundled = load_model(settings={"second_look": False, "lesion_network": False})
            guard = beside.submit(segment, scan, bundled, skin=declared or "auto", landmarks="physical")
        for frame, trace in enumerate(loaded.trace_scan(scan, pins, declared) if is_large_enough else ()):
            depths[:, frame] = widened(trace.depths * (rows / trace.rows), width)
            confidence[:, frame] = widened(trace.confidence, width)
            kind, doubted, declined[frame] = trace.skin or declared, trace.skin_doubted, trace.declined
            on_frame()
    depths[(depths < 0) | (depths > rows)] = np.nan
    if guard:
        declined = blank_unfounded(depths, declined, guard.result(), pins, check, loaded.bundle.skin_kinds)
        kind = guard.result().skin
    depths[1:, np.isnan(depths[0])] = np.nan

    held = np.zeros(depths.shape, bool)
    for frame in {anchor.frame for anchor in anchors}:
        for index, each in enumerate(pins[frame]):
            depths[index, frame] = each.through(depths[index, frame], rows)
            near = each.nearness(width)
            confidence[index, frame] = np.fmax(confidence[index, frame], near)
            held[index, frame] = near == 1
    depths += np.reshape(shifts_um, (-1, 1, 1)) / scan.calibration.working_step_um[0]
    layers = Layers(
        **dict(zip(BOUNDARIES, ordered(depths.clip(0, rows, out=depths), held), strict=True)),
        confidence=dict(zip(BOUNDARIES, confidence.clip(0, 1, out=confidence), strict=True)),
        landmarks="physical" if landmarks == "physical" else convention.name,
        offsets_um=NO_OFFSETS if landmarks == "physical" else convention.from_physical_um,
        skin=kind,
        declined=declined,
        skin_doubted=doubted,
    )
    return _with_neighbours_bent(scan, layers, anchors)


def _with_neighbours_bent(scan: Scan, layers: Layers, anchors: Sequence[Anchor]) -> Layers:
    """Spread each boundary's anchors in turn from the top, since the lower ones are sought under the surface."""
    for name in BOUNDARIES:
        marked: dict[int, NDArray[np.bool_]] = {}
        for anchor in anchors:
            if anchor.boundary == name:
                marked.setdefault(int(anchor.frame), np.zeros(scan.pixels.shape[2], bool))[int(anchor.column)] = True
        if marked:
            layers = layers.with_frames(spread(scan, layers, name, list(marked), marked))
    return layers


def _check(scan: Scan, anchors: Sequence[Anchor], skin: str, landmarks: str) -> None:
    check_scan(scan)
    check_choice("skin", skin, get_args(SkinChoice))
    check_choice("landmarks", landmarks, get_args(LandmarkChoice))
    if scan.calibration.refused_spacing:
        raise InputError(scan.calibration.refused_spacing)
    check_anchors(anchors, scan.pixels.shape)


def _fits(scan: Scan, model: Model[Settings]) -> bool:
    """Refuse a frame that is too large at the model's scale, and say whether it is large enough."""
    if (scan.field_um > (limits_um := np.divide(MAX_FIELD_UM, model.magnification))).any():
        raise InputError(
            "a frame of {:.0f} x {:.0f} mm is over the limit of {:.0f} x {:.0f} mm; check the spacing, or crop the "
            "scan".format(*scan.field_um / 1000, *limits_um / 1000)
        )
    return bool((scan.field_um * model.magnification >= LEAST_FIELD_UM).all())


def _declared(skin: SkinChoice, anchors: Sequence[Anchor]) -> SkinKind | None:
    """Someone who anchors the stratum corneum's lower edge has said that the skin is thick."""
    if skin != "auto":
        return skin
    return "thick" if any(anchor.boundary == "stratum_corneum" for anchor in anchors) else None


def pins_of(
    scan: Scan, model: Model[Settings], anchors: Sequence[Anchor] = (), offsets_um: Sequence[float] = NO_OFFSETS
) -> list[FramePins]:
    """Give each frame's anchors as the model sees them."""

    def of(frame: int) -> FramePins:
        return [
            Pins.of(
                [anchor for anchor in anchors if (anchor.frame, anchor.boundary) == (frame, name)],
                scan.pixels.shape[1:],
                model.seen_step_um(scan),
                offset_um * model.magnification[0],
            )
            for name, offset_um in zip(BOUNDARIES, offsets_um, strict=True)
        ]

    anchored, free = {anchor.frame for anchor in anchors}, of(-1)
    return [of(frame) if frame in anchored else free for frame in range(len(scan.pixels))]
