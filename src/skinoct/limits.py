"""The pixel sizes and fields of view that skin OCT has."""

from collections.abc import Sequence

import numpy as np

from skinoct.errors import InputError
from skinoct.scan import Scan

# Coarser rows cannot resolve an epidermis, and finer ones are a spacing typed in the wrong unit.
DEPTH_STEP_RANGE_UM = (0.2, 30.0)
LATERAL_STEP_RANGE_UM = (0.2, 200.0)
# In depth and across. A smaller frame has too little in it to tell skin by, and no skin scanner makes a larger one.
LEAST_FIELD_UM = (150.0, 250.0)
MAX_FIELD_UM = (30_000.0, 200_000.0)


def check_spacing(spacing_um: Sequence[float] | None) -> None:
    ranges = (DEPTH_STEP_RANGE_UM, LATERAL_STEP_RANGE_UM)
    if not all(low <= step <= high for step, (low, high) in zip(spacing_um or (), ranges, strict=False)):
        raise InputError(
            "pixels of {:g} x {:g} µm are outside what skin OCT has ({:g} to {:g} in depth, {:g} to {:g} across); "
            "give the spacing in µm".format(*(spacing_um or ())[:2], *DEPTH_STEP_RANGE_UM, *LATERAL_STEP_RANGE_UM)
        )


def check_field(scan: Scan) -> None:
    field_um = np.multiply(scan.pixels.shape[1:], scan.calibration.working_step_um)
    if (field_um > MAX_FIELD_UM).any():
        raise InputError(
            "a frame of {:.0f} x {:.0f} mm is over the limit of {:.0f} x {:.0f} mm; check the spacing, or crop the "
            "scan".format(*field_um / 1000, *np.divide(MAX_FIELD_UM, 1000))
        )


def is_large_enough(scan: Scan) -> bool:
    return bool((np.multiply(scan.pixels.shape[1:], scan.calibration.working_step_um) >= LEAST_FIELD_UM).all())
