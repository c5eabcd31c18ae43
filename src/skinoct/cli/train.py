"""`skinoct train`, `skinoct evaluate` and `skinoct pretrain`."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from skinoct.cli import options
from skinoct.cli.output import complain, counted, progress_bar

if TYPE_CHECKING:
    from skinoct.io.options import ReadOptions

Labels = Annotated[
    Path,
    typer.Argument(metavar="MANIFEST|DIR", help="A table of image, mask and subject, or a reviewed results folder."),
]
EXIT_INTERRUPTED = 130
FIGURES = {"surface_px": "surface px", "dej_px": "DEJ px", "thickness_px": "thickness px", "coverage": "coverage"}


def train(
    manifest: Labels,
    out: options.Out,
    method: Annotated[
        Literal["fine-tune", "cnn-gs-skin", "cnn-gs", "unet", "hmm"], typer.Option(help="What to train.")
    ] = "fine-tune",
    stated: ReadOptions = options.reading,
    model: Annotated[
        str,
        typer.Option(metavar="NAME|DIR", help="The model to start from, and to beat.", callback=options.note_clashes),
    ] = "bundled",
    changes: options.Set = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a model on labels or corrections. It is checked on held-out subjects."""
    from skinoct.report.pages.training import verdict
    from skinoct.training.train import Interrupted
    from skinoct.workflows import labelled

    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        done = labelled.train(
            manifest,
            out,
            method=method,
            model=model,
            settings=options.settings(changes),
            seed=seed,
            overwrite=overwrite,
            progress=progress_bar,
            **vars(stated),
        )
    except Interrupted as stop:
        complain(str(stop))
        raise typer.Exit(EXIT_INTERRUPTED) from None
    finally:
        signal.signal(signal.SIGTERM, previous)
    if done.check:
        typer.echo(f"Held out: {counted(done.check.subjects, 'subject')}, {counted(done.check.scans, 'scan')}.")
        typer.echo(_table({f"before ({model})": done.check.before, "after": done.check.after}))
    typer.echo("\n".join([*verdict(done), f"Pictures: {done.report}"]))
    typer.echo(f"Wrote the model, trained on {counted(done.scans, 'scan')}, to {out}.")
    typer.echo(f"Use it with --model {options.model_argument(out)}")


def evaluate(
    manifest: Labels,
    out: options.Out,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|DIR",
            help="May be repeated. The default is every built-in model.",
            callback=options.note_clashes,
        ),
    ] = None,
    stated: ReadOptions = options.reading,
    changes: options.Set = None,
) -> None:
    """Compare models against labelled scans."""
    from skinoct.workflows import labelled

    settings = options.settings(changes)
    found = labelled.evaluate(manifest, model or None, out, settings=settings, progress=progress_bar, **vars(stated))
    overall = found.table[found.table["level"] == "all"].set_index("model")
    typer.echo(_table({str(name): dict(row) for name, row in overall.iterrows()}))
    typer.echo("\n".join([*found.notes, f"Report: {(out / labelled.EVALUATION_REPORT).absolute()}"]))


def ablate(
    manifest: Labels,
    out: options.Out,
    stated: ReadOptions = options.reading,
    changes: options.Set = None,
    seed: options.Seed = 0,
) -> None:
    """Redo the CNN-GS-skin paper's ablations: train its network with one change at a time, and score each."""
    from skinoct.workflows import labelled

    settings = options.settings(changes)
    table = labelled.ablate(manifest, out, settings=settings, seed=seed, progress=progress_bar, **vars(stated))
    typer.echo(table.to_string(index=False, float_format="{:.3f}".format))
    typer.echo(f"Table: {(out / 'ablations.csv').absolute()}")


def pretrain(
    out: options.Out,
    model: Annotated[
        Literal["bundled", "cnn-gs-skin", "unet", "hmm", "attenuation-path"], typer.Option(help="Which one.")
    ] = "bundled",
    seed: options.Seed = 0,
) -> None:
    """Make a built-in model again, from simulated scans. The bundled one takes about an hour on two cores."""
    from skinoct.training.built_in import built_in

    out.mkdir(parents=True, exist_ok=True)
    built_in(model, seed, progress_bar).save(out)
    typer.echo(f"Wrote the model to {out}. Use it with --model {out}")


def _table(rows: dict[str, dict[str, float]]) -> str:
    width = max(map(len, rows))
    lines = [" " * width + "".join(f"{heading:>14}" for heading in FIGURES.values())]
    lines += [f"{name:<{width}}" + "".join(f"{row[key]:>14.2f}" for key in FIGURES) for name, row in rows.items()]
    return "\n".join(lines)


COMMANDS = (train, evaluate, ablate, pretrain)
