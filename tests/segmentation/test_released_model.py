"""A model of the first release has two networks, as every model that users fine-tuned from it does."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import skinoct

RELEASE, TESTS = "67503cd", Path(__file__).parents[1]


def test_it_gives_the_lines_that_it_gave(tmp_path):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    for name in ("model.json", "surface.onnx", "band.onnx"):
        wanted = f"{RELEASE}:src/skinoct/segmentation/models/bundled/{name}"
        shown = subprocess.run(["git", "show", wanted], cwd=TESTS, capture_output=True)
        if shown.returncode:
            pytest.skip("this checkout has no history")
        (tmp_path / name).write_bytes(shown.stdout)
    stored = shutil.copytree(TESTS / "stored/1", tmp_path / "stored")
    results = skinoct.open_results(stored / "results")
    found = skinoct.segment(results.scan("arm.tif"), tmp_path)
    np.testing.assert_allclose(found.depths, results.layers("arm.tif", automatic=True).depths, atol=0.01)
