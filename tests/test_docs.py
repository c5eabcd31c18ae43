"""The manual's examples run as they are written, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
import threading
import tomllib
import webbrowser
from pathlib import Path

import pytest
from PIL import Image
from typer.core import TyperCommand

import skinoct
from skinoct.app import server

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / name for name in ("README.md", "CHANGELOG.md", "CONTRIBUTING.md")] + sorted(ROOT.glob("docs/**/*.md"))
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
FAMILIES = ("atlas", "classify")
# These pages speak of a results folder that the reader has already.
AFTER_MEASURING = ("results.md", "review.md")


def text_of(page):
    return page.read_text("utf-8")


def for_each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


def commands_in(block):
    lines = re.findall(r"^skinoct (.*)", block.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def code_in_sentences(page):
    return [" ".join(code.split()) for code in re.findall(r"`([^`]+)`", BLOCK.sub("", text_of(page)))]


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


@pytest.fixture
def app_closes_at_once(tmp_path, monkeypatch):
    """As if the user pressed Ctrl+C as soon as the server had started."""
    pressed = threading.Event()
    pressed.set()
    monkeypatch.setattr(server, "stop_on_signal", lambda: pressed)
    monkeypatch.setattr(webbrowser, "open", lambda address: True)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))


@pytest.fixture
def parse(run, monkeypatch):
    """Like `run`, but a command stops once its arguments have been checked."""
    monkeypatch.setattr(TyperCommand, "invoke", lambda command, context: None)
    return run


@for_each([page for page in PAGES if re.search("^```(sh|python)$", text_of(page), re.MULTILINE)])
@pytest.mark.usefixtures("users_folder", "app_closes_at_once")
def test_the_examples_run(run, page):
    names = {}
    if page.name in AFTER_MEASURING:
        run("measure", "scans/arm.dcm", "--out", "results")
    for kind, block in BLOCK.findall(text_of(page)):
        if kind == "python":
            exec(block, names)
        elif kind == "sh":
            for words in commands_in(block):
                status, _, complaints = run(*words)
                assert status == 0, (words, complaints)
                assert not complaints, words


@for_each(PAGES)
def test_the_commands_that_are_not_run_are_complete(parse, page):
    calls = [words for kind, block in BLOCK.findall(text_of(page)) if kind != "sh" for words in commands_in(block)]
    for words in (words for code in code_in_sentences(page) for words in commands_in(code)):
        # A sentence may name a command, an option or a PLACEHOLDER. One that gives it an input is a whole call.
        has_two_names = words[0] in FAMILIES and not "".join(words[1:]).startswith("-")
        arguments = words[2 if has_two_names else 1 :]
        is_whole = arguments and not arguments[0].startswith("-") and not any(map(str.isupper, arguments))
        calls.append(words if is_whole else [*words[: len(words) - len(arguments)], "--help"])
    for words in calls:
        status, _, complaints = parse(*words)
        assert status == 0, (words, complaints)


def test_an_incomplete_command_is_noticed(parse):
    assert parse("export", "results", "--out", "to-send")[0] == 0
    assert parse("export", "results")[0] == 2


def test_each_option_that_is_mentioned_exists(run):
    def helps(*words):
        text = run(*words, "--help")[1]
        names = re.findall(r"^  (\S+)", text.partition("\nCommands:\n")[2], re.MULTILINE)
        return text + "".join(helps(*words, name) for name in names)

    options = set(re.findall(r"--[\w-]+", helps()))
    mentioned = {
        (page.name, option)
        for page in PAGES
        for code in code_in_sentences(page)
        if code.startswith(("--", "skinoct "))
        for option in re.findall(r"--[\w-]+", code)
    }
    assert {(page, option) for page, option in mentioned if option not in options} == set()


def test_the_version_is_the_same_everywhere():
    version = tomllib.loads(text_of(ROOT / "pyproject.toml"))["project"]["version"]
    assert {found for page in PAGES for found in re.findall(r"skinoct-(\d+\.\d+\.\d+)", text_of(page))} == {version}
    assert f"\nversion: {version}\n" in text_of(ROOT / "CITATION.cff")
    assert f"\n## {version}\n" in text_of(ROOT / "CHANGELOG.md")


@for_each(PAGES)
def test_the_links_lead_somewhere_in_a_checkout(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", text_of(page)):
        name, _, anchor = link.partition("#")
        file = page.parent / (name or page.name)
        assert file.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(file), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], link


def test_the_site_builds_with_its_references_and_loads_nothing_from_the_network(tmp_path):
    pytest.importorskip("mkdocs")
    build = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    built = subprocess.run(build, cwd=ROOT, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr
    for page in tmp_path.rglob("*.html"):
        assert not re.search(r'<(script|link|img)\b[^>]*="(https?:)?//', text_of(page)), page.name
    assert "--spacing-um" in text_of(tmp_path / "reference/commands.html")
    assert "dej_undulation_um" in text_of(tmp_path / "reference/columns.html")
    api = text_of(tmp_path / "reference/api.html")
    assert [name for name in skinoct.__all__ if f'id="skinoct.{name}"' not in api] == []
