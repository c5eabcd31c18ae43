import matplotlib
import numpy as np
import pytest

import skinoct

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _docstring_examples(request, doctest_namespace):
    """They are written as a user would write them after the usual imports, and may write files."""
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace.update(np=np, skinoct=skinoct)
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
