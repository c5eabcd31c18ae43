"""What is promised of every public name, and of the example that uses them."""

import ast
import runpy
from pathlib import Path

import pytest
from numpydoc.validate import validate

import skinoct

EXAMPLES = sorted(Path(__file__).parents[1].glob("examples/*.py"))
# numpydoc's checks that this project's style leaves out: a summary that starts on its own line, a See Also section, and
# an extended summary.
NOT_OUR_STYLE = {"GL01", "SA01", "ES01"}


@pytest.mark.parametrize("name", skinoct.__all__)
def test_a_public_name_has_a_whole_numpy_docstring(name):
    assert [error for error in validate(f"skinoct.{name}")["errors"] if error[0] not in NOT_OUR_STYLE] == []


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_uses_public_names_alone(example):
    nodes = list(ast.walk(ast.parse(example.read_bytes())))
    imported = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    imported += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert [name for name in imported if name.startswith("skinoct")] == ["skinoct"]
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "skinoct"}
    assert used <= set(skinoct.__all__)


def test_the_example_study_finds_the_treatment_and_the_tumours(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(EXAMPLES[0].with_name("study.py")))
    # Of two subjects' simulated forearms, which the treatment thickens by 10 µm.
    assert names["effect_um"].mean() == pytest.approx(10, abs=9)
    assert names["trained"].table["auc"][0] > 0.8
    assert skinoct.load_classifier("skinoct-example/classifier").classes == ["healthy", "scc"]
    assert Path("skinoct-example/scan.png").stat().st_size > 10_000
