"""From one frame's evidence to ordered boundaries with a confidence, or to the reason why there are none."""

from dataclasses import replace

import numpy as np

from skinoct.layers import Depths, Floats
from skinoct.segmentation import declining
from skinoct.segmentation.anchors import SWAY_UM, Pins
from skinoct.segmentation.confidence import TOLERANCE_UM, share_between
from skinoct.segmentation.grid import WORKING_STEP_UM
from skinoct.segmentation.methods.two_stage.evidence import VISIBLE, Evidence
from skinoct.segmentation.methods.two_stage.opinions import Line
from skinoct.segmentation.methods.two_stage.physics import Surroundings, is_an_underside
from skinoct.segmentation.methods.two_stage.spans import (
    EAGER,
    Caution,
    Columns,
    Spans,
    judged_by_span,
    with_clicked_lesions,
)
from skinoct.segmentation.methods.two_stage.verdict import Verdict
from skinoct.segmentation.model import FramePins, Trace
from skinoct.segmentation.tracing import smoothed_path

# A buried boundary is read at the mean of these quantiles, which moves smoothly where two depths compete.
LEVELS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
SPREAD_PER_SIGMA = 2.563  # of a Gaussian, between the first and last of LEVELS
# In 1 / rows²: a column whose depth is known to a row holds its own against its neighbours, and vaguer ones do not.
STIFFNESS = 0.7
# A few columns that look like skin turn up in any picture. A frame needs this share of them, in runs this long.
LEAST_SHARE = 0.2
LEAST_RUN_COLUMNS = 6
# Of the skin in a frame. Thick skin is thick all the way across, so less than this is taken for a mistake.
LEAST_CORNEUM_SHARE = 0.5
LEAST_DEJ_SHARE = 0.35
# Along a DEJ, the mean probability that it shows. Real skin gives 0.85 or more; a phantom seldom passes this.
LEAST_MEAN_VISIBLE = 0.78
# A line with a mean confidence below this is no better placed than a guess at the usual thickness.
LEAST_CONFIDENCE = 0.15
# The living epidermis under a thick stratum corneum is never thinner. A DEJ that close is the same edge found twice.
LEAST_LIVING_UM = 40.0
# The most by which the two networks' mean thicknesses may differ, as the logarithm of their ratio.
DISPUTE = 0.4
# The most that a column's thickness may be in doubt, on average: its standard deviation over itself.
VAGUEST = 0.5
# A network's line counts only while the boundary is this many of its rows above the bottom of its band.
MARGIN_ROWS = 12
# A frame that is judged span by span needs its DEJ's confidence to sum to this share of its skin's columns.
LEAST_SURE_SHARE = 0.08
# An epidermis is too thin to measure if it is this likely to be unresolved, and is no thicker than this where it shows.
UNRESOLVED, THIN_UM = 0.4, 60.0


def read_boundaries(evidence: Evidence, pins: FramePins, verdict: Verdict | None, caution: Caution | None) -> Trace:
    """Read one frame's boundaries.

    A model with no lesion network has no `caution`, and judges a frame as a whole. One from 0.1 has no `verdict`
    either: it decides the kind of skin in each frame, and has no checks.
    """
    lines, depths, confidence = placed(evidence, pins)
    surface = lines[0].visible > VISIBLE
    if verdict and not pins[0]:
        surface &= ~is_an_underside(evidence.image, evidence.noise, depths[0])
    surface = long_runs(surface)
    surface &= surface.mean() >= LEAST_SHARE
    if caution and evidence.lesion:
        depths[2], confidence[2], dej, unseen = _by_span(evidence, depths, confidence[2], surface, pins[2], caution)
        visible = np.array([surface, np.zeros_like(surface), dej])
    else:
        visible, unseen = _by_frame(lines, depths, confidence[2], surface, verdict), declining.TOO_FAINT

    # Someone who anchors a boundary can see it, whatever the checks say.
    anchored = np.array([surface & bool(pins[1]), (visible[2] if evidence.lesion else surface) & bool(pins[2])])
    declined = ""
    if verdict and surface.any():
        declined = _check(evidence, verdict, depths, visible, unseen)
        visible[1:] &= not declined
    visible[1:] |= anchored
    return Trace(np.where(visible, depths, np.nan), confidence, len(evidence.image), declined)


def placed(evidence: Evidence, pins: FramePins) -> tuple[list[Line], Depths, Floats]:
    """Bend each line to its anchors, and give its depth and its confidence in every column."""
    lines = [_anchored(line, anchors, evidence) for line, anchors in zip(evidence.lines, pins, strict=True)]
    depths = np.array([lines[0].medians + evidence.guide, *(_buried(line, evidence.guide) for line in lines[1:])])
    confidence = np.array([_confidence(line, at - evidence.guide) for line, at in zip(lines, depths, strict=True)])
    return lines, depths, confidence


