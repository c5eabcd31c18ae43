"""`skinoct app`, `review`, `watch` and `shortcut`."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skinoct.cli import options
from skinoct.cli.measure import outcome
from skinoct.cli.output import complain, counted
from skinoct.errors import InputError
from skinoct.study.options import ScanOptions, StudyOptions

if TYPE_CHECKING:
    from skinoct.study.background import OpenStudy
    from skinoct.study.state.records import ScanRecord

DEFAULT_FOLDER = Path("skinoct-results")

Page = Callable[..., AbstractContextManager[threading.Event]]


@options.group
def page(
    reviewer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Recorded with each edit. As last time, unless given.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> Page:
    @contextmanager
    def opened(
        study: OpenStudy | None, blind: bool = False, rater: str = "", watching: bool = False
    ) -> Iterator[threading.Event]:
        """Yields the event that says when to stop."""
        import webbrowser

        from skinoct.app.preferences import usual_reviewer
        from skinoct.app.server import serving, stop_on_signal
        from skinoct.app.session import Session

        stop = stop_on_signal()
        session = Session(reviewer or usual_reviewer(), blind, rater, watching, stop)
        with serving(study, session, port) as address:
            place = f"Results are in {study.folder}. " if study else ""
            typer.echo(f"Open {address}\n{place}Keep this window open. Press Ctrl+C to stop.")
            if browser:
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
            yield stop

    return opened


def _until(stop: threading.Event) -> None:
    while not stop.wait(0.2):  # Windows delivers no signal during a longer wait.
        pass


def app(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="A study to open at once.")] = None,
    opened: Page = page,
) -> None:
    """Open the app, in which a whole study is measured, reviewed and analysed."""
    from skinoct.study.background import OpenStudy

    with opened(folder and OpenStudy(folder, complain)) as stop:
        _until(stop)


def shortcut() -> None:
    """Put a shortcut to the app on the desktop."""
    from skinoct.app.shortcut import make_shortcut

    typer.echo(f"Made {make_shortcut()}. Double-click it to open skinoct.")


def review(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]", help=f"A results folder. Without one, drop scans on the page; they go in {DEFAULT_FOLDER}."
        ),
    ] = None,
    blind: Annotated[bool, typer.Option("--blind", help="Hide file names and all that the manifest says.")] = False,
    rater: Annotated[
        str, typer.Option(metavar="NAME", help="Read a sample independently, blind to everyone else's edits.")
    ] = "",
    sample: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Scans for --rater: those of the other raters, or else 30.")
    ] = None,
    opened: Page = page,
    given: ScanOptions = options.measuring,
) -> None:
    """Open the app on a results folder, to look through the scans and correct them."""
    from skinoct.study.background import OpenStudy

    if sample and not rater:
        raise InputError("--sample is the size of a rater's sample; add --rater NAME")
    study = OpenStudy(folder or OpenStudy.create(DEFAULT_FOLDER).folder, complain)
    if rater:
        study.assign(rater, sample)
    if given.given:
        study.check_model()
        study.set_options_of_all(given)
    changing = sum(map(study.state.is_out_of_date, study.state.present())) if given.given else 0
    with opened(study, blind, rater) as stop:
        _say_changing(changing)
        _until(stop)


def _say_changing(count: int) -> None:
    if count:
        typer.echo(f"{counted(count, 'scan')} will change: measured again with the options given.")


def watch(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where the scanner exports to.")],
    out: options.Out = DEFAULT_FOLDER,
    settle_s: Annotated[float, typer.Option(min=0, help="How long a file must be unchanged before it is read.")] = 0.5,
    opened: Page = page,
    given: StudyOptions = options.study,
) -> None:
    """Measure and show each scan as the scanner exports it. An option that is left out is as it was before."""
    from skinoct.study import watching
    from skinoct.study.background import OpenStudy
    from skinoct.study.runner import remembered

    inside = watching.prepare(folder, out, given)
    state = (study := OpenStudy(out, complain)).state

    def tell(scan: ScanRecord) -> None:
        typer.echo(f"{scan.name}  {outcome(study.results().row_of(scan))}")

    with opened(study, watching=True) as stop:
        study.pause(False)
        study.keep_workers_ready()
        if before := remembered(state, [scan.batch for scan in state.named(inside) or state.present()], given):
            typer.echo(f"As before: {' '.join(before)}")
        _say_changing(sum(map(state.is_out_of_date, state.present())))
        typer.echo(f"Watching {folder}")
        watching.watch(folder, study, given, stop, settle_s, tell)
