"""The model is chosen for a whole study, and the lesional one is suggested when the default loses the DEJ."""

import pytest

import skinoct
from skinoct.io.formats import tiff
from skinoct.simulation import Disease, Scanner, Skin

SUGGESTED = "use the lesional model"


def test_every_route_suggests_the_lesional_model_until_it_is_chosen(run, page, tmp_path):
    (tmp_path / "in").mkdir()
    for seed in range(3):
        wound = skinoct.simulate(seed, Skin(diseases=(Disease("erosion", 1500),)), Scanner((1, 300, 800)))
        tiff.write_scan(tmp_path / f"in/{seed}.tif", wound.scan)
    (tmp_path / "in/log.csv").write_text("file,subject,model\n0.tif,1,lesional\n1.tif,2,\n2.tif,3,\n")
    out = page.study.folder

    def suggesting():
        printed = run("measure", tmp_path / "in/log.csv", "--out", out, "--workers", 1)[1]
        screens = page.get("intake").json()["suggestion"], " ".join(page.get("plan").json()["cautions"])
        return [SUGGESTED in text for text in (printed, (out / "report.html").read_text("utf-8"), *screens)]

    assert suggesting() == [True] * 4
    assert all("dej_lost" in row["flags"] and row["dej_lost_mm"] > 0 for row in page.get("queue").json())
    assert "DEJ lost (mm)" in (out / "report.html").read_text("utf-8")
    assert page.get("intake").json()["model"] == "bundled", "a column of the log chooses no model"

    page.ask("model", model="lesional")
    assert all("out_of_date" in row["flags"] for row in page.get("queue").json())
    assert suggesting() == [False] * 4
    assert page.get("intake").json()["model"] == "lesional"
    assert not any("out_of_date" in row["flags"] for row in page.get("queue").json())
    assert page.post("model", json={"model": str(tmp_path)}).status_code == 422


@pytest.mark.parametrize(
    ("shares", "is_suggested"),
    [
        ([0.05] * 3 + [0] * 12, True),
        ([0.05] * 3 + [None] * 13, False),
        ([0.049] * 3, False),
        ([1, 1], False),
    ],
)
def test_it_takes_a_fifth_of_the_scans_and_at_least_three(page, shares, is_suggested):
    results = page.study.results()
    results.rows = {str(number): {"status": "ok", "dej_lost_share": share} for number, share in enumerate(shares)}
    results.rows |= {"cut": {"status": "failed"}, "blurred": {"status": "excluded"}}
    assert bool(results.suggestion()) == is_suggested
