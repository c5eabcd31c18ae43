"""`skinoct.plot` shows the skin at its own proportions, and saves as a journal asks."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from skinoct import Caliper, InputError, Layers, Scan, plot
from skinoct.report.figures.frame import figure_file

# A pit 100 rows deep, in skin whose epidermis is a white band of 28 rows.
SURFACE = np.where(np.abs(np.arange(400) - 200) < 20, 150.0, 50.0)
LAYERS = Layers(SURFACE, SURFACE + 28)
PIXELS = LAYERS.epidermis_mask(300).astype(np.uint8) * 255
SCAN = Scan(PIXELS, (5, 10), depth="optical")


def depth_of(name, frame=0):
    return Caliper(name, (200, 178), frame=frame)


def drawn(scan=SCAN, layers=LAYERS, **options):
    return plot(scan, layers, ax=Figure().subplots(), **options)


@pytest.mark.parametrize(
    ("depth", "pit_um", "epidermis_um"), [("optical", 500, 100), ("tissue", 700, 140), ("as_stated", 500, 140)]
)
def test_air_and_tissue_each_have_their_scale_in_the_lines_and_in_the_picture(depth, pit_um, epidermis_um):
    axes = drawn(Scan(PIXELS, (5, 10), depth=depth))
    surface, dej = (line.get_ydata() for line in axes.lines)
    assert np.ptp(surface) == pytest.approx(pit_um)
    np.testing.assert_allclose(dej - surface, epidermis_um)
    white, (_, _, bottom, top) = np.asarray(axes.images[0].get_array()) > 127, axes.images[0].get_extent()
    row_um = (bottom - top) / len(white)
    np.testing.assert_allclose(top + white.argmax(axis=0) * row_um, surface, atol=row_um)
    np.testing.assert_allclose(white.sum(axis=0) * row_um, epidermis_um, atol=row_um)


def test_the_axis_says_when_air_cannot_be_told_from_tissue():
    assert drawn(layers=None).get_ylabel() == "Depth as tissue (µm)"
    hidden = drawn(lines=False)
    assert (hidden.get_ylabel(), len(hidden.lines)) == ("Depth (µm)", 0)


def test_a_crop_is_clipped_to_the_frame_and_has_a_bar_to_its_scale():
    axes = drawn(rows=(20, 120), columns=(-7.5, 99.5))
    assert (axes.get_xlim(), axes.get_ylim()) == ((0, 1000), pytest.approx((500, 100)))
    (bar,) = axes.artists
    assert (bar.txt_label.get_text(), bar.size_bar.get_children()[0].get_width()) == ("200 µm", 200)


@pytest.mark.parametrize("crop", [{"rows": (300, 400)}, {"columns": (90, 10)}, {"rows": (0, np.nan)}, {"rows": 5}])
def test_a_crop_with_nothing_in_it_is_refused(crop):
    with pytest.raises(InputError, match="within the frame"):
        drawn(**crop)


def test_only_the_calipers_in_view_are_drawn():
    (label,) = drawn(calipers=[depth_of("here"), depth_of("elsewhere", frame=1)]).texts
    assert (label.get_text(), label.xy) == ("here: 100 µm", pytest.approx((2000, 850)))
    assert not drawn(calipers=[depth_of("here")], columns=(0, 100)).texts


def test_files_are_fit_for_print_and_keep_names_as_text():
    png, svg, pdf = (figure_file(SCAN, LAYERS, 0, kind, calipers=[depth_of("$a^$")]) for kind in ("png", "svg", "pdf"))
    picture = Image.open(io.BytesIO(png))
    assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.1)
    assert picture.width / 300 * 25.4 == pytest.approx(180, abs=0.5)
    assert ">$a^$: 100 µm</text>" in svg.decode()
    assert pdf.startswith(b"%PDF")
    with pytest.raises(InputError, match="use svg, pdf or png"):
        figure_file(SCAN, LAYERS, 0, "gif")
