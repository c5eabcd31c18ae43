import datetime

import openpyxl
import pytest

from skinoct import InputError
from skinoct.study.inputs.finding import InputSearch, find_inputs
from skinoct.study.options import ScanOptions

CLEAN = (
    "file,subject,side,visit,depth_step_um,lateral_step_um,dose\n"
    "v1/a.png,007,left,2026-03-01,4.4,5,0.5\n"
    "v2/a.png,007,right,2026-04-01,4.4,5,1\n"
)


@pytest.fixture
def read(tmp_path):
    for name in ("v1/a.png", "v2/a.png"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("x")

    def entries(text=None, name="log.csv", **options):
        if text:
            (tmp_path / name).write_text(text, encoding="utf-8")
        return InputSearch(**options).entries([tmp_path / name])

    return entries


def test_a_clean_manifest(read, tmp_path):
    first, second = read(CLEAN)
    assert first.fields == {"subject": "007", "side": "left", "visit": "2026-03-01", "dose": "0.5"}
    assert (first.name, second.path, second.options.spacing_um) == ("v1/a.png", tmp_path / "v2/a.png", (4.4, 5))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("4.4", "4,4").replace("0.5", "0,5"),
        CLEAN.replace(",", "\t"),
        "Trial 12, visit log\n\n" + CLEAN.replace("0.5\n", "0.5\n,,,,,,\n\n"),
        CLEAN.replace("file,subject,side", "File name , Subject ID,SIDE").replace("depth_step_um", "Depth step (µm)"),
        CLEAN.replace("v1/a", "V1\\A").replace("v2/a", "D:\\trial\\v2\\a"),
        CLEAN.replace("left", "L").replace("right", "Right "),
    ],
)
def test_a_manifest_as_people_save_it_reads_the_same(read, text):
    assert read(text) == read(CLEAN)


def test_a_workbook_reads_as_it_is_shown(read, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on the trial"])
    sheet = workbook.create_sheet("log")
    for row in (["Visit log"], [], CLEAN.split("\n")[0].split(",")):
        sheet.append(row)
    sheet.append(["v1\\a.png", "007", "left", datetime.date(2026, 3, 1), 4.4, 5, 0.5])
    sheet.append(["v2\\a.png", 7, "right", "2026-04-01", "4,4", 5.0, 1.0])
    sheet["B5"].number_format = "000"
    workbook.save(tmp_path / "log.xlsx")
    assert read(name="log.xlsx") == read(CLEAN)
    sheet["E5"] = "=4.4/1.35"
    workbook.save(tmp_path / "log.xlsx")
    with pytest.raises(InputError, match="no stored result"):
        read(name="log.xlsx")


def test_every_mistake_is_listed_with_its_row_before_any_work(run, read, tmp_path):
    mistakes = (
        "v3/a.png,008,,,4,5,\nv1/a.png,009,,,4,5,\nv1,7,,,4,5,\nv2,010,,,four,5,\n,011,,,4,5,\nv2,012,,,0.004,5,\n"
    )
    (tmp_path / "log.csv").write_text(CLEAN + mistakes)
    status, _, lines = run("measure", tmp_path / "log.csv", "--out", tmp_path / "out")
    assert (status, (tmp_path / "out").exists()) == (2, False)
    causes = {
        4: "does not exist",
        5: "row 2 names the same file",
        6: "leading zeros",
        7: "not a number",
        9: "in µm",
    }
    for row, cause in causes.items():
        assert [line for line in lines if f"row {row}:" in line and cause in line]


def test_a_row_with_no_file_is_a_missed_visit(read, tmp_path):
    assert read(CLEAN + ",008,left,2026-03-01,,,\nn/a,008,right,2026-04-01,,,\n") == read(CLEAN)
    (tmp_path / "log.csv").write_text(CLEAN + ",008,left,2026-03-01,,,\n")
    (missed,) = find_inputs([tmp_path / "log.csv"], ScanOptions()).manifests[0].missed.values()
    assert (missed["subject"], missed["visit"]) == ("008", "2026-03-01")


@pytest.mark.parametrize("units", [",,,date,µm,µm,mg", "-,-,-,date,µm,µm,mg"])
def test_a_row_of_units_is_not_a_missed_visit(read, tmp_path, units):
    assert read(CLEAN) == read(CLEAN.replace("dose\n", f"dose\n{units}\n"))
    assert not find_inputs([tmp_path / "log.csv"], ScanOptions()).manifests[0].missed


@pytest.mark.parametrize(
    ("name", "encoding", "separator"),
    [("a.csv", "cp1252", ","), ("a.csv", "cp1252", ";"), ("a.csv", "utf-8-sig", ","), ("a.txt", "utf-16", "\t")],
)
def test_each_of_excels_encodings_reads_the_same(read, tmp_path, name, encoding, separator):
    text = CLEAN.replace("007", "Müller").replace("depth_step_um", "Depth step (µm)")
    (tmp_path / name).write_text(text.replace(",", separator), encoding=encoding, newline="\r\n")
    assert read(name=name) == read(text)
    assert read(name=name)[0].fields["subject"] == "Müller"


def test_a_name_that_a_mac_stored_with_a_separate_accent_is_found(read, tmp_path):
    (tmp_path / "Mu\N{COMBINING DIAERESIS}ller.png").write_text("x")
    (entry,) = read("file\nMüller.png\n")
    assert entry.path.read_text() == "x"


def test_a_merged_cell_gives_its_value_to_each_row(read, tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["file", "subject", "depth"], ["v1/a.png", "P1", "optical"], ["v2/a.png", None, None]):
        workbook.active.append(row)
    for cells in ("B2:B3", "C2:C3"):
        workbook.active.merge_cells(cells)
    workbook.save(tmp_path / "log.xlsx")
    assert [(each.fields["subject"], each.options.depth) for each in read(name="log.xlsx")] == [("P1", "optical")] * 2


def test_a_pattern_takes_fields_from_names_and_a_folder_can_be_a_volume(read):
    assert [each.fields for each in read(name="", pattern="v{Visit}/{subject}")] == [
        {"visit": "1", "subject": "a"},
        {"visit": "2", "subject": "a"},
    ]
    assert [each.name for each in read(name="", stack=True)] == ["v1", "v2"]
    with pytest.raises(InputError, match="does not fit"):
        read(name="", pattern="{subject}_{visit}")


def test_what_cannot_be_seen_in_a_cell_does_not_change_it(read):
    (entry,) = read("file,subject,visit\nv1/a.png,007\0,Day\N{NO-BREAK SPACE}1\n")
    assert entry.fields == {"subject": "007", "visit": "Day 1"}
