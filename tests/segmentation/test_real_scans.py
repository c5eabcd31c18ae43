"""The bundled model on real scans."""

import importlib
import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest

from skinoct import Anchor, Scan, load_model, measure, read, segment
from skinoct.io.labelled import read_labelled
from skinoct.io.options import ReadOptions
from skinoct.layers import bridged
from skinoct.segmentation.corrections import retraced


def thickness_um(pixels, spacing=(4.4, 4.4)):
    layers = segment(Scan(pixels, spacing))
    return np.nanmean(layers.dej - layers.surface) * spacing[0]


@pytest.fixture(scope="module")
def frames(shared_data):
    return [read(path).pixels[0] for path in sorted(shared_data.glob("labelled-skin/images/*.png"))]


@pytest.fixture(scope="module")
def original(frames):
    return np.array([thickness_um(frame) for frame in frames])


def test_the_independent_score(shared_data):
    figures = runpy.run_path(str(shared_data.parent / "score.py"))["score"](shared_data / "labelled-skin")
    limits = {"surface_px": 1.1, "dej_px": 4.4, "thickness_px": 2.0, "worst_subject_bias": 0.1}
    assert all(figures[name] <= limit for name, limit in limits.items()), figures
    assert figures["coverage"] >= 0.95


def test_other_scanners_are_measured_rightly_or_declined(shared_data):
    figures = runpy.run_path(str(shared_data.parent / "score_scanners.py"))["score"](shared_data / "scanners.csv")
    assert figures["wrong"] <= 0.02
    assert figures["skin_right"] >= 0.92


def test_lesions_planted_in_real_scans_are_followed_or_left_blank(shared_data, monkeypatch):
    monkeypatch.syspath_prepend(shared_data.parent)
    script, planted = importlib.import_module("score_lesions"), {}
    plant = script.lesions

    def planted_once(pixels, *lines):
        """Planting takes longer than measuring, so both models are given the same pictures."""
        if (key := pixels.tobytes()) not in planted:
            planted[key] = list(plant(pixels, *lines))
        return planted[key]

    monkeypatch.setattr(script, "lesions", planted_once)
    default, lesional = (script.score(shared_data / "labelled-skin", model) for model in ("bundled", "lesional"))
    assert default["found"] >= 0.4
    assert default["missed"] <= 0.15
    assert default["silent"] <= 0.05
    assert default["ok"] >= 0.75
    assert lesional["found"] >= 0.75
    assert lesional["missed"] <= 0.1


def test_the_lesional_model_gives_up_little_on_the_labelled_scans(shared_data):
    figures = runpy.run_path(str(shared_data.parent / "score.py"))["score"](shared_data / "labelled-skin", "lesional")
    assert figures["dej_px"] <= 5.5


def test_a_real_acanthosis_is_as_thick_as_its_bracket_or_is_flagged(shared_data):
    scan = read(shared_data / "lesion/acanthosis.png", (6, 6))
    under_bracket = segment(scan, "lesional").epidermis_px[0, 590:630]
    assert ((under_bracket >= 45) & (under_bracket <= 75)).all()
    assert "dej_lost" in measure(scan, segment(scan))["flags"][0]


def test_a_faint_scan_is_still_measured_when_shifted_or_in_a_long_volume(shared_data):
    frame = read(shared_data / "second-scanner/forearm_under_suction.png").pixels[0]
    for pixels in (*(frame[:, shift:] for shift in (0, 1, 3, 8)), np.roll(frame, 5, axis=1), np.stack([frame] * 30)):
        layers = segment(Scan(pixels, (5.75, 1.57), depth="optical"))
        assert not any(layers.declined)
        assert np.nanmedian(layers.epidermis_px) == pytest.approx(21, rel=0.3)


def test_a_change_planted_in_a_real_epidermis_is_recovered(shared_data):
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/accuracy.py"))
    for shares in benchmark["planted_recovery"](shared_data / "labelled-skin", segment, (6, 25)).values():
        assert np.nanmean(shares) == pytest.approx(1, abs=0.1)


