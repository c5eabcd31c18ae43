"""Learning a model from a study's corrections, as a job that the page can follow and cancel."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from skinoct.app.wording import worded
from skinoct.errors import SkinoctError
from skinoct.progress import Advance
from skinoct.study import layout
from skinoct.study.study import Study


class _Cancelled(Exception):
    pass


@dataclass
class Learning:
    """One run, which is at `done` of `total` in its `step`. Unless cancelled, it ends in a `verdict` or `problem`."""

    folder: Path
    step: str = "Starting"
    done: float = 0
    total: float = 1
    is_running: bool = True
    verdict: list[str] = field(default_factory=list)
    report: Path | None = None
    problem: str = ""
    cancel: threading.Event = field(default_factory=threading.Event)

    @classmethod
    def started(cls, study: Study) -> Learning:
        folders = (study.folder / layout.MODELS / f"learned-{number}" for number in count(1))
        job = cls(next(folder for folder in folders if not folder.exists()))
        threading.Thread(target=job._run, args=(study,), daemon=True).start()
        return job

    def _run(self, study: Study) -> None:
        from skinoct.report.pages.training import verdict
        from skinoct.workflows.labelled import train

        # A model that was learned before has seen these corrections, so a check against it would be no check.
        model = study.state.settings.model
        base = "lesional" if model and model.settings.get("lesional") else "bundled"
        try:
            trained = train(study.folder, self.folder, model=base, progress=self._progress)
            self.verdict, self.report = verdict(trained), trained.report
        except Exception as error:  # The page must be told, whatever it was.
            self.problem = worded(str(error)) if isinstance(error, SkinoctError | _Cancelled) else repr(error)
            shutil.rmtree(self.folder, ignore_errors=True)
        finally:
            self.is_running = False

    @contextmanager
    def _progress(self, description: str, total: float) -> Iterator[Advance]:
        def advance(amount: float = 1) -> None:
            if self.cancel.is_set():
                raise _Cancelled
            self.done += amount

        self.step, self.done, self.total = description, 0, total
        yield advance
