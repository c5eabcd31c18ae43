"""A released model, like every model that users fine-tuned from it, gives the lines that it gave."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import skinoct

TESTS = Path(__file__).parents[1]


def released_model(commit, folder):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    tree = f"{commit}:src/skinoct/segmentation/models/bundled"
    if subprocess.run(["git", "archive", "-o", folder / "model.zip", tree], cwd=TESTS.parent).returncode:
        pytest.skip("this checkout has no history")
    shutil.unpack_archive(folder / "model.zip", folder / "model")
    return folder / "model"


def test_the_first_gives_the_lines_that_it_gave(tmp_path):
    results = skinoct.open_results(shutil.copytree(TESTS / "stored/1", tmp_path / "stored") / "results")
    found = skinoct.segment(results.scan("arm.tif"), released_model("67503cd", tmp_path))
    np.testing.assert_allclose(found.depths, results.layers("arm.tif", automatic=True).depths, atol=0.01)


def test_the_second_gives_the_lines_that_it_gave(tmp_path):
    scan = skinoct.read(TESTS / "stored/2/study/arm.tif", (4.4, 4.4))
    found = skinoct.segment(scan, released_model("25251ed", tmp_path))
    gave = skinoct.Layers.load(Path(__file__).with_name("lines-of-0.2.0.npz"))
    np.testing.assert_allclose(found.depths, gave.depths, atol=0.01)
