import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from skinoct import Anchor, InputError, Scan, load_model, segment, simulate
from skinoct.segmentation.graph_search import shortest_path
from skinoct.segmentation.methods.cnn_gs import fill_skipped
from skinoct.segmentation.methods.hmm import double_triangle, emissions, strongest_peaks, without_debris
from skinoct.segmentation.registry import built_in_names
from skinoct.segmentation.tracing import chain_posteriors
from skinoct.simulation import Scanner, Skin

generators = st.integers(0, 2**32).map(np.random.default_rng)
SCANNER = Scanner((1, 300, 600), (4.0, 5.0, 45.0))


@given(generators, st.sampled_from([1, 8]))
def test_the_paths_cost_equals_dijkstra_on_the_papers_graph(rng, sharpness):
    probability = rng.random(rng.integers(1, 12, 2), np.float32) ** sharpness
    nodes = np.pad(probability.astype(float), ((1, 1), (0, 0)), constant_values=1)
    where = np.indices(nodes.shape).reshape(2, -1).T
    neighbours = np.abs(where[:, None] - where).max(axis=2) == 1
    weights = neighbours * (2 - np.add.outer(nodes.ravel(), nodes.ravel()) + 1e-5)
    expected = sparse.csgraph.dijkstra(sparse.csr_array(weights), indices=0)[-1]

    path, cost = shortest_path(probability)
    assert cost == pytest.approx(expected, abs=1e-9)
    assert set(path[:, 0]) == set(range(len(probability)))
    assert 2 * (1 - probability[tuple(path.T)]).sum() == pytest.approx(expected, abs=1e-3)


def test_the_path_doubles_back_when_that_is_cheaper():
    probability = np.zeros((9, 9), np.float32)
    probability[:7, 0] = probability[6, :5] = probability[2:7, 4] = probability[2, 4:] = probability[2:, 8] = 1
    path, cost = shortest_path(probability)
    assert cost < 0.01
    assert np.diff(path[:, 0]).min() == -1


@given(generators)
def test_the_posteriors_equal_brute_force(rng):
    width, rows, reach = rng.integers(1, 6), rng.integers(1, 5), rng.integers(1, 3)
    emission, transition = rng.random((width, rows)) + 1e-3, rng.dirichlet(np.ones(2 * reach + 1))
    expected = np.zeros_like(emission)
    for states in itertools.product(range(rows), repeat=width):
        moves = np.diff(states)
        if (np.abs(moves) <= reach).all():
            expected[range(width), states] += emission[range(width), states].prod() * transition[moves + reach].prod()
    np.testing.assert_allclose(chain_posteriors(emission, transition), expected / expected[0].sum(), atol=1e-12)


def test_a_long_chain_does_not_underflow():
    posterior = chain_posteriors(np.full((5000, 4), 1e-60), np.array([0.25, 0.5, 0.25]))
    np.testing.assert_allclose(posterior.sum(axis=1), 1)


@given(generators, st.booleans())
def test_observations_follow_the_papers_rules(rng, surface):
    f = (rng.normal(size=70) * rng.random(70) ** 4).astype(np.float32)
    top, bottom, count = (0, 70, 2) if surface else (*sorted(rng.uniform(0, 70, 2)), 3)
    peaks = [x for x in range(1, 69) if f[x - 1] < f[x] >= f[x + 1] and f[x] > 0 and top < x + 0.5 < bottom]
    peaks.sort(key=lambda x: -f[x])
    rest = [x for x in peaks if abs(x - peaks[0]) > 10 and f[x] >= 0.1 * f[peaks[0]] and (x > peaks[0] or not surface)]
    expected = (peaks[:1] + rest)[:count]

    (depths,), (relevances,) = strongest_peaks(
        f[None], np.array([top], float), np.array([bottom], float), count, surface
    )
    assert (depths[relevances > 0] - 0.5).tolist() == expected
    np.testing.assert_allclose(relevances[relevances > 0], [f[x] / f[expected[0]] for x in expected], rtol=1e-6)


def test_an_emission_is_the_largest_weighted_gaussian_or_even():
    depths, relevances = np.array([[5.5, 20.5], [0, 0]]), np.array([[1, 0.5], [0, 0]])
    observed, empty = emissions(depths, relevances, 30, 10.0, 0.0)
    gaussians = relevances[0, :, None] * np.exp(-((np.arange(30) + 0.5 - depths[0, :, None]) ** 2) / 20)
    np.testing.assert_allclose(observed, gaussians.max(axis=0))
    assert np.ptp(empty) == 0


