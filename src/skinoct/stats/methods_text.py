"""The statistics' paragraph for a paper's methods section."""

from collections.abc import Iterator

from skinoct import __version__, columns
from skinoct.stats.mixed import ALONE, JOINT
from skinoct.stats.trial import Trial
from skinoct.stats.wording import adjustments, in_a_sentence, joined, name_and_unit, subjects_text


def statistics_paragraph(trial: Trial) -> str:
    return " ".join([*_data(trial), *_main_analysis(trial), *_other_analyses(trial)])


def _data(trial: Trial) -> Iterator[str]:
    plan, design, endpoints = trial.plan, trial.design, trial.endpoints.values()
    names = [in_a_sentence(name_and_unit(endpoint.label)[0]) for endpoint in endpoints]
    yield (
        f"Statistics were computed with skinoct {__version__}, for a {design.kind} design with "
        f"{subjects_text(design.subject_count)}. The endpoint{' was' if len(names) == 1 else 's were'} {joined(names)}"
        f"{f', as the change from {plan.baseline}' if design.baselines and not plan.crossover else ''}"
        f"{', as the change from baseline' if design.baselines and plan.crossover else ''}."
    )
    if design.log.has_statuses and any(endpoint.column in columns.OWN for endpoint in endpoints):
        yield (
            f"A scan counted if its status was {' or '.join(plan.statuses)}, it was not a copy of another, and the "
            f"boundaries that the endpoint needs were found in at least {plan.min_coverage:.0%} of it."
        )
    if left_out := next(iter(endpoints)).scans["outcome"].str.endswith("left_out").sum():
        yield f"The study log left out {left_out} of the scans."
    yield "Repeated scans, and a subject's areas in one arm, were averaged: the subject was the unit of analysis."
    if plan.by:
        yield f"Each {plan.by} was analysed separately."


def _main_analysis(trial: Trial) -> Iterator[str]:
    rows, plan = trial.differences, trial.plan
    if rows.empty:
        return
    paired, models = set(rows["paired"]), set(rows["model"])
    verb = "was" if len(plan.arms) == 2 else "were each"
    yield f"{joined(trial.design.compared_arms)} {verb} compared with {plan.control}."
    if True in paired:
        yield (
            "Where subjects had both arms, the difference between them was the response, and covariates entered as "
            "differences too, so that those that belong to the subject cancelled."
        )
    adjusted = f", adjusting for {joined(adjustments(trial.design))}" if adjustments(trial.design) else ""
    if JOINT in models:
        yield (
            f"The main analysis was a mixed model for repeated measures{adjusted}, with a coefficient for each term at "
            "each visit and an unstructured covariance between visits. It was fitted by restricted maximum likelihood, "
            "with the standard errors and degrees of freedom of Kenward and Roger (1997). Subjects who missed a "
            "follow-up visit contributed their others, on the assumption that values were missing at random."
        )
        if ALONE in models:
            yield "A visit with too few subjects for that model was fitted by itself."
    else:
        each = " at each visit" if len(trial.design.stages) > 1 else ""
        yield f"The main analysis was a linear model{each}{adjusted}."
    if any(each.without_baseline for own in trial.comparisons.values() for each in own):
        yield "Where too few subjects were left for it, the baseline was not adjusted for."
    if False in paired and plan.unequal_variances:
        yield "Arms of different subjects had their own variances, with Kenward and Roger's degrees of freedom."
    if trial.design.baselines:
        yield "Areas with no baseline were left out."
    if (tests := rows["p"].count()) > 1:
        yield f"P-values were adjusted over all {tests} comparisons by the method of Holm (1979); intervals were not."


def _other_analyses(trial: Trial) -> Iterator[str]:
    plain = trial.tables["differences"]
    if tests := list(dict.fromkeys([*plain["test"], *plain["rank_test"]])):
        yield f"The {joined(tests)} tests were given beside it, without adjustment."
    if any(endpoint.scans["offset"].any() for endpoint in trial.endpoints.values()):
        yield "Percentages were taken after subtracting what the boundaries' landmarks add to a thickness."
    if len(trial.tables["correlations"]):
        yield "Correlations within and between subjects followed Bland and Altman (1995)."
    yield "All tests were two-sided, and all intervals are 95% confidence intervals."
