import shutil
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest


@pytest.fixture(scope="session")
def measured_study(small_scans, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    files = sorted(shutil.copytree(small_scans, folder / "scans").iterdir())[:2]
    (folder / "scans/AB_2026_cut.tif").write_bytes(files[0].read_bytes()[:900])
    rows = [f"scans/{file.name},person{at},verum,week{at}\n" for at, file in enumerate(files)]
    (folder / "log.csv").write_text("file,subject,group,visit\n" + "".join(rows) + "scans/AB_2026_cut.tif,person9,,\n")
    subprocess.run(
        [sys.executable, "-m", "skinoct", "measure", "log.csv", "--out", "results"], cwd=folder, capture_output=True
    )
    return folder


@pytest.fixture
def study(measured_study, tmp_path):
    """Two measured volumes and a failed file, copied to a place of the test's own."""
    return shutil.copytree(measured_study, tmp_path / "study")


class Server(httpx.Client):
    """A running `skinoct review` or `watch`, and a client of it."""

    def __init__(self, arguments, cwd):
        command = [sys.executable, "-m", "skinoct", *map(str, arguments), "--no-browser", "--reviewer", "RA"]
        self.process = subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().split()[1]
        self.origin, self.token = self.address.split("/?token=")
        super().__init__(base_url=f"{self.origin}/api", headers={"x-token": self.token}, timeout=60, trust_env=False)

    def codes(self):
        return [row["code"] for row in sorted(self.get("queue").json(), key=lambda row: row["name"]) if row["frames"]]

    def edit(self, code, action, **details):
        details.setdefault("version", self.get(f"scans/{code}").json()["version"])
        return self.post(f"scans/{code}/edits", json={"action": action, "who": "RA", **details})

    def dej(self, code, frame=1):
        return self.get(f"scans/{code}/frames/{frame}").json()["lines"]["dej"]

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=60)
        return self.process.returncode


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def start(*arguments):
            server = Server(arguments, tmp_path)
            stack.callback(server.process.kill)
            return server

        yield start
