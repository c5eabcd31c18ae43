import pytest


@pytest.fixture
def manifest(run, tmp_path):
    run("simulate", "--out", tmp_path / "set", "--count", 3, "--rows", 200, "--columns", 300, "--seed", 3)
    path = tmp_path / "set/manifest.csv"
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([f"{header},site", *(f"{row},=<b>arm</b>" for row in rows)]))
    return path


def test_train_measure_and_evaluate(run, table, manifest, tmp_path):
    model, out = tmp_path / "model", tmp_path / "out"
    status, printed, _ = run("train", manifest, "--method", "hmm", "--out", model)
    assert (status, "before (bundled)" in printed) == (0, True)
    assert run("measure", manifest.parent / "images", "--model", model, "--out", out)[0] == 0
    assert {row["landmarks"] for row in table(out / "measurements.csv")} == {"labelled"}

    status, printed, _ = run("evaluate", manifest, "--model", model, "--model", "cnn-gs-skin", "--out", out)
    assert (status, "trained on 3 of these 3 scans" in printed) == (0, True)
    rows = [row for row in table(out / "evaluation.csv") if row["model"] == "cnn-gs-skin"]
    assert [row["level"] for row in rows] == ["all", "subject", "subject", "subject", "site"]
    assert (rows[-1]["group"], rows[0]["weights"]) == ("'=<b>arm</b>", "16499")
    page = (out / "evaluation.html").read_text(encoding="utf-8")
    assert "balanced patches" in page
    assert "constant thickness" in page
    assert "<b>arm" not in page
    assert len(table(out / "evaluation-by-scan.csv")) == 2 * 3
    for name in ("lines-1", "errors-by-scan", "thickness-by-site", "roc", "workings-model", "workings-cnn-gs-skin"):
        assert {path.suffix for path in out.glob(f"figures/{name}.*")} == {".svg", ".pdf", ".png"}
    assert "Transitions" in (out / "figures/workings-model.svg").read_text(encoding="utf-8")


def test_a_worse_model_is_called_no_better_and_a_model_is_not_overwritten(run, manifest, tmp_path):
    call = "train", manifest, "--method", "cnn-gs-skin", "--out", tmp_path / "model"
    call += "--set", "updates=1", "--set", "pretrained=false"
    assert "no better than bundled" in run(*call)[1]
    status, _, (line,) = run(*call)
    assert (status, "--overwrite" in line) == (2, True)


@pytest.mark.parametrize(
    ("change", "cause"), [("kernel", "NAME=VALUE"), ("colour=red", "not a setting"), ("kernel=99", "1 to 7")]
)
def test_a_wrong_setting_gets_one_line(run, manifest, tmp_path, change, cause):
    status, _, (line,) = run("train", manifest, "--method", "cnn-gs", "--set", change, "--out", tmp_path / "model")
    assert (status, cause in line) == (2, True)


def test_a_model_that_is_named_like_a_built_in_one_is_told_apart(run, manifest, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Use it with --model ./hmm" in run("train", manifest, "--method", "hmm", "--out", "hmm")[1]
    assert "give --model ./hmm" in run("measure", manifest, "--model", "hmm", "--out", "built-in")[1]
    assert "built-in model" not in run("measure", manifest, "--model", "./hmm", "--out", "own")[1]
