"""The methods, and models by name or folder."""

import pkgutil
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path

from skinoct.errors import InputError
from skinoct.segmentation.model import Model
from skinoct.segmentation.settings import Settings
from skinoct.segmentation.stored import CARD, Stored

METHODS = {
    "two-stage": "skinoct.segmentation.methods.two_stage:TwoStage",
    "cnn-gs-skin": "skinoct.segmentation.methods.cnn_gs:CnnGsSkin",
    "cnn-gs": "skinoct.segmentation.methods.cnn_gs:CnnGs",
    "unet": "skinoct.segmentation.methods.unet:UNet",
    "hmm": "skinoct.segmentation.methods.hmm:Hmm",
    "attenuation-path": "skinoct.segmentation.methods.attenuation_path:AttenuationPath",
}
BUILT_IN = Path(__file__).with_name("models")


def method(name: str) -> type[Model[Settings]]:
    if name not in METHODS:
        raise InputError(f"the method {name!r} is unknown to this version; upgrade skinoct")
    return pkgutil.resolve_name(METHODS[name])


def built_in_names() -> list[str]:
    return sorted(card.parent.name for card in BUILT_IN.glob(f"*/{CARD}"))


def build(name: str, stored: Stored) -> Model[Settings]:
    return method(stored.method)(name, stored)


def load_model(model: str | Path | None = None, settings: Mapping[str, object] | None = None) -> Model[Settings]:
    """A built-in model by name (the default is "bundled"), or the one in a folder, with tracing `settings` changed."""
    names = built_in_names()
    folder = BUILT_IN / (model or "bundled") if model is None or model in names else Path(model)
    if not (folder / CARD).is_file():
        remedy = f"use one of {', '.join(names)}, or the folder that `skinoct train` wrote"
        raise InputError(f"{model}: {'no such model is built in' if model in METHODS else 'not a model'}; {remedy}")
    changes = tuple((name, str(value)) for name, value in (settings or {}).items())
    return _load(folder.absolute(), (folder / CARD).stat().st_mtime_ns, changes)


@lru_cache(maxsize=8)
def _load(folder: Path, _modified: int, changes: tuple[tuple[str, str], ...]) -> Model[Settings]:
    stored = Stored.load(folder)
    if changes:
        settings = method(stored.method).defaults.changed(stored.settings).changed(dict(changes), trained=True)
        stored = replace(stored, settings=asdict(settings))
    try:
        return build(folder.name, stored)
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder}: the model is damaged ({error!r}); copy or train it again") from error
