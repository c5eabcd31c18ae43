"""The bundled method: one network finds the surface, and another reads the layers in a band flattened to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skinoct.scan import Calibration, Pixels, Scan
from skinoct.segmentation.grid import working_image
from skinoct.segmentation.methods.two_stage.evidence import Evidence, Networks, gather_evidence
from skinoct.segmentation.methods.two_stage.neighbours import with_neighbours
from skinoct.segmentation.methods.two_stage.readout import read_boundaries
from skinoct.segmentation.model import FramePins, Model, Trace, each_frame
from skinoct.segmentation.settings import Settings, setting
from skinoct.segmentation.stored import Stored


@dataclass(frozen=True)
class TwoStageSettings(Settings):
    skin_check: str = setting("none", among=("none",))  # these networks are the check
    second_look: bool = setting(True, tracing=True)
    neighbours: bool = setting(True, tracing=True)
    updates: int = setting(450, within=(1, 10**7))


class TwoStage(Model[TwoStageSettings]):
    defaults = TwoStageSettings()

    def __init__(self, name: str, stored: Stored) -> None:
        super().__init__(name, stored)
        self._networks = Networks(self.graphs["surface"], self.graphs["band"], self.settings.second_look)

    def trace(self, frame: Pixels, calibration: Calibration, pins: FramePins, alone: bool) -> Trace:
        return read_boundaries(self._evidence(frame, calibration, pins, alone), pins)

    def trace_scan(self, scan: Scan, pins: Sequence[FramePins]) -> Iterator[Trace]:
        frames = each_frame(scan, lambda at, alone: self._evidence(scan.pixels[at], scan.calibration, pins[at], alone))
        if self.settings.neighbours:
            frames = with_neighbours(frames, scan.calibration.frame_step_um)
        return map(read_boundaries, frames, pins)

    def _evidence(self, frame: Pixels, calibration: Calibration, pins: FramePins, alone: bool) -> Evidence:
        image = working_image(frame, calibration.working_step_um, calibration.intensity)
        return gather_evidence(image, self._networks, pins[0], alone)
