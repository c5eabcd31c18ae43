import hashlib
import json
import re
import subprocess
import sys

import numpy as np
import pytest
import skimage.data
import tifffile
from PIL import Image

import skinoct
from skinoct.study.results import load_layers


@pytest.fixture
def png(tmp_path, sample):
    def write(name="arm.png"):
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(sample.scan.pixels[0]).save(path, format="PNG")
        return path

    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_a_volume_gives_the_librarys_numbers_with_provenance(run, table, tmp_path, out, volume, write_dicom):
    path = write_dicom(tmp_path / "arm.dcm", volume.scan.pixels, PatientName="Secret^Person", PatientID="ID-9713")
    before = path.read_bytes()
    assert run("measure", path, "--out", out)[0] == 0

    layers = skinoct.segment(volume.scan)
    (row,) = table(out / "measurements.csv")
    assert float(row["epidermis_um"]) == pytest.approx(4 * np.nanmean(layers.dej - layers.surface), rel=1e-3)
    assert (row["scan"], row["frames"], row["depth_basis"], row["landmarks"]) == ("arm.dcm", "8", "as_stated", "traced")
    assert float(row["sa_um"]) > 0
    assert [frame["frame"] for frame in table(out / "frames.csv")] == list("01234567")
    np.testing.assert_allclose(load_layers(out, "arm.dcm").dej, layers.dej, atol=0.01)

    provenance = json.loads((out / "provenance.json").read_text())
    assert (provenance["format_version"], provenance["skinoct_version"]) == (3, skinoct.__version__)
    assert provenance["scans"]["arm.dcm"]["sha256"] == hashlib.sha256(before).hexdigest()
    assert len(provenance["model"]["sha256"]) == 64
    assert path.read_bytes() == before
    written = b"".join(file.read_bytes() for file in out.rglob("*") if file.is_file())
    assert not re.search(b"Secret|ID-9713", written)
    assert (out / "report.html").read_text(encoding="utf-8").count('<img src="data:') >= 2


def test_without_a_spacing_the_output_says_how_to_give_one(run, table, png, out):
    status, printed, _ = run("measure", png(), "--out", out)
    (row,) = table(out / "measurements.csv")
    assert (status, row["status"], row["epidermis_um"]) == (0, "flagged", "")
    assert float(row["epidermis_px"]) > 0
    assert "--spacing-um" in printed
    assert "--spacing-um" in (out / "report.html").read_text(encoding="utf-8")


def test_bad_files_get_a_line_each_and_the_rest_are_measured_worst_first(run, table, png, out):
    folder = png().parent
    (folder / "cut.png").write_bytes(png().read_bytes()[:5000])
    (folder / "empty.tif").touch()
    (folder / "text.dcm").write_text("hello " * 100)
    Image.new("L", (600, 300)).save(folder / "blank.png")
    Image.fromarray(skimage.data.astronaut()).save(folder / "photo.jpg")
    status, _, complaints = run("measure", folder, "--spacing-um", "4,5", "--out", out)

    assert status == 1
    assert [re.search(r"\w+\.\w+:", line)[0] for line in complaints] == ["cut.png:", "empty.tif:", "text.dcm:"]
    rows = {row["scan"]: row for row in table(out / "measurements.csv")}
    assert float(rows.pop("arm.png")["epidermis_um"]) > 0
    assert {name for name, row in rows.items() if row["status"] == "not_measurable"} == {"blank.png", "photo.jpg"}
    assert all(row["reason"] and not row["epidermis_px"] for row in rows.values())
    assert {file.parent.name[:7] for file in out.glob("cache/*/*.svg")} == {"arm_png"}, (
        "a picture that is not a scan stays out of the report"
    )
    headings = re.findall(r"<h2>(\w+\.\w+)", (out / "report.html").read_text(encoding="utf-8"))
    assert headings == ["cut.png", "empty.tif", "text.dcm", "blank.png", "photo.jpg", "arm.png"]


