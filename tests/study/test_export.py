import codecs
import re
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest
import tifffile

import skinoct
from skinoct.io.labels import read_label
from skinoct.study.results import load_layers
from skinoct.study.study import Study


@pytest.fixture
def measured(run, tmp_path, small_scans, write_dicom):
    first, second = sorted(small_scans.iterdir())[:2]
    write_dicom(
        tmp_path / "AB_2026_x.dcm", skinoct.read(second).pixels, PatientName="Secret^Person", PatientID="ID-9713"
    )
    (tmp_path / "AB_2026_cut.tif").write_bytes(first.read_bytes()[:900])
    (tmp_path / "log.csv").write_text(
        f"file,subject,treatment,note,status\n{first},=1+1,<b>x</b>,from C:\\AB\\{first.name},enrolled\n"
        "AB_2026_x.dcm,007,$\\frac$,,\nAB_2026_cut.tif,<b>x</b>,none,,\n"
    )
    assert run("measure", tmp_path / "log.csv", "--out", tmp_path / "out")[0] == 1
    return tmp_path / "out"


def test_an_export_holds_no_name_and_the_key_stays_behind(run, table, everything_in, measured, tmp_path):
    out = tmp_path / "export"
    run("export", measured, "--out", out, "--include", "maps", "--real-names")
    assert list(out.glob("maps/AB_2026*"))
    assert run("export", measured, "--out", out, "--include", "all")[0] == 0
    assert not [text[:40] for text in everything_in(out) if re.search(rb"AB_2026|C:\\AB|Secret|ID-9713|pytest", text)]
    key = {row["code"]: row["file"] for row in table(measured / "key.csv")}
    own = {row["scan"]: row["epidermis_um"] for row in table(measured / "measurements.csv")}
    assert {key[row["scan"]]: row["epidermis_um"] for row in table(out / "measurements.csv")} == own
    run("export", measured, "--out", tmp_path / "again")
    assert table(tmp_path / "again/frames.csv") == table(out / "frames.csv")
    assert f"skinoct {skinoct.__version__}" in (out / "methods.txt").read_text(encoding="utf-8")
    (out / "key.csv").write_text("left here by mistake")
    assert run("export", measured, "--out", out)[0] == 2


def test_names_stay_text_and_every_column_is_in_the_dictionary(run, table, measured, tmp_path):
    run("export", measured, "--out", tmp_path / "export", "--keep", "subject,note,status")
    workbook = openpyxl.load_workbook(tmp_path / "export/study.xlsx")
    columns = {column[0].value: column[1:] for column in workbook["scans"].columns}
    assert {(cell.value, cell.data_type) for cell in columns["subject"]} == {
        ("=1+1", "s"),
        ("007", "s"),
        ("<b>x</b>", "s"),
    }
    meanings = {row[0]: row[2] for row in list(workbook["dictionary"].values)[1:]}
    assert list(meanings) == list(columns)
    assert {name for name in meanings if "As given" in meanings[name]} == {"note", "manifest_status"}
    assert "'=1+1" in {row["subject"] for row in table(tmp_path / "export/measurements.csv")}


def test_every_form_of_the_boundaries_is_the_same_line(run, table, measured, tmp_path):
    out = tmp_path / "export"
    run("export", measured, "--out", out, "--include", "all")
    (code,) = (row["code"] for row in table(measured / "key.csv") if row["file"] == "AB_2026_x.dcm")
    layers, scan = load_layers(measured, "AB_2026_x.dcm"), skinoct.read(tmp_path / "AB_2026_x.dcm")
    for name, tolerance in (
        ("boundaries/{}.csv", 0.001),
        ("rois/{}.zip", 0.001),
        ("masks/{}.tif", 0.5),
        ("masks/{}.nii.gz", 0.5),
    ):
        surface, _, dej = read_label(out / name.format(code), scan.pixels.shape)
        np.testing.assert_allclose(dej, layers.dej, atol=tolerance)
        assert np.nanmax(abs(surface - layers.surface)) <= tolerance
    assert skinoct.read(out / f"masks/{code}.nii.gz").spacing_um == pytest.approx((4, 5, 45))
    thickness_um = tifffile.imread(out / f"maps/{code}_epidermis_um.tif")
    np.testing.assert_allclose(thickness_um, 4 * (layers.dej - layers.surface), atol=0.01)
    np.testing.assert_allclose(
        pd.read_csv(out / f"boundaries/{code}.csv")["epidermis_um"], thickness_um.ravel(), atol=0.01
    )
    # The dermis's slab runs from 15 to 315 µm under the DEJ.
    rows = np.arange(200) + 0.5 - layers.dej[1, 200]
    inside = scan.pixels[1, (rows >= 15 / 4) & (rows < 315 / 4), 200].mean()
    assert tifffile.imread(out / f"slabs/{code}_dermis.tif")[1, 200] == pytest.approx(inside)
    assert tifffile.imread(out / f"attenuation/{code}_relative.tif").shape == scan.pixels.shape


