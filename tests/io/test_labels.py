import json

import numpy as np
import pytest
import roifile
import tifffile
from PIL import Image

from skinoct import ReadError
from skinoct.io.labelled import rater_spread, read_labelled
from skinoct.io.labels import read_label
from skinoct.io.options import ReadOptions

SHAPE = (1, 60, 40)
ROWS = np.arange(60)[:, None].repeat(40, axis=1)
MASK = (ROWS >= 10) & (ROWS < 34)
CLASSES = np.digitize(ROWS, [10, 34]).astype(np.uint8)
OUTLINE = [[0, 10], [40, 10], [40, 34], [0, 34]]


def picture(pixels, **options):
    return lambda path: Image.fromarray(pixels).save(path, **options)


def text(content):
    return lambda path: path.write_text(content, encoding="utf-8")


def roi(points, kind, name="0001-0010", **fields):
    made = roifile.ImagejRoi.frompoints(points, name=name)
    made.roitype = roifile.ROI_TYPE[kind]
    vars(made).update(fields)
    return made


def roi_line(depth, name, **fields):
    return roi([[0.0, depth - 0.5], [39.0, depth - 0.5]], "POLYLINE", name, **fields)


def labelme(*shapes, width=40):
    drawn = [{"label": label, "shape_type": kind, "points": points} for label, kind, points in shapes]
    return text(json.dumps({"shapes": drawn, "imageHeight": 60, "imageWidth": width, "imageData": None}))


