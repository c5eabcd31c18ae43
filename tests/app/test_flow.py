import re

import pytest

import skinoct

expect = pytest.importorskip("playwright.sync_api").expect

RED_PIXELS = """(id) => {
    const canvas = document.getElementById(id);
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, at) => at % 4 === 0 && red > 200 && data[at + 1] < 140 && data[at + 2] < 100).length;
}"""


def test_a_blinded_reviewer_sees_the_vessels_at_each_depth_and_no_name(serve, tab, until, tmp_path):
    skin, scanner = skinoct.Skin(vessels=skinoct.Vessels(0.3)), skinoct.Scanner((6, 260, 300), surface_um=250)
    manifest = skinoct.simulate_study(tmp_path / "Smith", seed=3, skin=skin, scanner=scanner)
    density = skinoct.measure_study(manifest, tmp_path / "results").table["vessel_density"][0]
    report = tab((tmp_path / "results/report.html").as_uri())
    report.fill("figure input", "3")
    expect(report.locator("output")).to_have_text("100 to 150 µm")
    expect(report.locator("img.slices")).to_have_css("object-position", "0px 25%")

    server = serve("review", tmp_path / "results", "--blind")
    page = tab(server.address + "#review")
    page.click("#flow-view")
    expect(page.locator("#flow-figures")).to_contain_text(f"{density:.3f}")
    until(lambda: page.evaluate(RED_PIXELS, "picture"))
    in_the_slab = page.evaluate(RED_PIXELS, "flow-map")
    page.fill("#flow-depth", "12")
    expect(page.locator("#flow-label")).to_have_text("550 to 600 µm under the DEJ")
    assert page.evaluate(RED_PIXELS, "flow-map") < in_the_slab / 10

    page.click("#above-toggle")
    page.select_option("#above-kind", "flow")
    expect(page.locator("#above-label")).to_have_text("Vessels 50 to 100 µm under the DEJ")
    page.fill("#above-depth", "0")
    expect(page.locator("#above-label")).to_have_text("Vessels 0 to 500 µm under the DEJ")
    assert page.evaluate(RED_PIXELS, "above") > 100

    (code,) = server.codes()
    server.edit(code, "exclude", text="Smith moved")
    assert server.get(f"scans/{code}/flow").json()["figures"]["vessel_density"] is None
    next((tmp_path / "Smith/flow").iterdir()).unlink()
    replies = [server.get(f"scans/{code}/{path}").text for path in ("flow", "frames/0/flow")]
    assert not re.findall("Smith|simulated_", "".join([*replies, page.content()]))
