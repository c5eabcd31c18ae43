import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from skinoct import Anchor, InputError, Layers, Scan, load_model, plot_workings, segment, simulate
from skinoct.segmentation import declining
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.graph_search import shortest_path
from skinoct.segmentation.methods.cnn_gs import fill_skipped
from skinoct.segmentation.methods.hmm import double_triangle, emissions, strongest_peaks, without_debris
from skinoct.segmentation.methods.junction_check import doubt
from skinoct.segmentation.own_thickness import first_rise
from skinoct.segmentation.registry import build, built_in_names
from skinoct.segmentation.skin_check import blank_unfounded
from skinoct.segmentation.tracing import chain_posteriors
from skinoct.simulation import Scanner, Skin

generators = st.integers(0, 2**32).map(np.random.default_rng)
SCANNER = Scanner((1, 300, 600), (4.0, 5.0, 45.0))
PUBLISHED = [name for name in built_in_names() if name not in ("bundled", "lesional")]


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


@pytest.fixture(scope="module")
def thicknesses():
    return [simulate(seed, Skin(living_epidermis_um=um), SCANNER) for seed, um in enumerate(np.linspace(60, 250, 10))]


@pytest.mark.parametrize("model", PUBLISHED)
class TestEveryPublishedMethod:
    def test_follows_thickness_or_declines(self, model, thicknesses):
        pairs = []
        for each in thicknesses:
            found, true = segment(each.scan, model, skin="thin").epidermis_px, each.layers.epidermis_px
            if (both := np.isfinite(found + true)).any():
                pairs.append((true[both].mean(), found[both].mean()))
        assert len(pairs) >= 8
        assert 0.85 <= np.polyfit(*np.transpose(pairs), 1)[0] <= 1.15

    def test_answers_where_the_bundled_model_cannot_place_the_dej(self, model, monkeypatch):
        sample = simulate(3, Skin(contrast_db=6), SCANNER)
        unsure = Layers(sample.layers.surface, np.full((1, 600), np.nan), skin="thin", declined=[declining.TOO_FAINT])
        monkeypatch.setattr("skinoct.segmentation.pipeline.segment", lambda *_, **__: unsure)
        layers = segment(sample.scan, model, landmarks="physical")
        assert np.nanmean(np.abs(layers.dej - sample.layers.dej)) < 4
        assert layers.declined == ("",)

    def test_gives_a_phantom_no_dej_and_says_why(self, model):
        layers = segment(simulate(1, Skin("phantom", plain=True), SCANNER).scan, model, skin="thin")
        assert np.isnan(layers.dej).all()
        assert layers.declined[0] or np.isnan(layers.surface).all()

    def test_its_lines_lie_where_its_maps_are_strong(self, model):
        workings = load_model(model).workings(simulate(3, Skin(contrast_db=6, plain=True), SCANNER).scan)
        for each in (workings.surface, workings.dej):
            assert np.nanmedian(np.abs(each.top + each.evidence.argmax(axis=1) + 0.5 - each.depths)) < 2

    def test_its_workings_are_drawn_even_for_a_blank(self, model):
        figure = plot_workings(Scan(np.zeros((100, 120)), (4, 5)), model)
        assert figure.axes[0].get_title("left").startswith(model)


def test_only_a_published_method_has_workings(sample):
    with pytest.raises(InputError, match="not a published method"):
        plot_workings(sample.scan, "bundled")


def layered(dej_row, seed=0):
    """An entrance peak at row 10, a step up at `dej_row`, and a larger one further down, with attenuation and noise."""
    rows = np.arange(140)[:, None]
    clean = (
        0.3 * (rows >= 10)
        + 0.6 * ((rows >= 10) & (rows < 13))
        + 0.1 * (rows >= dej_row)
        + 0.2 * (rows >= 2 * dej_row + 10)
    )
    return (
        np.random.default_rng(seed)
        .normal(clean - 0.003 * np.maximum(rows - 10, 0), 0.05, (140, 600))
        .astype(np.float32)
    )


@pytest.mark.parametrize("dej_row", [24, 40, 66])
def test_the_first_rise_is_found_and_not_the_strongest(dej_row):
    assert first_rise(layered(dej_row), np.full(600, 10.0), (4.4, 4.4)) == pytest.approx(dej_row - 10, abs=1.5)


@pytest.mark.parametrize(
    ("row", "reason"),
    [(40, ""), (60, declining.TOO_FAINT), (np.nan, declining.TOO_FAINT), (90, declining.CONTRADICTED)],
)
def test_a_dej_must_be_on_the_first_step(row, reason):
    assert doubt(layered(40), np.full(600, 10.0), np.full(600, float(row)), (4.4, 4.4)) == reason


@pytest.mark.parametrize(
    ("own_doubt", "bundled_dej", "bundled_reason", "reason"),
    [
        ("", np.nan, declining.DISPUTED, ""),
        ("", 60, "", ""),
        ("", 80, "", declining.CONTRADICTED),
        (declining.TOO_FAINT, 42, "", ""),
        (declining.TOO_FAINT, 60, "", declining.TOO_FAINT),
        (declining.CONTRADICTED, np.nan, declining.TOO_FAINT, declining.CONTRADICTED),
        ("", np.nan, declining.NOT_SKIN, declining.NOT_SKIN),
    ],
)
def test_a_dej_in_thin_skin_needs_the_picture_or_the_bundled_model(own_doubt, bundled_dej, bundled_reason, reason):
    depths = np.array([10, np.nan, 40])[:, None, None] * np.ones((1, 5))
    bundled = Layers([10] * 5, [bundled_dej] * 5, declined=[bundled_reason])
    assert blank_unfounded(depths, [own_doubt], bundled, [()], "thin") == [reason]
    assert np.isnan(depths[2]).all() == bool(reason)


def test_a_model_saved_before_a_setting_existed_keeps_its_behaviour():
    path = build("", ModelBundle("attenuation-path", (4.4, 17.6), settings={"skin_check": "layers"}))
    hmm = build("", ModelBundle("hmm", (4.4, 4.4), learned=load_model("hmm").bundle.learned))
    assert path.settings.usual_um == 100
    assert hmm.settings.follow_thickness is False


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
