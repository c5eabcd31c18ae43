"""Sound files open, and a refusal names its true cause."""

import hashlib

import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.data import get_testdata_file
from pydicom.encaps import encapsulate

import skinoct

PIXELS = np.random.default_rng(0).integers(0, 2000, (64, 80), np.uint16)


def encapsulated(path, stream, syntax):
    dataset = pydicom.dcmread(path)
    dataset.PixelData, dataset.file_meta.TransferSyntaxUID = encapsulate([bytes(stream)]), syntax
    dataset["PixelData"].is_undefined_length, dataset["PixelData"].VR = True, "OB"
    dataset.save_as(path)
    return path


@pytest.mark.parametrize("name", ["b.dcm", "IM0001"])
def test_dicom_opens_without_its_preamble(tmp_path, write_dicom, name):
    (tmp_path / name).write_bytes(write_dicom(tmp_path / "a.dcm", PIXELS).read_bytes()[132:])
    np.testing.assert_array_equal(skinoct.read(tmp_path / name).pixels[0], PIXELS)


def test_signed_jpeg_ls_with_fewer_bits_than_its_type_opens(tmp_path, write_dicom):
    pixels = (PIXELS // 16).astype(np.int16) - 60
    path = write_dicom(tmp_path / "a.dcm", pixels, BitsStored=8, HighBit=7)
    encapsulated(path, imagecodecs.jpegls_encode(pixels.astype(np.int8).view(np.uint8)), uid.JPEGLSLossless)
    np.testing.assert_array_equal(skinoct.read(path).pixels[0], pixels)


def test_jpeg_2000_whose_sign_differs_from_its_headers_opens():
    """The values are those that pydicom's own tests expect of this file."""
    pixels = skinoct.read(get_testdata_file("J2K_pixelrep_mismatch.dcm", download=False)).pixels[0]
    assert pixels[0, 0] == -2000
    assert pixels[47:57, 279].tolist() == [621, 412, 138, -193, -520, -767, -907, -966, -988, -995]


def test_an_unsupported_encoding_is_called_that(tmp_path, write_dicom):
    path = encapsulated(write_dicom(tmp_path / "a.dcm", PIXELS), b"\0\0\1\xb3" * 9, uid.MPEG2MPML)
    with pytest.raises(skinoct.ReadError, match="is not supported"):
        skinoct.read(path)


@pytest.mark.parametrize("place", ["numpy.load", "skinoct.study.results.cache.segment"])
@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("std::bad_alloc")], ids=repr)
def test_too_little_memory_is_called_that(run, tmp_path, monkeypatch, place, error):
    def fail(*arguments, **options):
        raise error

    np.save(tmp_path / "a.npy", PIXELS)
    monkeypatch.setattr(place, fail)
    status, _, (line,) = run("measure", tmp_path / "a.npy", "--out", tmp_path / "out")
    assert (status, "not enough memory" in line) == (1, True)


def test_a_file_over_the_size_limit_is_refused_before_it_is_hashed(tmp_path, monkeypatch):
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<u2", "fortran_order": False, "shape": (4000, 460, 1355)}
        np.lib.format.write_array_header_1_0(file, header)
    monkeypatch.delattr(hashlib, "file_digest")
    assert "size limit" in skinoct.measure_study(tmp_path / "a.npy", tmp_path / "out").table["reason"][0]
