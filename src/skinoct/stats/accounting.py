"""Who and what was counted, and why the rest were not."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import pandas as pd

from skinoct import columns
from skinoct.stats.comparison import Comparison
from skinoct.stats.counting import CAUSES, COUNTED, left_out
from skinoct.stats.endpoint import Endpoint
from skinoct.stats.log import MISSED
from skinoct.stats.plain import in_visit_order


def causes(scans: pd.DataFrame) -> str:
    """Say why these scans do not count, with the number for each cause."""
    counts = scans["outcome"][scans["outcome"] != COUNTED].value_counts()
    return ", ".join(f"{CAUSES[str(outcome)]} ({count})" for outcome, count in counts.items())


def by_arm_and_visit(endpoint: Endpoint) -> pd.DataFrame:
    """The scans by their outcome. `missing` is the arm's areas that have no scan at the visit."""
    plan, scans = endpoint.design.plan, endpoint.scans
    counts: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    expected, seen, visits_in = defaultdict(set), defaultdict(set), defaultdict(set)
    for row in scans[["group", "treatment", "period", "visit", "subject", "area", "outcome"]].to_numpy().tolist():
        group, arm, period, visit, subject, area, outcome = row
        expected[group, arm, period].add((subject, area))
        visits_in[period].add(visit)
        if outcome != MISSED:
            counts[group, arm, visit][outcome] += 1
            seen[group, arm, period, visit].add((subject, area))
    missing: Counter[tuple[str, str, str]] = Counter()
    for (group, arm, period), areas in expected.items():
        for visit in visits_in[period] if arm or not plan.arms else ():
            if visit in plan.visits or not plan.visit:
                missing[group, arm, visit] += len(areas - seen[group, arm, period, visit])
    outcomes = sorted({COUNTED, "excluded", *scans["outcome"]} - {MISSED})
    table = pd.DataFrame(
        [
            [*key, counts[key].total(), *(counts[key][name] for name in outcomes), missing[key]]
            for key in {*counts, *missing}
        ],
        columns=["group", "treatment", "visit", "scans", *outcomes, "missing"],
    )
    return in_visit_order(table.sort_values("visit"), plan.visits, ["group", "treatment"])


def scans_left_out(endpoint: Endpoint) -> pd.DataFrame:
    """`reason` is in the words of the log, the reviewer or the model."""
    log, plan = endpoint.design.log, endpoint.design.plan
    is_from_the_lines = log.has_statuses and endpoint.column in columns.OWN
    given = zip(left_out(log, plan)[1], log.labels("reason" if is_from_the_lines else ""), strict=True)
    scans = endpoint.scans.assign(reason=[logged or measured for logged, measured in given])
    scans = scans[scans["outcome"] != COUNTED]
    scans = scans.assign(cause=scans["outcome"].map(CAUSES), scan=scans["scan"].mask(scans["outcome"] == MISSED, ""))
    table = scans[["subject", "treatment", "visit", "scan", "cause", "reason"]].sort_values("scan")
    return in_visit_order(table, plan.visits, ["subject"])


def subjects_counted(endpoint: Endpoint, comparisons: Sequence[Comparison]) -> pd.DataFrame:
    """A row for each subject, with the number of follow-up visits in the main analysis, or why there is none."""
    design, cells = endpoint.design, endpoint.cells
    used: dict[str, set[int]] = defaultdict(set)
    for comparison in comparisons:
        for subject, values in zip(comparison.values.index, comparison.values.notna().to_numpy(), strict=True):
            used[subject] |= {stage for stage in comparison.effects if values[stage]}
    responses = [key for own in endpoint.responses.arms.values() for key in own]
    if not design.compared_arms:
        for subject, stage in responses:
            used[subject].add(design.stages.index(stage))

    with_value, followed = set(cells["subject"]), set(cells["subject"][cells["follow_up"]])
    responding = {subject for subject, _ in responses}
    unknown = set(
        cells["subject"][pd.DataFrame(endpoint.covariates, cells.index).isna().any(axis=1) & cells["follow_up"]]
    )
    arms, causes = defaultdict(set), defaultdict(set)
    for subject, arm, outcome in endpoint.scans[["subject", "treatment", "outcome"]].to_numpy().tolist():
        arms[subject].add(arm)
        causes[subject].add(CAUSES.get(outcome, ""))

    def why_not(subject: str) -> str:
        if subject not in with_value:
            return "; ".join(sorted(causes[subject]))
        if subject not in followed:
            return "no follow-up that counts"
        if subject not in responding:
            return "no baseline that counts"
        return "a covariate is missing" if subject in unknown else "nothing to compare with"

    return pd.DataFrame(
        {
            "subject": subject,
            "treatment": " and ".join(sorted(arms[subject] - {""})),
            "visits": len(used[subject]),
            "why_not": "" if used[subject] else why_not(subject),
        }
        for subject in sorted(arms)
        if subject
    )
