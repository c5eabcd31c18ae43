"""The features of many scans."""

import filecmp
import shutil
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from skinoct.despeckling import despeckle
from skinoct.errors import InputError, NothingDone, ReadError, SkinoctWarning
from skinoct.files import staged
from skinoct.io.reading import read_as
from skinoct.layers import BOUNDARIES, Layers
from skinoct.measurement.features import Binning, feature_table
from skinoct.measurement.regions import FRAMES, Region, as_regions, layer_regions, spread_frames
from skinoct.progress import Progress, silent
from skinoct.scan import Scan
from skinoct.segmentation.pipeline import segment
from skinoct.segmentation.registry import ModelChoice
from skinoct.study.inputs.entry import Entry
from skinoct.study.inputs.finding import InputSearch
from skinoct.study.layout import is_results_folder
from skinoct.study.options import Despeckle, ScanOptions
from skinoct.study.results.folder import Results, open_results
from skinoct.study.results.scan_result import ScanResult
from skinoct.tables.writing import write_table

TABLE = "features.csv"
NOTHING_DRAWN = "no ROI has been drawn; draw some in `skinoct review`, or leave out --drawn"
NO_SCANS = "no scan was measured and not excluded, so there are no features"


@dataclass(frozen=True)
class Source:
    """A scan and, if it is in a results folder, its boundaries and review there."""

    entry: Entry
    result: ScanResult | None = None


@dataclass(frozen=True)
class Extraction:
    """Regions are the first of these that there are: `rectangles`, the entry's file, `rois`, or along the layers."""

    binning: Binning = field(default_factory=Binning)
    despeckle: Despeckle = "none"
    frames: int = FRAMES
    rectangles: tuple[tuple[float, ...], ...] = ()
    rois: Path | None = None
    drawn: bool = False  # the regions drawn in the review app, and no others
    model: ModelChoice = field(default_factory=ModelChoice.of)


@dataclass(frozen=True)
class Extracted:
    """`failures` has a line for each scan that gave no rows."""

    table: pd.DataFrame
    failures: list[str]


def sources_of(inputs: Sequence[Path | Results], search: InputSearch) -> list[Source]:
    """Scans that a reviewer excluded are left out."""
    sources, files = [], []
    for given in inputs:
        if isinstance(given, Path) and not is_results_folder(given):
            files.append(given)
            continue
        results = given if isinstance(given, Results) else open_results(given)
        for name, record in results.measured.items():
            if None not in (result := results.result(name)).review.excluded:
                sources.append(
                    Source(Entry(Path(record.path), record.options, fields=record.fields, name=name), result)
                )
    return sources + [Source(entry) for entry in (search.entries(files, regions=True) if files else ())]


def extracted(sources: Sequence[Source], how: Extraction, progress: Progress = silent) -> Extracted:
    """Raises if no scan gives any row."""
    tables, failures = [], []
    with progress("Extracting features", len(sources)) as advance:
        for source in sources:
            try:
                if not how.drawn or (source.result and source.result.review.regions()):
                    tables.append(scan_features(source, how))
            except InputError as error:
                failures.append(str(error) if isinstance(error, ReadError) else f"{source.entry.path}: {error}")
            advance()
    if not tables:
        raise NothingDone("\n".join(failures)) if failures else InputError(NOTHING_DRAWN if how.drawn else NO_SCANS)
    table = pd.concat(tables, ignore_index=True)
    if "roi_label" in table and (differ := (table["roi_label"].fillna(table["class"]) != table["class"]).sum()):
        message = (
            f"{differ} regions were drawn with another label than their manifest's class. The class column has the "
            "manifest's, and roi_label the drawn one; to classify by those, add --class-column roi_label"
        )
        warnings.warn(message, SkinoctWarning, stacklevel=2)
    return Extracted(table, failures)


def scan_features(source: Source, how: Extraction) -> pd.DataFrame:
    entry = source.entry
    scan = source.result.scan() if source.result else read_as(entry.path, entry.options)
    if not (regions := as_regions(_regions(source, scan, how), scan)):
        raise InputError(
            "no layer was measured, so no regions could be placed; see why with `skinoct measure`, or give --rois"
        )
    table, fields = region_features(scan, regions, how), dict(entry.fields)
    if fields.get("class") and "class" in table:
        table = table.rename(columns={"class": "roi_label"})
    for name in {"class", "layer"} & set(table):
        table[name] = fields.pop(name, "") or table[name]
    leading = {"scan": entry.name} | {
        f"manifest_{name}" if name in table else name: text for name, text in fields.items()
    }
    return pd.concat([pd.DataFrame(leading, table.index), table], axis=1)


def region_features(scan: Scan, regions: Sequence[Region], how: Extraction) -> pd.DataFrame:
    if how.despeckle == "none":
        return feature_table(scan, regions, how.binning)
    used = sorted({region.frame for region in regions})
    smooth = despeckle(Scan.of(scan.pixels[used], scan.calibration), how.despeckle)
    table = feature_table(smooth, [replace(each, frame=used.index(each.frame)) for each in regions], how.binning)
    return table.assign(frame=[region.frame for region in regions])


def _regions(source: Source, scan: Scan, how: Extraction) -> Sequence[Region | Sequence[float]]:
    result = source.result
    if how.drawn and result:
        return list(result.review.regions().values())
    if how.rectangles:
        return how.rectangles
    if path := source.entry.rois or how.rois:
        from skinoct.io.regions import read_regions

        return read_regions(path, scan.pixels.shape, source.entry.path if source.entry.path.is_file() else None)
    frames = spread_frames(len(scan.pixels), how.frames)
    layers = result.counted_layers() if result else _layers_of(scan, frames, how.model, source.entry.options)
    return layer_regions(scan, layers, frames)


def _layers_of(scan: Scan, frames: Sequence[int], model: ModelChoice, options: ScanOptions) -> Layers:
    """Only `frames` are segmented, with no help from their neighbours."""
    apart = replace(scan.calibration, spacing_um=scan.spacing_um and scan.spacing_um[:2])
    skin, landmarks = options.skin or "auto", options.landmarks or "traced"
    found = segment(Scan.of(scan.pixels[list(frames)], apart), model.load(), skin=skin, landmarks=landmarks)
    depths = np.full((len(BOUNDARIES), *scan.pixels.shape[::2]), np.nan)
    depths[:, list(frames)] = found.depths
    return found.changed(depths, confidence=None, declined=())


def write_features(table: pd.DataFrame, path: Path) -> None:
    """People add their classes to this table by hand, so a different one that is there is kept beside it."""
    with staged() as stand_in:
        write_table(stand_in(path), table)
        if path.is_file() and not filecmp.cmp(path, stand_in(path), shallow=False):
            when = datetime.fromtimestamp(path.stat().st_mtime).strftime("%Y%m%dT%H%M%S")
            shutil.copy2(path, path.with_stem(f"{path.stem}-earlier-{when}"))
