"""A method's settings are a frozen dataclass. This fills one from a model's JSON or from `--set name=value`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from skinoct.errors import InputError

TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def setting[T](
    default: T,
    *,
    among: tuple[T, ...] = (),
    within: tuple[float, float] | None = None,
    tracing: bool = False,
    released: T | None = None,
) -> T:
    """A field and its allowed values. A `tracing` setting can be changed on a trained model.

    `released` is its value for a model that was saved without it, if that differs from the default for new ones.
    """
    return field(default=default, metadata={"among": among, "within": within, "tracing": tracing, "released": released})


@dataclass(frozen=True)
class Settings:
    """`skin_check` has the bundled model blank the columns with no `surface`. With `trained` it also blanks the DEJ
    of a kind of sample that the model was not trained on. With `thin` it blanks that of what is not thin skin, and one
    that neither it nor the picture bears out. With `layers` it blanks the DEJ wherever it has none itself.
    """

    skin_check: str = setting("trained", among=("trained", "thin", "layers", "surface", "none"), tracing=True)

    def stored(self, values: Mapping[str, object]) -> Self:
        """The settings of a saved model, which may be older than some of them."""
        released = {each.name: old for each in fields(self) if (old := each.metadata["released"]) is not None}
        return replace(self, **released).changed(values)

    def changed(self, changes: Mapping[str, object], trained: bool = False) -> Self:
        """
        Examples
        --------
        >>> Settings().changed({"skin-check": "None"})
        Settings(skin_check='none')
        """
        known = {each.name: each for each in fields(self) if each.metadata["tracing"] or not trained}
        values = {}
        for given, value in changes.items():
            name = str(given).replace("-", "_")
            if name not in known:
                kind = "that can be changed after training" if trained else "of this method"
                raise InputError(f"{given} is not a setting {kind}; those are {', '.join(known)}")
            values[name] = _checked(name, value, getattr(self, name), known[name].metadata)
        return replace(self, **values)


def _checked(name: str, value: object, like: Any, limits: Mapping[str, Any]) -> Any:
    if isinstance(like, tuple):
        parts = value if isinstance(value, list | tuple) else str(value).split(",")
        if len(parts) != len(like):
            raise InputError(f"{name} is {value}; give {len(like)} values with commas between them")
        return tuple(_checked(name, part, like[0], limits) for part in parts)
    among, within = limits["among"], limits["within"]
    try:
        text = str(value).strip().lower()
        typed = TRUTH[text] if isinstance(like, bool) else type(like)(text)
        if (not among or typed in among) and (not within or within[0] <= typed <= within[1]):
            return typed
    except KeyError, ValueError:
        pass
    allowed = "{:g} to {:g}".format(*within) if within else " or ".join(map(str, among or ("true", "false")))
    raise InputError(f"{name} is {value}; use {allowed}")
