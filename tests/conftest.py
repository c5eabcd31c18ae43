import csv
import gzip
import io
import time
import zipfile
from pathlib import Path

import numpy as np
import pydicom
import pytest
from hypothesis import HealthCheck, settings
from matplotlib.text import Text

import skinoct
from skinoct.cli import main
from skinoct.io.formats import tiff
from skinoct.simulation import Scanner
from skinoct.study.editing import EditRequest, version_of
from skinoct.study.study import Study

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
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
        with path.open(newline="", encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture(scope="session")
def slab():
    """Speckled, even tissue over a noise floor of 1, with an entrance peak. Made without skinoct's simulator."""

    def make(per_mm, tilt=0.0, intensity="db", focus=None, size=(400, 600), signal_db=30, seed=0, **calibration):
        rng, (rows, width) = np.random.default_rng(seed), size
        surface = 40 + np.arange(width) * 5 * np.tan(np.radians(tilt)) / 4
        depth_um = (np.arange(rows)[:, None] + 0.5) * 4
        under_um = depth_um - 4 * surface
        mean = (under_um > 0) * np.exp(-2 * per_mm * np.abs(under_um) / 1000) + 30 * np.exp(-((under_um / 8) ** 2))
        if focus:
            mean = mean / (1 + ((depth_um - focus[0]) / focus[1]) ** 2) * 10 ** (-focus[2] * depth_um / 10_000)
        light = (1 + 10 ** (signal_db / 10) * mean) * rng.exponential(size=size)
        pixels = light if intensity == "linear" else 10 * np.log10(light) + 35
        if intensity not in ("db", "linear"):
            pixels = np.clip(2.5 * pixels, 0, 255).astype(np.uint8)
        scan = skinoct.Scan(pixels, (4, 5, 45), intensity=intensity, **calibration)
        return scan, skinoct.Layers(surface, surface + 50)

    return make


@pytest.fixture(scope="session")
def small_scans(tmp_path_factory):
    """Six calibrated volumes of three frames, which tests must not change."""
    folder = tmp_path_factory.mktemp("small")
    for seed in range(6):
        scanner = Scanner((3, 200, 400), (4.0, 5.0, 45.0), surface_um=200)
        tiff.write_scan(folder / f"AB_2026_s{seed}.tif", skinoct.simulate(seed + 3, scanner=scanner).scan)
    return folder


@pytest.fixture(scope="session")
def until():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.005)
        return found

    return wait


@pytest.fixture(scope="session")
def everything_in():
    """Each file's name and bytes, and those of what is packed in it."""

    def unpacked(name, content):
        yield name.encode() + content
        if name.endswith(".gz"):
            yield gzip.decompress(content)
        elif name.endswith((".zip", ".xlsx")):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                for member in archive.namelist():
                    yield from unpacked(member, archive.read(member))

    def contents(folder):
        for path in filter(Path.is_file, folder.rglob("*")):
            yield from unpacked(path.relative_to(folder).as_posix(), path.read_bytes())

    return contents


@pytest.fixture(scope="session")
def edit():
    """Edits a scan in a results folder as the app would."""

    def apply(folder, name, action, /, who="RA", rater="", **details):
        key = (study := Study(folder)).results().scans[name].id
        version = version_of(study.results().reading(key, rater))
        study.edit(key, EditRequest(version=version, action=action, who=who, **details), rater)

    return apply


@pytest.fixture
def without_figures(monkeypatch):
    """A figure's file holds only its words, since drawing it is nearly all of the command's time."""

    def words(name, figure):
        return {f"figures/{name}.png": " ".join(text.get_text() for text in figure.findobj(Text)).encode()}

    monkeypatch.setattr("skinoct.report.pages.figure_set.figure_files", words)
