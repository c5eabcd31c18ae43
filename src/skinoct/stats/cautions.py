"""What a reader should know beside a trial's answer."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from skinoct.stats import accounting
from skinoct.stats.comparison import Comparison
from skinoct.stats.endpoint import Endpoint
from skinoct.stats.mixed import NO_TEST
from skinoct.stats.trial import Trial
from skinoct.stats.wording import joined, name_and_unit, primary_test

# A value is far from the rest at this many SDs from their median. The SD is judged from the nearest four fifths.
FAR_SDS, NEAREST, NEAREST_SDS = 5, 0.8, 1.28
LEAST_VALUES, MOST_NAMED = 10, 5
# Loss differs between two arms when their shares are this far apart, and one has lost at least this many.
LOSS_GAP, LEAST_LOST = 0.2, 3


def cautions(trial: Trial) -> list[str]:
    found = [f"{measure} is not analysed, since no scan counts for it: {why}." for measure, why in trial.empty.items()]
    rows = trial.differences
    if not trial.design.compared_arms:
        found.append("No arms were compared: that needs two which have the same follow-up visits.")
    elif trial.plan.primary_measure in trial.endpoints and len(rows) and not rows["primary"].any():
        found.append(f"The primary test, of {primary_test(trial.design)}, has no result. Every test is adjusted.")
    for measure, endpoint in trial.endpoints.items():
        name = name_and_unit(endpoint.label)[0]
        own = [*_far_values(endpoint)]
        if not endpoint.knows_offset:
            own.append(f"the table has no {endpoint.declared.offset}, so percentages are of the values as they stand")
        if trial.design.compared_arms and not trial.comparisons[measure]:
            own.append("nothing was compared, for want of follow-up scans that count in two arms")
        found += [f"{name}: {caution}." for caution in own]
        for comparison in trial.comparisons[measure]:
            place = f"{name}, {comparison.arm}{f' ({comparison.part})' if trial.plan.by else ''}"
            own = [*_unequal_loss(endpoint, comparison), *_shortfalls(trial, comparison)]
            found += [f"{place}: {caution}." for caution in own]
    return found


def _far_values(endpoint: Endpoint) -> Iterator[str]:
    """Name the values that are far from the rest of their arm and visit, and then the changes that are."""
    cells = endpoint.cells
    far = cells[_is_far(cells, "value")]
    others = cells[~(cells["subject"].isin(far["subject"]))].dropna(subset="change")
    for what, rows in (("value", far), ("change", others[_is_far(others, "change")])):
        shown = endpoint.unlogged(rows).head(MOST_NAMED)
        places = [" ".join(filter(None, place)) for place in shown[["subject", "area"]].to_numpy().tolist()]
        named = [
            f"subject {place}{f' at {visit}' if visit else ''} ({value:.4g})"
            for place, visit, value in zip(places, shown["visit"], shown[what], strict=True)
        ]
        if named:
            more = [f"{len(rows) - len(named)} more"] * (len(rows) > len(named))
            yield f"the {what} of {joined(named + more)} is far from the rest. Check it: it is in the analysis"


def _is_far(cells: pd.DataFrame, of: str) -> pd.Series[bool]:
    alike = [cells[name] for name in ("part", "treatment", "visit")]
    distances = (cells[of] - cells[of].groupby(alike).transform("median")).abs()
    sizes = distances.groupby(alike).transform("size")
    if (sizes > 2).sum() < LEAST_VALUES:
        return distances < 0
    # An arm and visit that scatters more than the others is judged by its own scatter, if it has enough values.
    own = distances.groupby(alike).transform("quantile", NEAREST).where(sizes >= LEAST_VALUES, 0)
    sd = np.maximum(own, distances[sizes > 2].quantile(NEAREST) or distances.std()) / NEAREST_SDS
    return (sizes > 2) & (distances > FAR_SDS * sd)


def _unequal_loss(endpoint: Endpoint, comparison: Comparison) -> Iterator[str]:
    design, stage, part = endpoint.design, endpoint.design.primary_stage, comparison.part
    enrolled = {arm: design.subjects_in(arm, part) for arm in (comparison.arm, design.plan.control)}
    lost = {
        arm: {subject for subject in subjects if (subject, stage) not in endpoint.responses.arms[part, arm]}
        for arm, subjects in enrolled.items()
    }
    shares = {arm: len(lost[arm]) / max(len(enrolled[arm]), 1) for arm in lost}
    less, more = sorted(shares, key=shares.__getitem__)
    if shares[more] - shares[less] >= LOSS_GAP and len(lost[more]) >= LEAST_LOST:
        scans = endpoint.scans
        causes = accounting.causes(scans[scans["subject"].isin(lost[more]) & (scans["treatment"] == more)])
        counts = joined(f"{len(lost[arm])} of {len(enrolled[arm])} in {arm}" for arm in (more, less))
        yield (
            f"the arms lost unlike shares of their subjects{f' at {stage}' if stage else ''}, {counts}"
            f"{f'. The causes in {more}, by scan, are {causes}' if causes else ''}. The estimate is biased if the loss "
            "depends on the missing values, as when a treatment hides the DEJ"
        )


def _shortfalls(trial: Trial, comparison: Comparison) -> Iterator[str]:
    stages, effects = trial.design.stages, comparison.effects

    def at(visits: Iterable[int]) -> str:
        names = joined(stages[visit] for visit in visits)
        return f" at {names}" if names else ""

    if lost := [visit for visit in range(len(stages)) if visit not in effects]:
        yield f"there is no estimate{at(lost)}: an arm has no values, or cannot be told from what is adjusted for"
    if untested := [visit for visit in effects if effects[visit].model == NO_TEST]:
        yield f"there is no interval{at(untested)}: there are too few subjects, or no scatter"
    if len(effects) > 1 and (alone := [visit for visit in effects if effects[visit].visits == 1]):
        yield f"too few subjects have two visits to model them together, so each result{at(alone)} stands alone"
    if comparison.without_baseline:
        yield f"there are too few subjects{at(comparison.without_baseline)} to adjust for the baseline"
