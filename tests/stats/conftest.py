from itertools import product

import numpy as np
import pandas as pd
import pytest

VISITS = ("Day 0", "Day 15", "Day 29")


@pytest.fixture(scope="session")
def make_log():
    """Active thins by 5 µm at Day 15 and 10 at Day 29. Subjects have an arm on each side, unless `parallel`."""

    def make(subjects=12, parallel=False, seed=0):
        rng, rows = np.random.default_rng(seed), []
        for subject in range(subjects):
            level, sides, age = rng.normal(100, 10), rng.normal(0, 3, 2), int(rng.integers(20, 70))
            for side, (step, visit) in product(range(1 if parallel else 2), enumerate(VISITS)):
                arm = ("Vehicle", "Active")[(subject + side) % 2]
                value = level + sides[side] - 5 * step * (arm == "Active") + rng.normal(0, 1.5)
                for repeat in (1, 2):
                    measured = round(value + rng.normal(0, 1), 1)
                    rows.append((f"{subject + 1:03}", visit, "Forearm", "LR"[side], arm, repeat, age, measured))
        names = ["subject", "visit", "site", "side", "treatment", "repeat", "age", "epidermis_um"]
        return pd.DataFrame(rows, columns=names)

    return make


@pytest.fixture
def log(make_log):
    return make_log()
