"""Measuring one input into its own folder: what a worker is sent, and what it does."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from skinoct import __version__, io
from skinoct.errors import InputError
from skinoct.segmentation.registry import Choice
from skinoct.study import originals, results
from skinoct.study.manifest import Entry

Despeckle = Literal["none", "bm3d", "nlm"]


@dataclass(frozen=True)
class Recipe:
    """All that decides a scan's result, but for the scan and how it is read."""

    model: Choice
    model_sha256: str
    despeckle: Despeckle = "none"
    version: str = __version__

    @classmethod
    def of(cls, model: Choice, despeckle: Despeckle = "none") -> "Recipe":
        return cls(model, model.stored().sha256, despeckle)


@dataclass(frozen=True)
class Job:
    folder: Path
    entry: Entry
    recipe: Recipe

    def done(self, sha256: str | None) -> results.Record | None:
        """The scan's record, if content with this hash has been measured in this way before."""
        own = self._own(sha256)
        summary = results.read_summary(self.folder / own)
        return summary and self._record(
            sha256=sha256, folder=own, shape=summary["shape"], calibration=summary["calibration"]
        )

    def failed(self, cause: str) -> results.Record:
        return self._record(error=cause.removeprefix(f"{self.entry.path}: "))

    def run(self, on_progress: Callable[[float], object] = lambda share: None) -> results.Record:
        """A file that cannot be measured gives a record with an `error`. A failure to write is raised."""
        try:
            sha256 = originals.content_hash(self.folder, self.entry.path)
            if not self.done(sha256):
                self._measure(self.folder / self._own(sha256), on_progress)
            return self.done(sha256) or self.failed("its results were removed as they were written; measure it again")
        except InputError as error:
            return self.failed(str(error))
        except MemoryError:
            return self.failed("there was not enough memory for it; use fewer --workers")

    def _measure(self, place: Path, on_progress: Callable[[float], object]) -> None:
        from skinoct.segmentation.pipeline import segment
        from skinoct.study.scan_files import write_scan_files

        model = self.recipe.model.load()
        if (model.stored.sha256, __version__) != (self.recipe.model_sha256, self.recipe.version):
            raise InputError("its worker has another version of skinoct or of the model; install the same on each")
        scan = traced = io.read_as(self.entry.path, self.entry.reading)
        if self.recipe.despeckle != "none":
            from skinoct.despeckling import despeckle

            traced = despeckle(scan, self.recipe.despeckle)
        write_scan_files(place, scan, segment(traced, model, on_frame=lambda: on_progress(1 / len(scan.pixels))))

    def _own(self, sha256: str | None) -> str:
        recipe = self.recipe.model_sha256, self.recipe.despeckle, self.recipe.version
        return results.scan_folder(self.entry.name, sha256, asdict(self.entry.reading), recipe)

    def _record(self, **outcome: object) -> results.Record:
        entry = self.entry
        return {
            **originals.places(self.folder, entry.path),
            "fields": entry.fields,
            "from_name": entry.from_name,
            "reading": asdict(entry.reading),
            **outcome,
        }


def warm_up(recipe: Recipe) -> None:
    """Load all that measuring needs, so that the first scan is as quick as the rest."""
    from skinoct.measurement.table import Measurements
    from skinoct.report.figures import scan_figures
    from skinoct.segmentation.pipeline import segment
    from skinoct.simulation import Scanner, simulate

    scan = simulate(3, scanner=Scanner((1, 200, 300), surface_um=200)).scan
    layers = segment(scan, recipe.model.load())
    Measurements(scan, layers).whole()
    scan_figures(scan, layers)
