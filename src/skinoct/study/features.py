"""The features of many scans, written a scan at a time."""

import filecmp
import pickle
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from skinoct import io
from skinoct.errors import InputError, ReadError
from skinoct.files import staged
from skinoct.io.reading import Reading
from skinoct.io.writing import write_table
from skinoct.layers import Layers
from skinoct.measurement.features import Binning, feature_rows
from skinoct.measurement.regions import FRAMES, Region, as_regions, layer_regions, spread_frames
from skinoct.scan import Scan
from skinoct.segmentation.registry import Choice
from skinoct.study import results
from skinoct.study.edits import EditLog, Review, counted_layers
from skinoct.study.jobs import Despeckle
from skinoct.study.manifest import Entry
from skinoct.study.publishing import read_input

TABLE = "features.csv"


@dataclass(frozen=True)
class Source:
    """A scan and, if it is in a results folder, its boundaries and review there."""

    entry: Entry
    folder: Path | None = None
    record: results.Record = field(default_factory=dict)
    review: Review = field(default_factory=lambda: Review(""))


@dataclass(frozen=True)
class Extraction:
    """Regions are the first of these that there are: `rectangles`, the entry's file, `rois`, or along the layers."""

    binning: Binning = field(default_factory=Binning)
    despeckle: Despeckle = "none"
    frames: int = FRAMES
    rectangles: tuple[tuple[float, ...], ...] = ()
    rois: Path | None = None
    drawn: bool = False  # the regions drawn in the review app, and no others
    model: Choice = field(default_factory=Choice.of)


def sources_in(folder: Path) -> list[Source]:
    reviews = EditLog(folder).reviews()
    return [
        Source(
            Entry(Path(record["path"]), Reading.from_json(record["reading"]), record["fields"], name=name),
            folder,
            record,
            review,
        )
        for name, record in results.read_provenance(folder)["scans"].items()
        if "folder" in record and None not in (review := reviews.get(record["edits"], Review(""))).excluded
    ]


def drawn_regions(review: Review) -> dict[int, Region]:
    return {
        number: Region(edit.frame or 0, *edit.details["box"], label=edit.details["label"])  # type: ignore[misc]
        for number, edit in review.rois.items()
        if edit.frame not in review.excluded
    }


def scan_features(source: Source, how: Extraction) -> list[dict[str, Any]]:
    if how.drawn and not drawn_regions(source.review):
        return []
    entry = source.entry
    scan = read_input(source.folder, source.record) if source.folder else io.read_as(entry.path, entry.reading)
    regions = as_regions(_regions(source, scan, how), scan)
    if not regions:
        raise InputError("no epidermis was measured, so no regions could be placed; draw some, and give --rois")
    rows = region_rows(scan, regions, how)
    # An ROI's own name is a class only where the manifest gives none.
    given = {name: text for name, text in entry.fields.items() if text and name in ("class", "layer")}
    own = set(rows[0]) - {"class", "layer"}
    fields = {f"manifest_{name}" if name in own else name: text for name, text in entry.fields.items()}
    return [{"scan": entry.name, **fields, **row, **given} for row in rows]


def region_rows(scan: Scan, regions: Sequence[Region], how: Extraction) -> list[dict[str, Any]]:
    if how.despeckle == "none":
        return feature_rows(scan, regions, how.binning)
    from skinoct.despeckling import despeckle

    used = sorted({region.frame for region in regions})
    smooth = despeckle(Scan.of(scan.pixels[used], scan.calibration), how.despeckle)
    rows = feature_rows(smooth, [replace(each, frame=used.index(each.frame)) for each in regions], how.binning)
    return [row | {"frame": region.frame} for row, region in zip(rows, regions, strict=True)]


def _regions(source: Source, scan: Scan, how: Extraction) -> Sequence[Any]:
    if how.drawn:
        return list(drawn_regions(source.review).values())
    if how.rectangles:
        return how.rectangles
    if path := source.entry.rois or how.rois:
        from skinoct.io.regions import read_regions

        return read_regions(path, scan.pixels.shape)
    frames = spread_frames(len(scan.pixels), how.frames)
    if source.folder:
        return layer_regions(scan, counted_layers(source.folder, source.record, source.review), frames)
    return layer_regions(scan, _layers_of(scan, frames, how.model), frames)


def _layers_of(scan: Scan, frames: Sequence[int], model: Choice) -> Layers:
    """Only `frames` are segmented, each on its own."""
    from skinoct.segmentation.pipeline import segment

    steps = scan.calibration
    apart = replace(steps, spacing_um=steps.spacing_um and steps.spacing_um[:2])
    found = segment(Scan.of(scan.pixels[list(frames)], apart), model.load())
    depths = {name: np.full(scan.pixels.shape[::2], np.nan) for name in found.boundaries}
    for name, each in found.boundaries.items():
        depths[name][list(frames)] = each
    return Layers(depths["surface"], depths["dej"], depths["stratum_corneum"])


def write_features(
    sources: Iterable[Source],
    path: Path,
    how: Extraction,
    on_scan: Callable[[], object] = lambda: None,
    on_failure: Callable[[str], object] = lambda message: None,
) -> int:
    """Returns the number of rows. They wait on disk until every column is known, so memory does not grow."""
    columns: dict[str, None] = {}
    count = 0
    with tempfile.TemporaryFile() as waiting:
        scans = 0
        for source in sources:
            try:
                rows = scan_features(source, how)
            except InputError as error:
                rows = []
                on_failure(str(error) if isinstance(error, ReadError) else f"{source.entry.path}: {error}")
            columns |= dict.fromkeys(rows[0] if rows else ())
            pickle.dump(rows, waiting)
            scans, count = scans + 1, count + len(rows)
            on_scan()
        waiting.seek(0)

        def again() -> Iterator[Mapping[str, Any]]:
            for _ in range(scans):
                yield from pickle.load(waiting)

        if count:
            with staged() as stand_in:
                write_table(stand_in(path), again(), columns)
                # People add their classes to this table by hand.
                if path.is_file() and not filecmp.cmp(path, stand_in(path), shallow=False):
                    when = datetime.fromtimestamp(path.stat().st_mtime).strftime("%Y%m%dT%H%M%S")
                    shutil.copy2(path, path.with_stem(f"{path.stem}-earlier-{when}"))
    return count
