import os
import shutil
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from skinoct.app.routes import create_app
from skinoct.app.session import Session
from skinoct.study.background import OpenStudy
from skinoct.study.study import Study


@pytest.fixture
def study(run, table, edit, small_scans, tmp_path):
    """Measures `tmp_path/in`, which starts with a.tif, into `tmp_path/out`."""
    (tmp_path / "in").mkdir()
    shutil.copy(small_scans / "AB_2026_s0.tif", tmp_path / "in/a.tif")

    class Measured:
        inputs, out = tmp_path / "in", tmp_path / "out"

        def measure(self, *options):
            self.printed = run("measure", self.inputs, "--out", self.out, "--workers", 1, *options)[1]
            return self.rows()

        def rows(self):
            Study(self.out).publish()
            return {row["scan"]: row for row in table(self.out / "measurements.csv")}

        def edit(self, name, action, **details):
            edit(self.out, name, action, **details)

    return Measured()


@pytest.fixture
def app():
    """Gives a client of the app's routes for a results folder. Its `study` measures and publishes only when told to."""

    @cache
    def opened(folder):
        study = OpenStudy(Study.create(folder).folder)
        session = Session("RA", port=8000, studies={study.id: study}, first=study)
        client = TestClient(create_app(session), "http://127.0.0.1:8000/api/", headers={"x-token": session.token})
        client.study, client.session = study, session
        return client

    return opened


@pytest.fixture(scope="session")
def open_in_excel():
    """On Windows the file is really held open. Elsewhere, replacing it is refused as it would be there."""

    @contextmanager
    def held(path):
        def replace(source, target):
            if Path(target) == path:
                raise PermissionError(13, "Access is denied")
            os.replace(source, target)  # noqa: PTH105

        with path.open("rb"), pytest.MonkeyPatch.context() as patch:
            if sys.platform != "win32":
                patch.setattr(Path, "replace", replace)
            yield

    return held
