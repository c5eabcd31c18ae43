import os
import shutil
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from PIL import Image

import skinoct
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

        def edit(self, name, action, /, **details):
            edit(self.out, name, action, **details)

    return Measured()


class Page(TestClient):
    """A client of the app's routes. Its `study` measures and publishes only when it is told to."""

    def __init__(self, folder):
        self.study = OpenStudy(Study.create(folder).folder)
        self.session = Session("RA", port=8000, studies={self.study.id: self.study}, first=self.study)
        super().__init__(
            create_app(self.session), "http://127.0.0.1:8000/api/", headers={"x-token": self.session.token}
        )

    def ask(self, path, **body):
        reply = self.post(path, json=body)
        assert reply.is_success, reply.text
        return reply.json()

    def drop(self, file):
        self.put("batch/files", params={"name": file.name}, content=file.read_bytes()).raise_for_status()

    def log(self, text):
        self.put("log", params={"name": "log.csv"}, content=text).raise_for_status()

    def add(self, folder, **texts):
        self.ask("batch/folder", folder=str(folder))
        return self.measure(**texts)

    def measure(self, **texts):
        self.ask("batch/measure", texts=texts, stack=False)
        return self.rows()

    def rows(self):
        self.study.measure_pending()
        return self.study.publish().rows

    def code(self, name):
        return self.study.results().scans[name].id


@pytest.fixture
def app():
    """Gives the one page of each results folder."""
    return cache(Page)


@pytest.fixture
def page(app, tmp_path):
    return app(tmp_path / "results")


@pytest.fixture
def picture(small_scans, tmp_path):
    """Writes a frame of one of the small scans as a PNG, which states no pixel size."""

    def write(name, number, frame=0, width=256):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(skinoct.read(small_scans / f"AB_2026_s{number}.tif").pixels[frame, :, :width]).save(path)
        return path

    return write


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
