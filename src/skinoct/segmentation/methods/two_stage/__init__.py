"""The bundled method: one network finds the surface, and three more read the layers in bands flattened to it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skinoct import cores
from skinoct.layers import Floats, SkinKind
from skinoct.scan import Scan
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.grid import working_image
from skinoct.segmentation.methods.two_stage.band import FINE, with_relief
from skinoct.segmentation.methods.two_stage.evidence import VISIBLE, Evidence, Look, Networks
from skinoct.segmentation.methods.two_stage.neighbours import with_neighbours
from skinoct.segmentation.methods.two_stage.opinions import Line, ask
from skinoct.segmentation.methods.two_stage.readout import LEAST_SHARE, read_boundaries
from skinoct.segmentation.methods.two_stage.spans import ANY_SKIN, LESIONAL
from skinoct.segmentation.methods.two_stage.verdict import Verdict, decide, declared
from skinoct.segmentation.model import FramePins, Model, Trace, is_alone
from skinoct.segmentation.settings import Settings, setting

# A volume's kind is decided from this many frames that show a surface, spread through it. The precise networks
# read those, so that the kind does not depend on the volume's length.
DECIDING_FRAMES = 7
# From this many frames on, a volume is read by the networks' 8-bit copies, whose speed then repays their slow loading.
# The deep network has none: its rows are so high that rounding would move a palm's lines.
LONG_VOLUME_FRAMES = 30
EIGHT_BIT = "-8-bit"


@dataclass(frozen=True)
class TwoStageSettings(Settings):
    skin_check: str = setting("none", among=("none",))  # these networks are the check
    lesional: bool = setting(False, tracing=True)
    lesion_network: bool = setting(True, tracing=True)
    second_look: bool = setting(True, tracing=True)
    neighbours: bool = setting(True, tracing=True)
    eight_bit: bool = setting(True, tracing=True)
    updates: int = setting(280, within=(1, 10**7))


class TwoStage(Model[TwoStageSettings]):
    defaults = TwoStageSettings()
    is_scaled = True

    def __init__(self, name: str, bundle: ModelBundle) -> None:
        super().__init__(name, bundle)
        self._precise = self._quick = self._networks("")
        if self.settings.eight_bit and f"band{EIGHT_BIT}" in self.graphs:
            self._quick = self._networks(EIGHT_BIT)

    def _networks(self, suffix: str) -> Networks:
        surface, band = self.graphs[f"surface{suffix}"], self.graphs[f"band{suffix}"]
        deep = self.graphs.get("deep")
        lesion = self.graphs.get(f"lesion{suffix}") if self.settings.lesion_network else None
        return Networks(surface, band, deep, lesion, self.settings.second_look)

    def lesion_line(self, image: Floats, guide: Floats) -> Line | None:
        """The lesion network's quick opinion of the DEJ in a working `image` whose surface is at `guide`."""
        if not (network := self._quick.lesion):
            return None
        return ask(network, FINE, with_relief(FINE.channels(FINE.flattened(image, guide)), guide), alone=False).lines[0]

    def trace_scan(self, scan: Scan, pins: Sequence[FramePins], skin: SkinKind | None) -> Iterator[Trace]:
        calibration, alone, count = scan.calibration, is_alone(scan), len(scan.pixels)
        networks = self._quick if count >= LONG_VOLUME_FRAMES else self._precise

        def look(frame: int, networks: Networks = self._precise) -> Look:
            image = working_image(scan.pixels[frame], self.seen_step_um(scan), calibration.intensity)
            return Look(image, networks, pins[frame][0], alone)

        verdict = Verdict(skin, declared=True) if skin else None
        looks: dict[int, Look] = {}
        if networks.lesion or (networks.deep and not skin):
            looks = _deciding_looks(look, count)
            kinds = [seen.kinds for seen in looks.values()]
            verdict = declared(skin, kinds) if skin else decide(kinds, self.settings.lesional)
        skin, doubted = (verdict.skin, verdict.doubted) if verdict else (None, False)

        def gather(frame: int) -> Evidence:
            return (looks.pop(frame, None) or look(frame, networks)).evidence(skin)

        frames = cores.in_order(gather, range(count))
        if self.settings.neighbours:
            frames = with_neighbours(frames, calibration.frame_step_um * self.magnification[1])
        caution = (LESIONAL if self.settings.lesional else ANY_SKIN) if networks.lesion else None
        for evidence, anchors in zip(frames, pins, strict=True):
            yield replace(read_boundaries(evidence, anchors, verdict, caution), skin=skin, skin_doubted=doubted)


def _deciding_looks(look: Callable[[int], Look], count: int) -> dict[int, Look]:
    """Look at frames throughout the volume until enough of them show a surface, and return those by their number."""
    looks: dict[int, Look] = {}
    for frames in _in_rounds(count):
        for frame, seen in zip(frames, cores.in_order(look, frames), strict=True):
            if np.mean(seen.surface.visible > VISIBLE) >= LEAST_SHARE:
                looks[frame] = seen
        if 2 * len(looks) > DECIDING_FRAMES:
            break
    return looks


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
