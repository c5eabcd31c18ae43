import matplotlib
import numpy as np
import pytest

import skinoct

matplotlib.use("agg")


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
