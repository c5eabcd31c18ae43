"""Thin skin's DEJ, judged span by span: it is followed through a lesion, or left out where it does not show.

The fine and the deep network learned from healthy skin. They place a faint junction well, but draw a usual epidermis
through anything. The lesion network expects no particular depth, so it decides where their line holds.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Depths, Floats, span_around
from skinoct.segmentation.confidence import share_between
from skinoct.segmentation.methods.two_stage.band import FINE
from skinoct.segmentation.methods.two_stage.opinions import Line
from skinoct.segmentation.tracing import cheapest_path, mean_near

Columns = NDArray[np.bool_]


@dataclass(frozen=True)
class Caution:
    """How a model weighs the healthy line against the lesion network. The values were fitted on planted lesions."""

    healthy_odds: float  # how much likelier a depth on the healthy line is taken to be than a deeper one
    rival_weight: float  # the support that a line needs for each unit by which another depth has more
    most_bare: float  # the greatest probability of bare dermis at which a line is still drawn
    averaged_rows: float  # how far from the best path the probabilities count towards the line's depth
    healthy_weight: float  # the healthy line's part in the result, where the two agree


ANY_SKIN, LESIONAL = Caution(350, 0.11, 0.63, 4, 0.67), Caution(3, 0.43, 0.49, 9, 0.48)
# Round a click, which says that there is a junction to follow.
EAGER = Caution(1, 0, 0.9, 6, 0.3)

# Depths are in working rows. A DEJ nearer than this to the surface stands for bare dermis or an unresolved epidermis.
BARE_ROWS = 6.0
# Two lines agree within about the first of these, and the healthy line's odds reach about as far as the second.
AGREEMENT_ROWS, HEALTHY_ROWS = 5.0, 3.0
# In nats, for each row that the path climbs between columns, and for a leap.
STEP_COST, JUMP_COST = 0.25, 12.0
LEAST_PROBABILITY = 1e-4
# The lesion network's line lies this far below the healthy one's in simulated healthy skin.
LESION_OFFSET_ROWS = 0.25
# A line's support is the lesion network's probability within this many rows of it, or this share of the thickness.
SUPPORT_ROWS, SUPPORT_SHARE = 6, 0.15
# It needs this much where it keeps to the healthy line, and this much where it leaves it.
LEAST_HEALTHY_SUPPORT, LEAST_OWN_SUPPORT = 0.04, 0.25
LEAST_VISIBLE = 0.47
STEADYING_COLUMNS = 1.5


@dataclass(frozen=True)
class Spans:
    """The DEJ in each column, in working rows below the guide, whether it `shows` or not."""

    offsets: Depths
    healthy_share: Floats  # how far each depth is the healthy line's
    shows: Columns
    bare: Floats  # the probability that the epidermis is missing, or too thin to resolve


def judged_by_span(lesion: Line, healthy: Depths, surface: Depths, caution: Caution) -> Spans:
    """Find the DEJ from the `lesion` network's opinion and the `healthy` line, which is below the guide too."""
    probability, bare = _below_the_surface(lesion, surface)
    below = FINE.centres - healthy.astype(np.float32)[:, None]
    on_healthy = cv2.exp(np.maximum(-0.5 * np.square(below / HEALTHY_ROWS), -30))
    # The DEJ is the first junction under the surface, so a shallower one is less suspect than a deeper one.
    odds = 1 + np.maximum(caution.healthy_odds * on_healthy, np.float32(caution.healthy_odds**0.5) * (below < 0))
    path = cheapest_path(_cost(probability * odds), STEP_COST, JUMP_COST)
    own = mean_near(probability, FINE.centres, path, caution.averaged_rows) - LESION_OFFSET_ROWS

    agreement = np.exp(-0.5 * np.square((own - healthy) / AGREEMENT_ROWS))
    reach = np.maximum(SUPPORT_ROWS, SUPPORT_SHARE * (own - surface))
    support = share_between(probability, FINE.to_rows(own - reach), FINE.to_rows(own + reach))
    greatest = cv2.boxFilter(probability, -1, (2 * SUPPORT_ROWS + 1, 1), normalize=False).max(axis=1)
    support, greatest, bare, visible = _steadied(support, greatest, bare, lesion.visible)
    needed = LEAST_OWN_SUPPORT + agreement * (LEAST_HEALTHY_SUPPORT - LEAST_OWN_SUPPORT)
    needed += caution.rival_weight * (greatest - support)
    share = caution.healthy_weight * agreement
    shows = (support > needed) & (visible > LEAST_VISIBLE) & (bare < caution.most_bare)
    return Spans(own + share * (healthy - own), share, shows, bare)


def with_clicked_lesions(found: Spans, eager: Spans, healthy: Depths, columns: NDArray[np.int_]) -> Spans:
    """Take the `eager` line from each click's column to the edges of its lesion, where it meets the `healthy` one."""
    lesions = span_around(eager.shows & (_apart(eager.offsets, healthy) | ~found.shows), columns)
    taken = lesions & (_apart(eager.offsets, found.offsets) | ~found.shows)
    offsets = np.where(taken, eager.offsets, found.offsets)
    return Spans(offsets, found.healthy_share * ~taken, found.shows | taken, found.bare)


def _apart(one: Depths, other: Depths) -> Columns:
    return np.abs(one - other) > AGREEMENT_ROWS


def _below_the_surface(lesion: Line, surface: Depths) -> tuple[Floats, Floats]:
    """Return the depth probabilities given that there is an epidermis, and the probability that there is none."""
    below = lesion.depth_probability * (FINE.centres >= surface.astype(np.float32)[:, None] + BARE_ROWS) + 1e-9
    total = below.sum(axis=1, keepdims=True)
    return below / total, 1 - total[:, 0]


def _cost(weights: Floats) -> Floats:
    return -np.asarray(cv2.log(weights / weights.sum(axis=1, keepdims=True) + LEAST_PROBABILITY))


def _steadied(*values: Floats) -> Floats:
    rows = np.array(values, np.float32)
    return np.asarray(cv2.GaussianBlur(rows, (0, 1), STEADYING_COLUMNS, borderType=cv2.BORDER_REPLICATE))
