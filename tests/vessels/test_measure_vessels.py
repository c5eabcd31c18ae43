from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import skinoct
from skinoct import Layers, Scan, Scanner, Skin, Vessels
from skinoct.vessels.cells import means_under
from skinoct.vessels.network import network_of

NOISES = ["gaussian", "lognormal", "correlated", "patchy", "striped", "flickering", "cut at zero", "specks", "none"]
SPACING_UM = (4.4, 4.4, 50)


def figures(made, flow=None, **options):
    return skinoct.measure_vessels(made.scan(flow), made.layers, **options).iloc[0]


@pytest.mark.parametrize("noise", NOISES)
def test_any_kind_of_noise_shows_its_vessels_and_no_others(tubes, noise):
    empty, made = figures(tubes(0, noise=noise)), tubes(0.2, noise=noise)
    assert empty.vessel_density < 0.01
    assert np.isnan(empty.plexus_depth_um)
    assert figures(made).vessel_density == pytest.approx(made.density, rel=0.15)


@pytest.mark.parametrize(
    "kind",
    [{"density": 0.05}, {"density": 0.4}, {"contrast": 2.5}, {"contrast": 40, "blur_px": 1.5}, {"grainy": True}],
    ids=str,
)
def test_density_and_plexus_depth_are_those_of_the_tubes(tubes, kind):
    made = tubes(**kind)
    found = figures(made)
    assert found.vessel_density == pytest.approx(made.density, rel=0.15)
    assert found.plexus_depth_um == pytest.approx(made.plexus_um, abs=20)
    assert found.plexus_under_dej_um == pytest.approx(made.plexus_um - 100, abs=20)


@pytest.mark.parametrize("pitch", [28, 36])
def test_skin_that_is_mostly_vessel_never_reads_as_if_it_had_few(pitch):
    rng, (depth, across) = np.random.default_rng(0), np.ogrid[:220, :504]
    vessel = np.hypot(depth - 110, across % pitch - pitch / 2) < 12
    flow = rng.gamma(9, 1.3, (6, 220, 504)) + 80 * vessel
    scan = Scan(rng.gamma(4, size=flow.shape) * (depth > 40), SPACING_UM, flow=flow)
    found = skinoct.measure_vessels(scan, Layers(np.full((6, 504), 40.0), np.full((6, 504), 63.0))).iloc[0]
    assert found.vessel_density == pytest.approx(vessel.any(axis=0).mean(), rel=0.15)


def test_frames_whose_flow_is_missing_are_left_out(tubes):
    made = tubes(0.2)
    flow = made.scan(None).flow.copy()
    flow[::3] = 0
    found, whole = figures(made, flow), figures(made)
    assert found.flow_motion_frames == len(flow[::3])
    assert found.superficial_flow == pytest.approx(whole.superficial_flow, rel=0.1)
    assert found.vessel_density == pytest.approx(whole.vessel_density, rel=0.15)


@pytest.mark.parametrize("density", [0, 0.4])
def test_the_simulators_vessels_are_found_through_speckle_tails_and_motion(density):
    scanner = Scanner((20, 260, 220), surface_um=250, moved_share=0.1)
    sample = skinoct.simulate(3, Skin(vessels=Vessels(density)), scanner)
    found = skinoct.measure_vessels(sample.scan, sample.layers).iloc[0]
    assert found.vessel_density == pytest.approx(sample.vessels.density, rel=0.15, abs=0.01)
    assert found.plexus_depth_um == pytest.approx(sample.vessels.plexus_depth_um, abs=20, nan_ok=True)
    assert found.flow_motion_frames == len(sample.vessels.moved) == 2


@pytest.mark.parametrize(("signal_db", "status"), [(16, "flagged"), (9, "not_measurable")])
def test_flow_that_fades_early_is_flagged_or_declined(signal_db, status):
    sample = skinoct.simulate(3, Skin(vessels=Vessels()), Scanner((6, 260, 220), surface_um=250, signal_db=signal_db))
    found = skinoct.measure_vessels(sample.scan, Layers(*sample.geometry[::2])).iloc[0]
    assert (found.flow_status, "shallow" in found.flow_flags) == (status, True)