def test_confident_columns_have_the_smaller_errors(shared_data, frames):
    labelled = runpy.run_path(str(shared_data.parent / "score.py"))["labelled_boundaries"]
    columns = []
    for frame, mask in zip(frames, sorted(shared_data.glob("labelled-skin/masks/*.png")), strict=True):
        layers = segment(Scan(frame, (4.4, 4.4)))
        columns.append([np.abs(layers.dej[0] - labelled(mask)[1]), layers.confidence["dej"][0]])
    error, confidence = np.concatenate(columns, axis=1)
    error, confidence = error[np.isfinite(error)], confidence[np.isfinite(error)]
    sure = confidence > np.median(confidence)
    assert error[sure].mean() <= 0.6 * error[~sure].mean()


SAME_SKIN = {
    "8-bit": lambda a: thickness_um((a >> 8).astype(np.uint8)),
    "float at 0.7 of the gain": lambda a: thickness_um(0.7 * a / 65535),
    "mirrored": lambda a: thickness_um(a[:, ::-1]),
    "40 rows down": lambda a: thickness_um(np.pad(a, ((40, 0), (0, 0)))[:460]),
    "0.5 across": lambda a: thickness_um(a[:, ::2], (4.4, 8.8)),
    "2 in depth": lambda a: thickness_um(cv2.resize(a, None, fx=1, fy=2), (2.2, 4.4)),
}


@pytest.mark.parametrize("change", SAME_SKIN)
def test_every_scan_keeps_its_thickness(frames, original, change):
    np.testing.assert_allclose([SAME_SKIN[change](frame) for frame in frames], original, rtol=0.03)


def test_stretched_scans_read_thicker_on_average(frames, original):
    stretched = [thickness_um(cv2.resize(frame, None, fx=1, fy=1.3)) for frame in frames]
    assert 1.2 <= np.mean(stretched / original) <= 1.35


@pytest.mark.parametrize("site", ["back_of_hand", "forearm_under_suction", "fingertip", "thumb", "silicone_phantom"])
def test_the_second_scanner(shared_data, site):
    path = shared_data / "second-scanner" / site
    raw = site == "thumb"
    frame = np.fromfile(f"{path}.raw", np.uint8).reshape(-1, 1024).T if raw else read(f"{path}.png").pixels[0]
    width = frame.shape[1]
    scan = Scan(frame, (5.75, 4000 / width), depth="optical")
    layers = segment(scan)
    row, surface = measure(scan, layers).iloc[0], layers.surface[0]

    # Between the fixed lines above and the ghost below, the skin's surface is the brightest thing in a column.
    brightest = 350 + cv2.blur(frame[350:750].astype(float), (width // 80, 5)).argmax(axis=0)
    assert np.nanmedian(np.abs(surface - brightest)) < 6
    assert np.isfinite(surface[width // 4 : -width // 4]).mean() > 0.7
    assert np.isnan([surface[: width // 12], surface[width - width // 12 :]]).all()
    if site in ("fingertip", "thumb"):
        assert 200 < row.stratum_corneum_um < 450
    else:
        assert np.isnan(row.stratum_corneum_um)
        assert np.isnan(row.epidermis_um) if site == "silicone_phantom" else 50 <= row.epidermis_um <= 160


@pytest.mark.parametrize("name", ["DS267_Slice200", "DSBad3_Slice147", "deep_skin_scan_TST11_S159"])
def test_the_surface_under_glass(shared_data, name):
    scan = read(shared_data / f"under-glass/{name}.tif")
    mask = read(shared_data / f"under-glass/{name}_mask.png").pixels[0] > 0
    error_um = np.abs(segment(scan).surface[0] - (len(mask) - mask[::-1].argmax(axis=0))) * scan.spacing_um[0]
    assert np.median(np.nan_to_num(error_um, nan=np.inf)) <= 15


def test_five_clicks_where_the_error_is_largest_cut_it_by_a_third(shared_data):
    errors = []
    for each in read_labelled(shared_data / "labelled-skin/manifest.csv", ReadOptions((4.4, 4.4))):
        (label,), layers, anchors = each.labels.dej, segment(each.scan), []
        errors.append([np.abs(bridged(layers.dej[0]) - label)])
        for _ in range(5):
            column = int(np.nanargmax(errors[-1][-1]))
            anchors.append(Anchor("dej", column, label[column]))
            layers = retraced(each.scan, layers, anchors, np.zeros(len(label), bool), load_model())
            errors[-1].append(np.abs(bridged(layers.dej[0]) - label))
    before, *_, after = np.nanmean(errors, axis=2).mean(axis=0)
    assert after <= 2 / 3 * before
