"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import io
import sys
from typing import Annotated

import typer

from skinoct import __version__
from skinoct.cli import info, measure, simulate, train
from skinoct.cli.output import EXIT_FAILED, EXIT_WRONG_CALL, complain
from skinoct.errors import SkinoctError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    measure.measure,
    info.info,
    simulate.demo,
    simulate.simulate,
    train.train,
    train.evaluate,
    train.pretrain,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"skinoct {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Find the layers of skin in OCT scans and measure them. Research software: it makes no diagnostic claim."""


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A Windows pipe's encoding cannot hold every file name.
    try:
        app(arguments, prog_name="skinoct")
    except SkinoctError as error:
        complain(str(error))
        sys.exit(EXIT_WRONG_CALL)
    except OSError as error:
        complain(
            f"{error.filename or 'cannot write'}: {error.strerror}; check the path, its permissions and free space"
        )
        sys.exit(EXIT_FAILED)
