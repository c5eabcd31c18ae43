import json
from contextlib import contextmanager
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch

from skinoct import Anchor, InputError, Layers, load_model, segment, simulate
from skinoct.errors import SkinoctWarning
from skinoct.evaluation.scores import compare, scores
from skinoct.io.labelled import Labelled
from skinoct.progress import silent
from skinoct.segmentation import registry
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.graph import Graph
from skinoct.segmentation.methods.cnn_gs import PATCH, padded
from skinoct.simulation import Scanner, Skin
from skinoct.training import patch_network, unet_network
from skinoct.training.ablations import RETRAINED, ablations
from skinoct.training.built_in import built_in
from skinoct.training.export import weights_of
from skinoct.training.learner import TrainingTask
from skinoct.training.loop import until_plateau
from skinoct.training.patch_network import PatchNet, dense_graph
from skinoct.training.pretrain_patch_cnn import PatchRecipe, pretrained_patch_cnn
from skinoct.training.pretrain_unet import UNetRecipe, pretrained_unet
from skinoct.training.train import Interrupted, hold_out, trained
from skinoct.training.two_stage.fine_tune import FineTuner
from skinoct.training.two_stage.network import band_network, exported, restored
from skinoct.training.two_stage.pretrain import PretrainingRecipe, pretrained

LABEL_DEPTH_PX = 8
FROM_NOTHING = {"pretrained": False, "follow_thickness": False, "augment": False, "batch": 12}


@pytest.fixture(scope="module")
def scans():
    """Labelled by a convention that the bundled model does not know, and only in part."""
    made = []
    for seed in range(8):
        sample = simulate(seed, Skin(contrast_db=8, plain=True), Scanner((1, 160, 384), surface_um=250))
        dej = sample.layers.dej + LABEL_DEPTH_PX
        dej[:, :60] = np.nan
        made.append(Labelled(str(seed), f"s{seed // 2}", "", sample.scan, Layers(sample.layers.surface, dej), {}))
    return made


@pytest.mark.parametrize("step", [1, 2, 4])
@pytest.mark.parametrize(
    ("method", "changes"), [("cnn-gs-skin", {}), ("cnn-gs-skin", {"kernel": 4, "pool": 3}), ("cnn-gs", {})]
)
def test_dense_probabilities_equal_patch_by_patch(method, changes, step):
    torch.manual_seed(0)
    network = PatchNet(registry.method(method).defaults.changed(changes), standardised=True)
    for weights in network.parameters():
        weights.data *= 3
    network(3 * torch.rand(2, 1, PATCH, PATCH))  # gives the scalings something to fold
    network.eval()
    image = np.random.default_rng(0).random((12, 13), np.float32)
    learned = {"thickness": {"least": 1, "most": 9, "median": 5, "log_sd": 1}}
    graphs = {f"step-{step}": dense_graph(network, step)}
    model = registry.build("", ModelBundle(method, (4, 4), settings={"step": step}, learned=learned, graphs=graphs))
    dense = model.probabilities(image, slice(2, 9))

    patches = np.lib.stride_tricks.sliding_window_view(padded(image), (PATCH, PATCH))[2:9, ::step]
    assert patches[0, 0, PATCH // 2, PATCH // 2] == image[2, 0]
    expected = network(torch.tensor(patches.reshape(-1, 1, PATCH, PATCH))).softmax(1).detach().numpy()
    assert expected.std(axis=0).max() > 1e-3
    np.testing.assert_allclose(dense[:, ::step].T.reshape(-1, 3), expected, atol=1e-5)


def test_the_exported_graph_equals_the_network_and_gives_it_back():
    torch.manual_seed(0)
    network, band = band_network(), torch.randn(1, 3, 128, 96)
    network(band)
    graph = exported(network.eval())
    expected = network(band)[0].softmax(-1).detach()[0]
    np.testing.assert_allclose(Graph(graph)(band[0].numpy())[0], expected, atol=1e-6)
    np.testing.assert_allclose(restored(band_network(), graph)(band)[0].softmax(-1).detach()[0], expected, atol=1e-6)


@pytest.mark.parametrize(("deeper_px", "is_kept"), [(0, True), (30, False)])
def test_fine_tuning_leaves_the_lesion_network_alone_unless_the_labels_contradict_it(sample, deeper_px, is_kept):
    base = registry.load_model("lesional").bundle
    learner = FineTuner(TrainingTask("two-stage", {"updates": 2}, 0, (4.4, 4.4), base))
    labels = Layers(sample.layers.surface, sample.layers.dej + deeper_px)
    learner.learn([Labelled("arm", "s0", "", sample.scan, labels, {})], [])
    tuned = learner.bundle()
    assert (tuned.graphs["lesion"] == base.graphs["lesion"], tuned.settings["lesional"]) == (is_kept, True)
    assert tuned.graphs["band"] != base.graphs["band"]


def test_pretraining_is_seeded_and_gives_a_usable_model(sample):
    first, again = (pretrained(PretrainingRecipe(0, 6, 2, 6, 1), silent) for _ in range(2))
    assert first.sha256 == again.sha256
    assert segment(sample.scan, registry.build("", first)).surface.shape == (1, 700)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("fine-tune", {"updates": 30}),
        ("hmm", {}),
        ("cnn-gs-skin", {"updates": 150, "batch": 96}),
        ("unet", {"updates": 250, "crop": "96,48"}),
        ("unet", {"updates": 250, "crop": "96,48", "pretrained": False, "follow_thickness": False}),
    ],
)
def test_each_method_learns_the_users_convention(tmp_path, scans, method, settings):
    check = trained(scans[:6], tmp_path, method, settings).check
    assert (check.by_subject, check.subjects, check.scans) == (True, 1, 2)
    bundled, tuned = (scores(compare(scans[6:], load_model(model))) for model in (None, tmp_path))
    assert tuned["dej_px"] < 0.75 * bundled["dej_px"]
    assert tuned["surface_px"] < bundled["surface_px"]
    depth = scans[6].labels.dej[0, 200] + 10
    line = segment(scans[6].scan, tmp_path, [Anchor("dej", 200, depth)]).dej[0, 197:204]
    assert line[3] == pytest.approx(depth)
    assert line == pytest.approx(depth, abs=4)


