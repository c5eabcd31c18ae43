import io
import shutil
import zipfile

import httpx
import pandas as pd
import pytest

import skinoct
from skinoct.simulation import Scanner

expect = pytest.importorskip("playwright.sync_api").expect

ARM = "<i>active</i>"


@pytest.fixture(scope="module")
def measured_trial(tmp_path_factory):
    """Its arms are under Product, and one of them is misspelt once."""
    folder = tmp_path_factory.mktemp("trial")
    skinoct.simulate_study(folder / "in", "trial", 5, scanner=Scanner((1, 200, 256), (4.0, 5.0, 45.0), surface_um=200))
    log = pd.read_csv(folder / "in/manifest.csv", dtype=str).query("repeat == '1'").reset_index(drop=True)
    log = log[["image", "subject", "side", "visit"]].assign(Product=log["treatment"].replace("active", ARM))
    log.loc[log["Product"].eq("placebo").idxmax(), "Product"] = "placbo"
    log.assign(scanner_um=range(80, 80 + len(log))).to_csv(folder / "in/log.csv", index=False)
    skinoct.measure_study(folder / "in/log.csv", folder / "results", workers=1, skin="thin")
    return folder


@pytest.fixture
def results(measured_trial, tmp_path):
    return shutil.copytree(measured_trial, tmp_path / "study") / "results"


def test_the_form_leads_to_the_numbers_that_the_commands_repeat(run, serve, tab, results, without_figures):
    server = serve("review", results)
    page = tab(server.address)
    page.get_by_role("tab", name="Analysis").click()
    question = page.locator("#plan-questions")
    expect(question.locator("select")).to_have_count(3)
    expect(page.locator("#report-card")).to_be_hidden()
    assert "stats" not in [path.name for path in results.iterdir()]
    expect(question.get_by_label("Which column names the arms")).to_have_value("Product")
    expect(question.get_by_label("is placbo a label of its own")).to_have_value("Read it as placebo")
    randomised = question.get_by_label("allotted at random")
    randomised.select_option(index=1)
    expect(page.locator("#design")).to_contain_text("were not randomised")
    randomised.select_option(index=0)
    expect(page.locator("#design")).to_contain_text("adjusts for the baseline")
    expect(page.locator("#design")).to_contain_text(f"{ARM} is compared with placebo, within subjects")
    page.get_by_label("Leave out").select_option(label="scans whose subject is 002")
    expect(page.locator("#design")).to_contain_text("split-body, with 4 subjects")
    page.locator("#analyse").click()
    lead = page.frame_locator("#report").locator(".lead")
    expect(lead).to_contain_text(f"{ARM} minus placebo")
    expect(lead).to_have_css("font-size", "19px")
    answer = lead.inner_text()
    with zipfile.ZipFile(io.BytesIO(server.get("analysis/files").content)) as archive:
        estimates = archive.read("estimates.csv")
        assert "figures/epidermis_um-differences.pdf" in archive.namelist()

    expect(question).to_be_empty()
    page.get_by_label("Smallest difference").fill("2")
    page.locator("#size-find").click()
    pilot = skinoct.analyse_trial(results, plan=results / "stats/plan.toml")
    expect(page.locator("#size-found")).to_contain_text(f"needs {skinoct.sample_size(pilot, 2)['subjects'].item()} ")

    page.get_by_role("tab", name="Results").click()
    expect(page.locator("#plot-legend span")).to_have_text(["placebo", ARM])
    page.get_by_label("Filter by Product").select_option("placebo")
    page.get_by_label("Filter by Visit").select_option("week 4")
    expect(page.locator("#table-count")).to_have_text("5 of 20 scans")
    page.get_by_label("Measurement").select_option("scanner_um")
    expect(page.locator("#plot circle")).to_have_count(5)
    page.get_by_role("tab", name="Analysis").click()

    page.get_by_label("Also compare with").select_option("scanner_um")
    page.locator("#compare").click()
    expect(page.locator("#agreement-found")).to_contain_text("automatic minus scanner_um")
    assert "Bland-Altman" in server.get("agreement").text
    with zipfile.ZipFile(io.BytesIO(server.get("agreement/files").content)) as archive:
        assert "agreement.csv" in archive.namelist()

    server.edit(server.codes()[0], "exclude", text="moved").raise_for_status()
    expect(page.locator("#plan-state")).to_contain_text("have changed")
    expect(page.frame_locator("#report").locator(".warning")).to_contain_text("stale")
    expect(page.locator("#agreement-found")).to_be_hidden()
    page.reload()
    expect(page.get_by_role("button", name="scans whose subject is 002")).to_be_visible()
    server.edit(server.codes()[0], "include").raise_for_status()
    server.stop()

    status, printed, _ = run("stats", results)
    assert (status, answer in printed) == (0, True)
    status, printed, _ = run("repeat", results, "--out", results.with_name("again"), "--workers", 1)
    assert (status, "and the statistics.\nThe numbers agree" in printed) == (0, True)
    assert (results.with_name("again") / "stats/estimates.csv").read_bytes() == estimates


def test_the_routes_are_guarded_and_closed_to_a_blinded_reviewer(serve, results):
    server = serve("review", results)
    form, size = {"stated": {}, "answers": {}}, {"difference": 1, "power": 0.8, "dropout": 0, "two_arms": False}
    bodies = {"plan": form, "analysis": form, "agreement": {"against": []}}
    requests = [("POST", path, body) for path, body in (*bodies.items(), ("sample-size", size))]
    requests += [("GET", path, None) for path in (*bodies, "analysis/files", "agreement/choices", "agreement/files")]
    assert server.post("analysis", json=form).json()["questions"]
    assert not (results / "stats").exists()
    assert "no line base" in server.post("plan", json={"stated": {"base": "x"}, "answers": {}}).json()["error"]
    for method, path, body in requests:
        assert httpx.request(method, f"{server.origin}/api/{path}", json=body, trust_env=False).status_code == 403
        assert server.request(method, path, json=body, headers={"x-study": "another"}).status_code == 404
    server.post("blind").raise_for_status()
    for method, path, body in requests:
        assert "unblind" in server.request(method, path, json=body).json()["error"]
