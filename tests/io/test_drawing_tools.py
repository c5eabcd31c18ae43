"""Shapes are read as the tool that saved them draws them, or are refused or named. None is dropped in silence."""

import base64
import io
import json
import zipfile

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi
from scipy.interpolate import CubicSpline

import skinoct
from skinoct.errors import SkinoctWarning
from skinoct.io.labels import read_label
from skinoct.io.regions import read_regions

SHAPE = (1, 300, 400)


def labelme(path, *shapes):
    path.write_text(json.dumps({"shapes": shapes, "imageHeight": 300, "imageWidth": 400}))
    return path


def test_each_of_labelmes_areas_is_a_region_and_its_other_shapes_are_named(tmp_path):
    png = io.BytesIO()
    Image.fromarray(np.ones((41, 41), np.uint8)).save(png, "PNG")
    mask = {"mask": base64.b64encode(png.getvalue()).decode()}
    path = labelme(
        tmp_path / "a.json",
        {"label": "a", "shape_type": "oriented_rectangle", "points": [[100, 50], [150, 60], [140, 110], [90, 100]]},
        {"label": "b", "shape_type": "mask", "points": [[200, 50], [240, 90]], **mask},
        {"label": "c", "shape_type": "circle", "points": [[300, 100], [320, 100]]},
        {"label": "a freckle", "shape_type": "point", "points": [[5, 5]]},
    )
    with pytest.warns(SkinoctWarning, match="a freckle"):
        regions = read_regions(path, SHAPE)
    areas = {each.label: each.height * each.width if each.mask is None else each.mask.sum() for each in regions}
    assert areas == pytest.approx({"a": 2600, "b": 41 * 41, "c": np.pi * 400}, rel=0.03)


def test_a_spline_is_the_curve_that_imagej_draws(tmp_path):
    knots = np.array([[0, 100], [80, 130], [160, 100], [240, 130], [320, 100], [399, 130]], np.float32)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, points in (("surface", knots - np.float32([0, 60])), ("dej", knots)):
            roi = ImagejRoi.frompoints(points, name=name)
            roi.roitype, roi.options = ROI_TYPE.POLYLINE, roi.options | ROI_OPTIONS.SPLINE_FIT
            archive.writestr(f"{name}.roi", roi.tobytes())
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(knots, axis=0), axis=1) ** 0.5)]
    x, y = CubicSpline(along, knots, bc_type="natural")(np.linspace(0, along[-1], 2000)).T
    np.testing.assert_allclose(read_label(tmp_path / "a.zip", SHAPE)[2, 0] - 0.5, np.interp(range(400), x, y), atol=0.2)


def test_an_roi_on_the_channel_axis_is_on_that_frame(tmp_path):
    tifffile.imwrite(tmp_path / "v.tif", np.ones((6, 64, 80), np.uint16), imagej=True)
    place = {"c_position": 3, "z_position": 1, "t_position": 1}
    ImagejRoi(roitype=ROI_TYPE.RECT, left=5, top=5, right=40, bottom=40, **place).tofile(tmp_path / "a.roi")
    (region,) = read_regions(tmp_path / "a.roi", skinoct.read(tmp_path / "v.tif").pixels.shape)
    assert region.frame == 2


def test_a_mask_that_is_stored_mirrored_is_turned(tmp_path, sample):
    mask, plain = sample.layers.epidermis_mask(300).astype(np.uint8), np.diag([0.005, 0.004, 0.045, 1])
    for name, pixels, affine in (
        ("scan", sample.scan.pixels, plain),
        ("plain", mask, plain),
        ("mirrored", mask[..., ::-1], plain * [-1, 1, 1, 1]),
    ):
        nibabel.save(nibabel.Nifti1Image(pixels.T, affine), tmp_path / f"{name}.nii")
    scores = []
    for name in ("plain", "mirrored"):
        (tmp_path / "labels.csv").write_text(f"image,mask\nscan.nii,{name}.nii\n")
        scores.append(skinoct.evaluate(tmp_path / "labels.csv", ["bundled"]).table["surface_px"][0])
    assert scores[0] == scores[1]


def test_points_in_mm_are_refused(tmp_path):
    rows = "".join(f"{x * 0.0044:.4f},0.44,0.55\n" for x in range(0, 400, 25))
    (tmp_path / "p.csv").write_text("x,surface,dej\n" + rows)
    with pytest.raises(skinoct.ReadError, match="pixels"):
        read_label(tmp_path / "p.csv", SHAPE)


def test_a_thousands_separator_is_not_a_decimal_comma(tmp_path):
    (tmp_path / "p.csv").write_text('x,surface,dej\n0,100.5,120.25\n"1,100",104.25,126.75\n"1,300",101.5,122.5\n')
    assert np.isfinite(read_label(tmp_path / "p.csv", (1, 460, 1355))[0]).sum() == 1301


def test_a_manifests_class_and_a_drawn_label_are_both_kept(run, table, tmp_path, sample):
    np.save(tmp_path / "a.npy", sample.scan.pixels[:, :, :400])
    labelme(tmp_path / "a.json", {"label": "nest", "shape_type": "rectangle", "points": [[50, 100], [250, 220]]})
    (tmp_path / "log.csv").write_text("file,class,rois\na.npy,bcc,a.json\n")
    assert run("features", tmp_path / "log.csv", "--spacing-um", "4,5", "--out", tmp_path / "f.csv")[0] == 0
    assert {(row["class"], row["roi_label"]) for row in table(tmp_path / "f.csv")} == {("bcc", "nest")}
