"""`skinoct review` and `skinoct watch`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skinoct.cli import options
from skinoct.cli.measure import outcome
from skinoct.cli.output import complain, counted

if TYPE_CHECKING:
    from skinoct.study.inputs.entry import ScanOptions
    from skinoct.study.review.workspace import Item, Workspace
    from skinoct.study.run.memory import StudyOptions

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
    def opened(workspace: "Workspace", blind: bool = False, watching: bool = False) -> Iterator[None]:
        import threading
        import webbrowser

        from skinoct.app.server import serving

        with serving(workspace, port, reviewer, blind, watching) as address:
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
    given: "ScanOptions" = options.scans,
) -> None:
    """Look through results in the browser, and correct them."""
    from skinoct.app.server import stop_on_signal
    from skinoct.study.results.writer import claim
    from skinoct.study.review.workspace import Workspace
    from skinoct.study.run.memory import StudyOptions

    if folder is None:
        claim(DEFAULT_FOLDER)
    workspace, stop = Workspace(folder or DEFAULT_FOLDER, StudyOptions(given), complain), stop_on_signal()
    with opened(workspace, blind):
        while not stop.wait(0.2):  # Windows delivers no signal during a longer wait.
            pass


def watch(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where the scanner exports to.")],
    out: options.Out = DEFAULT_FOLDER,
    settle_s: Annotated[float, typer.Option(min=0, help="How long a file must be unchanged before it is read.")] = 0.5,
    opened: Page = page,
    given: "StudyOptions" = options.study,
) -> None:
    """Measure and show each scan as the scanner exports it. An option that is left out is as it was before."""
    from skinoct.app.server import stop_on_signal
    from skinoct.study.results.records import MeasuredScan
    from skinoct.study.review import watching

    workspace, stop = watching.workspace_for(folder, out, given, complain), stop_on_signal()

    def tell(item: "Item") -> None:
        if isinstance(item.record, MeasuredScan):
            result = workspace.result(item.record)
            typer.echo(f"{item.name}  {outcome(result.row(result.measurements()))}")
        else:
            typer.echo(f"{item.name}  failed: {item.record.error}")

    def ready(changing: int) -> None:
        if remembered := workspace.settings.remembered():
            typer.echo(f"As before: {' '.join(remembered)}")
        if changing:
            typer.echo(f"{counted(changing, 'scan')} will change: measured again with the options given.")
        typer.echo(f"Watching {folder}")

    with opened(workspace, watching=True):
        watching.watch(folder, workspace, stop, settle_s, tell, ready)
