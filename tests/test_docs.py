import re
import shlex
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def users_folder(tmp_path, monkeypatch, volume, write_dicom):
    """The files that the examples speak of."""
    monkeypatch.chdir(tmp_path)
    for folder in ("scans", "visits/007"):
        Path(folder).mkdir(parents=True)
    write_dicom(Path("scans/arm.dcm"), volume.scan.pixels[:2])
    Image.fromarray(volume.scan.pixels[0]).save("scans/arm.png")
    for visit in (1, 2):
        write_dicom(Path(f"visits/007/AB_L_v{visit}.dcm"), volume.scan.pixels[visit])


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_the_examples_run(run, users_folder, page):
    names = {}
    if page.name == "results.md":
        run("measure", "scans/arm.dcm", "--out", "results")
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        if kind == "python":
            exec(block, names)
        for line in re.findall(r"^skinoct (.*)", block, re.MULTILINE):
            status, _, complaints = run(*shlex.split(line, comments=True), *["--help"] * (kind != "sh"))
            assert (line, status, complaints) == (line, 0, [])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", page.read_text("utf-8"))):
        file = page.parent / (target or page.name)
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