def _by_span(
    evidence: Evidence, depths: Depths, healthy_confidence: Floats, surface: Columns, pins: Pins, caution: Caution
) -> tuple[Depths, Floats, Columns, str]:
    """Return thin skin's DEJ, its confidence, the columns in which it shows, and the reason if there are none."""
    assert evidence.lesion
    top, healthy = depths[[0, 2]] - evidence.guide
    lesion = _anchored(evidence.lesion, pins, evidence)
    found = judged_by_span(lesion, healthy, top, caution)
    if pins:
        eager, (columns, _) = judged_by_span(lesion, healthy, top, EAGER), pins.on_grid(*evidence.image.shape)
        found = with_clicked_lesions(found, eager, evidence.lines[2].medians, columns)
    confidence = (
        _confidence(lesion, found.offsets) ** (1 - found.healthy_share) * healthy_confidence**found.healthy_share
    )
    dej = long_runs(surface & (found.shows | (pins.nearness(len(top), SWAY_UM) > 0)))
    declined = "" if pins else _doubt(found, found.offsets - top, confidence, surface, dej)
    return found.offsets + evidence.guide, confidence, dej & (not declined), declined or declining.TOO_FAINT


def _doubt(found: Spans, thickness: Depths, confidence: Floats, surface: Columns, dej: Columns) -> str:
    """Say why even the spans in which the DEJ shows cannot be trusted, if they cannot."""
    skin = surface.sum()
    # A wide wound is no reason to decline the sound skin beside it.
    if found.bare[surface].sum() > UNRESOLVED * skin and (
        not dej.any() or np.median(thickness[dej]) < THIN_UM / WORKING_STEP_UM[0]
    ):
        return declining.TOO_THIN
    return declining.TOO_FAINT if confidence[dej].sum() < LEAST_SURE_SHARE * skin else ""


def _by_frame(
    lines: list[Line], depths: Depths, dej_confidence: Floats, surface: Columns, verdict: Verdict | None
) -> Columns:
    """Return the columns in which each boundary shows, for thick skin and for models with no lesion network."""
    corneum, dej = long_runs(surface & (lines[1].visible > VISIBLE)), surface & (lines[2].visible > VISIBLE)
    shows_corneum = corneum.sum() >= max(LEAST_CORNEUM_SHARE * surface.sum(), 1)
    thick = verdict.skin == "thick" if verdict else shows_corneum
    corneum &= thick and shows_corneum
    if thick:
        dej &= corneum & (depths[2] - depths[1] > LEAST_LIVING_UM / WORKING_STEP_UM[0])
    dej = long_runs(dej)
    dej &= (
        dej.sum() >= max(LEAST_DEJ_SHARE * surface.sum(), 1)
        and lines[2].visible[dej].mean() >= LEAST_MEAN_VISIBLE
        and dej_confidence[dej].mean() >= LEAST_CONFIDENCE
    )
    return np.array([surface, corneum, dej])


def _check(evidence: Evidence, verdict: Verdict, depths: Depths, visible: Columns, unseen: str) -> str:
    """Why the frame is declined, if it is. Columns in a black shadow are struck from `visible`."""
    if verdict.skin is None:
        return verdict.declined or declining.NOT_SKIN
    if verdict.contradicted_by(evidence.kinds):
        return declining.UNLIKE_THE_REST
    first = 1 if verdict.skin == "thick" else 2
    if not visible[first].any():
        return unseen
    surroundings = Surroundings(evidence.image, evidence.noise, depths[first], visible[first])
    if not surroundings.has_tissue_below():
        return declining.NO_TISSUE
    if verdict.skin == "thick" and not surroundings.brightens():
        return declining.NO_STEP
    columns, thickness = visible[first], np.maximum(depths[first] - depths[0], 1)
    if not evidence.lesion and np.median((_spread(evidence.lines[first]) / thickness)[columns]) > VAGUEST:
        return declining.TOO_FAINT
    if not evidence.lesion and _is_disputed(evidence, depths[0], columns, thickness[columns].mean()):
        return declining.DISPUTED
    visible[1:] &= long_runs(surroundings.lit())
    return ""


def _is_disputed(evidence: Evidence, surface: Depths, columns: Columns, thickness: float) -> bool:
    if not evidence.rivals or thickness >= evidence.rivals[1].band.edges[-MARGIN_ROWS]:
        return False
    one, other = (np.maximum(line.medians + evidence.guide - surface, 1)[columns] for line in evidence.rivals)
    return bool(abs(np.median(np.log(one / other))) > DISPUTE)


def _anchored(line: Line, anchors: Pins, evidence: Evidence) -> Line:
    if not anchors:
        return line
    depths = evidence.guide[:, None] + line.band.centres
    bent = anchors.bend(line.depth_probability, depths, len(evidence.image), evidence.guide)
    return replace(line, depth_probability=bent).weighted()


def _spread(line: Line) -> Floats:
    shallow, deep = line.quantiles(LEVELS[[0, -1]])
    return (deep - shallow) / SPREAD_PER_SIGMA


def _buried(line: Line, guide: Floats) -> Depths:
    quantiles = line.quantiles(LEVELS)
    precision = line.visible * (SPREAD_PER_SIGMA / (quantiles[-1] - quantiles[0])) ** 2
    return smoothed_path(quantiles.mean(axis=0) + guide, precision + 1e-6, STIFFNESS)


def _confidence(line: Line, offsets: Floats) -> Floats:
    reach = TOLERANCE_UM / WORKING_STEP_UM[0]
    top, bottom = line.band.to_rows(offsets + np.array([[-reach], [reach]]))
    return share_between(line.depth_probability, top, bottom) * line.visible


def long_runs(mask: Columns) -> Columns:
    window = np.ones(LEAST_RUN_COLUMNS, int)
    return np.asarray(np.convolve(np.convolve(mask, window, "valid") == LEAST_RUN_COLUMNS, window) > 0)
