"""The statistics' paragraph for a paper's methods section. It says what was done in this trial, and nothing else."""

from collections.abc import Iterator

from skinoct import __version__, columns
from skinoct.stats.counting import CAUSES, COUNTED, LEFT_OUT, SUBJECT_LEFT_OUT
from skinoct.stats.endpoint import Endpoint
from skinoct.stats.log import MISSED
from skinoct.stats.mixed import ALONE, JOINT, POOLED
from skinoct.stats.trial import Trial
from skinoct.stats.wording import adjustments, in_a_sentence, joined, name_and_unit, primary_test, subjects_text

BY_PEOPLE = {
    LEFT_OUT: "The investigators' plan left out {} by their labels in the visit log",
    SUBJECT_LEFT_OUT: "The investigators' plan left out {} together with their subjects",
    "excluded": "Reviewers excluded {}",
}


def statistics_paragraph(trial: Trial) -> str:
    return " ".join([*_data(trial), *_main_analysis(trial), *_other_analyses(trial)])


def _name(endpoint: Endpoint) -> str:
    return in_a_sentence(name_and_unit(endpoint.label)[0])


def _data(trial: Trial) -> Iterator[str]:
    plan, design, endpoints = trial.plan, trial.design, trial.endpoints.values()
    change = f", as the change from {'baseline' if plan.crossover else plan.baseline}" if design.baselines else ""
    yield (
        f"Statistics were computed with skinoct {__version__}, for a {design.kind} design. "
        f"The endpoint{' was' if len(endpoints) == 1 else 's were'} {joined(map(_name, endpoints))}{change}."
    )
    if plan.outlines:
        gap = ", and compared within each scan" * (len(plan.outlines) == 2)
        yield f"The scans were measured within {joined(plan.outlines)}, as reviewers drew it{gap}."
    if logged := [_name(endpoint) for endpoint in endpoints if endpoint.is_log]:
        yield f"Logarithms of {joined(logged)} were analysed, and are reported as geometric means and ratios."
    if design.log.has_statuses and any(endpoint.column in columns.OWN for endpoint in endpoints):
        yield (
            f"A scan counted if its status was {' or '.join(plan.statuses)}, it was not a copy of another, and the "
            f"boundaries that the endpoint needs were found in at least {plan.min_coverage:.0%} of it."
        )
    for endpoint in endpoints:
        yield from _who_was_counted(trial, endpoint)
    cells = next(iter(endpoints)).cells
    averaged = ["repeated scans"] * bool(cells["repeats"].max() > 1)
    averaged += ["a subject's areas in one arm"] * bool(
        cells.duplicated(["subject", "part", "treatment", "period", "visit"]).any()
    )
    yield f"The subject was the unit of analysis{f', after averaging {joined(averaged)}' if averaged else ''}."
    if plan.by:
        yield f"Each {design.log.named(plan.by)} was analysed separately."


def _who_was_counted(trial: Trial, endpoint: Endpoint) -> Iterator[str]:
    counted, outcomes = trial.tables["counted"], endpoint.scans["outcome"].value_counts().to_dict()
    reasons = counted["why_not"][counted["measure"] == endpoint.measure]
    lost = joined(f"{reason} ({count})" for reason, count in reasons[reasons != ""].value_counts().items())
    analysed = f"For {_name(endpoint)}, {subjects_text((reasons == '').sum())} of {len(reasons)} were analysed"
    yield f"{analysed}; the causes for the others were: {lost}." if lost else f"{analysed}."
    for outcome, sentence in BY_PEOPLE.items():
        if outcome in outcomes:
            yield sentence.format(f"{outcomes[outcome]} of its scans") + "."
    if others := [name for name in outcomes if name not in (*BY_PEOPLE, COUNTED, MISSED)]:
        causes = joined(f"{CAUSES[str(name)]} ({outcomes[name]})" for name in others)
        yield f"The software did not count these rows: {causes}."


def _main_analysis(trial: Trial) -> Iterator[str]:
    rows, plan = trial.differences, trial.plan
    paired, models = set(rows["paired"]), set(rows["model"])
    compared = [comparison for own in trial.comparisons.values() for comparison in own]
    if arms := list(dict.fromkeys(rows["treatment"])):
        yield f"{joined(arms)} {'was' if len(arms) == 1 else 'were each'} compared with {plan.control}."
    elif len(trial.tables["changes"]) or len(plan.outlines) == 2:
        yield "Each mean difference within subjects was tested by a paired t test."
    if True in paired:
        yield "Where subjects had both arms, the difference between them was the response."
    names = adjustments(trial.design)
    if names and paired == {True}:
        yield "What was adjusted for entered as a difference too, so that what belongs to the subject cancelled."
    adjusted = f", adjusting for {joined(names)}" if names else ""
    if JOINT in models:
        yield (
            f"The main analysis was a mixed model for repeated measures{adjusted}, with a coefficient for each term at "
            "each visit and an unstructured covariance between visits. It was fitted by restricted maximum likelihood, "
            "with the standard errors and degrees of freedom of Kenward and Roger (1997)."
        )
        if any(comparison.values.isna().any(axis=None) for comparison in compared):
            yield "Subjects who missed a visit contributed their others, assuming that values were missing at random."
        if any(1 < effect.visits < len(own.effects) for own in compared for effect in own.effects.values()):
            yield "Not all visits could be in one model, so some were fitted with those nearest to their drop-outs."
        if models & {ALONE, POOLED}:
            yield "A visit with too few subjects for that was fitted by itself."
    elif models & {ALONE, POOLED}:
        yield f"The main analysis was a linear model{' at each visit' * (len(trial.design.stages) > 1)}{adjusted}."
    if any(comparison.without_baseline for comparison in compared):
        yield "Where too few subjects were left for it, the baseline was not adjusted for."
    if False in paired and plan.unequal_variances:
        yield f"Arms of different subjects had their own variances{', unless too few were left' * (POOLED in models)}."
    if any((rows if len(rows) else trial.tables["changes"]).get("primary", ())):
        yield f"The primary test was of {primary_test(trial.design)}, and its p value was not adjusted."
    if (count := trial.secondary_tests) > 1:
        yield f"The {count} secondary p values were adjusted by the method of Holm (1979); intervals were not."


def _other_analyses(trial: Trial) -> Iterator[str]:
    plain = trial.tables["differences"]
    if tests := list(dict.fromkeys([*plain["test"], *plain["rank_test"]])):
        yield f"The {joined(tests)} tests were given beside it, without adjustment."
    if any(endpoint.scans["offset"].any() for endpoint in trial.endpoints.values()):
        yield "Percentages and ratios were taken after subtracting what the boundaries' landmarks add to a thickness."
    if len(trial.tables["correlations"]):
        yield "Correlations within and between subjects followed Bland and Altman (1995)."
    yield "All tests were two-sided, and all intervals are 95% confidence intervals."
