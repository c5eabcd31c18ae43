"""Damage valid files at random and open them, under a cap on memory and time. Only a SkinoctError may come of it.

    python tests/fuzz.py [CASES [FIRST_SEED [TARGET...]]]

Each finding is printed with the arguments that repeat it. Needs Linux.
"""

import io
import json
import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import traceback
import warnings
import zipfile
from itertools import product
from pathlib import Path
from unittest.mock import patch

import nrrd
import numpy as np
import openpyxl
import pydicom
import scipy.io
from PIL import Image
from roifile import ImagejRoi, roiwrite

import skinoct
import skinoct.segmentation.registry
from skinoct.app.preferences import preferences
from skinoct.classification.atlas import Atlas
from skinoct.classification.classifier import Classifier
from skinoct.classification.feature_table import as_features
from skinoct.io import streaming
from skinoct.io.formats import dicom, nifti
from skinoct.io.labels import read_label
from skinoct.io.options import ReadOptions, from_text
from skinoct.io.reading import read_as
from skinoct.io.regions import read_regions
from skinoct.study.inputs.finding import find_inputs
from skinoct.study.options import ScanOptions
from skinoct.study.results import load_layers

# A header may claim up to the 4 GiB limit, but no more than a little of that may be touched.
SECONDS, WAITING_SECONDS, ADDRESS_SPACE, GROWTH_KB = 5, 120, 5 * 2**30, 500_000
SHAPE = (1, 60, 80)
STORED = Path(__file__).with_name("stored")
WORDS = ["", "0", "-1", "1e309", "nan", "9" * 30, "2147483647", "0.5", "x" * 5000, "../..", "\0", '"', "=1", ",", "\n"]
VALUES = [None, True, 0, -1, 0.5, 1e308, float("nan"), 10**12, "", "x", "../..", [], [0], [[1e30, -1e30]], {}, {"a": 1}]
HEADER = (
    '<Ocity><DataFiles><DataFile SizeZ="60" SizeX="80" SizeY="1" RangeZ="0.24" BytesPerPixel="4">data\\Intensity.data'
    "</DataFile></DataFiles><Image><PixelSpacing><SizeZ>0.004</SizeZ><SizeX>0.005</SizeX></PixelSpacing></Image>"
    "<Acquisition><RefractiveIndex>1.0</RefractiveIndex></Acquisition></Ocity>"
)
MANIFEST = "file,subject,side,spacing_um,refractive_index,depth,focus,shape,dtype,axes\n"
MANIFEST += 'a.raw,007,L,4x5,1.38,optical,600x250,60x80,uint8,"depth,lateral"\n'


def damaged(content, rng):
    """Bytes are flipped, cut or doubled. Text and JSON also get wrong values, and an archive a damaged member."""
    if zipfile.is_zipfile(io.BytesIO(content)) and rng.random() < 0.8:
        out = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(out, "w") as new:
            chosen = rng.choice(old.namelist())
            for name in old.namelist():
                new.writestr(name, damaged(old.read(name), rng) if name == chosen else old.read(name))
        return out.getvalue()
    if content.startswith(b"{") and rng.random() < 0.9:
        holder = document = json.loads(content)
        while True:
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.8):
                break
            holder = holder[key]
        if rng.random() < 0.15:
            del holder[key]
        else:
            holder[key] = rng.choice(VALUES)
        return json.dumps(document).encode()
    if (words := list(re.finditer(rb"[\w.]+", content[:3000]))) and content[:40].isascii() and rng.random() < 0.7:
        word = rng.choice(words)
        return content[: word.start()] + rng.choice(WORDS).encode() + content[word.end() :]
    at = rng.randrange(min(len(content), rng.choice([200, 10**9])))
    flipped = content[:at] + rng.choice([b"\xff\xff\xff\x7f", b"\0\0\0\0", rng.randbytes(4)]) + content[at + 4 :]
    return rng.choice([flipped, flipped, flipped, content[:at], content[:at] + content])


