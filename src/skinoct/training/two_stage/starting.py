"""Where training on labels starts: from the base model as a model of skin, at some scale, or as bare networks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skinoct.errors import InputError
from skinoct.io.labelled import Labelled
from skinoct.segmentation import registry
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.grid import WORKING_STEP_UM
from skinoct.segmentation.pipeline import segment
from skinoct.training.two_stage.pretrain import LESION
from skinoct.training.two_stage.tiles import rescaled, step_for

SKIN, OWN_TISSUE = "two-stage", "own-tissue"
# A model follows labels if its lines are this near, in working rows, to this share of them in nearly every scan.
NEAR_ROWS, NEAR_SHARE, FOLLOWED_SCANS = 9.0, 0.5, 0.8
# A layer within this factor of the usual size is left at the scale that the base model knows it by.
USUAL_FACTOR = 1.6


def starting_point(scans: Sequence[Labelled], base: ModelBundle) -> tuple[str, ModelBundle]:
    """Choose the method to train, and give the base model at the scale to train it at."""
    if base.method not in (SKIN, OWN_TISSUE):
        raise InputError(f"a {base.method} model cannot be fine-tuned; train one anew with --method")
    if base.method == OWN_TISSUE or not (step_um := step_for(scans)):
        return base.method, base
    is_usual = abs(np.log(step_um[0] / base.working_step_um[0])) < np.log(USUAL_FACTOR)
    scaled = rescaled(base, step_um)
    shares = [_followed(scans, bundle) for bundle in ([base] if is_usual else [base, scaled])]
    if max(shares) >= FOLLOWED_SCANS:
        # A study of lesions has skin of the usual thickness too, which the base model's scale must go on serving.
        is_kept = shares[0] > shares[-1] or (shares[0] == shares[-1] and base.settings.get("lesional"))
        return SKIN, base if is_usual or is_kept else _without_lesions(scaled)
    # Even slight magnifying helps, but slight shrinking only loses detail, and can lose a small frame's surface.
    is_kept = is_usual and step_um[0] > base.working_step_um[0]
    return OWN_TISSUE, replace(base if is_kept else scaled, settings={})


def _without_lesions(bundle: ModelBundle) -> ModelBundle:
    """Leave out the network of simulated human lesions, which would overrule labels of a layer of another size."""
    if bundle.settings.get("lesional"):
        return bundle
    return replace(bundle, graphs={name: graph for name, graph in bundle.graphs.items() if LESION not in name})


def _followed(scans: Sequence[Labelled], bundle: ModelBundle) -> float:
    """Return the share of the scans in which a model's buried lines are near to most of the labelled ones."""
    model, followed = registry.build("base", bundle), []
    for labelled in scans:
        try:
            found, labels = segment(labelled.scan, model).depths[1:], labelled.labels.depths[1:]
        except InputError:  # At this scale the frame is over the size limit.
            return 0.0
        rows = np.abs(found - labels) * model.seen_step_um(labelled.scan)[0] / WORKING_STEP_UM[0]
        counts = np.isfinite(labels).sum(axis=(1, 2))
        followed += [bool(((rows < NEAR_ROWS).sum(axis=(1, 2)) >= NEAR_SHARE * counts).all())] * bool(counts.any())
    return float(np.mean(followed))
