"""`skinoct review` and `skinoct watch`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skinoct.cli import options
from skinoct.cli.measure import outcome
from skinoct.cli.output import complain
from skinoct.errors import InputError

if TYPE_CHECKING:
    from skinoct.io.reading import Reading
    from skinoct.segmentation.registry import Choice
    from skinoct.study.workspace import Item, Workspace

DEFAULT_FOLDER = Path("skinoct-results")

Page = Callable[..., AbstractContextManager[None]]


@options.group
def page(
    reviewer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Recorded with each edit. Your login, unless given.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> Page:
    @contextmanager
    def opened(
        workspace: "Workspace", stated: "Reading", blind: bool = False, watching: bool = False
    ) -> Iterator[None]:
        import threading
        import webbrowser

        from skinoct.app.server import serving

        with serving(workspace, stated, port, reviewer, blind, watching) as address:
            typer.echo(f"Open {address}\nResults are in {workspace.folder}. Press Ctrl+C to stop.")
            if browser:
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
            yield

    return opened


def review(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]", help=f"A results folder. Without one, drop scans on the page; they go in {DEFAULT_FOLDER}."
        ),
    ] = None,
    blind: Annotated[bool, typer.Option("--blind", help="Hide file names and all that the manifest says.")] = False,
    opened: Page = page,
    stated: "Reading" = options.reading,
) -> None:
    """Look through results in the browser, and correct them."""
    from skinoct.app.server import stop_on_signal
    from skinoct.study.results import claim
    from skinoct.study.workspace import Workspace

    if folder is None:
        claim(DEFAULT_FOLDER)
    workspace, stop = Workspace(folder or DEFAULT_FOLDER, on_error=complain), stop_on_signal()
    with opened(workspace, stated, blind):
        while not stop.wait(0.2):  # Windows delivers no signal during a longer wait.
            pass


def watch(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where the scanner exports to.")],
    out: options.Out = DEFAULT_FOLDER,
    settle_s: Annotated[float, typer.Option(min=0, help="How long a file must be unchanged before it is read.")] = 0.5,
    pattern: options.Pattern = None,
    opened: Page = page,
    model: "Choice" = options.model,
    stated: "Reading" = options.reading,
) -> None:
    """Measure and show each scan as the scanner exports it."""
    from skinoct.app.server import stop_on_signal
    from skinoct.study import watching
    from skinoct.study.edits import Review
    from skinoct.study.jobs import Recipe
    from skinoct.study.publishing import shown
    from skinoct.study.results import claim
    from skinoct.study.workspace import Workspace

    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; name the one that the scanner exports to")
    if folder.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{out}: results cannot go in the watched folder itself; give --out another")
    recipe = Recipe.of(model)
    claim(out)
    workspace, stop = Workspace(out, recipe, complain), stop_on_signal()

    def tell(item: "Item") -> None:
        typer.echo(f"{item.name}  {outcome(shown(out, item.name, item.record, Review('')).row)}")

    with opened(workspace, stated, watching=True):
        watching.watch(
            folder, workspace, stated, stop, settle_s, pattern, tell, lambda: typer.echo(f"Watching {folder}")
        )
