"""Every format gives one volume's pixels and its three spacings."""

import json
import zipfile

import h5py
import imagecodecs
import matplotlib
import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import scipy.io
import tifffile
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

import skinoct
from skinoct.io.kinds import holds_scan

SPACING = (4.0, 5.0, 45.0)
TOLD = {"spacing_um": SPACING}


def thorlabs(path, pixels, index=1.0, step_mm=0.004, range_mm=None, member="data/Intensity.data", frames=None):
    count, rows, columns = pixels.shape
    sizes = {"Z": (rows, step_mm), "X": (columns, 0.005), "Y": (frames or count, 0.045)}
    ranges = {axis: size * step for axis, (size, step) in sizes.items()} | {"Z": rows * (range_mm or step_mm)}
    parts = {
        "PixelSpacing": {axis: step for axis, (_, step) in sizes.items()},
        "SizePixel": {axis: size for axis, (size, _) in sizes.items()},
        "SizeReal": ranges,
    }
    image = "".join(
        f"<{k}>{''.join(f'<Size{a}>{v}</Size{a}>' for a, v in each.items())}</{k}>" for k, each in parts.items()
    )
    layout = " ".join(f'Size{axis}="{size}" Range{axis}="{ranges[axis]}"' for axis, (size, _) in sizes.items())
    listed = member.replace("/", "\\")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "Header.xml",
            f'<Ocity><DataFiles><DataFile Type="Real" BytesPerPixel="4" {layout}>{listed}</DataFile></DataFiles>'
            f"<Image>{image}</Image><Acquisition><RefractiveIndex>{index}</RefractiveIndex></Acquisition></Ocity>",
        )
        archive.writestr(member, pixels.transpose(0, 2, 1).astype("<f4").tobytes())
    return path


def compressed(syntax, encode):
    def write(path, pixels, write_dicom):
        dataset = pydicom.dcmread(write_dicom(path, pixels))
        dataset.PixelData = encapsulate([bytes(encode(frame)) for frame in pixels])
        dataset["PixelData"].is_undefined_length, dataset["PixelData"].VR = True, "OB"
        dataset.file_meta.TransferSyntaxUID = syntax
        dataset.save_as(path)

    return write


def deflated(path, pixels, write_dicom):
    dataset = pydicom.dcmread(write_dicom(path, pixels))
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    dataset.save_as(path)


def series(path, pixels, write_dicom):
    path.mkdir()
    for at, frame in enumerate(pixels):
        place = {"InstanceNumber": at + 1, "ImagePositionPatient": [0, 0, f"{0.045 * at:.3f}"]}
        write_dicom(path / f"IM{at * 5 % 8}", frame, SpacingBetweenSlices=None, **place)


def pictures(path, pixels, _):
    path.mkdir()
    for at, frame in enumerate(pixels):
        Image.fromarray(frame).save(path / f"frame{5 + at}.png")
    (path / "frame7 (1).png").write_bytes((path / "frame7.png").read_bytes())
    (path / "._frame7.png").write_text("junk")
    (path / "Thumbs.db").write_text("junk")


def nifti(path, pixels, _):
    image = nibabel.Nifti1Image(pixels.T, np.diag([5, 4, 45, 1]))
    image.header.set_xyzt_units("micron")
    nibabel.save(image, path)


def mat_73(path, pixels, _):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["volume"], file["z"] = pixels.transpose(0, 2, 1), np.arange(260.0)[None]


def myoct(path, pixels, _):
    steps = zip("yzx", pixels.shape, (0.045, 0.004, 0.005), strict=True)
    axes = {name: {"values": (np.arange(size) * step).tolist(), "units": "mm"} for name, size, step in steps}
    tifffile.imwrite(path, pixels, software=json.dumps({"metadata": axes, "clim": [-30, 30]}), metadata=None)


def imagej(path, pixels, down=4, between=45):
    metadata = {"axes": "ZYX", "unit": "micron", "spacing": between}
    tifffile.imwrite(path, pixels, imagej=True, resolution=(1 / 5, 1 / down), metadata=metadata)


