import numpy as np
import pytest

from skinoct import InputError, Layers, Scan


def test_a_b_scan_is_one_frame_in_its_own_dtype_with_no_default_spacing():
    scan = Scan(np.ones((4, 5), np.uint16))
    assert (scan.pixels.shape, scan.pixels.dtype, scan.spacing_um) == ((1, 4, 5), np.uint16, None)
    assert np.isnan(scan.calibration.tissue_step_um)


@pytest.mark.parametrize("spacing", [(4,), (1, 2, 3, 4), (0, 4), (-1, 4), (np.nan, 4), (np.inf, 4), "44", 4.4])
def test_a_spacing_is_two_or_three_positive_numbers(spacing):
    with pytest.raises(InputError, match="spacing"):
        Scan(np.ones((4, 5)), spacing)


@pytest.mark.parametrize("pixels", [np.ones(3), np.ones((0, 3)), np.ones((2, 2, 2, 2)), np.ones((2, 2), complex)])
def test_pixels_are_a_real_image_or_volume(pixels):
    with pytest.raises(InputError, match="pixels"):
        Scan(pixels)


@pytest.mark.parametrize("setting", [{"depth": "air"}, {"intensity": "log"}, {"refractive_index": 14}])
def test_unknown_calibration_is_refused(setting):
    with pytest.raises(InputError):
        Scan(np.ones((4, 5)), **setting)


@pytest.mark.parametrize(("surface", "corneum", "dej"), [(5, np.nan, 4), (5, 4, 9), (5, 10, 9), (5, 4, np.nan)])
def test_boundaries_never_cross(surface, corneum, dej):
    with pytest.raises(InputError, match="cross"):
        Layers([surface], [dej], stratum_corneum=[corneum])


def test_a_surface_at_10_and_a_dej_at_34_enclose_rows_10_to_33():
    mask = Layers([10.0, np.nan], [34.0, 20.0]).epidermis_mask(50)[0]
    assert np.flatnonzero(mask[:, 0]).tolist() == list(range(10, 34))
    assert not mask[:, 1].any()
