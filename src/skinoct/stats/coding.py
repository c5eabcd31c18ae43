"""A trial with nothing in it that an export may not show. It is built from what may go out."""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pandas as pd

from skinoct import columns
from skinoct.errors import InputError
from skinoct.stats.counting import LEFT_OUT, SUBJECT_LEFT_OUT, left_out, values_of
from skinoct.stats.design import Design
from skinoct.stats.log import HEADINGS, Log
from skinoct.stats.plan import Plan
from skinoct.stats.spelling import natural_key
from skinoct.stats.trial import Trial

LEAVING_OUT = (LEFT_OUT, SUBJECT_LEFT_OUT)
# The plan's lines that hold no label from the table and no typed text.
PLAIN_LINES = ("outlines", "crossover", "adjust_for_baseline", "unequal_variances", "statuses", "min_coverage")


@dataclass(frozen=True)
class Outgoing:
    """A column of the log as an export has it, with a label for each of the table's rows."""

    heading: str
    labels: list[str]
    is_coded: bool = False


def coded_trial(trial: Trial, outgoing: Mapping[str, Outgoing], hide_control: bool) -> Trial:
    """Make the same statistics under the names that go out, with the scans' among them.

    The labels of any other column become "level 1" and so on, and its numbers are used but not shown. Reasons are
    dropped. With `hide_control`, the first code takes the control's place.
    """
    log, plan = trial.design.log, trial.plan
    numbers = {name: log.column(name) or "" for name in (*plan.measures, *plan.correlate)}
    shown = [name for name, column in numbers.items() if column in (*columns.OWN, *log.marks, *outgoing)]
    if not set(shown) & set(trial.endpoints):
        raise InputError(f"{plan.primary_measure} is a column of the log, which goes out only if it is kept")
    endpoints = {name: name if name in shown else f"withheld_{at}" for at, name in enumerate(plan.measures, 1)}
    covariates = [name for name in plan.covariates if log.is_numeric(name) and name not in plan.strata]
    wanted = (plan.by, *plan.strata, *(name for name in plan.covariates if name not in covariates))
    labelled = {name: _levels(log, name) for name in filter(None, wanted)} | dict(outgoing)
    own_numbers = [name for name in log.names if name in columns.OWN and columns.OWN[name].digits is not None]
    causes = left_out(log, plan)[0]
    table = pd.DataFrame(
        {
            **{column.heading: column.labels for name, column in labelled.items() if name not in covariates},
            **{str(log.column(name)): values_of(log, plan, name) for name in (*own_numbers, *shown, *covariates)},
            **{code: values_of(log, plan, name) for name, code in endpoints.items() if name not in shown},
            **{cause: ["yes" if own == cause else "" for own in causes] for cause in LEAVING_OUT},
            "status": log.labels("status" if log.has_statuses else ""),
            "intensity_scale": log.labels("intensity_scale"),
            "duplicate_of": ["copy" if label else "" for label in log.labels("duplicate_of")],
        }
    )
    # The log's order can be that of names, dates or arms.
    table = table.sort_values(["subject", "scan"], ignore_index=True)
    table.attrs[HEADINGS] = {numbers[name]: log.named(name) for name in shown}
    logged = set(map(log.column, plan.log_scale))
    lines = {
        "measures": list(endpoints.values()),
        "primary_measure": endpoints[plan.primary_measure],
        "log_scale": [code for name, code in endpoints.items() if numbers[name] in logged],
        "correlate": [name for name in plan.correlate if name in shown],
        "leave_out": [
            {"column": cause, "whole_subject": cause != LEFT_OUT} for cause in LEAVING_OUT if cause in causes
        ],
    }
    coded = Plan.from_data(lines | _coded_lines(trial.design, labelled, covariates, hide_control))
    return Trial(Design(Log(table, exact="subject"), coded), set(endpoints.values()) - set(shown))


def _levels(log: Log, column: str) -> Outgoing:
    distinct = log.levels(column)
    secrets.SystemRandom().shuffle(distinct)  # so that the codes' order says nothing
    codes = {label: f"level {number}" for number, label in enumerate(distinct, 1)}
    heading = f"log_{column}" if column in columns.DESIGN_NAMES else column
    return Outgoing(heading, [codes.get(label, "") for label in log.labels(column)])


def _coded_lines(
    design: Design, labelled: Mapping[str, Outgoing], numeric: Collection[str], hide_control: bool
) -> dict[str, object]:
    plan = design.plan

    def headed(*names: str) -> list[str]:
        return [name if name in numeric else labelled[name].heading for name in names if name]

    def coded(column: str, *labels: str) -> list[str]:
        codes = dict(zip(design.log.labels(column), labelled[column].labels, strict=True)) if column else {}
        return [codes[label] for label in labels if label and label in codes]

    arms = sorted(coded(plan.treatment, *plan.arms), key=natural_key)
    compared = sorted(coded(plan.treatment, plan.control, *design.compared_arms), key=natural_key)
    control, *primary = (
        compared if hide_control and compared else coded(plan.treatment, plan.control, plan.primary_arm) or [""]
    )
    parts = coded(plan.by, *(label for label in design.log.levels(plan.by) if plan.primary_level in label))
    return {
        **{line: getattr(plan, line) for line in PLAIN_LINES if plan.states(line)},
        **{
            line: "".join(headed(getattr(plan, line)))
            for line in ("subject", "visit", "treatment", "by", "group", "period")
        },
        **{line: headed(*getattr(plan, line)) for line in ("area", "strata", "covariates")},
        **{line: coded(plan.visit, *getattr(plan, line)) for line in ("visits", "off_visits")},
        **{line: "".join(coded(plan.visit, getattr(plan, line))) for line in ("baseline", "primary_visit")},
        "arms": arms,
        "control": control,
        "primary_arm": "".join(primary[:1]),
        "primary_level": plan.primary_level if plan.primary_level in "\n".join(parts) else "".join(parts[:1]),
        "off_treatment": sorted(coded(plan.treatment, *plan.off_treatment)),
    }
