"""A model of a tissue that is unlike human skin, which knows only what its labels showed it.

It has the bundled method's surface network and its fine band network, trained further. None of that method's knowledge
of skin has a say: what it checks is whether a frame is like the labelled ones.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from skinoct import cores
from skinoct.layers import BOUNDARIES, Depths, Floats, Mask, SkinKind
from skinoct.scan import Scan
from skinoct.segmentation import declining
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.grid import working_image
from skinoct.segmentation.methods.two_stage.band import FINE, flatten
from skinoct.segmentation.methods.two_stage.evidence import HEADROOM_ROWS, VISIBLE, Evidence
from skinoct.segmentation.methods.two_stage.neighbours import with_neighbours
from skinoct.segmentation.methods.two_stage.opinions import ask, find_guide
from skinoct.segmentation.methods.two_stage.readout import LEAST_SHARE, long_runs, placed
from skinoct.segmentation.model import FramePins, Model, Trace, is_alone
from skinoct.segmentation.settings import Settings, setting

# The step across a boundary is taken between slabs that end at these working rows from it. The two deeper slabs give
# the fall of the signal with depth, which is no step.
STEP_EDGES = np.array([-8, -1, 1, 8, 10, 17], np.float32)
# A frame may fall this far short of the least of the labelled ones: in the network's belief that it is their tissue, in
# the share of its surface with a boundary under it, and in the step across that boundary.
MARGINS = {"likeness": 0.85, "share": 0.3, "step": 0.4}
# It may be this many times as thin as the thinnest of them, or as thick as the thickest.
THICKNESS_RATIO = 2.0
# A span has no line where its confidence, across about this many columns, is under this share of what nearly all of the
# labelled skin had. That is the percentile given here, in the least sure of those frames.
SPAN_COLUMNS, SPAN_MARGIN, SURE_PERCENTILE = 3.0, 0.6, 5


@dataclass(frozen=True)
class OwnTissueSettings(Settings):
    skin_check: str = setting("none", among=("none",))  # the labels are the check
    neighbours: bool = setting(True, tracing=True)
    updates: int = setting(280, within=(1, 10**7))


class OwnTissue(Model[OwnTissueSettings]):
    """What it has `learned` is the `boundaries` that were labelled, and the `range` of each trait in those frames."""

    defaults = OwnTissueSettings()
    is_scaled = True

    def __init__(self, name: str, bundle: ModelBundle) -> None:
        super().__init__(name, bundle)
        self._taught = np.array([[boundary in bundle.learned["boundaries"]] for boundary in BOUNDARIES])
        self._deepest = int(np.flatnonzero(self._taught)[-1])
        self._ranges = {trait: (float(low), float(high)) for trait, (low, high) in bundle.learned["range"].items()}

    def trace_scan(self, scan: Scan, pins: Sequence[FramePins], skin: SkinKind | None) -> Iterator[Trace]:
        for trace, traits in self.traced(scan, pins):
            if traits and not _is_within(traits, self._ranges):
                yield replace(_with_only(trace, np.False_), declined=declining.UNLIKE_THE_TRAINING)
            elif traits:
                yield _with_only(
                    trace, long_runs(self._sure(trace.confidence) >= SPAN_MARGIN * self._ranges["sure"][0])
                )
            else:
                yield trace

    def traced(self, scan: Scan, pins: Sequence[FramePins]) -> Iterator[tuple[Trace, dict[str, float]]]:
        """Trace each frame unchecked, with its traits. It has none if it has no surface, or if someone anchored it."""
        frames = cores.in_order(lambda frame: self._evidence(scan, frame, pins[frame]), range(len(scan.pixels)))
        if self.settings.neighbours:
            frames = with_neighbours(frames, scan.calibration.frame_step_um * self.magnification[1])
        for evidence, anchors in zip(frames, pins, strict=True):
            lines, depths, confidence = placed(evidence, anchors)
            surface = long_runs(lines[0].visible > VISIBLE)
            surface &= surface.mean() >= LEAST_SHARE
            visible = np.array([long_runs(surface & (line.visible > VISIBLE)) for line in lines]) & self._taught
            visible |= surface & np.array([[bool(own)] for own in anchors])
            is_checked = surface.any() and not any(anchors[1:])
            traits = self._traits(evidence, depths, confidence, visible) if is_checked else {}
            yield Trace(np.where(visible, depths, np.nan), confidence, len(evidence.image)), traits

    def _evidence(self, scan: Scan, frame: int, pins: FramePins) -> Evidence:
        """Look at a frame as it is and mirrored, so that the two looks' chance errors differ."""
        image, alone = (
            working_image(scan.pixels[frame], self.seen_step_um(scan), scan.calibration.intensity),
            is_alone(scan),
        )
        guide, guide_visible = find_guide(image, self.graphs["surface"], pins[0], alone, HEADROOM_ROWS)
        band = FINE.flattened(image, guide)
        first, second = (ask(self.graphs["band"], FINE, FINE.channels(own), alone) for own in (band, cv2.flip(band, 1)))
        surface, *buried = (
            replace(one.blended(other.depth_probability[::-1], 0.5), visible=(one.visible + other.visible[::-1]) / 2)
            for one, other in zip(first.lines, second.lines, strict=True)
        )
        lines = replace(surface, visible=np.minimum(surface.visible, guide_visible)), *buried
        kinds = [opinion.kind for opinion in (first, second) if opinion.kind is not None]
        return Evidence(image, guide, lines, (), kinds, FINE.relative(band)[slice(*FINE.lit_rows)].mean(axis=0), None)

    def _sure(self, confidence: Floats) -> Floats:
        return np.asarray(cv2.GaussianBlur(confidence[self._deepest][None], (0, 1), SPAN_COLUMNS)[0])

    def _traits(self, evidence: Evidence, depths: Depths, confidence: Floats, visible: Mask) -> dict[str, float]:
        deepest = self._deepest
        shows = visible[deepest]
        return {
            "sure": float(np.percentile(self._sure(confidence)[shows], SURE_PERCENTILE)) if shows.any() else 0.0,
            "likeness": float(np.mean(evidence.kinds, axis=0)[0]),
            "share": float(shows.sum() / visible[0].sum()),
            "step": _step(evidence.image, depths[deepest], shows) if shows.any() else 0.0,
            "thickness": float(np.median((depths[deepest] - depths[0])[shows])) if shows.any() else 0.0,
        }


def _step(image: Floats, depths: Depths, columns: Mask) -> float:
    above, _, below, _, deeper = flatten(image, depths.astype(np.float32), STEP_EDGES)[:, columns].mean(axis=1)
    return float((below - above) - (deeper - below))


def _is_within(traits: Mapping[str, float], ranges: Mapping[str, tuple[float, float]]) -> bool:
    """Whether a frame is like the labelled ones. A trait that has both signs among those says nothing."""
    thinnest, thickest = ranges["thickness"]
    return thinnest / THICKNESS_RATIO <= traits["thickness"] <= thickest * THICKNESS_RATIO and all(
        traits[name] >= margin * low if low > 0 else high >= 0 or traits[name] <= margin * high
        for name, margin in MARGINS.items()
        for low, high in [ranges[name]]
    )


def _with_only(trace: Trace, columns: Mask | np.bool_) -> Trace:
    """Keep the surface, and the lines under it in these columns."""
    return replace(trace, depths=np.vstack([trace.depths[:1], np.where(columns, trace.depths[1:], np.nan)]))
