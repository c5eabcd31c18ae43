"""A correction reaches the neighbouring frames where their pictures bear it out, and nowhere else."""

import itertools

import numpy as np
import pytest

from skinoct import Anchor, Disease, Layers, Scan, Scanner, Skin, segment, simulate
from skinoct.frames import streamed
from skinoct.segmentation.spreading import spread
from skinoct.segmentation.spreading.sheet import cheapest_sheet

PIXEL_UM, FRAMES, ROWS, WIDTH = 4.4, 25, 200, 400
MIDDLE, CENTRE = FRAMES // 2, WIDTH // 2


def volume(seed, *diseases, kind="thin", step_um=50, rows=ROWS):
    scanner = Scanner((FRAMES, rows, WIDTH), (PIXEL_UM, PIXEL_UM, step_um), surface_um=250)
    return simulate(seed, Skin(kind, diseases=diseases), scanner)


def corrected(scan, layers, clicks, boundary="dej", **options):
    """Return the lines once they have been put through each (frame, columns, depths) and that has spread."""
    lines, marked = {name: depths.copy() for name, depths in layers.boundaries.items()}, {}
    for frame, columns, depths in clicks:
        lines[boundary][frame, columns] = depths
        marked.setdefault(frame, np.zeros(WIDTH, bool))[columns] = True
    layers = layers.changed(**lines)
    return layers.with_frames(spread(scan, layers, boundary, list(marked), marked, **options))


def error_um(layers, sample, index=2, where=...):
    return np.nanmean(np.abs(layers.depths[index] - sample.geometry[index])[where]) * PIXEL_UM


@pytest.fixture(scope="module")
def plaque():
    """A plaque that fills the scan, and lines that run through it at a healthy depth."""
    sample = volume(3, Disease("plaque", np.inf, 150, junction="step"), step_um=100)
    return sample, Layers(sample.geometry[0], sample.geometry[0] + 22, skin="thin")


def on_the_truth(sample, frame=MIDDLE, columns=CENTRE, index=2):
    return frame, columns, sample.geometry[index, frame, columns]


def test_the_sheet_is_the_cheapest_of_all():
    cost = np.random.default_rng(0).random((2, 3, 3), np.float32)

    def total(rows):
        moves = sum(step * np.abs(np.diff(rows, axis=axis)).sum() for axis, step in enumerate((0.1, 0.2)))
        return np.take_along_axis(cost, rows[..., None], 2).sum() + moves

    least = min(total(np.reshape(rows, (2, 3))) for rows in itertools.product(range(3), repeat=6))
    assert total(cheapest_sheet(cost, (0.1, 0.2), 9.0)) == pytest.approx(least)


def test_a_click_mends_the_frames_within_a_millimetre_and_no_others(plaque):
    sample, wrong = plaque
    layers, near = corrected(sample.scan, wrong, [on_the_truth(sample)]), np.abs(np.arange(FRAMES) - MIDDLE) <= 10
    assert error_um(wrong, sample) > 100
    assert error_um(layers, sample, where=near) < 20
    np.testing.assert_array_equal(layers.depths[:, ~near], wrong.depths[:, ~near])
    np.testing.assert_array_equal(layers.surface, wrong.surface)
    assert layers.dej[MIDDLE, CENTRE] == sample.geometry[2, MIDDLE, CENTRE]


def test_fixed_frames_and_erased_columns_stay(plaque):
    sample, wrong = plaque
    clicks = [on_the_truth(sample), (MIDDLE + 1, slice(100, 150), np.nan)]
    layers = corrected(sample.scan, wrong, clicks, fixed=[MIDDLE - 1])
    np.testing.assert_array_equal(layers.dej[MIDDLE - 1], wrong.dej[MIDDLE - 1])
    assert np.flatnonzero(np.isnan(layers.dej[MIDDLE + 1])).tolist() == list(range(100, 150))
    assert error_um(layers, sample, where=MIDDLE - 2) < 20


def test_streamed_frames_and_traced_landmarks_give_the_same_lines(plaque):
    sample, wrong = plaque
    pixels, (frame, column, depth) = sample.scan.pixels, on_the_truth(sample)
    scan = Scan.of(streamed(pixels.shape, pixels.dtype, pixels.__getitem__), sample.scan.calibration)
    traced = Layers(wrong.surface - 2, wrong.dej + 3, offsets_um=(-2 * PIXEL_UM, 0, 3 * PIXEL_UM), skin="thin")
    expected = corrected(sample.scan, wrong, [(frame, column, depth)]).dej + 3
    np.testing.assert_allclose(corrected(scan, traced, [(frame, column, depth + 3)]).dej, expected, atol=0.01)


