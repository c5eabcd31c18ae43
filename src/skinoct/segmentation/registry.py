"""The methods, and models by name or folder."""

import os
import pkgutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path

from skinoct.errors import InputError
from skinoct.files import as_path
from skinoct.segmentation.bundle import CARD, ModelBundle
from skinoct.segmentation.model import Model
from skinoct.segmentation.settings import Settings

METHODS = {
    "two-stage": "skinoct.segmentation.methods.two_stage:TwoStage",
    "own-tissue": "skinoct.segmentation.methods.own_tissue:OwnTissue",
    "cnn-gs-skin": "skinoct.segmentation.methods.cnn_gs:CnnGsSkin",
    "cnn-gs": "skinoct.segmentation.methods.cnn_gs:CnnGs",
    "unet": "skinoct.segmentation.methods.unet:UNet",
    "hmm": "skinoct.segmentation.methods.hmm:Hmm",
    "attenuation-path": "skinoct.segmentation.methods.attenuation_path:AttenuationPath",
}
BUILT_IN = Path(__file__).with_name("models")
# Built-in models that are another's networks, read with other settings.
READ_ANOTHER_WAY = {"lesional": ("bundled", {"lesional": True})}


def method(name: str) -> type[Model[Settings]]:
    if name not in METHODS:
        raise InputError(f"the method {name!r} is unknown to this version; upgrade skinoct")
    return pkgutil.resolve_name(METHODS[name])


@lru_cache
def built_in_names() -> tuple[str, ...]:
    return tuple(sorted([*READ_ANOTHER_WAY, *(card.parent.name for card in BUILT_IN.glob(f"*/{CARD}"))]))


def build(name: str, bundle: ModelBundle) -> Model[Settings]:
    return method(bundle.method)(name, bundle)


def load_model(
    model: str | os.PathLike[str] | None = None, settings: Mapping[str, object] | None = None
) -> Model[Settings]:
    """Load a model, to use it many times or to change its settings.

    Parameters
    ----------
    model : str or Path, optional
        "bundled" (the default), "lesional", "cnn-gs-skin", "unet", "hmm", "attenuation-path", or a trained model's
        folder.
    settings : mapping, optional
        Those of its method's settings that can be changed after training.

    Returns
    -------
    Model
        For `segment`, `measure_study` and `evaluate`.

    Examples
    --------
    >>> skinoct.load_model("cnn-gs-skin", {"step": 2}).settings.step
    2
    """
    return ModelChoice.of(model, settings).load()


@dataclass(frozen=True)
class ModelChoice:
    """A model and changes to its settings, in a form that can be sent to another process."""

    folder: Path
    changes: tuple[tuple[str, str], ...] = ()
    built_in: bool = False

    @classmethod
    def of(
        cls, model: str | os.PathLike[str] | None = None, settings: Mapping[str, object] | None = None
    ) -> ModelChoice:
        names, folder = built_in_names(), as_path("bundled" if model is None else model, "a model")
        built_in = model is None or model in names
        if not built_in and not (folder / CARD).is_file():
            cause = "no such model is built in" if model in METHODS else "not a model"
            raise InputError(
                f"{model}: {cause}; use one of {', '.join(names)}, or the folder that `skinoct train` wrote"
            )
        changes = tuple((name, str(value)) for name, value in (settings or {}).items())
        return cls(folder if built_in else folder.absolute(), changes, built_in)

    @property
    def place(self) -> Path:
        """A built-in model is wherever this process's skinoct is installed."""
        return BUILT_IN / self._built_from[0] if self.built_in else self.folder

    @property
    def _built_from(self) -> tuple[str, Mapping[str, object]]:
        return READ_ANOTHER_WAY.get(self.folder.name, (self.folder.name, {}))

    def bundle(self) -> ModelBundle:
        bundle = ModelBundle.load(self.place)
        if self.built_in:
            bundle = replace(bundle, settings={**bundle.settings, **self._built_from[1]})
        if not self.changes:
            return bundle
        stored = method(bundle.method).defaults.stored(bundle.settings)
        try:
            return replace(bundle, settings=asdict(stored.changed(dict(self.changes), trained=True)))
        except InputError as error:
            raise InputError(f"for the model {self.folder.name}, {error}") from None

    def load(self) -> Model[Settings]:
        return _load(self, (self.place / CARD).stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _load(choice: ModelChoice, _modified: int) -> Model[Settings]:
    try:
        model = build(choice.folder.name, choice.bundle())
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{choice.folder}: the model is damaged ({error!r}); copy or train it again") from error
    model.source = str(choice.folder), dict(choice.changes)
    return model
