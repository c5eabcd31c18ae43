"""Scan to Layers: the working grid, the evidence, the boundaries, and back to the scan's own pixels."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from skinoct.errors import InputError
from skinoct.layers import BOUNDARIES, Floats, Layers
from skinoct.scan import Calibration, Pixels, Scan
from skinoct.segmentation.evidence import Evidence, gather_evidence
from skinoct.segmentation.grid import working_image, working_shape
from skinoct.segmentation.model import Model, load_model
from skinoct.segmentation.neighbours import with_neighbours
from skinoct.segmentation.readout import read_boundaries

# Coarser rows cannot resolve an epidermis, and finer ones are a spacing typed in the wrong unit.
DEPTH_STEP_RANGE_UM = (0.2, 30.0)
LATERAL_STEP_RANGE_UM = (0.2, 200.0)
# In depth and across. A smaller frame has too little in it to tell skin by, and no skin scanner makes a larger one.
LEAST_FIELD_UM = (150.0, 250.0)
MAX_FIELD_UM = (30_000.0, 200_000.0)
MAX_WORKERS = 8


def segment(
    scan: Scan, model: str | Path | Model | None = None, on_frame: Callable[[], object] = lambda: None
) -> Layers:
    """Find the surface, the DEJ and, on thick skin, the lower edge of the stratum corneum.

    `model` is a built-in model's name or a model's folder; the default is the bundled one. `on_frame` is called as
    each frame is finished. Where a boundary cannot be seen it is NaN: an image that is not skin gives all NaN.
    """
    loaded = model if isinstance(model, Model) else load_model(model)
    check_spacing(scan.calibration)
    frames, rows, width = scan.pixels.shape
    step_um = scan.calibration.working_step_um
    depths, confidence = np.full((2, len(BOUNDARIES), frames, width), np.nan)
    if _is_large_enough(scan):
        rows_per_working_row = rows / working_shape((rows, width), step_um)[0]
        evidence = with_neighbours(_evidence(scan, loaded), scan.calibration.frame_step_um)
        for frame, each in enumerate(evidence):
            found, certainty = read_boundaries(each)
            depths[:, frame] = _widened(found * rows_per_working_row, width)
            confidence[:, frame] = _widened(certainty, width)
            on_frame()
    depths[(depths < 0) | (depths > rows)] = np.nan
    depths[1:, np.isnan(depths[0])] = np.nan
    landmarks = loaded.landmarks
    offsets_um = np.array([landmarks.surface_um, landmarks.stratum_corneum_um, landmarks.dej_um])
    surface, corneum, dej = np.clip(depths + offsets_um[:, None, None] / step_um[0], 0, rows)
    return Layers(surface, dej, corneum, dict(zip(BOUNDARIES, np.clip(confidence, 0, 1), strict=True)), landmarks.name)


def _widened(lines: Floats, width: int) -> list[Floats]:
    """Interpolated between the working columns' centres."""
    centres = (np.arange(lines.shape[1]) + 0.5) * (width / lines.shape[1]) - 0.5
    return [np.interp(np.arange(width), centres, line) for line in lines]


def check_spacing(calibration: Calibration) -> None:
    """Raises InputError for a pixel size that no skin scanner has."""
    step_um = calibration.working_step_um
    ranges = (DEPTH_STEP_RANGE_UM, LATERAL_STEP_RANGE_UM)
    if not all(low <= step <= high for step, (low, high) in zip(step_um, ranges, strict=True)):
        raise InputError(
            "pixels of {:g} x {:g} µm are outside what skin OCT has ({:g} to {:g} in depth, {:g} to {:g} across); "
            "give the spacing in µm".format(*step_um, *DEPTH_STEP_RANGE_UM, *LATERAL_STEP_RANGE_UM)
        )


def _is_large_enough(scan: Scan) -> bool:
    """Raises InputError for a frame that is too large."""
    step_um = scan.calibration.working_step_um
    field_um = np.multiply(scan.pixels.shape[1:], step_um)
    if (field_um > MAX_FIELD_UM).any():
        raise InputError(
            "a frame of {:.0f} x {:.0f} mm is over the limit of {:.0f} x {:.0f} mm; check the spacing, or crop the "
            "scan".format(*field_um / 1000, *np.divide(MAX_FIELD_UM, 1000))
        )
    return bool((field_um >= LEAST_FIELD_UM).all())


def _evidence(scan: Scan, model: Model) -> Iterator[Evidence]:
    """In order. One frame gets every core; a volume gets a frame on each, with only a few held at a time."""
    calibration, alone = scan.calibration, len(scan.pixels) == 1

    def of(frame: Pixels) -> Evidence:
        return gather_evidence(working_image(frame, calibration.working_step_um, calibration.intensity), model, alone)

    if alone:
        yield of(scan.pixels[0])
        return
    workers = min(os.cpu_count() or 1, MAX_WORKERS)
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[Evidence]] = deque()
        for frame in scan.pixels:
            pending.append(pool.submit(of, frame))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
