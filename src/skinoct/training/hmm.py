"""Learning the HMM's offsets, transitions and thickness limits. It needs no torch."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from skinoct.layers import Depths, Floats
from skinoct.progress import Progress
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.methods.hmm import HmmSettings, dej_observations, edge_responses, surface_observations
from skinoct.training.published import PublishedLearner, Sample, dej_is_first_rise, thickness_prior

# The largest move between two columns, in rows, unless the cap needs more moves than that to share its excess among.
REACH = 7
# The count given to every move, so that none is impossible just because no label made it.
PSEUDO_COUNT = 0.5
# A peak further from the label than this many rows is another edge, and says nothing of the offset.
SAME_EDGE_ROWS = 12


class HmmLearner(PublishedLearner[HmmSettings]):
    _learned: dict[str, Any] | None = None

    def _learn_samples(self, samples: list[Sample], held_out: list[Sample]) -> None:
        if self.settings.follow_thickness and not dej_is_first_rise(samples, self.step_um):
            self.settings = replace(self.settings, follow_thickness=False)
        self._learned = hmm_parameters(samples, self.settings, self.task.progress)

    def bundle(self) -> ModelBundle | None:
        return self._stored(self._learned, {}) if self._learned else None


def hmm_parameters(samples: Sequence[Sample], settings: HmmSettings, progress: Progress) -> dict[str, Any]:
    prior = thickness_prior(samples)
    # Until the offset is known, the edge may lie outside the labels' limits by as much.
    loose = replace(prior, least=max(prior.least - SAME_EDGE_ROWS, prior.least / 2), most=prior.most + SAME_EDGE_ROWS)
    gaps: tuple[list[Floats], list[Floats]] = ([], [])
    with progress("Finding edges", len(samples)) as advance:
        for each in samples:
            response, dej_response = edge_responses(each.image, settings)
            gaps[0].append(_gaps(each.surface, *surface_observations(response)))
            gaps[1].append(_gaps(each.dej, *dej_observations(dej_response, each.surface, loose)))
            advance()
    lines = [each.surface for each in samples], [each.dej for each in samples]
    return {
        "thickness": asdict(prior),
        "offsets": [float(np.median(gap)) if gap.size else 0.0 for gap in map(np.concatenate, gaps)],
        "transitions": [transitions(each, settings.transition_cap).tolist() for each in lines],
    }


def _gaps(label: Depths, peaks: Floats, relevances: Floats) -> Floats:
    gaps = (label - peaks[:, 0])[relevances[:, 0] > 0]
    return gaps[np.abs(gaps) <= SAME_EDGE_ROWS]


def transitions(lines: Sequence[Depths], cap: float) -> Floats:
    """How often a line moves by each number of rows, with the likeliest moves capped and the rest scaled up to match.

    Examples
    --------
    >>> moves = transitions([np.array([0.0, 0, 0, 1, 1, 0])], cap=0.1)
    >>> float(moves.max()), float(moves.sum().round(9))
    (0.1, 1.0)
    """
    reach = max(REACH, int(0.7 / cap))
    moves = np.concatenate([np.diff(np.floor(line)) for line in lines])
    counts = np.bincount((moves[np.abs(moves) <= reach] + reach).astype(int), minlength=2 * reach + 1)
    # Scans have no preferred direction. The pseudo-count falls away so that small unseen moves come first.
    counts = counts + counts[::-1] + PSEUDO_COUNT * 0.5 ** np.abs(np.arange(-reach, reach + 1))
    probability, capped = counts / counts.sum(), np.zeros(len(counts), bool)
    while (probability > cap).any():
        capped |= probability > cap
        probability = np.where(capped, cap, counts * (1 - cap * capped.sum()) / counts[~capped].sum())
    return probability
