import runpy
from dataclasses import replace

import numpy as np
import pytest

from skinoct import Layers, Scan, Scanner, Skin, load_model, simulate
from skinoct.evaluation.evaluation import evaluated
from skinoct.evaluation.patches import balanced_pixels, patch_scores
from skinoct.evaluation.scores import Comparison, compare, constant_thickness, scores
from skinoct.io.labelled import Labelled, read_labelled
from skinoct.io.options import ReadOptions
from skinoct.segmentation.bundle import Landmarks
from skinoct.segmentation.registry import build

NAN = np.nan


def labelled(surface, dej, subject="a"):
    return Labelled("scan", subject, "", Scan(np.zeros((60, len(dej)))), Layers(surface, dej), {})


def test_figures_worked_by_hand():
    first = Comparison.of(labelled([10, 10, 10, NAN], [28, 30, 32, NAN]), Layers([10] * 4, [31, NAN, 31, 50]))
    second = Comparison.of(labelled([10], [30]), Layers([13], [28]))
    expected = {
        "surface_px": 3 / 4,
        "surface_within_2px": 3 / 4,
        "dej_px": (3 + 1 + 1 + 2) / 4,
        "dej_bias_px": (3 + 1 - 1 - 2) / 4,
        "dej_sd_px": np.std([3, 1, 1, 2]),
        "dej_p95_px": 2.85,
        "thickness_px": (1 + 5) / 2,
        "thickness_within_sd": 1 / 2,
        "thickness_accuracy": 1 - 3 / 20,
        "agreement_low_px": -2 - 1.96 * 18**0.5,
        "dice": 2 * (18 + 20 + 21 + 15) / (63 + 15 + 80),
        "coverage": 3 / 4,
        "found_thickness_px": (21 + 15) / 2,
        "found_thickness_sd_px": 18**0.5,
        "labelled_thickness_px": 20,
    }
    found = scores([first, second])
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_a_scan_with_only_its_surface_labelled_scores_only_that():
    found = scores([Comparison.of(labelled([10, 10], [NAN, NAN]), Layers([11, 11], [30, 30]))])
    assert found["surface_px"] == 1
    assert np.isnan([found["dej_px"], found["thickness_px"], found["dice"]]).all()


def test_the_constant_thickness_comes_from_the_other_subjects():
    comparisons = constant_thickness([labelled([10], [30], "a"), labelled([10], [40], "b")])
    assert [each.thickness[0] for each in comparisons] == [30, 20]


def test_patches_are_balanced_and_on_their_boundaries():
    pixels = balanced_pixels(np.full(50, 10.4), np.full(50, 30.6), 60, 5, 30, 120, np.random.default_rng(0))
    rows = [set(pixels[pixels[:, 2] == kind, 0]) for kind in range(3)]
    assert np.bincount(pixels[:, 2]).tolist() == [120] * 3
    assert (rows[0] & {10, 30}, rows[1], rows[2]) == (set(), {10}, {30})


def test_patches_are_scored_where_the_network_finds_a_boundary_and_not_where_its_landmark_is():
    made, model = simulate(3, Skin(contrast_db=6), Scanner((1, 220, 400))), load_model("cnn-gs-skin")
    surface_px, _, dej_px = np.divide(model.bundle.landmarks.offsets_um, made.scan.calibration.working_step_um[0])
    traced = Layers(made.layers.surface + surface_px, made.layers.dej + dej_px)
    physical_model = build("", replace(model.bundle, landmarks=Landmarks()))

    def recalls(labels, model):
        return [row["recall"] for row in patch_scores([Labelled("", "", "", made.scan, labels, {})], model).report]

    assert recalls(traced, model) == pytest.approx(recalls(made.layers, physical_model), abs=0.01)
    assert recalls(traced, model)[1] > recalls(traced, physical_model)[1] + 0.1


def test_each_scan_has_its_own_errors_and_a_declined_one_has_no_thickness():
    skin = simulate(3, Skin(contrast_db=6, plain=True), Scanner((1, 220, 400)))
    labels = Layers(skin.layers.surface, skin.layers.dej + 10)
    blank = Scan(np.zeros((220, 400)), skin.scan.spacing_um)
    one_rater = dict.fromkeys(labels.boundaries, NAN)
    scans = [
        Labelled(name, "s", "arm", scan, labels, one_rater) for name, scan in (("skin", skin.scan), ("blank", blank))
    ]
    evaluation = evaluated(scans, {"hmm": load_model("hmm")})
    rows = evaluation.by_scan.set_index("scan")
    assert rows.loc["skin", "dej_bias_px"] == pytest.approx(12.5 / 4.4 - 10, abs=1.5)
    assert rows.loc["blank", ["surface_px", "dej_px", "found_thickness_px"]].isna().all()
    site = evaluation.table.query("model == 'hmm' and level == 'site'")
    assert site["found_thickness_px"].item() == pytest.approx(rows.loc["skin", "found_thickness_px"])


def test_our_scores_equal_the_independent_scripts(shared_data):
    folder = shared_data / "labelled-skin"
    theirs = runpy.run_path(str(shared_data.parent / "score.py"))["score"](folder)
    ours = scores(compare(read_labelled(folder / "manifest.csv", ReadOptions((4.4, 4.4))), load_model()))
    del theirs["worst_subject_bias"]
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, abs=1e-3)
