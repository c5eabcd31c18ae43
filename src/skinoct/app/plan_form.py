"""An analysis plan as the page gets it: a field for each line, any open question, and the design."""

import re
from collections.abc import Iterable
from typing import Any

from skinoct import columns
from skinoct.stats.design import Design
from skinoct.stats.drafting import Draft
from skinoct.stats.endpoint import label_of
from skinoct.stats.log import Log
from skinoct.stats.plan import LIST_LINES, Plan
from skinoct.stats.plan_options import option_name
from skinoct.stats.questions import Question
from skinoct.stats.wording import design_sentences, joined

MAIN = {
    "measures": "Endpoints",
    "subject": "Subjects",
    "treatment": "Arms to compare",
    "control": "Control",
    "visit": "Visits",
    "baseline": "Baseline",
    "covariates": "Covariates",
    "leave_out": "Leave out",
}
MORE = {
    "visits": "Order of visits",
    "primary_visit": "Primary visit",
    "area": "Treated areas",
    "repeat": "Repeats",
    "strata": "Strata",
    "by": "Analyse separately",
    "group": "Second factor",
    "correlate": "Correlate with",
    "crossover": "Crossover",
    "period": "Periods",
    "arms": "Arms",
    "off_treatment": "Labels that are no arm",
    "off_visits": "Visits off treatment",
    "numbered_within": "Subjects numbered within",
    "adjust_for_baseline": "Adjust for the baseline",
    "unequal_variances": "Unequal variances",
    "statuses": "Statuses that count",
    "min_coverage": "Least coverage",
    "reason": "Reasons for leaving out",
    "rename": "Labels read as others",
}
HEADINGS = MAIN | MORE
# Where "None" or "Yes" would not say what an answer does.
ANSWERS = {
    ("crossover", True): "It is a crossover",
    ("crossover", False): "Each area stays in its first arm",
    ("by", ""): "Average them",
    ("repeat", ""): "Average them",
    ("baseline", ""): "There is no baseline",
    ("treatment", ""): "Compare nothing",
    ("numbered_within", ""): "Each number is one person",
}
MOST_ANSWERS = 12
# A column with more labels than this, unless it is the subjects', is not offered for leaving out by.
MOST_LABELS = 12


def plan_form(log: Log, stated: Plan, draft: Draft) -> dict[str, Any]:
    choices = _choices(log, draft.plan)
    values = Plan().model_dump(mode="json") | draft.plan.stated()
    return {
        "stated": stated.stated(),
        "fields": [
            {
                "line": line,
                "heading": heading,
                "meaning": Plan.model_fields[line].description,
                "main": line in MAIN,
                "known": bool(draft.design) or draft.plan.states(line) or line in ("statuses", "min_coverage"),
                "several": line in LIST_LINES,
                "chosen": _named(line, values[line] if line in LIST_LINES else [values[line]]),
                "choices": _named(line, choices.get(line, ())),
            }
            for line, heading in HEADINGS.items()
        ],
        "question": _question(draft.questions[0], stated) if draft.questions else None,
        "design": _design(draft.design) if draft.design else None,
    }


def without_options(message: str) -> str:
    """A message for the command line, with each option under its field's heading, or else as plain words.

    Examples
    --------
    >>> without_options("change --status or --min-coverage")
    'change “Statuses that count” or “Least coverage”'
    """
    headings = {option_name(line): f"“{heading}”" for line, heading in HEADINGS.items()}
    return re.sub(r"--[a-z][a-z-]+", lambda option: headings.get(option[0], option[0][2:].replace("-", " ")), message)


def _choices(log: Log, plan: Plan) -> dict[str, list[Any]]:
    typed = log.typed_columns
    measured = [name for name in log.names if columns.described(name).needs]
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
    one_column = ("numbered_within", "visit", "treatment", "by", "group", "repeat", "period", "reason")
    return {
        **{line: ["", *typed] for line in one_column},
        **dict.fromkeys(("subject", "area", "strata", "covariates"), typed),
        **dict.fromkeys(("measures", "correlate"), numeric),
        **dict.fromkeys(("visits", "off_visits"), log.levels(plan.visit)),
        **{line: ["", *visits] for line in ("baseline", "primary_visit")},
        **dict.fromkeys(("arms", "off_treatment"), arms),
        **{line: [True, False] for line in ("crossover", "adjust_for_baseline", "unequal_variances")},
        "control": list(plan.arms) or arms,
        "statuses": ["ok", "flagged", "not_measurable"],
        "min_coverage": [step / 20 for step in range(21)],
        "leave_out": rules,
    }


def _named(line: str, values: Iterable[Any]) -> list[dict[str, Any]]:
    return [{"value": value, "text": _text(line, value)} for value in values]


def _text(line: str, value: Any) -> str:
    """Put one value, or one item of a list, into words."""
    if line == "leave_out":
        if value["values"] == []:
            return f"nothing by {value['column']}"
        marks = "filled in" if value["values"] is None else " or ".join(label or "empty" for label in value["values"])
        return f"{'subjects' if value['whole_subject'] else 'scans'} whose {value['column']} is {marks}"
    if line == "rename":
        typed = value["typed"] or "an empty cell"
        return f"{typed} as it is" if typed == value["meant"] else f"{typed} as {value['meant']}"
    if line in ("measures", "correlate"):
        return label_of(value, {})
    if line == "min_coverage":
        return f"{value:.0%}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value or ("the last" if line == "primary_visit" else "(none)")


def _question(question: Question, stated: Plan) -> dict[str, Any]:
    """Each answer brings the whole plan that it leads to."""
    answers = []
    for candidate in question.candidates[:MOST_ANSWERS]:
        plan = stated.updated(**{question.field: candidate})
        answers.append({"text": _answer(question.field, candidate), "stated": plan.stated()})
    return {"problem": without_options(question.problem), "answers": answers}


def _answer(line: str, candidate: Any) -> str:
    if not isinstance(candidate, list):
        return ANSWERS.get((line, candidate)) or _text(line, candidate)
    # A rule in a question leaves its defaults out.
    items = Plan.from_data({line: candidate}).model_dump(mode="json")[line]
    verb = {"leave_out": "Leave out ", "rename": "Read "}.get(line, "")
    return verb + joined(_text(line, item) for item in items)


def _design(design: Design) -> dict[str, Any]:
    table = design.table.reset_index(allow_duplicates=True)
    return {
        "sentences": list(design_sentences(design)),
        "headings": list(table.columns),
        "rows": table.astype(str).to_numpy().tolist(),
    }
