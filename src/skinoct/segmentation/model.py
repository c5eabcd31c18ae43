"""What every segmentation method provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from skinoct import cores
from skinoct.layers import Depths, Floats
from skinoct.scan import Calibration, Pixels, Scan
from skinoct.segmentation.anchors import Pins
from skinoct.segmentation.graph import Graph
from skinoct.segmentation.settings import Settings
from skinoct.segmentation.stored import Stored

S = TypeVar("S", bound=Settings, covariant=True)
T = TypeVar("T")
# One for each of BOUNDARIES.
FramePins = Sequence[Pins]


@dataclass(frozen=True)
class Trace:
    """One frame's boundaries as (boundaries, any width), on a grid of `rows` rows that spans the frame."""

    depths: Depths
    confidence: Floats
    rows: int

    @classmethod
    def of_two(cls, surface: tuple[Depths, Floats], dej: tuple[Depths, Floats], rows: int) -> "Trace":
        """From the (depths, confidence) of a method that does not look for the stratum corneum."""
        absent = np.full_like(surface[0], np.nan)
        return cls(np.array([surface[0], absent, dej[0]]), np.array([surface[1], absent, dej[1]]), rows)


class Model(ABC, Generic[S]):
    """A method together with what it has learned."""

    defaults: S

    def __init__(self, name: str, stored: Stored) -> None:
        self.name, self.stored = name, stored
        self.settings = self.defaults.changed(stored.settings)
        self.graphs = {key: Graph(content) for key, content in stored.graphs.items()}

    @abstractmethod
    def trace(self, frame: Pixels, calibration: Calibration, pins: FramePins, alone: bool) -> Trace:
        """The boundaries of one frame. `alone` says that no other frame is being worked on."""

    def trace_scan(self, scan: Scan, pins: Sequence[FramePins]) -> Iterator[Trace]:
        return each_frame(scan, lambda at, alone: self.trace(scan.pixels[at], scan.calibration, pins[at], alone))


def each_frame(scan: Scan, job: Callable[[int, bool], T]) -> Iterator[T]:
    """`job(frame, alone)` in order. One frame gets every core; a volume gets a frame on each."""
    alone = len(scan.pixels) == 1 and cores.threads() > 1
    return cores.in_order(lambda frame: job(frame, alone), range(len(scan.pixels)))
