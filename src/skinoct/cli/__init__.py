"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import io
import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from skinoct import __version__
from skinoct.cli import app, info, learn, measure, simulate, stats, study, texture, train
from skinoct.cli.options import with_groups
from skinoct.cli.output import EXIT_FAILED, EXIT_WRONG_CALL, complain, note
from skinoct.cores import collect_less
from skinoct.errors import OUT_OF_MEMORY, FileInUse, NothingDone, SkinoctError, SkinoctWarning, is_out_of_memory
from skinoct.files import PARTIAL

Command = Callable[..., None]

COMMANDS: tuple[Command, ...] = (
    app.app,
    app.shortcut,
    measure.measure,
    app.review,
    *stats.COMMANDS,
    study.export,
    study.remove,
    study.repeat,
    study.restore,
    app.watch,
    info.info,
    simulate.demo,
    simulate.simulate,
    *train.COMMANDS,
    texture.features,
    texture.despeckle,
    texture.focus,
)
# A family's first command is its default.
FAMILIES: dict[str, tuple[str, tuple[Command, ...]]] = {
    "atlas": ("Healthy skin's features by body site.", (learn.build, learn.score)),
    "classify": ("Train, compare and apply classifiers of regions.", (learn.train, learn.apply, learn.map_)),
}


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"skinoct {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Find the layers of skin in OCT scans and measure them. Research software: it makes no diagnostic claim."""


def _typer(commands: tuple[Command, ...]) -> typer.Typer:
    made = typer.Typer(
        no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    for command in commands:
        # Left to itself, typer cuts a summary off at the end of the line.
        summary = (command.__doc__ or "").split("\n")[0].split(". ")[0].rstrip(".") + "."
        made.command(command.__name__.rstrip("_").replace("_", "-"), short_help=summary)(with_groups(command))
    return made


def script() -> None:
    """The `skinoct` program."""
    # Its matrices are small, and BLAS's idle threads would spin on the cores that scans are measured on.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    collect_less()
    main()


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A Windows pipe's encoding cannot hold every file name.
    program = _typer(COMMANDS)
    program.callback()(_root)
    for name, (summary, commands) in FAMILIES.items():
        program.add_typer(_typer(commands), name=name, help=summary)
    words = sys.argv[1:] if arguments is None else arguments
    if len(words) > 1 and words[0] in FAMILIES:
        names = [command.__name__.rstrip("_") for command in FAMILIES[words[0]][1]]
        arguments = arguments if words[1] in (*names, "--help") else [words[0], names[0], *words[1:]]
    try:
        with warnings.catch_warnings(action="always", category=SkinoctWarning):
            warnings.showwarning = note  # type: ignore[assignment]
            program(arguments, prog_name="skinoct")
    except SkinoctError as error:
        for line in str(error).splitlines():
            complain(line)
        sys.exit(EXIT_FAILED if isinstance(error, FileInUse | NothingDone) else EXIT_WRONG_CALL)
    except Exception as error:
        if is_out_of_memory(error):
            complain(OUT_OF_MEMORY)
        elif isinstance(error, OSError):
            place = Path(error.filename or "cannot write")
            place = place.parent if place.name.startswith(PARTIAL) else place
            complain(f"{place}: {error.strerror}; check the path, its permissions and free space")
        else:
            raise
        sys.exit(EXIT_FAILED)
