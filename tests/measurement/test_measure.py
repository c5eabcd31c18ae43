from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from skinoct import InputError, Layers, Scan, measure, simulate, summarise
from skinoct.simulation import Scanner, Skin

SPACING = DZ, DX, DY = (4.0, 5.0, 45.0)
X = np.arange(1200) * DX
Y = np.arange(60)[:, None] * DY


def whole(surface_um, thickness_um=100.0, spacing=SPACING, **calibration):
    surface = np.atleast_2d(200 + surface_um / DZ)
    scan = Scan(np.broadcast_to(0, (len(surface), 600, surface.shape[1])), spacing, **calibration)
    return summarise(scan, Layers(surface, surface + thickness_um / DZ)).iloc[0]


def wave(amplitude_um, period_um, along=X):
    return amplitude_um * np.sin(2 * np.pi * along / period_um)


@given(arrays(float, (2, 30), elements=st.floats(1, 99) | st.just(np.nan)))
def test_thickness_statistics_equal_numpys(thickness):
    thickness[:, :2] = 5, 7
    scan, layers = Scan(np.zeros((2, 120, 30)), SPACING), Layers(np.zeros((2, 30)), thickness)
    rows = [*measure(scan, layers).itertuples(), *summarise(scan, layers).itertuples()]
    for row, values in zip(rows, [*thickness, thickness], strict=True):
        known = DZ * values[np.isfinite(values)]
        found = row.epidermis_um, row.epidermis_sd_um, row.epidermis_median_um, row.epidermis_p95_um, row.coverage
        expected = known.mean(), known.std(ddof=1), np.median(known), np.percentile(known, 95), known.size / values.size
        assert found == pytest.approx(expected)


@pytest.mark.parametrize(("depth", "tissue", "air"), [("as_stated", 1, 1), ("optical", 1 / 1.4, 1), ("tissue", 1, 1.4)])
def test_the_refractive_index_is_applied_once_and_only_where_it_belongs(depth, tissue, air):
    row = whole(wave(10, 300), depth=depth)
    assert (row.epidermis_um, row.epidermis_px) == pytest.approx((100 * tissue, 25))
    assert row.rq_um == pytest.approx(air * 10 / 2**0.5, rel=0.01)
    assert row.depth_basis == depth


def test_a_flat_dej_under_a_wavy_surface_has_no_undulation():
    surface_um = wave(10, 300)
    assert whole(surface_um, 1.4 * (100 - surface_um), depth="optical").dej_undulation_um < 1e-6


def test_without_a_spacing_there_are_only_pixels():
    row = whole(wave(10, 300), spacing=None)
    assert row.filter(like="_um").isna().all()
    assert (row.epidermis_px, row.status) == (25, "flagged")
    assert "assumed_scale" in row["flags"]


@pytest.mark.parametrize("period_um", [100, 300, 600])
def test_roughness_of_a_sine_on_a_tilted_dome(period_um):
    row = whole(wave(10, period_um) + 0.05 * X + 2e-5 * (X - 3000) ** 2)
    assert (row.ra_um, row.rq_um, row.rz_um) == pytest.approx((20 / np.pi, 10 / 2**0.5, 20), rel=0.04)


def test_smooth_tilted_skin_has_no_roughness_even_with_a_gap():
    surface_um = np.tan(np.radians(2)) * X + 0.02 * Y
    surface_um[:, 300:450] = np.nan
    row = whole(surface_um)
    assert max(row.ra_um, row.rz_um, row.sa_um) < 1e-6


def test_half_of_a_wave_at_the_cut_off_counts_as_roughness():
    assert whole(wave(10, 2500, np.arange(20_000) * DX)).rq_um == pytest.approx(5 / 2**0.5, rel=0.02)


def test_undulation_of_a_sine():
    row = whole(0 * X, 100 + wave(20, 400))
    slope = np.gradient(wave(20, 400), DX)
    assert row.dej_undulation_um == pytest.approx(20 / 2**0.5, rel=0.02)
    assert row.dej_length_ratio == pytest.approx(np.hypot(1, slope).mean(), rel=0.002)


def test_areal_roughness_sees_ridges_that_run_along_the_frames():
    row = whole(wave(10, 450, Y) + 0 * X)
    assert (row.sa_um, row.sq_um, row.ra_um) == pytest.approx((20 / np.pi, 10 / 2**0.5, 0), rel=0.06, abs=1e-6)


def test_motion_is_flagged_and_adds_nothing_to_areal_roughness():
    row = whole(wave(10, 300) + np.random.default_rng(0).normal(0, 30, Y.shape))
    assert row.sq_um == pytest.approx(10 / 2**0.5, rel=0.02)
    assert "motion" in row["flags"]


def test_a_b_scan_has_no_areal_roughness():
    assert np.isnan(whole(wave(10, 300)).sa_um)


def test_layers_of_another_scan_are_refused():
    with pytest.raises(InputError, match="layers"):
        measure(Scan(np.zeros((9, 9))), Layers([1.0], [2.0]))


CLEAN = Scanner((1, 300, 600), SPACING)


def flags_of(scan, layers):
    return set(measure(scan, layers)["flags"][0].split())


def test_a_clean_scan_is_ok():
    sample = simulate(0, Skin(plain=True), CLEAN)
    assert measure(sample.scan, sample.layers).status[0] == "ok"


def test_low_signal_is_flagged():
    sample = simulate(0, Skin(plain=True), replace(CLEAN, signal_db=4))
    assert "low_signal" in flags_of(sample.scan, sample.layers)


def test_a_shadow_is_flagged():
    sample = simulate(0, Skin(plain=True), CLEAN)
    sample.scan.pixels[..., 200:300] //= 4
    assert flags_of(sample.scan, sample.layers) == {"shadow"}


def test_a_clipped_surface_is_flagged():
    sample = simulate(0, Skin(plain=True), CLEAN)
    top = int(np.percentile(sample.layers.surface, 20))
    surface = np.where(sample.layers.surface > top, sample.layers.surface - top, np.nan)
    layers = Layers(surface, surface + 25)
    assert "clipped_surface" in flags_of(Scan(sample.scan.pixels[:, top:], SPACING), layers)


@pytest.mark.parametrize(("degrees", "steep"), [(15, False), (25, True)])
def test_a_steep_surface_is_flagged(degrees, steep):
    assert ("steep" in whole(np.tan(np.radians(degrees)) * X[:400])["flags"]) == steep