@pytest.mark.parametrize("diameter_um", [100, 160])
def test_diameters_that_the_frames_resolve(tubes, diameter_um):
    found = figures(tubes(0.15, shape=(30, 190, 300), diameter_um=(diameter_um, diameter_um)))
    assert found.vessel_diameter_um == pytest.approx(diameter_um, rel=0.15)


def test_vessels_that_the_frames_do_not_resolve_have_no_diameter(tubes):
    assert np.isnan(figures(tubes(diameter_um=(15, 30))).vessel_diameter_um)


@pytest.mark.parametrize("angle_deg", [0, 20, 45, 70, 90])
def test_parallel_bands_have_their_length_and_width_in_any_direction(angle_deg):
    y, x = np.mgrid[:60, :340] * np.array([50, 8.8])[:, None, None]
    aside = y * np.cos(np.radians(angle_deg)) + x * np.sin(np.radians(angle_deg))
    network = network_of((aside + 270) % 600 < 150, np.ones(x.shape), (50, 8.8))
    assert network.diameter_um == pytest.approx(150, rel=0.15)
    assert network.length_per_mm == pytest.approx(1000 / 600, rel=0.15)


def test_motion_tilt_and_gain_leave_the_density_alone(tubes):
    shape, angle_deg = (20, 230, 220), (40, 140)
    made = tubes(shape=shape, angle_deg=angle_deg)
    moved = made.flow.copy()
    moved[[4, 13]] += 6
    others = [
        figures(made, moved),
        figures(tubes(shape=shape, angle_deg=angle_deg, tilt_deg=10)),
        figures(replace(made, structure=(0.7 * made.structure).astype(np.uint8))),
        figures(made, 37 * made.flow + 5),
    ]
    assert [each.flow_motion_frames for each in others] == [2, 0, 0, 0]
    assert [each.vessel_density for each in others] == pytest.approx([figures(made).vessel_density] * 4, rel=0.05)


def test_a_scan_that_moved_throughout_gives_no_vessels(usual):
    moved = usual.flow.copy()
    moved[5:] += 6
    found = figures(usual, moved)
    assert (found.flow_status, np.isnan(found.vessel_density)) == ("not_measurable", True)
    assert skinoct.depth_profile(usual.scan(moved), usual.layers)["flow"].isna().all()


def test_a_thinner_epidermis_moves_the_plexus_from_the_surface_only(tubes, usual):
    before, after = figures(usual), figures(tubes(epidermis_um=70))
    assert after.plexus_under_dej_um == pytest.approx(before.plexus_under_dej_um, abs=10)
    assert after.plexus_depth_um == pytest.approx(before.plexus_depth_um - 30, abs=10)


def test_tails_add_nothing_to_the_deep_slab(tubes):
    shallow = {"under_dej_um": (100, 150), "contrast": 20}
    bare, tailed = figures(tubes(tail=0, **shallow)), tubes(tail=0.26, **shallow)
    assert tailed.flow[:, 110:150].mean() > bare.deep_flow + 0.5
    assert figures(tailed).deep_flow == pytest.approx(bare.deep_flow, abs=0.1)
    profile = skinoct.depth_profile(tailed.scan(), tailed.layers).set_index("depth_um")
    assert profile.loc[250:500, "vessel_density_from_dej"].max() < 0.005


def test_mean_flow_is_the_plain_mean_of_its_slab(tubes):
    made = tubes(tail=0, under_dej_um=(60, 180))
    under_um = (np.arange(190)[:, None] + 0.5 - made.layers.dej[:, None]) * 4.4
    assert figures(made).superficial_flow == pytest.approx(made.flow[(under_um > 0) & (under_um < 250)].mean(), 0.01)


def test_a_stated_threshold_decides_and_is_recorded(usual):
    middling, high = figures(usual, flow_threshold=9), figures(usual, flow_threshold=20)
    assert (middling.flow_threshold, middling.flow_threshold_source) == (9, "user")
    assert (middling.vessel_density, high.vessel_density) == pytest.approx((usual.density, 0), rel=0.15)
    assert high.superficial_flow == middling.superficial_flow


def test_the_threshold_comes_from_the_noise_and_not_from_the_contrast(tubes):
    kinds = ({"density": 0}, {"density": 0.4}, {"contrast": 40})
    thresholds = [figures(tubes(**kind)).flow_threshold - 5 for kind in kinds]
    assert thresholds == pytest.approx([thresholds[0]] * 3, rel=0.2)


