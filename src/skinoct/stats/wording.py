"""A trial's design, answer and cautions, in sentences."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from skinoct.stats.comparison import Comparison
from skinoct.stats.design import Design
from skinoct.stats.mixed import ALONE, NO_TEST
from skinoct.stats.plan import Plan
from skinoct.stats.trial import Trial

LEAST_P = 0.001
Row = Mapping[Hashable, Any]


def joined(names: Iterable[str]) -> str:
    *others, last = list(names) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def name_and_unit(label: str) -> tuple[str, str]:
    """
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
    """With the decimals that give the largest of them three figures.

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


def answers(trial: Trial, measure: str) -> list[str]:
    """A sentence for each arm at the primary visit or, with one arm, for its change."""
    endpoint = trial.endpoints[measure]
    name, unit = name_and_unit(endpoint.label)
    name, unit = in_a_sentence(name), f" {unit}" if unit else ""
    if trial.design.compared_arms:
        tests = trial.differences["p"].count()
        return [_difference(trial.plan, row, name, unit, tests) for row in trial.primary(measure).to_dict("records")]
    what = f"change in {name} from {trial.plan.baseline}" if endpoint.of == "change" else name
    sentences = []
    for row in trial.primary_means(measure).to_dict("records"):
        whose = f" in {row['group']}" if row["group"] else ""
        figures = f"{_figures(row['mean'], row, unit)}; {subjects_text(row['subjects'])})"
        sentences.append(_placed(row, f"the mean {what}{whose} was {figures}."))
    return sentences


def _place(row: Row) -> str:
    site = f" ({row['site']})" if row["site"] else ""
    return f" at {row['visit']}{site}" if row["visit"] else site


def _figures(value: float, row: Row, unit: str) -> str:
    value_text, low, high = rounded(value, row["low"], row["high"])
    return f"{value_text}{unit} ({'no interval' if math.isnan(row['low']) else f'95% interval {low} to {high}'}"


def _difference(plan: Plan, row: Row, name: str, unit: str, tests: int) -> str:
    what = f"the change in {name} from {_start(plan)}" if row["of"] == "change" else name
    facts = [_figures(row["estimate"], row, unit)]
    if not math.isnan(row["p"]):
        both_least = row["p_adjusted"] < LEAST_P
        adjusted = ", also when" if both_least else f", or {_p_is(row['p_adjusted'])}"
        facts.append(_p_is(row["p"]) + (f"{adjusted} adjusted for {tests} tests" if tests > 1 else ""))
    facts.append(subjects_text(row["subjects"]))
    return _placed(row, f"{what}, {row['treatment']} minus {row['control']}, was {'; '.join(facts)}).")


def _start(plan: Plan) -> str:
    return "baseline" if plan.crossover else plan.baseline


def _placed(row: Row, clause: str) -> str:
    """A sentence that starts with the visit and the site, if there are any."""
    place = _place(row).strip() if row["visit"] or not row["site"] else f"for {row['site']}"
    text = f"{place}, {clause}" if place else clause
    return text[0].upper() + text[1:]


def plain_answers(trial: Trial, measure: str) -> Iterator[str]:
    """The plain tests of the same comparisons."""
    primary, plain = trial.primary(measure), trial.tables["differences"]
    unit = name_and_unit(trial.endpoints[measure].label)[1]
    unit = f" {unit}" if unit else ""
    chosen = (plain["measure"] == measure) & (plain["factor"] == trial.plan.treatment) & (plain["within"] == "all")
    for row in plain[chosen & plain["visit"].isin(primary["visit"])].dropna(subset=["p", "p_rank"]).to_dict("records"):
        yield (
            f"With nothing adjusted for, {row['level']} minus {row['reference']}{_place(row)} was "
            f"{_figures(row['difference'], row, unit)}; {row['test']} {_p_is(row['p'])}; "
            f"{row['rank_test']} {_p_is(row['p_rank'])})."
        )


def sample_size_sentences(pilot: Trial, needed: pd.DataFrame) -> Iterator[str]:
    for row in needed.to_dict("records"):
        name, unit = name_and_unit(pilot.endpoints[row["measure"]].label)
        arms = f"{row['treatment']} minus {row['control']}" if row["control"] else "its one arm"
        allotted = "each with both arms" if row["paired"] else f"{row['subjects'] // 2} in each arm"
        yield (
            f"A difference of {row['difference']:g}{f' {unit}' if unit else ''} in {in_a_sentence(name)}{_place(row)} "
            f"needs {row['subjects']} subjects, {allotted}. The pilot's SD, for {arms}, is {row['sd']:.3g}. At its "
            f"upper 80% limit, {row['sd_high']:.3g}, the number is {row['cautious_subjects']}."
        )


def design_sentences(design: Design) -> Iterator[str]:
    """How the table was read."""
    plan = design.plan
    yield f"Design: {design.kind}, with {subjects_text(design.subject_count)}."
    if design.compared_arms:
        pairing = "within" if all(map(design.is_paired, design.compared_arms)) else "between"
        yield (
            f"The arms are in the column {plan.treatment}. {joined(design.compared_arms)} "
            f"{'is' if len(design.compared_arms) == 1 else 'are'} compared with {plan.control}, {pairing} subjects."
        )
    if plan.places:
        yield f"A subject's areas are told apart by {joined(plan.places)}."
    if plan.by:
        yield f"Each {plan.by} is analysed separately."
    if len(plan.visits) > 1:
        start = f"Changes are from the visit called {plan.baseline}."
        yield start if plan.baseline else "There is no baseline, so values are compared."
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
        yield "The arms are not taken to be randomised, so changes are compared without adjusting for the baseline."
    for each in plan.rename:
        if each.typed != each.meant:
            yield f"Under {each.column}, {each.typed or 'an empty cell'} is read as {each.meant}."
    for rule in plan.leave_out:
        if rule.values != ():
            marks = "filled in" if rule.values is None else " or ".join(value or "empty" for value in rule.values)
            yield f"{'Subjects' if rule.whole_subject else 'Scans'} are left out where {rule.column} is {marks}."


def adjustments(design: Design) -> list[str]:
    plan = design.plan
    baseline = ["the baseline"] if design.baselines and plan.adjust_for_baseline else []
    period = ["the period"] if plan.crossover else []
    return [*baseline, *period, *dict.fromkeys((*plan.strata, *plan.covariates))] if design.compared_arms else []


def rule_sentence(plan: Plan) -> str:
    return (
        f"A scan counts if its status is {' or '.join(plan.statuses)}, the coverage of the boundaries that the "
        f"endpoint needs is at least {plan.min_coverage:g}, and it is not a copy of another."
    )


def cautions(trial: Trial) -> list[str]:
    """Where the analysis could not follow the plan in full."""
    found = [] if trial.design.compared_arms else ["No arms were compared: that needs two, in the --treatment column."]
    for measure, endpoint in trial.endpoints.items():
        name = name_and_unit(endpoint.label)[0]
        if not endpoint.knows_offset:
            found.append(
                f"{name}: the table has no {endpoint.declared.offset}, so percentages are of the values as they stand."
            )
        if trial.design.compared_arms and not trial.comparisons[measure]:
            found.append(f"{name}: nothing was compared, for want of follow-up scans that count in two arms.")
        for comparison in trial.comparisons[measure]:
            place = f"{name}, {comparison.arm}{f' ({comparison.part})' if trial.plan.by else ''}"
            found += [f"{place}: {caution}." for caution in _shortfalls(trial, comparison)]
    return found


def _shortfalls(trial: Trial, comparison: Comparison) -> Iterator[str]:
    stages, effects = trial.design.stages, comparison.effects

    def at(visits: Iterable[int]) -> str:
        names = joined(stages[visit] for visit in visits)
        return f" at {names}" if names else ""

    has_values = [visit for visit, stage in enumerate(stages) if comparison.values[stage].count()]
    if lost := [visit for visit in range(len(stages)) if visit not in effects]:
        yield f"there is no estimate{at(lost)}: an arm has no values, or cannot be told from what is adjusted for"
    if untested := [visit for visit in effects if effects[visit].model == NO_TEST]:
        yield f"there is no interval{at(untested)}: there are too few subjects, or no scatter"
    if len(has_values) > 1 and (alone := [visit for visit in effects if effects[visit].model == ALONE]):
        yield f"too few subjects have every visit to model them together, so each result{at(alone)} stands alone"
    if comparison.without_baseline:
        yield f"there are too few subjects{at(comparison.without_baseline)} to adjust for the baseline"
