"""No work is lost to a missing, damaged, open or read-only file."""

import errno
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import skinoct
from skinoct.study import layout
from skinoct.study.background import OpenStudy
from skinoct.study.run.workers import Workers
from skinoct.study.state import store


def published(folder):
    return [(folder / name).read_bytes() for name in (layout.PROVENANCE, *layout.TABLES_AND_REPORT)]


@pytest.fixture
def reviewed(study):
    study.measure()
    study.edit("a.tif", "draw", frame=1, points=[(0, 120), (400, 120)])
    study.edit("a.tif", "exclude", frame=2, cause="motion")
    return study.rows()


@pytest.mark.parametrize("content", [None, b"", b"not a database" * 99], ids=["missing", "empty", "damaged"])
def test_a_lost_edit_log_stops_everything_until_it_is_restored(run, study, reviewed, tmp_path, content):
    before = published(study.out)
    (study.out / layout.DATABASE).unlink()
    if content is not None:
        (study.out / layout.DATABASE).write_bytes(content)
    for command in (("export", study.out, "--out", tmp_path / "export"), ("measure", study.inputs, "--out", study.out)):
        status, _, (line,) = run(*command)
        assert (status, "skinoct restore" in line) == (2, True)
    assert published(study.out) == before
    assert run("restore", study.out)[0] == 0
    assert study.rows() == reviewed


def test_edits_that_the_backup_lacks_too_are_given_up_only_when_asked(run, study, reviewed):
    for path in study.out.rglob(layout.DATABASE):
        path.unlink()
    assert "--accept-loss" in run("restore", study.out)[2][0]
    assert run("restore", study.out, "--accept-loss")[0] == 0
    assert study.rows()["a.tif"]["review"] == "automatic"
    assert "corrected" in next(study.out.glob("earlier/*/measurements.csv")).read_text(encoding="utf-8")


def damage(path):
    """All but its first page goes bad, as after a fault of the disk."""
    path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"\xff"))


def test_a_damaged_backup_is_made_again_and_never_stands_in_the_way(run, study, reviewed):
    backup = study.out / layout.BACKUP / layout.DATABASE
    damage(backup)
    study.edit("a.tif", "accept", frame=0)
    (study.out / layout.DATABASE).unlink()
    assert "holds 3 edits" in run("restore", study.out)[1]

    content = backup.read_bytes()
    backup.write_bytes(content[:4096] + b"\xff" * 3000 + content[7096:])  # Its edits can still be counted.
    (study.out / layout.DATABASE).unlink()
    assert "3 edits could not be restored" in run("restore", study.out, "--accept-loss")[1]
    assert study.measure()["a.tif"]["review"] == "automatic"


