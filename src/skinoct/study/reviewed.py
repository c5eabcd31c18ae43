"""The frames that reviewers accepted or corrected, as labelled scans."""

import math
from pathlib import Path

import numpy as np

from skinoct.errors import InputError
from skinoct.io.labelled import Labelled
from skinoct.io.table import folded
from skinoct.layers import BOUNDARIES
from skinoct.measurement.regions import spread_frames
from skinoct.study import results
from skinoct.study.edits import EditLog
from skinoct.study.publishing import read_input

# A volume that was accepted whole gives only this many frames, which would otherwise drown the corrections.
FRAMES_OF_AN_ACCEPTED_VOLUME = 3


def reviewed_frames(folder: Path) -> list[Labelled]:
    """Scans with no subject count as one subject, so that a check on them is never called independent."""
    log, labelled = EditLog(folder), []
    reviews = log.reviews()
    for name, record in results.read_provenance(folder)["scans"].items():
        if not (review := reviews.get(record.get("edits"))) or "folder" not in record:
            continue
        count = record["shape"][0]
        wanted = {*review.corrections, *spread_frames(count, FRAMES_OF_AN_ACCEPTED_VOLUME)}
        wanted |= {edit.frame for edit in review.done if edit.action == "accept" and edit.frame is not None}
        if not (frames := sorted(frame for frame in wanted - set(review.reasons(count)) if review.source(frame))):
            continue
        scan, layers = read_input(folder, record), log.applied(results.automatic_layers(folder, record), review)
        subject, site = (record["fields"].get(column, "") for column in ("subject", "site"))
        no_spread = dict.fromkeys(BOUNDARIES, math.nan)
        labelled += [
            Labelled(f"{name}[{frame}]", subject, folded(site), scan.frame(frame), layers.frame(frame), no_spread)
            for frame in frames
            if np.isfinite(layers.surface[frame]).any()
        ]
    if not labelled:
        raise InputError(f"{folder}: no frame has been accepted or corrected; do that in `skinoct review` first")
    return labelled
