"""`skinoct export` and `skinoct restore`."""

from typing import Annotated

import typer

from skinoct.cli import options
from skinoct.cli.output import counted, progress_bar

PARTS = "boundaries,masks,nifti,rois,maps,slabs,attenuation"
SHOWN_LABELS = 8


def export(
    folder: options.Results,
    out: options.Out,
    include: Annotated[
        str | None, typer.Option(metavar="LIST", help=f"Files for each scan: all, or some of {PARTS}.")
    ] = None,
    keep: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN,...",
            help="More to let out as it is: columns of the manifest, subject, reviewed_by or review_notes.",
        ),
    ] = None,
    mask_arms: Annotated[bool, typer.Option("--mask-arms", help="Code the treatments and groups too.")] = False,
    real_names: Annotated[bool, typer.Option("--real-names", help="Keep everything, with no codes.")] = False,
) -> None:
    """Write a workbook and tables to send on: the measurements, the design's labels, and codes in place of names."""
    from skinoct.study.export.package import WORKBOOK, export_study

    parts, kept = options.listed(include), options.listed(keep)
    done = export_study(
        folder, out, include=parts, real_names=real_names, keep=kept, mask_arms=mask_arms, progress=progress_bar
    )
    tables = done.tables
    typer.echo(f"Wrote {counted(len(done.files), 'file')} to {out}. The workbook is {out / WORKBOOK}")
    if real_names:
        typer.echo("It holds the real names, and all of the manifest's columns.")
    else:
        typer.echo(f"Replaced by codes: {', '.join(['file names', *tables.coded])}.")
        for name in tables.as_they_are:
            labels = [label for label in tables.scans[name].unique() if label]
            more = f" and {len(labels) - SHOWN_LABELS} more" if len(labels) > SHOWN_LABELS else ""
            typer.echo(f"Kept as it is: {name} ({', '.join(labels[:SHOWN_LABELS])}{more}).")
        if tables.left_out:
            typer.echo(f"Left out: {', '.join(tables.left_out)}. --keep lets a column out.")
    if done.key:
        typer.echo(f"The key is {done.key}. Do not send it on.")


def restore(
    folder: options.Results,
    accept_loss: Annotated[
        bool, typer.Option("--accept-loss", help="Go on without the edits that the backup lacks too.")
    ] = False,
) -> None:
    """Put back a results folder's edits.sqlite or provenance.json from its backup, after it was lost or damaged."""
    from skinoct.study.results.publishing import restore_edits

    found, lost = restore_edits(folder, accept_loss)
    typer.echo(f"{folder} holds {counted(found, 'edit')}, and its tables are up to date.")
    if lost:
        typer.echo(f"At least {counted(lost, 'edit')} could not be restored. The last tables are kept under earlier/.")