OME = {"axes": "ZYX", "PhysicalSizeY": 4, "PhysicalSizeX": 5, "PhysicalSizeZ": 45}
DIRECTIONS = {"space directions": np.diag([0.005, 0.004, 0.045]), "space dimension": 3, "space units": ["mm"] * 3}
FORMATS = {
    "plain.dcm": (lambda path, pixels, write: write(path, pixels), {}),
    "jpeg-ls.dcm": (compressed(uid.JPEGLSLossless, imagecodecs.jpegls_encode), {}),
    "jpeg-ll.dcm": (compressed(uid.JPEGLosslessSV1, lambda a: imagecodecs.ljpeg_encode(a, bitspersample=16)), {}),
    "htj2k.dcm": (compressed(uid.HTJ2KLossless, lambda a: imagecodecs.htj2k_encode(a, reversible=True)), {}),
    "deflated.dcm": (deflated, {}),
    "series": (series, {}),
    "pictures": (pictures, TOLD),
    "a.oct": (lambda path, pixels, _: thorlabs(path, pixels), {"depth": "as_stated"}),
    "imagej.tif": (lambda path, pixels, _: imagej(path, pixels), {}),
    "en-face.tif": (lambda path, pixels, _: imagej(path, pixels.swapaxes(0, 1), 45, 4), {"axes": "en-face"}),
    "a.ome.tif": (lambda path, pixels, _: tifffile.imwrite(path, pixels, metadata=OME), {}),
    "myoct.tif": (myoct, {}),
    "5.mat": (lambda path, pixels, _: scipy.io.savemat(path, {"a": pixels.transpose(1, 2, 0), "n": 1.4}), TOLD),
    "frames-first.mat": (
        lambda path, pixels, _: scipy.io.savemat(path, {"a": np.ones((20, 20)), "b": pixels}),
        TOLD | {"variable": "b", "axes": "frame,depth,lateral"},
    ),
    "73.mat": (mat_73, TOLD),
    "a.nii.gz": (nifti, {}),
    "a.nrrd": (lambda path, pixels, _: nrrd.write(str(path), pixels.T, DIRECTIONS), {}),
    "a.nhdr": (
        lambda path, pixels, _: nrrd.write(str(path), pixels.T, {"spacings": [5, 4, 45], "units": ["um"] * 3}),
        {},
    ),
    "a.npy": (lambda path, pixels, _: np.save(path, pixels), TOLD),
    "a.raw": (
        lambda path, pixels, _: pixels.transpose(0, 2, 1).astype(">u2").tofile(path),
        TOLD | {"shape": (-1, 600, 260), "dtype": ">u2", "axes": "frame,lateral,depth"},
    ),
}


@pytest.fixture(scope="module")
def thickness_um(volume):
    return skinoct.summarise(volume.scan, skinoct.segment(volume.scan))["epidermis_um"][0]


@pytest.mark.parametrize("name", FORMATS)
def test_one_volume_gives_the_same_thickness_in_every_format(tmp_path, name, volume, thickness_um, write_dicom):
    write, options = FORMATS[name]
    if name == "htj2k.dcm" and not hasattr(imagecodecs, "htj2k_encode"):
        pytest.skip("this imagecodecs cannot write the sample")
    write(tmp_path / name, volume.scan.pixels, write_dicom)
    scan = skinoct.read(tmp_path / name, **options)
    stored = volume.scan.pixels
    if name == "myoct.tif":
        np.testing.assert_allclose(scan.pixels, np.where(stored, (stored - 1.0) / 65534 * 60 - 30, np.nan), atol=1e-4)
        scan = skinoct.Scan(stored, scan.spacing_um)  # The rest of this test is of grey values.
    np.testing.assert_array_equal(scan.pixels, stored)
    assert scan.spacing_um == pytest.approx(SPACING)
    assert skinoct.summarise(scan, skinoct.segment(scan))["epidermis_um"][0] == pytest.approx(thickness_um, rel=0.005)


def test_every_shared_file_that_holds_a_scan_opens(shared_data):
    files = [path for path in shared_data.rglob("*") if holds_scan(path)]
    raw = {"shape": (-1, 1024), "dtype": "uint8", "axes": "lateral,depth"}
    scans = {path.name: skinoct.read(path, **raw if path.suffix == ".raw" else {}) for path in files}
    assert all(np.nanstd(scan.pixels) > 0 for scan in scans.values())
    assert [scan.pixels.sum() for name, scan in scans.items() if name.startswith("emri")] == [4_493_276] * 5
    assert (scans["thumb.raw"].pixels.shape, scans["JPEG-LL.dcm"].pixels.shape) == ((1, 1024, 1272), (1, 1024, 256))
    assert scans["DS267_Slice200.tif"].calibration.intensity == "db"