@pytest.mark.parametrize(
    ("name", "make", "recipe"),
    [("cnn-gs-skin", pretrained_patch_cnn, PatchRecipe), ("unet", pretrained_unet, UNetRecipe)],
)
def test_a_published_networks_recipe_is_seeded_and_is_the_built_in_ones(name, make, recipe):
    first, again = (make(recipe(scans=2, updates=2, batch=2), silent) for _ in range(2))
    assert first.sha256 == again.sha256
    shipped = load_model(name)
    assert registry.build("", first).settings == shipped.settings
    assert first.working_step_um == shipped.step_um
    assert json.loads(json.dumps(asdict(recipe()))).items() <= shipped.bundle.training.items()


@pytest.mark.parametrize("labelled", ["thin", "thick"])
def test_a_trained_model_declines_the_kinds_that_it_was_not_shown(labelled):
    made = {kind: simulate(2, Skin(kind), Scanner((1, 400, 600))) for kind in ("thin", "thick", "phantom")}
    model = trained([Labelled("", "", "", made[labelled].scan, made[labelled].layers, {})], None, "hmm").model
    for kind, each in made.items():
        layers = segment(each.scan, model)
        assert np.isnan(layers.dej).all() == bool(layers.declined[0]) == (kind != labelled)


def test_the_built_in_attenuation_path_is_what_its_recipe_gives():
    assert built_in("attenuation-path", 0, silent).sha256 == load_model("attenuation-path").bundle.sha256


def test_the_built_in_u_net_is_restored_exactly():
    image, model = torch.rand(1, 1, 64, 64, generator=torch.Generator().manual_seed(0)), load_model("unet")
    network = unet_network.restored(model.settings.width, model.bundle.graphs)
    expected = model.graphs["unet"](image[0].numpy())[0]
    np.testing.assert_allclose(network(image).softmax(1).detach()[0], expected, atol=1e-4)


def test_the_built_in_patch_classifier_is_restored_exactly():
    image, model = torch.rand(1, 1, 64, 64, generator=torch.Generator().manual_seed(0)), load_model("cnn-gs-skin")
    network = patch_network.Dense(patch_network.restored(model.settings, model.bundle.graphs), 4)
    expected = model.graphs["step-4"](image[0].numpy())[0]
    np.testing.assert_allclose(network(image).softmax(1).detach()[0], expected, atol=1e-4)


def test_a_network_of_another_form_starts_from_random_weights_and_says_so(scans):
    with pytest.warns(SkinoctWarning, match="random weights"):
        model = trained(scans[:1], None, "cnn-gs-skin", {"dense": 8, "updates": 1, "augment": False}).model
    assert model.settings.pretrained is False
    assert model.step_um == scans[0].scan.calibration.working_step_um


@pytest.mark.parametrize(("skin", "follows"), [(Skin(contrast_db=6), True), (Skin("thick", 200, 180), False)])
def test_the_first_rise_is_followed_only_where_it_is_the_labelled_dej(skin, follows):
    made = simulate(3, replace(skin, plain=True), Scanner((1, 220, 300), surface_um=200))
    model = trained([Labelled("", "", "", made.scan, made.layers, {})], None, "hmm").model
    assert model.settings.follow_thickness is follows


