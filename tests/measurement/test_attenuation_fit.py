import numpy as np
import pytest
from scipy.optimize import curve_fit

import skinoct
from skinoct.measurement.attenuation_fit import fit_decay
from skinoct.measurement.phantom import focus_from_phantom

APPARENT = "apparent_attenuation_per_mm"


@pytest.mark.parametrize("intensity", ["db", "linear"])
@pytest.mark.parametrize("tilt", [0, 10])
@pytest.mark.parametrize("per_mm", [1, 2, 4, 8])
def test_a_speckled_slab_gives_its_attenuation(slab, per_mm, tilt, intensity):
    scan, layers = slab(per_mm, tilt, intensity, size=(480, 1300), signal_db=36)
    inside = (0, int(layers.surface[0, 500]) + 12, 300, 200, 200)
    with_air = (0, int(layers.surface[0, 300]) - 20, 300, 240, 200)
    assert list(skinoct.extract_features(scan, [inside, with_air])[APPARENT]) == pytest.approx([per_mm] * 2, rel=0.05)
    row = skinoct.summarise(scan, layers).iloc[0]
    assert row[f"dermis_{APPARENT}"] == pytest.approx(per_mm, rel=0.05)
    # Its epidermis has only 39 rows to fit, so at 1 /mm speckle alone moves it by 3%.
    assert row[f"epidermis_{APPARENT}"] == pytest.approx(per_mm, rel=0.05, abs=0.1)


def test_a_weak_signal_is_not_flattened_by_the_noise_floor(slab):
    scan, _ = slab(2, signal_db=10)
    assert skinoct.extract_features(scan, [(0, 55, 0, 340, 600)])[APPARENT][0] == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("per_mm", [0.5, 2, 8])
def test_a_frame_with_no_air_is_fitted_too(slab, per_mm):
    scan, _ = slab(per_mm)
    cropped = skinoct.Scan(scan.pixels[:, 55:], (4, 5), intensity="db")
    assert skinoct.extract_features(cropped, [(0, 0, 0, 300, 600)])[APPARENT][0] == pytest.approx(per_mm, rel=0.05)


def test_noise_alone_has_no_attenuation(slab):
    scan, _ = slab(8)
    assert np.isnan(skinoct.extract_features(scan, [(0, 300, 0, 100, 200), (0, 0, 0, 30, 200)])[APPARENT]).all()


def test_optical_depth_raises_the_coefficient_by_the_index(slab):
    scan, layers = slab(3, depth="optical", refractive_index=1.35)
    assert skinoct.summarise(scan, layers)[f"dermis_{APPARENT}"][0] == pytest.approx(3 * 1.35, rel=0.03)


@pytest.mark.parametrize("intensity", ["display", None])
def test_grey_values_give_a_slope_that_is_not_called_attenuation(slab, intensity):
    scan, layers = slab(2, intensity=intensity, signal_db=40)
    for table in (skinoct.measure(scan, layers), skinoct.extract_features(scan, [(0, 55, 0, 150, 600)])):
        assert not [name for name in table if "attenuation" in name]
        assert table.filter(like="grey_slope_per_mm").iloc[0, -1] == pytest.approx(2.5 * 8.686 * 2, rel=0.05)


def test_without_a_spacing_nothing_is_per_mm(slab):
    scan, layers = slab(2)
    table = skinoct.measure(skinoct.Scan(scan.pixels, intensity="db"), layers)
    assert table["dermis_apparent_attenuation_per_px"][0] == pytest.approx(2 * 0.004, rel=0.05)
    assert not [name for name in table if "per_mm" in name]


def test_brightness_is_the_layers_mean_signal(slab):
    scan, layers = slab(0, signal_db=20)
    row = skinoct.measure(scan, layers).iloc[0]
    assert [row["epidermis_brightness_db"], row["dermis_brightness_db"]] == pytest.approx([55, 55], abs=0.1)


