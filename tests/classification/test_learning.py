import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC

from skinoct import InputError
from skinoct.classification import validation
from skinoct.classification.atlas import atlas_of
from skinoct.classification.classifier import Classifier
from skinoct.classification.feature_set import FeatureSet
from skinoct.classification.feature_table import as_features
from skinoct.classification.fitting import METHODS, fitted
from skinoct.classification.labelled_rows import labelled_rows
from skinoct.classification.performance import figures
from skinoct.classification.selection import select
from skinoct.classification.validation import cross_validated
from skinoct.measurement.texture import IBSI_IDS

NAMES = ["attenuation", *IBSI_IDS]
SETTINGS = {"attenuation": "attenuation_per_mm", "binning": "32", "depth_step_um": 4.4}


def feature_set(seed=0, subjects=12, each=10, signal=0.0):
    """Each subject has a look of its own, and one class."""
    rng, subject = np.random.default_rng(seed), np.repeat(np.arange(subjects), each)
    values = rng.normal(size=(subjects, 63))[subject] + 0.3 * rng.normal(size=(len(subject), 63))
    about = pd.DataFrame({"subject": subject.astype(str), "class": np.where(subject % 2, "bcc", "healthy")})
    return FeatureSet(about, pd.DataFrame(values + signal * (subject % 2)[:, None], columns=NAMES), SETTINGS)


@pytest.mark.parametrize("subset", ["supervised", "pca"])
def test_subjects_own_noise_scores_at_chance_by_default_and_nearly_perfectly_by_image(subset):
    runs = [labelled_rows(feature_set(seed, 10), "class") for seed in range(12)]
    tables = [cross_validated(data, ("linear-svm", subset), compare=False).table for data in runs]
    assert set(tables[0]["split"]) == {"by subject"}
    assert pd.concat(tables)[["accuracy", "auc"]].mean().tolist() == pytest.approx([0.5, 0.5], abs=0.12)
    both = cross_validated(runs[0], ("linear-svm", "all"), compare=False, by_image=True).table
    assert both["split"].tolist() == ["by subject", "by image (optimistic)"]
    assert both["accuracy"][0] < 0.8 < 0.95 < both["accuracy"][1]


def test_selection_sees_only_the_training_subjects(monkeypatch):
    data, seen = labelled_rows(feature_set(subjects=20), "class"), []
    monkeypatch.setattr(validation, "select", lambda subset, values, *_: seen.append(values[:, 0]) or [0])
    validation.held_out_scores(data, [("lda", "pca")], data.subjects, 0, lambda share: None)
    assert [len(set(data.subjects[np.isin(data.values[:, 0], rows)])) for rows in seen] == [18] * 100


def test_pca_takes_one_feature_from_each_source_of_variance():
    sources = np.random.default_rng(0).normal(size=(500, 6))
    blocks = np.repeat(np.arange(6), [20, 14, 10, 7, 4, 2])
    chosen = select("pca", sources[:, blocks] * np.linspace(1, 900, len(blocks)), np.arange(500) % 2, [])
    assert blocks[chosen].tolist() == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("method", METHODS)
def test_each_classifier_learns_and_is_the_same_once_saved(tmp_path, method):
    found = cross_validated(
        labelled_rows(feature_set(subjects=10, signal=4), "class"), (method, "paper"), compare=False
    )
    (row,) = found.table.to_dict("records")
    assert (row["class"], row["accuracy_low"] <= row["accuracy"], row["accuracy"] > 0.85) == ("bcc", True, True)
    (tmp_path / "classifier.json").write_text(found.classifier.text())
    new = feature_set(1, signal=4)
    predicted = Classifier.load(tmp_path).predict(new)
    pd.testing.assert_frame_equal(predicted, found.classifier.predict(new))
    assert (predicted["predicted"] == new.about["class"]).mean() > 0.85


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("count", [2, 4])
def test_the_stored_arrays_score_as_scikit_learns_models_do(count):
    rng, classes = np.random.default_rng(0), np.arange(120) % count
    values = 7 + 3 * rng.normal(size=(120, 5)) + rng.normal(size=(count, 5))[classes]
    rows = scale(values)
    for method, theirs in {
        "linear-svm": LinearSVC(dual=False),
        "quadratic-svm": SVC(kernel="poly", degree=2, coef0=1, gamma="auto"),
    }.items():
        scores = fitted(method, values, classes).scores(values)
        found = scores[:, 1] - scores[:, 0] if count == 2 else scores
        np.testing.assert_allclose(found, theirs.fit(rows, classes).decision_function(rows), atol=1e-6)
    for method, theirs in {
        "knn": KNeighborsClassifier(5),
        "network": MLPClassifier(10, solver="lbfgs", alpha=1.0, max_iter=40, random_state=0),
    }.items():
        found = np.exp(fitted(method, values, classes).scores(values)) - 0.02
        np.testing.assert_allclose(found, theirs.fit(rows, classes).predict_proba(rows), atol=1e-4)


def test_supervised_selection_finds_the_quiet_features_that_matter_and_not_their_copies():
    rng, classes = np.random.default_rng(0), np.arange(400) % 2
    values = rng.normal(size=(400, 8)).repeat(5, axis=1) + 0.01 * rng.normal(size=(400, 40))
    values[:, :5] += 2 * classes[:, None]
    values[:, 39] = 0.001 * (rng.normal(size=400) + classes)
    first, second, *_ = select("supervised", values, classes, [])
    assert first < 5
    assert second == 39


