"""Whether a scan is of thin skin, thick skin or neither. Networks that see it differently must agree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skinoct.layers import Floats, SkinKind
from skinoct.segmentation import declining
from skinoct.segmentation.methods.two_stage.opinions import KINDS

# A kind needs this probability from the two networks on average, and the lesser of the two from each.
MEAN_PROBABILITY, LEAST_PROBABILITY = 0.55, 0.2
# The lesion network is heeded only when it is this sure. It takes some real thick skin for thin at lesser odds.
SURE = 0.9
# A declared kind is doubted if the fine and the deep network give it less than this on average.
DOUBTED = 0.15


@dataclass(frozen=True)
class Verdict:
    """The kind of skin, or else why there is none. A `declared` kind is the user's, and holds even if `doubted`."""

    skin: SkinKind | None
    declined: str = ""
    declared: bool = False
    doubted: bool = False

    def contradicted_by(self, kinds: Sequence[Floats]) -> bool:
        """Whether one frame's networks all rule out the scan's kind."""
        if self.declared or self.skin is None:
            return False
        return all(each[KINDS.index(self.skin)] < LEAST_PROBABILITY for each in kinds)


def declared(skin: SkinKind, frames: Sequence[Sequence[Floats]]) -> Verdict:
    """Take the user's kind, and doubt it if the networks decide on the other one and give this one almost no chance."""
    doubted = (
        decide(frames).skin not in (skin, None) and np.mean(frames, axis=0)[:2, KINDS.index(skin)].mean() < DOUBTED
    )
    return Verdict(skin, declared=True, doubted=bool(doubted))


def decide(frames: Sequence[Sequence[Floats]], lesional: bool = False) -> Verdict:
    """Decide from each network's probability of each of `KINDS`, in frames that show a surface.

    The first two know healthy skin alone, and can take a plaque or a blister for a thick stratum corneum. When the
    lesion network is sure of thin skin, it makes a doubt of that answer. It can take a thin stratum corneum for an
    epidermis just as surely, so it settles a doubt only in a study of `lesional` skin.

    Examples
    --------
    >>> decide([[np.array([0.1, 0.9, 0.0]), np.array([0.3, 0.6, 0.1])]]).skin
    'thick'
    >>> decide([[np.array([0.9, 0.1, 0.0]), np.array([0.1, 0.9, 0.0])]]).skin is None
    True
    """
    if not frames:
        return Verdict(None)
    by_network = np.mean(frames, axis=0)
    verdict = _of_healthy_skin(by_network[:2])
    if (by_network[2:, KINDS.index("thin")] >= SURE).any():
        if lesional and verdict.declined == declining.THIN_OR_THICK:
            return Verdict("thin")
        if verdict.skin == "thick":
            return Verdict(None, declining.THIN_OR_THICK)
    return verdict


def _of_healthy_skin(by_network: Floats) -> Verdict:
    thin, thick, neither = by_network.mean(axis=0)
    skin: SkinKind = "thin" if thin > thick else "thick"
    # A thin stratum corneum looks much like an epidermis, so thin skin needs both networks to rule thick skin out.
    if skin == "thin" and thin > neither and by_network[:, KINDS.index("thick")].max() >= LEAST_PROBABILITY:
        return Verdict(None, declining.THIN_OR_THICK)
    if max(thin, thick) >= MEAN_PROBABILITY and by_network[:, KINDS.index(skin)].min() >= LEAST_PROBABILITY:
        return Verdict(skin)
    return Verdict(None, declining.NOT_SKIN if neither > min(thin, thick) else declining.THIN_OR_THICK)
