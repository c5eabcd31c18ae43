"""A trial's design and answer, in sentences."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from skinoct.stats.design import Design
from skinoct.stats.endpoint import Endpoint, label_of
from skinoct.stats.plan import Plan
from skinoct.stats.trial import Trial

LEAST_P = 0.001
Row = Mapping[Hashable, Any]


def joined(names: Iterable[str]) -> str:
    *others, last = list(names) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def name_and_unit(label: str) -> tuple[str, str]:
    """Take a label apart.

    Examples
    --------
    >>> name_and_unit("Epidermal thickness (µm)"), name_and_unit("TEWL")
    (('Epidermal thickness', 'µm'), ('TEWL', ''))
    """
    found = re.fullmatch(r"(.+?) ?\((.+)\)", label)
    return (found[1], found[2]) if found else (label, "")


def in_a_sentence(name: str) -> str:
    """Abbreviations and symbols, such as TEWL and Ra, keep their capitals."""
    return name[0].lower() + name[1:] if re.match(r"[A-Z][a-z]{2}", name) else name


def p_text(p: float) -> str:
    if math.isnan(p):
        return ""
    return f"< {LEAST_P}" if p < LEAST_P else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def _p_is(p: float) -> str:
    return f"p {p_text(p)}" if p < LEAST_P else f"p = {p_text(p)}"


def rounded(*values: float) -> list[str]:
    """Write numbers with the decimals that give the largest of them three figures.

    Examples
    --------
    >>> rounded(-11.26, -13.44, -9.08), rounded(0.01234, float("nan"))
    (['-11.3', '-13.4', '-9.1'], ['0.0123', 'nan'])
    """
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0) or 1
    return [f"{value:z.{max(2 - math.floor(math.log10(largest)), 0)}f}" for value in values]


def with_interval(value: float, low: float, high: float) -> str:
    if math.isnan(value):
        return ""
    texts = rounded(value, low, high)
    return texts[0] if math.isnan(low) else "{} ({} to {})".format(*texts)


def subjects_text(count: int) -> str:
    return f"{count} subject{'' if count == 1 else 's'}"


def _name_and_unit(endpoint: Endpoint) -> tuple[str, str]:
    """Give the name for within a sentence, and what follows a difference. A ratio has no unit."""
    name, unit = name_and_unit(endpoint.label)
    return in_a_sentence(name), f" {unit}" if unit and not endpoint.is_log else ""


def versus(endpoint: Endpoint) -> str:
    return "over" if endpoint.is_log else "minus"


def answers(trial: Trial, measure: str) -> list[str]:
    """Give a sentence for each arm at the primary visit or, where no arms are compared, for each one's change."""
    endpoint, rows = trial.endpoints[measure], trial.primary(measure)
    name, unit = _name_and_unit(endpoint)
    start = "baseline" if trial.plan.crossover else trial.plan.baseline
    what = f"{'fold ' * endpoint.is_log}change in {name} from {start}" if endpoint.of == "change" else name
    sentences = []
    for row in rows.sort_values("primary", ascending=False, kind="stable").to_dict("records"):
        arms = f"{row['treatment']} {versus(endpoint)} {row['control']}"
        subject = f"the ratio of {what}" if endpoint.is_log else f"the {what}" if endpoint.of == "change" else what
        sentences.append(_placed(row, f"{subject}, {arms}, was {_tested(trial, row, 'estimate', unit)}."))
    for row in () if sentences else trial.primary_means(measure).to_dict("records"):
        whose = " and ".join(dict.fromkeys(filter(None, (row["group"], row["treatment"] * (len(trial.plan.arms) > 1)))))
        mean = f"the {'geometric ' * endpoint.is_log}mean {what}{f' in {whose}' if whose else ''}"
        sentences.append(_placed(row, f"{mean} was {_tested(trial, row, 'mean', unit)}."))
    return sentences


def _place(row: Row) -> str:
    site = f" ({row['site']})" if row["site"] else ""
    return f" at {row['visit']}{site}" if row["visit"] else site


def _figures(value: float, row: Row, unit: str) -> str:
    value_text, low, high = rounded(value, row["low"], row["high"])
    return f"{value_text}{unit} ({'no interval' if math.isnan(row['low']) else f'95% interval {low} to {high}'}"


def _tested(trial: Trial, row: Row, value: str, unit: str) -> str:
    facts, tests = [_figures(row[value], row, unit)], trial.secondary_tests
    if not math.isnan(row.get("p_adjusted", math.nan)):
        adjusted = ", also when" if row["p_adjusted"] < LEAST_P else f", or {_p_is(row['p_adjusted'])}"
        adjusted = f"{adjusted} adjusted for {tests} secondary tests" if tests > 1 else ""
        facts.append(_p_is(row["p"]) + (", the primary test" * bool(tests) if row["primary"] else adjusted))
    return f"{'; '.join([*facts, subjects_text(row['subjects'])])})"


def _placed(row: Row, clause: str) -> str:
    """A sentence that starts with the visit and the site, if there are any."""
    place = _place(row).strip() if row["visit"] or not row["site"] else f"for {row['site']}"
    text = f"{place}, {clause}" if place else clause
    return text[0].upper() + text[1:]