def test_a_busy_record_is_not_taken_for_a_damaged_one(run, study, reviewed, monkeypatch):
    monkeypatch.setattr(store, "WAIT_S", 0.01)
    with closing(sqlite3.connect(study.out / layout.DATABASE, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        for command in (["measure", "--out"], ["restore", "--accept-loss"]):
            status, _, (line,) = run(*command, study.out)
            assert (status, "try again" in line, "restore" in line) == (2, True, False)
    assert [path.name for path in (study.out / layout.BACKUP).iterdir()] == [layout.DATABASE]
    assert study.rows() == reviewed


@pytest.mark.parametrize(
    ("code", "said"), [("SQLITE_IOERR_RDLOCK", "no file locks"), ("SQLITE_FULL", "No space"), ("SQLITE_IOERR", "error")]
)
def test_a_lockless_or_full_disk_gets_one_line_and_restore_moves_nothing(run, study, reviewed, monkeypatch, code, said):
    def refuse(*arguments, **options):
        error = sqlite3.OperationalError("disk I/O error")
        error.sqlite_errorname = code
        raise error

    files = sorted(study.out.rglob("*"))
    monkeypatch.setattr(sqlite3, "connect", refuse)
    for command in (["measure", "--out"], ["restore", "--accept-loss"]):
        _, _, (line,) = run(*command, study.out)
        assert (said in line, "skinoct restore" in line) == (True, False)
    assert sorted(study.out.rglob("*")) == files


def test_a_record_that_an_older_copy_has_replaced_is_noticed(run, study, reviewed):
    older = (study.out / layout.DATABASE).read_bytes()
    study.edit("a.tif", "accept", frame=0)
    (study.out / layout.DATABASE).write_bytes(older)
    assert "skinoct restore" in run("measure", "--out", study.out)[2][0]
    assert "holds 3 edits" in run("restore", study.out)[1]


@pytest.mark.parametrize("kept", [None, 0, 0.5], ids=["missing", "empty", "cut short"])
def test_a_lost_provenance_is_written_again_from_the_record(study, reviewed, kept):
    before, path = study.measure("--depth", "optical"), study.out / layout.PROVENANCE
    whole = path.read_bytes()
    path.unlink()
    if kept is not None:
        path.write_bytes(whole[: int(kept * len(whole))])
    assert study.measure() == before
    assert json.loads(path.read_bytes())["scans"] == json.loads(whole)["scans"]


def test_results_that_were_written_among_the_scans_are_not_taken_for_scans(study):
    for _ in range(2):
        results = skinoct.measure_study(study.inputs, study.inputs)
    assert list(results.table["scan"]) == ["a.tif"]


@pytest.mark.parametrize("name", ["boundaries.npz", "frames.json", "summary.json", "overlay.svg", "profiles.svg"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_file_of_a_scan_is_made_again(study, name, kept):
    before = study.measure()
    (path,) = study.out.glob(f"cache/*/{name}")
    whole = path.read_bytes()
    path.write_bytes(whole[: int(kept * len(whole))])
    (study.out / layout.REPORT).unlink()
    assert study.measure() == before
    assert len(path.read_bytes()) == len(whole)


def test_a_lost_picture_is_drawn_again_without_segmenting(study, monkeypatch):
    study.measure()
    (path,) = study.out.glob("cache/*/overlay.svg")
    path.unlink()
    monkeypatch.delattr("skinoct.study.results.cache.segment")
    study.measure()
    assert path.exists()


@pytest.mark.parametrize("name", layout.TABLES_AND_REPORT)
def test_with_one_table_open_none_is_replaced(run, study, reviewed, open_in_excel, name):
    before, command = published(study.out), ("measure", study.inputs, "--out", study.out, "--depth", "optical")
    with open_in_excel(study.out / name):
        status, _, (line,) = run(*command)
    assert (status, name in line, "Close it" in line) == (1, True, True)
    assert published(study.out) == before
    assert run(*command)[0] == 0
    assert published(study.out) != before


def test_edits_are_saved_while_a_table_is_open_and_the_tables_catch_up(study, table, open_in_excel, until, monkeypatch):
    monkeypatch.setattr("skinoct.study.background.QUIET_S", 0.02)
    # In this process, since only on Windows would another one find the file held open.
    monkeypatch.setattr(Workers, "call", lambda self, function, *arguments: function(*arguments))
    study.measure()
    with (opened := OpenStudy(study.out, on_error=lambda message: None)).running():
        with open_in_excel(study.out / layout.FRAMES):
            study.edit("a.tif", "accept")
            assert layout.FRAMES in until(lambda: opened.held_up)
        until(lambda: not opened.held_up)
        assert table(study.out / layout.MEASUREMENTS)[0]["review"] == "accepted"


@pytest.fixture
def read_only(monkeypatch):
    """Permissions do not stop the root user, as whom tests often run, so writing is refused here."""

    def protect(folder):
        def guarded(function, writes):
            def call(path, *arguments, **options):
                if Path(path).is_relative_to(folder) and writes(path, *arguments, **options):
                    raise OSError(errno.EROFS, "Read-only file system", str(path))
                return function(path, *arguments, **options)

            return call

        monkeypatch.setattr(Path, "open", guarded(Path.open, lambda _, mode="r", *a, **k: mode not in ("r", "rb")))
        monkeypatch.setattr(os, "open", guarded(os.open, lambda _, flags, *a, **k: flags & (os.O_RDWR | os.O_WRONLY)))
        monkeypatch.setattr(os, "mkdir", guarded(os.mkdir, lambda path, *a, **k: not Path(path).exists()))

    return protect


def test_a_read_only_folder_can_be_exported_and_used_for_features(run, table, study, read_only, tmp_path):
    study.measure()
    study.edit("a.tif", "draw", frame=1, points=[(0, 120), (400, 120)])
    files = sorted(study.out.rglob("*"))
    read_only(study.out)
    assert run("export", study.out, "--out", tmp_path / "export", "--include", "all")[0] == 0
    assert table(tmp_path / "export/measurements.csv")[0]["review"] == "corrected"
    assert table(tmp_path / "export-key.csv")[0]["file"] == "a.tif"
    assert run("features", study.out, "--out", tmp_path / "features.csv")[0] == 0
    assert len(skinoct.open_results(study.out).frames) == 3
    assert sorted(study.out.rglob("*")) == files


@pytest.mark.parametrize(
    ("records", "part", "value"),
    [("scans", "$.measured.folder", "../in"), ("scans", "$.measured.shape[0]", 0), ("summaries", "$.place", "../in")],
)
def test_a_record_that_leads_out_of_the_cache_or_has_no_size_is_damage(study, records, part, value):
    study.measure()
    with closing(sqlite3.connect(study.out / layout.DATABASE)) as database, database:
        database.execute(f"UPDATE {records} SET record = json_set(record, ?, ?)", (part, value))
    with pytest.raises(skinoct.SkinoctError, match="damaged"):
        skinoct.open_results(study.out)
