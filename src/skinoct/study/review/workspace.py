"""A results folder that is open in the app: its scans, and the ones that are being added."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count
from pathlib import Path

from skinoct.errors import InputError
from skinoct.files import digest, encoded, staged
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
from skinoct.study.results.raters import final_review
from skinoct.study.results.records import MeasuredScan, Provenance, Record
from skinoct.study.results.review import Review
from skinoct.study.results.scan_result import ScanResult, read_original
from skinoct.study.results.writer import WAIT_FOR_LOCK_S, set_aside, writing
from skinoct.study.run.jobs import ScanJob, Segmenter
from skinoct.study.run.memory import StudyOptions, StudySettings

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
        self.folder, self._given, self.on_error = folder.absolute(), given, on_error
        self.log = EditLog(self.folder)
        self._lock, self._reading, self._saving = threading.RLock(), threading.Lock(), threading.Lock()
        self._stamp: object = None
        self._items: dict[str, Item] = {}
        self._added: dict[str, Item] = {}
        self._scans: OrderedDict[str, Scan] = OrderedDict()
        self._automatic = lru_cache(maxsize=4)(lambda place, offsets_um: place.layers(offsets_um))
        self.changed = threading.Event()
        self.newest: Item | None = None
        self.changes = 0  # of the list of scans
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

    def provenance(self) -> Provenance:
        """As it is on disk."""
        self.items()
        return self.settings.earlier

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
        """As it is now, under its final review unless another is given."""
        model = self.settings.earlier.model
        offsets_um = model.landmarks.from_physical_um if model else NO_OFFSETS
        review = review or final_review(record.edits, self.log.review)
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

    def has_another_model(self) -> bool:
        """Whether what is added would not be measured as the folder's scans were."""
        segmenter, earlier = self.tracer, self.settings.earlier
        before = earlier.model and (earlier.model.sha256, earlier.despeckle)
        return bool(earlier.measured) and before != (segmenter.record.sha256, segmenter.despeckle)

    def segmenter(self) -> Segmenter:
        segmenter = self.settings.segmenter
        if self.has_another_model():
            raise InputError(
                f"{self.folder}: its scans were measured with another model; first measure them again with "
                "`skinoct measure`, or use a new folder"
            )
        return segmenter

    def job_for(self, entry: Entry) -> ScanJob:
        """A file that is in the folder already keeps its name, fields and options."""
        with self._lock:
            path, items = entry.path.absolute(), self.items().values()
            same = next((item.name for item in items if item.record.path == str(path)), None)
            entry = replace(entry, path=path, name=same or _free_name(entry.name, {item.name for item in items}))
            settings = replace(self.settings, earlier=self._with_added(self.settings.earlier))
            return ScanJob(self.folder, settings.recalled([entry])[0], self.segmenter())

    def sorted_out(self, found: Sequence[Entry], waiting: Collection[Entry]) -> tuple[list[Entry], list[Entry]]:
        """The entries that are new, each under a name of its own, and those that the study has.

        A new one takes the place of a scan of its name that could not be read.
        """
        paths, taken = {entry.path.resolve() for entry in waiting}, {entry.name for entry in waiting}
        hashes: dict[str, set[str]] = defaultdict(set)
        for item in self.items().values():
            if isinstance(item.record, MeasuredScan):
                hashes[Path(item.record.path).name].add(item.record.sha256)
                taken.add(item.name)
        new, repeated = [], []
        for entry in found:
            alike = hashes.get(entry.path.name)
            if entry.path.resolve() in paths or (
                alike and originals.hash_if_readable(self.folder, entry.path) in alike
            ):
                repeated.append(entry)
            else:
                new.append(replace(entry, name=_free_name(entry.name, taken)))
                taken.add(new[-1].name)
        return new, repeated

    def copies_among(self, names: Collection[str]) -> dict[str, str]:
        """What to say of those of these scans that have the same pixels as another."""
        firsts: dict[str, str] = {}
        return {
            name: f"it is an identical copy of {first}, so statistics count only one of them"
            for name, record in sorted(self.settings.earlier.measured.items(), key=lambda pair: pair[0] in names)
            if (first := firsts.setdefault(record.content, name)) != name and name in names
        }

    def _with_added(self, provenance: Provenance) -> Provenance:
        if not self._added:
            return provenance
        added = {name: item.record for name, item in self._added.items()}
        return replace(provenance, scans=provenance.scans | added, model=self.settings.segmenter.record)

    def add(self, records: Mapping[str, Record]) -> list[Item]:
        """Each takes the place of any scan of its name. They are on disk after `save_records`."""
        with self._lock:
            before, reviews = self._with_added(self.settings.earlier), self.log.reviews()
            # Only scans with the same pixels can have a claim on the same edits.
            hashes = {record.sha256 for record in records.values() if isinstance(record, MeasuredScan)}
            alike = {name: record for name, record in before.measured.items() if record.sha256 in hashes}
            keyed = with_keys({**alike, **records}, replace(before, scans={**alike}), reviews)
            for name in records.keys() & before.measured.keys():
                edits = before.measured[name].edits
                if edits != getattr(keyed[name], "edits", "") and edits in reviews and reviews[edits].done:
                    self.on_error(f"{name} was written over after it was reviewed; its edits no longer apply")
            items = [Item.of(name, keyed[name]) for name in records]
            self._added |= {item.name: item for item in items}
            self._items = {code: each for code, each in self._items.items() if each.name not in records}
            self._items |= {item.code: item for item in items}
            self.newest = next((each for each in reversed(items) if isinstance(each.record, MeasuredScan)), self.newest)
            self.changes += len(items)
        self.touch()
        return items

    def holds(self, name: str, record: MeasuredScan) -> bool:
        listed = self.items().get(Item.of(name, record).code)
        return listed is not None and isinstance(listed.record, MeasuredScan) and listed.record.folder == record.folder

    def keep_record(self, name: str) -> None:
        """Before a scan's first edit, the folder must know of the scan. Its tables can wait."""
        if name in self._added:
            self.save_records()

    def touch(self) -> None:
        """The tables are out of date."""
        self.changed.set()

    def save(self) -> None:
        """Rewrite the tables and the report now."""
        self.save_records()
        publish_folder(self.folder)

    def save_records(
        self, removed: Collection[str] = (), missed: list[dict[str, str]] | None = None, wait_s: float = WAIT_FOR_LOCK_S
    ) -> None:
        """Tell the folder of the scans that were added, those that are `removed`, and the visits that were `missed`."""
        with self._saving:
            with self._lock:
                added = dict(self._added)
            if not (added or removed or missed not in (None, self.settings.earlier.missed)):
                return
            with writing(self.folder, wait_s):
                self._write({name: item.record for name, item in added.items()}, removed, missed)
            with self._lock:
                self._added = {name: item for name, item in self._added.items() if added.get(name) is not item}
                self._stamp = None
                self.items()
                self.changes += len(removed)
        self.touch()

    def _write(
        self, added: Mapping[str, Record], removed: Collection[str], missed: list[dict[str, str]] | None
    ) -> None:
        before = Provenance.load(self.folder)
        pin_codes(self.folder, before)
        records = {name: record for name, record in {**before.scans, **added}.items() if name not in removed}
        if any(record.folder != getattr(records.get(name), "folder", "") for name, record in before.measured.items()):
            set_aside(self.folder, before)
        if added:
            after = replace(self.settings, earlier=before).provenance(records, missed)
        else:
            departed = before.departed | {name: each for name, each in before.measured.items() if name in removed}
            after = replace(
                before, scans=records, departed=departed, missed=before.missed if missed is None else missed
            )
        emptied = [] if records else [self.folder / name for name in layout.TABLES_AND_REPORT]
        with staged(removing=emptied) as stand_in:
            stand_in(self.folder / layout.PROVENANCE).write_bytes(encoded(after.text()))


def publish_folder(folder: Path, wait_s: float = WAIT_FOR_LOCK_S) -> None:
    with writing(folder, wait_s):
        if (results := Results(folder)).provenance.scans:
            publish(results)


def _free_name(name: str, taken: Collection[str]) -> str:
    names = (name if number == 1 else f"{name} ({number})" for number in count(1))
    return next(each for each in names if each not in taken)
