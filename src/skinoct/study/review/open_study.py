"""A study that is open in the app, and the steps that can be taken in it."""

import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from skinoct.calibration import check_index_is_used
from skinoct.errors import InputError
from skinoct.files import write_whole
from skinoct.io.options import from_text
from skinoct.study.inputs.entry import NO_OPTIONS, Entry, ScanOptions
from skinoct.study.results.originals import is_an_upload, locate
from skinoct.study.results.records import MeasuredScan
from skinoct.study.review import steps, visit_log
from skinoct.study.review.adding import NOT_ARRIVED, Adding, kept_name, late_flows
from skinoct.study.review.autosave import Autosave
from skinoct.study.review.intake import IntakeFile
from skinoct.study.review.measuring import NEW_MODEL, Measuring
from skinoct.study.review.workspace import Workspace

LOGS = "logs"


class OpenStudy:
    """Each step ends in entries that wait to be measured. One whose file and options are as before costs nothing."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.folder = workspace, workspace.folder
        self.intake = IntakeFile(self.folder)
        self.adding, self.measuring = Adding(self.folder, self.intake), Measuring(workspace, self.intake)
        self.autosave = Autosave(workspace)
        self._step = threading.RLock()

    @contextmanager
    def running(self) -> Iterator[None]:
        self.measuring.start()
        with self.autosave.running(), closing(self.measuring):
            yield

    def entries(self) -> dict[str, Entry]:
        """Each scan as it will be once nothing is waiting."""
        waiting = {entry.name: entry for entry in self.intake.read().waiting}
        items = self.workspace.items().values()
        return {item.name: item.record.entry(item.name, locate(self.folder, item.record)) for item in items} | waiting

    def _check_model(self) -> None:
        if self.workspace.has_another_model() and not self.intake.read().waiting:
            raise InputError(NEW_MODEL)

    def measure_again(self) -> None:
        with self._step:
            self.measuring.add(self.entries().values())

    def measure_batch(self, texts: Mapping[str, str], stack: bool = False) -> None:
        """`texts` is the calibration as it was typed. Its spacing is for the files that state none."""
        answer = ScanOptions(**from_text(texts))
        answer = replace(answer, spacing_um=None, missing_spacing_um=answer.spacing_um)
        check_index_is_used(answer.refractive_index, answer.depth)
        with self._step:
            self._check_model()
            if not (batch := self.intake.read().batch):
                raise InputError("no files are waiting; they may have been measured from another window")
            options = self.workspace.settings.options.without(texts).overridden(answer)
            found, notices = self.adding.found(batch, options, stack)
            notices |= dict.fromkeys(self.adding.missing(self.intake.read()), NOT_ARRIVED)
            new, repeated = self.workspace.sorted_out(found, self.intake.read().waiting)
            late = late_flows(new, repeated, self.workspace.settings.earlier.measured, self.entries())
            self._with_log([entry for entry in new if entry.name not in late] + list(late.values()))
            for path in {entry.path for entry in repeated} - {entry.path for entry in self.entries().values()}:
                if is_an_upload(self.folder, path) and path.is_file():
                    path.unlink()
            with self.intake.changing() as intake:
                intake.batch, intake.calibration = None, answer
                notices |= {each.name: "it is already in the study" for each in repeated}
                notices |= {name: f"it brought the blood flow of {scan.name}" for name, scan in late.items()}
                intake.notices = intake.notices | notices

    def recalibrate(self, names: Collection[str], texts: Mapping[str, str]) -> None:
        """Each option in `texts` is replaced, a file's own spacing too. An empty one is forgotten."""
        answer = ScanOptions(**from_text(texts))
        with self._step:
            self._check_model()
            entries = self.entries()
            self.measuring.add([_changed(entries[name], answer, texts) for name in names])

    def apply_options(self, given: ScanOptions) -> int:
        """Those that the app was started with. A spacing leaves a file's own alone. Returns how many scans change."""
        records, entries, changed = self.workspace.settings.earlier.measured, self.entries(), []
        for name, record in records.items():
            answer = given.without(["spacing_um"]) if record.calibration.spacing_source == "file" else given
            entry = _changed(entries[name], answer, ())
            if _as_used(entry.options, record) != _as_used(record.reading, record):
                changed.append(entry)
        if changed:
            self._check_model()
            self.measuring.add(changed)
        with self.intake.changing() as intake:
            intake.calibration = (intake.calibration or NO_OPTIONS).overridden(given)
        return len(changed)

    def remove(self, names: Collection[str]) -> None:
        """Their files and edits are kept, so a scan that is added again comes back as it was."""
        with self._step:
            with self.intake.changing() as intake:
                intake.waiting = tuple(entry for entry in intake.waiting if entry.name not in names)
            self.workspace.save_records(removed=names)
            steps.record_measuring(self.folder, self.workspace.settings.earlier)

    def log(self) -> visit_log.MatchedLog | None:
        name = self.intake.read().log
        return visit_log.matched(self._log_path(name), list(self.entries().values())) if name else None

    def _log_path(self, name: str) -> Path:
        return self.intake.place / LOGS / kept_name(name).rpartition("/")[2]

    def set_log(self, name: str, content: bytes) -> None:
        """A file that is no visit log is refused, and the last one stays."""
        path = self._log_path(name)
        with self._step:
            self._check_model()
            write_whole(trial := path.parent / "new" / path.name, content)
            try:
                visit_log.matched(trial, [])
                trial.replace(path)
            except InputError as error:
                raise InputError(str(error).replace(str(trial), path.name)) from error
            finally:
                trial.unlink(missing_ok=True)
            with self.intake.changing() as intake:
                intake.log = path.name
            self._with_log([])

    def _with_log(self, new: Collection[Entry]) -> None:
        """Measure the `new` entries, and give them and all others what the log says of them."""
        changed = []
        if name := self.intake.read().log:
            log = visit_log.matched(
                self._log_path(name), list((self.entries() | {entry.name: entry for entry in new}).values())
            )
            changed = log.changed()
            if flows := {entry.name for entry in log.flows()}:
                new, changed = ([entry for entry in each if entry.name not in flows] for each in (new, changed))
                self.remove(flows)
            if not log.manifest.mistakes:
                self.workspace.save_records(missed=list(log.manifest.missed.values()))
        self.measuring.add([*new, *changed])


def _changed(entry: Entry, answer: ScanOptions, forgotten: Collection[str]) -> Entry:
    listed = entry.listed and entry.listed.without([*forgotten, *answer.given])
    changed = replace(entry, given=entry.given.without(forgotten).overridden(answer), listed=listed)
    check_index_is_used(changed.options.refractive_index, changed.options.depth)
    return changed


def _as_used(options: ScanOptions, record: MeasuredScan) -> ScanOptions:
    """The same for two sets of options that differ only in how the scan's spacing was given."""
    spacing_um = options.spacing_um or (
        None if record.calibration.spacing_source == "file" else options.missing_spacing_um
    )
    return replace(options, spacing_um=spacing_um, missing_spacing_um=None)