def test_the_papers_way_learns_from_random_weights(scans):
    settings = FROM_NOTHING | {"updates": 100, "batch": 48}
    model = trained(scans[:1], None, "cnn-gs-skin", settings).model
    assert scores(compare(scans[6:], model))["surface_px"] < 2


def test_the_ablations_change_what_they_say():
    made = [simulate(seed, Skin(plain=True), Scanner((1, 110, 64), surface_um=120)) for seed in range(2)]
    few = [Labelled(str(at), str(at), "", each.scan, each.layers, {}) for at, each in enumerate(made)]
    table = ablations(few, {"updates": 1, "batch": 3, "augment": False}, 0, silent).set_index("change")
    assert set(RETRAINED) < set(table.index)
    # Three convolutions and two dense layers, each with its biases.
    assert table.loc["none", "weights"] == 80 + 1168 + 2320 + 12_832 + 99
    assert table.loc["dense=8", "weights"] == 80 + 1168 + 2320 + 3208 + 27
    assert table.loc["prune=0.8", "weights"] == pytest.approx(0.2 * 16_499, rel=0.03)
    assert table.loc["cnn-gs", "weights"] > 5 * 16_499
    assert table.loc["one core", "patch_accuracy"] == pytest.approx(table.loc["none", "patch_accuracy"], abs=0.01)
    with pytest.raises(InputError, match="held-out"):
        ablations(few[:1], {}, 0, silent)
    with pytest.raises(InputError, match="random weights"):
        ablations(few, {"pretrained": True}, 0, silent)


def test_training_is_seeded(tmp_path, scans):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        trained(scans[:1], tmp_path / name, "cnn-gs-skin", FROM_NOTHING | {"updates": 2}, seed)
    first, again, other = (load_model(tmp_path / name).bundle.graphs for name in ("first", "again", "other"))
    assert first == again != other


@pytest.mark.parametrize("settings", [{"batch": 12}, FROM_NOTHING | {"loss": "kl"}])
def test_pruning_zeroes_that_share_of_the_weights(tmp_path, scans, settings):
    trained(scans[:1], tmp_path, "cnn-gs-skin", settings | {"updates": 10, "prune": 0.8})
    weights = [each for each in weights_of(load_model(tmp_path).bundle.graphs["step-1"]).values() if each.ndim == 4]
    assert torch.cat([each.ravel() == 0 for each in weights]).float().mean() == pytest.approx(0.8, abs=0.01)


def test_an_int8_model_is_smaller_and_gives_nearly_the_same(tmp_path, scans):
    for int8 in (False, True):
        trained(scans[:1], tmp_path / str(int8), "cnn-gs-skin", FROM_NOTHING | {"updates": 5, "int8": int8})
    full, small = load_model(tmp_path / "False"), load_model(tmp_path / "True")
    image = np.random.default_rng(0).random((20, 20), np.float32)
    np.testing.assert_allclose(*(each.probabilities(image, slice(0, 20)) for each in (full, small)), atol=0.03)
    assert len(small.bundle.graphs["step-4"]) < 0.5 * len(full.bundle.graphs["step-4"])


def test_early_stopping_keeps_the_best_weights():
    network, losses = torch.nn.Linear(1, 1), iter([5.0, 3, 4, 4, 4, 1])
    network.bias.data.zero_()
    best = until_plateau(
        network, lambda: network.bias.data.add_(1), lambda: torch.tensor(next(losses)), 10, lambda: None
    )
    assert (best, network.bias.item(), next(losses)) == (2, 2, 1)


@pytest.mark.parametrize("seed", range(5))
def test_no_subject_is_both_trained_on_and_held_out(scans, seed):
    training, held = ({each.subject for each in part} for part in hold_out(scans, seed))
    assert (len(training), len(held), training & held) == (3, 1, set())


@pytest.mark.parametrize("method", ["fine-tune", "cnn-gs-skin"])
def test_an_interruption_leaves_a_usable_model(tmp_path, scans, method):
    @contextmanager
    def progress(description, total):
        def advance():
            if description != "Simulating":
                raise KeyboardInterrupt

        yield advance

    with pytest.raises(Interrupted, match="as it stood"):
        trained(scans, tmp_path, method, {"updates": 5}, progress=progress)
    assert json.loads((tmp_path / "model.json").read_text())["training"]["finished"] is False
    assert np.isfinite(segment(scans[0].scan, tmp_path).surface).any()
