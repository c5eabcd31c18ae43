"""A model on disk: a folder of ONNX graphs and one JSON file. Loading one never unpickles or runs code."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from skinoct.errors import InputError
from skinoct.files import write_together
from skinoct.layers import Offsets, SkinKind
from skinoct.segmentation.grid import WORKING_STEP_UM

FORMAT = "skinoct-model"
# Version 2 is for a two-stage model at a scale of its own, which an earlier release would read at the usual one.
FORMAT_VERSION = 2
CARD = "model.json"
# A full-width U-Net is 125 MB.
MAX_FILE_BYTES = 2**30


@dataclass(frozen=True)
class Landmarks:
    """A named convention: how far below what the method finds each reported line lies, in µm of optical path."""

    name: str = "labelled"
    surface_um: float = 0.0
    stratum_corneum_um: float = 0.0
    dej_um: float = 0.0

    @property
    def offsets_um(self) -> Offsets:
        return float(self.surface_um), float(self.stratum_corneum_um), float(self.dej_um)

    @property
    def from_physical_um(self) -> Offsets:
        """How far below the physical boundaries its lines lie. A method need not find those boundaries itself."""
        return TRACED.offsets_um if self.name == TRACED.name else self.offsets_um

    def shifts_um(self, physical: bool) -> Offsets:
        """What is added to the method's own lines."""
        if not physical:
            return self.offsets_um
        if not any(self.offsets_um):
            raise InputError("this model follows its labels, and knows no physical boundaries; leave out --landmarks")
        surface, corneum, dej = (own - usual for own, usual in zip(self.offsets_um, self.from_physical_um, strict=True))
        return surface, corneum, dej


# People trace the surface along the top of the entrance peak and the DEJ just inside the bright dermis. The surface's
# and the DEJ's offsets are fitted to the real labelled scans, by benchmarks/accuracy.py.
TRACED = Landmarks("traced", surface_um=-9.0, stratum_corneum_um=0.0, dej_um=12.5)


@dataclass(frozen=True)
class ModelBundle:
    """Everything that a model is. `learned` holds the numbers fitted to labels that are not in a graph."""

    method: str
    working_step_um: tuple[float, float]
    landmarks: Landmarks = Landmarks()
    settings: dict[str, Any] = field(default_factory=dict)
    learned: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)
    graphs: dict[str, bytes] = field(default_factory=dict, repr=False)

    @property
    def skin_kinds(self) -> list[SkinKind | None]:
        """Those of the labelled scans that it was trained on, if that is known."""
        return list(self.training.get("skin_kinds", ()))

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self._card.encode()).hexdigest()

    @cached_property
    def _card(self) -> str:
        graphs = {name: hashlib.sha256(graph).hexdigest() for name, graph in self.graphs.items()}
        version = FORMAT_VERSION if self.method == "two-stage" and self.working_step_um != WORKING_STEP_UM else 1
        card = {"format": FORMAT, "format_version": version, **asdict(self), "graphs": graphs}
        return json.dumps(card, indent=2) + "\n"

    def save(self, folder: Path) -> None:
        graphs = {folder / f"{name}.onnx": graph for name, graph in self.graphs.items()}
        write_together({**graphs, folder / CARD: self._card})

    @classmethod
    def load(cls, folder: Path) -> ModelBundle:
        try:
            card = json.loads(_content(folder / CARD))
            newer = card["format_version"] > FORMAT_VERSION
            bundle = None if newer else cls._from_card(card, folder)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{folder}: the model is damaged ({error}); copy or train it again") from error
        if bundle is None:
            raise InputError(f"{folder}: this model was made by a newer skinoct; upgrade skinoct")
        return bundle

    @classmethod
    def _from_card(cls, card: dict[str, Any], folder: Path) -> ModelBundle:
        graphs = {}
        for name, digest in card["graphs"].items():
            graphs[name] = _content(folder / f"{name}.onnx") if re.fullmatch(r"[\w-]+", name) else b""
            if hashlib.sha256(graphs[name]).hexdigest() != digest:
                raise ValueError(f"{name}.onnx is not the file that {CARD} describes")
        depth_um, lateral_um = map(float, card["working_step_um"])
        if not (0.1 <= depth_um <= 1000 and 0.1 <= lateral_um <= 1000):
            raise ValueError("its working_step_um is not a scanner's")
        settings, learned, training = (dict(card[name]) for name in ("settings", "learned", "training"))
        if not isinstance(training.get("skin_kinds", []), list):
            raise ValueError("its kinds of skin are not a list")
        landmarks = Landmarks(**card["landmarks"])
        if not all(abs(offset) < 1000 for offset in landmarks.offsets_um) or not isinstance(landmarks.name, str):
            raise ValueError("its landmarks are not offsets in µm")
        return cls(str(card["method"]), (depth_um, lateral_um), landmarks, settings, learned, training, graphs)


def _content(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path.name} is over the size limit of 1 GiB")
    return path.read_bytes()
