"""Measure a study into a results folder, doing only what has not been done."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from skinoct import __version__, cores
from skinoct.files import PARTIAL
from skinoct.io.reading import Reading
from skinoct.study import originals, results
from skinoct.study.edits import EditLog
from skinoct.study.jobs import Job, Recipe
from skinoct.study.manifest import Entry
from skinoct.study.publishing import publish

# The review app holds the lock for a moment after each edit.
WAIT_FOR_LOCK_S = 0.5


@dataclass(frozen=True)
class Run:
    rows: list[dict[str, Any]]
    reused: int
    earlier: Path | None  # where the last run's tables now are, if this one left out or changed any of its scans
    stranded: int  # scans with edits whose pixels are no longer in the study


def measure_study(
    entries: Sequence[Entry],
    folder: Path,
    recipe: Recipe,
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[float], object] = lambda scans: None,
    on_failure: Callable[[str], object] = lambda message: None,
) -> Run:
    """A file that cannot be measured gets a `failed` row. Stopped at any moment, the next run carries on."""
    results.claim(folder)
    with results.writing(folder, WAIT_FOR_LOCK_S):
        earlier = results.read_provenance(folder, whole=False)
        entries = [*entries, *_dropped_on_the_page(folder, earlier, {entry.name for entry in entries})]
        jobs = [Job(folder.absolute(), replace(entry, path=entry.path.absolute()), recipe) for entry in entries]
        known = {job.entry.name: job.done(originals.known_hash(job.folder, job.entry.path)) for job in jobs}
        records = {name: record for name, record in known.items() if record}
        reused = len(records)
        on_progress(reused)
        if reused < len(jobs) and not recipe.model.built_in:
            recipe.model.load()  # A damaged model is one mistake, not one for each scan.
        typed = {entry.name: entry.path for entry in entries}
        for job, record in _outcomes(
            [job for job in jobs if not known[job.entry.name]], workers, scheduler, on_progress
        ):
            records[job.entry.name] = record
            if "error" in record:
                on_failure(f"{typed[job.entry.name]}: {record['error']}")

        provenance = provenance_of(folder, {name: records[name] for name in known}, recipe, earlier)
        now = {(record.get("folder"), *record["fields"].items()) for record in records.values()}
        before = [record for record in earlier["scans"].values() if "folder" in record]
        replaces = any((record["folder"], *record.get("fields", {}).items()) not in now for record in before)
        kept = results.set_aside(folder, earlier) if replaces else None
        rows = publish(folder, provenance)
        if reused < len(jobs):
            _sweep(folder)
    keys = {record.get("edits") for record in records.values()}
    stranded = sum(key not in keys for key, review in EditLog(folder).reviews().items() if review.done)
    return Run(rows, reused, kept, stranded)


def _dropped_on_the_page(folder: Path, earlier: Mapping[str, Any], taken: set[str]) -> Iterable[Entry]:
    """They are in the results folder itself, where no list of inputs would name them."""
    for name, record in earlier["scans"].items():
        place = str(record.get("relative_path"))
        if re.fullmatch(rf"{results.UPLOADS}/\w+/[^/\\]+", place) and (folder / place).is_file() and name not in taken:
            yield Entry(folder / place, Reading.from_json(record["reading"]), record["fields"], name=name)


def _outcomes(
    jobs: Sequence[Job], workers: int | None, scheduler: str | None, on_progress: Callable[[float], object]
) -> Iterable[tuple[Job, results.Record]]:
    if len(jobs) <= 1 and not (jobs and scheduler):
        yield from ((job, job.run(on_progress)) for job in jobs)
        return
    from skinoct.study.workers import on_a_cluster, on_this_machine

    for outcome in on_a_cluster(jobs, scheduler) if scheduler else on_this_machine(jobs, workers or cores.available()):
        on_progress(1)
        yield outcome


def provenance_of(
    folder: Path, records: Mapping[str, results.Record], recipe: Recipe, earlier: Mapping[str, Any]
) -> dict[str, Any]:
    EditLog(folder).assign_keys(records, earlier["scans"])
    model = recipe.model.stored()
    return {
        "skinoct_version": __version__,
        "created": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "published": earlier.get("published"),
        "despeckle": recipe.despeckle,
        "model": {
            "name": recipe.model.folder.name,
            "source": str(recipe.model.folder),
            "changes": dict(recipe.model.changes),
            "method": model.method,
            "sha256": model.sha256,
            "settings": model.settings,
            "landmarks": asdict(model.landmarks),
        },
        "scans": dict(records),
    }


def _sweep(folder: Path) -> None:
    """Remove what a killed run was in the middle of writing."""
    for place in ("", f"{results.HASHES}/", f"{results.SCANS}/*/"):
        for partial in folder.glob(f"{place}{PARTIAL}*"):
            partial.unlink(missing_ok=True)
