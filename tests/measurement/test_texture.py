import csv
import json
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from skimage.feature import graycomatrix, graycoprops

import skinoct
from skinoct.measurement import texture as module
from skinoct.measurement.matrices import ANGLES, matrices
from skinoct.measurement.texture import IBSI_IDS, texture

OFFSETS = {0: (0, 1), 45: (1, -1), 90: (1, 0), 135: (1, 1)}


def features(values, low, high, count):
    return dict(zip(IBSI_IDS, texture(np.ascontiguousarray(values, np.float32), low, high, count), strict=True))


@pytest.fixture(scope="module")
def phantom(shared_data):
    stored = json.loads((shared_data / "ibsi/phantom.json").read_text())
    return np.where(stored["mask"], stored["image"], np.nan).astype(np.float32)


def test_every_feature_matches_the_ibsi_reference(shared_data, phantom):
    with (shared_data / "ibsi/reference_values.csv").open() as file:
        reference = {(row["ibsi_id"], row["aggregation"]): float(row["value"]) for row in csv.DictReader(file)}
    whole, slices = features(np.hstack(phantom), 1.0, 7.0, 6), [features(each, 1.0, 7.0, 6) for each in phantom]
    found = {(code, "whole ROI"): whole[name] for name, code in module.FIRST_ORDER.items() if code}
    for family, codes in (("glcm", module.CO_OCCURRENCE), ("glrlm", module.RUN_LENGTH)):
        for name, code in codes.items():
            found[code, "2D, averaged"] = np.mean([each[f"{family}_{name}_{at}"] for each in slices for at in ANGLES])
    for name, code in module.RUN_LENGTH.items():
        found[code, "2D, slice-merged"] = np.mean([each[f"glrlm_{name}_all"] for each in slices])
    assert len(found) == 25
    assert {key: float(f"{value:.3g}") for key, value in found.items()} == {key: reference[key] for key in found}


def test_the_matrices_are_exactly_ibsis(shared_data, phantom):
    reference = json.loads((shared_data / "ibsi/texture_matrices_2d.json").read_text())
    for index, family in enumerate(("glcm", "glrlm")):
        for each in reference[family]:
            direction = list(OFFSETS.values()).index(tuple(each["offset_yx"]))
            matrix = matrices(phantom[each["slice"]], 1.0, 7.0, 6)[index][direction]
            assert [[i + 1, j + 1, matrix[i, j]] for i, j in np.argwhere(matrix)] == sorted(each["entries"])


def test_co_occurrence_agrees_with_scikit_image_in_each_direction(sample):
    row = skinoct.extract_features(sample.scan, [(0, 90, 100, 150, 200)]).iloc[0]
    levels = (sample.scan.pixels[0, 90:240, 100:300] >> 11).astype(np.uint8)
    theirs = graycomatrix(levels, [1], np.radians([0, 135, 90, 45]), 32, symmetric=True, normed=True)
    for name in module.CO_OCCURRENCE:
        expected = graycoprops(theirs, "ASM" if name == "energy" else name)[0] / (np.log(2) if name == "entropy" else 1)
        assert [row[f"glcm_{name}_{angle}"] for angle in ANGLES] == pytest.approx(expected, rel=1e-9)


def test_45_degrees_is_up_and_to_the_right():
    rows, columns = np.indices((9, 9))
    found = features((rows + columns) % 4, 0.0, 4.0, 4)
    assert found["glcm_contrast_45"] == 0 < found["glcm_contrast_135"]


def obvious_runs(levels, angle):
    turned = np.fliplr(levels) if angle == 45 else levels
    diagonals = [turned.diagonal(k) for k in range(-len(levels), levels.shape[1])]
    lines = {0: levels, 90: levels.T}.get(angle, diagonals)
    return np.array([(level, len(list(run))) for line in lines for level, run in groupby(line) if level])


