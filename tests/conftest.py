import csv
from pathlib import Path

import numpy as np
import pydicom
import pytest
from hypothesis import settings

import skinoct
from skinoct.cli import main
from skinoct.simulation import Scanner

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real scans are not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def sample():
    """One simulated B-scan whose three spacings all differ."""
    return skinoct.simulate(3, scanner=Scanner((1, 300, 700), (4.0, 5.0, 45.0)))


@pytest.fixture(scope="session")
def volume():
    return skinoct.simulate(3, scanner=Scanner((8, 260, 600), (4.0, 5.0, 45.0)))


@pytest.fixture(scope="session")
def write_dicom():
    def write(path, pixels, photometric="MONOCHROME2", **fields):
        dataset = pydicom.Dataset()
        dataset.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
        dataset.set_pixel_data(np.ascontiguousarray(pixels), photometric, 8 * pixels.itemsize)
        dataset.update({"PixelSpacing": [0.004, 0.005], "SpacingBetweenSlices": 0.045, **fields})
        dataset.save_as(path, enforce_file_format=True)
        return path

    return write


@pytest.fixture
def run(capsys):
    """Run a command; returns its exit status, its output and its lines of complaint."""

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return stop.value.code, out, err.splitlines()

    return call


@pytest.fixture(scope="session")
def table():
    def read(path):
        with path.open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    return read
