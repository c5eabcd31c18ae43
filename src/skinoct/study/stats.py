"""A results folder's statistics."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from skinoct.analysis.design import CELL, check_filled
from skinoct.analysis.trial import Rule, Trial, analyse
from skinoct.errors import InputError
from skinoct.files import versioned
from skinoct.report.trial import trial_page
from skinoct.study import results
from skinoct.study.outputs import write_outputs
from skinoct.study.publishing import refresh

SETTINGS = "settings.json"
# Rows that differ in these do not measure the same thing.
MUST_AGREE = {"depth_basis": "give every scan a --depth", "landmarks": "measure them with one model"}


def write_stats(
    folder: Path, measure: str, rule: Rule, baseline: str | None = None, control: str | None = None
) -> tuple[Trial, Path]:
    """Uses the corrected boundaries. Returns the analysis and the folder that it is in."""
    scans = pd.DataFrame(refresh(folder))
    if "subject" not in scans:
        raise InputError(f"{folder}: its scans have no subject; measure them from a manifest, or with --pattern")
    numeric = scans.select_dtypes("number").dropna(axis=1, how="all")
    if measure not in numeric:
        remedy = "give the scans a spacing" if measure.replace("_um", "_px") in numeric else "see measurements.csv"
        raise InputError(f"no scan has a number for {measure}; {remedy}, or choose another --measure")
    table = scans.reindex(columns=[*CELL, "scan", "status", "duplicate_of"]).astype(object).fillna("").astype(str)
    table = table.assign(coverage=scans["coverage"], value=numeric[measure])
    check_filled(table, "subject")
    counted = scans[rule.outcomes(table) == "counted"].replace({"depth_basis": {"optical": "tissue"}})
    for column, remedy in MUST_AGREE.items():
        if counted[column].nunique() > 1:
            raise InputError(f"the scans differ in {column}, so their values cannot be pooled; {remedy}")

    trial = analyse(table, rule, baseline, control)
    corrected = int((counted["review"] == "corrected").sum())
    settings = {
        "measure": measure,
        "rule": asdict(rule),
        "sentence": str(rule),
        "baseline": trial.visits[0],
        "control": control,
    }
    files = {
        results.REPORT: trial_page(
            trial, measure, f"{rule} {len(counted)} of {len(scans)} do, {corrected} of them with corrected boundaries."
        ),
        SETTINGS: versioned("stats", 1, settings),
    }
    write_outputs(folder / results.STATS, trial.tables, files)
    refresh(folder)  # The main report links to these.
    return trial, folder / results.STATS
