"""`skinoct pretrain`."""

import importlib.util

import typer

from skinoct.cli import options
from skinoct.cli.output import progress_bar
from skinoct.errors import SkinoctError


def need_training_extra() -> None:
    if not all(importlib.util.find_spec(name) for name in ("torch", "onnx")):
        raise SkinoctError('training needs torch and onnx; in the skinoct folder, run: pip install ".[train]"')


def pretrain(out: options.Out, seed: options.Seed = 0) -> None:
    """Train the bundled model again, from simulated scans. Takes about 20 minutes on two cores."""
    need_training_extra()
    from skinoct.training import pretrain

    out.mkdir(parents=True, exist_ok=True)
    pretrain.pretrain(out, pretrain.Recipe(seed), progress_bar)
    typer.echo(f"Wrote the model to {out}. Use it with --model {out}")
