"""One measured scan with its review applied. Every table and every screen takes its figures from here."""

import json
import threading
from collections.abc import MutableMapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from skinoct import columns
from skinoct.calibration import Calibration
from skinoct.errors import InputError, ReadError
from skinoct.files import unless_read_only
from skinoct.io.kinds import flow_files
from skinoct.io.reading import read_as
from skinoct.layers import Layers, Offsets
from skinoct.measurement.calipers import Caliper, caliper_row
from skinoct.measurement.profile import DepthAnalysis
from skinoct.measurement.table import Measurements, measured
from skinoct.outlines import Outline, Part, parts_of
from skinoct.scan import Scan
from skinoct.study.changes import originals
from skinoct.study.results import cache, marked
from skinoct.study.results.cache import Columns
from skinoct.study.state.edits import Accept, Reach, Review
from skinoct.study.state.records import Measured, Row, ScanRecord, State, Summary, mark_key, summary_key
from skinoct.study.state.store import Store
from skinoct.vessels.angiogram import Angiogram

FLOW_IS_LOST = "its flow file has been moved or changed; run `skinoct measure` on it again"
# The flags that a study adds to those of the measurements.
OLD_SCALE = "lines_at_old_scale"
EXPLANATIONS = {
    columns.OUT_OF_DATE: "its options or the model have changed, and it has not yet been measured again",
    OLD_SCALE: "its lines were accepted or corrected at another pixel size; find them again, or accept them anew",
}


def read_original(folder: Path, record: ScanRecord) -> Scan:
    """The scan with the calibration that it was measured with, whatever a later version would read from its file."""
    if not (path := originals.find_file(folder, record)) or not (made := record.measured):
        raise InputError(f"{record.path}: {originals.OUT_OF_REACH}")
    lost = made.flow_hash and made.flow_hash != originals.flow_hash(flow_files(path, made.reading.flow))
    scan = read_as(path, made.reading.without(["flow"]) if lost else made.reading)
    if scan.pixels.shape != made.shape:
        raise InputError(f"{record.path}: it is now read as another size; run `skinoct measure` on it again")
    if made.calibration.flow and (lost or scan.flow is None):
        return Scan.of(scan.pixels, replace(made.calibration, refused_flow=FLOW_IS_LOST))
    return Scan.of(scan.pixels, made.calibration, scan.flow if made.calibration.flow else None)


class Workbench:
    """What is kept at hand between one result and the next: the last scans' pixels and lines, and new figures.

    One that is `for_a_screen` writes nothing, and takes figures that were made with other columns as they are.
    """

    def __init__(self, store: Store, for_a_screen: bool = False) -> None:
        self.store, self.for_a_screen = store, for_a_screen
        self.summaries: dict[str, Summary] = {}
        # Figures that were made without the scan's file, or could not be cached, with the files that go with them.
        self.unsaved: dict[str, tuple[Summary, dict[str, bytes]]] = {}
        self.read_layers = lru_cache(maxsize=4)(cache.read_layers)
        self._scans: MutableMapping[tuple[str, str], Scan] = {}
        self.angiogram: tuple[tuple[str, str], Angiogram] | None = None  # that of the last scan to be looked at
        self._reading, self.finding_vessels = threading.Lock(), threading.Lock()

    def original(self, record: ScanRecord) -> Scan:
        key = record.measured.folder if record.measured else "", record.path
        with self._reading:
            if (scan := self._scans.pop(key, None)) is None:
                for old in list(self._scans)[: -1 if self.for_a_screen else None]:
                    del self._scans[old]
                scan = read_original(self.store.folder, record)
            self._scans[key] = scan
            return scan


