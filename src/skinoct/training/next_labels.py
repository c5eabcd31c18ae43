"""Which scans to label next: those that a new model is least sure of."""

from collections.abc import Callable, Mapping

import numpy as np

from skinoct.errors import InputError
from skinoct.measurement.thickness import first_layer
from skinoct.progress import Progress
from skinoct.scan import Scan
from skinoct.segmentation.model import Model
from skinoct.segmentation.pipeline import segment
from skinoct.segmentation.settings import Settings

MOST_TRIED, MOST_NAMED = 60, 5


def least_sure(unlabelled: Mapping[str, Callable[[], Scan]], model: Model[Settings], progress: Progress) -> list[str]:
    """Name the scans whose middle frames get the least confidence. Of many, an even sample is tried."""
    names, confidence = list(unlabelled)[:: -(-len(unlabelled) // MOST_TRIED) or 1], {}
    with progress("Looking for what to label next", len(names)) as advance:
        for name in names:
            try:
                scan = unlabelled[name]()
                thickness, own = first_layer(segment(scan.frame(len(scan.pixels) // 2), model))
                confidence[name] = float(np.where(np.isfinite(thickness), own, 0).mean())
            except InputError:  # What cannot be read cannot be labelled either.
                continue
            finally:
                advance()
    return sorted(confidence, key=confidence.__getitem__)[:MOST_NAMED]
