"""However a file stores its numbers, a slab of known attenuation reads that attenuation, or none and a reason."""

import json

import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image

import skinoct

PER_MM, SPACING = 3.5, (4, 5)
ATTENUATION = "dermis_apparent_attenuation_per_mm"
LOW_DB, HIGH_DB = 15, 90


def levels(db, dtype=np.uint16, high=HIGH_DB):
    top = np.iinfo(dtype).max
    return np.clip((db - LOW_DB) / (high - LOW_DB) * top, 0, top).round().astype(dtype)


STEP_DB = (HIGH_DB - LOW_DB) / 65535


def sequence(**fields):
    item = pydicom.Dataset()
    item.update(fields)
    return [item]


def rescaled(path, db, write):
    write(path, levels(db), RescaleSlope=f"{STEP_DB:.8f}", RescaleIntercept=LOW_DB, RescaleType="DB")


def real_world(path, db, write):
    mapping = sequence(
        RealWorldValueSlope=STEP_DB,
        RealWorldValueIntercept=float(LOW_DB),
        MeasurementUnitsCodeSequence=sequence(CodeValue="dB"),
    )
    write(path, levels(db), SharedFunctionalGroupsSequence=sequence(RealWorldValueMappingSequence=mapping))


def nifti(path, db, _):
    image = nibabel.Nifti1Image(levels(db).T, np.eye(4))
    image.header.set_slope_inter(STEP_DB, LOW_DB)
    nibabel.save(image, path)


def quantised_nrrd(path, db, _):
    nrrd.write(str(path), levels(db).T, {"old min": LOW_DB, "old max": HIGH_DB})


def imagej(path, db, _):
    tifffile.imwrite(path, levels(db), imagej=True, metadata={"cf": 0, "c0": LOW_DB, "c1": STEP_DB, "vunit": "dB"})


def png(dtype):
    return lambda path, db, _: Image.fromarray(levels(db[0], dtype)).save(path)


DB, RANGE = {"intensity": "db"}, {"db_range": (LOW_DB, HIGH_DB)}
FILES = {
    "rescaled.dcm": (rescaled, {}),
    "told-as-well.dcm": (rescaled, {"db_range": (0, 30)}),
    "real-world.dcm": (real_world, {}),
    "plain.dcm": (lambda path, db, write: write(path, levels(db)), RANGE),
    "12-bit.dcm": (lambda path, db, write: write(path, levels(db) >> 4, BitsStored=12, HighBit=11), RANGE),
    "scaled.nii": (nifti, DB),
    "quantised.nrrd": (quantised_nrrd, DB),
    "calibrated.tif": (imagej, {}),
    "8-bit.png": (png(np.uint8), DB | RANGE),
    "16-bit.png": (png(np.uint16), RANGE),
    "amplitude.npy": (lambda path, db, _: np.save(path, 10 ** (db / 20)), {"intensity": "amplitude"}),
    "linear.npy": (lambda path, db, _: np.save(path, 10 ** (db / 10)), {"intensity": "linear"}),
}


@pytest.mark.parametrize("name", FILES)
def test_each_formats_own_mapping_gives_the_slabs_attenuation(tmp_path, slab, write_dicom, name):
    (scan, layers), (write, options) = slab(PER_MM), FILES[name]
    write(tmp_path / name, scan.pixels, write_dicom)
    row = skinoct.measure(skinoct.read(tmp_path / name, SPACING, **options), layers).iloc[0]
    assert row[ATTENUATION] == pytest.approx(PER_MM, rel=0.05)


def myoct(path, stored, metadata):
    header = {"metadata": metadata, "clim": [LOW_DB, HIGH_DB]}
    tifffile.imwrite(path, stored, software=json.dumps(header), metadata=None)
    return path


@pytest.mark.parametrize("model", ["bundled", "attenuation-path"])
def test_a_method_sees_a_myoct_files_values_and_not_its_numbers(tmp_path, model):
    db = skinoct.simulate(1, scanner=skinoct.Scanner((1, 300, 600), intensity="db")).scan.pixels
    db = db - db.max() + HIGH_DB
    axis = {"values": [0, 4.4], "units": "microns"}
    read = skinoct.read(myoct(tmp_path / "a.tif", levels(db).clip(1), {"z": axis, "x": axis}), depth="as_stated")
    floats = skinoct.Scan(db, (4.4, 4.4), intensity="db")
    found, expected = (np.nanmean(skinoct.segment(scan, model).epidermis_px) for scan in (read, floats))
    assert found == pytest.approx(expected, rel=0.02)


def test_a_myoct_file_with_no_axes_is_not_called_db(tmp_path):
    assert skinoct.read(myoct(tmp_path / "a.tif", np.ones((30, 40), np.uint16), [])).calibration.intensity is None


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_grey_levels_called_db_are_refused(slab, dtype):
    with pytest.raises(skinoct.InputError, match="--db-range"):
        skinoct.Scan(levels(slab(PER_MM)[0].pixels, np.uint8).astype(dtype), SPACING, intensity="db")


@pytest.mark.parametrize("high_db", [75, 66, 62, 58, 55, 52])
def test_saturation_gives_the_right_attenuation_or_none(slab, high_db):
    scan, layers = slab(PER_MM)
    clipped = skinoct.Scan(levels(scan.pixels, np.uint8, high_db), SPACING, db_range=(LOW_DB, high_db))
    row = skinoct.measure(clipped, layers).iloc[0]
    for name in (ATTENUATION, "epidermis_apparent_attenuation_per_mm"):
        assert "saturated" in row["flags"] if np.isnan(row[name]) else row[name] == pytest.approx(PER_MM, rel=0.1)
    assert np.isfinite(row[ATTENUATION]) or high_db < 70


def test_an_impossible_coefficient_gives_none_and_a_reason(slab):
    scan, layers = slab(PER_MM)
    rising = skinoct.Scan(scan.pixels + np.arange(400)[:, None] * 0.4, SPACING, intensity="db")
    row = skinoct.measure(rising, layers).iloc[0]
    assert not row[ATTENUATION] < 0
    assert np.isnan(row[ATTENUATION])
    assert row["reason"]


def test_a_phantom_gives_the_width_of_the_db_range(run, tmp_path, slab):
    Image.fromarray(levels(slab(2, size=(400, 900))[0].pixels[0], np.uint8)).save(tmp_path / "phantom.png")
    status, printed, _ = run("focus", tmp_path / "phantom.png", "--per-mm", 2, "--spacing-um", "4,5")
    assert status == 0
    assert float(printed.split()[0].removeprefix("--db-range=0,")) == pytest.approx(HIGH_DB - LOW_DB, rel=0.05)


@pytest.mark.parametrize(("dtype", "wrong"), [("uint16", "int16"), ("uint8", "int8")])
def test_a_raw_file_read_with_the_wrong_sign_is_refused(tmp_path, sample, dtype, wrong):
    (sample.scan.pixels >> (16 - np.iinfo(dtype).bits)).astype(dtype).tofile(tmp_path / "a.raw")
    layout = {"shape": (300, -1), "axes": "depth,lateral"}
    assert skinoct.read(tmp_path / "a.raw", dtype=dtype, **layout).pixels.shape == (1, 300, 700)
    with pytest.raises(skinoct.ReadError, match=f"--dtype {dtype}"):
        skinoct.read(tmp_path / "a.raw", dtype=wrong, **layout)
