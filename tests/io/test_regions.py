import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from roifile import ImagejRoi, roiwrite

from skinoct import ReadError
from skinoct.classification.feature_table import read_feature_table
from skinoct.io.regions import read_regions

SHAPE = (1, 200, 220)


def box(region):
    return region.frame, region.top, region.left, region.height, region.width


def test_every_form_of_one_rectangle_gives_the_same_region(tmp_path):
    corners = [[30, 10], [70, 10], [70, 35], [30, 35]]
    roiwrite(tmp_path / "a.zip", [ImagejRoi.frompoints(corners, name="BCC-1")])
    shapes = [{"label": "BCC", "shape_type": "rectangle", "points": corners[::2]}]
    (tmp_path / "a.json").write_text(json.dumps({"shapes": shapes}))
    (tmp_path / "a.csv").write_text("ROIs\nX;Y;Width;Height;Label\n30;10;40;25;BCC\n")
    Image.fromarray(np.pad(np.full((25, 40), 255, np.uint8), ((10, 165), (30, 150)))).save(tmp_path / "a.png")
    for path in tmp_path.iterdir():
        (region,) = read_regions(path, SHAPE)
        assert (box(region), region.label) == ((0, 10, 30, 25, 40), "" if path.suffix == ".png" else "BCC")
        assert region.mask is None or region.mask.all()


def test_imagejs_own_files_cover_their_areas(shared_data):
    folder = shared_data / "imagej-roi"
    (oval,), (holed,) = (read_regions(folder / f"{name}.roi", SHAPE) for name in ("oval", "composite-rect-in-rect"))
    assert box(oval) == (0, 58, 97, 37, 34)
    assert oval.mask.sum() == pytest.approx(np.pi / 4 * 37 * 34, rel=0.01)
    assert holed.mask.sum() == 61 * 42 - 31 * 18
    with pytest.raises(ReadError, match="no area"):
        read_regions(folder / "polyline.roi", SHAPE)
    with pytest.raises(ReadError, match="no pixel"):
        read_regions(folder / "oval.roi", (1, 20, 20))


def test_utf_8_that_is_nearly_all_numbers_is_not_taken_for_another_encoding(tmp_path):
    features = (Path(__file__).parents[1] / "stored/1/features.csv").read_text(encoding="utf-8").splitlines()[:4]
    (path := tmp_path / "features.csv").write_bytes("\n".join(features).replace(",-", ",\N{MINUS SIGN}").encode())
    assert read_feature_table(path)["skewness"].iloc[0] == -0.370151