@pytest.mark.parametrize("degrees", [-45, 0, 45])
def test_the_kernel_answers_a_unit_edge_with_one_and_flat_grey_with_nothing(degrees):
    kernel = double_triangle(degrees)
    down, across = np.mgrid[-7:8, -7:8]
    bright_side = down - across * degrees / 45 > 0
    assert (kernel.sum(), kernel[bright_side].sum()) == pytest.approx((0, 1), abs=1e-6)


def test_debris_above_the_skin_is_removed_and_the_skin_is_not():
    skin = np.zeros((120, 400), np.float32)
    skin[60:] = 0.6
    dirty = skin.copy()
    dirty[20:28, 100:130] = 1
    np.testing.assert_array_equal(without_debris(dirty), skin)


@given(generators, st.sampled_from([1, 2, 4]), st.integers(1, 20))
def test_the_fill_equals_repeating_the_papers_kernel(rng, step, width):
    classified = rng.random((-(-width // step), 3))
    values, known = np.zeros((2, width, 3))
    values[::step], known[::step] = classified, 1
    kernel = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], float)
    while not known.all():
        total, count = (cv2.filter2D(each, -1, kernel, borderType=cv2.BORDER_CONSTANT) for each in (values, known))
        values, known = np.where(known, values, total / np.maximum(count, 1)), np.maximum(known, count > 0)
    np.testing.assert_allclose(fill_skipped(classified, width, step), values)


@pytest.mark.parametrize("model", built_in_names())
class TestEveryBuiltInModel:
    @pytest.mark.parametrize("surface_um", [200, 800])
    def test_finds_clear_layers_at_any_depth(self, model, surface_um):
        sample = simulate(3, Skin(contrast_db=6, plain=True), Scanner((2, 340, 600), (4, 5, 45), surface_um))
        layers = segment(sample.scan, model)
        assert np.mean(np.abs(layers.surface - sample.layers.surface + 2)) < 1.5
        assert np.mean(np.abs(layers.dej - sample.layers.dej - 2.5)) < 3

    def test_draws_nothing_through_noise_or_a_blank(self, model):
        for pixels in (np.random.default_rng(0).random((200, 300)), np.zeros((200, 300))):
            assert np.isnan(list(segment(Scan(pixels, (4, 5)), model).boundaries.values())).all()

    def test_never_calls_the_stratum_corneum_the_dej(self, model):
        sample = simulate(0, Skin("thick", 160, 320), SCANNER)
        assert not (segment(sample.scan, model).dej < sample.layers.stratum_corneum + 7).any()

    @pytest.mark.parametrize(("boundary", "move"), [("dej", 12), ("dej", 170), ("surface", -9), ("surface", 60)])
    def test_passes_through_anchors_and_leaves_far_columns(self, model, sample, boundary, move):
        free = segment(sample.scan, model).boundaries[boundary][0]
        depth = min(free[100] + move, 295)
        layers = segment(sample.scan, model, [Anchor(boundary, 100, depth)])
        line = layers.boundaries[boundary][0]
        assert (line[100], layers.confidence[boundary][0, 100]) == pytest.approx((depth, 1))
        assert np.abs(line[[97, 103]] - depth).max() < 0.5 * abs(move), "a bend, not a spike"
        assert abs(move) > 50 or np.median(np.abs(line - free)[450:]) < 1


@pytest.mark.parametrize(
    "anchors",
    [
        [Anchor("dermis", 1, 5)],
        [Anchor("dej", 700, 5)],
        [Anchor("dej", 1, np.nan)],
        [Anchor("dej", 1, 5, frame=1)],
        [Anchor("dej", 1, 5), Anchor("dej", 1, 6)],
        [Anchor("dej", 1, 5), Anchor("surface", 1, 6)],
    ],
)
def test_impossible_anchors_are_refused(sample, anchors):
    with pytest.raises(InputError, match=r"(?i)anchor"):
        segment(sample.scan, anchors=anchors)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"step": 3}, "1 or 2 or 4"), ({"kernel": 5}, "after training"), ({"thickness_prior": "x"}, "true")],
)
def test_wrong_settings_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        load_model("cnn-gs-skin", settings)


def test_a_changed_setting_is_another_model_in_the_provenance():
    assert load_model("hmm", {"outliers": 0}).bundle.sha256 != load_model("hmm").bundle.sha256
