"""What the main analysis adjusts for and allows for, unless the plan says."""

from skinoct.stats.counting import values_of
from skinoct.stats.design import Design, by_subject
from skinoct.stats.drafting import words
from skinoct.stats.inference import by_first_level, difference
from skinoct.stats.plan import Plan

# Arms that differ at baseline with a p below this were not randomised.
BEYOND_CHANCE = 0.001
# A shared variance keeps a test's size for arms of nearly equal numbers, whatever their true variances.
MOST_IMBALANCE = 1.2
LEAST_SUBJECTS_A_STRATUM = 4


def draft_model(design: Design) -> Plan:
    plan = design.plan
    sizes = [len(design.subjects_in(arm)) for arm in design.compared_arms if not design.is_paired(arm)]
    control = len(design.subjects_in(plan.control))
    return plan.with_defaults(
        strata=_strata(design),
        adjust_for_baseline=plan.states("adjust_for_baseline") or _seems_randomised(design),
        unequal_variances=any(max(size, control) > MOST_IMBALANCE * min(size, control) for size in sizes),
        covariates=(),
        correlate=(),
        statuses=plan.statuses,
        min_coverage=plan.min_coverage,
    )


def _strata(design: Design) -> list[str]:
    """Centres and groups, if each subject has one and each of them has several arms."""
    log, plan, strata = design.log.only(design.informative), design.plan, []
    arms = design.rows["treatment"][design.informative].tolist()
    for column in dict.fromkeys(("site", *words.CENTRES, plan.numbered_within, plan.group)):
        levels = log.levels(column)
        if column in (plan.treatment, plan.by, *plan.covariates) or len(levels) < 2 or log.varies(column, plan.person):
            continue
        labels = by_subject(log, plan, column)
        pairs = {(label, arm) for label, arm in zip(labels, arms, strict=True) if arm}
        large = len(set(log.keys(plan.person))) >= LEAST_SUBJECTS_A_STRATUM * len(levels)
        if large and "" not in labels and len(pairs) > max(len(levels), len(plan.arms)):
            strata.append(column)
    return strata


def _seems_randomised(design: Design) -> bool:
    """Adjusting for a baseline on which arms differ by nature, as lesions and clear skin do, invents a change."""
    plan, rows = design.plan, design.rows
    if plan.treatment in ("site", "side") or words.mentions(plan.control, words.NATURAL_CONTROLS):
        return False
    if not plan.baseline or plan.crossover or not design.compared_arms:
        return True
    values = rows[["treatment", "subject"]].assign(
        **{f"_{number}": values_of(design.log, plan, measure) for number, measure in enumerate(plan.measures)}
    )
    means = values[(rows["visit"] == plan.baseline) & design.informative].groupby(["treatment", "subject"]).mean()
    arms = by_first_level(means)
    return not any(
        (difference(arms[arm], arms[plan.control])["p"] < BEYOND_CHANCE).any()
        for arm in design.compared_arms
        if arm in arms and plan.control in arms
    )
