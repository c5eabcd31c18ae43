"""Compare models on labelled scans, into a folder with a table and a report."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from skinoct.errors import InputError
from skinoct.evaluation.patches import patch_scores
from skinoct.evaluation.scores import Comparison, compare, constant_thickness, scores
from skinoct.files import encoded, staged
from skinoct.io.labelled import Labelled, rater_spread
from skinoct.io.writing import write_table
from skinoct.report.evaluation import evaluation_page
from skinoct.segmentation.methods.cnn_gs import CnnGsSkin
from skinoct.segmentation.model import Model
from skinoct.segmentation.settings import Settings

TABLE, REPORT = "evaluation.csv", "evaluation.html"
CONSTANT = "constant thickness"


def evaluate(
    scans: Sequence[Labelled],
    models: Mapping[str, Model[Settings]],
    folder: Path,
    advance: Callable[[], object] = lambda: None,
) -> tuple[list[dict[str, Any]], list[str]]:
    """Returns a row for each model over all scans, each subject and each site, and the notes that go with them."""
    if folder.is_file():
        raise InputError(f"{folder}: this is a file; give --out a folder")
    comparisons = {name: compare(scans, model, advance) for name, model in models.items()}
    weights = {name: model.stored.learned.get("weights") for name, model in models.items()}
    rows = [
        {"model": name, "level": level, "group": group, **scores(members), "weights": weights.get(name)}
        for name, each in {**comparisons, CONSTANT: constant_thickness(scans)}.items()
        for (level, group), members in _groups(each).items()
    ]
    patches = {
        name: found
        for name, model in models.items()
        if isinstance(model, CnnGsSkin) and (found := patch_scores(scans, model))
    }
    notes = [note for note in (rater_spread(scans), *(_leak(scans, *each) for each in models.items())) if note]
    with staged() as stand_in:
        write_table(stand_in(folder / TABLE), rows, rows[0])
        stand_in(folder / REPORT).write_bytes(encoded(evaluation_page(rows, comparisons, patches, notes)))
    return rows, notes


def _groups(comparisons: Sequence[Comparison]) -> dict[tuple[str, str], list[Comparison]]:
    groups = {("all", ""): list(comparisons)}
    for level in ("subject", "site"):
        for each in comparisons:
            if name := getattr(each.scan, level):
                groups.setdefault((level, name), []).append(each)
    return groups


def _leak(scans: Sequence[Labelled], name: str, model: Model[Settings]) -> str:
    trained_on = set(model.stored.training.get("fingerprints", ()))
    count = sum(each.fingerprint in trained_on for each in scans)
    return f"{name} was trained on {count} of these {len(scans)} scans, so its figures are optimistic." if count else ""
