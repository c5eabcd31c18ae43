"""`skinoct info`."""

from typing import TYPE_CHECKING

import typer

from skinoct.cli import options
from skinoct.cli.output import EXIT_FAILED, NO_SPACING, complain
from skinoct.errors import ReadError

if TYPE_CHECKING:
    from skinoct.study.inputs.finding import InputSearch


def info(inputs: options.Inputs, search: InputSearch = options.search) -> None:
    """Show what files hold and how they will be read."""
    from skinoct.files import naming_the_file
    from skinoct.io.reading import calibrated, load

    failed = False
    for entry in search.entries(inputs):
        try:
            contents = load(entry.path, entry.options)
            with naming_the_file(entry.path):
                scan = calibrated(contents, entry.options)
        except ReadError as error:
            complain(str(error))
            failed = True
            continue
        facts = {"format": contents.format} | scan.describe()
        if contents.from_colour:
            facts["format"] += ", in colour: the green channel is read as the structure"
        if not scan.spacing_um:
            facts["spacing"] += f". {NO_SPACING}"
        typer.echo(entry.path)
        for label, text in (facts | entry.fields).items():
            typer.echo(f"  {label:<10} {text}")
    if failed:
        raise typer.Exit(EXIT_FAILED)
