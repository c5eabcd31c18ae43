import struct
import tracemalloc
import zlib

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image

from skinoct import ReadError, read

RNG = np.random.default_rng(0)
STACK = RNG.integers(0, 65536, (5, 20, 30), np.uint16)
BYTES = (STACK >> 8).astype(np.uint8)
WITH_FLOW = np.stack([np.maximum(BYTES, 200), BYTES, BYTES], axis=-1)


def page_by_page(path):
    with tifffile.TiffWriter(path) as tiff:
        for frame in STACK:
            tiff.write(frame)


def by_pillow(path):
    first, *rest = map(Image.fromarray, STACK)
    first.save(path, save_all=True, append_images=rest, dpi=(300, 300))


def as_imagej(path, unit="um", per_unit=1.0):
    metadata = {"axes": "ZYX", "unit": unit, "spacing": 45 / per_unit}
    tifffile.imwrite(path, STACK, imagej=True, resolution=(per_unit / 5, per_unit / 4), metadata=metadata)


def with_a_palette(path):
    picture = Image.fromarray(255 - BYTES[0])
    picture.putpalette(np.repeat(np.arange(255, -1, -1, dtype=np.uint8), 3).tobytes())
    picture.save(path)


WRITERS = {
    "16.png": (lambda path: Image.fromarray(STACK[0]).save(path, dpi=(96, 96)), STACK[:1]),
    "UPPER.PNG": (lambda path: Image.fromarray(BYTES[0]).save(path), BYTES[:1]),
    "rgb.png": (lambda path: Image.fromarray(WITH_FLOW[0]).save(path), BYTES[:1]),
    "rgb16.png": (lambda path: path.write_bytes(imagecodecs.png_encode(np.dstack([STACK[0]] * 3))), STACK[:1]),
    "alpha.png": (lambda path: Image.fromarray(BYTES[0]).convert("LA").save(path), BYTES[:1]),
    "palette.png": (with_a_palette, BYTES[:1]),
    "grey.bmp": (lambda path: Image.fromarray(BYTES[0]).save(path), BYTES[:1]),
    "stack.tif": (lambda path: tifffile.imwrite(path, STACK, compression="lzw"), STACK),
    "pages.tiff": (page_by_page, STACK),
    "pillow.tif": (by_pillow, STACK),
    "rgb.tif": (lambda path: tifffile.imwrite(path, WITH_FLOW), BYTES),
    "planar.tif": (
        lambda path: tifffile.imwrite(path, np.moveaxis(WITH_FLOW, -1, 1), photometric="rgb", planarconfig="separate"),
        BYTES,
    ),
    "inverted.tif": (lambda path: tifffile.imwrite(path, ~STACK, photometric="miniswhite"), STACK),
    "float.npy": (lambda path: np.save(path, STACK / 7), STACK / 7),
    "fortran.npy": (lambda path: np.save(path, np.asfortranarray(STACK[0])), STACK[:1]),
    "rgb.npy": (lambda path: np.save(path, WITH_FLOW[0]), BYTES[:1]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_pixels_come_back_whole_and_uncalibrated(tmp_path, name):
    write, expected = WRITERS[name]
    write(tmp_path / name)
    scan = read(tmp_path / name)
    np.testing.assert_array_equal(scan.pixels, expected, strict=True)
    assert scan.spacing_um is None


def test_jpeg_is_read_to_within_its_loss(tmp_path):
    Image.fromarray(BYTES[0]).save(tmp_path / "a.jpeg", quality=100)
    np.testing.assert_allclose(read(tmp_path / "a.jpeg").pixels[0], BYTES[0], atol=2)


@pytest.mark.parametrize(("unit", "per_unit"), [("um", 1), ("\\u00B5m", 1), ("micron", 1), ("mm", 1e3), ("cm", 1e4)])
def test_imagej_spacing_in_any_unit(tmp_path, unit, per_unit):
    as_imagej(tmp_path / "a.tif", unit, per_unit)
    assert read(tmp_path / "a.tif").spacing_um == pytest.approx((4, 5, 45))


@pytest.mark.parametrize("unit", ["inch", "pixel"])
def test_imagej_print_resolution_is_no_calibration(tmp_path, unit):
    as_imagej(tmp_path / "a.tif", unit, 288)
    assert read(tmp_path / "a.tif").spacing_um is None


def test_ome_y_is_depth(tmp_path):
    sizes = {"PhysicalSizeY": 4, "PhysicalSizeX": 5, "PhysicalSizeZ": 0.045, "PhysicalSizeZUnit": "mm"}
    tifffile.imwrite(tmp_path / "a.ome.tif", STACK, metadata={"axes": "ZYX", **sizes})
    assert read(tmp_path / "a.ome.tif").spacing_um == (4, 5, 45)


def test_myoct_spacing(shared_data):
    assert read(shared_data / "under-glass/DS267_Slice200.tif").spacing_um == pytest.approx((1.4089, 1), abs=1e-4)


@pytest.mark.parametrize(
    ("stored", "photometric", "expected"),
    [(STACK, "MONOCHROME2", STACK), (~STACK, "MONOCHROME1", STACK), (WITH_FLOW, "RGB", BYTES)],
)
def test_dicom_gives_the_structure_and_three_spacings(tmp_path, write_dicom, stored, photometric, expected):
    scan = read(write_dicom(tmp_path / "IM0001", stored, photometric))
    np.testing.assert_array_equal(scan.pixels, expected, strict=True)
    assert (scan.spacing_um, scan.calibration.spacing_source) == ((4, 5, 45), "file")


def test_three_dicom_frames_are_not_colours(tmp_path, write_dicom):
    np.testing.assert_array_equal(read(write_dicom(tmp_path / "a.dcm", BYTES[:3])).pixels, BYTES[:3])


def test_enhanced_dicom_spacing(tmp_path, write_dicom):
    group, measures = pydicom.Dataset(), pydicom.Dataset()
    measures.PixelSpacing, measures.SpacingBetweenSlices = [0.003, 0.007], 0.02
    group.PixelMeasuresSequence = [measures]
    path = write_dicom(tmp_path / "a.dcm", STACK, PixelSpacing=None, SharedFunctionalGroupsSequence=[group])
    assert read(path).spacing_um == (3, 7, 20)


def test_a_zero_dicom_spacing_is_unknown(tmp_path, write_dicom):
    assert read(write_dicom(tmp_path / "a.dcm", STACK, PixelSpacing=[0, 0])).spacing_um is None


def test_the_users_spacing_overrides_the_files_and_keeps_its_frame_step(tmp_path, write_dicom):
    scan = read(write_dicom(tmp_path / "a.dcm", STACK), spacing_um=(3.26, 4.4))
    assert (scan.spacing_um, scan.calibration.spacing_source) == ((3.26, 4.4, 45), "user")


@pytest.mark.parametrize("encoding", ["", "_RLE", "_big_endian", "_jpeg_2k_lossless"])
def test_real_dicom_encodings(shared_data, encoding):
    pixels = read(shared_data / f"dicom/emri_small{encoding}.dcm").pixels
    assert (len(pixels), pixels.sum()) == (10, 4_493_276)


def test_the_flow_half_of_a_pair_is_refused(tmp_path, write_dicom):
    write_dicom(tmp_path / "arm_s.DCM", STACK)
    with pytest.raises(ReadError, match=r"flow.*arm_s\.DCM"):
        read(write_dicom(tmp_path / "arm_D.dcm", STACK))


@pytest.mark.parametrize("name", [*WRITERS, "imagej.tif", "a.dcm", "a.jpg"])
def test_a_truncated_file_is_refused_or_whole_but_never_short(tmp_path, write_dicom, name):
    others = {
        "imagej.tif": as_imagej,
        "a.dcm": lambda path: write_dicom(path, STACK),
        "a.jpg": lambda path: Image.fromarray(BYTES[0]).save(path),
    }
    path = tmp_path / name
    (others.get(name) or WRITERS[name][0])(path)
    content, whole = path.read_bytes(), read(path).pixels
    messages = []
    for size in np.linspace(0, len(content) - 1, 40, dtype=int):
        path.write_bytes(content[:size])
        try:
            np.testing.assert_array_equal(read(path).pixels, whole)
        except ReadError as error:
            messages.append(str(error))
    assert len(messages) > 30
    assert all(message.startswith(str(path)) and "\n" not in message for message in messages)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.npy", "a.dcm", "a.txt"])
def test_text_is_not_an_image(tmp_path, name):
    (tmp_path / name).write_text("subject,visit\n" * 50)
    with pytest.raises(ReadError, match=name):
        read(tmp_path / name)


def test_a_pickled_array_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[{}, {}]], object))
    with pytest.raises(ReadError, match="real numbers"):
        read(tmp_path / "a.npy")


def claim_huge(path, side, write_dicom):
    if path.suffix == ".png":
        Image.fromarray(BYTES[0]).save(path)
        content = path.read_bytes()
        header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
        path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    elif path.suffix == ".npy":
        with path.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "<u2", "fortran_order": False, "shape": (side, side)})
    elif path.suffix == ".tif":
        tifffile.imwrite(path, STACK[0], metadata=None, compression="zlib")
        with tifffile.TiffFile(path, mode="r+") as tiff:
            for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                tiff.pages.first.tags[tag].overwrite(side)
    else:
        write_dicom(path, STACK, Rows=460, Columns=1355, NumberOfFrames=side)


@pytest.mark.parametrize("side", [10_000, 60_000])
@pytest.mark.parametrize("name", ["a.png", "a.npy", "a.tif", "a.dcm"])
def test_a_header_over_the_limit_is_refused_before_allocating(tmp_path, write_dicom, name, side):
    claim_huge(tmp_path / name, side, write_dicom)
    tracemalloc.start()
    try:
        with pytest.raises(ReadError, match="size limit"):
            read(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