def plain_answers(trial: Trial, measure: str) -> Iterator[str]:
    """The plain tests of the same comparisons."""
    primary, plain = trial.primary(measure), trial.tables["differences"]
    unit = _name_and_unit(endpoint := trial.endpoints[measure])[1]
    chosen = (plain["measure"] == measure) & (plain["factor"] == trial.plan.treatment) & (plain["within"] == "all")
    for row in plain[chosen & plain["visit"].isin(primary["visit"])].dropna(subset=["p", "p_rank"]).to_dict("records"):
        yield (
            f"With nothing adjusted for, {row['level']} {versus(endpoint)} {row['reference']}{_place(row)} was "
            f"{_figures(row['difference'], row, unit)}; {row['test']} {_p_is(row['p'])}; "
            f"{row['rank_test']} {_p_is(row['p_rank'])})."
        )


def sample_size_sentences(pilot: Trial, needed: pd.DataFrame) -> Iterator[str]:
    for row in needed.to_dict("records"):
        name, unit = _name_and_unit(endpoint := pilot.endpoints[row["measure"]])
        arms = f"{row['treatment']} {versus(endpoint)} {row['control']}" if row["control"] else "its one arm"
        paired = "each with both arms" if row["control"] else "each measured before and after"
        allotted = paired if row["paired"] else f"{row['subjects'] // 2} in each arm"
        yield (
            f"A {'ratio' if endpoint.is_log else 'difference'} of {row['difference']:g}{unit} in {name}{_place(row)} "
            f"needs {row['subjects']} subjects, {allotted}. The pilot's {'geometric ' * endpoint.is_log}SD, for "
            f"{arms}, is {row['sd']:.3g}. At its upper 80% limit, {row['sd_high']:.3g}, the number is "
            f"{row['cautious_subjects']}."
        )


def primary_test(design: Design) -> str:
    """Name the primary test's endpoint, contrast and visit."""
    plan = design.plan
    name = name_and_unit(label_of(plan.primary_measure, plan.labels, design.log.named(plan.primary_measure)))[0]
    contrast = f", {plan.primary_arm} against {plan.control}" if plan.primary_arm else ""
    return f"{in_a_sentence(name)}{_place({'visit': design.primary_stage, 'site': plan.primary_level})}{contrast}"


def design_sentences(design: Design) -> Iterator[str]:
    """Say how the table was read."""
    plan, named = design.plan, design.log.named
    yield f"Design: {design.kind}, with {subjects_text(design.subject_count)}."
    if design.compared_arms:
        pairing = "within" if all(map(design.is_paired, design.compared_arms)) else "between"
        yield (
            f"The arms are in the column {named(plan.treatment)}. {joined(design.compared_arms)} "
            f"{'is' if len(design.compared_arms) == 1 else 'are'} compared with {plan.control}, {pairing} subjects."
        )
    if plan.outlines:
        yield f"Endpoints from the scans are of {' against '.join(plan.outlines)}, and not of whole scans."
    if plan.numbered_within:
        yield f"Subjects are numbered anew in each {named(plan.numbered_within)}."
    if plan.places:
        yield f"A subject's areas are told apart by {joined(map(named, plan.places))}."
    if plan.by:
        yield f"Each {named(plan.by)} is analysed separately."
    if len(plan.visits) > 1:
        start = f"Changes are from the visit called {plan.baseline}."
        yield start if plan.baseline else "There is no baseline, so values are compared."
    if design.compared_arms or design.baselines:
        yield f"The primary test is of {primary_test(design)}."
    for number, period in enumerate(design.periods, 1):
        start = design.baselines.get(str(number), ("", ""))[1]
        yield f"Period {number} is {joined(period.visits)}{f', with its baseline at {start}' if start else ''}."
    if plan.off_treatment and not plan.crossover:
        yield f"{joined(plan.off_treatment)} names no arm: an area with that label stays in its own arm."
    if late := [visit for visit in plan.off_visits if visit in design.stages]:
        yield f"At {joined(late)} the log does not tell the arms apart: each area stays in its own arm."
    if plan.states("crossover") and not plan.crossover:
        yield "An area that changes treatment stays in its first arm."
    if adjusted := adjustments(design):
        yield f"The main analysis adjusts for {joined(adjusted)}."
    if design.compared_arms and design.baselines and not plan.adjust_for_baseline:
        yield "The arms were not randomised, so changes are compared without adjusting for the baseline."
    for rename in plan.rename:
        if rename.typed != rename.meant:
            yield f"Under {named(rename.column)}, {rename.typed or 'an empty cell'} is read as {rename.meant}."
    for rule in plan.leave_out:
        if rule.values != ():
            marks = "filled in" if rule.values is None else " or ".join(value or "empty" for value in rule.values)
            yield f"{'Subjects' if rule.whole_subject else 'Scans'} are left out where {named(rule.column)} is {marks}."


def adjustments(design: Design) -> list[str]:
    plan = design.plan
    baseline = ["the baseline"] if design.baselines and plan.adjust_for_baseline else []
    period = ["the period"] if plan.crossover else []
    others = map(design.log.named, dict.fromkeys((*plan.strata, *plan.covariates)))
    return [*baseline, *period, *others] if design.compared_arms else []


def rule_sentence(plan: Plan) -> str:
    return (
        f"A scan counts if its status is {' or '.join(plan.statuses)}, the coverage of the boundaries that the "
        f"endpoint needs is at least {plan.min_coverage:g}, and it is not a copy of another."
    )
