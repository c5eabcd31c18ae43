import numpy as np
import pytest

from skinoct import Scan, attenuation_map, read
from skinoct.simulation import Scanner
from skinoct.simulation.detector import speckled

DEPTH_MM = (np.arange(500)[:, None] - 80) * 4e-3


def slab(per_mm, deeper_per_mm=None):
    """Speckled intensity over a noise floor, from a medium that scatters back in proportion to its attenuation."""
    mu = np.where(DEPTH_MM < 0.2, per_mm, deeper_per_mm or per_mm) * (DEPTH_MM >= 0)
    mean = 3000 * mu * np.exp(-2 * np.cumsum(mu * 4e-3, axis=0))
    return speckled(mean.repeat(600, axis=1).astype(np.float32), Scanner(), np.random.default_rng(0))


@pytest.mark.parametrize("per_mm", [1, 2, 8])
@pytest.mark.parametrize("scale", ["linear", "db"])
def test_an_even_slab_reads_true_down_to_where_it_is_masked(per_mm, scale):
    pixels = slab(per_mm) if scale == "linear" else 10 * np.log10(slab(per_mm))
    found = attenuation_map(Scan(pixels, (4, 5), intensity=scale))
    (values,) = found.values
    valid = np.flatnonzero(np.isfinite(values).mean(axis=1) > 0.9)
    assert found.unit == "1/mm"
    assert np.nanmean(values[85:130]) == pytest.approx(per_mm, rel=0.05)
    assert np.nanmean(values[valid[-20:]]) == pytest.approx(per_mm, rel=0.15)
    assert np.isnan(values[:60]).all()


def test_two_layers_each_read_their_own():
    (values,) = attenuation_map(Scan(slab(2, 4), (4, 5), intensity="linear")).values
    assert (values[85:125].mean(), values[135:200].mean()) == pytest.approx((2, 4), rel=0.05)


def test_an_optical_depth_gives_attenuation_per_millimetre_of_tissue():
    (values,) = attenuation_map(Scan(slab(2), (4, 5), depth="optical", intensity="linear")).values
    assert values[85:200].mean() == pytest.approx(2 * 1.4, rel=0.05)


@pytest.mark.parametrize(
    "known", [{"spacing_um": (4, 5)}, {"intensity": "linear"}, {"spacing_um": (4, 5), "intensity": "display"}]
)
def test_without_both_scales_the_map_is_relative(known):
    assert attenuation_map(Scan(slab(2), **known)).unit == "relative"


def test_a_dark_layer_does_not_end_the_map_and_lines_in_the_air_are_not_in_it():
    light = slab(2)
    light[100:130] = light[:30]
    light[[20, 21, 50]] *= 300
    (values,) = attenuation_map(Scan(light, (4, 5), intensity="linear")).values
    assert np.isnan(values[:75]).all()
    assert np.isfinite(values[85:250]).all()
    assert values[140:250].mean() == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize(("name", "surface"), [("forearm", 554), ("callused_fingertip", 562)])
def test_the_second_scanners_tissue_is_mapped_and_its_air_is_not(shared_data, name, surface):
    (values,) = attenuation_map(read(shared_data / f"second-scanner/{name}.png", (5.75, 1.57))).values
    assert np.isnan(values[: surface - 40, 500:2000]).all()
    assert np.isfinite(values[surface + 30 : surface + 150, 500:2000]).mean() > 0.98
