"""How commands talk: results on standard output; progress and complaints on standard error."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer

from skinoct.errors import SkinoctWarning
from skinoct.progress import Advance, ignore

EXIT_FAILED, EXIT_WRONG_CALL = 1, 2
NO_SPACING = "Give the pixel size in µm with --spacing-um DEPTH,LATERAL, for example --spacing-um 4.4,4.4."


def complain(message: str) -> None:
    typer.echo(f"error: {message}", file=sys.stderr)


def fail_with(failures: Sequence[str]) -> None:
    """After the rest of the work has been done, if any input failed."""
    for message in failures:
        complain(message)
    if failures:
        raise typer.Exit(EXIT_FAILED)


def note(message: Warning | str, category: type[Warning], *where: object) -> None:
    """In place of `warnings.showwarning`. Other libraries' warnings are not for the user."""
    if issubclass(category, SkinoctWarning):
        typer.echo(str(message))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress_bar(description: str, total: float) -> Iterator[Advance]:
    """Yields a function that advances the bar, by 1 unless told. There is no bar unless on a terminal."""
    if not sys.stderr.isatty():
        yield ignore
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True, soft_wrap=True), transient=True) as progress:
        task = progress.add_task(description, total=total)
        yield lambda amount=1: progress.advance(task, amount)
