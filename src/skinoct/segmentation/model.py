"""What every segmentation method provides."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Final, cast

import numpy as np

from skinoct import cores
from skinoct.layers import Depths, Floats, SkinKind
from skinoct.scan import Scan
from skinoct.segmentation.anchors import Pins
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.graph import Graph
from skinoct.segmentation.grid import WORKING_STEP_UM
from skinoct.segmentation.settings import Settings

# One for each of BOUNDARIES.
FramePins = Sequence[Pins]


@dataclass(frozen=True)
class Trace:
    """One frame's boundaries as (boundaries, any width), on a grid of `rows` rows that spans the frame."""

    depths: Depths
    confidence: Floats
    rows: int
    declined: str = ""
    skin: SkinKind | None = None
    skin_doubted: bool = False

    @classmethod
    def of_two(cls, surface: tuple[Depths, Floats], dej: tuple[Depths, Floats], rows: int) -> Trace:
        """From the (depths, confidence) of a method that does not look for the stratum corneum."""
        absent = np.full_like(surface[0], np.nan)
        return cls(np.array([surface[0], absent, dej[0]]), np.array([surface[1], absent, dej[1]]), rows)


class Model[S: Settings](ABC):
    """A method together with what it has learned."""

    defaults: ClassVar[Settings]
    # Whether its networks see a scan magnified, so that its bundle's working step looks like the usual one to them.
    is_scaled: ClassVar[bool] = False
    # The name or folder that it was loaded from, and the settings that were changed; None if it is only in memory.
    source: tuple[str, dict[str, str]] | None = None

    def __init__(self, name: str, bundle: ModelBundle) -> None:
        self.name, self.bundle = name, bundle
        self.settings: Final = cast(S, self.defaults.stored(bundle.settings))
        self.graphs = {key: Graph(content) for key, content in bundle.graphs.items()}

    @property
    def magnification(self) -> tuple[float, float]:
        """How many times as large as it is a scan looks to this model, in depth and across."""
        depth, lateral = np.divide(WORKING_STEP_UM, self.bundle.working_step_um).tolist()
        return (depth, lateral) if self.is_scaled else (1.0, 1.0)

    def seen_step_um(self, scan: Scan) -> tuple[float, float]:
        """Return the size that a scan's pixels seem to have."""
        (depth_um, lateral_um), (depth, lateral) = scan.calibration.working_step_um, self.magnification
        return depth_um * depth, lateral_um * lateral

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the folder that `load_model` and `--model` take."""
        self.bundle.save(Path(folder))

    @abstractmethod
    def trace_scan(self, scan: Scan, pins: Sequence[FramePins], skin: SkinKind | None) -> Iterator[Trace]:
        """The boundaries of each frame in turn. `skin` is the kind, if the user has said."""


def is_alone(scan: Scan) -> bool:
    """One frame gets every core; a volume gets a frame on each."""
    return len(scan.pixels) == 1 and cores.threads() > 1
