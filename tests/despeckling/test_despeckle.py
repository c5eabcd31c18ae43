import cv2
import numpy as np
import pytest
import skimage.data
from scipy.ndimage import gaussian_filter

import skinoct
from skinoct.despeckling import bm3d
from skinoct.despeckling.non_local_means import non_local_means


@pytest.mark.parametrize(("method", "least_db"), [("bm3d", 29.6), ("nlm", 28.5)])
def test_the_camera_picture_at_sigma_25(method, least_db):
    clean = skimage.data.camera()
    noisy = clean + np.random.default_rng(1).normal(0, 25, clean.shape)
    filtered = skinoct.despeckle(skinoct.Scan(noisy), method, sigma=25).pixels[0]
    assert 10 * np.log10(255**2 / np.mean((filtered - clean) ** 2)) >= least_db


def test_matching_finds_what_a_search_of_every_patch_does():
    image = np.random.default_rng(0).random((40, 50), np.float32)
    patches = np.lib.stride_tricks.sliding_window_view(image, (8, 8))
    rows, columns = np.indices(patches.shape[:2])
    for left, found in zip((0, 20, 42), bm3d._most_alike(image, 5, np.array([0, 20, 42])).T, strict=True):
        distances = np.square(patches - patches[5, left]).sum(axis=(2, 3))
        distances[np.maximum(abs(rows - 5), abs(columns - left)) > bm3d.REACH] = np.inf
        assert found.tolist() == (50 * rows + columns).ravel()[distances.ravel().argsort()[:16]].tolist()


@pytest.mark.parametrize("method", ["bm3d", "nlm"])
@pytest.mark.parametrize("intensity", ["db", "linear", "display"])
def test_speckle_goes_while_the_scale_and_the_slope_stay(slab, method, intensity):
    scan, _ = slab(2, intensity=intensity, size=(160, 120), signal_db=35)
    smooth = skinoct.despeckle(scan, method)
    before, after = (skinoct.extract_features(each, [(0, 55, 0, 100, 120)]).iloc[0] for each in (scan, smooth))
    assert after["glcm_contrast_0"] < 0.3 * before["glcm_contrast_0"]
    assert after.iloc[5] == pytest.approx(before.iloc[5], rel=0.1)
    assert (after["despeckle"], smooth.calibration.intensity, smooth.spacing_um) == (method, intensity, (4, 5, 45))


@pytest.mark.parametrize(
    "pixels", [np.zeros((30, 30)), np.arange(90.0).reshape(9, 10), np.ones((2, 3)), np.full((9, 9), np.nan)]
)
def test_a_picture_with_no_speckle_comes_back_as_it_was(pixels):
    np.testing.assert_allclose(skinoct.despeckle(skinoct.Scan(pixels)).pixels[0], pixels, atol=0.05)


def test_speckle_size_is_that_of_the_point_spread_function():
    real, imaginary = gaussian_filter(np.random.default_rng(0).normal(size=(2, 600, 600)), (0, 1.0, 2.0))
    size = skinoct.speckle_size(skinoct.Scan(real**2 + imaginary**2, (4, 5), intensity="linear"))
    # The intensity's autocovariance is a Gaussian with the amplitude PSF's own sigma.
    assert [size["speckle_depth_um"], size["speckle_lateral_um"]] == pytest.approx([2.355 * 4, 2.355 * 10], rel=0.1)
    assert np.isnan(skinoct.speckle_size(skinoct.Scan(np.ones((50, 50))))["speckle_depth_px"])


def speckle(sigmas, size=600):
    real, imaginary = gaussian_filter(np.random.default_rng(0).normal(size=(2, size, size)), (0, *sigmas))
    return real**2 + imaginary**2


@pytest.mark.parametrize("sigmas", [(8, 8), (1, 8), (4, 0.75)])
def test_coarse_speckle_has_its_true_size_in_grey_values_too(sigmas):
    size = skinoct.speckle_size(skinoct.Scan(np.log(speckle(sigmas)) + 40))
    assert [size["speckle_depth_px"], size["speckle_lateral_px"]] == pytest.approx(np.multiply(sigmas, 2.355), rel=0.1)


@pytest.mark.parametrize("sigmas", [(1.5, 2), (1, 4)])
def test_bm3d_smooths_oversampled_speckle_more_than_non_local_means_and_keeps_an_edge(sigmas):
    scan = skinoct.Scan(10 * np.log10(speckle(sigmas, 240)) + np.repeat([0, 15], 120)[:, None], intensity="db")
    smooth, rival = (skinoct.despeckle(scan, method).pixels[0] for method in ("bm3d", "nlm"))
    assert smooth[140:].std() < 0.6 * rival[140:].std()
    assert smooth[124].mean() - smooth[115].mean() > 12


@pytest.mark.parametrize("shape", [(30, 41), (150, 64)])
def test_non_local_means_is_opencvs(shape):
    grey = np.random.default_rng(0).normal(np.linspace(20_000, 40_000, shape[1]), 3000, shape).astype(np.uint16)
    theirs = cv2.fastNlMeansDenoising(grey, [0.75 * 3000], None, 7, 15, cv2.NORM_L1)
    ours = non_local_means(grey.astype(np.float32), np.full(64, 3000, np.float32))
    assert np.abs(ours - theirs).mean() < 0.02 * np.abs(grey - theirs.astype(float)).mean()


def test_the_commands_copies_keep_their_calibration_and_say_that_they_were_filtered(run, table, tmp_path, sample):
    np.save(tmp_path / "arm.npy", sample.scan.pixels[0])
    options = ["--spacing-um", "4,5", "--depth", "optical"]
    assert run("despeckle", tmp_path / "arm.npy", *options, "--method", "nlm", "--out", tmp_path / "out")[0] == 0
    (row,) = table(tmp_path / "out/despeckled.csv")
    steps = skinoct.read(tmp_path / "out" / row["file"]).calibration
    assert (steps.spacing_um, steps.depth, steps.despeckle) == ((4, 5), "optical", "nlm")
    assert 4 < float(row["speckle_lateral_um"]) < 12
    thickness = []
    for name in ("none", "nlm"):
        run("measure", tmp_path / "arm.npy", *options, "--despeckle", name, "--out", tmp_path / name)
        thickness.append(float(table(tmp_path / name / "measurements.csv")[0]["epidermis_um"]))
    assert 0 < abs(thickness[1] / thickness[0] - 1) < 0.1