def test_what_cannot_be_placed_is_declined(usual):
    surface, nowhere = usual.layers.surface, np.full_like(usual.layers.dej, np.nan)
    no_dej = skinoct.measure_vessels(usual.scan(), Layers(surface, nowhere)).iloc[0]
    assert no_dej.plexus_depth_um == pytest.approx(usual.plexus_um, abs=20)
    others = [
        (Scan(usual.structure, flow=usual.flow), usual.layers),
        (usual.scan(), Layers(nowhere, nowhere)),
        (usual.scan()[:, :100], usual.layers),
        (usual.scan(np.full_like(usual.flow, np.nan)), usual.layers),
    ]
    for found in (no_dej, *(skinoct.measure_vessels(*each).iloc[0] for each in others)):
        assert (found.flow_status, np.isnan(found.vessel_density)) == ("not_measurable", True)


def test_bad_input_says_what_is_wrong(usual):
    with pytest.raises(skinoct.InputError, match="no flow"):
        skinoct.measure_vessels(Scan(usual.structure), usual.layers)
    with pytest.raises(skinoct.InputError, match="one shape"):
        usual.scan(usual.flow[1:])
    with pytest.raises(skinoct.InputError, match="threshold"):
        figures(usual, flow_threshold=np.nan)
    with pytest.raises(skinoct.InputError, match="in µm"):
        skinoct.measure(usual.scan(), usual.layers, level_at_um=0.3)


def test_measure_has_the_same_figures_and_the_same_structure(usual):
    with_flow, alone = skinoct.summarise(usual.scan(), usual.layers), figures(usual)
    without = skinoct.summarise(Scan(usual.structure, SPACING_UM), usual.layers)
    pd.testing.assert_frame_equal(with_flow[without.columns], without)
    pd.testing.assert_series_equal(with_flow.iloc[0][alone.index], alone)
    by_frame = usual.inside.any(axis=1).mean(axis=1)
    assert skinoct.measure(usual.scan(), usual.layers)["vessel_density"].tolist() == pytest.approx(by_frame, abs=0.05)


def test_cells_are_the_means_of_a_finely_cut_column():
    rng = np.random.default_rng(0)
    image, line = rng.random((40, 7), np.float32), rng.integers(20, 100, 7) / 10
    fine = np.repeat(image, 10, axis=0)
    slow = [[fine[round(10 * top) + 24 * k - 12 :][:24, x].mean() for x, top in enumerate(line)] for k in range(9)]
    np.testing.assert_allclose(means_under(image, line, 2.4, 9), slow, rtol=1e-5)


@pytest.mark.parametrize(("intensity", "tilt"), [("db", 0), ("linear", 10)])
def test_the_level_at_a_depth_is_that_of_an_even_slab_and_needs_no_dej(slab, intensity, tilt):
    scan, layers = slab(3, tilt, intensity)
    layers = Layers(layers.surface, np.full_like(layers.dej, np.nan))
    wanted = 10 * np.log10(1 + 1000 * np.exp(-2 * 3 * 0.3)) + (35 if intensity == "db" else 0)
    profile = skinoct.depth_profile(scan, layers).set_index("depth_um")
    assert profile.loc[300, "level"] == pytest.approx(wanted, abs=0.4)
    assert skinoct.summarise(scan, layers, level_at_um=300)["level_db"][0] == profile.loc[300, "level"]
    assert profile["level_from_dej"].isna().all()


def test_a_profile_is_in_tissue_depth_or_else_in_rows():
    ramp, layers = np.tile(np.arange(400.0)[:, None], 50), Layers([10.5] * 50, [30.5] * 50)
    optical = skinoct.depth_profile(Scan(ramp, (7, 5), depth="optical"), layers).set_index("depth_um")
    assert optical.loc[300, ["level", "level_from_dej"]].tolist() == pytest.approx([70, 90])
    unscaled = skinoct.depth_profile(Scan(ramp), layers)
    assert unscaled["depth_um"].isna().all()
    np.testing.assert_allclose(unscaled["level"], 10 + unscaled["depth_px"], atol=0.1)