def test_a_nearly_perfect_score_has_no_higher_a_lower_limit_than_a_perfect_one():
    data = labelled_rows(feature_set(), "class")
    perfect = np.eye(2)[data.classes][None]
    nearly = perfect.copy()
    nearly[0, 0] = 0, 1
    (best,), (next_best,) = figures(perfect, data, 0), figures(nearly, data, 0)
    assert next_best["auc"] < best["auc"] == 1
    assert next_best["auc_low"] == pytest.approx(best["auc_low"])


def test_the_figures_are_scikit_learns():
    found = cross_validated(labelled_rows(feature_set(signal=0.5), "class"), ("knn", "all"), compare=False)
    (scores,), truth, row = found.scores.values(), found.data.classes, found.table.iloc[0]
    assert row["auc"] == pytest.approx(np.mean([roc_auc_score(truth, each[:, 1]) for each in scores]))
    assert row["sensitivity"] == pytest.approx(scores.argmax(axis=2)[:, truth == 1].mean())
    assert row["specificity"] == pytest.approx(1 - scores.argmax(axis=2)[:, truth == 0].mean())


def test_a_saved_classifier_refuses_other_settings_and_damage(tmp_path):
    saved = cross_validated(labelled_rows(feature_set(subjects=4), "class"), ("lda", "pca"), compare=False).classifier
    new = feature_set()
    saved.probabilities(FeatureSet(new.about, new.values, SETTINGS | {"depth_step_um": 4.42}))
    for change in (
        {"binning": "16"},
        {"depth_step_um": 3.0},
        {"despeckle": "bm3d"},
        {"attenuation": "grey_slope_per_mm"},
    ):
        with pytest.raises(InputError, match=next(iter(change))):
            saved.probabilities(FeatureSet(new.about, new.values, SETTINGS | change))
    model = saved.model.document()
    for change, cause in (
        ({"model": model | {"form": "os.system"}}, "damaged"),
        ({"model": model | {"weights": model["weights"][1:]}}, "damaged"),
        ({"model": model | {"scale": [0] * 6}}, "damaged"),
        ({"depths": [1.5, "deep"]}, "damaged"),
        ({"format_version": 3}, "newer"),
    ):
        (tmp_path / "classifier.json").write_text(json.dumps(json.loads(saved.text()) | change))
        with pytest.raises(InputError, match=cause):
            Classifier.load(tmp_path)


def test_what_cannot_be_validated_names_the_cause():
    features = feature_set()
    with pytest.raises(InputError, match=r"no subject column.*by subject"):
        labelled_rows(FeatureSet(features.about[["class"]], features.values, SETTINGS), "class")
    features.about.loc[:9, "class"] = "scc"
    with pytest.raises(InputError, match="scc has one subject"):
        labelled_rows(features, "class")
    features.values.loc[20, "mean"], features.values["attenuation"] = np.nan, np.nan
    data = labelled_rows(features, "class", ["BCC", "healthy"])
    assert data.values.shape == (109, 62)
    assert ["attenuation" in data.notes[0], data.notes[1][:8]] == [True, "1 of 110"]


def test_a_table_of_unlike_rows_is_not_pooled(tmp_path):
    (tmp_path / "a.csv").write_text("mean,binning\n1,32 levels\n2,32 levels\n3,16 levels\n")
    with pytest.raises(InputError, match="row 2 and row 4 differ in binning"):
        as_features(tmp_path / "a.csv")


def sites(seed, subjects, regions=10):
    """Only the palm's mean differs, but each scan has a look of its own."""
    rng = np.random.default_rng(seed)
    cells = pd.MultiIndex.from_product([map(str, range(subjects)), ["arm", "palm"], ["epidermis", "dermis"]])
    about = cells.to_frame(index=False, name=["subject", "site", "layer"])
    values = pd.DataFrame(rng.normal(size=(len(about), 63)), columns=NAMES)
    values["mean"] += 8 * (about["site"] == "palm")
    rows = np.repeat(about.index, regions)
    about = about.assign(scan=about["subject"] + about["site"]).loc[rows].reset_index(drop=True)
    return FeatureSet(about, values.loc[rows].reset_index(drop=True) + rng.normal(0, 0.1, (len(rows), 63)), SETTINGS)


def test_an_atlas_counts_subjects_not_regions_and_holds_95_percent_of_new_ones():
    atlas = atlas_of(sites(0, 10))
    tables = atlas.tables
    assert set(tables["means"]["subjects"]) == {10}
    for name in ("anova", "between_sites"):
        assert set(tables[name].query("q < 0.01")["feature"]) == {"mean"}
    assert not (tables["between_layers"]["q"] < 0.01).any()
    new = sites(1, 10)
    scores = atlas.score(new)
    assert scores["value"].between(scores["low"], scores["high"]).mean() == pytest.approx(0.95, abs=0.02)
    wrong = atlas.score(FeatureSet(new.about.assign(site="ARM"), new.values, SETTINGS)).query("scan == '0palm'")
    assert set(wrong.nlargest(2, "score")["feature"]) == {"mean"}
    with pytest.raises(InputError, match="no site 'nose'"):
        atlas.score(FeatureSet(new.about.assign(site="nose"), new.values, SETTINGS))


def test_one_scan_under_two_subjects_is_refused():
    features = sites(0, 4)
    features.values.iloc[-1] = features.values.iloc[0]
    with pytest.raises(InputError, match="subjects 0 and 3 have identical"):
        atlas_of(features)
