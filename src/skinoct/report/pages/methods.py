"""A paragraph for a paper's methods section."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

BASES = {
    "optical": "depths were taken as optical path and divided by a refractive index of {:g}",
    "tissue": "depths were taken as already corrected for a refractive index of {:g}",
    "as_stated": "depths were used as stated, with no correction for the refractive index",
}
MOST_SPACINGS = 4


def methods_paragraph(scans: pd.DataFrame, software: str) -> str:
    """`scans` is a table of measurements, and `software` the words that follow "analysed with"."""
    statuses, reviews = Counter(scans["status"]), Counter(scans["review"])
    read = scans[scans["status"] != "failed"]
    sentences = [
        f"{_were(len(scans), 'OCT scan')} analysed with {software}",
        "Epidermal thickness is the distance between the two along the beam, stratum corneum included, averaged over "
        "the columns in which both were seen.",
        *(_calibration(read) if len(read) else ()),
        "Roughness was computed after removing a parabolic form, with a Gaussian filter at a 2.5 mm cut-off.",
        *_flow(read),
        f"{_were(statuses['ok'] + statuses['flagged'], 'scan')} measured, {statuses['flagged']} with a quality flag; "
        f"{_were(statuses['not_measurable'])} not measurable and {statuses['failed']} could not be read.",
        f"On review, {_were(reviews['corrected'])} corrected, {_were(reviews['accepted'])} accepted as found, "
        f"and {_were(statuses['excluded'])} excluded.",
    ]
    if reviews["corrected"]:
        sentences.append("All figures use the corrected boundaries.")
    return " ".join(sentences)


def _flow(scans: pd.DataFrame) -> Iterator[str]:
    if "flow_threshold_source" not in scans:
        return
    stated = sorted(set(scans.loc[scans["flow_threshold_source"] == "user", "flow_threshold"]))
    rules = [f"{threshold:g}" for threshold in stated]
    if (scans["flow_threshold_source"] == "noise").any():
        rules.append("a threshold set by each scan's noise")
    yield (
        f"Vessels were taken as flow above {' or '.join(rules)}, after leaving out frames with motion and suppressing "
        "the tails under vessels. Vessel density is the share of the area with a vessel within 500 µm under the "
        "junction. This method has been checked on simulated flow only."
    )


def _were(count: int, noun: str = "") -> str:
    words = [noun, "was"] if count == 1 else [noun and f"{noun}s", "were"]
    return " ".join([str(count), *filter(None, words)])


def _calibration(scans: pd.DataFrame) -> Iterator[str]:
    scaled = scans.dropna(subset="depth_step_um")
    if "epidermis_offset_um" in scaled and (
        offsets := sorted(set(scaled["epidermis_offset_um"].round(1).dropna()) - {0})
    ):
        yield (
            f"The lines follow the {' or '.join(sorted(set(scans['landmarks'])))} landmarks, which add "
            f"{' or '.join(f'{offset:g}' for offset in offsets)} µm to the physical thickness of every epidermis."
        )
    else:
        yield f"The lines follow the {' or '.join(sorted(set(scans['landmarks'])))} landmarks."
    if len(scaled):
        steps = sorted(set(zip(scaled["depth_step_um"], scaled["lateral_step_um"], strict=True)))
        sizes = [f"{depth:.3g} x {lateral:.3g}" for depth, lateral in steps]
        spacing = " or ".join(sizes) if len(sizes) <= MOST_SPACINGS else f"{sizes[0]} to {sizes[-1]}"
        pairs = zip(scaled["depth_basis"], scaled["refractive_index"], strict=True)
        bases = sorted({BASES[basis].format(index) for basis, index in pairs})
        yield f"Pixels measured {spacing} µm (depth x lateral); {'; for other scans, '.join(bases)}."
    if len(scaled) < len(scans):
        yield "Some scans had no known pixel size, and are reported in pixels."
