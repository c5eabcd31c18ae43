"""The bundled model on simulated scans and on things that are not skin."""

import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st

from skinoct import InputError, Scan, measure, segment, simulate
from skinoct.segmentation import declining
from skinoct.segmentation.methods.two_stage.neighbours import lateral_shift
from skinoct.segmentation.registry import BUILT_IN, load_model
from skinoct.simulation import Scanner, Skin

SCANNER = Scanner((1, 400, 800), (4.0, 5.0, 45.0))
LANDMARKS = load_model().bundle.landmarks


def error_um(sample, layers, boundary):
    error = (layers.boundaries[boundary] - sample.layers.boundaries[boundary]) * sample.scan.spacing_um[0]
    assert np.isfinite(error).sum() > 0.8 * np.isfinite(sample.layers.boundaries[boundary]).sum()
    return np.nanmedian(np.abs(error - getattr(LANDMARKS, f"{boundary}_um")))


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"intensity": "linear"},
        {"intensity": "db", "no_data": True},
        {"window": "glass"},
        {"window": "gel"},
        {"rim": True, "fixed_lines": True},
        {"shape": (1, 1200, 1500), "spacing_um": (1.0, 1.0, 45.0)},
        {"shape": (1, 160, 400), "spacing_um": (10.0, 10.0, 45.0), "speckle_um": (7.0, 7.0)},
    ],
    ids=str,
)
def test_thin_skin_from_any_scanner(change):
    sample = simulate(3, Skin(), replace(SCANNER, **change))
    layers = segment(Scan(sample.scan.pixels, sample.scan.spacing_um))
    assert error_um(sample, layers, "surface") < 4
    assert error_um(sample, layers, "dej") < 15
    assert np.isnan(layers.stratum_corneum).all()


@pytest.mark.parametrize("seed", range(4))
def test_the_lower_edge_of_a_thick_stratum_corneum_is_never_the_dej(seed):
    sample = simulate(seed, Skin("thick", 160, 320), SCANNER)
    layers = segment(sample.scan)
    assert error_um(sample, layers, "stratum_corneum") < 15
    assert not ((layers.dej - sample.layers.stratum_corneum) * 4 < 30).any()
    assert measure(sample.scan, layers).stratum_corneum_um[0] == pytest.approx(320, rel=0.25)


@pytest.mark.parametrize("seed", range(4))
def test_a_phantom_has_a_surface_and_nothing_else(seed):
    sample = simulate(seed, Skin("phantom"), SCANNER)
    layers = segment(sample.scan)
    assert error_um(sample, layers, "surface") < 4
    assert np.isnan([layers.dej, layers.stratum_corneum]).all()


def test_thickness_is_not_pulled_towards_a_usual_value():
    samples = [simulate(seed, Skin(living_epidermis_um=um), SCANNER) for seed, um in enumerate(range(50, 401, 10))]
    found = [(sample.layers, segment(sample.scan)) for sample in samples]
    # An epidermis of 340 µm can look just like a stratum corneum, and the kind is then asked for.
    assert [layers.declined[0] for _, layers in found if layers.declined[0]] in ([], [declining.THIN_OR_THICK])
    pairs = [[np.nanmean(layers.epidermis_px) for layers in pair] for pair in found if not pair[1].declined[0]]
    assert 0.95 <= np.polyfit(*np.transpose(pairs), 1)[0] <= 1.05


def test_a_black_span_is_not_drawn_through(sample):
    pixels = sample.scan.pixels.copy()
    pixels[..., 300:420] = pixels[:, :20, 300:420].repeat(15, axis=1)
    layers = segment(Scan(pixels, sample.scan.spacing_um))
    assert np.isnan(layers.dej[0, 330:390]).all()
    assert not layers.confidence["dej"][0, 330:390].any()
    assert np.isfinite(layers.dej[0, :250]).all()


@pytest.mark.parametrize("rows_of_air", [3, 6, 12])
def test_a_surface_close_to_the_top_of_the_frame_is_found(rows_of_air):
    sample = simulate(3, Skin(), SCANNER)
    tops = np.round(sample.geometry[0, 0]).astype(int) - rows_of_air
    pixels = np.take_along_axis(sample.scan.pixels[0], tops + np.arange(200)[:, None], axis=0)
    layers = segment(Scan(pixels, (4, 5)), landmarks="physical")
    assert np.mean(np.abs(layers.surface - rows_of_air) < 2) > 0.9
    assert np.nanmean(layers.epidermis_px) == pytest.approx(np.nanmean(sample.layers.epidermis_px), rel=0.1)


def test_a_mirrored_scan_gives_the_mirrored_boundaries(sample):
    mirrored = segment(Scan(sample.scan.pixels[..., ::-1], sample.scan.spacing_um))
    np.testing.assert_allclose(mirrored.dej[:, ::-1], segment(sample.scan).dej, atol=0.05)


