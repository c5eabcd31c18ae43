"""The tables of an export. A coded one is built from a list of what may go out: nothing is searched for and removed."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from skinoct import columns
from skinoct.errors import InputError
from skinoct.stats.coding import Outgoing
from skinoct.stats.log import Log
from skinoct.stats.plan import Plan
from skinoct.study.export.labels import Disclosure, outgoing
from skinoct.study.results.folder import Results
from skinoct.study.state.codes import Key
from skinoct.study.state.edits import Edit
from skinoct.study.state.raters import label, rater_of
from skinoct.tables.typed import plain_name
from skinoct.tables.writing import Content

FAILED = "the file could not be read or used"
LANDMARKS = ("", "traced", "physical", "labelled")
# Besides the manifest's columns, `keep` can name these: who reviewed, and the notes and ROI labels that they typed.
REVIEWERS, NOTES = "reviewed_by", "review_notes"
# Of an edit's details, those that hold no typed text.
PLAIN_DETAILS, TYPED_DETAILS = ("boundary", "box", "roi", "cause", "name", "answer"), ("reason", "label")


@dataclass
class Tables:
    """`names` is each scan's name in them. The lists are of the study's own columns, by what became of each."""

    scans: pd.DataFrame
    frames: pd.DataFrame
    profiles: pd.DataFrame
    edits: pd.DataFrame
    outlines: pd.DataFrame
    calipers: pd.DataFrame
    readings: pd.DataFrame  # empty unless there were independent raters
    names: dict[str, str]
    outgoing: dict[str, Outgoing]
    as_they_are: list[str] = field(default_factory=list)
    coded: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Statistics:
    """All empty if the study has not been analysed. `problem` says why one that was has none in the export."""

    methods: list[str] = field(default_factory=list)
    sheets: dict[str, pd.DataFrame] = field(default_factory=dict)
    files: dict[str, Content] = field(default_factory=dict)
    problem: str = ""


def checked(disclosure: Disclosure, results: Results) -> Disclosure:
    """Give the kept columns the names that they have in the table."""
    others = (*results.field_columns.values(), "subject", REVIEWERS, NOTES)
    known = results.field_columns | {name: name for name in others}
    if unknown := [name for name in disclosure.keep if plain_name(name) not in known]:
        raise InputError(f"--keep {unknown[0]}: give some of {','.join(dict.fromkeys(known.values()))}")
    keep = [known[plain_name(name)] for name in disclosure.keep]
    if disclosure.mask_arms and disclosure.real_names:
        raise InputError("--mask-arms hides the arms, and --real-names would give them away; leave out one of the two")
    return Disclosure(disclosure.real_names, keep, disclosure.mask_arms)


def exported_tables(results: Results, table: pd.DataFrame, plan: Plan, disclosure: Disclosure, key: Key) -> Tables:
    """Make the export's tables. `table` is the study's, with the visits that were missed after its scans."""
    records, scans, frames = results.scans, results.table, results.frames
    names = {name: name for name in records} if disclosure.real_names else key.for_scans(records)
    own = list(results.field_columns.values())
    log = Log(table[["scan", *own]], plan.rename, exact=plan.subject or "subject")
    fields = outgoing(log, plan, own, disclosure, key)
    reviews = [(name, review) for name, own in results.reviews_by_scan.items() for review in own]
    edits = [(name, review, edit) for name, review in reviews for edit in review.history]
    reviewers = {edit.who: edit.who for *_, edit in edits}
    if not disclosure.allows(REVIEWERS):
        reviewers = key.for_names("reviewer", reviewers)

    done = {name: results.result(name).review.done for name in results.measured}
    scans[REVIEWERS] = [
        ", ".join(dict.fromkeys(reviewers[edit.who] for edit in done.get(name, ()))) if shown else ""
        for name, shown in zip(scans["scan"], scans[REVIEWERS], strict=True)
    ]
    if not disclosure.real_names:
        scans.loc[scans["status"] == "failed", "reason"] = FAILED
    if not disclosure.allows(NOTES):
        _causes_only(scans, results)
        _causes_only(frames, results)

    labels = pd.DataFrame(
        {field.heading: field.labels[: len(records)] for field in fields.values()}, list(records), dtype=object
    )
    design = labels[[name for name in labels if name in columns.DESIGN_NAMES]]
    profiles, outlines, calipers = results.profiles, results.outlines, results.calipers
    designed = [name for name in own if name in columns.DESIGN_NAMES]
    if not disclosure.allows(NOTES):
        _causes_only(outlines, results)
    tables = Tables(
        _coded(scans.drop(columns=own), labels, names, disclosure),
        _coded(frames.drop(columns=own), design, names, disclosure),
        _coded(profiles.drop(columns=designed), design, names, disclosure),
        pd.DataFrame(
            _edit_row(names[name], reviewers[edit.who], edit, disclosure)
            | {"reading": "independent" if rater_of(review) else "first"}
            for name, review, edit in edits
        ),
        _coded(outlines.drop(columns=own), labels, names, disclosure),
        _coded(calipers.drop(columns=designed), design, names, disclosure),
        _coded(_readings(results, reviewers).drop(columns=own, errors="ignore"), labels[[]], names, disclosure),
        names,
        fields,
        [field.heading for field in fields.values() if not field.is_coded],
        [field.heading for field in fields.values() if field.is_coded],
        [name for name in own if name not in fields],
    )
    if edits and not disclosure.allows(REVIEWERS):
        tables.coded.append(REVIEWERS)
    if edits and not disclosure.allows(NOTES):
        tables.left_out.append(NOTES)
    if len(tables.edits) and not disclosure.real_names:
        tables.edits = tables.edits.sort_values("scan", kind="stable")
    return tables


def _readings(results: Results, reviewers: Mapping[str, str]) -> pd.DataFrame:
    if not any(map(rater_of, results.state.reviews.values())):
        return pd.DataFrame({"scan": []}, dtype=object)
    reviews = (review for name in results.measured for review, _ in results.each_reading(name))
    return results.readings.drop(columns="reason").assign(
        rater=[label(review, reviewers.__getitem__) for review in reviews]
    )


def _causes_only(table: pd.DataFrame, results: Results) -> None:
    for index in table.index[table["status"] == "excluded"] if len(table) else ():
        result = results.result(str(table.at[index, "scan"]))
        exclusions = result.review.exclusions(result.frame_count)
        own = [exclusions[table.at[index, "frame"]]] if "frame" in table else exclusions.values()  # type: ignore[index]
        table.at[index, "reason"] = "; ".join(dict.fromkeys(exclusion.cause for exclusion in own))


def _coded(table: pd.DataFrame, labels: pd.DataFrame, names: Mapping[str, str], disclosure: Disclosure) -> pd.DataFrame:
    """Put each scan's `labels` after its name, in a table that has only skinoct's own columns."""
    table = table.join(labels, on="scan")[["scan", *labels, *table.columns.drop("scan")]]
    table["scan"] = table["scan"].map(names)
    if "duplicate_of" in table:
        table["duplicate_of"] = table["duplicate_of"].map({**names, "": ""})
    if disclosure.real_names:
        return table
    if "landmarks" in table:  # A model's own file names its landmarks.
        table["landmarks"] = table["landmarks"].where(table["landmarks"].isin(LANDMARKS), "labelled")
    # The manifest's order can be that of names, dates or arms.
    return table.sort_values("scan", kind="stable")


def _edit_row(scan: str, who: str, edit: Edit, disclosure: Disclosure) -> dict[str, object]:
    allowed = (*PLAIN_DETAILS, *TYPED_DETAILS) if disclosure.allows(NOTES) else PLAIN_DETAILS
    details = {name: value for name, value in edit.details.items() if name in allowed}
    made = {"revision": edit.revision, "who": who, "at": edit.at, "action": edit.action, "frame": edit.frame}
    return {"scan": scan, **made, "details": json.dumps(details, ensure_ascii=False)}
