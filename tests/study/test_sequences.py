"""Random sequences of what happens to a study, by every route, against a plain model of what should then be in it."""

import hashlib
import io
import os
import random
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import skinoct
from skinoct.study import layout, watching
from skinoct.study.options import ScanOptions, StudyOptions
from skinoct.study.state import store

STEPS, SEEDS = 40, int(os.environ.get("SKINOCT_SEQUENCES", 2))
SPACINGS = (3.6, 4.0, 4.4, 4.8)
WEIGHTS = {
    **{"command": 3, "choose": 3, "drop": 2, "watch": 3, "overwrite": 2, "rename": 1, "log": 3, "change": 3},
    **{"edit": 4, "remove": 2, "bring_back": 2, "move_all": 1, "move_scans": 2, "unplug": 2, "plug_in": 3},
    **{"kill": 3, "lock": 1, "export": 1, "delete_cache": 1},
}


class Killed(BaseException):
    pass


@dataclass(eq=False)
class Expected:
    """One scan. `folder` is one of the model's, and each spacing is a depth step in µm."""

    source: int
    sha256: str
    folder: str
    name: str
    batch: float | None = None
    listed: float | None = None
    own: float | None = None
    measured_at: float | None = None
    accepted_at: float | None = None
    subject: str = ""
    log: int = 0
    state: str = "automatic"
    is_removed: bool = False
    is_overwritten: bool = False
    code: str | None = None

    @property
    def spacing(self):
        return self.own or self.listed or self.batch