def write_seeds(folder):
    pixels = np.random.default_rng(0).integers(0, 255, SHAPE, np.uint8)
    outline = [[5, 10], [70, 12], [70, 30], [5, 33]]
    pixels.tofile(folder / "a.raw")
    np.save(folder / "a.npy", pixels)
    nrrd.write(str(folder / "a.nrrd"), pixels.T, {"spacings": [5, 4, 45], "units": ["um"] * 3})
    nifti.write(folder / "a.nii", pixels, (4, 5, 45))
    scipy.io.savemat(folder / "a.mat", {"scan": pixels[0]})
    with zipfile.ZipFile(folder / "a.oct", "w") as archive:
        archive.writestr("Header.xml", HEADER)
        archive.writestr("data/Intensity.data", pixels.astype("<f4").tobytes())
    roiwrite(folder / "label.zip", [ImagejRoi.frompoints(outline, name="epidermis")])
    (folder / "label.json").write_text(json.dumps({"shapes": [{"label": "epidermis", "points": outline}]}))
    (folder / "label.csv").write_text("x,surface,dej,top,left,height,width\n0,10,30,1,2,9,9\n79,12,33,5,5,9,9\n")
    Image.fromarray(np.pad(np.full((20, 80), 255, np.uint8), ((10, 30), (0, 0)))).save(folder / "label.png")
    (folder / "log.csv").write_text(MANIFEST)
    workbook = openpyxl.Workbook()
    for row in (["file", "subject"], ["a.npy", 7]):
        workbook.active.append(row)
    workbook.save(folder / "log.xlsx")


def write_newer_seeds(folder):
    shutil.copytree(STORED / "2", folder)
    shutil.unpack_archive(STORED / "3/app-study.zip", folder / "3")
    shutil.rmtree(folder / "3/results/stats")  # They would take most of each export's time.
    shutil.copytree(folder / "3/results", folder / "3/kept")
    pixels = np.random.default_rng(0).integers(0, 255, (3, *SHAPE[1:]), np.uint8)
    np.save(folder / "long.npy", pixels)
    nifti.write(folder / "long.nii", pixels, (4, 5, 45))
    first, *rest = map(Image.fromarray, pixels)
    first.save(folder / "long.tif", save_all=True, append_images=rest)
    dataset = pydicom.Dataset()
    dataset.SOPClassUID, dataset.RescaleSlope = pydicom.uid.SecondaryCaptureImageStorage, 0.2
    dataset.set_pixel_data(pixels, "MONOCHROME2", 8)
    dataset.save_as(folder / "long.dcm", enforce_file_format=True)
    rows = product(range(1, 7), ("Day 1", "Day 15", "Day 29"), ("left,Active", "right,Vehicle"))
    lines = [
        f"{subject:03},{visit},{area},1,{90 + at % 7},{9 + at % 5}" for at, (subject, visit, area) in enumerate(rows)
    ]
    (folder / "trial.csv").write_text("\n".join(["subject,visit,side,treatment,repeat,epidermis_um,tewl", *lines]))


def open_streamed(path):
    with patch.object(streaming, "MOST_HELD_BYTES", 0), patch.object(dicom, "READ_AT_ONCE_BYTES", 0):
        skinoct.read(path)


def newer_targets(folder):
    features, results = as_features(folder / "features.csv"), folder / "study/results"

    def export(path):
        try:
            skinoct.export_study(results, folder / "export", mask_arms=True)
        finally:
            shutil.rmtree(results)
            shutil.copytree(STORED / "2/study/results", results)

    def export_from_the_record(path):
        try:
            skinoct.export_study(path.parent, folder / "export")
        finally:
            shutil.rmtree(path.parent)
            shutil.copytree(folder / "3/kept", path.parent)

    def open_preferences(path):
        with patch("typer.get_app_dir", lambda name: path.parent):
            preferences()

    stored = ("provenance.json", "edits.sqlite", "key.csv", "backup/codes.json", "app/intake.json")
    return {
        **dict.fromkeys(("long.npy", "long.nii", "long.tif", "long.dcm"), open_streamed),
        **{f"study/results/{name}": export for name in stored},
        "3/results/edits.sqlite": export_from_the_record,
        "study/preferences.json": open_preferences,
        "study/layers.npz": skinoct.Layers.load,
        "trial.csv": lambda path: skinoct.analyse_trial(path, accept=True),
        "stats/plan.toml": lambda path: skinoct.analyse_trial(folder / "trial.csv", plan=path, accept=True),
        "agreement/table.csv": skinoct.analyse_agreement,
        "features.csv": as_features,
        "atlas/atlas.json": lambda path: Atlas.load(path.parent).score(features),
        "classifier/classifier.json": lambda path: Classifier.load(path.parent).predict(features),
    }


