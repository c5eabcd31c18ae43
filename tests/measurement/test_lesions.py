"""The columns that describe a lesion, on lines whose answers are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import find_peaks

from skinoct import Layers, Scan, measure, summarise
from skinoct.measurement.lesions import _ridges

WIDTH, STEP_UM = 960, (4.0, 5.0, 50.0)
COLUMNS = np.arange(WIDTH)


def skin(thickness, dark=slice(0), spacing=STEP_UM, **about):
    thickness = np.atleast_2d(thickness).astype(float)
    pixels = np.random.default_rng(0).uniform(0, 10, (len(thickness), 250, WIDTH))
    pixels[:, 60:] += 100
    pixels[:, 60:, dark] -= 100
    return Scan(pixels, spacing), Layers(np.full(thickness.shape, 60), 60 + thickness, **about)


def with_gap(start, end):
    return np.where((start <= COLUMNS) & (end > COLUMNS), np.nan, 25)


def test_a_gap_in_well_lit_skin_is_measured_and_flagged():
    row = summarise(*skin(with_gap(400, 600))).iloc[0]
    assert (row.dej_lost_mm, row.dej_lost_share) == pytest.approx((1.0, 200 / WIDTH))
    assert (row.status, row["flags"], row.epidermis_um) == ("flagged", "dej_lost", 100)


def test_a_gap_as_narrow_as_a_follicle_is_no_lesion():
    row = summarise(*skin(with_gap(400, 450))).iloc[0]
    assert (row.status, row.dej_lost_mm, row.dej_lost_share) == ("ok", 0, 0)


def test_a_gap_in_a_shadow_is_not_a_lost_dej():
    row = summarise(*skin(with_gap(390, 610), dark=slice(400, 600))).iloc[0]
    assert (row["flags"], row.dej_lost_mm) == ("shadow", 0)


def test_a_hairs_shadow_does_not_cut_a_lesion_into_follicles():
    assert summarise(*skin(with_gap(400, 540), dark=slice(460, 480))).dej_lost_mm[0] == pytest.approx(0.6)


def test_thin_skin_with_no_dej_at_all_has_lost_the_whole_of_it():
    row = summarise(*skin(with_gap(0, WIDTH), skin="thin")).iloc[0]
    assert (row.status, row.dej_lost_share, row.dej_lost_mm) == ("not_measurable", 1, pytest.approx(4.8))


@pytest.mark.parametrize("kind", [None, "thick"])
def test_what_is_not_thin_skin_has_no_dej_to_lose(kind):
    assert summarise(*skin(with_gap(0, WIDTH), skin=kind))[["dej_lost_mm", "dej_lost_share"]].isna().all(axis=None)


def test_one_frame_with_a_gap_flags_its_volume():
    volume = skin([with_gap(400, 600)] + [with_gap(0, 0)] * 9)
    assert summarise(*volume)[["flags", "dej_lost_mm"]].iloc[0].tolist() == ["dej_lost", pytest.approx(0.1)]
    assert measure(*volume).status.tolist() == ["flagged"] + ["ok"] * 9


def test_without_a_spacing_the_share_is_still_given():
    row = summarise(*skin(with_gap(400, 640), spacing=None)).iloc[0]
    assert (np.isnan(row.dej_lost_mm), row.dej_lost_share) == (True, 0.25)


def test_the_thickest_part_is_the_plaque_and_not_a_stray_column():
    thickness = np.full((2, WIDTH), 25.0)
    thickness[:, 100:104], thickness[1, 500:560] = 150, 70
    assert measure(*skin(thickness)).epidermis_max_um.tolist() == [100, 280]
    assert summarise(*skin(thickness)).epidermis_max_um[0] == 280


@pytest.mark.parametrize("period_um", [250, 400, 1000])
def test_ridges_give_the_thickness_over_the_papillae_and_at_their_tips(period_um):
    row = summarise(*skin(40 - 15 * np.cos(2 * np.pi * COLUMNS * 5 / period_um))).iloc[0]
    assert (row.suprapapillary_um, row.rete_um) == pytest.approx((100, 220))


@pytest.mark.parametrize(
    "thickness",
    [25 + 3 * np.cos(COLUMNS / 10), 25 + 30 * (COLUMNS % 400 > 360), 25 + 50 * (abs(COLUMNS - 480) < 200)],
    ids=["ripples", "follicles", "plaque"],
)
def test_other_skin_has_no_ridges(thickness):
    assert summarise(*skin(thickness))[["suprapapillary_um", "rete_um"]].isna().all(axis=None)


@given(st.integers(0, 2**32))
def test_the_ridges_are_scipys_prominent_peaks(seed):
    line = np.random.default_rng(seed).standard_normal(200).cumsum()
    np.testing.assert_array_equal(_ridges(line, 2.0)[:, 0], find_peaks(line, prominence=2.0)[0])


def test_a_doubted_kind_of_skin_is_flagged_and_is_saved():
    scan, layers = skin(with_gap(0, 0), skin="thin", skin_doubted=True)
    assert summarise(scan, Layers.from_bytes(layers.to_bytes()))["flags"][0] == "other_skin"
