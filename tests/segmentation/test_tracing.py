import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skinoct.segmentation.grid import summed_across
from skinoct.segmentation.methods.two_stage.band import DEEP, FINE, flatten
from skinoct.segmentation.tracing import cheapest_path, quantile_depths, smoothed_path

generators = st.integers(0, 2**32).map(np.random.default_rng)


@given(generators, st.floats(0, 2), st.floats(0, 3))
def test_the_cheapest_path_equals_brute_force(rng, step, jump):
    cost = 3 * rng.random((rng.integers(1, 6), rng.integers(1, 5)), np.float32)

    def total(path):
        return cost[range(len(cost)), path].sum() + np.minimum(step * np.abs(np.diff(path)), jump).sum()

    best = min(map(total, itertools.product(range(cost.shape[1]), repeat=len(cost))))
    assert total(cheapest_path(cost, step, jump)) == pytest.approx(best, abs=1e-4)


@given(generators)
def test_quantiles_invert_the_cumulative_sum(rng):
    probability, levels = rng.dirichlet(np.ones(12), 4), np.sort(rng.random(3))
    expected = [np.interp(levels, np.r_[0, column.cumsum()], np.arange(13)) for column in probability]
    np.testing.assert_allclose(quantile_depths(probability, levels).T, expected, atol=1e-6)


@given(generators, st.floats(0.01, 10))
def test_the_smoothed_path_solves_its_normal_equations(rng, stiffness):
    depths, precision = 100 * rng.random(9), rng.random(9) + 1e-3
    difference = np.diff(np.eye(9), axis=0)
    expected = np.linalg.solve(np.diag(precision) + stiffness * difference.T @ difference, precision * depths)
    np.testing.assert_allclose(smoothed_path(depths, precision, stiffness), expected)


@given(generators, st.sampled_from([FINE, DEEP]))
def test_flattening_equals_integrating_each_column(rng, band):
    image, guide = rng.random((60, 5), np.float32), rng.uniform(-10, 70, 5).astype(np.float32)
    sums = [
        np.interp(top + band.edges, np.arange(61), np.r_[0, c.cumsum()]) for c, top in zip(image.T, guide, strict=True)
    ]
    np.testing.assert_allclose(flatten(image, guide, band.edges).T, np.diff(sums) / np.diff(band.edges), atol=1e-4)


@given(generators, st.integers(1, 300), st.integers(1, 900))
def test_summing_across_equals_opencvs_area_resampling(rng, rows, columns):
    image, edges = rng.random((rows, 1355), np.float32), np.linspace(0, 1355, columns + 1, dtype=np.float32)
    expected = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(summed_across(image, edges) * columns / 1355, expected, atol=2e-3)


@pytest.mark.parametrize("stretch", [0.6, 1.0, 1.6])
def test_unstretching_keeps_probability_and_restores_depth(stretch):
    probability = np.zeros((1, FINE.rows), np.float32)
    probability[0, FINE.above + 24] = 1
    moved = FINE.rebinned(probability, FINE.edges * stretch)
    assert moved.sum() == pytest.approx(1)
    assert FINE.to_offset(quantile_depths(moved, np.array([0.5]))).item() == pytest.approx(24.5 / stretch, abs=0.4)
