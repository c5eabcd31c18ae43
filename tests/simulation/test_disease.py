"""Simulated diseases have the shape that was asked for, and their truth says where the DEJ shows."""

import json
import math
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skinoct import Disease, InputError, Layers, Scanner, Skin, simulate
from skinoct.simulation.population import random_diseased_sample
from skinoct.simulation.settings import DiseaseKind

SCANNER = Scanner((1, 300, 600), (4.0, 8.0, 45.0), surface_um=500, signal_db=45)
INSIDE, OUTSIDE = slice(280, 320), np.r_[:40, 560:600]


def diseased(seed, *disease, scanner=SCANNER, **options):
    return simulate(seed, Skin(diseases=(Disease(*disease, **options),)), scanner)


def epidermis_um(sample):
    return 4 * (sample.geometry[2] - sample.geometry[0])


@pytest.mark.parametrize("kind", get_args(DiseaseKind))
def test_the_skin_round_a_lesion_is_as_it_is_without_it(kind):
    healthy, sample = simulate(2, Skin(), SCANNER), diseased(2, kind, 1000)
    np.testing.assert_allclose(sample.geometry[..., OUTSIDE], healthy.geometry[..., OUTSIDE], atol=0.5)
    assert not np.array_equal(sample.scan.pixels[..., INSIDE], healthy.scan.pixels[..., INSIDE])


@pytest.mark.parametrize("added_um", [100, 600])
def test_a_plaque_adds_the_thickness_that_was_asked_for(added_um):
    added = [
        epidermis_um(diseased(seed, "plaque", 3000, added_um)) - epidermis_um(simulate(seed, Skin(), SCANNER))
        for seed in range(6)
    ]
    assert np.median(np.array(added)[..., INSIDE]) == pytest.approx(added_um, rel=0.15)


def test_ridges_have_the_period_that_was_asked_for():
    line = epidermis_um(diseased(1, "ridges", math.inf, 200, period_um=400))[0]
    assert np.abs(np.fft.rfft(line - line.mean())).argmax() == pytest.approx(600 * 8 / 400, abs=1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["blister", "crust", "erosion", "healing", "nodule", "fibrosis"])
def test_no_dej_shows_where_a_disease_has_taken_or_hidden_it(seed, kind):
    layers = diseased(seed, kind, 2000).layers
    assert np.isnan(layers.dej[0, INSIDE]).all()
    assert np.isfinite(layers.dej[0, OUTSIDE]).any()


def test_a_junction_that_nothing_marks_is_lit_but_does_not_show():
    sample = diseased(0, "fibrosis", 2000)
    assert np.isfinite(sample.lit.dej[0, INSIDE]).all()
    assert np.isnan(sample.layers.dej[0, INSIDE]).all()


def test_an_epidermis_too_thin_to_resolve_has_no_dej():
    assert np.isnan(diseased(0, "atrophy", 2000, 8).layers.dej[0, INSIDE]).all()


def test_a_dark_band_is_darker_at_the_junction_than_a_step():
    def level_db(junction):
        scanner = replace(SCANNER, intensity="db")
        sample = diseased(3, "plaque", math.inf, 150, "smooth", junction, scanner=scanner)
        return sample.scan.pixels[0, sample.geometry[2, 0].astype(int) + 2, np.arange(600)].mean()

    assert level_db("band") < level_db("step") - 2


def test_a_lesion_in_a_volume_is_round():
    scanner = replace(SCANNER, shape=(9, 200, 300), spacing_um=(4, 16, 500))
    bare = (epidermis_um(diseased(0, "erosion", 2400, scanner=scanner)) < 1).sum(axis=1)
    assert bare[0] == bare[-1] == 0
    assert 0 < bare[3] == bare[5] < bare[4]


@given(st.integers(0, 2**32))
def test_every_diseased_sample_has_ordered_boundaries_and_usable_pixels(seed):
    skin, scanner = random_diseased_sample(np.random.default_rng(seed), 900, 900)
    sample = simulate(seed, skin, scanner)
    assert (np.diff(sample.geometry, axis=0) >= 0).all()
    assert scanner.no_data or np.isfinite(sample.scan.pixels).all()


@pytest.mark.parametrize(
    "make",
    [
        lambda: Disease("wart"),
        lambda: Disease("plaque", width_um=0),
        lambda: Disease("plaque", size_um=math.nan),
        lambda: Disease("plaque", junction="line"),
        lambda: Skin("thick", diseases=(Disease("plaque"),)),
        lambda: Skin(diseases=Disease("plaque")),
    ],
)
def test_an_impossible_disease_is_refused(make):
    with pytest.raises(InputError):
        make()


def test_the_command_makes_a_disease(run, tmp_path):
    size = "--rows", "200", "--columns", "300"
    assert run("simulate", "--out", tmp_path, *size, "--disease", "erosion", "--disease-width-um", "inf")[0] == 0
    assert np.isnan(Layers.load(tmp_path / "truth/simulated_0.npz").dej).all()
    settings = json.loads((tmp_path / "simulation.json").read_text(), parse_constant=pytest.fail)
    assert settings["skin"]["diseases"][0]["kind"] == "erosion"
    assert run("simulate", "--out", tmp_path, "--junction", "band")[0] != 0
