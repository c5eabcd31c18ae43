"""One study. The commands, the app, `watch` and the library all change it through this class."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from skinoct.errors import Conflict, InputError
from skinoct.io.kinds import holds_scan
from skinoct.progress import Advance, ignore
from skinoct.study import editing, layout, marking
from skinoct.study.changes import adding, calibrating, originals, visit_log
from skinoct.study.changes.adding import Changes
from skinoct.study.changes.identity import Match, frame_test, identified
from skinoct.study.inputs.entry import NO_OPTIONS, Entry
from skinoct.study.inputs.finding import files_under, found_under, named
from skinoct.study.inputs.manifest import Manifest
from skinoct.study.opening.folder import create, open_store
from skinoct.study.options import ScanOptions, StudyOptions
from skinoct.study.results.folder import Results
from skinoct.study.results.publishing import MEASURING, publish
from skinoct.study.results.scan_result import ScanResult, Workbench
from skinoct.study.run import queue
from skinoct.study.state import raters
from skinoct.study.state.edits import Accept, Reach, edit_of
from skinoct.study.state.marks import Marks
from skinoct.study.state.records import ScanRecord, State
from skinoct.tables.typed import Row

if TYPE_CHECKING:
    from skinoct.study.run.workers import Workers

AS_BEFORE = StudyOptions()
NEW_MODEL = "these scans were measured with an earlier model; first choose Measure all again, on the Scans screen"


class Study:
    """Each step is one commit, so threads and processes can share a study. Scans go by their ids."""

    def __init__(self, folder: Path) -> None:
        self.store = open_store(folder)
        self.folder = self.store.folder
        self._results = Results(self.folder, Workbench(self.store, for_a_screen=True))
        self._find_own_model()

    def _find_own_model(self) -> None:
        """A model that was learned in the study's folder has moved with it."""
        if (model := self.state.settings.model) and Path(model.source).parent.name == layout.MODELS:
            here = self.folder / layout.MODELS / model.name
            if not Path(model.source).exists() and here.is_dir() and self.store.is_writable:
                with self.store.changing() as state:
                    state.set(model=replace(model, source=str(here)))

    @classmethod
    def create(cls, folder: Path, given: StudyOptions = AS_BEFORE) -> Self:
        """Open the study in `folder`, or start one there with the model that is `given`."""
        create(folder)
        study = cls(folder)
        if not study.state.settings.model:
            study.set_model(given)
        return study

    @property
    def state(self) -> State:
        return self.store.read()

    def results(self) -> Results:
        """The tables as they now are, for showing. They are worked out once for each state."""
        if (results := self._results).state is not self.state:
            results = self._results = Results(self.folder, results.bench)
        return results

    @contextmanager
    def _changing(self) -> Iterator[State]:
        with self.store.changing() as state:
            before = replace(state, scans=dict(state.scans))
            yield state
            calibrating.check_options(before, state)

    def update(self, **settings: Any) -> None:
        """Change those of the study's settings that decide no number, such as whether it is blinded."""
        with self.store.changing() as state:
            state.set(**settings)

    def add(
        self,
        entries: Sequence[Entry],
        given: StudyOptions | None = None,
        manifests: Sequence[Manifest] = (),
        *,
        in_their_order: bool = False,
        still_arriving_s: float = 0,
    ) -> Changes:
        """Bring these files into the study, and queue those that are new or changed.

        With a command's options `given`, a new file is read as the scans like it were, but for those. Otherwise it has
        its entry's options. `still_arriving_s` is for a scanner's folder: names there are used again for other scans,
        and a file that cannot be read is waited for that long.
        """
        seen = self.state
        matches = identified(self.folder, seen, entries)  # Files are read before the study is locked.
        with self._changing() as state:
            matches = matches if state.scans == seen.scans else identified(self.folder, state, entries)
            visit_log.tell_copies_from_moves(
                self.store, state, matches, (given and given.pattern) or state.settings.pattern
            )
            if given:
                self._read_as_before(state, matches, given, bool(still_arriving_s))
            flows = adding.join_late_flows(self.folder, state, matches) if not given else {}
            matches = [match for match in matches if match.scan or match.entry.name not in flows]
            changes = adding.add(self.folder, state, matches, names_are_reused=bool(still_arriving_s))
            ids = {match.place: key for match, key in zip(matches, changes.ids, strict=True)}
            by_row = {(match.place, match.entry.listed): key for match, key in zip(matches, changes.ids, strict=True)}
            for manifest in manifests:
                lines = {
                    line: by_row[originals.place_of(row.path), row.listed] for line, row in manifest.entries.items()
                }
                changes.unlisted += visit_log.take_manifest(self.store, state, manifest, lines)
            moved = [match.scan.id for match in matches if match.scan and match.has_moved and not match.entry.listed]
            visit_log.follow_names(self.store, state, moved)
            unnamed = [
                match.place for match in matches if (not match.scan or match.has_moved) and not match.entry.listed
            ]
            adding.take_fields_from_names(self.folder, state, [ids[place] for place in unnamed])
            if given:
                self._configure(state, given, set(changes.ids), with_model=not still_arriving_s)
            if in_their_order:
                adding.follow_order(state, changes.ids)
            else:
                self._send_again(state, changes.ids, time.time() + still_arriving_s)
            changes.flows = flows
        return changes

    def _read_as_before(self, state: State, matches: Sequence[Match], given: StudyOptions, reused: bool) -> None:
        options_for = calibrating.as_before(self.folder, state, given.scans)
        for match in matches:
            is_new = not match.scan and (reused or not match.displaced)
            match.entry = replace(match.entry, given=options_for(match.place) if is_new else NO_OPTIONS)

    def configure(self, given: StudyOptions, ids: Collection[str]) -> None:
        """Take a command's options, for the study and for the scans that it names."""
        with self._changing() as state:
            self._configure(state, given, set(ids))

    def _configure(self, state: State, given: StudyOptions, ids: Collection[str], with_model: bool = True) -> None:
        settings, forget = state.settings, given.forget
        calibrating.give(state, given.scans, forget, ids)
        if with_model:
            calibrating.choose_model(self.folder, state, given)
        stack = settings.stack and "stack" not in forget if given.stack is None else given.stack
        state.set(stack=stack, pattern=given.pattern or (None if "pattern" in forget else settings.pattern))
        if given.pattern or "pattern" in forget:
            adding.take_fields_from_names(self.folder, state, ids if given.pattern else list(state.scans))

    def measure_again(self, ids: Collection[str] | None = None) -> None:
        """Queue each scan that would now be given other numbers, and any of these that failed."""
        with self._changing() as state:
            tried = set(state.scans if ids is None else ids)
            self._send_again(state, [scan.id for scan in state.present() if scan.measured or scan.id in tried])

    def _send_again(self, state: State, ids: Collection[str], unfinished_until: float = 0) -> None:
        for scan in state.named(ids):
            is_behind = state.is_out_of_date(scan) or originals.is_there(self.folder, scan)
            if not scan.left and is_behind and queue.needs_measuring(self.store, state, scan):
                patience = 0 if scan.measured else unfinished_until
                state.put(scan, waiting=True, error="", asked=scan.asked + 1, unfinished_until=patience)

    def remove(self, ids: Collection[str]) -> None:
        """Take scans out of the tables until they are brought back. Their files and their edits are kept."""
        unread = {scan.id: originals.find_file(self.folder, scan) for scan in self.state.named(ids) if not scan.sha256}
        hashes = {key: originals.content_hash(file) for key, file in unread.items() if file}
        with self._changing() as state:
            for scan in state.named(ids):
                state.put(scan, left="removed", sha256=scan.sha256 or hashes.get(scan.id, ""))

    def bring_back(self, ids: Collection[str]) -> None:
        """A scan comes back with its edits and its calibration, and with its row unless another has taken that."""
        with self._changing() as state:
            names, rows = {scan.name for scan in state.present()}, {(scan.log, scan.line) for scan in state.present()}
            for scan in (scan for scan in state.named(ids) if scan.left):
                numbered = (f"{scan.name} ({number})" if number > 1 else scan.name for number in count(1))
                names.add(name := next(name for name in numbered if name not in names))
                if scan.line and (scan.log, scan.line) in rows:
                    scan = scan.with_row("", 0, NO_OPTIONS, {})
                rows.add((scan.log, scan.line))
                is_there = originals.is_there(self.folder, scan)
                scan = (
                    replace(scan, overwritten=True) if is_there and not originals.find_file(self.folder, scan) else scan
                )
                state.put(scan, left="", name=name, waiting=scan.waiting or state.is_out_of_date(scan))
            visit_log.give_rows(self.store, state)

    def missing(self) -> list[ScanRecord]:
        """The scans whose files are not where they were."""
        scans = self.state.present()
        return [scan for scan in scans if not scan.overwritten and not originals.is_there(self.folder, scan)]

    def forget_failed(self, folders: Collection[Path]) -> list[str]:
        """Forget the failed scans whose files have gone from these folders, and name the measured ones that have."""
        roots = [folder.resolve() for folder in folders]

        def was_inside(scan: ScanRecord) -> bool:
            places = originals.places(self.folder, scan.path, scan.relative_path)
            return any(place.is_relative_to(root) for place in places for root in roots)

        gone = list(filter(was_inside, self.missing())) if roots else []
        if failed := [scan.id for scan in gone if not scan.measured and not scan.edits]:
            with self._changing() as state:
                state.scans = {key: scan for key, scan in state.scans.items() if key not in failed}
        return [scan.name for scan in gone if scan.measured]

    def locate(self, folder: Path) -> list[str]:
        """Look in a folder for the scans whose files have moved, and return the names of those found. None is added."""
        is_frame, moved = frame_test(self.folder, self.state, stack=False), []
        found = (found_under(folder, file, is_frame) for file in files_under(folder) if holds_scan(file))
        entries = named(list({entry.path: entry for entry in found}.values()))
        names = {Path(scan.path).name for scan in self.missing()}
        # Files that have kept their names are tried first, so that the rest seldom have to be read.
        for tried in ([entry for entry in entries if entry.path.name in names], entries):
            if lost := {scan.id for scan in self.missing()}:
                matches = [match for match in identified(self.folder, self.state, tried) if match.scan]
                moved += self.add([match.entry for match in matches if match.scan and match.scan.id in lost]).moved
        return moved

    def set_options(self, ids: Collection[str], answer: ScanOptions, emptied: Collection[str] = ()) -> None:
        """Set options for these scans, above their rows in the log and their batches."""
        with self._changing() as state:
            calibrating.set_for(state, state.named(ids), answer, emptied)

    def set_options_of_all(self, given: ScanOptions) -> None:
        with self._changing() as state:
            calibrating.set_for_all(state, given)

    def set_model(self, given: StudyOptions = AS_BEFORE) -> None:
        """Choose the model for the whole study, or take up its model as now installed. Edits are kept."""
        with self._changing() as state:
            calibrating.choose_model(self.folder, state, given)

    def has_an_earlier_model(self) -> bool:
        """Whether the study's model is no longer installed as it was when the scans were measured."""
        state = self.state
        return bool(model := state.settings.model) and editing.tracer(state).bundle().sha256 != (model and model.sha256)

    def check_model(self) -> None:
        """Before a step that measures. Two models are never mixed unasked."""
        if self.has_an_earlier_model() and any(scan.measured for scan in self.state.present()):
            raise InputError(NEW_MODEL)
        if self.has_an_earlier_model() or not self.state.settings.model:
            self.set_model()

    def set_log(self, name: str, rows: list[Row]) -> None:
        """Give each scan its row's fields at once. Only a row that changes a scan's options has it measured again."""
        with self._changing() as state:
            visit_log.set_log(self.store, state, name, rows)

    def pending(self) -> list[ScanRecord]:
        return queue.pending(self.folder, self.state)

    def measure_pending(
        self,
        workers: int | Workers = 1,
        scheduler: str | None = None,
        advance: Advance = ignore,
        is_wanted: Callable[[], bool] = lambda: True,
        has_lock: bool = False,
    ) -> None:
        """Measure all that waits. It raises `Busy` if another process is doing so, unless the caller `has_lock`."""
        with nullcontext() if has_lock else self.store.lock(MEASURING, 0):
            queue.measure_pending(self.store, workers, scheduler, advance, is_wanted)

    def pause(self, paused: bool) -> None:
        """Stop the app's measuring, or let it carry on. What is being measured waits with the rest."""
        with self._changing() as state:
            for wanted in () if paused else state.settings.cancelled:
                if (scan := state.scans.get(wanted.id)) and scan.measured == wanted.measured:
                    parts = ("batch", "listed", "own", "from_log", "further_from_log")
                    state.put(scan, **{part: getattr(wanted, part) for part in parts})
            state.set(paused=paused, cancelled=state.settings.cancelled if paused else ())

    def give_up_pending(self) -> None:
        """Forget the scans that were never measured. The others keep their numbers, flagged as out of date."""
        with self._changing() as state:
            state.set(cancelled=())
            for scan in [scan for scan in state.present() if scan.waiting]:
                if scan.measured or scan.edits:
                    state.put(scan, waiting=False, error=scan.error if scan.measured else "its measuring was given up")
                else:
                    del state.scans[scan.id]

    def edit(self, key: str, request: editing.EditRequest, rater: str = "") -> ScanResult:
        """Edit the ordinary review, or a `rater`'s own reading. The edit is on disk when this returns."""
        try:
            return self._edit(key, request, rater)
        except Conflict:  # The last click's reach may have been saved meanwhile. Any other change is refused again.
            return self._edit(key, request, rater)

    def _edit(self, key: str, request: editing.EditRequest, rater: str) -> ScanResult:
        before = self.results().reading(key, rater)
        if not rater and raters.is_a_raters(before.review.key):
            raise InputError("an independent reading of this scan is final; to edit it, make the first one final")
        edit, lines = editing.made(before, request)
        if isinstance(edit, Reach) and not edit.moved:
            return before
        self.store.add_edits({before.review.key: (edit, lines)})
        after = self.results().reading(key, rater)
        is_the_next = (after.measured, after.review.revision) == (before.measured, edit.revision)
        if type(edit) is Accept and is_the_next and (summary := before.known_summary()):
            after.bench.summaries.setdefault(after.key, summary)  # Accepting moves no number.
        return after

    def declare(self, marks: Marks) -> None:
        """Set the names of the study's outlines, calipers and scores. One that an edit uses cannot be dropped."""
        marks = marks.checked()
        with self.store.changing() as state:
            marking.check_keeps_what_is_used(marks, state)
            state.set(marks=marks)

    def find_lines_again(self, ids: Collection[str], who: str) -> None:
        """Take back the acceptance of those of these scans whose new pixel size differs. Hand corrections are kept."""
        state, edits = self.state, {}
        for scan in state.named(ids):
            if not (made := scan.measured) or (review := state.review_of(scan.edits)).corrections:
                continue
            # The model works in optical path, which a depth in tissue is turned back into.
            in_tissue = "tissue" in (scan.options.depth, made.calibration.depth)
            scaling = ("spacing_um", "depth", "refractive_index") if in_tissue else ("spacing_um",)
            will_differ = any(scan.options.text(name) != made.reading.text(name) for name in scaling)
            differs = review.is_at_another_scale(made.shape[0], made.calibration.working_step_um)
            if differs or (will_differ and any(review.lines.values())):
                edits[review.key] = edit_of("reset", revision=review.revision + 1, who=who), None
        self.store.add_edits(edits)

    def assign(self, rater: str, count: int | None = None) -> str:
        """Give an independent rater a sample of the scans. Returns their name as it is kept."""
        self.store.add_edits(editing.sample_for(self.state, rater := " ".join(rater.split()), count))
        return rater

    def choose_final(self, ids: Collection[str], rater: str, who: str) -> None:
        """Say whose reading of these scans the tables use. Every reading is kept, whichever is chosen."""
        state = self.state
        self.store.add_edits(dict(editing.choice_of_final(state, scan, rater, who) for scan in state.named(ids)))

    def publish(self) -> Results:
        """Bring the tables, the report and the backup up to date."""
        return publish(self.store)[0]
