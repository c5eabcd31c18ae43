from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skinoct import InputError, simulate
from skinoct.simulation import Scanner, Skin
from skinoct.simulation.detector import speckled
from skinoct.simulation.population import random_scanner, random_skin

SMALL = Scanner((1, 280, 500), (4.0, 5.0, 45.0), surface_um=300)


def profile_under(sample, boundary, offsets):
    rows = boundary[0].astype(int) + np.array(offsets)[:, None]
    return sample.scan.pixels[0][rows, np.arange(rows.shape[1])].mean(axis=1)


def test_the_seed_decides_everything():
    first, again, other = (simulate(seed, scanner=SMALL).scan.pixels for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("per_mm", [1.0, 3.0, 6.0])
def test_intensity_falls_as_exp_of_minus_two_mu_z(per_mm):
    scanner = replace(SMALL, intensity="linear", signal_db=60)
    sample = simulate(0, Skin(dermis_per_mm=per_mm, plain=True), scanner)
    offsets = np.arange(8, 110)
    slope = np.polyfit(offsets * 4e-3, np.log(profile_under(sample, sample.layers.dej, offsets)), 1)[0]
    assert -slope / 2 == pytest.approx(per_mm, rel=0.03)


def test_the_step_in_brightness_is_at_the_true_dej():
    skin = Skin(living_epidermis_um=200, epidermis_per_mm=0, dermis_per_mm=0, contrast_db=6, plain=True)
    sample = simulate(0, skin, replace(SMALL, intensity="db", looks=4))
    level = profile_under(sample, sample.layers.dej, range(-8, 9))
    assert level[-4:].mean() - level[:4].mean() == pytest.approx(6, abs=0.3)
    assert level[7] < (level[0] + level[-1]) / 2 < level[9]


@pytest.mark.parametrize("looks", [1, 4])
def test_speckle_has_the_mean_and_contrast_of_theory(looks):
    intensity = speckled(np.full((400, 400), 99, np.float32), Scanner(looks=looks), np.random.default_rng(0))
    assert intensity.mean() == pytest.approx(100, rel=0.02)
    assert intensity.std() / intensity.mean() == pytest.approx(looks**-0.5, rel=0.03)


def test_a_volume_is_one_piece_of_skin():
    surface = simulate(1, scanner=replace(SMALL, shape=(30, 280, 200), spacing_um=(4, 15, 10))).geometry[0]
    assert 0 < np.abs(surface[1] - surface[0]).mean() < 0.3 * np.abs(surface[-1] - surface[0]).mean()


@pytest.mark.parametrize(
    ("kind", "exists"), [("thin", [True, False, True]), ("thick", [True] * 3), ("phantom", [True, False, False])]
)
def test_each_kind_has_its_own_boundaries(kind, exists):
    layers = simulate(0, Skin(kind, plain=True), SMALL).layers
    assert [np.isfinite(depths).any() for depths in layers.boundaries.values()] == exists


@given(st.integers(0, 2**32))
def test_every_drawn_sample_has_ordered_boundaries_and_usable_pixels(seed):
    rng = np.random.default_rng(seed)
    scanner = random_scanner(rng, 700, 600)
    sample = simulate(seed, random_skin(rng), scanner)
    assert (np.diff(sample.geometry, axis=0) >= 0).all()
    assert sample.scan.pixels.shape == scanner.shape
    assert scanner.no_data or np.isfinite(sample.scan.pixels).all()


@pytest.mark.parametrize("shape", [(0, 100, 100), (1, 2, 100), (1, 10**5, 10**5), (10**6, 460, 1355)])
def test_an_impossible_size_is_refused(shape):
    with pytest.raises(InputError):
        Scanner(shape)