def open_study(path):
    for entry in find_inputs([path], ScanOptions()).entries:
        read_as(entry.path, entry.options)


def open_raw(path):
    shape, _, dtype = path.read_text(errors="replace").partition(";")
    layout = from_text({"shape": shape, "dtype": dtype, "axes": "depth,lateral"})
    read_as(path.with_name("a.raw"), ReadOptions(**layout))


def targets(folder):
    scan, features = skinoct.read(folder / "arm.tif").frame(0), as_features(folder / "features.csv")
    (folder / "layout.txt").write_text("60x80;uint8")
    shutil.copytree(skinoct.segmentation.registry.BUILT_IN / "hmm", folder / "hmm")

    def open_results(path):
        try:
            load_layers(folder / "results", "arm.tif")
            skinoct.export_study(folder / "results", folder / "export", include=["boundaries", "maps"])
        finally:
            shutil.rmtree(folder / "results")
            shutil.copytree(STORED / "1/results", folder / "results")

    def open_label(path):
        try:
            read_label(path, SHAPE)
        finally:
            read_regions(path, SHAPE)

    own = next(folder.glob("results/scans/*")).relative_to(folder)
    stored = (
        "results/provenance.json",
        "results/edits.sqlite",
        "results/key.csv",
        f"{own}/summary.json",
        f"{own}/boundaries.npz",
    )
    return {
        **dict.fromkeys(("a.oct", "a.npy", "a.nrrd", "a.nii", "a.mat", "arm.tif"), skinoct.read),
        **dict.fromkeys(("label.zip", "label.json", "label.csv", "label.png"), open_label),
        **dict.fromkeys(("log.csv", "log.xlsx"), open_study),
        **dict.fromkeys(("model/model.json", "hmm/model.json"), lambda path: skinoct.segment(scan, path.parent)),
        **dict.fromkeys(stored, open_results),
        "layout.txt": open_raw,
        "features.csv": as_features,
        "atlas/atlas.json": lambda path: Atlas.load(path.parent).score(features),
        "classifier/classifier.json": lambda path: Classifier.load(path.parent).predict(features),
    }


class TooSlow(BaseException):
    pass


def too_slow(*_):
    raise TooSlow


def finding(open_, path):
    signal.setitimer(signal.ITIMER_PROF, SECONDS)  # of work, so that a busy machine is no finding
    signal.alarm(WAITING_SECONDS)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    try:
        open_(path)
    except (Exception, TooSlow) as error:
        if not isinstance(error, skinoct.SkinoctError) or isinstance(error.__cause__, MemoryError):
            place = [
                each
                for each in traceback.extract_tb((error.__cause__ or error).__traceback__)
                if "skinoct" in each.filename
            ]
            return f"{error!r:.120} at {Path(place[-1].filename).name}:{place[-1].lineno}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.alarm(0)
    return "too much memory" if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > peak + GROWTH_KB else None


def main(cases=100, first=0, *only):
    findings = {}
    warnings.simplefilter("ignore")
    for timer in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(timer, too_slow)
    with tempfile.TemporaryDirectory() as work:
        folder = shutil.copytree(STORED / "1", Path(work, "files"))
        write_seeds(folder)
        write_newer_seeds(folder / "2")
        every = targets(folder) | {f"2/{name}": open_ for name, open_ in newer_targets(folder / "2").items()}
        chosen = {name: open_ for name, open_ in every.items() if not only or any(part in name for part in only)}
        for name, open_ in chosen.items():
            open_(folder / name)  # Undamaged, it opens; and whatever it needs is loaded before the cap.
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + ADDRESS_SPACE,) * 2)
        for name, open_ in chosen.items():
            content = (folder / name).read_bytes()
            for seed in range(int(first), int(first) + int(cases)):
                (folder / name).write_bytes(damaged(content, random.Random(seed)))
                if found := finding(open_, folder / name):
                    findings.setdefault((name, found.split(" at ")[-1]), f"1 {seed} {name}: {found}")
            (folder / name).write_bytes(content)
    print(*findings.values(), sep="\n")
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
