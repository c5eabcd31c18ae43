"""Thin skin's DEJ, judged span by span: it is followed through a lesion, or left out where it does not show.

The fine and the deep network learned from healthy skin. They place a faint junction well, but draw a usual epidermis
through anything. The lesion network expects no particular depth, so it decides where their line holds.
"""

from dataclasses import dataclass, replace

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
    """How a model weighs the healthy line against the lesion network.

    A line's support is that network's probability that the DEJ is near it.
    """

    healthy_odds: float  # how much likelier a depth on the healthy line is taken to be than any other
    healthy_weight: float  # the healthy line's part in the result, where the two agree
    averaged_rows: float  # how far from the best path the probabilities count towards the line's depth
    least_support: float  # in each column
    least_lesion_support: float  # on average, along a span that leaves the healthy line
    most_bare: float  # the greatest probability of bare dermis at which a line is still drawn


# These and the constants below were fitted on real scans, as they are and with planted lesions.
ANY_SKIN = Caution(
    healthy_odds=300,
    healthy_weight=0.8,
    averaged_rows=6.5,
    least_support=0.068,
    least_lesion_support=0.4,
    most_bare=0.68,
)
LESIONAL = replace(
    ANY_SKIN,
    healthy_odds=2.5,
    healthy_weight=0.4,
    averaged_rows=11,
    least_support=0.16,
    most_bare=0.55,
)
# A click says that there is a junction to follow.
EAGER = replace(LESIONAL, least_support=0.1, least_lesion_support=0.15, most_bare=ANY_SKIN.most_bare)

# Depths are in working rows. A DEJ nearer than this to the surface stands for bare dermis or an unresolved epidermis.
BARE_ROWS = 6.0
LEAST_VISIBLE = 0.6
# How far the healthy line's odds reach, how near two lines agree, and how far apart they are of different junctions.
HEALTHY_ROWS, AGREEMENT_ROWS, APART_ROWS = 1.6, 5.0, 8.0
# In nats, for each row that the path climbs between columns, and for a leap.
STEP_COST, JUMP_COST = 0.2, 12.0
LEAST_PROBABILITY = 1e-4
# The lesion network's line lies this far below the healthy one.
LESION_OFFSET_ROWS = 0.4
# Support is counted within this many rows of a line, or this share of the thickness.
SUPPORT_ROWS, SUPPORT_SHARE = 6, 0.15
# The DEJ is the first junction under the surface. So a line needs this share of the probability that lies this far
# above it, taken across about this many columns.
OVER_SHALLOWER, SHALLOWER_ROWS, SHALLOWER_COLUMNS = 0.5, 12, 4.0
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
    from_healthy = (FINE.centres - healthy.astype(np.float32)[:, None]) / HEALTHY_ROWS
    weights = probability * (1 + caution.healthy_odds * cv2.exp(np.maximum(-0.5 * np.square(from_healthy), -30)))
    cost = -cv2.log(weights / weights.sum(axis=1, keepdims=True) + LEAST_PROBABILITY)
    path = cheapest_path(cost, STEP_COST, JUMP_COST)
    own = mean_near(probability, FINE.centres, path, caution.averaged_rows) - LESION_OFFSET_ROWS

    reach = np.maximum(SUPPORT_ROWS, SUPPORT_SHARE * (own - surface))
    support = share_between(probability, FINE.to_rows(own - reach), FINE.to_rows(own + reach))
    shallower = share_between(probability, np.zeros_like(own), FINE.to_rows(own - SHALLOWER_ROWS))
    needed = np.maximum(caution.least_support, OVER_SHALLOWER * _steadied(shallower, SHALLOWER_COLUMNS))
    shows = (_steadied(support) > needed) & (_steadied(lesion.visible) > LEAST_VISIBLE)
    shows &= _steadied(bare) < caution.most_bare
    # A lesion is followed as a whole or not at all, since the best parts of a guess look like a line.
    apart = np.abs(own - healthy) > APART_ROWS
    shows &= ~apart | (_means_of_runs(support * lesion.visible, apart) >= caution.least_lesion_support)

    share = caution.healthy_weight * np.exp(-0.5 * np.square((own - healthy) / AGREEMENT_ROWS))
    return Spans(own + share * (healthy - own), share, shows, bare)


def with_clicked_lesions(found: Spans, eager: Spans, healthy: Depths, columns: NDArray[np.int_]) -> Spans:
    """Take the `eager` line from each click's column to the edges of its lesion, where it meets the `healthy` one."""
    leaves = _apart(eager.offsets, healthy)
    # A click on the healthy line fills the gap that it is in. One in a lesion must not fill the rest with that line.
    lesions = span_around(eager.shows & leaves, columns) | span_around(eager.shows & ~leaves & ~found.shows, columns)
    taken = lesions & (_apart(eager.offsets, found.offsets) | ~found.shows)
    offsets = np.where(taken, eager.offsets, found.offsets)
    return replace(found, offsets=offsets, healthy_share=found.healthy_share * ~taken, shows=found.shows | taken)


def _apart(one: Depths, other: Depths) -> Columns:
    return np.abs(one - other) > AGREEMENT_ROWS


def _below_the_surface(lesion: Line, surface: Depths) -> tuple[Floats, Floats]:
    """Return the depth probabilities given that there is an epidermis, and the probability that there is none."""
    below = lesion.depth_probability * (FINE.centres >= surface.astype(np.float32)[:, None] + BARE_ROWS) + 1e-9
    total = below.sum(axis=1, keepdims=True)
    return below / total, 1 - total[:, 0]


def _means_of_runs(values: Floats, mask: Columns) -> Floats:
    """Return for each column the mean of `values` over the run of columns that have the same `mask` as it."""
    runs = np.r_[0, np.cumsum(mask[1:] != mask[:-1])]
    return (np.bincount(runs, values) / np.bincount(runs))[runs]


def _steadied(values: Floats, columns: float = STEADYING_COLUMNS) -> Floats:
    row = values.astype(np.float32)[None]
    return np.asarray(cv2.GaussianBlur(row, (0, 1), columns, borderType=cv2.BORDER_REPLICATE)[0])
