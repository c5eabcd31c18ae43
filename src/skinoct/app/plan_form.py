"""An analysis plan as the page gets it: a field for each line, the open questions, and the design."""

from collections.abc import Iterable, Sequence
from typing import Any

from skinoct import columns
from skinoct.stats.design import Design
from skinoct.stats.drafting.draft import ONE_COLUMN, SEVERAL_COLUMNS, Draft
from skinoct.stats.endpoint import label_of
from skinoct.stats.log import Log
from skinoct.stats.plan import DEPENDENT_LINES, LIST_LINES, Plan
from skinoct.stats.wording import design_sentences

MAIN = {
    "measures": "Endpoints",
    "log_scale": "On a log scale",
    "covariates": "Covariates",
    "leave_out": "Leave out",
    "primary_measure": "Primary endpoint",
    "primary_visit": "Primary visit",
    "primary_arm": "Primary arm",
    "control": "Control",
    "outlines": "Within outlines",
}
MORE = {
    "subject": "Subjects",
    "numbered_within": "Subjects numbered within",
    "treatment": "Arms to compare",
    "adjust_for_baseline": "Arms were randomised",
    "visit": "Visits",
    "visits": "Order of visits",
    "baseline": "Baseline",
    "area": "Treated areas",
    "repeat": "Repeats",
    "strata": "Strata",
    "by": "Analyse separately",
    "primary_level": "Primary level of that",
    "group": "Second factor",
    "correlate": "Correlate with",
    "crossover": "Crossover",
    "period": "Periods",
    "arms": "Arms",
    "off_treatment": "Labels that are no arm",
    "off_visits": "Visits off treatment",
    "unequal_variances": "Each arm has its own variance",
    "statuses": "Statuses that count",
    "min_coverage": "Least coverage",
    "reason": "Reasons for leaving out",
    "rename": "Labels read as others",
}
# A column with more labels than this, unless it is the subjects', is not offered for leaving out by.
MOST_LABELS = 12


def plan_form(stated: Plan, draft: Draft, outlines: Sequence[str]) -> dict[str, Any]:
    log, choices = draft.log, _choices(draft.log, draft.plan) | {"outlines": outlines}
    values = Plan().model_dump(mode="json") | draft.plan.stated()
    return {
        "stated": stated.stated(),
        "fields": [
            {
                "line": line,
                "heading": heading,
                "meaning": Plan.model_fields[line].description,
                "main": line in MAIN,
                "several": line in LIST_LINES,
                "reopens": DEPENDENT_LINES.get(line, ()),
                "chosen": _named(log, line, values[line] if line in LIST_LINES else [values[line]]),
                "choices": _named(log, line, choices.get(line, ())),
            }
            for line, heading in (MAIN | MORE).items()
            if line != "outlines" or outlines
        ],
        "questions": [
            {
                "text": question.text,
                "answers": [answer.text for answer in question.answers],
                "chosen": question.chosen.text,
            }
            for question in draft.questions
        ],
        "problem": draft.problem,
        "design": None if draft.problem else _design(draft.settled(accept=True)),
    }


def _choices(log: Log, plan: Plan) -> dict[str, Iterable[Any]]:
    typed = log.typed_columns
    measured = [name for name in log.names if columns.described(name).needs or name in columns.DRAWN] + log.marks
    numeric = [name for name in (*measured, *typed) if name not in columns.DESIGN_NAMES and log.is_numeric(name)]
    # A length in rows is offered only if the scans have none in µm.
    numeric = [name for name in numeric if not name.endswith("_px") or name.replace("_px", "_um") not in numeric]
    visits, arms = list(plan.visits) or log.levels(plan.visit), log.levels(plan.treatment)
    rules = [
        {"column": name, "values": [label], "whole_subject": False}
        for name in typed
        for label in log.levels(name)
        if name == plan.subject or len(log.levels(name)) <= MOST_LABELS
    ]
    return {
        **{line: ["", *typed] for line in ONE_COLUMN},
        **dict.fromkeys(("subject", *SEVERAL_COLUMNS), typed),
        **dict.fromkeys(("measures", "correlate"), numeric),
        **dict.fromkeys(("visits", "off_visits"), log.levels(plan.visit)),
        **dict.fromkeys(("log_scale", "primary_measure"), plan.measures),
        "baseline": ["", *visits[:-1]],
        "primary_visit": ["", *visits[visits.index(plan.baseline) + 1 if plan.baseline in visits else 0 :]],
        "primary_arm": [arm for arm in plan.arms if arm != plan.control],
        "primary_level": log.levels(plan.by),
        **dict.fromkeys(("arms", "off_treatment"), arms),
        **{line: [True, False] for line in ("crossover", "adjust_for_baseline", "unequal_variances")},
        "control": list(plan.arms) or arms,
        "statuses": ["ok", "flagged", "not_measurable"],
        "min_coverage": [step / 20 for step in range(21)],
        "leave_out": rules,
    }


def _named(log: Log, line: str, values: Iterable[Any]) -> list[dict[str, Any]]:
    return [{"value": value, "text": _text(log, line, value)} for value in values]


def _text(log: Log, line: str, value: Any) -> str:
    """Put one value, or one item of a list, into words."""
    if line == "leave_out":
        if value["values"] == []:
            return f"nothing by {value['column']}"
        marks = "filled in" if value["values"] is None else " or ".join(label or "empty" for label in value["values"])
        return f"{'subjects' if value['whole_subject'] else 'scans'} whose {log.named(value['column'])} is {marks}"
    if line == "rename":
        typed = value["typed"] or "an empty cell"
        return f"{typed} as it is" if typed == value["meant"] else f"{typed} as {value['meant']}"
    if line in ("measures", "correlate", "log_scale", "primary_measure") and value:
        return label_of(value, {}, log.named(value))
    if line in (*ONE_COLUMN, *SEVERAL_COLUMNS) and value:
        return log.named(value)
    if line == "min_coverage":
        return f"{value:.0%}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value or ("the last" if line == "primary_visit" else "(none)")


def _design(design: Design) -> dict[str, Any]:
    table = design.table.reset_index(allow_duplicates=True)
    return {
        "sentences": list(design_sentences(design)),
        "headings": list(table.columns),
        "rows": table.astype(str).to_numpy().tolist(),
    }
