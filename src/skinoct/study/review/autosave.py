"""Keeping an open results folder's tables and report up with its edits and its new scans."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from skinoct.errors import FileInUse, SkinoctError
from skinoct.study.results.writer import Busy
from skinoct.study.review.workspace import Workspace, publish_folder
from skinoct.study.run.workers import Workers

# Tables are rewritten once edits have paused for this long, and at least this often while scans keep coming.
QUIET_S, AT_LEAST_EVERY_S = 2.0, 30.0
WAIT_FOR_LOCK_S = 1.0


class Autosave:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._closing = workspace, threading.Event()
        self.problem = ""  # why the tables are behind the edits, if they are

    @contextmanager
    def running(self) -> Iterator[None]:
        """Saves in the background, and once more at the end."""
        saver = threading.Thread(target=self._keep_saving, daemon=True)
        self._workspace.touch()  # The last server may have been killed between an edit and its tables.
        saver.start()
        try:
            yield
        finally:
            self._closing.set()
            self._workspace.touch()
            saver.join()
            self.try_to_save()

    def _keep_saving(self) -> None:
        changed = self._workspace.changed
        # In a process of its own, since drawing a report would hold up the reviewer's clicks in this one.
        with closing(Workers(1, in_background=True)) as writer:
            while not self._closing.is_set() and changed.wait():
                for _ in range(round(AT_LEAST_EVERY_S / QUIET_S)):
                    changed.clear()
                    if self._closing.wait(QUIET_S):
                        return
                    if not changed.is_set():
                        break
                self.try_to_save(writer)

    def try_to_save(self, writer: Workers | None = None) -> None:
        """While a table is open in Excel this asks to be tried again, so the tables catch up once it is closed."""
        workspace, problem = self._workspace, ""
        try:
            workspace.save_records(wait_s=WAIT_FOR_LOCK_S)
            if writer:
                writer.call(publish_folder, workspace.folder, WAIT_FOR_LOCK_S)
            else:
                publish_folder(workspace.folder, WAIT_FOR_LOCK_S)
        except Busy:
            workspace.touch()
        except FileInUse as error:
            problem = f"the edits are safe, and the tables will catch up. {error}"
            workspace.touch()
        except (SkinoctError, OSError) as error:
            problem = f"the tables could not be updated, but the edits are safe: {error}"
        if problem and problem != self.problem:
            workspace.on_error(problem)
        self.problem = problem
