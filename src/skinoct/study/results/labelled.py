"""The frames that reviewers accepted or corrected, as labelled scans."""

import math

import numpy as np

from skinoct.errors import InputError
from skinoct.io.labelled import Labelled
from skinoct.layers import BOUNDARIES
from skinoct.measurement.regions import spread_frames
from skinoct.study.results.folder import Results
from skinoct.study.state.edits import Accept
from skinoct.tables.typed import folded

# A volume that was accepted whole gives only this many frames, which would otherwise drown the corrections.
FRAMES_OF_AN_ACCEPTED_VOLUME = 3


def reviewed_frames(results: Results) -> list[Labelled]:
    """Scans with no subject count as one subject, so that a check on them is never called independent."""
    labelled = []
    for name, record in results.measured.items():
        review, count = (result := results.result(name)).review, result.frame_count
        # An edit to a range of frames does not show that anyone has looked at each of them.
        wanted = {edit.frames[0] for edit in review.done if isinstance(edit, Accept) and len(edit.frames) == 1}
        wanted |= set(spread_frames(count, FRAMES_OF_AN_ACCEPTED_VOLUME))
        if not (frames := sorted(frame for frame in wanted - set(review.exclusions(count)) if review.source(frame))):
            continue
        scan, layers = results.scan(name), results.layers(name)
        subject, site = (record.first_fields.get(column, "") for column in ("subject", "site"))
        no_spread = dict.fromkeys(BOUNDARIES, math.nan)
        labelled += [
            Labelled(f"{name}[{frame}]", subject, folded(site), scan.frame(frame), layers.frame(frame), no_spread)
            for frame in frames
            if np.isfinite(layers.surface[frame]).any()
        ]
    if not labelled:
        raise InputError(
            f"{results.folder}: no frame has been accepted or corrected; do that on the Review screen first"
        )
    return labelled
