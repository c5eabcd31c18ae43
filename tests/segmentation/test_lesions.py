"""The built-in models follow a simulated lesion, or leave it blank and say so."""

import numpy as np
import pytest

from skinoct import Anchor, Disease, Scan, Scanner, Skin, load_model, segment, simulate, summarise
from skinoct.segmentation import declining
from skinoct.segmentation.corrections import retraced
from skinoct.segmentation.methods.two_stage.band import FINE
from skinoct.segmentation.methods.two_stage.opinions import Line
from skinoct.segmentation.methods.two_stage.spans import ANY_SKIN, LESIONAL, judged_by_span

SCANNER, MIDDLE, SEEDS = Scanner((1, 460, 1100)), slice(400, 700), range(6)
BOTH_MODELS = pytest.mark.parametrize("model", ["bundled", "lesional"])


def diseased(seed, kind, width_um=2400, **options):
    return simulate(seed, Skin(diseases=(Disease(kind, width_um, **options),)), SCANNER)


def measured(scan, model=None, **options):
    layers = segment(scan, model, landmarks="physical", **options)
    return layers, summarise(scan, layers).iloc[0]


def share_right(sample, layers, columns=MIDDLE):
    true = (sample.geometry[2, 0] - sample.geometry[0, 0])[columns]
    return np.mean(np.abs(layers.epidermis_px[0, columns] / true - 1) < 0.25)


@pytest.mark.parametrize(("model", "least"), [("bundled", 0.5), ("lesional", 0.7)])
@pytest.mark.parametrize("junction", ["step", "band"])
def test_a_plaque_is_followed(model, least, junction):
    samples = [diseased(seed, "plaque", size_um=220, junction=junction) for seed in SEEDS]
    assert np.mean([share_right(sample, measured(sample.scan, model)[0]) for sample in samples]) > least


def test_the_thickest_part_of_a_scan_is_its_plaque():
    samples = [diseased(seed, "plaque", 1500, size_um=220, junction="step") for seed in SEEDS]
    ratios = [
        measured(sample.scan, "lesional")[1].epidermis_max_um
        / summarise(sample.scan, sample.layers).epidermis_max_um[0]
        for sample in samples
    ]
    assert np.median(ratios) == pytest.approx(1, abs=0.1)


def test_rete_ridges_are_resolved():
    samples = [diseased(seed, "ridges", np.inf, size_um=150, period_um=500, junction="step") for seed in SEEDS]
    found = np.array(
        [measured(sample.scan, "lesional")[1][["suprapapillary_um", "rete_um"]] for sample in samples], float
    )
    true = [summarise(sample.scan, sample.layers).loc[0, ["suprapapillary_um", "rete_um"]] for sample in samples]
    np.testing.assert_allclose(np.nanmedian(found / np.array(true, float), axis=0), 1, atol=0.2)


@BOTH_MODELS
@pytest.mark.parametrize("seed", SEEDS)
def test_a_plaque_spliced_into_healthy_skin_never_reads_as_healthy(model, seed):
    healthy, thick = (simulate(seed, Skin(living_epidermis_um=um)) for um in (90, 350))
    pixels, inner = np.array(healthy.scan.pixels), slice(490, 865)
    pixels[..., 450:905] = thick.scan.pixels[..., 450:905]
    layers, row = measured(Scan(pixels, (4.4, 4.4)), model)
    assert row.status != "ok" or np.nanmean(layers.epidermis_px[0, inner]) > 0.7 * np.nanmean(
        thick.layers.epidermis_px[0, inner]
    )


@BOTH_MODELS
@pytest.mark.parametrize("seed", range(8))
def test_a_tumour_never_reads_as_healthy(model, seed):
    sample, inner = simulate(seed, Skin(tumour="scc")), slice(450, 905)
    layers, row = measured(sample.scan, model)
    assert row.status != "ok" or np.nanmean(layers.epidermis_px[0, inner]) > 0.7 * np.nanmean(
        sample.layers.epidermis_px[0, inner]
    )


@BOTH_MODELS
def test_an_open_wound_is_a_flagged_gap_of_about_its_width(model):
    rows = [measured(diseased(seed, "erosion", 2000).scan, model)[1] for seed in SEEDS]
    assert sum("dej_lost" in row["flags"] for row in rows) >= len(rows) - 1
    assert np.median([row.dej_lost_mm for row in rows]) == pytest.approx(2, abs=0.4)


@BOTH_MODELS
@pytest.mark.parametrize("seed", SEEDS)
def test_skin_with_no_dej_to_see_is_not_given_one_across_its_width(model, seed):
    _, row = measured(simulate(seed, Skin(contrast_db=0), Scanner((1, 460, 900))).scan, model, skin="thin")
    assert row.status != "ok" or row.coverage < 0.9


