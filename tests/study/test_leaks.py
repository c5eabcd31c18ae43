"""A marker is planted wherever a user or a file can put text. None may be in a default export or a blinded reply."""

import gzip
import json
import pkgutil
import random
import re
import shutil
from contextlib import contextmanager
from importlib import import_module
from itertools import product
from typing import get_args

import nibabel
import nrrd
import numpy as np
import pandas as pd
import pytest
import scipy.io
import tifffile
from fastapi.testclient import TestClient
from PIL import Image, PngImagePlugin

import skinoct
from skinoct.app import routes
from skinoct.app.session import Session
from skinoct.report.figures.views import View
from skinoct.segmentation.registry import BUILT_IN
from skinoct.study import layout
from skinoct.study.study import Study

# Each marker is this, and then the name of its place, so that a failure says which place leaked.
MARK = "zqxj"
# What goes round a marker: nothing, and then the shapes that names and record numbers take.
FORMS = ("{}", "O'Brien Müller-{} 2", "=007 {}")
TOKEN, PORT = "token", 8000


def text(place):
    return random.Random(place).choice(FORMS).format(MARK + place)


def markers_in(contents):
    """The places that are named, in either case, and in text of one or of two bytes a letter."""
    found = (re.findall(rf"{MARK}([a-z]*)".encode(), each.replace(b"\0", b"").lower()) for each in contents)
    return {place.decode() for places in found for place in places}


def write_scans(folder, sources, write_dicom):
    """One of each format that has room for text, and the files that cannot be measured. Returns their paths."""
    folder.mkdir(parents=True)
    volume, *frames = (skinoct.read(source).pixels for source in sources)
    first, second, third, fourth, fifth = (each[0] for each in frames)
    header, name = f"{MARK}header", folder / text("file")

    def named(ending):
        return name.with_name(name.name + ending)

    write_dicom(named(".dcm"), volume, PatientName=header, PatientID=header, ImageComments=header, Manufacturer=header)
    shutil.copy(named(".dcm"), folder / f"{text('copy')}.dcm")
    tifffile.imwrite(named(".tif"), first, imagej=True, metadata={"unit": header, "Info": header, "Labels": [header]})
    (chunks := PngImagePlugin.PngInfo()).add_text("Author", header)
    Image.fromarray(second).save(named(".png"), pnginfo=chunks)
    scipy.io.savemat(named(".mat"), {f"{MARK}variable": third, "other": third, "patient": header})
    (nifti := nibabel.Nifti1Image(fourth.T, np.eye(4))).header["descrip"] = header
    nifti.to_filename(named(".nii.gz"))
    nrrd.write(str(named(".nrrd")), fifth.T, {"content": header, "patient": header})
    np.save(named(".npy"), np.zeros_like(first))
    (folder / f"{text('damaged')}.tif").write_bytes(f"{MARK}bytes".encode() * 99)
    return sorted(folder.iterdir())


def write_model(folder):
    card = json.loads((BUILT_IN / "hmm/model.json").read_bytes())
    card["landmarks"]["name"] = f"{MARK}landmarks"
    folder.mkdir()
    (folder / "model.json").write_text(json.dumps(card))
    return folder


def review(folder, apply):
    """Every kind of edit that takes text, by a reviewer and by a second rater whose reading is made final."""
    study = Study(folder)
    volume, picture, other = (text("file") + ending for ending in (".dcm", ".png", ".tif"))

    def edit(name, action, rater="", **details):
        apply(folder, name, action, text("reviewer"), rater, **details)

    edit(volume, "roi", frame=0, points=[(20, 90), (80, 130)], text=text("label"))
    edit(volume, "draw", frame=1, points=[(0, 120), (400, 120)])
    edit(volume, "exclude", frame=2, cause="motion", text=text("note"))
    edit(volume, "exclude", frame=0, text=text("undone"))
    edit(volume, "undo")
    edit(picture, "exclude", text=text("note"))
    study.assign(rater := text("rater"))
    edit(picture, "accept", rater)
    edit(other, "exclude", rater, text=text("note"))
    study.choose_final([study.results().scans[other].id], rater, text("chooser"))


@pytest.fixture(scope="module")
def marked(tmp_path_factory, small_scans, write_dicom, edit):
    """A reviewed study's folder. Some of its scans are in a manifest, and all have fields from their names."""

    root = tmp_path_factory.mktemp("marked") / text("root")
    files = write_scans(root / text("folder"), sorted(small_scans.iterdir()), write_dicom)
    listed = [file for file in files if file.suffix in (".dcm", ".mat", ".tif")]
    log = pd.DataFrame({"file": [*(file.relative_to(root) for file in listed), ""], "site": "forearm", "visit": "1"})
    log["variable"] = [f"{MARK}variable" if str(file).endswith(".mat") else "" for file in log["file"]]
    # The design's labels are meant to go out, but not the subject. The others are named like skinoct's own columns.
    for column in ("subject", "class", "scanner", "status", "reason", "reviewed_by", "rater", text("heading")):
        log[column] = text("subject" if column == "subject" else "cell")
    log.to_csv(manifest := root / f"{text('manifest')}.csv", index=False)

    folder, model = root / text("results"), write_model(root / text("model"))
    skinoct.measure_study([manifest, files[0].parent], folder, (4, 5), model=model, pattern="{patient}/{subject}")
    review(folder, edit)
    return folder


