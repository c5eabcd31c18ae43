"""Calibrating a scanner from a phantom."""

from dataclasses import replace
from pathlib import Path

from skinoct.calibration import Focus
from skinoct.errors import InputError, ReadError
from skinoct.io.options import ReadOptions
from skinoct.io.reading import load, read_as
from skinoct.measurement.phantom import db_width_from_phantom, focus_from_phantom
from skinoct.segmentation.pipeline import segment


def option_from_phantom(path: Path, options: ReadOptions, per_mm: float) -> str:
    """The option that makes the phantom read `per_mm`: the focus if its scale is known, and otherwise the dB range.

    One phantom cannot give both, since a wider range and a steeper roll-off look alike.
    """
    # Whole numbers that are called dB have no range yet, and are read as the grey levels that they are.
    scan = read_as(path, replace(options, intensity=None) if options.intensity == "db" else options)
    if options.intensity == "db" and scan.pixels.dtype.kind == "f":
        scan = read_as(path, options)
    scan = scan.frame(len(scan.pixels) // 2)
    try:
        if scan.calibration.is_absolute or scan.pixels.dtype.kind == "f":
            found = focus_from_phantom(scan, segment(scan), per_mm)
            if found == Focus():
                return "--focus=flat"
            return f"--focus={found.depth_um:.0f},{found.rayleigh_um:.0f},{found.roll_off_db_per_mm:.2f}"
        width_db = db_width_from_phantom(scan, segment(scan), per_mm, load(path, options).bits)
        return f"--db-range=0,{width_db:.1f} --focus={scan.calibration.focus or 'flat'}"
    except InputError as error:
        raise ReadError(f"{path}: {error}") from error
