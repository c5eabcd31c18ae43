"""Measuring one scan into the cache: what a worker is sent, and what it does."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from skinoct import __version__
from skinoct.errors import OUT_OF_MEMORY, InputError, is_out_of_memory
from skinoct.files import digest, naming_the_file, safe_name
from skinoct.io.kinds import flow_files
from skinoct.io.reading import read_as
from skinoct.layers import Layers
from skinoct.measurement.table import measured
from skinoct.progress import Advance, ignore
from skinoct.report.figures.overlay import overlay
from skinoct.scan import Scan
from skinoct.segmentation.pipeline import segment
from skinoct.segmentation.registry import ModelChoice
from skinoct.study.changes import originals
from skinoct.study.options import Despeckle
from skinoct.study.results import cache
from skinoct.study.results.cache import Cached
from skinoct.study.results.pictures import draw_pictures
from skinoct.study.state.records import Measured, ModelRecord, ScanRecord, Summary, is_read_alike

# The scan's record as the job leaves it, and its figures. A record with no figures has an `error`.
Outcome = tuple[ScanRecord, Summary | None]


def warm_up(model: ModelChoice) -> None:
    """Load all that measuring needs, so that the first scan is as quick as the rest."""
    from skinoct.simulation import Scanner, simulate

    scan = simulate(3, scanner=Scanner((1, 200, 300), surface_um=200)).scan
    layers = segment(scan, model.load())
    measured(scan, layers).depths.level_at(0)
    overlay(scan, layers, 0)


@dataclass(frozen=True)
class ScanJob:
    """All that decides one scan's numbers. Its folder in the cache is named by the same, so no job spoils another's."""

    folder: Path
    cache: Path
    scan: ScanRecord
    model: ModelRecord
    despeckle: Despeckle
    method: str
    version: str = __version__

    def failed(self, cause: str) -> Outcome:
        return replace(self.scan, measured=None, error=cause), None

    def run(self, advance: Advance = ignore) -> Outcome:
        """A file that cannot be measured gives a record with an error. A failure to write is raised."""
        path = originals.find_file(self.folder, self.scan)
        if self.scan.sha256 and not path:
            return replace(self.scan, error=originals.OUT_OF_REACH), None
        try:
            return self._run(path := path or Path(self.scan.path), advance)
        except InputError as error:
            if self.scan.measured and not originals.find_file(self.folder, self.scan):
                return replace(self.scan, error=originals.OUT_OF_REACH), None  # Its drive went as it was being read.
            return self.failed(str(error).removeprefix(f"{path}: "))
        except Exception as error:
            if is_out_of_memory(error):
                return self.failed(OUT_OF_MEMORY)
            raise

    def _run(self, path: Path, advance: Advance) -> Outcome:
        options = self.scan.options
        with naming_the_file(path):
            flows = flow_files(path, options.flow)
        signatures = originals.signature_of(path), originals.flow_signature(flows)
        # A new file is read before it is hashed, so that a large one that is no scan is refused at once.
        scan = None if self.scan.sha256 else read_as(path, options)
        sha256, flow_hash = self.scan.sha256 or originals.content_hash(path), originals.flow_hash(flows)
        identity = self.scan.id, sha256, options.stored(), flow_hash, self.method, self.version
        place = f"{safe_name(path.name)}-{digest(*identity)}"
        found = cache.read_results(self.cache, place)
        scan = scan if found else scan or read_as(path, options)
        if signatures != (originals.signature_of(path), originals.flow_signature(flow_files(path, options.flow))):
            raise InputError("it changed while it was being read; measure it again")
        if not found:
            assert scan
            found = self._measure(scan, place, advance)
        summary, shape, calibration = found
        made = Measured(
            folder=place,
            shape=shape,
            calibration=calibration,
            reading=options,
            method=self.method,
            skinoct_version=self.version,
            offsets_um=self.model.landmarks.from_physical_um,
            flow_hash=flow_hash,
            flow_signature=signatures[1],
        )
        return replace(self.scan, sha256=sha256, signature=signatures[0], measured=made, error=""), summary

    def _measure(self, scan: Scan, place: str, advance: Advance) -> Cached:
        options = self.scan.options
        if not (boundaries := self._found_before()):
            model = self.model.choice().load()
            if (model.bundle.sha256, __version__) != (self.model.sha256, self.version):
                raise InputError("its worker has another version of skinoct or of the model; install the same on each")
            boundaries = cache.find_boundaries(scan, model, self.despeckle, options, advance)
        measurements = measured(scan, Layers.from_bytes(boundaries), settings=options.depth_settings)
        summary, contents = cache.summarised(place, measurements, boundaries)
        cache.write_results(self.cache, scan, summary, contents)
        draw_pictures(self.cache / place, measurements.depths)  # Later, the file would have to be read again for them.
        frames, rows, width = scan.pixels.shape
        return summary, (frames, rows, width), scan.calibration

    def _found_before(self) -> bytes | None:
        """The boundaries stay as they are when only the flow or what is measured has changed."""
        if (last := self.scan.measured) and (last.method, last.skinoct_version) == (self.method, self.version):
            then, now = last.reading.for_segmenting(), self.scan.options.for_segmenting()
            with suppress(InputError):
                if is_read_alike(then, now, last.calibration.spacing_source):
                    return cache.read_layers(self.cache / last.folder, last.offsets_um).to_bytes()
        return None
