import re
from importlib.util import find_spec

import matplotlib
import numpy as np
import pytest

import skinoct

matplotlib.use("agg")

# `make test-windows` installs no torch, and Windows has no module called resource.
ABSENT = [name for name in ("torch", "onnx", "resource") if not find_spec(name)]


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    missing = re.search(r"No module named '(\w+)'", report.longreprtext)
    if report.failed and missing and missing[1] in ABSENT:
        report.outcome, report.longrepr = "skipped", (str(collector.path), 1, f"there is no {missing[1]} here")
    return report


@pytest.fixture(autouse=True)
def _skip_training_without_torch(monkeypatch):
    if "torch" in ABSENT:
        monkeypatch.setattr("skinoct.training.train.need_torch", lambda: pytest.skip("there is no torch here"))


@pytest.fixture(autouse=True)
def _own_preferences(tmp_path_factory, monkeypatch):
    """The app's list of recent studies, and its reviewer's name, are not the developer's."""
    folder = str(tmp_path_factory.mktemp("preferences"))
    for name in ("XDG_CONFIG_HOME", "APPDATA"):
        monkeypatch.setenv(name, folder)


@pytest.fixture(autouse=True)
def _docstring_examples(request, doctest_namespace):
    """They are written as a user would write them after the usual imports, and may write files."""
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace.update(np=np, skinoct=skinoct)
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
