import errno
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import psutil
import pytest

import skinoct
from skinoct.io.formats import tiff
from skinoct.study import layout
from skinoct.study.results import publishing
from skinoct.study.study import Study

TABLES = ("measurements.csv", "frames.csv")
SKINOCT = [sys.executable, "-m", "skinoct"]
posix = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


def tables(folder):
    return [(folder / name).read_bytes() for name in TABLES]


def finished(folder):
    return len(list(folder.glob("cache/*/summary.json")))


@pytest.fixture(scope="module")
def study(small_scans, tmp_path_factory):
    """Enough files that a run can be stopped many times, and an unbroken run's tables."""
    folder = tmp_path_factory.mktemp("study")
    (folder / "in/0").mkdir(parents=True)
    for file in small_scans.iterdir():
        tiff.write_scan(folder / "in/0" / file.name, skinoct.read(file).frame(0))
    for copy in range(1, 8):
        shutil.copytree(folder / "in/0", folder / "in" / str(copy))
    subprocess.run([*SKINOCT, "measure", folder / "in", "--out", folder / "out"], check=True, capture_output=True)
    return folder / "in", tables(folder / "out")


@posix
def test_killed_at_twenty_random_moments_a_run_ends_as_an_unbroken_one(study, tmp_path, until):
    (inputs, expected), rng = study, random.Random(0)
    command = [*SKINOCT, "measure", inputs, "--out", tmp_path]
    for kill in range(20):
        before = finished(tmp_path)
        process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
        )
        # Half of the moments fall in start-up, and half while results are being written.
        if kill % 2:
            until(lambda: finished(tmp_path) > before or process.poll() is not None)  # noqa: B023
        time.sleep(rng.uniform(0, 0.1 if kill % 2 else 0.8))
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        assert process.wait() in (0, -signal.SIGKILL)
    assert finished(tmp_path) >= 10
    subprocess.run(command, check=True, capture_output=True)
    assert tables(tmp_path) == expected


@posix
def test_a_crashed_worker_costs_nothing(run, study, tmp_path, until):
    def crash_one():
        until(lambda: finished(tmp_path) > 2)
        workers = [each for each in psutil.Process().children() if "spawn_main" in " ".join(each.cmdline())]
        workers[0].kill()
        killed.append(finished(tmp_path))

    killed = []
    threading.Thread(target=crash_one, daemon=True).start()
    assert run("measure", study[0], "--out", tmp_path, "--workers", 2)[0] == 0
    assert (killed[0] < 48, tables(tmp_path)) == (True, study[1])


@pytest.fixture
def cluster(tmp_path, until):
    """A Dask scheduler's process, its two workers' processes, and its address."""
    dask, file = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    with ExitStack() as stack:

        def start(*command):
            process = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        scheduler = start(*dask, "scheduler", "--port", "0", *shared)
        workers = [start(*dask, "worker", "--nthreads", "1", "--no-nanny", *shared) for _ in range(2)]
        until(lambda: file.exists() and "tcp://" in file.read_text())
        yield scheduler, workers, "tcp://" + file.read_text().split("tcp://")[1].split('"')[0]


@posix
def test_a_dask_run_that_loses_a_worker_ends_the_same(study, cluster, tmp_path, until):
    (_, workers, address), out = cluster, tmp_path / "out"
    command = [*SKINOCT, "measure", study[0], "--out", out, "--scheduler", address]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as client:
        until(lambda: finished(out) > 8)
        workers[0].kill()
        assert finished(out) < 48
        assert client.wait(120) == 0
    assert tables(out) == study[1]


@posix
def test_a_lost_scheduler_gives_one_line_and_the_next_run_carries_on(run, study, cluster, tmp_path, until):
    (scheduler, _, address), out = cluster, tmp_path / "out"
    command = [*SKINOCT, "measure", study[0], "--out", out, "--scheduler", address]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as client:
        until(lambda: finished(out) > 2)
        scheduler.kill()
        said = client.communicate(timeout=120)[1]
    assert (said.count("\n"), "the scheduler went away" in said) == (1, True), said
    assert (run("measure", study[0], "--out", out, "--workers", 1)[0], tables(out)) == (0, study[1])


def test_only_what_changed_is_measured_again(run, table, small_scans, tmp_path):
    inputs, out = shutil.copytree(small_scans, tmp_path / "in"), tmp_path / "out"
    first, second = sorted(inputs.iterdir())[:2]
    run("measure", inputs, "--out", out)
    written = {path: path.stat().st_mtime_ns for path in out.rglob("*.*") if path.suffix != ".lock"}
    assert "6 already measured" in run("measure", inputs, "--out", out)[1]
    assert {path: path.stat().st_mtime_ns for path in written} == written

    times = first.stat()
    first.write_bytes(second.read_bytes())
    os.utime(first, ns=(times.st_atime_ns, times.st_mtime_ns))
    printed = run("measure", inputs, "--out", out)[1]
    assert ("5 already measured" in printed, "Identical copies: 1" in printed) == (True, True)
    rows = table(out / "measurements.csv")
    assert (rows[0]["epidermis_um"], rows[1]["duplicate_of"]) == (rows[1]["epidermis_um"], first.name)
    for change in (["--depth", "optical"], ["--set", "neighbours=no"], ["--model", "hmm"]):
        assert "already" not in run("measure", first, *change, "--out", out)[1]
    (out / "measurements.csv").unlink()
    run("measure", first, "--forget", "all", "--out", out)
    assert table(out / "measurements.csv") == rows
    assert len(list(out.glob("cache/*"))) == 7, "the six scans, and the one that was written over"


def test_a_second_writer_is_refused(small_scans, tmp_path):
    with Study.create(tmp_path).store.lock(publishing.MEASURING):
        second = subprocess.run([*SKINOCT, "measure", small_scans, "--out", tmp_path], capture_output=True, text=True)
    assert (second.returncode, "another skinoct is writing" in second.stderr, finished(tmp_path)) == (2, True, 0)


@posix
def test_a_disk_that_fills_gives_one_line_and_leaves_earlier_results_whole(run, small_scans, tmp_path, monkeypatch):
    def snapshot():
        return [(tmp_path / name).read_bytes() for name in (layout.PROVENANCE, *layout.TABLES_AND_REPORT)]

    def full(content):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    first, second = sorted(small_scans.iterdir())[:2]
    run("measure", first, "--out", tmp_path)
    before = snapshot()
    # In a worker, through the system's own limit on what can be written; then half-way through the tables.
    limited = ["sh", "-c", 'ulimit -f 8; exec "$@"', "sh", *SKINOCT, "measure", small_scans, "--out", tmp_path]
    stopped = subprocess.run(limited, capture_output=True, text=True)
    assert (stopped.returncode, stopped.stderr.count("\n"), "free space" in stopped.stderr) == (1, 1, True)
    monkeypatch.setattr(publishing, "encoded", full)
    status, _, (line,) = run("measure", first, second, "--out", tmp_path)
    assert (status, "No space left" in line, snapshot()) == (1, True, before)
    assert not list(tmp_path.glob(".partial*"))
