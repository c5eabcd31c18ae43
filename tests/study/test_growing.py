"""What comes later to a study changes no earlier scan's numbers, and takes no wrong calibration from it."""

import pytest
import tifffile

import skinoct
from skinoct.io.formats import tiff

HEADER = "file,subject,depth\n"


def subjects_and_depths(page):
    page.rows()
    return page.study.results().table[["subject", "depth_basis"]].to_numpy().tolist()


@pytest.mark.parametrize("route", ["app", "command"])
@pytest.mark.parametrize("second", ["log.csv", "month 2.csv"])
def test_logs_add_up(page, picture, tmp_path, route, second):
    for number, (scan, name) in enumerate([("a.png", "log.csv"), ("b.png", second)]):
        picture(scan, number)
        (log := tmp_path / name).write_text(f"{HEADER}{scan},{number},optical\n")
        skinoct.measure_study(log, page.study.folder, (4, 5))
    if route == "app":
        page.put("log", params={"name": second}, content=log.read_bytes()).raise_for_status()
    assert subjects_and_depths(page) == [["0", "optical"], ["1", "optical"]]
    shown = page.get("log").json()
    assert (shown["name"], shown["others"], shown["unlisted"]) == (second, ["log.csv"], [])


@pytest.mark.parametrize("route", ["app", "command"])
def test_a_scan_whose_row_is_deleted_keeps_its_calibration(page, picture, tmp_path, route):
    picture("in/a.png", 0), picture("in/b.png", 1)
    page.add(tmp_path / "in", spacing_um="4 x 5")
    for rows in ("a.png,1,optical\nb.png,2,optical\n", "b.png,2,optical\n"):
        (log := tmp_path / "in/log.csv").write_text(HEADER + rows)
        page.log(HEADER + rows) if route == "app" else skinoct.measure_study(log, page.study.folder)
    assert subjects_and_depths(page) == [["", "optical"], ["2", "optical"]]
    assert [page.get("log").json()[part] for part in ("others", "unlisted")] == [[], ["a.png"]]


@pytest.mark.parametrize(("first_states", "is_in_reach"), [(None, True), (4, True), (4, False)])
def test_an_inherited_spacing_replaces_only_what_it_has_replaced_before(
    small_scans, tmp_path, first_states, is_in_reach
):
    def measured(number, stated, *given):
        pixels = skinoct.read(small_scans / f"AB_2026_s{number}.tif").pixels[0, :, :256]
        path = tmp_path / f"{number}.tif"
        tiff.write_scan(path, skinoct.Scan(pixels, (stated, 5))) if stated else tifffile.imwrite(path, pixels)
        return skinoct.measure_study(path, tmp_path / "out", *given).rows[path.name]["depth_step_um"]

    assert measured(0, first_states, (3.6, 5)) == 3.6
    if not is_in_reach:
        (tmp_path / "0.tif").unlink()
    later = [measured(number, stated) for number, stated in enumerate([4.4, 4, None], 1)]
    assert later == pytest.approx([4.4, 3.6 if first_states else 4, 3.6])
