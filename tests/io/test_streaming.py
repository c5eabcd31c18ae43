"""A long volume is read a frame at a time, and gives all that it gives when it is held."""

import os
import tracemalloc

import nibabel
import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import skinoct
from skinoct import cores
from skinoct.errors import ReadError
from skinoct.frames import is_streamed, streamed
from skinoct.io import streaming
from skinoct.io.options import ReadOptions
from skinoct.io.reading import read_as

SPACING = (4.0, 5.0, 45.0)


@pytest.fixture
def all_long(monkeypatch):
    return lambda: monkeypatch.setattr(streaming, "MOST_HELD_BYTES", 0)


def painted(pixels):
    colour = np.repeat((pixels >> 8).astype(np.uint8)[..., None], 3, axis=-1)
    colour[3:, 150:160, 100:120, 0] = 255
    return colour


def pages(path, pixels, _):
    first, *rest = map(Image.fromarray, pixels)
    first.save(path, save_all=True, append_images=rest)


WRITERS = {
    "grey.dcm": (lambda path, pixels, dicom: dicom(path, pixels), {}),
    "inverted.dcm": (lambda path, pixels, dicom: dicom(path, pixels, "MONOCHROME1"), {}),
    "scaled.dcm": (lambda path, pixels, dicom: dicom(path, pixels, RescaleSlope=0.001, RescaleIntercept=-9), {}),
    "colour.dcm": (lambda path, pixels, dicom: dicom(path, painted(pixels), "RGB"), {}),
    "imagej.tif": (lambda path, pixels, _: tifffile.imwrite(path, pixels, imagej=True), {"db_range": (0, 60)}),
    "cut-list.tif": (lambda path, pixels, _: tifffile.imwrite(path, pixels, imagej=True, truncate=True), {}),
    "big-endian.tif": (lambda path, pixels, _: tifffile.imwrite(path, pixels, byteorder=">"), {}),
    "pages.tif": (pages, {}),
    "amplitude.npy": (lambda path, pixels, _: np.save(path, pixels), {"intensity": "amplitude"}),
    "scan.nii": (lambda path, pixels, _: nibabel.save(nibabel.Nifti1Image(pixels.T, np.eye(4)), path), {}),
    "turned.raw": (
        lambda path, pixels, _: pixels.transpose(0, 2, 1).tofile(path),
        {"shape": (-1, 600, 260), "dtype": "uint16", "axes": "frame,lateral,depth"},
    ),
}


@pytest.fixture(autouse=True)
def no_dicom_is_small(monkeypatch):
    monkeypatch.setattr("skinoct.io.formats.dicom.READ_AT_ONCE_BYTES", 0)


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_streams_the_pixels_that_it_holds(tmp_path, volume, write_dicom, all_long, name):
    write, options = WRITERS[name]
    write(tmp_path / name, volume.scan.pixels, write_dicom)
    held = skinoct.read(tmp_path / name, **options)
    all_long()
    scan, public = read_as(tmp_path / name, ReadOptions(**options)), skinoct.read(tmp_path / name, **options)
    assert is_streamed(scan.pixels)
    assert type(public.pixels) is np.ndarray
    assert (scan.calibration, scan.pixels.dtype, scan.describe()) == (
        held.calibration,
        held.pixels.dtype,
        held.describe(),
    )
    np.testing.assert_array_equal(list(scan.pixels), held.pixels)
    np.testing.assert_array_equal(public.flow, held.flow)


indices = st.integers(-5, 4) | st.slices(5) | st.lists(st.integers(0, 4), min_size=1)


@given(indices, st.lists(st.slices(4), max_size=2))
def test_a_stream_is_indexed_as_an_array_is(frames, within):
    whole = np.arange(80).reshape(5, 4, 4)
    part = streamed(whole.shape, whole.dtype, whole.__getitem__)[frames, *within]
    np.testing.assert_array_equal(np.asarray(part), whole[frames, *within], strict=True)


@pytest.mark.parametrize("name", ["grey.dcm", "imagej.tif", "amplitude.npy", "scan.nii"])
def test_a_file_that_is_cut_short_is_refused_at_once(tmp_path, volume, write_dicom, all_long, name):
    WRITERS[name][0](path := tmp_path / name, volume.scan.pixels, write_dicom)
    os.truncate(path, path.stat().st_size - 50_000)
    all_long()
    with pytest.raises(ReadError, match="truncated"):
        read_as(path, ReadOptions())


def test_a_file_that_changes_under_the_reader_gives_no_mixture(tmp_path, volume, all_long):
    np.save(path := tmp_path / "arm.npy", volume.scan.pixels)
    all_long()
    scan = read_as(path, ReadOptions())
    np.save(path, np.concatenate([volume.scan.pixels[::-1]] * 2))
    with pytest.raises(ReadError, match="changed"):
        scan.pixels[2]


def every_output(run, scan, out):
    for command in (
        ("measure", scan, "--out", out / "results", "--level-at-um", 200),
        ("export", out / "results", "--include", "all", "--out", out / "export"),
        ("features", out / "results", "--out", out / "features"),
        ("despeckle", scan, "--method", "nlm", "--out", out / "smooth"),
    ):
        assert run(*command)[0] == 0
    tables = ("results/frames.csv", "export/profiles.csv", "export/boundaries/S00001.csv", "features/features.csv")
    return [pd.read_csv(out / name) for name in tables], list(map(tifffile.imread, sorted(out.rglob("*.tif"))))


@pytest.mark.parametrize("name", ["grey.dcm", "colour.dcm"])
def test_the_commands_give_what_they_give_for_a_held_volume(tmp_path, volume, write_dicom, run, all_long, name):
    WRITERS[name][0](tmp_path / name, volume.scan.pixels, write_dicom)
    tables, pictures = every_output(run, tmp_path / name, tmp_path / "held")
    all_long()
    streamed_tables, streamed_pictures = every_output(run, tmp_path / name, tmp_path / "streamed")
    assert len(pictures) == 6
    for table, other in zip(tables, streamed_tables, strict=True):
        pd.testing.assert_frame_equal(table, other)
    for picture, other in zip(pictures, streamed_pictures, strict=True):
        np.testing.assert_array_equal(picture, other)
    assert type(skinoct.open_results(tmp_path / "streamed/results").scan(name).pixels) is np.ndarray


def test_no_command_holds_a_long_volume(tmp_path, run, all_long, monkeypatch):
    monkeypatch.setenv(cores.THREADS_VARIABLE, "1")
    frame = skinoct.simulate(3, scanner=skinoct.Scanner((1, 600, 400), SPACING)).scan.pixels.astype(np.float64)
    all_long()

    def peak(frames):
        np.save(path := tmp_path / f"{frames}.npy", frame.repeat(frames, axis=0))
        results, told = tmp_path / f"results-{frames}", (path, "--spacing-um", "4,5,45")
        tracemalloc.start()
        assert run("measure", *told, "--out", results)[0] == 0
        assert run("export", results, "--include", "all", "--out", tmp_path / f"export-{frames}")[0] == 0
        assert run("features", results, "--out", tmp_path / "features")[0] == 0
        assert run("despeckle", *told, "--method", "nlm", "--out", tmp_path / "smooth")[0] == 0
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(2)  # loads the libraries
    assert peak(50) < 50 * frame.nbytes / 3