def test_what_a_pattern_took_from_a_name_is_coded_and_a_renamed_scan_keeps_its_code(run, table, small_scans, tmp_path):
    def exported(name):
        shutil.copy(small_scans / "AB_2026_s0.tif", tmp_path / name)
        run("measure", tmp_path / name, "--pattern", "{subject}_{date}_s{visit}", "--out", tmp_path / "out")
        run("export", tmp_path / "out", "--out", tmp_path / "export")
        return table(tmp_path / "export/measurements.csv")[0]

    first = exported("ABC_20260301_s0.tif")
    assert not re.search(b"ABC|20260301", (tmp_path / "export/frames.csv").read_bytes() + str(first).encode())
    assert (first["visit"], exported("ABC_20260302_s0.tif")) == ("0", first)


def test_a_run_that_never_finished_is_said_to_be_so(run, tmp_path):
    Study.create(tmp_path)
    assert "no run has finished" in run("export", tmp_path, "--out", tmp_path / "export")[2][0]


def test_the_command_says_what_went_and_what_stayed(run, table, measured, tmp_path):
    printed = run("export", measured, "--out", tmp_path / "export")[1]
    for line in ("Replaced by codes: file names, subject", "Kept as it is: treatment", "Left out: note, manifest_st"):
        assert line in printed
    run("export", measured, "--out", tmp_path / "export", "--mask-arms")
    assert sorted(row["treatment"] for row in table(tmp_path / "export/measurements.csv")) == ["T001", "T002", "T003"]


@pytest.mark.parametrize("other", [["--real-names"], ["--keep", "Treatment"]])
def test_arms_cannot_be_both_masked_and_let_out(run, measured, tmp_path, other):
    status, _, (line,) = run("export", measured, "--out", tmp_path / "export", "--mask-arms", *other)
    assert status == 2
    assert "leave out one of the two" in line


def test_a_value_that_is_also_a_files_name_is_left_as_it_is(small_scans, tmp_path):
    shutil.copy(small_scans / "AB_2026_s0.tif", tmp_path / "forearm.tif")
    (tmp_path / "log.csv").write_text("file,site,location\nforearm.tif,forearm,forearm\n")
    results = skinoct.measure_study(tmp_path / "log.csv", tmp_path / "out")
    scans = skinoct.export_study(results, tmp_path / "export", keep=["location"]).tables.scans
    assert scans[["site", "location"]].to_numpy().tolist() == [["forearm", "forearm"]]


def test_a_code_is_never_given_to_other_pixels(small_scans, tmp_path):
    def code_of(source):
        shutil.copy(small_scans / source, tmp_path / "arm.tif")
        results = skinoct.measure_study(tmp_path / "arm.tif", tmp_path / "out")
        return skinoct.export_study(results, tmp_path / "export").tables.names["arm.tif"]

    assert [code_of(f"AB_2026_s{seed}.tif") for seed in (0, 1, 0)] == ["S00001", "S00002", "S00001"]


def test_what_an_interrupted_export_left_is_not_sent_on(run, measured, tmp_path):
    (tmp_path / "export/maps").mkdir(parents=True)
    (tmp_path / "export/maps/.partial-1a2b3c4d.tif").write_text("AB_2026")
    assert run("export", measured, "--out", tmp_path / "export")[0] == 0
    assert not list(tmp_path.glob("export/**/.partial*"))


def test_text_that_is_burned_into_the_air_is_not_exported(tmp_path, sample):
    pixels = sample.scan.pixels.copy()
    pixels[:, 4:20, 40:300:3] = pixels.max()
    np.save(tmp_path / "arm.npy", pixels)
    results = skinoct.measure_study(tmp_path / "arm.npy", tmp_path / "out", (4, 5))
    skinoct.export_study(results, tmp_path / "export", include="attenuation")
    values = tifffile.imread(tmp_path / "export/attenuation/S00001_relative.tif")
    assert np.isnan(values[:24]).all()
    assert np.isfinite(values).mean() > 0.1


def test_excel_is_told_the_encoding_of_a_table_with_accents(small_scans, tmp_path):
    (tmp_path / "log.csv").write_text(f"file,subject\n{small_scans / 'AB_2026_s0.tif'},Müller\n", encoding="utf-8")
    skinoct.measure_study(tmp_path / "log.csv", tmp_path / "out")
    content = (tmp_path / "out/measurements.csv").read_bytes()
    assert content.startswith(codecs.BOM_UTF8)
    assert "Müller".encode() in content
