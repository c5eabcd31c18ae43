"""A results folder's statistics."""

from dataclasses import asdict
from pathlib import Path

from skinoct import columns
from skinoct.errors import InputError
from skinoct.files import versioned
from skinoct.report.pages.trial import trial_page
from skinoct.stats.comparable import check_comparable
from skinoct.stats.design import CELL, check_filled
from skinoct.stats.trial import Rule, Trial, analyse
from skinoct.study import layout
from skinoct.study.results.publishing import refreshed
from skinoct.workflows.outputs import write_outputs


def write_stats(
    folder: Path, measure: str, rule: Rule, baseline: str | None = None, control: str | None = None
) -> tuple[Trial, Path]:
    """Uses the corrected boundaries. Returns the analysis and the folder that it is in."""
    results = refreshed(folder)
    scans = results.table
    if "subject" not in scans:
        raise InputError(f"{folder}: its scans have no subject; measure them from a manifest, or with --pattern")
    numeric = scans.select_dtypes("number").dropna(axis=1, how="all")
    if measure not in numeric:
        remedy = "give the scans a spacing" if measure.replace("_um", "_px") in numeric else "see measurements.csv"
        raise InputError(f"no scan has a number for {measure}; {remedy}, or choose another --measure")
    table = scans.reindex(columns=[*CELL, "scan", "status", "duplicate_of"]).astype(object).fillna("").astype(str)
    coverage = scans.get(columns.described(measure).coverage, scans["coverage"]).fillna(scans["coverage"])
    table = table.assign(coverage=coverage, value=numeric[measure])
    check_filled(table, "subject")
    counted = scans[rule.outcomes(table) == "counted"]
    check_comparable(counted, measure)

    trial = analyse(table, rule, baseline, control)
    corrected = int((counted["review"] == "corrected").sum())
    settings = {
        "source": results.fingerprint,
        "measure": measure,
        "rule": asdict(rule),
        "sentence": str(rule),
        "baseline": trial.visits[0],
        "control": control,
    }
    files = {
        layout.REPORT: trial_page(
            trial, measure, f"{rule} {len(counted)} of {len(scans)} do, {corrected} of them with corrected boundaries."
        ),
        layout.STATS_SETTINGS: versioned("stats", 1, settings),
    }
    write_outputs(folder / layout.STATS, trial.tables, files)
    refreshed(folder)  # The main report links to these.
    return trial, folder / layout.STATS