def test_a_folder_is_searched_without_its_junk_or_its_results(run, table, png, sample, write_dicom):
    folder = png("1/arm.png").parents[1]
    png("2/arm.png"), png("._arm.png")
    (folder / "notes.txt").write_text("hello")
    (folder / "spectra.raw").write_text("hello")
    for name in ("leg_S.dcm", "leg_D.dcm"):
        write_dicom(folder / name, sample.scan.pixels[0])
    for _ in range(2):
        status, printed, _ = run("measure", folder, folder / "1/arm.png", "--out", folder / "results")
        assert (status, printed.split(" that")[0]) == (0, "Skipped 3 files")
    assert [row["scan"] for row in table(folder / "results/measurements.csv")] == [
        "1/arm.png",
        "2/arm.png",
        "leg_S.dcm",
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows forbids these names")
def test_a_file_name_stays_text_and_the_report_needs_no_network(run, table, png, out):
    assert run("measure", png("=1+1<b>[red].png"), "--out", out)[0] == 0
    assert table(out / "measurements.csv")[0]["scan"] == table(out / "frames.csv")[0]["scan"] == "'=1+1<b>[red].png"
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "=1+1&lt;b&gt;[red].png" in page
    assert not re.search(r"https?://|<script|1<b>", page)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--spacing-um", "4.4"], "DEPTH,LATERAL"),
        (["--spacing-um", "4,4,4,4"], "decimal points"),
        (["--spacing-um", "0,4"], "positive"),
        (["--spacing-um", "0.0044,0.0044"], "in µm"),
        (["--refractive-index", "1.38"], "--depth"),
        (["--model", "nothing"], "not a model"),
        (["missing.png"], "missing.png"),
    ],
)
def test_a_wrong_call_gets_one_line_and_writes_nothing(run, png, out, arguments, cause):
    status, _, (line,) = run("measure", png(), *arguments, "--out", out)
    assert (status, out.exists()) == (2, False)
    assert cause in line


@pytest.mark.parametrize("command", ["measure", "simulate"])
def test_other_peoples_files_are_never_written_over(run, png, out, command):
    out.mkdir()
    (out / "measurements.csv").write_text("mine")
    inputs = [png()] if command == "measure" else []
    assert run(command, *inputs, "--out", out)[0] == 2
    assert [(file.name, file.read_text()) for file in out.iterdir()] == [("measurements.csv", "mine")]


def test_a_second_run_adds_to_the_study_and_keeps_any_tables_that_it_changes(run, table, png, out):
    for name in ("arm.png", "arm.png", "leg.png"):
        run("measure", png(name), "--out", out)
    assert [row["scan"] for row in table(out / "measurements.csv")] == ["arm.png", "leg.png"]
    first = (out / "measurements.csv").read_bytes()
    assert not (out / "earlier").exists()
    run("measure", png("leg.png"), "--spacing-um", "4,5", "--out", out)
    assert [path.read_bytes() for path in out.glob("earlier/*/measurements.csv")] == [first]


def test_results_of_a_newer_format_are_left_alone(run, png, out):
    out.mkdir()
    (out / "provenance.json").write_text('{"format": "skinoct-results", "format_version": 99}')
    status, _, (line,) = run("measure", png(), "--out", out)
    assert (status, "newer" in line) == (2, True)


def test_info_says_how_a_file_will_be_read(run, tmp_path, write_dicom):
    path = write_dicom(tmp_path / "a.dcm", np.zeros((2, 30, 40, 3), np.uint8), "RGB")
    status, printed, _ = run("info", path, "--depth", "optical")
    assert status == 0
    for fact in ("green", "2 frames of 30 rows x 40 columns", "4 µm in depth, 5 µm across, 45 µm between", "by 1.4"):
        assert fact in printed


def test_simulate_writes_calibrated_scans_with_matching_labels(run, table, out):
    size = ["--rows", 200, "--columns", 100, "--frames", 3, "--spacing-um", "4,5,45"]
    assert run("simulate", "--out", out, "--count", 2, *size)[0] == 0
    _, row = table(out / "manifest.csv")
    scan, mask = skinoct.read(out / row["image"]), tifffile.imread(out / row["mask"])
    assert (scan.spacing_um, scan.pixels.shape) == ((4, 5, 45), mask.shape)
    with np.load(out / "truth" / f"{row['subject']}.npz") as truth:
        np.testing.assert_allclose((mask > 0).sum(axis=1), np.nan_to_num(truth["dej"] - truth["surface"]), atol=1)


def test_the_demo_says_where_its_report_is(run, out):
    status, printed, _ = run("demo", "--out", out)
    assert status == 0
    assert str(out / "results" / "report.html") in printed
    assert list(out.glob("results/cache/*/profiles.svg"))


def test_help_imports_nothing_heavy():
    code = "import sys, skinoct.cli; print(sorted({'numpy', 'pandas', 'torch'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
