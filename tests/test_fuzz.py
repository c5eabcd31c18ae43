import json
import shutil
import subprocess
import sys
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from roifile import ImagejRoi

import skinoct
from skinoct.io.labels import read_label
from skinoct.segmentation.registry import BUILT_IN

TESTS = Path(__file__).parent
NAN = float("nan")
EXPORT, MEASURE = ["export", "results"], ["measure", "arm.tif", "--model"]
SCORE, APPLY = ["atlas", "score", "atlas", "features.csv"], ["classify", "apply", "classifier", "features.csv"]


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_a_short_fuzz_finds_nothing():
    fuzzed = subprocess.run([sys.executable, TESTS / "fuzz.py", "20"], capture_output=True, text=True)
    assert fuzzed.returncode == 0, fuzzed.stdout + fuzzed.stderr


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(TESTS / "stored/1", tmp_path / "1"))
    shutil.copytree(BUILT_IN / "hmm", "hmm")


@pytest.mark.parametrize(
    ("file", "place", "value", "command"),
    [
        ("results/provenance.json", ["despeckle"], None, EXPORT),
        ("results/provenance.json", ["model"], True, EXPORT),
        ("results/provenance.json", ["scans", "arm.tif", "shape"], 0, EXPORT),
        ("results/provenance.json", ["scans", "arm.tif", "path"], {}, EXPORT),
        ("results/provenance.json", ["scans", "arm.tif", "calibration"], {}, EXPORT),
        ("results/provenance.json", ["scans", "arm.tif", "reading", "nan"], 1, EXPORT),
        ("results/provenance.json", ["scans", "arm.tif", "folder"], "../..", EXPORT),
        ("model/model.json", ["learned", "thickness", "most"], NAN, [*MEASURE, "model"]),
        ("model/model.json", ["learned", "thickness", "least"], "", [*MEASURE, "model"]),
        ("model/model.json", ["landmarks", "dej_um"], "../..", [*MEASURE, "model"]),
        ("model/model.json", ["settings"], [[1e30, -1e30]], [*MEASURE, "model"]),
        ("hmm/model.json", ["learned", "transitions", 0], 0.5, [*MEASURE, "./hmm"]),
        ("hmm/model.json", ["learned", "transitions", 0, 3], [], [*MEASURE, "./hmm"]),
        ("hmm/model.json", ["learned", "offsets"], [0], [*MEASURE, "./hmm"]),
        ("atlas/atlas.json", ["means", "site"], None, SCORE),
        ("atlas/atlas.json", ["settings", "depth_step_um"], "x", SCORE),
        ("classifier/classifier.json", ["features", 0], {}, APPLY),
    ],
)
def test_what_the_fuzzer_found_in_stored_files_gets_one_line(run, stored, file, place, value, command):
    document = json.loads(Path(file).read_bytes())
    reduce(getitem, place[:-1], document)[place[-1]] = value
    Path(file).write_text(json.dumps(document))
    status, _, complaints = run(*command, "--out", "out")
    assert (status, len(complaints)) == (2, 1)


def test_codes_whose_names_are_not_text_get_one_line(run, tmp_path):
    results = shutil.copytree(TESTS / "stored/2/study", tmp_path / "study") / "results"
    path = results / "backup/codes.json"
    path.write_bytes(path.read_bytes().replace(b'"cream"', b"[]"))
    status, _, complaints = run("export", results, "--out", tmp_path / "out")
    assert (status, len(complaints)) == (2, 1)


def test_a_key_whose_code_would_lead_out_of_the_export_is_refused(run, stored):
    Path("results/key.csv").write_bytes(b"code,file\n../up,arm.tif\n")
    status, _, (line,) = run(*EXPORT, "--out", "out")
    assert (status, "'../up' is not letters and digits" in line) == (2, True)


def test_an_roi_that_has_lost_its_name_is_refused_and_not_taken_as_unnamed(tmp_path):
    whole = ImagejRoi.frompoints([[5, 10], [70, 12], [70, 30]], name="stratum corneum").tobytes()
    (tmp_path / "a.roi").write_bytes(whole[:-6])
    with pytest.raises(skinoct.ReadError, match="damaged"):
        read_label(tmp_path / "a.roi", (1, 60, 80))


def test_a_summary_that_was_altered_is_measured_again(run, stored):
    run("measure", "arm.tif", "--out", "new")
    (path,) = Path("new").glob("cache/*/summary.json")
    written = path.read_text()
    path.write_text(written.replace('"frames": 3', '"frames": "x"'))
    assert run("stats", "new")[0] == 2
    run("measure", "arm.tif", "--out", "new")
    assert path.read_text() == written


def test_a_mat_file_that_would_crash_scipy_is_refused(tmp_path):
    others = {"note": "text", "cells": [{"a": 1}], "spectrum": np.ones((20, 20), complex)}
    scipy.io.savemat(tmp_path / "a.mat", others | {"scan": np.ones((60, 80), np.uint8)}, do_compression=True)
    assert skinoct.read(tmp_path / "a.mat").pixels.shape == (1, 60, 80)
    scipy.io.savemat(tmp_path / "a.mat", {"scan": np.ones((60, 80), np.uint8)})
    (tmp_path / "a.mat").write_bytes((tmp_path / "a.mat").read_bytes().replace(b"scan\2\0", b"scan\xff\x7f"))
    with pytest.raises(skinoct.ReadError, match="no known type"):
        skinoct.read(tmp_path / "a.mat")
