"""A trained model's scale and its checks follow its labels."""

import json
from dataclasses import replace

import numpy as np
import pytest
import tifffile

import skinoct
from skinoct import Layers, Scan, Scanner, Skin, segment, simulate
from skinoct.io.labelled import Labelled
from skinoct.segmentation import declining, registry
from skinoct.training.train import trained
from skinoct.training.two_stage.starting import starting_point
from skinoct.training.two_stage.tiles import rescaled

CELLULAR = Scanner((1, 150, 260), (2.0, 4.0, 4.0), surface_um=90, speckle_um=(1.5, 3.0), looks=4)


def cellular(seed):
    """A bright epidermis over a dark dermis."""
    thickness_um = np.random.default_rng(seed).uniform(45, 70)
    sample = simulate(seed, Skin(living_epidermis_um=thickness_um, contrast_db=-7, plain=True), CELLULAR)
    return Labelled(str(seed), str(seed), "", sample.scan, Layers(sample.geometry[0], sample.geometry[2]), {})


def declared_at(sample, times):
    scan = Scan(sample.scan.pixels, np.multiply(sample.scan.spacing_um[:2], times).tolist())
    return Labelled("arm", "s0", "", scan, sample.layers, {})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    trained([cellular(seed) for seed in range(6)], folder, settings={"updates": 60})
    return skinoct.load_model(folder)


@pytest.mark.parametrize("times", [0.25, 3])
def test_a_model_at_its_own_scale_reads_a_scan_of_that_scale_as_the_usual_one_does(sample, tmp_path, times):
    usual, labelled = skinoct.load_model(), declared_at(sample, times)
    rescaled(usual.bundle, (4.4 * times, 17.6 * times)).save(tmp_path)
    assert json.loads((tmp_path / "model.json").read_bytes())["format_version"] == 2
    np.testing.assert_allclose(segment(labelled.scan, tmp_path).dej, segment(sample.scan).dej, atol=0.05)

    method, start = starting_point([labelled], usual.bundle)
    assert (method, start.working_step_um[0]) == ("two-stage", pytest.approx(4.4 * times, rel=0.4))
    assert "lesion" not in start.graphs


def test_skin_of_the_usual_size_keeps_the_usual_scale(sample):
    bundle = skinoct.load_model().bundle
    assert starting_point([declared_at(sample, 1)], bundle) == ("two-stage", bundle)


def test_the_limits_on_a_frames_size_follow_the_scale(sample):
    fine = registry.build("fine", rescaled(skinoct.load_model().bundle, (0.44, 1.76)))
    small = declared_at(sample, 0.1).scan
    assert np.isnan(segment(small).surface).all()
    assert np.isfinite(segment(small, fine).dej).mean() > 0.9
    with pytest.raises(skinoct.InputError, match="over the limit of 3 x 20 mm"):
        segment(declared_at(sample, 4).scan, fine)


def test_a_bright_layer_over_a_dark_one_is_learned(model):
    assert model.bundle.method == "own-tissue"
    for labelled in map(cellular, (*range(6), *range(100, 104))):
        found = segment(labelled.scan, model).epidermis_px
        assert np.nanmean(found) == pytest.approx(labelled.labels.epidermis_px.mean(), rel=0.1)


@pytest.mark.parametrize("skin", [Skin("phantom"), Skin("empty"), Skin(living_epidermis_um=60, contrast_db=7)])
def test_what_is_unlike_the_labels_is_declined(model, skin):
    for seed in range(3):
        layers = segment(simulate(seed, skin, CELLULAR).scan, model)
        assert np.isnan(layers.dej).all()
        assert layers.declined[0] == declining.UNLIKE_THE_TRAINING or np.isnan(layers.surface).all()


def test_no_line_is_drawn_where_the_layer_is_missing(model):
    labelled, bare = cellular(100), simulate(100, Skin("phantom", plain=True), CELLULAR).scan.pixels
    pixels = np.concatenate([labelled.scan.pixels[..., :130], bare[..., 130:]], axis=2)
    dej = segment(Scan(pixels, CELLULAR.spacing_um), model).dej[0]
    assert np.isfinite(dej[:100]).mean() > 0.5
    assert np.isnan(dej[160:]).all()


def test_a_click_holds_where_the_model_would_decline(model):
    sample = simulate(0, Skin(living_epidermis_um=60, contrast_db=7), CELLULAR)
    depth = float(sample.geometry[2, 0, 100])
    assert segment(sample.scan, model, [skinoct.Anchor("dej", 100, depth)]).dej[0, 100] == pytest.approx(depth)


def test_a_model_that_lacks_its_checks_is_refused(model, tmp_path):
    replace(model.bundle, learned={"boundaries": ["surface"]}).save(tmp_path)
    with pytest.raises(skinoct.InputError, match="damaged"):
        skinoct.load_model(tmp_path)


def test_training_ends_in_a_verdict_with_pictures_and_names_what_to_label_next(run, tmp_path):
    manifest = skinoct.simulate_study(tmp_path / "set", count=5, scanner=Scanner((1, 160, 256), surface_um=250))
    manifest.write_text("\n".join(manifest.read_text().splitlines()[:-1]))
    tifffile.imwrite(tmp_path / "set/images/phantom.tif", np.zeros((160, 256), np.uint8))
    status, printed, _ = run("train", manifest, "--method", "hmm", "--out", tmp_path / "model")
    assert (status, "that it had not learned from" in printed) == (0, True)
    assert "least sure of them: phantom.tif, simulated_4.tif." in printed
    assert (tmp_path / "model-check.html").read_text(encoding="utf-8").count("<img") == 1
    assert not [path for path in (tmp_path / "model").iterdir() if b"simulated_" in path.read_bytes()]


@pytest.mark.parametrize(("turn", "is_told"), [(np.asarray, True), (np.flipud, False), (np.transpose, False)])
def test_a_cross_section_with_no_surface_points_to_training(turn, is_told):
    """The tissue starts at the top of the picture, as it does under a full-field scanner's glass."""
    rng = np.random.default_rng(0)
    picture = 200 * np.exp(-np.arange(300) / 90)[:, None] * rng.gamma(8, 1 / 8, (300, 300))
    scan = Scan(turn(picture).astype(np.float32), (1.0, 1.0))
    blank = Layers(*np.full((2, 300), np.nan))
    assert ("train a model" in skinoct.summarise(scan, blank)["reason"].item()) == is_told
