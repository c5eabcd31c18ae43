"""A file's spacing, depth basis and order of frames are taken as the program that wrote it means them."""

import json
import warnings
import zipfile

import nrrd
import numpy as np
import pydicom
import pytest
import tifffile

import skinoct

PIXELS = np.random.default_rng(0).integers(1, 999, (5, 64, 80), np.uint16)
AXES = {name: {"values": [0, step, 2 * step], "units": "microns [in medium]"} for name, step in (("z", 4), ("x", 5))}
MYOCT = json.dumps({"metadata": AXES, "clim": [-20, 40]})


@pytest.mark.parametrize("place", ["software", "description", "beside"])
def test_myoct_is_read_in_each_layout_and_never_divided_twice(tmp_path, place):
    if place == "beside":
        (tmp_path / "TifMetadata.json").write_text(MYOCT)
    for frame in (0, 1):
        tags = {} if place == "beside" else {place: MYOCT}
        tifffile.imwrite(tmp_path / f"y000{frame}.tif", PIXELS[frame], metadata=None, **tags)
    for path in (tmp_path, tmp_path / "y0000.tif"):
        calibration = skinoct.read(path, depth="optical").calibration
        assert (calibration.tissue_step_um, calibration.lateral_step_um, calibration.intensity) == (4, 5, "db")


def test_an_imagej_resolution_in_cm_is_pixels_per_cm(tmp_path):
    description = "ImageJ=1.53\nimages=5\nunit=um\nspacing=45\n"
    tags = {"description": description, "resolution": (1e4 / 5, 1e4 / 4), "resolutionunit": "CENTIMETER"}
    tifffile.imwrite(tmp_path / "a.tif", PIXELS, photometric="minisblack", metadata=None, **tags)
    assert skinoct.read(tmp_path / "a.tif").spacing_um == (4, 5, 45)


@pytest.mark.parametrize("tag", ["Size", "Spacing"])
def test_thorlabs_steps_are_read_under_either_name(tmp_path, tag):
    with zipfile.ZipFile(tmp_path / "a.oct", "w") as archive:
        archive.writestr(
            "Header.xml",
            '<Ocity><DataFiles><DataFile SizeZ="30" SizeX="40" RangeZ="0.096" RangeX="0.2">data\\Intensity.data'
            f"</DataFile></DataFiles><Image><PixelSpacing><{tag}Z>0.004</{tag}Z><{tag}X>0.005</{tag}X></PixelSpacing>"
            "</Image><Acquisition><RefractiveIndex>1.25</RefractiveIndex></Acquisition></Ocity>",
        )
        archive.writestr("data/Intensity.data", bytes(4 * 30 * 40))
    assert skinoct.read(tmp_path / "a.oct").calibration.tissue_step_um == pytest.approx(3.2)


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [3, 0, 4, 1, 2]])
def test_positions_give_the_frames_step_and_order(tmp_path, write_dicom, order):
    groups = [pydicom.Dataset() for _ in order]
    for group, frame in zip(groups, order, strict=True):
        group.PlanePositionSequence = [pydicom.Dataset()]
        group.PlanePositionSequence[0].ImagePositionPatient = [0, 0, frame / 20]
    fields = {"PerFrameFunctionalGroupsSequence": groups, "SpacingBetweenSlices": None}
    scan = skinoct.read(write_dicom(tmp_path / "a.dcm", PIXELS[order], **fields))
    assert scan.spacing_um == pytest.approx((4, 5, 50))
    np.testing.assert_array_equal(scan.pixels, PIXELS)


@pytest.mark.parametrize("spacing_um", [(4.4, 4.4, 0.05), (0.0044, 0.0044), (4.4, 0.0044), (4400, 4400)])
def test_a_scan_with_a_step_in_the_wrong_unit_cannot_be_made(spacing_um):
    with pytest.raises(skinoct.InputError, match="in µm"):
        skinoct.Scan(PIXELS, spacing_um)


@pytest.mark.parametrize("frames", [3, 4])
def test_a_few_frames_that_were_saved_as_colours_are_frames(tmp_path, frames):
    with warnings.catch_warnings(action="ignore"):
        tifffile.imwrite(tmp_path / "a.tif", PIXELS[:frames])
    np.testing.assert_array_equal(skinoct.read(tmp_path / "a.tif").pixels, PIXELS[:frames])


def test_a_step_in_milliseconds_is_no_distance(tmp_path):
    nrrd.write(str(tmp_path / "a.nrrd"), PIXELS.T, {"spacings": [5, 4, 20], "units": ["um", "um", "ms"]})
    assert skinoct.read(tmp_path / "a.nrrd").spacing_um == (4, 5)


def test_a_header_whose_data_file_has_changed_is_measured_again(tmp_path):
    (tmp_path / "a.nhdr").write_text(
        "NRRD0004\ntype: ushort\ndimension: 2\nsizes: 400 260\nspacings: 0.0044 0.0044\nendian: little\n"
        "encoding: raw\ndata file: pixels.raw\n"
    )
    found = []
    for living_um in (70, 150):
        skin, scanner = skinoct.Skin(living_epidermis_um=living_um), skinoct.Scanner((1, 260, 400))
        skinoct.simulate(1, skin, scanner).scan.pixels.tofile(tmp_path / "pixels.raw")
        found.append(skinoct.measure_study(tmp_path / "a.nhdr", tmp_path / "out").table["epidermis_um"][0])
    assert found[1] - found[0] == pytest.approx(80, abs=25)
