import zipfile

import pandas as pd
import pytest

import skinoct

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_trial_goes_from_an_empty_page_to_the_numbers_that_the_commands_give(
    run, serve, tab, tmp_path, without_figures
):
    scanner = skinoct.Scanner((1, 200, 400), (4.0, 5.0, 45.0), surface_um=200)
    log = skinoct.simulate_study(tmp_path / "trial", "trial", 4, scanner=scanner)
    stray = tmp_path / "not in the log.dcm"
    stray.write_text("hello " * 100)
    page = tab(serve("app").address)
    expect(page.locator("#new-place")).to_contain_text("skinoct studies")
    page.fill("#new-name", "Pilot")
    page.keyboard.press("Enter")
    expect(page.locator("#study-name")).to_have_text("Pilot")
    expect(page.locator("#model.attention [value=bundled]")).to_be_checked()
    with page.expect_response("**/api/intake"):
        page.click("#model [value=lesional]")
    page.reload()
    expect(page.locator("#model [value=lesional]")).to_be_checked()
    page.set_input_files("#files", [*(tmp_path / "trial/images").iterdir(), log, stray])
    expect(page.locator("#batch-title")).to_contain_text("33 new scans")
    page.select_option("#batch [name=depth]", "optical")
    page.click("#batch-measure")
    expect(page.locator("#scan-count")).to_contain_text("33 in the study")
    expect(page.locator("#log-summary")).to_have_text("32 rows matched to a scan. 1 scan with no row.")

    page.click("[role=tab][value=analysis]")
    expect(page.locator("#design")).to_contain_text("split-body")
    page.click("#analyse")
    expect(page.locator("#report-card")).to_be_visible()
    page.click("[role=tab][value=downloads]")
    workbook = page.download("#workbook")
    page.click("#prepare")
    package = page.download("#send")

    results = tmp_path / "results"
    assert run("measure", log, "--depth", "optical", "--model", "lesional", "--out", results)[0] == 0
    assert run("stats", results)[0] == 0
    design = ["subject", "side", "visit", "repeat"]
    by_commands = skinoct.open_results(results).table.sort_values(design)["epidermis_um"].tolist()
    by_app = pd.read_excel(workbook).dropna(subset="subject").sort_values(design)
    assert by_app["epidermis_um"].tolist() == pytest.approx(by_commands, rel=1e-5)
    assert by_app["scan"].iloc[0] == "000_left_baseline_1.tif"
    with zipfile.ZipFile(package) as sent:
        (name,) = (name for name in sent.namelist() if name.endswith("estimates.csv"))
        pd.testing.assert_frame_equal(pd.read_csv(sent.open(name)), pd.read_csv(results / "stats/estimates.csv"))
        assert not [name for name in sent.namelist() if b"000_left" in sent.read(name)]


def test_the_simulated_trial_waits_for_its_calibration_with_its_log(serve, tmp_path):
    server = serve("app")
    server.headers["x-study"] = server.post("studies/example", json={"place": str(tmp_path)}).json()["id"]
    assert server.get("batch").json()["scans"] == len(server.get("log").json()["rows"]) == 48
