"""The main analysis of one arm against the control.

Each comparison has a model of its own, so that a third arm's scatter has no bearing on it. Where subjects have both
arms, their differences are what is modelled, and all that a subject's areas share drops out.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skinoct.stats.endpoint import Endpoint
from skinoct.stats.mixed import BASELINE, NO_TEST, Estimate, Sample, fit_visits
from skinoct.stats.reml import Floats

INTERCEPT, EFFECT = "intercept", "effect"
RESPONSE, PHYSICAL = 0, 2
# Differences this small, relative to the values, are rounding.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Comparison:
    """`values` is what was modelled, with a row for each subject and a column for each stage.

    `reference` is, for each stage, what a percentage is of: the mean baseline, or else the control's mean.
    `terms` lacks the covariates that are the same for both of a subject's arms. `fitted` is laid out as `values` is.
    """

    measure: str
    part: str
    arm: str
    paired: bool
    values: pd.DataFrame
    fitted: pd.DataFrame
    reference: Floats
    terms: list[str]
    estimates: list[Estimate]

    @property
    def effects(self) -> dict[int, Estimate]:
        return {each.visit: each for each in self.estimates if each.term == EFFECT}

    @property
    def without_baseline(self) -> list[int]:
        """The stages that were tested without the baseline, though the plan adjusts for it."""
        adjusted = {each.visit for each in self.estimates if each.term == BASELINE}
        tested = [visit for visit, each in self.effects.items() if each.model != NO_TEST]
        return [visit for visit in tested if BASELINE in self.terms and visit not in adjusted]


def comparisons(endpoint: Endpoint) -> Iterator[Comparison]:
    design, arms = endpoint.design, endpoint.responses.arms
    for part in sorted({part for part, _ in arms}):
        for arm in design.compared_arms:
            if (part, arm) in arms and (part, design.plan.control) in arms:
                yield _compared(endpoint, part, arm)


def _compared(endpoint: Endpoint, part: str, arm: str) -> Comparison:
    plan, stages, responses = endpoint.design.plan, endpoint.design.stages, endpoint.responses
    treated, control = responses.arms[part, arm], responses.arms[part, plan.control]
    subjects, paired = sorted({subject for subject, _ in (*treated, *control)}), endpoint.design.is_paired(arm, part)
    missed = np.full(len(responses.names), np.nan)
    first, second = (
        np.array([[own.get((subject, stage), missed) for stage in stages] for subject in subjects])
        for own in (treated, control)
    )
    adjusts = plan.adjust_for_baseline and endpoint.of == "change"
    terms = {name: at for at, name in enumerate(responses.names) if at > PHYSICAL or (name == BASELINE and adjusts)}
    if paired:
        table = np.where(np.abs(first - second) <= ROUNDING * np.abs(second), 0, first - second)
        terms = {name: at for name, at in terms.items() if np.nan_to_num(table[..., at]).any()}
        is_treated = np.zeros(len(subjects), bool)
        fixed = {EFFECT: np.ones(len(subjects))}
    else:
        has_first, has_second = (np.isfinite(own[..., RESPONSE]).any(axis=1) for own in (first, second))
        # The few who are in both arms count in the smaller.
        is_treated = has_first & (~has_second | (has_first.sum() < has_second.sum()))
        table = np.where(is_treated[:, None, None], first, second)
        fixed = {INTERCEPT: np.ones(len(subjects)), EFFECT: is_treated.astype(float)}

    usable = np.isfinite(table[..., [RESPONSE, *terms.values()]]).all(axis=2)
    values = np.where(usable, table[..., RESPONSE], np.nan)
    design = {name: table[..., at] for name, at in terms.items()}
    design |= {name: np.broadcast_to(column[:, None], values.shape) for name, column in fixed.items()}
    names = sorted(design, key=lambda name: (name == EFFECT, name != INTERCEPT))
    groups = (is_treated & plan.unequal_variances).astype(np.intp)
    sample = Sample(values, np.stack([design[name] for name in names], axis=2), names, groups)

    arms = [first, second] if endpoint.of == "change" else [second]
    physical = np.concatenate([np.where(usable, own[..., PHYSICAL], np.nan) for own in arms])
    reference = np.where((physical <= 0).any(), np.nan, np.ma.masked_invalid(physical).mean(axis=0).filled(np.nan))
    modelled = pd.DataFrame(values, subjects, stages).dropna(how="all")
    estimates, fitted = fit_visits(sample, stages.index(endpoint.design.primary_stage)), np.zeros(values.shape)
    for estimate in estimates:
        coefficient = np.nan if estimate.model == NO_TEST else estimate.estimate
        fitted[:, estimate.visit] += coefficient * design[estimate.term][:, estimate.visit]
    fitted[:, sorted(set(range(len(stages))) - {estimate.visit for estimate in estimates})] = np.nan
    expected = pd.DataFrame(fitted, subjects, stages).loc[modelled.index]
    return Comparison(endpoint.measure, part, arm, paired, modelled, expected, reference, names, estimates)
