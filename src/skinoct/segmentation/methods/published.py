"""What the published methods share: each reads one frame at a time, and finds a surface and a DEJ in it."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from skinoct import cores
from skinoct.calibration import Calibration
from skinoct.layers import BOUNDARIES, Depths, Floats, SkinKind
from skinoct.scan import Scan, check_frame, check_scan
from skinoct.segmentation.anchors import Pins
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.confidence import confidence
from skinoct.segmentation.grid import unit_image
from skinoct.segmentation.methods.junction_check import doubt
from skinoct.segmentation.model import FramePins, Model, Trace, is_alone
from skinoct.segmentation.settings import Settings, setting
from skinoct.values import Pixels


@dataclass(frozen=True)
class NetworkSettings(Settings):
    """With `pretrained`, training starts from the built-in model's weights. The paper starts from random ones."""

    pretrained: bool = setting(True, released=False)
    follow_thickness: bool = setting(True, tracing=True, released=False)
    augment: bool = setting(True)
    updates: int = setting(800, within=(1, 10**7))


@dataclass(frozen=True)
class Boundary:
    """A line on a method's grid, and the (width, rows) map that it was drawn through, which starts at row `top`.

    The map is a network's probability, a chain's posterior, or the strength of an edge. The HMM also has its
    `observations`: depths and relevances, as (2, width, peaks).
    """

    depths: Depths
    evidence: Floats
    top: int = 0
    observations: Floats | None = None


@dataclass(frozen=True)
class Workings:
    """What a method saw in a frame, before any check and before its landmarks. `step_um` is optical in depth."""

    image: Floats
    step_um: tuple[float, float]
    surface: Boundary
    dej: Boundary


class PublishedMethod[P: Settings](Model[P]):
    # What the values in a `Boundary`'s map are.
    evidence_name: ClassVar[str]

    def __init__(self, name: str, bundle: ModelBundle) -> None:
        super().__init__(name, bundle)
        self.step_um = bundle.working_step_um

    @abstractmethod
    def find(
        self, image: Floats, frame: Pixels, calibration: Calibration, pins: FramePins, alone: bool
    ) -> tuple[Boundary, Boundary]:
        """The surface and the DEJ in `image`, which is `frame` on this model's grid and on a scale from 0 to 1.

        `alone` says that no other frame is being worked on.
        """

    def workings(self, scan: Scan, frame: int = 0) -> Workings:
        """The picture that this method read in one frame, and its map and line for each boundary.

        Examples
        --------
        >>> workings = skinoct.load_model("cnn-gs-skin").workings(skinoct.simulate(1).scan)
        >>> bool(0.5 < workings.dej.evidence.max() <= 1)
        True
        """
        check_scan(scan)
        check_frame(frame, len(scan.pixels))
        free = [Pins.of([], scan.pixels.shape[1:], scan.calibration.working_step_um, 0)] * len(BOUNDARIES)
        return self._workings(scan.pixels[frame], scan.calibration, free, cores.threads() > 1)

    def trace_scan(self, scan: Scan, pins: Sequence[FramePins], skin: SkinKind | None) -> Iterator[Trace]:
        alone = is_alone(scan)

        def trace(frame: int) -> Trace:
            found = self._workings(scan.pixels[frame], scan.calibration, pins[frame], alone)
            lines = [(each.depths, self._confidence(each)) for each in (found.surface, found.dej)]
            whole = Trace.of_two(lines[0], lines[1], len(found.image))
            if self.settings.skin_check != "thin":
                return whole
            return replace(whole, declined=doubt(found.image, found.surface.depths, found.dej.depths, self.step_um))

        return cores.in_order(trace, range(len(scan.pixels)))

    def _workings(self, frame: Pixels, calibration: Calibration, pins: FramePins, alone: bool) -> Workings:
        image = unit_image(frame, calibration, self.step_um)
        return Workings(image, self.step_um, *self.find(image, frame, calibration, pins, alone))

    def _confidence(self, boundary: Boundary) -> Floats:
        return confidence(boundary.evidence, boundary.depths - boundary.top, self.step_um[0])
