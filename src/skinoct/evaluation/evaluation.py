"""Several models against one set of labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skinoct.evaluation.patches import PatchScores, patch_scores
from skinoct.evaluation.scores import Comparison, compare, constant_thickness, scores
from skinoct.io.labelled import Labelled, rater_spread
from skinoct.progress import Progress, silent
from skinoct.segmentation.methods.cnn_gs import CnnGsSkin
from skinoct.segmentation.model import Model
from skinoct.segmentation.settings import Settings

CONSTANT = "constant thickness"
SCAN_FIGURES = (
    "surface_px",
    "surface_bias_px",
    "dej_px",
    "dej_bias_px",
    "found_thickness_px",
    "labelled_thickness_px",
    "thickness_bias_px",
    "coverage",
)


@dataclass(frozen=True)
class Evaluation:
    """`table` has a row for each model over all scans, each subject and each site, and `by_scan` one for each model
    and scan. The rest is by model.
    """

    table: pd.DataFrame
    notes: list[str]
    comparisons: dict[str, list[Comparison]]
    patches: dict[str, PatchScores]
    by_scan: pd.DataFrame
    models: Mapping[str, Model[Settings]]


def evaluated(
    scans: Sequence[Labelled], models: Mapping[str, Model[Settings]], progress: Progress = silent
) -> Evaluation:
    with progress("Evaluating", len(models) * len(scans)) as advance:
        comparisons = {name: compare(scans, model, advance) for name, model in models.items()}
    weights = {name: model.bundle.learned.get("weights") for name, model in models.items()}
    table = pd.DataFrame(
        {"model": name, "level": level, "group": group, **scores(members), "weights": weights.get(name)}
        for name, each in {**comparisons, CONSTANT: constant_thickness(scans)}.items()
        for (level, group), members in _groups(each).items()
    )
    patches = {
        name: found
        for name, model in models.items()
        if isinstance(model, CnnGsSkin) and (found := patch_scores(scans, model))
    }
    by_scan = pd.DataFrame({"model": name, **_scan_row(one)} for name, each in comparisons.items() for one in each)
    notes = [note for note in (rater_spread(scans), *(_leak(scans, *each) for each in models.items())) if note]
    notes += [note for model, each in comparisons.items() if (note := _declines(model, each))]
    return Evaluation(table.astype({"scans": int}), notes, comparisons, patches, by_scan, models)


def _declines(model: str, comparisons: Sequence[Comparison]) -> str:
    if not (count := sum(not each.has_dej and np.isfinite(each.scan.labels.dej).any() for each in comparisons)):
        return ""
    return (
        f"{model} gave no DEJ in {count} of {len(comparisons)} scans. Each counts as a line along the top row, which "
        "makes the errors large; evaluation-by-scan.csv has those of the others."
    )


def _scan_row(comparison: Comparison) -> dict[str, object]:
    """A line that was not drawn at all has no error here, though it counts against the model in `scores`."""
    scan, figures = comparison.scan, scores([comparison])
    row = {name: figures[name] for name in SCAN_FIGURES}
    if not comparison.has_dej:
        row |= {name: np.nan for name in row if name.startswith(("dej", "thickness"))}
        row["labelled_thickness_px"] = comparison.thickness[1]
    if np.isnan(comparison.layers.surface).all():
        row |= {name: np.nan for name in row if name.startswith("surface")}
    declined = comparison.layers.declined[0]
    return {"scan": scan.name, "subject": scan.subject, "site": scan.site, **row, "declined": declined}


def _groups(comparisons: Sequence[Comparison]) -> dict[tuple[str, str], list[Comparison]]:
    groups = {("all", ""): list(comparisons)}
    for level in ("subject", "site"):
        for each in comparisons:
            if name := getattr(each.scan, level):
                groups.setdefault((level, name), []).append(each)
    return groups


def _leak(scans: Sequence[Labelled], name: str, model: Model[Settings]) -> str:
    trained_on = set(model.bundle.training.get("fingerprints", ()))
    count = sum(each.fingerprint in trained_on for each in scans)
    return f"{name} was trained on {count} of these {len(scans)} scans, so its figures are optimistic." if count else ""