FORMS = {
    "1-bit.png": picture(MASK),
    "255.png": picture(MASK * np.uint8(255)),
    "1.tif": picture(MASK.astype(np.uint8)),
    "inverted.png": picture(~MASK),
    "lossy.jpg": picture(MASK * np.uint8(255), quality=75),
    "red.png": picture(MASK[..., None] * np.array([128, 0, 0], np.uint8)),
    "transparent.png": picture(MASK[..., None] * np.array([0, 0, 0, 255], np.uint8)),
    "classes.png": picture(CLASSES),
    "shuffled classes.png": picture(np.array([3, 1, 2], np.uint8)[CLASSES]),
    "mask.npy": lambda path: np.save(path, MASK),
    "lines.png": picture(np.isin(ROWS, [9, 10, 33, 34])),
    "area.roi": lambda path: roi(OUTLINE, "POLYGON").tofile(path),
    "RoiSet.zip": lambda path: roifile.roiwrite(path, [roi_line(34, "a"), roi_line(10, "b"), roi([[3, 3]], "POINT")]),
    "polygon.json": labelme(("Epidermis", "polygon", OUTLINE), ("hair", "polygon", [[1, 1], [5, 1], [3, 4]])),
    "lines.json": labelme(("DEJ", "linestrip", [[40, 34], [0, 34]]), ("skin surface", "line", [[0, 10], [40, 10]])),
    "sparse.csv": text("x,surface,dej\n39,10,34\n0,10,34\n"),
    "matlab.csv": text("x,surface,dej\n" + "".join(f"{x},11,35\n" for x in range(1, 41))),
    "excel.csv": text("\ufeffMy labels;\n;\nSurface (px);DEJ\n" + "10,0;34,0\n" * 40 + ";\n"),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_boundaries(tmp_path, name):
    FORMS[name](tmp_path / name)
    np.testing.assert_allclose(read_label(tmp_path / name, SHAPE)[:, 0].T, [[10, np.nan, 34]] * 40)


def test_four_classes_include_the_stratum_corneum(tmp_path):
    picture(np.digitize(ROWS, [10, 25, 34]).astype(np.uint8))(tmp_path / "a.png")
    assert read_label(tmp_path / "a.png", SHAPE)[:, 0, 0].tolist() == [10, 25, 34]


def test_empty_broken_and_stray_columns_are_unlabelled(tmp_path):
    mask = MASK.copy()
    mask[:, 0], mask[20, 1], mask[:10, 2] = False, False, True
    picture(mask)(tmp_path / "a.png")
    assert np.isfinite(read_label(tmp_path / "a.png", SHAPE)[2, 0]).tolist() == [False] * 3 + [True] * 37


@pytest.mark.parametrize("place", [{"position": 2}, {"position": 0, "z_position": 2, "t_position": 1}])
def test_rois_label_their_own_slice_counted_from_one(tmp_path, place):
    roifile.roiwrite(tmp_path / "a.zip", [roi_line(10, "top", **place), roi_line(34, "dej", **place)])
    assert np.isfinite(read_label(tmp_path / "a.zip", (3, 60, 40))[2]).all(axis=1).tolist() == [False, True, False]


def test_rois_that_imagej_wrote(shared_data):
    surface, _, dej = read_label(shared_data / "imagej-roi/rectangle.roi", (1, 200, 200))[:, 0]
    assert np.flatnonzero(np.isfinite(surface)).tolist() == list(range(43, 86))
    assert (surface[50], dej[50]) == (19, 55)
    assert read_label(shared_data / "imagej-roi/polyline.roi", (1, 200, 200), "dej")[2, 0, 71] == 87.5


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("small.png", picture(MASK[:, :30]), "60 x 30 but its image is 60 x 40"),
        ("wide.json", labelme(("epidermis", "polygon", OUTLINE), width=80), "60 x 80"),
        ("wide.roi", lambda path: roi(2 * np.array(OUTLINE), "POLYGON").tofile(path), "column 80"),
        ("short.csv", text("surface,dej\n10,34\n"), "1 rows"),
        ("microns.csv", text("x,surface,dej\n0,44,150\n"), "pixels"),
        ("word.csv", text("x,surface,dej\n0,ten,34\n"), "row 2"),
        ("blank.png", picture(0 * CLASSES), "nothing"),
        ("scan.png", picture((4 * ROWS).astype(np.uint8)), "grey levels"),
        ("one line.png", picture(ROWS == 9), "one line"),
        ("unnamed.json", labelme(("1", "line", [[0, 10], [40, 10]])), "which shape"),
        ("broken.json", text("{"), "damaged"),
    ],
)
def test_a_label_that_does_not_fit_is_refused_by_name(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(ReadError, match=f"{name}.*{cause}"):
        read_label(tmp_path / name, SHAPE)


@pytest.fixture
def manifest(tmp_path):
    (tmp_path / "in").mkdir()
    picture(CLASSES)(tmp_path / "in/a.png")
    for shift in (0, 1, 7):
        picture(np.roll(MASK, shift, axis=0))(tmp_path / f"m{shift}.png")
        picture(10 + 3 * shift == ROWS)(tmp_path / f"line{shift}.png")

    def read(content):
        text(content)(tmp_path / "manifest.csv")
        return read_labelled(tmp_path / "manifest.csv", ReadOptions())

    return read


@pytest.mark.parametrize(
    "content",
    [
        "image,mask,subject\nin/a.png,m0.png,007\n",
        "\ufeffTrial 4, labels\r\n\r\n Subject ;IMAGE;Mask\r\n;;\r\n007;in\\a.png; m0.png \r\n",
        "file\tlabel\tsubject id\tnotes\nin/a.png\tm0.png\t007\n",
    ],
)
def test_a_manifest_as_people_type_it(manifest, content):
    (scan,) = manifest(content)
    assert (scan.name, scan.subject, scan.labels.dej[0, 0]) == ("in/a.png", "007", 34)


def test_raters_merge_by_the_median_with_their_spread(manifest):
    scans = manifest("image,mask\n" + "".join(f"in/a.png,m{shift}.png\n" for shift in (0, 7, 1)))
    assert [scan.labels.dej[0, 0] for scan in scans] == [35]
    assert "7.0 px for the DEJ" in rater_spread(scans)


def test_one_picture_a_boundary(manifest):
    (scan,) = manifest("image,surface,dej\nin/a.png,line0.png,line7.png\n")
    assert (scan.labels.surface[0, 0], scan.labels.dej[0, 0]) == (10.5, 31.5)


def test_only_the_labelled_frames_of_a_volume_are_kept(manifest, tmp_path):
    tifffile.imwrite(tmp_path / "v.tif", np.array([CLASSES] * 5))
    tifffile.imwrite(tmp_path / "vm.tif", (np.arange(5)[:, None, None] % 2 * MASK).astype(np.uint8))
    assert [scan.name for scan in manifest("image,mask\nv.tif,vm.tif\n")] == ["v.tif[1]", "v.tif[3]"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("picture,mask\nin/a.png,m0.png\n", "no header"),
        ("image,mask,subject\nin/a.png,m0.png,\n", "row 2: its subject"),
        ("image,mask,subject\nin/a.png,m0.png,s1\nm1.png,m0.png,S1\n", "row 3.*case"),
        ("image,mask,subject\nin/a.png,m0.png,1\nin/a.png,m1.png,2\n", "row 3.*another subject"),
        ("image,mask\nin/a.png,gone.png\n", r"gone\.png"),
    ],
)
def test_a_wrong_manifest_names_the_cause(manifest, content, cause):
    with pytest.raises(ReadError, match=cause):
        manifest(content)


def test_a_table_with_no_points_labels_nothing(tmp_path):
    (tmp_path / "empty.csv").write_text("x,surface,dej\n")
    with pytest.raises(ReadError, match="labels nothing; remove"):
        read_label(tmp_path / "empty.csv", (1, 400, 600))
