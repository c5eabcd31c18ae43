"""The report that compares models against labels."""

import numpy as np
import pandas as pd

from skinoct.evaluation.evaluation import CONSTANT, Evaluation
from skinoct.report.figures import evaluation as plots
from skinoct.report.figures.style import styled
from skinoct.report.figures.workings import plot_workings
from skinoct.report.pages.builder import Picture, Section, page
from skinoct.report.pages.figure_set import FigureSet
from skinoct.segmentation.methods.published import PublishedMethod

# Lines are shown on one scan from each of this many sites or subjects, and on the worst.
MOST_EXAMPLES = 5
OVERVIEW = {
    "scans": "Scans",
    "surface_px": "Surface error",
    "dej_px": "DEJ error",
    "dej_bias_px": "DEJ bias",
    "thickness_px": "Thickness error",
    "dice": "Dice",
    "coverage": "Coverage",
}
BOUNDARY = {
    "_px": "Mean error",
    "_sd_px": "SD",
    "_bias_px": "Bias",
    "_p95_px": "95th percentile",
    "_within_2px": "Share within 2 px",
}
THICKNESS = {
    "thickness_px": "Mean error",
    "thickness_within_sd": "Share within one SD",
    "thickness_accuracy": "1 less the relative error",
    "thickness_bias_px": "Bias",
    "agreement_low_px": "Lower limit",
    "agreement_high_px": "Upper limit",
}
BY_GROUP = OVERVIEW | {
    "surface_within_2px": "Surface within 2 px",
    "dej_within_2px": "DEJ within 2 px",
    "thickness_within_sd": "Thickness within one SD",
    "thickness_accuracy": "1 less its relative error",
}
BY_SCAN = {
    "model": "Model",
    "scan": "Scan",
    "surface_px": "Surface error",
    "surface_bias_px": "Surface bias",
    "dej_px": "DEJ error",
    "dej_bias_px": "DEJ bias",
    "found_thickness_px": "Thickness found",
    "labelled_thickness_px": "Thickness labelled",
    "declined": "Declined because",
}
INTRODUCTION = (
    "Errors are mean absolute distances from the labels, in the scans' pixels. A column that a model left blank is "
    'filled from its neighbours before scoring. "Constant thickness" is given the labelled surface and learns nothing: '
    "a useful model beats its DEJ error."
)


@styled
def evaluation_page(evaluation: Evaluation) -> tuple[str, dict[str, bytes]]:
    """The page, and its figures' files."""
    figures = FigureSet()
    sections = [
        Section("Overview", table=_table(evaluation, OVERVIEW | {"weights": "Weights", "time_ms": "ms a scan"})),
        *(
            Section(title, table=_table(evaluation, {name + ending: heading for ending, heading in BOUNDARY.items()}))
            for name, title in (("surface", "Surface"), ("dej", "DEJ"))
        ),
        Section(
            "Mean thickness of a scan",
            "Bland-Altman plots of the scans in which a DEJ was found: a dot is a scan, and the "
            "lines are the bias and the 95% limits of agreement. The table counts every scan.",
            [figures.add("thickness-agreement", plots.bland_altman(evaluation.comparisons))],
            _table(evaluation, THICKNESS),
        ),
        *(_by_group(evaluation, level, figures) for level in ("site", "subject")),
        Section("Found and labelled lines", plots=_examples(evaluation, figures)),
        _workings(evaluation, figures),
        *_patches(evaluation, figures),
        Section(
            "Each scan",
            "A scan in which a model drew no line has no dot. All rows are in evaluation-by-scan.csv.",
            [figures.add("errors-by-scan", plots.errors_by_scan(evaluation.by_scan))],
            evaluation.by_scan[list(BY_SCAN)].rename(columns=BY_SCAN),
        ),
    ]
    return page("skinoct evaluation", [INTRODUCTION, *evaluation.notes], sections), figures.files


def _table(evaluation: Evaluation, headings: dict[str, str], level: str = "all") -> pd.DataFrame:
    rows = evaluation.table[evaluation.table["level"] == level].sort_values("group", kind="stable")
    headings = {"model": "Model", "group": level.capitalize(), **headings}
    return rows[list(headings)].rename(columns=headings)


def _by_group(evaluation: Evaluation, level: str, figures: FigureSet) -> Section:
    rows = evaluation.table[(evaluation.table["level"] == level) & (evaluation.table["model"] != CONSTANT)]
    pictures = []
    if len(rows):
        figure = plots.thickness_by_group(rows, next(iter(evaluation.comparisons.values())), level)
        pictures.append(figures.add(f"thickness-by-{level}", figure))
    text = "Bars are the mean and SD over scans. A model's bar leaves out the scans in which it found no DEJ."
    return Section(f"By {level}", text, pictures, _table(evaluation, BY_GROUP, level))


def _examples(evaluation: Evaluation, figures: FigureSet) -> list[Picture]:
    scans = [each.scan for each in next(iter(evaluation.comparisons.values()))]
    groups = [each.site or each.subject for each in scans]
    reasons = {
        groups.index(group): f"the first of {group or 'all'}" for group in list(dict.fromkeys(groups))[:MOST_EXAMPLES]
    }
    errors = evaluation.by_scan["dej_px"].fillna(0).to_numpy().reshape(-1, len(scans))
    reasons.setdefault(int(np.argmax(errors.max(axis=0))), "with the largest DEJ error of any model")
    return [
        figures.add(
            f"lines-{at + 1}",
            plots.lines_on_scan({model: each[at] for model, each in evaluation.comparisons.items()}),
            f"Scan {at + 1}, {scans[at].name}, {reason}",
        )
        for at, reason in reasons.items()
    ]


def _workings(evaluation: Evaluation, figures: FigureSet) -> Section:
    first = next(iter(evaluation.comparisons.values()))[0].scan
    pictures = [
        figures.add(f"workings-{model.name}", plot_workings(first.scan, model), name)
        for name, model in evaluation.models.items()
        if isinstance(model, PublishedMethod) and first.scan.is_large_enough()
    ]
    text = f"What each published method saw in {first.name}, before any check and before its landmark offsets."
    return Section("Probability maps", text, pictures)


def _patches(evaluation: Evaluation, figures: FigureSet) -> list[Section]:
    if not evaluation.patches:
        return []
    text = "Each class against the other two, on equally many patches of each."
    return [
        Section(
            "ROC curves of the patch classifiers", text, [figures.add("roc", plots.roc_curves(evaluation.patches))]
        ),
        *(
            Section(f"{name} on balanced patches: accuracy {each.accuracy:.3f}", table=pd.DataFrame(each.report))
            for name, each in evaluation.patches.items()
        ),
    ]
