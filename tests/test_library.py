"""The library as someone meets it in a notebook: with its public names, and the usual slips."""

import base64
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

import skinoct
from skinoct import InputError, Layers, Scan

PIXELS = np.random.default_rng(0).integers(1, 255, (4, 60, 80), np.uint8)
SCAN = Scan(PIXELS, (4.2, 5, 45), depth="optical")
LAYERS = Layers(np.full((4, 80), 10.0), 40 + np.arange(4)[:, None] + np.zeros(80), skin="thin")

SLIPS = {
    "segment an array": (lambda: skinoct.segment(PIXELS), r"skinoct\.Scan\(array"),
    "segment a path": (lambda: skinoct.segment("arm.png"), r"skinoct\.read\(path"),
    "layers as the model": (lambda: skinoct.segment(SCAN, LAYERS), "the path of a model"),
    "a bare anchor": (lambda: skinoct.segment(SCAN, anchors=skinoct.Anchor("dej", 1, 30)), "in a list"),
    "a tuple as an anchor": (lambda: skinoct.segment(SCAN, anchors=[("dej", 1, 30)]), r"skinoct\.Anchor"),
    "arguments swapped": (lambda: skinoct.measure(LAYERS, SCAN), "a Scan is needed"),
    "no layers": (lambda: skinoct.summarise(SCAN, None), r"skinoct\.segment"),
    "the layers of a crop": (lambda: skinoct.plot(SCAN[:, :, :40], LAYERS), r"\(4, 80\).*\(4, 40\)"),
    "despeckle an array": (lambda: skinoct.despeckle(PIXELS), "a Scan is needed"),
    "map an array": (lambda: skinoct.attenuation_map(PIXELS), "a Scan is needed"),
    "layers as ROIs": (lambda: skinoct.extract_features(SCAN, LAYERS), "layers="),
    "a frame of a scan": (lambda: skinoct.plot(SCAN, frame=4), "no frame 4"),
    "a frame of layers": (lambda: LAYERS.frame(4), "no frame 4"),
    "a path as pixels": (lambda: Scan("arm.png"), r"skinoct\.read"),
    "a scan as pixels": (lambda: Scan(SCAN), r"scan\.pixels"),
    "an array as a path": (lambda: skinoct.read(PIXELS), r"skinoct\.Scan"),
    "a focus in text": (lambda: Scan(PIXELS, focus="500,300"), r"skinoct\.Focus"),
    "an unused index": (lambda: Scan(PIXELS, (4, 5), refractive_index=1.35), "depth basis"),
    "a crop in numbers": (lambda: SCAN.crop(rows=(10, 50)), "slices"),
    "a crop upside down": (lambda: SCAN[:, ::-1], "probe"),
    "a table as a study": (lambda: skinoct.measure_study(pd.DataFrame({"file": ["a.png"]}), "out"), "as CSV"),
    "a table as results": (lambda: skinoct.export_study(pd.DataFrame(), "out"), "a results folder"),
    "a scan as labels": (lambda: skinoct.evaluate(SCAN), "labelled scans"),
    "a word as a skin": (lambda: skinoct.simulate(1, "thick"), r"Skin\(kind"),
    "a flat scanner": (lambda: skinoct.Scanner((260, 400)), r"\(frames, depth, width\)"),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_is_told_what_to_pass(slip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    call, advice = SLIPS[slip]
    with pytest.raises(InputError, match=advice):
        call()


def test_reading_refuses_an_index_that_would_go_unused(tmp_path):
    np.save(path := tmp_path / "arm.npy", PIXELS)
    with pytest.raises(InputError, match="depth basis"):
        skinoct.read(path, (4.2, 5), refractive_index=1.35)
    assert skinoct.read(path, (2.7, 5), refractive_index=1.35, depth="optical").calibration.tissue_step_um == 2


def test_a_flat_focus_can_be_given_as_the_word(slab):
    assert skinoct.summarise(*slab(2.0)).filter(regex="^dermis_apparent").size
    scan, layers = slab(2.0)
    flat = Scan(scan.pixels, scan.spacing_um, intensity="db", focus="flat")
    assert skinoct.summarise(flat, layers)["dermis_attenuation_per_mm"][0] == pytest.approx(2, rel=0.1)


def test_boundaries_cannot_be_passed_in_the_wrong_order():
    with pytest.raises(TypeError):
        Layers(*LAYERS.boundaries.values())
    np.testing.assert_array_equal(Layers(**LAYERS.boundaries).depths, LAYERS.depths)


def test_a_mask_with_two_labels_is_two_regions():
    mask = np.zeros(PIXELS.shape, int)
    mask[1, 10:30, 5:45], mask[1, 30:55, 5:45] = 1, 2
    features = skinoct.extract_features(SCAN, mask)
    assert list(features["class"]) == ["1", "2"]
    assert list(features["mean"]) == pytest.approx([PIXELS[mask == label].mean() for label in (1, 2)])


def test_masked_pixels_are_no_data():
    np.testing.assert_array_equal(np.isnan(Scan(np.ma.masked_less(PIXELS, 9)).pixels), PIXELS < 9)


def test_a_scan_as_an_array_is_its_pixels():
    assert np.shares_memory(np.asarray(SCAN), PIXELS)
    assert not np.shares_memory(np.array(SCAN), PIXELS)
    np.testing.assert_array_equal(np.asarray(SCAN, float), PIXELS)


def test_a_crop_keeps_its_calibration_and_so_its_measurements(slab):
    focus = skinoct.Focus(600, 300, 2)
    scan, layers = slab(2.0, focus=(600, 300, 2))
    scan = Scan(scan.pixels, scan.spacing_um, intensity="db", focus=focus)
    part = scan[:, 20:, ::2]
    assert part.spacing_um == (4, 10, 45)
    np.testing.assert_array_equal(part.pixels, scan.pixels[:, 20:, ::2])
    measured = skinoct.summarise(part, Layers(layers.surface[:, ::2] - 20, layers.dej[:, ::2] - 20))
    assert measured["epidermis_um"][0] == pytest.approx(200)
    assert measured["dermis_attenuation_per_mm"][0] == pytest.approx(2, rel=0.1)


def test_a_plot_has_the_frames_lines_at_their_depth_through_air_and_tissue():
    axes = Figure().subplots()
    assert skinoct.plot(SCAN, LAYERS, frame=2, ax=axes) is axes
    assert axes.images[0].get_extent() == pytest.approx([0, 400, 192, 0])
    depths_um = {line.get_label(): line.get_ydata().mean() for line in axes.lines}
    assert depths_um == pytest.approx({"Surface": 42, "DEJ": 138})
    assert axes.get_ylabel() == "Depth (µm)"
    assert skinoct.plot(Scan(PIXELS), ax=Figure().subplots()).get_ylabel() == "Depth (px)"


def test_layers_come_back_from_a_file_whole(tmp_path):
    layers = Layers(
        [[10.25, np.nan], [11, 12]],
        [[90.5, np.nan], [np.nan, np.nan]],
        stratum_corneum=[[60, np.nan], [np.nan, np.nan]],
        confidence={"dej": 0.25},
        landmarks="traced",
        offsets_um=(-9, 0, 12.5),
        skin="thick",
        declined=["", "no DEJ"],
    )
    layers.save(tmp_path / "arm.npz")
    np.testing.assert_equal(vars(Layers.load(tmp_path / "arm.npz")), vars(layers))


def test_another_kind_of_file_is_not_called_damaged_layers(tmp_path):
    np.save(tmp_path / "arm.npy", PIXELS)
    np.savez(tmp_path / "arm.npz", pixels=PIXELS)
    for path in tmp_path.iterdir():
        with pytest.raises(skinoct.ReadError, match="not a file of layers"):
            Layers.load(path)


def test_a_scan_and_its_layers_show_themselves_in_a_notebook():
    page = SCAN._repr_html_()
    assert "4 frames of 60 rows x 80 columns" in page
    picture = Image.open(io.BytesIO(base64.b64decode(re.search(r'base64,([^"]+)', page)[1])))
    assert picture.height / picture.width == pytest.approx(60 * 4.2 / 400, abs=0.01)
    assert "at row 41.5" in LAYERS._repr_html_()


@pytest.fixture(scope="module")
def results(small_scans, tmp_path_factory, edit):
    """Of two volumes. The first has a DEJ drawn at row 120 of frame 1, and its frame 2 excluded."""
    folder, (first, second) = tmp_path_factory.mktemp("library"), sorted(small_scans.iterdir())[:2]
    pd.DataFrame({"file": [first, second], "subject": ["<b>007", "8"]}).to_csv(folder / "log.csv", index=False)
    skinoct.measure_study(folder / "log.csv", folder / "results", depth="optical", refractive_index=1.25)
    edit(folder / "results", first.name, "draw", frame=1, points=[(0, 120), (400, 120)])
    edit(folder / "results", first.name, "exclude", frame=2, cause="motion")
    return skinoct.open_results(folder / "results")


def test_results_show_themselves_with_what_was_typed_as_text(results):
    page = results._repr_html_()
    assert f"{results.table['epidermis_um'][0]:.2f}" in page
    assert "&lt;b&gt;007" in page


@pytest.fixture
def viewer():
    """napari's model of a viewer, which needs no screen, with the reader as its manifest declares it."""
    components = pytest.importorskip("napari.components", reason="napari is not installed")
    from npe2 import PluginManager, PluginManifest

    plugins = PluginManager.instance()
    if "skinoct" not in plugins:
        plugins.register(PluginManifest.from_file(Path(skinoct.__file__).with_name("napari.yaml")))
    return components.ViewerModel()


def test_napari_opens_a_scan_at_its_scale_with_its_layers_as_labels(viewer, small_scans):
    scan = skinoct.read(path := small_scans / "AB_2026_s0.tif")
    image, labels = viewer.open(path, plugin="skinoct")
    assert list(image.scale) == list(labels.scale) == pytest.approx([45, 4, 5])
    np.testing.assert_array_equal(image.data, scan.pixels)
    np.testing.assert_array_equal(labels.data > 0, skinoct.segment(scan).epidermis_mask(200))
    assert type(labels).__name__ == "Labels"


def test_napari_opens_a_results_folder_as_it_was_reviewed(viewer, results):
    image, labels, *others = viewer.open(results.folder, plugin="skinoct")
    assert list(image.scale) == pytest.approx([45, 4 / 1.25, 5])
    assert np.flatnonzero(labels.data[1, :, 200])[-1] == 119
    assert not labels.data[2].any()
    assert [layer.visible for layer in (image, labels, *others)] == [True, True, False, False]
