"""The names that a plan states, matched to the table's columns and labels however they were typed."""

import numpy as np

from skinoct.errors import InputError
from skinoct.stats.counting import COUNTED, outcomes, values_of
from skinoct.stats.drafting.draft import ONE_COLUMN, SEVERAL_COLUMNS, Draft
from skinoct.stats.log import listed
from skinoct.stats.plan_options import NONE
from skinoct.stats.questions import Answer
from skinoct.tables.typed import plain_name

# With either sign, these are codes where they lie further from the other values than those spread.
MISSING_CODES, LEAST_DISTINCT = (99, 999, 9999, 99999), 5
THICKNESSES = ("epidermis_um", "epidermis_px", "stratum_corneum_um", "stratum_corneum_px")
LABELS_OF = {
    "visit": ("visits", "off_visits", "baseline", "primary_visit"),
    "treatment": ("arms", "off_treatment", "control", "primary_arm"),
}


def match_columns(draft: Draft) -> None:
    """Give each column its plain name. Endpoints keep theirs as typed, for the tables."""
    log, plan = draft.log, draft.plan

    def column(line: str, name: str) -> str:
        if (found := log.column(name)) or (name.lower() in ("", NONE) and line in ONE_COLUMN[1:]):
            return found or ""
        choices = listed(map(log.named, log.typed_columns))
        raise InputError(f"the plan's {line} names {name}, but there is no such column; give one of {choices}")

    lines: dict[str, object] = {line: column(line, getattr(plan, line)) for line in ONE_COLUMN if plan.states(line)}
    for line in filter(plan.states, SEVERAL_COLUMNS):
        lines[line] = tuple(dict.fromkeys(column(line, name) for name in getattr(plan, line)))
    for line in filter(plan.states, ("leave_out", "rename")):
        rules = getattr(plan, line)
        lines[line] = tuple(rule.model_copy(update={"column": column(line, rule.column)}) for rule in rules)
    if plan.known:
        lines["known"] = {log.column(name) or name: labels for name, labels in plan.known.items()}
    for line in ("correlate", "log_scale"):
        for name in getattr(plan, line):
            column(line, name)
    if plan.states("measures"):
        firsts = {column("measures", name): name for name in reversed(plan.measures)}
        lines["measures"] = tuple(name for name in dict.fromkeys(plan.measures) if name in firsts.values())
    if not plan.measures:
        raise InputError("the plan has no endpoint; choose one")
    draft.plan = plan.model_copy(update=lines)
    draft.read_again()


def check_measures(draft: Draft) -> None:
    """Settle the primary endpoint, and refuse a number that was typed for "missing"."""
    log, plan = draft.log, draft.plan
    named = [name for name in plan.measures if plain_name(name) == plain_name(plan.primary_measure)]
    primary = (named or plan.measures)[0]
    if np.isnan(values_of(draft.rows, plan, primary)).all():
        found = [name for name in draft.free_columns if name != "repeat" and log.is_numeric(name)]
        found = sorted(found, key=lambda name: -len(log.levels(name))) * (not log.column(primary))
        in_rows = primary.replace("_um", "_px")
        if not (found := [in_rows] if in_rows != primary and log.is_numeric(in_rows) else found):
            raise InputError(f"no scan has a number for {primary}, or all that have one are left out")
        answers = [
            Answer(log.named(name), {"measures": [name, *(other for other in plan.measures if other != primary)]})
            for name in found
        ]
        draft.ask(f"No scan has a number for {primary}. Which column is the endpoint?", answers)
        primary = draft.plan.measures[0]
    draft.state(measures=draft.plan.measures, primary_measure=primary)
    # The gap between two outlines can be any number.
    for measure in draft.plan.measures * (len(plan.outlines) < 2):
        _check_codes(draft, measure)


def _check_codes(draft: Draft, measure: str) -> None:
    log, plan = draft.rows, draft.plan
    values = np.where(outcomes(log, plan, measure) == COUNTED, values_of(log, plan, measure), np.nan)
    coded = np.isin(np.abs(values), MISSING_CODES)
    if len(set(rest := values[~coded & np.isfinite(values)])) >= LEAST_DISTINCT:
        suspect = coded & ((values > rest.max() + np.ptp(rest)) | (values < rest.min() - np.ptp(rest)))
        for row in np.flatnonzero(suspect | ((values <= 0) & (log.column(measure) in THICKNESSES))):
            raise InputError(
                f"{log.row_names()[row]}: {measure} is {values[row]:g}, which looks like a code for a missing value; "
                "leave such cells empty"
            )


def match_labels(draft: Draft) -> None:
    """Spell labels as the table does. A visit or an arm that the plan lists need not be in the table yet."""
    log, plan = draft.log, draft.plan
    for role, lines in LABELS_OF.items():
        column = getattr(plan, role)
        for line in filter(plan.states, lines):
            if isinstance(value := getattr(plan, line), tuple):
                draft.state(**{line: list(dict.fromkeys(log.label(column, name) or name for name in value))})
            elif (label := log.label(column, value)) or value.lower() in ("", NONE):
                draft.state(**{line: label or ""})
            elif value not in getattr(plan, lines[0]) or not line.startswith("primary"):
                choices = listed(log.levels(column))
                raise InputError(f"the plan's {line} is {value}, but no {role} has that name; give one of {choices}")
