"""Each scan's pictures, drawn from its stored results whenever they are missing. Nothing else depends on them."""

import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from skinoct.errors import InputError
from skinoct.files import encoded, write_together, write_whole
from skinoct.measurement.profile import DepthAnalysis
from skinoct.report.figures.a_scan import MeanAScan, mean_a_scan
from skinoct.report.figures.flow import FROM_ABOVE, from_above
from skinoct.report.figures.overlay import overlay, shown_frames
from skinoct.report.figures.profiles import profiles_svg
from skinoct.study.results.scan_result import ScanResult

INDEX, PROFILES = "pictures.json", "profiles.svg"

# What needs the scan's pixels: its overlays, with the caption and checksum of each file, and its mean A-scan.
Pictures = tuple[dict[str, tuple[str, int]], MeanAScan | None]
INDEX_READER: TypeAdapter[Pictures] = TypeAdapter(Pictures)


def draw_pictures(place: Path, depths: DepthAnalysis) -> Pictures:
    scan, layers = depths.scan, depths.layers
    frames = shown_frames(layers)
    drawn = {f"{name}.svg": (encoded(overlay(scan, layers, frame)), text) for name, (frame, text) in frames.items()}
    drawn |= _flow_pictures(depths)
    files = {name: content for name, (content, _) in drawn.items()}
    overlays = {name: (caption, zlib.crc32(content)) for name, (content, caption) in drawn.items()}
    middle = list(frames.values())[-1][0] if frames else None
    a_scan = None if middle is None else mean_a_scan(scan, layers, middle)
    files[INDEX] = json.dumps({"overlays": overlays, "a_scan": a_scan and asdict(a_scan)}).encode()
    write_together({place / name: content for name, content in files.items()})
    return overlays, a_scan


def _flow_pictures(depths: DepthAnalysis) -> Iterator[tuple[str, tuple[bytes, str]]]:
    """Each one's name, content and caption."""
    scan, angiogram = depths.scan, depths.angiogram
    if not angiogram or not (frames := np.flatnonzero(angiogram.searched.any(axis=1)).tolist()):
        return
    middle = frames[len(frames) // 2]
    yield "flow.svg", (encoded(overlay(scan, depths.layers, middle, angiogram)), f"Vessels in frame {middle}")
    if len(scan.pixels) > 1 and scan.spacing_um:
        above = from_above(angiogram, scan.calibration)
        yield FROM_ABOVE, (above.png, above.caption)


def stored_pictures(place: Path) -> Pictures | None:
    try:
        stored = json.loads((place / INDEX).read_bytes())
        overlays, a_scan = INDEX_READER.validate_python((stored["overlays"], stored["a_scan"]))
        whole = all(zlib.crc32((place / Path(name).name).read_bytes()) == crc for name, (_, crc) in overlays.items())
    except OSError, ValueError, LookupError, TypeError:
        return None
    return (overlays, a_scan) if whole else None


def picture_files(result: ScanResult, with_profiles: bool) -> dict[Path, str]:
    """The caption of each of the scan's pictures. If its original has gone, there are only those that are stored."""
    files: dict[Path, str] = {}
    with suppress(InputError):
        summary = result.summary()
        place = result.store.cache / summary.place
        files = {place / Path(name).name: caption for name, caption in summary.figures.items()}
        overlays, a_scan = stored_pictures(place) or draw_pictures(place, result.depth_analysis())
        files = {place / Path(name).name: caption for name, (caption, _) in overlays.items()}
        if with_profiles and a_scan:
            if not ((place / PROFILES).is_file() and (place / PROFILES).read_bytes().rstrip().endswith(b"</svg>")):
                write_whole(place / PROFILES, profiles_svg(result.counted_layers(), result.calibration, a_scan))
            files[place / PROFILES] = ""
        return files
    return {path: caption for path, caption in files.items() if path.is_file()}
