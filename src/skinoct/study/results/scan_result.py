"""One measured scan in a results folder, with its review applied."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from skinoct.errors import InputError, ReadError
from skinoct.files import digest, unless_read_only
from skinoct.io.kinds import flow_files
from skinoct.io.reading import read_as
from skinoct.layers import Layers, Offsets
from skinoct.measurement.profile import DepthAnalysis
from skinoct.measurement.table import measured
from skinoct.scan import Scan
from skinoct.study.results import originals
from skinoct.study.results.edit_log import EditLog
from skinoct.study.results.raters import is_a_raters
from skinoct.study.results.records import MeasuredScan
from skinoct.study.results.review import Edit, Review
from skinoct.study.results.scan_folder import Columns, Row, ScanFolder, Summary, as_columns

FLOW_IS_LOST = "its flow file has been moved or changed; run `skinoct measure` on it again"


def read_original(folder: Path, record: MeasuredScan) -> Scan:
    """With the calibration that it was measured with, whatever a later version would read from its file."""
    path = originals.find_input(folder, record)
    lost = record.flow_hash and record.flow_hash != originals.flow_hash(folder, flow_files(path, record.reading.flow))
    scan = read_as(path, record.reading.without(["flow"]) if lost else record.reading)
    if scan.pixels.shape != record.shape:
        raise InputError(f"{record.path}: it is now read as another size; run `skinoct measure` on it again")
    if record.calibration.flow and (lost or scan.flow is None):
        return Scan.of(scan.pixels, replace(record.calibration, refused_flow=FLOW_IS_LOST))
    return Scan.of(scan.pixels, record.calibration, scan.flow if record.calibration.flow else None)


@dataclass(frozen=True)
class Measured:
    """A summary and the folder that it is from. Its `tables` are here if it has just been measured."""

    place: ScanFolder
    summary: Summary
    tables: tuple[Columns, Columns] | None = None  # the frames and the profile


@dataclass(frozen=True)
class ScanResult:
    """`scan` reads the original. `offsets_um` is that of the study's model."""

    folder: Path
    record: MeasuredScan
    review: Review
    log: EditLog
    offsets_um: Offsets
    scan: Callable[[], Scan]

    @property
    def place(self) -> ScanFolder:
        return ScanFolder(self.folder / self.record.folder)

    @property
    def frame_count(self) -> int:
        return self.record.shape[0]

    def automatic_layers(self) -> Layers:
        try:
            return self.place.layers(self.offsets_um)
        except ReadError as error:
            raise InputError(f"{self.place.path}: its boundaries are damaged; run `skinoct measure` again") from error

    def layers(self, automatic: Layers | None = None) -> Layers:
        """As corrected: the `automatic` ones, with the reviewed frames' lines in place of their own."""
        automatic = automatic or self.automatic_layers()
        if not any(self.review.lines.values()):
            return automatic
        depths, declined = automatic.depths, list(automatic.declined)
        confidence = {name: values.copy() for name, values in automatic.confidence.items()}
        for frame in filter(self.review.source, range(self.frame_count)):
            lines = self.frame_layers(automatic, frame)
            depths[:, frame], declined[frame] = lines.depths[:, 0], lines.declined[0]
            for name, values in confidence.items():
                values[frame] = lines.confidence[name][0]
        return automatic.changed(depths, confidence=confidence, declined=declined)

    def frame_layers(self, automatic: Layers, frame: int) -> Layers:
        edit = self.review.source(frame)
        return self._lines_of(edit, frame, automatic) if edit else automatic.frame(frame)

    def _lines_of(self, edit: Edit, frame: int, automatic: Layers) -> Layers:
        """Lines that were drawn under traced landmarks move with a change to physical ones, and back."""
        stored = self.log.lines_of(self.review.scan, edit.revision, self.offsets_um)
        lines = stored.frame(frame if edit.frame is None else 0)
        depths = lines.depths
        if (lines.landmarks == "physical") != (automatic.landmarks == "physical"):
            moved_um = np.subtract(automatic.offsets_um, lines.offsets_um).reshape(-1, 1, 1)
            depths += moved_um / self.record.calibration.working_step_um[0]
            depths = np.where(np.isnan(depths), np.nan, np.fmax.accumulate(depths)).clip(0, self.record.shape[1])
        return lines.changed(
            depths, landmarks=automatic.landmarks, offsets_um=automatic.offsets_um, skin=automatic.skin
        )

    def counted_layers(self) -> Layers:
        """As corrected, with nothing in the excluded frames."""
        return self.layers().without(list(self.review.exclusions(self.frame_count)))

    def row(self, measurements: Measured) -> Row:
        """Its row of measurements.csv, less its name and fields."""
        review = self.review
        row = measurements.summary.row | {"review": review.state(self.frame_count)}
        if not review.changes_figures:
            return row
        automatic = self._measured(self.place, Review("")).summary.row
        return row | {
            "corrected_frames": len(review.corrections),
            "excluded_frames": len(review.exclusions(self.frame_count)),
            "reviewed_by": ", ".join(dict.fromkeys(edit.who for edit in review.done)),
            "reviewed_at": review.done[-1].at,
            **{f"automatic_{name}": automatic[name] for name in ("epidermis_um", "epidermis_px")},
        }

    def frames(self, measurements: Measured) -> Columns:
        found = measurements.tables[0] if measurements.tables else measurements.place.frames(measurements.summary)
        if found is None:
            again = self._measured(measurements.place, self.review, afresh=True)
            return self.frames(again)
        return found | {"review": [self.review.state_of(frame) for frame in range(self.frame_count)]}

    def profile(self, measurements: Measured) -> Columns:
        found = measurements.tables[1] if measurements.tables else measurements.place.profile(measurements.summary)
        return self.profile(self._measured(measurements.place, self.review, afresh=True)) if found is None else found

    def depth_analysis(self) -> DepthAnalysis:
        """Of the original, from the boundaries that count."""
        return DepthAnalysis(self.scan(), self.counted_layers(), self.record.reading.depth_settings)

    @property
    def current_place(self) -> ScanFolder:
        if not self.review.changes_figures:
            return self.place
        return ScanFolder(self.place.path / f"{self._prefix}-{digest(self.review.scan, self.review.history)}")

    @property
    def _prefix(self) -> str:
        return f"rater-{digest(self.review.scan)}" if is_a_raters(self.review.scan) else "reviewed"

    def measurements(self) -> Measured:
        """Those that are stored, unless they are missing or were made with other columns."""
        return self._measured(self.current_place, self.review)

    def _measured(self, place: ScanFolder, review: Review, afresh: bool = False) -> Measured:
        stored = None if afresh else place.summary()
        if stored and (stored.shape, stored.calibration) != (self.record.shape, self.record.calibration):
            raise InputError(f"{self.folder}: its record of {self.record.path} is damaged; run `skinoct measure` again")
        if stored and stored.is_current:
            return Measured(place, stored)
        try:
            scan, flags = self.scan(), []
        except InputError:
            if stored:
                return Measured(place, stored)
            # All that needs no pixels is still measured. It is not stored, so the original is looked for again.
            nothing = np.broadcast_to(np.float32("nan"), self.record.shape)
            scan, flags = Scan.of(nothing, self.record.calibration), ["no_original"]
        layers = self.layers() if review.changes_figures else self.automatic_layers()
        excluded = {frame: str(why) for frame, why in review.exclusions(self.frame_count).items()}
        measurements = measured(scan, layers, excluded, flags, self.record.reading.depth_settings)
        if not flags and scan.calibration == self.record.calibration:
            with unless_read_only():
                place.write(scan, measurements, layers.to_bytes())
                for stale in set(self.place.path.glob(f"{self._prefix}-*")) - {self.current_place.path}:
                    shutil.rmtree(stale, ignore_errors=True)
        tables = as_columns(measurements.frames), as_columns(measurements.depths.table)
        return Measured(place, Summary.of(scan, measurements, {}), tables)