@BOTH_MODELS
def test_an_epidermis_too_thin_to_resolve_is_declined_as_that(model):
    samples = [simulate(seed, Skin(living_epidermis_um=20), Scanner((1, 340, 700))) for seed in range(5)]
    rows = [measured(sample.scan, model, skin="thin")[1] for sample in samples]
    assert sum(declining.TOO_THIN in row.reason for row in rows) >= 2
    for sample, row in zip(samples, rows, strict=True):
        assert row.status != "ok" or row.epidermis_px < 2 * np.nanmean(sample.layers.epidermis_px)


def test_a_wide_wound_keeps_the_skin_beside_it():
    rows = [measured(diseased(seed, "erosion", 3400).scan, skin="thin")[1] for seed in SEEDS]
    assert {row.status for row in rows} == {"flagged"}
    assert np.median([row.dej_lost_share for row in rows]) == pytest.approx(0.7, abs=0.1)


def test_healthy_skin_has_lost_none_of_its_dej(sample):
    _, row = measured(sample.scan)
    assert (row.status, row.dej_lost_mm, np.isnan(row.rete_um)) == ("ok", 0, True)


def test_one_click_in_a_wide_plaque_mends_it_from_edge_to_edge():
    sample, inner = diseased(1, "plaque", 3200, size_um=200, junction="step"), slice(300, 800)
    layers, _ = measured(sample.scan)
    flat = np.where(np.abs(np.arange(1100) - 550) < 380, layers.surface + 20, layers.dej)
    click = Anchor("dej", 330, sample.geometry[2, 0, 330])
    mended = retraced(sample.scan, layers.changed(dej=flat), [click], np.zeros(1100, bool), load_model())
    assert share_right(sample, mended, inner) > 0.9
    np.testing.assert_array_equal(mended.dej[0, 1000:], layers.dej[0, 1000:])


def test_a_click_leaves_a_wound_elsewhere_open():
    diseases = Disease("erosion", 1200, across=0.75), Disease("plaque", 1200, 200, junction="step", across=0.25)
    sample = simulate(1, Skin(diseases=diseases), SCANNER)
    layers, _ = measured(sample.scan, anchors=[Anchor("dej", 275, sample.geometry[2, 0, 275])])
    assert np.isnan(layers.dej[0, 760:890]).all()


def test_a_clicked_lesion_that_the_default_was_unsure_of_is_followed():
    samples = [diseased(seed, "plaque", size_um=250, junction="texture") for seed in range(12)]
    before = [share_right(sample, measured(sample.scan)[0]) for sample in samples]
    after = [
        share_right(sample, measured(sample.scan, anchors=[Anchor("dej", 550, sample.geometry[2, 0, 550])])[0])
        for sample in samples
    ]
    assert 1 - np.mean(after) < 0.6 * (1 - np.mean(before))


def opinion(peaks, visible=1.0):
    """Make a lesion network's line of 100 columns from the probability at each of some depths."""
    probability = 1e-6 + sum(
        np.reshape(weight, (-1, 1)) * np.exp(-0.5 * (FINE.centres - depth) ** 2) for depth, weight in peaks.items()
    )
    return Line(FINE, (probability + np.zeros((100, 1))).astype("f4"), np.zeros(100, "f4") + visible).weighted()


def spans(line, caution=ANY_SKIN):
    found = judged_by_span(line, np.full(100, 20.0), np.zeros(100), caution)
    return np.where(found.shows, found.offsets, np.nan)[[10, 50, 90]]


LESION = np.abs(np.arange(100) - 50) < 20


@pytest.mark.parametrize("caution", [ANY_SKIN, LESIONAL])
def test_each_span_is_judged_by_itself(caution):
    np.testing.assert_allclose(spans(opinion({20: ~LESION, 50: LESION}), caution), [20, 50, 20], atol=1)
    np.testing.assert_allclose(spans(opinion({20: ~LESION, 1: LESION}), caution), [20, np.nan, 20], atol=1)
    np.testing.assert_allclose(spans(opinion({20: 1}, visible=~LESION), caution), [20, np.nan, 20], atol=1)


def test_a_doubtful_lesion_is_a_gap_by_default_and_is_followed_by_the_lesional_model():
    doubtful = opinion({20: np.where(LESION, 0.05, 1), 50: 0.95 * LESION})
    np.testing.assert_allclose(spans(doubtful), [20, np.nan, 20], atol=1)
    np.testing.assert_allclose(spans(doubtful, LESIONAL), [20, 50, 20], atol=1)
