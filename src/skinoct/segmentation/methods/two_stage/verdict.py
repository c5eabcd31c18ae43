"""Whether a scan is of thin skin, thick skin or neither. Two networks that see it differently must agree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skinoct.layers import Floats, SkinKind
from skinoct.segmentation import declining
from skinoct.segmentation.methods.two_stage.opinions import KINDS

# A kind needs this probability from the two networks on average, and the lesser of the two from each.
MEAN_PROBABILITY, LEAST_PROBABILITY = 0.55, 0.2


@dataclass(frozen=True)
class Verdict:
    """The kind of skin, or else why there is none. A `declared` kind is the user's, and is not questioned."""

    skin: SkinKind | None
    declined: str = ""
    declared: bool = False

    def contradicted_by(self, kinds: Sequence[Floats]) -> bool:
        """Whether one frame's networks both rule out the scan's kind."""
        if self.declared or self.skin is None:
            return False
        return all(each[KINDS.index(self.skin)] < LEAST_PROBABILITY for each in kinds)


def decide(frames: Sequence[Sequence[Floats]]) -> Verdict:
    """From each network's probability of each of `KINDS`, in frames that show a surface.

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
    thin, thick, neither = by_network.mean(axis=0)
    skin: SkinKind = "thin" if thin > thick else "thick"
    # A thin stratum corneum looks much like an epidermis, so thin skin needs both networks to rule thick skin out.
    if skin == "thin" and thin > neither and by_network[:, KINDS.index("thick")].max() >= LEAST_PROBABILITY:
        return Verdict(None, declining.THIN_OR_THICK)
    if max(thin, thick) >= MEAN_PROBABILITY and by_network[:, KINDS.index(skin)].min() >= LEAST_PROBABILITY:
        return Verdict(skin)
    return Verdict(None, declining.NOT_SKIN if neither > min(thin, thick) else declining.THIN_OR_THICK)
