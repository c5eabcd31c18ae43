"""`skinoct export`, `remove`, `repeat` and `restore`."""

from typing import Annotated

import typer

from skinoct import cores
from skinoct.cli import options
from skinoct.cli.output import EXIT_FAILED, counted, progress_bar
from skinoct.errors import InputError

PARTS = "boundaries,masks,nifti,rois,maps,slabs,attenuation"
SHOWN_LABELS, SHOWN_DIFFERENCES = 8, 20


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


def remove(
    folder: options.Results,
    names: Annotated[list[str], typer.Argument(metavar="SCAN...", help="As in the table's scan column.")],
    undo: Annotated[bool, typer.Option("--undo", help="Bring these scans back.")] = False,
) -> None:
    """Take scans out of a study, or bring them back. No file is deleted, and their edits are kept."""
    from skinoct.study.study import Study

    study = Study(folder)
    scans = sorted(study.state.scans.values(), key=lambda scan: scan.position)
    ids = {scan.name: scan.id for scan in scans if scan.left == ("removed" if undo else "")}
    if unknown := [name for name in names if name not in ids]:
        known = f"those are {', '.join(ids) or 'none'}" if undo else "see the scan column of measurements.csv"
        raise InputError(f"{unknown[0]}: the study has no {'removed ' if undo else ''}scan of that name; {known}")
    chosen = {ids[name] for name in names}
    (study.bring_back if undo else study.remove)(chosen)
    left = counted(len(study.publish().scans), "scan")
    typer.echo(f"{'Brought back' if undo else 'Removed'} {counted(len(chosen), 'scan')}. The study now has {left}.")


def repeat(folder: options.Results, out: options.Out, workers: options.Workers = None) -> None:
    """Measure and analyse a study again from its own record, into a new folder, and say whether the numbers agree."""
    from skinoct.study.study import Study
    from skinoct.workflows.repeating import repeat_study

    compared, differences = repeat_study(folder, out, workers or cores.available(), progress_bar)
    typer.echo(f"Repeated {folder} in {out}, and compared {' and '.join(compared)}.")
    if not differences:
        typer.echo("The numbers agree.")
        return
    typer.echo(f"The numbers do not agree, in {counted(len(differences), 'row')}:")
    typer.echo("\n".join(differences[:SHOWN_DIFFERENCES]))
    if (study := Study(folder)).has_an_earlier_model():
        typer.echo("The study was measured with an earlier model than the one that is now installed.")
    if lost := sum(scan.overwritten for scan in study.state.present()) + len(study.missing()):
        typer.echo(f"{counted(lost, 'scan')} could not be measured again: the file is gone, or was written over.")
    raise typer.Exit(EXIT_FAILED)


def restore(
    folder: options.Results,
    accept_loss: Annotated[
        bool, typer.Option("--accept-loss", help="Go on without the edits that the backup lacks too.")
    ] = False,
) -> None:
    """Put back a study's record, edits.sqlite, from its backup, after it was lost or damaged."""
    from skinoct.study import repeating

    found, lost = repeating.restore(folder, accept_loss)
    typer.echo(f"{folder} holds {counted(found, 'edit')}, and its tables are up to date.")
    if lost:
        typer.echo(f"At least {counted(lost, 'edit')} could not be restored. The last tables are kept under earlier/.")