def test_nothing_spreads_without_a_frame_step_or_other_frames(plaque):
    sample, wrong = plaque
    marked = {0: np.arange(WIDTH) == CENTRE}
    assert spread(Scan(sample.scan.pixels, (PIXEL_UM, PIXEL_UM)), wrong, "dej", [0], marked) == {}
    assert spread(sample.scan.frame(0), wrong.frame(0), "dej", [0], marked) == {}


def test_a_click_that_confirms_the_line_changes_nothing(plaque):
    sample, _ = plaque
    right = Layers(sample.geometry[0], sample.geometry[0] + np.median(sample.geometry[2] - sample.geometry[0]))
    assert spread(sample.scan, right, "dej", [MIDDLE], {MIDDLE: np.arange(WIDTH) == CENTRE}) == {}


def test_with_nothing_to_see_a_line_is_drawn_only_between_two_corrected_frames():
    pixels = np.random.default_rng(0).normal(100, 10, (FRAMES, ROWS, WIDTH)) * (np.arange(ROWS) >= 40)[:, None]
    scan, stroke = Scan(pixels, (PIXEL_UM, PIXEL_UM, 50), intensity="display"), slice(100, 300)
    blank = Layers(np.full((FRAMES, WIDTH), 40.0), np.full((FRAMES, WIDTH), np.nan), declined=["faint"] * FRAMES)
    layers = corrected(scan, blank, [(6, stroke, 80), (16, stroke, 90)], fixed=[6, 16])
    assert np.flatnonzero(np.isfinite(layers.dej).any(axis=1)).tolist() == list(range(6, 17))
    assert np.abs(layers.dej[6:17, stroke] - np.linspace(80, 90, 11)[:, None]).mean() < 2
    assert (layers.declined[11], layers.declined[0]) == ("", "faint")
    assert layers.confidence["dej"][11].max() < 0.5


@pytest.mark.parametrize("kind", ["erosion", "blister"])
def test_a_click_beside_a_lesion_with_no_junction_leaves_it_open(kind):
    sample = volume(4, Disease(kind, 1000))
    before, hidden = sample.layers.changed(skin="thin"), np.isnan(sample.layers.dej)
    edge = np.flatnonzero(hidden[MIDDLE])[0] - 10
    layers = corrected(sample.scan, before, [(MIDDLE, edge, sample.geometry[2, MIDDLE, edge] + 4)])
    assert np.isnan(layers.dej[hidden]).mean() > 0.9


@pytest.mark.parametrize(("index", "boundary"), [(0, "surface"), (1, "stratum_corneum")])
def test_the_upper_boundaries_of_thick_skin_spread_too(index, boundary):
    sample, patch = volume(2, kind="thick", rows=300), np.s_[8:17, 150:250]
    depths = sample.geometry.copy()
    depths[index][patch] -= 15
    wrong = sample.layers.changed(depths, skin="thick")
    layers = corrected(sample.scan, wrong, [on_the_truth(sample, index=index)], boundary)
    assert error_um(layers, sample, index, patch) < error_um(wrong, sample, index, patch) / 3
    np.testing.assert_array_equal(layers.dej, wrong.dej)


@pytest.mark.parametrize("confidence", [0.5, 1.0])
def test_a_line_that_the_surface_sinks_through_is_lost_unless_it_is_certain(plaque, confidence):
    sample, _ = plaque
    true = sample.geometry[0]
    dej = np.where(np.arange(FRAMES)[:, None] == MIDDLE + 1, true - 5, true + 30)
    wrong = Layers(true - 15, dej, confidence={"dej": confidence})
    layers = corrected(sample.scan, wrong, [on_the_truth(sample, index=0)], "surface")
    assert np.isnan(layers.dej[MIDDLE + 1, CENTRE]) == (confidence < 1)
    assert layers.surface[MIDDLE - 1, CENTRE] == pytest.approx(true[MIDDLE - 1, CENTRE], abs=2)


def test_anchors_bend_the_frames_beside_their_own(plaque):
    scan = plaque[0].scan[:14]
    before = segment(scan, skin="thin")
    depth = before.dej[1, CENTRE] + 12
    after = segment(scan, anchors=[Anchor("dej", CENTRE, depth, frame=1)], skin="thin")
    assert after.dej[1, CENTRE] == pytest.approx(depth)
    assert not np.array_equal(after.dej[2], before.dej[2], equal_nan=True)
    np.testing.assert_array_equal(after.depths[:, 12:], before.depths[:, 12:])
