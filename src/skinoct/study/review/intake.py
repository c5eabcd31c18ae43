"""What the app has been given and has not finished with. It is on disk, so that a reload or a restart loses nothing."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from skinoct.files import read_versioned, versioned, write_whole
from skinoct.study import layout
from skinoct.study.inputs.entry import Entry, ScanOptions
from skinoct.study.results.originals import signature_of

KIND, FORMAT_VERSION, FILE = "intake", 1, "intake.json"


@dataclass(frozen=True)
class Batch:
    """Files that wait for their calibration. Those that were dropped are in the folder `name`, under uploads.

    `expected` is the names that the page said it would send, and `chosen` the folders that are read where they are.
    """

    name: str
    expected: tuple[str, ...] = ()
    chosen: tuple[Path, ...] = ()


@dataclass
class Intake:
    """`notices` says, by a file's name, why it was not added. `calibration` is the last batch's.

    `log` is the visit log's name. `rater` is whose independent reading is under way, if anyone's is.
    """

    batch: Batch | None = None
    waiting: tuple[Entry, ...] = ()
    paused: bool = False
    notices: dict[str, str] = field(default_factory=dict)
    calibration: ScanOptions | None = None
    log: str = ""
    blind: bool = False
    rater: str = ""


READER = TypeAdapter(Intake)


class IntakeFile:
    """Safe to use from several threads and processes. Its parts are replaced, and never changed in place."""

    def __init__(self, folder: Path) -> None:
        self.place = folder / layout.APP
        self._path, self._lock = self.place / FILE, threading.RLock()
        self._stamp, self._intake = "", Intake()

    def read(self) -> Intake:
        with self._lock:
            if self._path.is_file() and (stamp := signature_of(self._path)) != self._stamp:
                with read_versioned(self._path, KIND, FORMAT_VERSION) as stored:
                    self._intake, self._stamp = READER.validate_python(stored), stamp
            return self._intake

    @contextmanager
    def changing(self) -> Iterator[Intake]:
        self.place.mkdir(exist_ok=True)
        with self._lock, FileLock(self.place / layout.LOCK):
            intake = copy(self.read())
            yield intake
            if intake != self._intake:
                stored = READER.dump_python(intake, mode="json", exclude_none=True)
                write_whole(self._path, versioned(KIND, FORMAT_VERSION, stored))
                self._intake, self._stamp = intake, signature_of(self._path)

    def tell(self, notices: dict[str, str]) -> None:
        with self.changing() as intake:
            intake.notices = intake.notices | notices