@given(st.integers(1, 12), st.sampled_from([1, 2, 7, 62, 63, 64, 130]), st.sampled_from([2, 5, 32]), st.integers(0, 99))
def test_the_fast_features_equal_the_obvious_ones(rows, columns, count, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(0.5, rng.choice([0.02, 0.4]), (rows, columns)).astype(np.float32)
    values[1:][rng.random((rows - 1, columns)) < rng.choice([0, 0.3])] = np.nan
    found, known = features(values, 0.0, 1.0, count), values[~np.isnan(values)].astype(float)
    levels = np.nan_to_num(np.clip(np.floor(values / np.float32(1 / count)), 0, count - 1) + 1).astype(int)
    expected = {"mean": known.mean(), "variance": known.var(), "sd": known.std(), "median": np.median(known)}
    expected["entropy"] = stats.entropy(np.bincount(levels.ravel())[1:], base=2)
    if known.size > 2:
        expected |= {"skewness": stats.skew(known), "kurtosis": stats.kurtosis(known)}
    runs = {angle: obvious_runs(levels, angle) for angle in ANGLES}
    for angle, each in (runs | {"all": np.vstack(list(runs.values()))}).items():
        level, length = each.T
        evenness = [np.square(np.bincount(part)).sum() / len(each) for part in (level, length)]
        values = [np.mean(length**-2.0), np.mean(length**2), *evenness, 1 / length.mean()]
        values += [np.mean(level**-2.0), np.mean(level**2)]
        expected |= {f"glrlm_{name}_{angle}": value for name, value in zip(module.RUN_LENGTH, values, strict=True)}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-7, abs=1e-9)


def test_there_are_63_features_and_levels_do_not_follow_an_rois_own_range():
    noise = np.random.default_rng(0).integers(0, 8, (30, 30))
    table = skinoct.extract_features(
        skinoct.Scan(np.hstack([noise, 32 * noise])), [(0, 0, 0, 30, 30), (0, 0, 30, 30, 30)]
    )
    assert len(table.loc[:, "grey_slope_per_px":"glrlm_hgre_all"].columns) == 63
    assert table["entropy"].round(1).tolist() == [0, 3]
    assert set(table["binning"]) == {"32 levels from 0 to 256 grey"}


def test_db_and_linear_at_any_gain_give_the_same_texture(slab):
    linear = slab(3, intensity="linear")[0]
    louder = skinoct.Scan(10 * np.log10(linear.pixels) + 17, (4, 5), intensity="db")
    first, second = (skinoct.extract_features(scan, [(0, 60, 0, 99, 99)]).iloc[0] for scan in (linear, louder))
    names = [name for name in IBSI_IDS if name not in ("mean", "median")]
    assert first[names].tolist() == pytest.approx(second[names].tolist(), rel=2e-3)
    assert second["mean"] - first["mean"] == pytest.approx(17, abs=1e-3)


def test_constant_and_tiny_rois_have_defined_results():
    constant, one = skinoct.extract_features(
        skinoct.Scan(np.full((20, 20), 7)), [(0, 0, 0, 9, 9), (0, 3, 3, 1, 1)]
    ).iloc
    names = ["mean", "sd", "skewness", "kurtosis", "entropy", "glcm_correlation_0", "glcm_energy_45", "glrlm_lre_0"]
    assert constant[names].tolist() == [7, 0, 0, 0, 0, 1, 1, 81]
    assert (one["median"], one["glrlm_rp_all"]) == (7, 1)
    assert one[["glcm_contrast_0", "grey_slope_per_px"]].isna().all()


@pytest.mark.parametrize(
    ("roi", "cause"),
    [
        ((0, 15, 0, 9, 9), "outside"),
        ((0, -1, 0, 9, 9), "outside"),
        ((1, 0, 0, 9, 9), "outside"),
        ((0, 0, 0, 0, 9), "empty"),
        ((0, 0, 9, 9), "five whole numbers"),
        ((0, 0.5, 0, 9, 9), "five whole numbers"),
        (np.zeros((20, 20), bool), "no pixel"),
    ],
)
def test_an_roi_that_cannot_be_used_names_the_cause(roi, cause):
    with pytest.raises(skinoct.InputError, match=cause):
        skinoct.extract_features(skinoct.Scan(np.ones((20, 20))), [roi])


def test_ten_regions_follow_each_layer(slab):
    scan, layers = slab(3, tilt=10)
    painted = skinoct.Scan(np.where(layers.epidermis_mask(400), 200, 100), (4, 5))
    table = skinoct.extract_features(painted, layers=layers)
    assert table["layer"].tolist() == ["epidermis"] * 10 + ["dermis"] * 10
    assert table["mean"].tolist() == [200] * 10 + [100] * 10
    assert (set(table["width"]), set(np.diff(table["left"][:10]))) == ({60}, {60})
    assert skinoct.extract_features(scan, layers=layers)["apparent_attenuation_per_mm"].mean() == pytest.approx(
        3, rel=0.05
    )
