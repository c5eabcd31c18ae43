"""One run of the app: the studies that are open in it, and how it was started."""

import secrets
import threading
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from skinoct.app.learning import Learning
from skinoct.app.preferences import remember_study
from skinoct.app.replies import Replies, queue_text
from skinoct.files import digest
from skinoct.segmentation.registry import ModelChoice
from skinoct.study import editing
from skinoct.study.background import OpenStudy
from skinoct.study.run.jobs import warm_up


@dataclass
class Session:
    """A request names its study, so that two tabs can show two. One that names none means the `first`.

    A blinding or a `rater` that the command gave cannot be lifted from the page. The Quit button sets `stop`.
    """

    reviewer: str
    started_blind: bool = False
    rater: str = ""
    watching: bool = False
    stop: threading.Event = field(default_factory=threading.Event)
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24))
    port: int = 0
    studies: dict[str, OpenStudy] = field(default_factory=dict)
    first: OpenStudy | None = None
    # The files and the stamp of the last package that was prepared from each study.
    packages: dict[Path, tuple[list[str], str]] = field(default_factory=dict)
    learning: dict[Path, Learning] = field(default_factory=dict)
    closing: ExitStack = field(default_factory=ExitStack)
    _loaded: set[ModelChoice] = field(default_factory=set)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def is_locked(self) -> bool:
        return self.started_blind or bool(self.rater)

    def rater_of(self, study: OpenStudy) -> str:
        return self.rater or study.last_settings().rater

    def blinds(self, study: OpenStudy) -> bool:
        return self.is_locked or (settings := study.last_settings()).blind or bool(settings.rater)

    @property
    def blind(self) -> bool:
        return any(map(self.blinds, self.studies.values()))

    def replies(self, study: OpenStudy) -> Replies:
        settings = (results := study.results()).state.settings
        return Replies(results, self.is_locked or settings.blind or bool(settings.rater), self.rater or settings.rater)

    def open(self, folder: Path) -> OpenStudy:
        with self._lock:
            return self.studies.get(digest(folder.resolve())) or self.take(OpenStudy(folder))

    def take(self, study: OpenStudy) -> OpenStudy:
        queue_text(self.replies(study))  # so that the page finds it ready
        self.closing.enter_context(study.running())
        self.studies[study.id] = study
        remember_study(study.folder)
        return study

    def prepare_to_correct(self, study: OpenStudy) -> None:
        """Load the model that follows a click, once. Done any earlier, it would hold up the page and its queue."""
        if (model := editing.tracer(study.state)) not in self._loaded:
            self._loaded.add(model)
            threading.Thread(target=warm_up, args=(model,)).start()
