"""A paragraph for a paper's methods section."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

BASES = {
    "optical": "depths were taken as optical path and divided by a refractive index of {:g}",
    "tissue": "depths were taken as already corrected for a refractive index of {:g}",
    "as_stated": "depths were used as stated, with no correction for the refractive index",
}
MOST_SPACINGS = 4


def methods_paragraph(provenance: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> str:
    model, read = provenance["model"], [row for row in rows if row["status"] != "failed"]
    statuses, reviews = Counter(row["status"] for row in rows), Counter(row["review"] for row in read)
    libraries = ", ".join(f"{name} {version}" for name, version in provenance["libraries"].items())
    changes = "".join(f", {name} = {value}" for name, value in model["changes"].items())
    steps = sorted({(row["depth_step_um"], row["lateral_step_um"]) for row in read if row["depth_step_um"]})
    sizes = [f"{depth:.3g} x {lateral:.3g}" for depth, lateral in steps]
    spacing = " or ".join(sizes) if len(sizes) <= MOST_SPACINGS else f"{sizes[0]} to {sizes[-1]}"
    bases = sorted({BASES[row["depth_basis"]].format(row["refractive_index"]) for row in read if row["depth_step_um"]})
    sentences = [
        f"{len(rows)} OCT scans were analysed with skinoct {provenance['skinoct_version']} ({libraries}).",
        f"They were despeckled with {provenance['despeckle'].upper()} for segmentation only."
        * (provenance["despeckle"] != "none"),
        f"The skin surface and the dermal-epidermal junction were found by its {model['method']} method (model "
        f"{model['name']}, SHA-256 {model['sha256'][:12]}{changes}; {model['landmarks']['name']} landmarks).",
        "Epidermal thickness is the distance between the two along the beam, stratum corneum included, averaged over "
        "the columns in which both were seen.",
        f"Pixels measured {spacing} µm (depth x lateral); {'; for other scans, '.join(bases)}." * bool(steps),
        "Some scans had no known pixel size, and are reported in pixels."
        * any(not row["depth_step_um"] for row in read),
        "Roughness was computed after removing a parabolic form, with a Gaussian filter at a 2.5 mm cut-off.",
        f"{statuses['ok'] + statuses['flagged']} scans were measured, {statuses['flagged']} with a quality flag; "
        f"{statuses['not_measurable']} were not measurable and {statuses['failed']} could not be read.",
        f"On review, {reviews['corrected']} were corrected, {reviews['accepted']} were accepted as found, "
        f"and {statuses['excluded']} were excluded.",
        "All figures use the corrected boundaries." * bool(reviews["corrected"]),
    ]
    return " ".join(filter(None, sentences))
