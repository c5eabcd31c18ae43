"""Questions about visits: their order, the baseline and the primary one."""

import numpy as np

from skinoct.errors import InputError
from skinoct.stats import suggesting
from skinoct.stats.counting import values_of
from skinoct.stats.drafting.draft import Draft
from skinoct.stats.log import listed
from skinoct.stats.questions import Answer
from skinoct.stats.timing import date_readings, declared_baseline, declared_order, numbers_of

# A visit with no more than this share of the fullest one's subjects may not have been scheduled.
SPARSE = 1 / 3


def settle_visits(draft: Draft) -> None:
    before = draft.plan
    is_asked = _settle_order(draft)
    if len(draft.plan.visits) > 1 and not before.states("baseline"):
        _settle_baseline(draft)
    if draft.plan.baseline not in ("", *draft.plan.visits):
        raise InputError(f"no scan at the baseline, {draft.plan.baseline}, has a value that counts")
    if not before.primary_visit and draft.plan.visits[-1:] != before.visits[-1:]:
        _settle_primary(draft, is_asked)
    if draft.plan.primary_visit not in ("", *draft.plan.follow_ups):
        raise InputError(f"the primary visit must come after the baseline; give one of {listed(draft.plan.follow_ups)}")
    draft.default(primary_visit="")


def _as_logged(draft: Draft) -> list[str]:
    """List the visits in the order of the subject who has most of them."""
    rows, plan = draft.rows, draft.plan
    counts = {person: len(own) for person, own in rows.sets(plan.visit, plan.person).items()}
    logged = sorted(
        zip(rows.keys(plan.person), rows.labels(plan.visit), strict=True), key=lambda row: -counts.get(row[0], 0)
    )
    return list(dict.fromkeys(visit for _, visit in logged if visit))


def _settle_order(draft: Draft) -> bool:
    """Return whether the order had to be asked for."""
    plan, logged = draft.plan, _as_logged(draft)
    visits = [*plan.visits, *(new := [visit for visit in logged if visit not in plan.visits])]
    declared = declared_order(visits)
    if not plan.states("visits") and declared is not None:
        draft.state(visits=declared)
    elif new:
        likely = declared or suggesting.likely_order(visits)
        if plan.baseline in likely and not numbers_of([plan.baseline]) and not plan.visits:
            likely.sort(key=lambda visit: (not suggesting.BEFORE.search(visit), visit != plan.baseline))
        # The visits that were confirmed keep their order.
        confirmed = iter(plan.visits)
        orders = [[next(confirmed) if visit in plan.visits else visit for visit in likely], visits]
        orders += [sorted(dates, key=dates.__getitem__) for dates in date_readings(visits) if len(dates) == len(visits)]
        answers = [Answer(", ".join(order), {"visits": order}) for order in orders]
        if plan.states("visits"):
            answers += [Answer(f"Leave out {listed(new)}", draft.leaving_out(plan.visit, new))]
        draft.ask(
            f"The plan does not have {listed(new)} yet. " * plan.states("visits") + "In what order are the visits?",
            answers,
        )
        return True
    return False


def _settle_baseline(draft: Draft) -> None:
    rows, plan = draft.rows, draft.plan
    if baseline := declared_baseline(plan.visits):
        return draft.state(baseline=baseline)
    answers = [Answer(visit, {"baseline": visit}) for visit in plan.visits[:-1]]
    answers.insert(1, none := Answer("None: every visit is on treatment", {"baseline": ""}))
    likely = [answer for answer in answers if answer.lines["baseline"] == suggesting.likely_baseline(plan.visits)]
    if plan.crossover and len(plan.visits) == 2:
        likely = [none]
    for name in filter(suggesting.START.match, draft.free_columns):
        if rows.is_numeric(name) and not rows.varies(name, (*plan.person, *plan.area)):
            lines = {"baseline": "", "covariates": [*plan.covariates, name]}
            likely.insert(0, Answer(f"None: the baseline is in the column {rows.named(name)}", lines))
    return draft.ask("Which visit is the baseline, before any treatment?", likely + answers)


def _settle_primary(draft: Draft, is_open: bool) -> None:
    """It is the last visit that has the primary endpoint. One that few subjects had is asked about."""
    plan = draft.plan
    rows = draft.rows.only(np.isfinite(values_of(draft.rows, plan, plan.primary_measure)))
    counts = {visit: len(people) for (visit,), people in rows.sets(plan.subject, [plan.visit]).items()}
    had = {visit: counts[visit] for visit in plan.follow_ups if visit in counts}
    scheduled = [visit for visit, count in had.items() if count > SPARSE * max(had.values())]
    if (is_open or scheduled[-1:] != list(had)[-1:]) and len(plan.follow_ups) > 1:
        draft.ask_for("primary_visit", "At which visit is the primary test?", (*scheduled[-1:], *plan.follow_ups[::-1]))
    elif had and (last := list(had)[-1]) != plan.visits[-1]:
        draft.state(primary_visit=last)
