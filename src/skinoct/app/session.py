"""One run of the app: the studies that are open in it, and how it was started."""

import threading
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from skinoct.app.preferences import remember_study
from skinoct.app.replies import Replies
from skinoct.app.table import ResultsTable
from skinoct.app.vessels import LatestVessels
from skinoct.files import digest
from skinoct.study.review.open_study import OpenStudy
from skinoct.study.review.workspace import Workspace


@dataclass(frozen=True)
class Start:
    """A blinding or a `rater` that the command gave cannot be lifted from the page."""

    reviewer: str
    blind: bool = False
    rater: str = ""
    watching: bool = False


class Study:
    """An open study as the page may now see it."""

    def __init__(self, opened: OpenStudy, start: Start) -> None:
        self.opened, self.workspace, self._start = opened, opened.workspace, start
        self.id = digest(opened.folder.resolve())
        self.table = ResultsTable(self.workspace)
        self.vessels = LatestVessels()
        self.package: list[str] = []  # the files of the last one that was prepared

    @property
    def rater(self) -> str:
        return self._start.rater or self.opened.intake.read().rater

    @property
    def blind(self) -> bool:
        return self._start.blind or self.opened.intake.read().blind or bool(self.rater)

    @property
    def replies(self) -> Replies:
        return Replies(self.workspace, self.table, self.blind, self.rater)


@dataclass
class Session:
    """A request names its study, so that two tabs can show two. One that names none means the `first`."""

    token: str
    port: int
    start: Start
    stop: threading.Event
    studies: dict[str, Study] = field(default_factory=dict)
    first: Study | None = None
    reviewer: str = ""
    closing: ExitStack = field(default_factory=ExitStack)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def blind(self) -> bool:
        return any(study.blind for study in self.studies.values())

    def open(self, folder: Path) -> Study:
        with self._lock:
            return self.studies.get(digest(folder.resolve())) or self.take(OpenStudy(Workspace(folder.resolve())))

    def take(self, opened: OpenStudy) -> Study:
        study = Study(opened, self.start)
        study.replies.queue()  # so that the page finds it ready
        self.closing.enter_context(opened.running())
        threading.Thread(target=opened.workspace.tracer.warm_up).start()
        self.studies[study.id] = study
        remember_study(opened.folder)
        return study