def test_no_marker_is_in_a_default_export(run, marked, everything_in, tmp_path):
    assert run("export", marked, "--out", tmp_path, "--include", "all", "--real-names")[0] == 0
    planted = {"file", "copy", "damaged", "folder", "subject", "heading", "cell", "model", "landmarks"}
    assert markers_in(everything_in(tmp_path)) >= planted | {"reviewer", "rater", "label", "note", "undone"}
    assert run("export", marked, "--out", tmp_path, "--include", "all")[0] == 0
    assert markers_in(everything_in(tmp_path)) == set()
    assert len(list(tmp_path.glob("masks/*.tif"))) >= 6


def test_the_search_finds_a_marker_however_it_is_packed(everything_in, tmp_path):
    pd.DataFrame({"a": [f"{MARK}sheet"]}).to_excel(tmp_path / "book.xlsx")
    shutil.make_archive(tmp_path / "found/all", "zip", tmp_path, "book.xlsx")
    (tmp_path / f"found/{MARK}name.gz").write_bytes(gzip.compress(f"{MARK}wide".upper().encode("utf-16")))
    assert markers_in(everything_in(tmp_path / "found")) == {"sheet", "name", "wide"}


@pytest.fixture
def app(marked, tmp_path, monkeypatch):
    """Opens a copy of the study, with its scans, and yields a client and the results folder."""
    monkeypatch.setattr("typer.get_app_dir", lambda name: str(tmp_path / "preferences"))  # on macOS too
    # The tables are saved once, at the end, and not by a second process meanwhile.
    monkeypatch.setattr("skinoct.study.background.QUIET_S", 3600)
    monkeypatch.setattr("skinoct.study.background.AT_LEAST_EVERY_S", 3600)

    @contextmanager
    def opened(**start):
        folder = shutil.copytree(marked.parent, tmp_path / marked.parent.name) / marked.name
        # Otherwise the first study's scans would stand in for any of the copy's that a test damages.
        with Study(folder).store.changing() as state:
            for scan in state.present():
                state.put(scan, path=scan.path.replace(marked.parents[1].name, "gone"))
        session = Session("me", token=TOKEN, port=PORT, **start)
        with session.closing:
            session.first = session.open(folder)
            yield TestClient(routes.create_app(session), f"http://127.0.0.1:{PORT}", headers={"x-token": TOKEN}), folder

    return opened


def every_reply(client, codes):
    """From each address, for each scan, by method and path. Changes are asked for only while blinded."""
    values = {"code": codes, "frame": [0, 2], "roi": [1], "view": get_args(View)}
    modules = (import_module(f"{routes.__name__}.{each.name}") for each in pkgutil.iter_modules(routes.__path__))
    replies = {("GET", "/"): client.get("/")}
    for route in (route for module in modules if hasattr(module, "router") for route in module.router.routes):
        names = list(route.param_convertors)
        choices = [values.get(name, ["0"]) for name in names]
        if "view" in names:  # Pictures take the longest, so one frame of one scan serves.
            choices = [each if name == "view" else each[:1] for name, each in zip(names, choices, strict=True)]
        for method, chosen in product(route.methods, product(*choices)):
            path = route.path_format.format(**dict(zip(names, chosen, strict=True)))
            if method == "GET" or (path != "/unblind" and client.get("/api/live").json()["blind"]):
                replies[method, path] = client.request(method, f"/api{path}", json={})
    return replies


def leaks(replies):
    found = {asked: markers_in([str(reply.headers).encode(), reply.content]) for asked, reply in replies.items()}
    return {asked: places for asked, places in found.items() if places}


def codes_of(folder):
    return list(Study(folder).state.scans)


def test_the_markers_are_in_the_replies_until_the_page_is_blinded(app):
    with app() as (client, folder):
        shown = set().union(*leaks(every_reply(client, codes_of(folder))).values())
        assert shown >= {"root", "results", "file", "subject", "cell", "reviewer", "rater", "label", "note"}
        client.post("/api/blind").raise_for_status()
        assert leaks(every_reply(client, codes_of(folder))) == {}


@pytest.mark.parametrize("as_rater", [False, True], ids=["blind", "rater"])
def test_no_marker_is_in_a_blinded_reply(app, as_rater):
    with app(**{"rater": "me"} if as_rater else {"started_blind": True}) as (client, folder):
        if as_rater:
            Study(folder).assign("me")
        codes, replies = codes_of(folder), {}
        for row, action in product(client.get("/api/queue").json(), ("undo", "accept", "anchor")):
            address = f"/api/scans/{row['code']}"
            edit = {"action": action, "who": "me", "frame": 0, "points": [(50, 90)]}
            edit["version"] = client.get(address).json().get("version", "")
            replies[action, address] = client.post(f"{address}/edits", json=edit)
        replies |= every_reply(client, codes)
        assert sum(reply.is_success for reply in replies.values()) > 30
        assert leaks(replies) == {}


@pytest.mark.parametrize("lost", ["../*/*.dcm", "../*/*.dcm cache/*/*", layout.DATABASE])
def test_no_marker_is_in_what_a_blinded_reviewer_is_told_of_a_damaged_file(app, lost):
    with app(started_blind=True) as (client, folder):
        codes = codes_of(folder)
        kept = {path: path.read_bytes() for part in lost.split() for path in folder.glob(part) if path.is_file()}
        for path in kept:
            path.write_bytes(f"{MARK}bytes".encode() * 99)
        replies = every_reply(client, codes)
        for path, content in kept.items():
            path.write_bytes(content)
    assert any(reply.status_code == 400 for reply in replies.values())
    assert leaks(replies) == {}
