"""MkDocs hooks: take the pages at the repository's root into the site, and fill in the references from the code."""

import io
import re
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

import skinoct
from skinoct import cli, columns

ROOT = Path(__file__).parents[2]
ROOT_PAGES = ("README.md", "CHANGELOG.md", "CONTRIBUTING.md")
MARK = re.compile(r"^<!-- generated: (\w+) -->$", re.MULTILINE)


def command_sections(*words: str) -> Iterator[str]:
    """The help of each command under `words`, or of that command itself if it has none under it."""
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        cli.main([*words, "--help"])
    text, _, listing = printed.getvalue().partition("\nCommands:\n")
    if not listing:
        yield f"## {' '.join(words)}\n\n```text\n{text}```\n"
    for name in re.findall(r"^  (\S+)", listing, re.MULTILINE):
        yield from command_sections(*words, name)


def column_rows() -> Iterator[str]:
    yield "| Column | Name | Meaning |\n|---|---|---|"
    for column in (*columns.DESIGN, *columns.OWN.values()):
        yield f"| `{column.name}` | {column.heading} | {column.meaning} |"


def api_sections() -> Iterator[str]:
    return (f"::: skinoct.{name}\n" for name in sorted(skinoct.__all__, key=str.lower))


GENERATORS = {"commands": command_sections, "columns": column_rows, "api": api_sections}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for name in ROOT_PAGES:
        content = (ROOT / name).read_text("utf-8").replace("](docs/", "](")
        files.append(File.generated(config, name, content=content))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    for name in ROOT_PAGES:
        markdown = markdown.replace(f"../{name}", name)
    return MARK.sub(lambda mark: "\n".join(GENERATORS[mark[1]]()), markdown)
