"""A scan whose B-scans were each repeated at one place, as one frame a place with its flow."""

from dataclasses import replace

import numpy as np

from skinoct import cores
from skinoct.errors import InputError
from skinoct.layers import Floats
from skinoct.measurement.intensity import NEPERS_PER_DB, as_floats, as_light
from skinoct.scan import Scan
from skinoct.values import Pixels
from skinoct.vessels.decorrelation import decorrelation, has_signal

# Two B-scans are of different places if, in this brightest share of the rows, their speckle is less correlated than
# this and they differ by more than this decorrelation. Unrelated speckle gives 0.01 or more on a grey scale.
BRIGHT_SHARE, LEAST_CORRELATION, SPECKLE_DECORRELATION = 0.1, 0.15, 0.004
# Motion spoils a few places. With the wrong number of repeats, a third or more of them span two.
MOST_UNRELATED_SHARE = 0.3
REMEDY = "check --repeats, or rename a manifest's column of that name if it means something else"


def from_repeats(scan: Scan, repeats: int) -> Scan:
    """The structure is the mean of each run of `repeats` frames, and the flow is their decorrelation."""
    places, left_over = divmod(len(scan.pixels), repeats)
    if left_over:
        raise InputError(f"its {len(scan.pixels)} frames are not runs of {repeats} repeats; {REMEDY}")
    calibration, shape = scan.calibration, (places, *scan.pixels.shape[1:])
    whole = scan.pixels.dtype.kind in "iu" and not calibration.is_absolute
    pixels, flow = np.empty(shape, scan.pixels.dtype if whole else np.float32), np.empty(shape, np.float32)

    def fill(place: int) -> bool:
        run = scan.pixels[place * repeats : (place + 1) * repeats]
        light = np.array([as_light(as_floats(frame, calibration), calibration) for frame in run])
        amplitudes = np.sqrt(light.clip(0)) if calibration.is_absolute else light
        pixels[place] = _on_the_scans_scale(light.mean(axis=0), calibration.intensity == "db", whole)
        flow[place] = np.where(has_signal(light), decorrelation(amplitudes), 0)
        return _are_unrelated(amplitudes)

    if np.mean(list(cores.in_order(fill, range(places)))) > MOST_UNRELATED_SHARE:
        raise InputError(f"its frames do not share their speckle in runs of {repeats}, as repeats do; {REMEDY}")
    return Scan.of(pixels, replace(calibration, flow="repeats", refused_flow=""), flow)


def _on_the_scans_scale(mean: Floats, in_db: bool, whole: bool) -> Pixels:
    if in_db:
        return np.log(mean) / np.float32(NEPERS_PER_DB)
    return mean.round() if whole else mean


def _are_unrelated(amplitudes: Floats) -> bool:
    sample = np.nan_to_num(amplitudes[:, :, : amplitudes.shape[2] // 2 * 2])
    rows = np.argsort(sample.mean(axis=(0, 2)))[-max(int(BRIGHT_SHARE * sample.shape[1]), 1) :]
    # Neighbouring columns differ by their speckle, and hardly by their anatomy.
    left, right = sample[:, rows, ::2], sample[:, rows, 1::2]
    speckle = ((left - right) / np.maximum(np.abs(left + right), 1e-20)).reshape(len(sample), -1)
    power = np.square(speckle).sum(axis=1)
    shared = (speckle[:-1] * speckle[1:]).sum(axis=1)
    return any(
        decorrelation(sample[at : at + 2, rows]).mean() > SPECKLE_DECORRELATION
        for at in np.flatnonzero(shared < LEAST_CORRELATION * np.sqrt(power[:-1] * power[1:]))
    )
