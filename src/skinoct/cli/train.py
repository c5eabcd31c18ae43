"""`skinoct train`, `skinoct evaluate` and `skinoct pretrain`."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from skinoct.cli import options
from skinoct.cli.output import NO_SPACING, complain, counted, progress_bar
from skinoct.errors import InputError

if TYPE_CHECKING:
    from skinoct.io.labelled import Labelled
    from skinoct.io.reading import Reading
    from skinoct.training.train import Check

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
    stated: "Reading" = options.reading,
    model: Annotated[str, typer.Option(metavar="NAME|DIR", help="The model to start from, and to beat.")] = "bundled",
    changes: options.Set = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a model on labels or corrections. It is checked on held-out subjects."""
    settings = options.settings(changes)
    from skinoct.io.labelled import rater_spread
    from skinoct.segmentation.stored import CARD
    from skinoct.training import train as training

    if out.is_file() or ((out / CARD).exists() and not overwrite):
        raise InputError(
            f"{out}: a {'file' if out.is_file() else 'model'} is there; choose another --out, or --overwrite a model"
        )
    scans = _labelled(manifest, stated)
    if spread := rater_spread(scans):
        typer.echo(spread)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        check = training.train(scans, out, method, settings, seed, model, progress_bar)
    except training.Interrupted as stop:
        complain(str(stop))
        raise typer.Exit(EXIT_INTERRUPTED) from None
    finally:
        signal.signal(signal.SIGTERM, previous)
    typer.echo(_verdict(check, model))
    typer.echo(f"Wrote the model, trained on {counted(len(scans), 'scan')}, to {out}. Use it with --model {out}")


def evaluate(
    manifest: Labels,
    out: options.Out,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME|DIR", help="May be repeated. The default is every built-in model.")
    ] = None,
    stated: "Reading" = options.reading,
    changes: options.Set = None,
) -> None:
    """Compare models against labelled scans."""
    from skinoct.segmentation.registry import built_in_names, load_model
    from skinoct.study import evaluate as evaluation

    models = {name: load_model(name, options.settings(changes)) for name in model or built_in_names()}
    scans = _labelled(manifest, stated)
    with progress_bar("Evaluating", len(models) * len(scans)) as advance:
        rows, notes = evaluation.evaluate(scans, models, out, advance)
    typer.echo(_table({row["model"]: row for row in rows if row["level"] == "all"}))
    typer.echo("\n".join([*notes, f"Report: {(out / evaluation.REPORT).absolute()}"]))


def pretrain(
    out: options.Out,
    model: Annotated[
        Literal["bundled", "cnn-gs-skin", "hmm", "attenuation-path"], typer.Option(help="Which one.")
    ] = "bundled",
    seed: options.Seed = 0,
) -> None:
    """Make a built-in model again, from simulated scans. The bundled one takes about 10 minutes on two cores."""
    from skinoct.training.built_in import built_in

    out.mkdir(parents=True, exist_ok=True)
    built_in(model, seed, progress_bar).save(out)
    typer.echo(f"Wrote the model to {out}. Use it with --model {out}")


def _labelled(manifest: Path, stated: "Reading") -> list["Labelled"]:
    from skinoct.io.labelled import read_labelled
    from skinoct.study.reviewed import reviewed_frames

    scans = reviewed_frames(manifest) if manifest.is_dir() else read_labelled(manifest, stated)
    if unscaled := sum(each.scan.spacing_um is None for each in scans):
        typer.echo(f"No spacing is known for {counted(unscaled, 'scan')}, so 4.4 µm pixels are assumed. {NO_SPACING}")
    return scans


def _verdict(check: "Check | None", base: str) -> str:
    if check is None:
        return "With one scan nothing can be held out, so the new model is unchecked."
    held = f"{counted(check.subjects, 'subject')}, {counted(check.scans, 'scan')}."
    if not check.by_subject:
        held = (
            f"{counted(check.scans, 'scan')} of the only subject, so these figures are optimistic. Label more subjects."
        )
    verdict = f"better than {base} on them." if check.better else f"no better than {base} on them. Keep using {base}."
    table = _table({f"before ({base})": check.before, "after": check.after})
    return f"Held out: {held}\n{table}\nThe new model is {verdict}"


def _table(rows: dict[str, dict[str, float]]) -> str:
    width = max(map(len, rows))
    lines = [" " * width + "".join(f"{heading:>14}" for heading in FIGURES.values())]
    lines += [f"{name:<{width}}" + "".join(f"{row[key]:>14.2f}" for key in FIGURES) for name, row in rows.items()]
    return "\n".join(lines)