def test_myoct_values_are_fitted_as_db(tmp_path, slab):
    scan, layers = slab(3)
    myoct(tmp_path / "a.tif", np.clip(1 + (scan.pixels - 25) / 60 * 65534, 1, 65535).astype(np.uint16), None)
    row = skinoct.measure(skinoct.read(tmp_path / "a.tif"), layers).iloc[0]
    assert row["dermis_apparent_attenuation_per_mm"] == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize(
    ("header", "told", "tissue_um"),
    [
        ({}, {}, 4 / 1.4),
        ({}, {"refractive_index": 1.25}, 3.2),
        ({}, {"spacing_um": (4, 5, 50)}, 4 / 1.4),
        ({"index": 1.25, "range_mm": 0.0032}, {}, 3.2),
        ({"index": 1.25, "step_mm": 0.0032, "range_mm": 0.004}, {}, 3.2),
        ({"index": 1.25, "step_mm": 0.0032, "range_mm": 0.004}, {"depth": "optical"}, 3.2),
        ({"index": 1.25, "step_mm": 0.0032, "range_mm": 0.004}, {"refractive_index": 1.6}, 2.5),
        ({"index": 1.25, "step_mm": 0.0032}, {}, 3.2),
        ({"step_mm": 0, "range_mm": 0.004, "frames": 1}, {}, 4 / 1.4),
    ],
)
def test_a_thorlabs_depth_is_divided_by_the_index_exactly_once(tmp_path, header, told, tissue_um):
    scan = skinoct.read(thorlabs(tmp_path / "a.oct", np.ones((2, 30, 40)), **header), **told)
    assert (scan.calibration.tissue_step_um, scan.pixels.shape) == (pytest.approx(tissue_um), (2, 30, 40))


def test_a_nifti_with_no_unit_and_steps_of_one_is_uncalibrated(tmp_path):
    nibabel.save(nibabel.Nifti1Image(np.ones((40, 30), np.uint8), np.eye(4)), tmp_path / "a.nii")
    scan = skinoct.read(tmp_path / "a.nii")
    assert (scan.spacing_um, scan.pixels.shape) == (None, (1, 30, 40))


def test_what_cannot_be_read_says_what_to_do(tmp_path, write_dicom):
    pixels = np.ones((8, 30, 40), np.uint16)
    thorlabs(tmp_path / "spectra.oct", pixels, member="data/Spectral0.data")
    thorlabs(tmp_path / "short.oct", pixels, frames=9)
    (tmp_path / "other.oct").write_bytes(b"\xa5\xa7" * 99)
    scipy.io.savemat(tmp_path / "two.mat", {"a": pixels[0], "b": pixels[0]})
    pixels.tofile(tmp_path / "a.raw")
    series(tmp_path / "gap", pixels, write_dicom)
    (tmp_path / "gap/IM2").unlink()
    pictures(tmp_path / "mixed", pixels, None)
    Image.new("L", (9, 9)).save(tmp_path / "mixed/logo.png")
    causes = {"spectra.oct": "raw spectra", "short.oct": "size", "other.oct": "not a Thorlabs", "two.mat": "--variable"}
    for name, cause in (causes | {"a.raw": "--shape", "gap": "missing", "mixed": "logo.png differs"}).items():
        with pytest.raises(skinoct.ReadError, match=cause):
            skinoct.read(tmp_path / name)
    with pytest.raises(skinoct.ReadError, match="19,200 bytes"):
        skinoct.read(tmp_path / "a.raw", shape=(31, 40), dtype="uint16", axes="depth,lateral")


@pytest.mark.parametrize("name", ["jet", "hot", "viridis", "turbo"])
def test_a_false_colour_picture_gives_the_grey_ones_thickness(tmp_path, sample, name):
    grey = skinoct.Scan((sample.scan.pixels >> 8).astype(np.uint8), SPACING)
    Image.fromarray(matplotlib.colormaps[name](grey.pixels[0], bytes=True)).save(tmp_path / "a.png")
    scans = grey, skinoct.read(tmp_path / "a.png", SPACING)
    assert np.corrcoef([scan.pixels.ravel() for scan in scans])[0, 1] > 0.99
    expected, found = (skinoct.summarise(scan, skinoct.segment(scan))["epidermis_um"][0] for scan in scans)
    assert found == pytest.approx(expected, rel=0.01)


def test_a_preview_or_a_channel_is_not_taken_for_the_scan(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (5, 30, 40), np.uint8)
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(pixels[0, :20, :20], metadata={"PhysicalSizeY": 10, "PhysicalSizeX": 10})
        file.write(pixels, metadata=OME)
    assert skinoct.read(tmp_path / "a.ome.tif").spacing_um == SPACING
    scipy.io.savemat(tmp_path / "rgb.mat", {"picture": np.dstack(pixels[[0, 1, 1]])})
    np.testing.assert_array_equal(skinoct.read(tmp_path / "rgb.mat").pixels, pixels[1:2])
    tifffile.imwrite(tmp_path / "two.tif", pixels[:2], imagej=True, metadata={"axes": "CYX", "mode": "composite"})
    with pytest.raises(skinoct.ReadError, match="channels"):
        skinoct.read(tmp_path / "two.tif")
    with pytest.raises(skinoct.ReadError, match="--depth"):
        skinoct.read(thorlabs(tmp_path / "a.oct", pixels), (2.9, 5))
