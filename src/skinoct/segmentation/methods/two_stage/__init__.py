"""The bundled method: one network finds the surface, and two more read the layers in bands flattened to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skinoct import cores
from skinoct.layers import SkinKind
from skinoct.scan import Scan
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.grid import working_image
from skinoct.segmentation.methods.two_stage.evidence import VISIBLE, Evidence, Look, Networks
from skinoct.segmentation.methods.two_stage.neighbours import with_neighbours
from skinoct.segmentation.methods.two_stage.readout import LEAST_SHARE, read_boundaries
from skinoct.segmentation.methods.two_stage.verdict import Verdict, decide
from skinoct.segmentation.model import FramePins, Model, Trace, is_alone
from skinoct.segmentation.settings import Settings, setting

# A volume's kind is decided from this many frames that show a surface, spread through it.
DECIDING_FRAMES = 7
# From this many frames on, a volume is read by two networks' 8-bit copies, whose speed then repays their slow loading.
# The deep network has none: its rows are so high that rounding would move a palm's lines.
LONG_VOLUME_FRAMES = 30
EIGHT_BIT = "-8-bit"


@dataclass(frozen=True)
class TwoStageSettings(Settings):
    skin_check: str = setting("none", among=("none",))  # these networks are the check
    second_look: bool = setting(True, tracing=True)
    neighbours: bool = setting(True, tracing=True)
    eight_bit: bool = setting(True, tracing=True)
    updates: int = setting(280, within=(1, 10**7))


class TwoStage(Model[TwoStageSettings]):
    defaults = TwoStageSettings()

    def __init__(self, name: str, bundle: ModelBundle) -> None:
        super().__init__(name, bundle)
        self._precise = self._quick = self._networks("")
        if self.settings.eight_bit and f"band{EIGHT_BIT}" in self.graphs:
            self._quick = self._networks(EIGHT_BIT)

    def _networks(self, suffix: str) -> Networks:
        surface, band = self.graphs[f"surface{suffix}"], self.graphs[f"band{suffix}"]
        return Networks(surface, band, self.graphs.get("deep"), self.settings.second_look)

    def trace_scan(self, scan: Scan, pins: Sequence[FramePins], skin: SkinKind | None) -> Iterator[Trace]:
        calibration, alone = scan.calibration, is_alone(scan)
        networks = self._quick if len(scan.pixels) >= LONG_VOLUME_FRAMES else self._precise

        def look(frame: int) -> Look:
            image = working_image(scan.pixels[frame], calibration.working_step_um, calibration.intensity)
            return Look(image, networks, pins[frame][0], alone)

        verdict = Verdict(skin, declared=True) if skin else None
        looks: dict[int, Look] = {}
        if not verdict and networks.deep:
            for frames in _in_rounds(len(scan.pixels)):
                found = zip(frames, cores.in_order(look, frames), strict=True)
                looks |= {
                    frame: each for frame, each in found if np.mean(each.surface.visible > VISIBLE) >= LEAST_SHARE
                }
                if 2 * len(looks) > DECIDING_FRAMES:
                    break
            verdict = decide([each.kinds for each in looks.values()])
        skin = verdict.skin if verdict else None

        def gather(frame: int) -> Evidence:
            return (looks.pop(frame, None) or look(frame)).evidence(skin)

        evidence = cores.in_order(gather, range(len(scan.pixels)))
        if self.settings.neighbours:
            evidence = with_neighbours(evidence, calibration.frame_step_um)
        for each, anchors in zip(evidence, pins, strict=True):
            yield replace(read_boundaries(each, anchors, verdict), skin=skin)


def _in_rounds(count: int) -> Iterator[range]:
    """Every frame once, in rounds that each span the volume.

    Examples
    --------
    >>> [list(frames) for frames in _in_rounds(9)]
    [[1, 3, 5, 7], [0, 2, 4, 6, 8]]
    """
    stride = -(-count // DECIDING_FRAMES)
    for start in range(stride):
        yield range((start + stride // 2) % stride, count, stride)