@dataclass(frozen=True)
class ScanResult:
    bench: Workbench
    state: State
    record: ScanRecord
    measured: Measured
    review: Review

    @property
    def store(self) -> Store:
        return self.bench.store

    @property
    def calibration(self) -> Calibration:
        return self.measured.calibration

    @property
    def frame_count(self) -> int:
        return self.measured.shape[0]

    @property
    def key(self) -> str:
        """It differs whenever the scan's figures can."""
        return summary_key(self.measured, self.review)

    def scan(self) -> Scan:
        return self.bench.original(self.record)

    def automatic_layers(self) -> Layers:
        """If the cache has lost them, they are found again with the model that first found them."""
        made, settings = self.measured, self.state.settings
        with suppress(ReadError):
            return self.bench.read_layers(self.store.cache / made.folder, made.offsets_um)
        scan, model = self.scan(), settings.model and settings.model.choice().load()
        if not model or made.method != settings.method or not made.method.startswith(model.bundle.sha256[:12]):
            raise InputError(f"{self.record.path}: its lines are not in the cache; run `skinoct measure` on it again")
        layers = Layers.from_bytes(cache.find_boundaries(scan, model, settings.despeckle, made.reading))
        replace(self, review=Review(""))._measure(layers, must_save=True)
        return layers

    def layers(self) -> Layers:
        """The automatic lines, with the reviewed frames' lines in place of their own."""
        automatic = self.automatic_layers()
        edited = filter(self.review.stored, range(self.frame_count))
        frames = {frame: self.frame_layers(automatic, frame) for frame in edited}
        return automatic.with_frames(frames) if frames else automatic

    def frame_layers(self, automatic: Layers, frame: int) -> Layers:
        edit = self.review.stored(frame)
        return self._lines_of(edit, frame, automatic) if edit else automatic.frame(frame)

    def _lines_of(self, edit: Accept | Reach, frame: int, automatic: Layers) -> Layers:
        """Lines that were drawn under traced landmarks move with a change to physical ones, and back."""
        offsets_um: Offsets = self.measured.offsets_um
        place = edit.moved.index(frame) if isinstance(edit, Reach) else frame - (edit.frame or 0)
        lines = self.store.lines_of(self.review.key, edit.revision, offsets_um).frame(place)
        depths = lines.depths
        if (lines.landmarks == "physical") != (automatic.landmarks == "physical"):
            moved_um = np.subtract(automatic.offsets_um, lines.offsets_um).reshape(-1, 1, 1)
            depths += moved_um / self.calibration.working_step_um[0]
            depths = np.where(np.isnan(depths), np.nan, np.fmax.accumulate(depths)).clip(0, self.measured.shape[1])
        return lines.changed(
            depths, landmarks=automatic.landmarks, offsets_um=automatic.offsets_um, skin=automatic.skin
        )

    def counted_layers(self) -> Layers:
        """The corrected lines, with nothing in the excluded frames."""
        return self.layers().without(list(self.review.exclusions(self.frame_count)))

    def depth_analysis(self) -> DepthAnalysis:
        return DepthAnalysis(self.scan(), self.counted_layers(), self.measured.reading.depth_settings)

    def angiogram(self) -> Angiogram:
        """The scan's vessels, which are found again whenever its boundaries are corrected."""
        with self.bench.finding_vessels:
            if not (last := self.bench.angiogram) or last[0] != (self.key, self.record.path):
                if not (found := self.depth_analysis().angiogram):
                    raise InputError(self.scan().calibration.refused_flow or "this scan has no flow")
                last = self.bench.angiogram = (self.key, self.record.path), found
            return last[1]

    def known_summary(self) -> Summary | None:
        """Its figures, unless they would first have to be measured."""
        key, bench = self.key, self.bench
        if summary := bench.summaries.get(key):
            return summary
        stored = self.state.summaries.get(key)
        if stored and (bench.for_a_screen or stored.signature == columns.SIGNATURE):
            return stored
        if key in bench.unsaved and not (bench.for_a_screen and originals.find_file(self.store.folder, self.record)):
            return bench.unsaved[key][0]
        if found := cache.read_results(self.store.cache, key):
            return bench.summaries.setdefault(key, found[0])
        return None

    def summary(self) -> Summary:
        """Figures that were made with other columns are measured again, unless the scan's file is out of reach."""
        if summary := self.known_summary():
            return summary
        stored = self.state.summaries.get(self.key)
        return stored if stored and not originals.find_file(self.store.folder, self.record) else self._measure()[0]

    def _measure(self, layers: Layers | None = None, must_save: bool = False) -> tuple[Summary, dict[str, bytes]]:
        layers, bench = layers or self.layers(), self.bench
        measurements, is_whole = self._measurements(layers)
        scan, saves = measurements.depths.scan, must_save or not bench.for_a_screen
        summary, contents = cache.summarised(self.key, measurements, layers.to_bytes() if saves else b"")
        if is_whole and not saves:
            bench.summaries[self.key] = summary
            return summary, contents
        if is_whole and self.store.is_writable:
            with unless_read_only():
                cache.write_results(self.store.cache, scan, summary, contents)
                bench.summaries[self.key] = summary
                return summary, contents
        bench.unsaved[self.key] = summary, {name: contents[name] for name in (cache.FRAMES, cache.PROFILE)}
        return summary, contents

    def _measurements(self, layers: Layers, part: Part | None = None) -> tuple[Measurements, bool]:
        """The figures of the scan or of a part of it, and whether all of its files were in reach for them."""
        (frames, _, width), flags = self.measured.shape, []
        try:
            scan = self.scan()
        except InputError:  # All that needs no pixels is still measured.
            scan = Scan.of(np.broadcast_to(np.float32("nan"), self.measured.shape), self.calibration)
            flags = ["no_original"]
        excluded = {frame: str(why) for frame, why in self.review.exclusions(frames).items()}
        bare = np.array([self.review.bare_in(frame, width) for frame in range(frames)])
        found = measured(scan, layers, excluded, flags, self.measured.reading.depth_settings, part=part, bare=bare)
        return found, not flags and scan.calibration == self.calibration

    @property
    def outlines(self) -> list[Outline]:
        """The outlines that were drawn on it. Those of one name are measured together."""
        return list(self.review.outlines.values())

    @property
    def calipers(self) -> list[Caliper]:
        """The calipers that were drawn in frames that are not excluded."""
        excluded = self.review.exclusions(self.frame_count)
        return [caliper for caliper in self.review.calipers.values() if caliper.frame not in excluded]

    def outline_rows(self, outlines: Sequence[Outline] | None = None) -> list[Row]:
        """Its rows of outlines.csv, for its own outlines unless others are given."""
        parts = parts_of(self.outlines if outlines is None else outlines, self.measured.shape)
        return [self._with_review(self._with_wound(self._part_row(part))) for part in parts if part.inside.any()]

    def _part_row(self, part: Part) -> Row:
        key = mark_key(self.measured, self.review, part)
        known = self.bench.summaries.get(key) or self.state.summaries.get(key)
        if known and (known.signature == columns.SIGNATURE or not originals.find_file(self.store.folder, self.record)):
            return known.row
        measurements, is_whole = self._measurements(self.layers(), part)
        row = {name: cells[0] for name, cells in cache.as_columns(measurements.whole).items()}
        if is_whole:
            self.bench.summaries[key] = cache.summary_of_mark(key, row)
        return row

    def caliper_row(self, caliper: Caliper) -> Row:
        """A caliper's row of calipers.csv, under the surface as it now is."""
        key = mark_key(self.measured, self.review, caliper)
        if not (known := self.bench.summaries.get(key) or self.state.summaries.get(key)):
            surface = self.frame_layers(self.automatic_layers(), caliper.frame).surface[0]
            known = cache.summary_of_mark(key, caliper_row(caliper, surface, self.calibration))
        return self.bench.summaries.setdefault(key, known).row

    def caliper_rows(self) -> list[Row]:
        return list(map(self.caliper_row, self.calipers))

    def figures(self) -> Row:
        """Its measurements, with those of its calipers and its scores. An excluded scan has none."""
        row = self._with_wound(self.summary().row)
        if not self.review.has_marks or row["status"] == "excluded":
            return row
        calipers = marked.caliper_cells(self.caliper_rows(), self.calibration.ruler.suffix)
        return row | calipers | marked.score_cells(self.review, self.state.settings.marks)

    def _with_wound(self, row: Row) -> Row:
        if not self.state.has_wounds:
            return row
        return row | marked.wound_cells(
            row, self.review.is_finished(self.frame_count), self.calibration, self.frame_count
        )

    def _with_review(self, figures: Row) -> Row:
        """The figures with the state of the review, and with the flags that only the study can raise."""
        review, frames = self.review, self.frame_count
        row = figures | {"review": review.state(frames)}
        flags = [columns.OUT_OF_DATE] if self.state.is_out_of_date(self.record) else []
        flags += [OLD_SCALE] if review.is_at_another_scale(frames, self.calibration.working_step_um) else []
        if flags and row["status"] != "excluded":
            row["flags"] = " ".join([*str(row["flags"]).split(), *flags])
            row["reason"] = "; ".join(filter(None, [str(row["reason"]), *map(EXPLANATIONS.get, flags)]))
            row["status"] = "flagged" if row["status"] == "ok" else row["status"]
        return row

    def row(self) -> Row:
        """Its row of measurements.csv, without its name and its fields."""
        review, frames, row = self.review, self.frame_count, self._with_review(self.figures())
        if not (review.lines or review.excluded or review.has_marks):
            return row
        automatic = replace(self, review=Review("")).summary().row
        return row | {
            "corrected_frames": len(review.corrections),
            "excluded_frames": len(review.exclusions(frames)),
            "reviewed_by": ", ".join(dict.fromkeys(edit.who for edit in review.done)),
            "reviewed_at": review.done[-1].at,
            **{f"automatic_{name}": automatic[name] for name in ("epidermis_um", "epidermis_px")},
        }

    def frames(self) -> Columns:
        """Its rows of frames.csv. There are none while both its file and its part of the cache are missing."""
        found = self._table(cache.FRAMES)
        return found and found | {"review": [self.review.state_of(frame) for frame in range(self.frame_count)]}

    def profile(self) -> Columns:
        return self._table(cache.PROFILE)

    def _table(self, name: str) -> Columns:
        with suppress(InputError):
            summary = self.summary()
            if self.key in self.bench.unsaved:
                return json.loads(self.bench.unsaved[self.key][1][name])
            found = cache.read_table(self.store.cache, summary, name)
            return json.loads(self._measure()[1][name]) if found is None else found
        return {}
