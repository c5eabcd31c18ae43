"""A results folder that is open in the app: its scans, the ones being added, and keeping its tables current."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from skinoct.errors import InputError, SkinoctError
from skinoct.io.reading import Reading
from skinoct.scan import Scan
from skinoct.segmentation.model import Model
from skinoct.segmentation.registry import Choice
from skinoct.segmentation.settings import Settings
from skinoct.study import originals, results
from skinoct.study.edits import EditLog, key_of
from skinoct.study.jobs import Job, Recipe
from skinoct.study.manifest import Entry
from skinoct.study.publishing import WAIT_FOR_LOCK_S, publish, read_input
from skinoct.study.runner import provenance_of

# Tables are rewritten once edits have paused for this long, and at least this often while scans keep coming.
QUIET_S, AT_LEAST_EVERY_S = 2.0, 30.0
SCANS_IN_MEMORY = 2


@dataclass(frozen=True)
class Item:
    """`code` stands for the scan in the app. It says nothing about its name."""

    code: str
    name: str
    record: results.Record

    @classmethod
    def of(cls, name: str, record: results.Record) -> "Item":
        return cls(results.digest(name, record.get("sha256", record["path"])), name, record)


class Workspace:
    """Safe to use from several threads. `recipe` measures what is added; without one, the folder's own does."""

    def __init__(self, folder: Path, recipe: Recipe | None = None, on_error: Callable[[str], object] = print) -> None:
        self.folder, self.log, self._on_error = folder.absolute(), EditLog(folder.absolute()), on_error
        self._lock, self._reading, self._saving = threading.RLock(), threading.Lock(), threading.Lock()
        self._stamp: object = None
        self._items: dict[str, Item] = {}
        self._added: dict[str, Item] = {}
        self._scans: OrderedDict[str, Scan] = OrderedDict()
        self._models: dict[str | None, Model[Settings]] = {}
        self._changed, self._closing = threading.Event(), threading.Event()
        self.newest: Item | None = None
        self.additions = 0
        self._given = recipe
        self.items()
        if recipe:
            self._check_recipe()

    def items(self) -> dict[str, Item]:
        """By code. A run of `skinoct measure` in the meantime is noticed."""
        with self._lock:
            path = self.folder / results.PROVENANCE
            if (stamp := path.is_file() and originals.signature_of(path)) != self._stamp:
                self._stamp, self._provenance = stamp, results.read_provenance(self.folder)
                self._list()
            return self._items

    def _list(self) -> None:
        by_name = {name: Item.of(name, record) for name, record in self._provenance["scans"].items()} | self._added
        self._items = {item.code: item for item in by_name.values()}

    @property
    def recipe(self) -> Recipe:
        """If the folder's model is no longer where it was, the bundled one serves for corrections."""
        if self._given or not (model := self._provenance.get("model")):
            return self._given or Recipe.of(Choice.of())
        try:
            return Recipe.of(Choice.of(model["source"], model["changes"]), self._provenance["despeckle"])
        except InputError:
            return Recipe.of(Choice.of())

    @property
    def model(self) -> Model[Settings]:
        stored = self._provenance.get("model", {}).get("sha256")
        if stored not in self._models:
            self._models = {stored: self.recipe.model.load()}
        return self._models[stored]

    def _check_recipe(self) -> Recipe:
        recipe, model = self.recipe, self._provenance.get("model")
        if model and (model["sha256"], self._provenance["despeckle"]) != (recipe.model_sha256, recipe.despeckle):
            raise InputError(
                f"{self.folder}: its scans were measured with another model; use that one, or a new folder"
            )
        return recipe

    def scan(self, item: Item) -> Scan:
        key = item.record["folder"]
        with self._reading:
            if key not in self._scans:
                while len(self._scans) >= SCANS_IN_MEMORY:
                    self._scans.popitem(last=False)
                self._scans[key] = read_input(self.folder, item.record)
            self._scans.move_to_end(key)
            return self._scans[key]

    def reading_of(self, path: Path) -> Reading | None:
        """How this file was read when it was last measured here."""
        found = (item.record for item in self.items().values() if item.record["path"] == str(path.absolute()))
        return next((Reading.from_json(record["reading"]) for record in found), None)

    def job_for(self, entry: Entry) -> Job:
        """A file that is in the folder already keeps its name and fields. A new one never takes another's name."""
        with self._lock:
            path = str(entry.path.absolute())
            known = [item for item in self.items().values() if path == item.record["path"] or entry.name == item.name]
            if same := next((item for item in known if item.record["path"] == path), None):
                entry = replace(entry, name=same.name, fields=same.record["fields"] | entry.fields)
            elif known:
                entry = replace(entry, name=f"{entry.name} ({results.digest(path)[:4]})")
            return Job(self.folder, replace(entry, path=Path(path)), self._given or self._check_recipe())

    def add(self, job: Job, record: results.Record) -> Item:
        with self._lock:
            before = next((each.record for each in self._items.values() if each.name == job.entry.name), {})
            if "sha256" in record:
                same = before.get("sha256") == record["sha256"]
                record["edits"] = before["edits"] if same else key_of(job.entry.name, record)
            if (
                before.get("edits", record.get("edits")) != record.get("edits")
                and self.log.review(before["edits"]).done
            ):
                self._on_error(f"{job.entry.name} was written over after it was reviewed; its edits no longer apply")
            item = self._added[job.entry.name] = Item.of(job.entry.name, record)
            self._items = {code: each for code, each in self._items.items() if each.name != item.name} | {
                item.code: item
            }
            self.newest, self.additions = item if "folder" in record else self.newest, self.additions + 1
        self.touch()
        return item

    def holds(self, item: Item) -> bool:
        listed = self.items().get(item.code)
        return listed is not None and listed.record.get("folder") == item.record["folder"]

    def is_listed_on_disk(self, item: Item) -> bool:
        return item.name not in self._added

    def touch(self) -> None:
        """The tables are out of date."""
        self._changed.set()

    def save(self, wait_s: float = WAIT_FOR_LOCK_S) -> None:
        """Rewrite the tables and the report now."""
        with self._saving, results.writing(self.folder, wait_s):
            with self._lock:
                added = dict(self._added)
            provenance = results.read_provenance(self.folder)
            if added:
                records = provenance["scans"] | {name: item.record for name, item in added.items()}
                replaced = (provenance["scans"].get(name, {}).get("folder") for name in added)
                if set(replaced) - {None, *(item.record.get("folder") for item in added.values())}:
                    results.set_aside(self.folder, provenance)
                provenance = provenance_of(self.folder, records, self.recipe, provenance)
            if provenance["scans"]:
                publish(self.folder, provenance)
            with self._lock:
                self.items()
                self._added = {name: item for name, item in self._added.items() if added.get(name) is not item}
                self._list()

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
        try:
            self.save(wait_s=1)
        except results.Busy:
            self.touch()
        except (SkinoctError, OSError) as error:
            self._on_error(f"the tables could not be updated, but the edits are safe: {error}")
