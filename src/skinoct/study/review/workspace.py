"""A results folder that is open in the app: its scans, the ones being added, and keeping its tables current."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from skinoct.errors import FileInUse, InputError, SkinoctError
from skinoct.files import digest, write_whole
from skinoct.layers import NO_OFFSETS, Layers
from skinoct.scan import Scan
from skinoct.segmentation.registry import ModelChoice
from skinoct.study import layout
from skinoct.study.inputs.entry import Entry
from skinoct.study.results import originals
from skinoct.study.results.codes import pin_codes
from skinoct.study.results.edit_keys import with_keys
from skinoct.study.results.edit_log import EditLog
from skinoct.study.results.folder import Results
from skinoct.study.results.publishing import publish
from skinoct.study.results.records import MeasuredScan, Provenance, Record
from skinoct.study.results.review import Review
from skinoct.study.results.scan_result import ScanResult, read_original
from skinoct.study.results.writer import WAIT_FOR_LOCK_S, Busy, set_aside, writing
from skinoct.study.run.jobs import ScanJob, Segmenter
from skinoct.study.run.memory import StudyOptions, StudySettings

# Tables are rewritten once edits have paused for this long, and at least this often while scans keep coming.
QUIET_S, AT_LEAST_EVERY_S = 2.0, 30.0
SCANS_IN_MEMORY = 2
AS_BEFORE = StudyOptions()


@dataclass(frozen=True)
class Item:
    """`code` stands for the scan in the app. It says nothing about its name."""

    code: str
    name: str
    record: Record

    @classmethod
    def of(cls, name: str, record: Record) -> "Item":
        return cls(digest(name, record.sha256 if isinstance(record, MeasuredScan) else record.path), name, record)


class Workspace:
    """Safe to use from several threads. What is added is measured as before, but for the options that are `given`."""

    def __init__(
        self, folder: Path, given: StudyOptions = AS_BEFORE, on_error: Callable[[str], object] = print
    ) -> None:
        self.folder, self.log, self._given, self._on_error = (
            folder.absolute(),
            EditLog(folder.absolute()),
            given,
            on_error,
        )
        self._lock, self._reading, self._saving = threading.RLock(), threading.Lock(), threading.Lock()
        self._stamp: object = None
        self._items: dict[str, Item] = {}
        self._added: dict[str, Item] = {}
        self._scans: OrderedDict[str, Scan] = OrderedDict()
        self._automatic = lru_cache(maxsize=4)(lambda place, offsets_um: place.layers(offsets_um))
        self._changed, self._closing = threading.Event(), threading.Event()
        self.newest: Item | None = None
        self.additions = 0
        self.problem = ""  # why the tables are behind the edits, if they are
        self.items()

    def items(self) -> dict[str, Item]:
        """By code. A run of `skinoct measure` in the meantime is noticed."""
        with self._lock:
            path = self.folder / layout.PROVENANCE
            if (stamp := path.is_file() and originals.signature_of(path)) != self._stamp:
                self.settings = StudySettings(self.folder, Results(self.folder).provenance, self._given)
                self._stamp = stamp
                self._list()
            return self._items

    def _list(self) -> None:
        by_name = {name: Item.of(name, record) for name, record in self.settings.earlier.scans.items()} | self._added
        self._items = {item.code: item for item in by_name.values()}

    @property
    def tracer(self) -> Segmenter:
        """For corrections. If the folder's model is no longer where it was, the bundled one serves."""
        try:
            return self.settings.segmenter
        except InputError:
            return Segmenter.of(ModelChoice.of())

    def result(self, record: MeasuredScan, review: Review | None = None) -> ScanResult:
        """As it is now."""
        model = self.settings.earlier.model
        offsets_um = model.landmarks.from_physical_um if model else NO_OFFSETS
        review = review or self.log.review(record.edits)
        return ScanResult(self.folder, record, review, self.log, offsets_um, lambda: self._scan(record))

    def automatic_layers(self, result: ScanResult) -> Layers:
        return self._automatic(result.place, result.offsets_um)

    def _scan(self, record: MeasuredScan) -> Scan:
        with self._reading:
            if record.folder not in self._scans:
                while len(self._scans) >= SCANS_IN_MEMORY:
                    self._scans.popitem(last=False)
                self._scans[record.folder] = read_original(self.folder, record)
            self._scans.move_to_end(record.folder)
            return self._scans[record.folder]

    def segmenter(self) -> Segmenter:
        """For what is added, which must be measured as the folder's scans were."""
        segmenter, earlier = self.settings.segmenter, self.settings.earlier
        if earlier.model and (earlier.model.sha256, earlier.despeckle) != (
            segmenter.record.sha256,
            segmenter.despeckle,
        ):
            raise InputError(
                f"{self.folder}: its scans were measured with another model; first measure them again with "
                "`skinoct measure`, or use a new folder"
            )
        return segmenter

    def job_for(self, entry: Entry) -> ScanJob:
        """A file that is in the folder already keeps its name and fields. A new one never takes another's name."""
        with self._lock:
            path, items = str(entry.path.absolute()), self.items().values()
            if same := next((item for item in items if item.record.path == path), None):
                entry = replace(entry, name=same.name)
            elif any(item.name == entry.name for item in items):
                entry = replace(entry, name=f"{entry.name} ({digest(path)[:4]})")
            settings = replace(self.settings, earlier=self._with_added(self.settings.earlier))
            (entry,) = settings.recalled([replace(entry, path=Path(path))])
            return ScanJob(self.folder, entry, self.segmenter())

    def _with_added(self, provenance: Provenance) -> Provenance:
        if not self._added:
            return provenance
        added = {name: item.record for name, item in self._added.items()}
        return replace(provenance, scans=provenance.scans | added, model=self.settings.segmenter.record)

    def add(self, job: ScanJob, record: Record) -> Item:
        name = job.entry.name
        with self._lock:
            before = self._with_added(self.settings.earlier)
            if isinstance(record, MeasuredScan):
                # Only scans with the same pixels can have a claim on the same edits.
                alike = {other: each for other, each in before.measured.items() if each.sha256 == record.sha256}
                record = with_keys(alike | {name: record}, replace(before, scans={**alike}), self.log.reviews())[name]
            old = before.scans.get(name)
            if (
                isinstance(old, MeasuredScan)
                and old.edits != getattr(record, "edits", "")
                and self.log.review(old.edits).done
            ):
                self._on_error(f"{name} was written over after it was reviewed; its edits no longer apply")
            item = self._added[name] = Item.of(name, record)
            self._items = {code: each for code, each in self._items.items() if each.name != name} | {item.code: item}
            self.newest = item if isinstance(record, MeasuredScan) else self.newest
            self.additions += 1
        self.touch()
        return item

    def holds(self, name: str, record: MeasuredScan) -> bool:
        listed = self.items().get(Item.of(name, record).code)
        return listed is not None and isinstance(listed.record, MeasuredScan) and listed.record.folder == record.folder

    def keep_record(self, name: str) -> None:
        """Before a scan's first edit, the folder must know of the scan. Its tables can wait."""
        if name in self._added:
            with self._saving, writing(self.folder):
                self._save_records()

    def touch(self) -> None:
        """The tables are out of date."""
        self._changed.set()

    def save(self, wait_s: float = WAIT_FOR_LOCK_S) -> None:
        """Rewrite the tables and the report now."""
        with self._saving, writing(self.folder, wait_s):
            if (provenance := self._save_records()).scans:
                publish(Results(self.folder, provenance))

    def _save_records(self) -> Provenance:
        with self._lock:
            added = dict(self._added)
        provenance = Provenance.load(self.folder)
        if not added:
            return provenance
        pin_codes(self.folder, provenance)
        earlier, records = provenance.measured, {name: item.record for name, item in added.items()}
        if any(earlier[name].folder != getattr(records[name], "folder", "") for name in earlier.keys() & records):
            set_aside(self.folder, provenance)
        provenance = replace(self.settings, earlier=provenance).provenance(provenance.scans | records)
        write_whole(self.folder / layout.PROVENANCE, provenance.text())
        with self._lock:
            self._added = {name: item for name, item in self._added.items() if added.get(name) is not item}
            self._stamp = None
            self.items()
        return provenance

    @contextmanager
    def kept_current(self) -> Iterator[None]:
        """Saves in the background, and once more at the end."""
        saver = threading.Thread(target=self._keep_saving, daemon=True)
        self.touch()  # The last server may have been killed between an edit and its tables.
        saver.start()
        try:
            yield
        finally:
            self._closing.set()
            self._changed.set()
            saver.join()
            self._try_to_save()

    def _keep_saving(self) -> None:
        while not self._closing.is_set() and self._changed.wait():
            for _ in range(round(AT_LEAST_EVERY_S / QUIET_S)):
                self._changed.clear()
                if self._closing.wait(QUIET_S) or not self._changed.is_set():
                    break
            self._try_to_save()

    def _try_to_save(self) -> None:
        """While a table is open in Excel this keeps trying, so that the tables catch up once it is closed."""
        problem = ""
        try:
            self.save(wait_s=1)
        except Busy:
            self.touch()
        except FileInUse as error:
            problem = f"the edits are safe, and the tables will catch up. {error}"
            self.touch()
        except (SkinoctError, OSError) as error:
            problem = f"the tables could not be updated, but the edits are safe: {error}"
        if problem and problem != self.problem:
            self._on_error(problem)
        self.problem = problem
