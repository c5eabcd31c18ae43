"""Measuring one input into its own folder: what a worker is sent, and what it does."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from skinoct import __version__
from skinoct.despeckling import despeckle
from skinoct.errors import OUT_OF_MEMORY, InputError, is_out_of_memory
from skinoct.files import digest, naming_the_file
from skinoct.io.kinds import path_from
from skinoct.io.reading import read_as
from skinoct.layers import NO_OFFSETS, Layers
from skinoct.measurement.profile import DEFAULT_SETTINGS
from skinoct.measurement.table import measured
from skinoct.progress import Advance, ignore
from skinoct.report.figures.overlay import overlay
from skinoct.scan import Scan
from skinoct.segmentation.pipeline import segment
from skinoct.segmentation.registry import ModelChoice
from skinoct.study.inputs.entry import Entry
from skinoct.study.results import originals
from skinoct.study.results.pictures import draw_pictures
from skinoct.study.results.records import Despeckle, FailedScan, MeasuredScan, ModelRecord, Record, ScanRecord
from skinoct.study.results.scan_folder import ScanFolder, Summary, folder_name

AFTER_SEGMENTING = ("flow", "level_at_um", "flow_threshold")


@dataclass(frozen=True)
class Hashes:
    scan: str
    flow: str


def _signatures(paths: Sequence[Path]) -> list[str]:
    return [originals.signature_of(path) for path in paths if path.exists()]


@dataclass(frozen=True)
class Segmenter:
    """All that decides a scan's boundaries, but for the scan and its own options."""

    model: ModelChoice
    record: ModelRecord
    despeckle: Despeckle = "none"
    version: str = __version__

    @classmethod
    def of(cls, model: ModelChoice, despeckle: Despeckle = "none") -> "Segmenter":
        bundle, source = model.bundle(), model.folder
        record = ModelRecord(
            source.name,
            str(source),
            dict(model.changes),
            bundle.method,
            bundle.sha256,
            bundle.settings,
            bundle.landmarks,
        )
        return cls(model, record, despeckle)

    def warm_up(self) -> None:
        """Load all that measuring needs, so that the first scan is as quick as the rest."""
        from skinoct.simulation import Scanner, simulate

        scan = simulate(3, scanner=Scanner((1, 200, 300), surface_um=200)).scan
        layers = segment(scan, self.model.load())
        measured(scan, layers).depths.level_at(0)
        overlay(scan, layers, 0)


@dataclass(frozen=True)
class ScanJob:
    folder: Path
    entry: Entry
    segmenter: Segmenter

    def done(self) -> MeasuredScan | None:
        """The scan's record, if its file has not been touched since it was measured in this way."""
        sha256 = originals.known_hash(self.folder, self.entry.path)
        files = self.entry.flow_files
        if not sha256 or not all(originals.known_hash(self.folder, file) for file in files):
            return None
        hashes = Hashes(sha256, originals.flow_hash(self.folder, files))
        summary = self._place(hashes).summary(verify=True)
        return self._measured(hashes, summary) if summary and summary.is_current else None

    def failed(self, cause: str) -> FailedScan:
        return FailedScan(**vars(self._record()), error=cause.removeprefix(f"{self.entry.path}: "))

    def run(self, advance: Advance = ignore) -> Record:
        """A file that cannot be measured gives a `FailedScan`. A failure to write is raised."""
        try:
            return self.done() or self._run(advance)
        except InputError as error:
            return self.failed(str(error))
        except Exception as error:
            if is_out_of_memory(error):
                return self.failed(OUT_OF_MEMORY)
            raise

    def _run(self, advance: Advance) -> Record:
        # It is read before it is hashed, so that a large file that is no scan is refused at once.
        with naming_the_file(path := self.entry.path):
            flow_files = self.entry.flow_files
            before = _signatures([path, *flow_files])
        scan = read_as(path, self.entry.options)
        hashes = Hashes(originals.content_hash(self.folder, path), originals.flow_hash(self.folder, flow_files))
        if _signatures([path, *self.entry.flow_files]) != before:
            return self.failed("it changed while it was being read; measure it again")
        if record := self.done():
            return record
        place = self._place(hashes)
        boundaries = (self._found_before(hashes) or self._segmented(scan, advance)).to_bytes()
        # Measured as stored, so that accepting a scan moves no number.
        measurements = measured(scan, Layers.from_bytes(boundaries), settings=self.entry.options.depth_settings)
        summary = place.write(scan, measurements, boundaries)
        draw_pictures(place.path, measurements.depths)  # They would be drawn later, but the file would be read again.
        return self._measured(hashes, summary)

    def _found_before(self, hashes: Hashes) -> Layers | None:
        """The boundaries stay as they are when only the flow or what is measured has changed."""
        for path in self.folder.glob(f"{self._segmented_name(hashes.scan)}*"):
            with suppress(InputError):
                return ScanFolder(path).layers(NO_OFFSETS)
        return None

    def _segmented(self, scan: Scan, advance: Advance) -> Layers:
        segmenter, options = self.segmenter, self.entry.options
        model = segmenter.model.load()
        if (model.bundle.sha256, __version__) != (segmenter.record.sha256, segmenter.version):
            raise InputError("its worker has another version of skinoct or of the model; install the same on each")
        if segmenter.despeckle != "none":
            scan = despeckle(scan, segmenter.despeckle)
        skin, landmarks = options.skin or "auto", options.landmarks or "traced"
        return segment(scan, model, on_frame=lambda: advance(1 / len(scan.pixels)), skin=skin, landmarks=landmarks)

    def _segmented_name(self, sha256: str) -> str:
        segmenter, options = self.segmenter, asdict(self.entry.options.without(AFTER_SEGMENTING))
        options |= {"skin": options["skin"] or "auto", "landmarks": options["landmarks"] or "traced"}
        return folder_name(
            self.entry.name, sha256, options, segmenter.record.sha256, segmenter.despeckle, segmenter.version
        )

    def _folder_name(self, hashes: Hashes) -> str:
        name, settings = self._segmented_name(hashes.scan), self.entry.options.depth_settings
        return (
            f"{name}-{digest(hashes.flow, asdict(settings))}" if hashes.flow or settings != DEFAULT_SETTINGS else name
        )

    def _place(self, hashes: Hashes) -> ScanFolder:
        return ScanFolder(self.folder / self._folder_name(hashes))

    def _measured(self, hashes: Hashes, summary: Summary) -> MeasuredScan:
        return MeasuredScan(
            **vars(self._record()),
            sha256=hashes.scan,
            flow_hash=hashes.flow,
            folder=self._folder_name(hashes),
            shape=summary.shape,
            calibration=summary.calibration,
        )

    def _record(self) -> ScanRecord:
        entry = self.entry
        return ScanRecord(
            path=str(entry.path.absolute()),
            relative_path=path_from(self.folder, entry.path),
            fields=entry.fields,
            from_name=entry.from_name,
            reading=entry.options,
            given=entry.given,
            listed=entry.listed,
        )