class Model:
    """Scans are in the folders `a` and `b`, in `scanner`, which is watched, and in `uploads`."""

    def __init__(self, rng, root, pictures, run, app, open_in_excel):
        self.rng, self.root, self.pictures = rng, root / "0", pictures
        self.run, self.app, self.open_in_excel = run, app, open_in_excel
        self.scans, self.numbers, self.unplugged = [], count(1), set()
        self.places = {name: name for name in ("a", "b", "scanner")}
        for name in self.places:
            (self.root / name).mkdir(parents=True)
        self.command()

    @property
    def out(self):
        return self.root / "results"

    def path(self, folder):
        return self.root / self.places[folder]

    def ask(self, path, **body):
        return self.app(self.out).ask(path, **body)

    def made(self, folder, name=None):
        """A picture that no other has the content of, and its bytes."""
        number, source = next(self.numbers), self.rng.randrange(len(self.pictures))
        pixels = self.pictures[source].copy()
        pixels[-1, :2] = divmod(number, 256)
        Image.fromarray(pixels).save(content := io.BytesIO(), "png")
        scan = Expected(source, hashlib.sha256(content.getvalue()).hexdigest(), folder, name or f"{number}.png")
        if folder != "uploads":
            (self.path(folder) / scan.name).write_bytes(content.getvalue())
        self.scans.append(scan)
        return scan, content.getvalue()

    def any_folder(self):
        return self.rng.choice([name for name in "ab" if name not in self.unplugged])

    def any_scan(self, test=lambda scan: True):
        return self.rng.choice([scan for scan in self.scans if not scan.is_removed and test(scan)] or [None])

    def is_in_reach(self, scan):
        return scan.folder not in self.unplugged and not scan.is_overwritten

    def record(self, scan):
        (found,) = (record for record in self.app(self.out).study.state.scans.values() if record.sha256 == scan.sha256)
        return found

    def give(self, folder, spacing):
        """A command's spacing is for its folder's scans, and for the dropped ones that had the same as they had."""
        named = [scan for scan in self.scans if scan.folder == folder and not scan.is_overwritten]
        before = {scan.batch for scan in named if scan.measured_at}
        dropped = [scan for scan in self.scans if scan.folder == "uploads" and scan.batch in before]
        for scan in named + dropped:
            scan.batch = spacing

    def measure(self, folder, *options):
        return self.run("measure", self.path(folder), "--out", self.out, "--workers", 1, *options)

    def command(self, before=lambda measure: None):
        folder, spacing = self.any_folder(), self.rng.choice(SPACINGS)
        self.made(folder)
        self.give(folder, spacing)
        before(lambda: self.measure(folder, "--spacing-um", f"{spacing},5"))
        assert self.measure(folder, "--spacing-um", f"{spacing},5")[0] in (0, 1)

    def take(self, folder, spacing):
        self.ask("batch/folder", folder=str(self.path(folder)))
        self.ask("batch/measure", texts={"spacing_um": f"{spacing} x 5"}, stack=False)

    def choose(self):
        scan, _ = self.made(self.any_folder())
        scan.batch = self.rng.choice(SPACINGS)
        self.take(scan.folder, scan.batch)

    def drop(self):
        scan, content = self.made("uploads")
        scan.batch = self.rng.choice(SPACINGS)
        self.app(self.out).put("batch/files", params={"name": scan.name}, content=content).raise_for_status()
        self.ask("batch/measure", texts={"spacing_um": f"{scan.batch} x 5"}, stack=False)

    def watch(self):
        """The scanner has only two names, so it writes over its earlier files."""
        name, spacing, folder = self.rng.choice(["x.png", "y.png"]), self.rng.choice(SPACINGS), self.path("scanner")
        self.give("scanner", spacing)
        watching.prepare(folder, self.out, given := StudyOptions(ScanOptions((spacing, 5))))
        self.settle()
        for scan in self.scans:
            scan.is_overwritten |= (scan.folder, scan.name) == ("scanner", name)
        self.made("scanner", name)[0].batch = spacing
        arrivals = watching.Arrivals(folder, settle_s=1)
        for now in (0, 2):
            watching.take_arrivals(self.app(self.out).study, folder, arrivals, given, now)

    def overwrite(self):
        """New bytes replace the scan, and keep its row and its calibration but not its edits."""
        if old := self.any_scan(lambda scan: scan.folder in "ab" and self.is_in_reach(scan)):
            self.scans.remove(old)
            new, _ = self.made(old.folder, old.name)
            new.batch, new.listed, new.own, new.subject = old.batch, old.listed, old.own, old.subject
            new.log = old.log
            if self.rng.random() < 0.5:
                assert "Replaced" in self.measure(old.folder)[1]
            else:
                self.take(old.folder, old.batch)

    def rename(self):
        if scan := self.any_scan(lambda scan: scan.folder in "ab" and self.is_in_reach(scan)):
            old, scan.name = self.path(scan.folder) / scan.name, f"{next(self.numbers)}.png"
            old.rename(old.with_name(scan.name))
            self.measure(scan.folder)

    def log(self):
        """It replaces the logs that had any of its scans. Their other scans keep only their calibration."""
        lines, number = ["file,subject,spacing_um", ",nobody,"], next(self.numbers)
        named = [scan for scan in self.scans if scan.folder != "scanner" and self.rng.random() < 0.7]
        replaced = {scan.log for scan in named}
        for scan in self.scans:
            if scan in named:
                scan.subject, scan.listed = f"P{next(self.numbers)}", self.rng.choice([None, *SPACINGS])
                scan.log = number
                lines.append(f"{scan.name},{scan.subject},{f'{scan.listed} x 5' if scan.listed else ''}")
            elif scan.log in replaced:
                scan.subject, scan.batch, scan.listed, scan.log = "", scan.listed or scan.batch, None, 0
        self.app(self.out).log("\n".join([*lines, "never.png,absent,"]))

    def change(self):
        if scan := self.any_scan():
            scan.own = self.rng.choice(SPACINGS)
            self.ask("calibration", codes=[self.record(scan).id], texts={"spacing_um": f"{scan.own} x 5"})

    def edit(self):
        if scan := self.any_scan(self.is_in_reach):
            action, state = self.rng.choice([("accept", "accepted"), ("exclude", "excluded"), ("reset", "automatic")])
            address = f"scans/{self.record(scan).id}"
            for step in ["include", "reset", action] if scan.state == "excluded" else ["reset", action]:
                version = self.app(self.out).get(address).json()["version"]
                self.ask(f"{address}/edits", version=version, action=step, who="RA", cause="motion")
            scan.state, scan.accepted_at = state, scan.measured_at if action == "accept" else None

    def remove(self):
        if sum(not scan.is_removed for scan in self.scans) > 1:
            (scan := self.any_scan()).is_removed = True
            if self.rng.random() < 0.5:
                assert self.run("remove", self.out, self.record(scan).name)[0] == 0
            else:
                self.ask("removal", codes=[self.record(scan).id])

    def bring_back(self):
        if removed := [scan for scan in self.scans if scan.is_removed]:
            (scan := self.rng.choice(removed)).is_removed = False
            self.ask("removal", codes=[self.record(scan).id], undo=True)

    def move_all(self):
        self.root = self.root.rename(self.root.with_name(str(next(self.numbers))))

    def move_scans(self):
        folder = self.any_folder()
        self.places[folder] = self.path(folder).rename(self.root / f"moved {next(self.numbers)}").name
        if any(self.path(folder).iterdir()):
            route = self.rng.choice(["locate", "choose", "command"])
            if route == "locate":
                self.ask("locate", folder=str(self.path(folder)))
            elif route == "choose":
                self.take(folder, 9)
            else:
                self.measure(folder)

    def unplug(self):
        if not self.unplugged:
            self.unplugged.add(folder := self.any_folder())
            self.path(folder).rename(self.root / "unplugged")

    def plug_in(self):
        if self.unplugged:
            (self.root / "unplugged").rename(self.path(self.unplugged.pop()))

    def kill(self):
        """A run dies as a file is put in place or a change is written, and tidies nothing up."""
        left = self.rng.randrange(12)

        def dying(function):
            def call(*arguments):
                nonlocal left
                if (left := left - 1) < 0:
                    raise Killed
                return function(*arguments)

            return call

        def killed(measure):
            with pytest.MonkeyPatch.context() as patch, suppress(Killed):
                patch.setattr(Path, "replace", dying(Path.replace))
                patch.setattr(store, "write_state", dying(store.write_state))
                measure()

        self.command(killed)

    def lock(self):
        def held_open(measure):
            with self.open_in_excel(self.out / self.rng.choice(layout.TABLES_AND_REPORT)):
                assert measure()[0] == 1
            scans, frames = (pd.read_csv(self.out / name) for name in (layout.MEASUREMENTS, layout.FRAMES))
            assert set(frames["scan"]) <= set(scans["scan"])

        self.command(held_open)

    def delete_cache(self):
        shutil.rmtree(self.out / layout.CACHE, ignore_errors=True)

    def export(self):
        names = skinoct.export_study(self.out, self.root / "export").tables.names
        present = [scan for scan in self.scans if not scan.is_removed]
        for scan in present:
            assert scan.code in (None, names[self.record(scan).name])
            scan.code = names[self.record(scan).name]
        assert len({scan.code for scan in present}) == len(names) == len(present)

    def settle(self):
        """This is what an open app does in the background."""
        self.app(self.out).study.measure_pending()
        self.app(self.out).study.publish()
        for scan in self.scans:
            if self.is_in_reach(scan) and not scan.is_removed:
                scan.measured_at = scan.spacing

    def check(self, thickness_um):
        table = pd.read_csv(self.out / layout.MEASUREMENTS, dtype={"subject": str}).set_index("scan")
        shown = {row["name"]: row for row in self.app(self.out).get("queue").json()}
        expected = {self.record(scan).name: scan for scan in self.scans if not scan.is_removed}
        assert sorted(table.index) == sorted(shown) == sorted(expected)
        for name, scan in expected.items():
            row = table.loc[name].fillna("")
            assert name.endswith(scan.name) or scan.folder == "scanner"
            assert (row.get("subject", ""), row["depth_step_um"]) == (scan.subject, scan.measured_at), name
            assert ("excluded" if row["status"] == "excluded" else row["review"]) == scan.state
            assert (shown[name]["status"], shown[name]["flags"]) == (row["status"], row["flags"])
            if scan.state != "excluded":
                is_rescaled = scan.accepted_at not in (None, scan.measured_at)
                assert ("out_of_date" in row["flags"]) == (scan.measured_at != scan.spacing), name
                assert ("lines_at_old_scale" in row["flags"]) == is_rescaled
                wanted = thickness_um(scan.source, scan.accepted_at or scan.measured_at)
                wanted *= scan.measured_at / (scan.accepted_at or scan.measured_at)
                assert row["epidermis_um"] == pytest.approx(wanted, abs=0.3), name
                assert shown[name]["epidermis_um"] == pytest.approx(row["epidermis_um"], rel=1e-5)


@pytest.fixture(scope="module")
def pictures(small_scans):
    return [skinoct.read(path).pixels[0, :, :256] for path in sorted(small_scans.iterdir())[:3]]


@pytest.fixture(scope="module")
def thickness_um(pictures):
    """What one of the pictures measures by itself, with no study."""

    @cache
    def measured(source, spacing):
        return spacing * np.nanmean(skinoct.segment(skinoct.Scan(pictures[source], (spacing, 5))).epidermis_px)

    return measured


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_study_holds_what_it_should_after_any_sequence(
    seed, tmp_path, pictures, thickness_um, run, app, open_in_excel
):
    rng = random.Random(seed)
    model = Model(rng, tmp_path, pictures, run, app, open_in_excel)
    model.settle()
    steps = [*WEIGHTS, *rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS - len(WEIGHTS))]
    rng.shuffle(steps)  # Every sequence has every kind of step.
    for done, step in enumerate(steps, 1):
        try:
            getattr(model, step)()
            model.settle()
            model.check(thickness_um)
        except AssertionError as error:
            error.add_note(f"after {steps[:done]}")
            raise
