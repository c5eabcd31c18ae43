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


@pytest.mark.parametrize(("commit", "stored"), [("67503cd", "1"), ("25251ed", "2/study")])
def test_it_gives_the_lines_that_it_gave(tmp_path, commit, stored):
    results = skinoct.open_results(shutil.copytree(TESTS / "stored" / stored, tmp_path / "stored") / "results")
    found = skinoct.segment(results.scan("arm.tif"), released_model(commit, tmp_path))
    np.testing.assert_allclose(found.depths, results.layers("arm.tif", automatic=True).depths, atol=0.01)
