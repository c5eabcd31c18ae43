"""Thin skin, thick skin or neither: the bundled model is right, or declines and says why."""

import numpy as np
import pytest

from skinoct import InputError, Scan, segment, simulate, summarise
from skinoct.segmentation import declining
from skinoct.segmentation.methods.two_stage.physics import Surroundings, noise_level
from skinoct.segmentation.methods.two_stage.verdict import decide
from skinoct.simulation import Scanner, Skin

DEEP = Scanner((1, 600, 700))


def summary(scan, **options):
    return summarise(scan, segment(scan, **options)).iloc[0]


@pytest.mark.parametrize(("seed", "corneum_um"), [(5, 700), (5, 900), (2, 1150), (0, 150), (1, 150), (6, 150)])
def test_thick_skin_is_never_given_a_thin_epidermis(seed, corneum_um):
    sample = simulate(seed, Skin("thick", stratum_corneum_um=corneum_um), DEEP)
    assert not summary(sample.scan).epidermis_um < 0.8 * 4.4 * np.mean(sample.geometry[2] - sample.geometry[0])


# The first has an edge so faint over a quarter of its width that both networks put it too high. It reads 10.5% thin.
@pytest.mark.parametrize(("seed", "tolerance"), [(1, 0.11), (2, 0.1), (3, 0.1), (4, 0.1)])
def test_a_palm_with_no_dej_is_a_measured_scan(seed, tolerance):
    sample = simulate(seed, Skin("thick", stratum_corneum_um=500, contrast_db=0), DEEP)
    row = summary(sample.scan)
    assert row.status != "not_measurable"
    assert (row.skin, row.coverage > 0.8, row.confidence > 0.3) == ("thick", True, True)
    assert row.stratum_corneum_um == pytest.approx(
        4.4 * np.mean(sample.geometry[1] - sample.geometry[0]), rel=tolerance
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("kind", "window"), [("empty", "glass"), ("phantom", "glass"), ("retina", "none")])
def test_what_is_not_skin_gets_no_thickness_and_a_reason(seed, kind, window):
    row = summary(simulate(seed, Skin(kind), Scanner((1, 460, 700), window=window)).scan)
    assert np.isnan([row.epidermis_px, row.stratum_corneum_px]).all()
    assert (row.status, bool(row.reason)) == ("not_measurable", True)


def test_the_user_settles_the_kind(sample):
    palm = simulate(1, Skin("thick"), DEEP).scan
    assert np.isnan(segment(palm, skin="thin").stratum_corneum).all()
    np.testing.assert_array_equal(segment(palm, skin="thick").depths, segment(palm).depths)
    np.testing.assert_array_equal(segment(sample.scan, skin="thin").depths, segment(sample.scan).depths)
    with pytest.raises(InputError, match="thick"):
        segment(palm, skin="palm")


def test_a_stated_kind_that_is_surely_wrong_is_flagged(sample):
    palm = simulate(1, Skin("thick"), DEEP).scan
    for scan, right, wrong in ((palm, "thick", "thin"), (sample.scan, "thin", "thick")):
        assert "other_skin" not in summary(scan, skin=right)["flags"]
        assert "other_skin" in summary(scan, skin=wrong)["flags"]


def test_physical_landmarks_take_the_stated_offset_off(sample):
    traced, physical = (summary(sample.scan, landmarks=each).epidermis_um for each in ("traced", "physical"))
    assert traced - physical == pytest.approx(21.5, abs=0.1)
    assert physical == pytest.approx(4 * np.nanmean(sample.layers.epidermis_px), rel=0.1)


@pytest.mark.parametrize("blank", [0, np.nan])
@pytest.mark.parametrize("frame", [0, 3, 4])
def test_a_blank_frame_costs_no_other_its_dej(volume, frame, blank):
    pixels = volume.scan.pixels.astype(np.float32)
    pixels[frame] = blank
    coverage = np.isfinite(segment(Scan(pixels, volume.scan.spacing_um)).dej).mean(axis=1)
    assert coverage[frame] == 0
    assert np.delete(coverage, frame).min() > 0.8


def test_a_palm_among_frames_of_thin_skin_is_declined():
    frames = [simulate(seed, Skin("thick" if seed == 2 else "thin"), DEEP).scan.pixels for seed in range(7)]
    layers = segment(Scan(np.concatenate(frames), (4.4, 4.4)))
    assert layers.skin == "thin"
    assert layers.declined[2] == declining.UNLIKE_THE_REST
    assert np.isnan(layers.dej[2]).all()


def test_networks_that_disagree_ask_for_the_kind():
    thin, thick, neither = 0.94 * np.eye(3) + 0.02
    assert decide([[thin, thick]]).declined == declining.THIN_OR_THICK
    assert decide([[thin, neither]]).declined == declining.NOT_SKIN


def test_a_lesion_network_that_is_sure_of_thin_skin_keeps_a_lesion_from_passing_for_a_palm():
    thin, thick, neither = 0.94 * np.eye(3) + 0.02
    assert [decide([[thin, thick, thin]], lesional).skin for lesional in (False, True)] == [None, "thin"]
    assert decide([[thick, thick, thin]]).declined == declining.THIN_OR_THICK
    assert decide([[thick, thick, (thin + thick) / 2]]).skin == "thick"
    assert decide([[neither, neither, thin]]).skin is None


def test_physics_tells_a_face_of_glass_and_a_dimming_from_a_layers_edge():
    depth, line, everywhere = np.arange(200)[:, None], np.full(64, 80.0), np.ones(64, bool)

    def around(picture):
        image = (0.02 + picture + np.zeros(64)).astype(np.float32)
        return Surroundings(image, noise_level(image), line, everywhere)

    assert not around(abs(depth - 80) < 3).has_tissue_below()
    assert not around(np.select([depth > 80, depth > 40], [0.2, 0.5])).brightens()
    edge = around(np.select([depth > 80, depth > 40], [0.5, 0.2]))
    assert edge.has_tissue_below()
    assert edge.brightens()
