import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from skinoct.study.review.workspace import Workspace


@pytest.fixture
def study(run, table, edit, small_scans, tmp_path):
    """Measures `tmp_path/in`, which starts with a.tif, into `tmp_path/out`."""
    (tmp_path / "in").mkdir()
    shutil.copy(small_scans / "AB_2026_s0.tif", tmp_path / "in/a.tif")

    class Study:
        inputs, out = tmp_path / "in", tmp_path / "out"

        def measure(self, *options):
            self.printed = run("measure", self.inputs, "--out", self.out, "--workers", 1, *options)[1]
            return self.rows()

        def rows(self):
            Workspace(self.out).save()
            return {row["scan"]: row for row in table(self.out / "measurements.csv")}

        def edit(self, name, action, **details):
            edit(self.out, name, action, **details)

    return Study()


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