def test_one_scan_described_in_air_or_in_tissue_gives_one_thickness(sample):
    scans = Scan(sample.scan.pixels, (4, 5), depth="optical"), Scan(sample.scan.pixels, (4 / 1.4, 5), depth="tissue")
    optical, tissue = (measure(scan, segment(scan)).epidermis_um[0] for scan in scans)
    assert optical == pytest.approx(tissue, rel=1e-4)


RNG = np.random.default_rng(0)
NOT_SKIN = {
    "black": np.zeros((460, 900), np.uint8),
    "grey": np.full((460, 900), 0.3),
    "nan": np.full((460, 900), np.nan),
    "uniform": RNG.integers(0, 256, (460, 900), np.uint8),
    "speckle": RNG.exponential(size=(460, 900)),
    "ramp": np.linspace(0, 1, 460)[:, None].repeat(900, axis=1),
    "pixel": np.ones((1, 1)),
    **{name: getattr(skimage.data, name)() for name in ("camera", "moon", "coins", "page", "grass", "brick")},
    **{name: getattr(skimage.data, name)()[..., 1] for name in ("astronaut", "coffee", "rocket", "chelsea")},
}


@pytest.mark.parametrize("name", NOT_SKIN)
def test_what_is_not_skin_is_not_measurable(name):
    for pixels in (NOT_SKIN[name], cv2.resize(NOT_SKIN[name], (1355, 460))):
        scan = Scan(pixels, (4.4, 4.4))
        row = measure(scan, segment(scan)).iloc[0]
        assert (row.status, bool(row.reason), np.isnan(row.epidermis_px)) == ("not_measurable", True, True)


@given(
    st.integers(1, 300), st.integers(1, 700), st.sampled_from(["u1", ">u2", "i4", "f2", "f8", "?"]), st.floats(1, 12)
)
def test_any_crop_gives_boundaries_inside_it_and_is_left_unchanged(sample, rows, columns, dtype, step):
    pixels = (sample.scan.pixels[0, :rows, :columns] >> 8).astype(dtype)
    pixels.flags.writeable = False
    scan = Scan(pixels, (step, 5))
    layers = segment(scan)
    for name, depths in layers.boundaries.items():
        assert depths.shape == (1, columns)
        assert not ((depths < 0) | (depths > rows)).any()
        assert ((layers.confidence[name] >= 0) & (layers.confidence[name] <= 1)).all()
    assert len(measure(scan, layers)) == 1


@pytest.mark.parametrize("kind", ["thin", "thick"])
def test_a_long_volumes_8_bit_networks_give_the_lines_of_the_precise_ones(kind):
    few = simulate(5, Skin(kind), Scanner((3, 400, 500))).scan
    scan = Scan(np.tile(few.pixels, (10, 1, 1)), few.spacing_um)
    precise = load_model(settings={"eight_bit": False})
    quick, slow = segment(scan), segment(scan, precise)
    assert quick.skin == slow.skin == kind
    assert np.mean(np.isnan(quick.depths) != np.isnan(slow.depths)) < 0.01
    assert 0 < np.nanmean(np.abs(quick.depths - slow.depths)) < 0.1
    np.testing.assert_array_equal(segment(few).depths, segment(few, precise).depths)


def test_neighbouring_frames_steady_a_moving_volume():
    sample = simulate(3, Skin(contrast_db=3), replace(SCANNER, shape=(8, 300, 700), motion_um=30))
    scans = sample.scan, Scan(sample.scan.pixels, (4, 5))
    together, apart = (segment(scan).dej - sample.layers.dej for scan in scans)
    assert np.nanmean(np.abs(np.diff(together, axis=0))) < 0.9 * np.nanmean(np.abs(np.diff(apart, axis=0)))


def test_unrelated_frames_share_nothing():
    frames = np.concatenate([simulate(um, Skin(living_epidermis_um=um), SCANNER).scan.pixels for um in (70, 200, 90)])
    together = segment(Scan(frames, SCANNER.spacing_um))
    np.testing.assert_allclose(together.dej[1], segment(Scan(frames[1], (4, 5))).dej[0], atol=0.05)


@pytest.mark.parametrize("shift", [-9, 0, 4])
def test_sideways_movement_is_found(shift):
    texture = RNG.random(200, np.float32)
    assert lateral_shift(texture, np.roll(texture, shift)) == shift


def test_a_spacing_in_millimetres_is_refused(sample):
    with pytest.raises(InputError, match="in µm"):
        segment(Scan(sample.scan.pixels, (0.004, 0.005)))


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("model.json", "{", "damaged"),
        ("band.onnx", "x", "damaged"),
        ("model.json", json.dumps({"format_version": 9}), "newer"),
    ],
)
def test_an_unusable_model_is_refused(tmp_path, sample, file, content, cause):
    folder = shutil.copytree(BUILT_IN / "bundled", tmp_path / "model")
    (folder / file).write_text(content)
    with pytest.raises(InputError, match=cause):
        segment(sample.scan, folder)