def test_a_known_focus_is_corrected_and_a_phantom_gives_it(slab):
    lens = (500, 250, 1.5)
    scan, layers = slab(3, focus=lens)
    assert skinoct.summarise(scan, layers)[f"dermis_{APPARENT}"][0] > 3.4
    found = focus_from_phantom(*slab(0.5, 3, focus=lens, seed=1), per_mm=0.5)
    assert [found.depth_um, found.rayleigh_um] == pytest.approx(lens[:2], rel=0.05)
    for focus in (skinoct.Focus(*lens), found):
        known = skinoct.Scan(scan.pixels, (4, 5), intensity="db", focus=focus)
        assert skinoct.summarise(known, layers)["dermis_attenuation_per_mm"][0] == pytest.approx(3, rel=0.05)
        assert np.nanmean(skinoct.attenuation_map(known).values[0, 60:120]) == pytest.approx(3, rel=0.07)


@pytest.mark.parametrize("seed", range(5))
def test_the_fit_is_minpacks_levenberg_marquardt(seed):
    z, noise = np.arange(80), np.full(80, 0.5)
    signal = 300 * np.exp(-0.04 * z) * np.random.default_rng(seed).gamma(6, 1 / 6, 80)
    first = np.exp(np.polyval(np.polyfit(z, np.log(signal), 1), z))
    (_, fall), _ = curve_fit(lambda z, a, b: a * np.exp(-b * z), z, signal, (300, 0.04), first + noise, method="lm")
    assert fit_decay(signal, noise)[1] == pytest.approx(fall, rel=1e-5)


def holed(pixels, value):
    return np.where(np.random.default_rng(1).random(pixels.shape) < 0.01, value, pixels)


def padded(pixels, part):
    pixels[0][part] = 0
    return pixels


SPOILED = {
    "scattered zeros": ("linear", lambda light: holed(light, 0)),
    "scattered NaN": ("db", lambda light: holed(10 * np.log10(light), np.nan)),
    "whole numbers": ("linear", lambda light: (3 * light).round().astype(np.uint32)),
    "background subtracted": ("linear", lambda light: light - 1),
    "padded above": ("db", lambda light: padded(10 * np.log10(light) + 50, np.s_[:15])),
    "padded below": ("db", lambda light: padded(10 * np.log10(light) + 50, np.s_[-20:])),
    "padded beside": ("linear", lambda light: padded(light.copy(), np.s_[:, :100])),
}


@pytest.mark.parametrize("name", SPOILED)
def test_gaps_rounding_and_padding_move_neither_the_fit_nor_the_levels(slab, name):
    (intensity, spoil), (clean, _) = SPOILED[name], slab(2, intensity="linear", signal_db=20)
    scans = clean, skinoct.Scan(spoil(clean.pixels), (4, 5), intensity=intensity)
    before, after = (skinoct.extract_features(scan, [(0, 55, 200, 320, 300), (0, 55, 200, 60, 300)]) for scan in scans)
    assert after[APPARENT][0] == pytest.approx(2, rel=0.05)
    assert after["glrlm_hgre_0"][1] == pytest.approx(before["glrlm_hgre_0"][1], rel=0.12)


@pytest.mark.parametrize("floor", [0, 1])
@pytest.mark.parametrize("air_rows", [0, 20])
def test_the_fit_and_the_map_agree_where_little_of_the_frame_is_noise(floor, air_rows):
    under_um = 4.0 * (np.arange(400)[:, None] - air_rows)
    light = (
        (under_um >= 0) * 1000 * np.exp(-2 * under_um / 1000) * np.random.default_rng(0).exponential(size=(400, 600))
    )
    scan = skinoct.Scan(light + floor, (4, 5), intensity="linear")
    assert skinoct.extract_features(scan, [(0, 30, 0, 300, 600)])[APPARENT][0] == pytest.approx(1, rel=0.05)
    assert np.nanmean(skinoct.attenuation_map(scan).values[0, 40:200]) == pytest.approx(1, rel=0.05)
