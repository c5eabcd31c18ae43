"""Random sequences of what happens to a study, against a plain model of what should then be in it."""

import random
import shutil
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

import skinoct
from skinoct.errors import FileInUse
from skinoct.study import layout

STEPS = 30


class Killed(BaseException):
    pass


@dataclass
class File:
    source: int
    state: str = "automatic"
    code: str | None = None


class Model:
    """`files` is what is in the folder of scans, and `listed` what the results hold, by name."""

    def __init__(self, rng, root, sources, edit, open_in_excel):
        self.rng, self.sources, self.apply, self.open_in_excel = rng, sources, edit, open_in_excel
        self.inputs, self.out, self.sent = root / "in", root / "out", root / "export"
        self.files, self.listed, self.names, self.meanings = {}, {}, (f"{n}.tif" for n in count()), {}
        self.inputs.mkdir()
        for source in range(2):
            self.add(source)
        self.measure()

    def add(self, source):
        shutil.copy(self.sources[source], self.inputs / (name := next(self.names)))
        self.files[name] = File(source)

    def measure(self):
        skinoct.measure_study(self.inputs, self.out)
        self.listed = dict(self.files)

    def edit(self):
        name = self.rng.choice(list(self.listed))
        action, state = self.rng.choice([("accept", "accepted"), ("exclude", "excluded"), ("reset", "automatic")])
        if self.listed[name].state == "excluded":
            self.apply(self.out, name, "include")
        self.apply(self.out, name, action, cause="motion")
        self.listed[name].state = state

    def copy(self):
        self.measure()  # A rename and a copy of one file between two runs could not be told apart by anyone.
        self.add(self.rng.choice(list(self.files.values())).source)
        self.measure()

    def rename(self):
        self.measure()
        old, new = self.rng.choice(list(self.files)), next(self.names)
        (self.inputs / old).rename(self.inputs / new)
        self.files[new] = self.files.pop(old)

    def lock(self):
        with self.open_in_excel(self.out / self.rng.choice(layout.TABLES_AND_REPORT)), suppress(FileInUse):
            self.measure()
        self.check_that_the_tables_agree()

    def kill(self):
        """At one of the moments at which a file is put in place, and for good: nothing is tidied up afterwards."""
        left, replace = self.rng.randrange(8), Path.replace

        def dying(source, target):
            nonlocal left
            if (left := left - 1) < 0:
                raise Killed
            return replace(source, target)

        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            patch.setattr(Path, "replace", dying)
            self.measure()

    def export(self):
        names = skinoct.export_study(self.out, self.sent).tables.names
        sent = pd.read_csv(self.sent / layout.MEASUREMENTS).set_index("scan")
        for name, file in self.listed.items():
            assert self.meanings.setdefault(names[name], file.source) == file.source
            assert file.code in (None, names[name])
            assert state_of(sent.loc[names[name]]) == file.state
            file.code = names[name]
        assert len(sent) == len(self.listed)

    def check(self):
        rows = skinoct.open_results(self.out).rows
        assert {name: state_of(row) for name, row in rows.items()} == {n: f.state for n, f in self.listed.items()}

    def check_that_the_tables_agree(self):
        scans, frames = (pd.read_csv(self.out / name) for name in (layout.MEASUREMENTS, layout.FRAMES))
        assert {(row.scan, row.status == "excluded") for row in frames.itertuples()} == {
            (row.scan, row.status == "excluded") for row in scans.itertuples()
        }


def state_of(row):
    return "excluded" if row["status"] == "excluded" else row["review"]


@pytest.mark.parametrize("seed", range(4))
def test_a_study_holds_what_it_should_after_any_sequence(seed, tmp_path, small_scans, edit, open_in_excel):
    rng = random.Random(seed)
    model = Model(rng, tmp_path, sorted(small_scans.iterdir()), edit, open_in_excel)
    for step in rng.choices(
        ["measure", "edit", "rename", "copy", "lock", "kill", "export"], [1, 4, 2, 1, 2, 3, 2], k=STEPS
    ):
        getattr(model, step)()
        model.check()
        if step in ("lock", "kill") and rng.random() < 0.5:
            model.measure()
            model.check_that_the_tables_agree()
