import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import skinoct
from skinoct.measurement.entrance import entrance_of
from skinoct.measurement.regions import Region
from skinoct.measurement.texture import IBSI_IDS, texture
from skinoct.measurement.tiles import COARSE, TILE_COLUMNS, TILE_FEATURES, Tiling, tile_corners

# The slab's entrance peak rises out of the noise this far above its surface.
FOOT_ROWS = 6.4


def ellipse(top, left, height, width):
    down, across = (np.indices((height, width)) + 0.5) / np.reshape([height, width], (2, 1, 1)) - 0.5
    return Region(0, top, left, height, width, np.hypot(down, across) <= 0.5)


@given(st.integers(8, 40), st.integers(16, 60), st.integers(0, 99))
def test_tiles_give_the_mean_of_each_ones_own_features(rows, columns, seed):
    # In eighths, so that rounding puts no pixel in another level.
    values = np.random.default_rng(seed).normal(240, 48, (rows, columns)).round().astype(np.float32) / 8
    values[0, :3] = np.nan
    found = dict(zip(TILE_FEATURES, Tiling((4, 8), (8, 8)).texture(values, -np.inf, 2.0, 32), strict=True))

    def tiles(height, width, most):
        corners = tile_corners(values, -np.inf, height, width, most)
        return np.array([values[top : top + height, left : left + width] for top, left in corners])

    each = [texture(tile, tile.mean(dtype=float) - 32, tile.mean(dtype=float) + 32, 32) for tile in tiles(4, 8, 32)]
    expected = dict(zip(IBSI_IDS, np.mean(each, axis=0), strict=True))
    coarse = tiles(8, 8, 48).astype(float)
    depth, across = coarse.mean(axis=2, keepdims=True), coarse.mean(axis=1, keepdims=True)
    parts = (coarse, depth, across, coarse - depth - across)
    expected |= {name: part.std(axis=(1, 2)).mean() for name, part in zip(COARSE, parts, strict=True)}
    assert found == pytest.approx({name: expected[name] for name in found}, rel=1e-6, abs=1e-6)


def test_size_shape_and_depth_move_whole_regions_features_and_not_those_of_tiles(slab):
    kinds = {"large": (0, 60, 0, 120, 200), "small": (0, 70, 220, 36, 50), "deep": (0, 140, 300, 40, 120)}
    kinds["round"] = ellipse(60, 450, 70, 90)
    scans = (slab(3, size=(200, 560), signal_db=40, seed=seed)[0] for seed in range(40))
    table = pd.concat(skinoct.extract_features(scan, list(kinds.values())).set_axis(list(kinds)) for scan in scans)
    groups = table[[*TILE_COLUMNS, "glrlm_rln_0"]].groupby(level=0)
    t = (
        (groups.mean() - groups.mean().loc["large"]) / (groups.sem() ** 2 + groups.sem().loc["large"] ** 2) ** 0.5
    ).drop("large")
    assert t[list(TILE_COLUMNS)].abs().max(axis=None) < 4
    assert t["glrlm_rln_0"].abs().min() > 50


def test_air_and_noise_are_left_out_of_tiles(slab):
    scan, _ = slab(8)
    table = skinoct.extract_features(scan, [(0, 0, 0, 110, 300), (0, 55, 0, 55, 300), (0, 300, 0, 80, 300)])
    assert table["tile_coarse_sd"][0] == pytest.approx(table["tile_coarse_sd"][1], rel=0.1)
    assert table["top_under_surface_px"].tolist() == pytest.approx(np.add([-40, 15, 260], FOOT_ROWS), abs=2)
    assert ["no_tile" in flags for flags in table["flags"]] == [False, False, True]


def test_the_entrance_follows_a_slope_and_is_unknown_in_noise(slab):
    scan, layers = slab(3, tilt=10)
    assert np.abs(entrance_of(scan.pixels[0], scan.calibration).depths - (layers.surface[0] - FOOT_ROWS)).mean() < 2
    assert np.isnan(entrance_of(scan.pixels[0, :38].repeat(5, axis=0), scan.calibration).depths).all()


def test_thick_skin_has_regions_without_a_dej(slab):
    surface, unseen = np.full(600, 40.0), np.full(600, np.nan)
    painted = np.repeat([0, 90, 150], [40, 80, 280])[:, None].repeat(600, axis=1)
    layers = skinoct.Layers(surface, unseen, stratum_corneum=surface + 80)
    table = skinoct.extract_features(skinoct.Scan(painted, (4, 5)), layers=layers)
    assert table["layer"].tolist() == ["stratum_corneum"] * 10 + ["under_stratum_corneum"] * 10
    assert table["mean"].tolist() == [90] * 10 + [150] * 10
