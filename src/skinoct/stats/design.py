"""A trial's design: each row's subject, area, arm and visit, as a complete plan reads them. No word list has a say."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from skinoct.stats.counting import informative, left_out
from skinoct.stats.inference import mostly_shared
from skinoct.stats.log import Log
from skinoct.stats.periods import Period, find_periods, stages_of
from skinoct.stats.plan import Plan
from skinoct.stats.spelling import natural_key, usual_spellings, without_side


def named_arms(log: Log, plan: Plan) -> list[str]:
    """The arm that each row names itself, or a blank."""
    return [
        label if label in plan.arms and visit not in plan.off_visits else ""
        for label, visit in log.keys([plan.treatment, plan.visit])
    ]


def periods_of(log: Log, plan: Plan) -> list[Period]:
    """Find the periods of a crossover that has no column for them."""
    arms: dict[str, dict[Hashable, str]] = {visit: {} for visit in plan.visits}
    areas = log.keys([*plan.person, *plan.places])
    for visit, area, arm in zip(log.labels(plan.visit), areas, named_arms(log, plan), strict=True):
        arms.get(visit, {})[area] = arm
    return find_periods(arms, plan.baseline)


def by_subject(log: Log, plan: Plan, column: str) -> list[str]:
    """A column's labels. One that is given only once for a subject, as in a merged cell, holds for all their rows."""
    known = {person: min(labels) for person, labels in log.sets(column, plan.person).items() if len(labels) == 1}
    return [
        label or known.get(person, "") for label, person in zip(log.labels(column), log.keys(plan.person), strict=True)
    ]


def sites_of(labels: Sequence[str]) -> list[str]:
    """The left forearm and the right are one site."""
    bare = {label: without_side(label) for label in set(labels)}
    usual = usual_spellings(bare[label] for label in labels)
    return [usual[bare[label]] for label in labels]


class Design:
    """What a plan makes of a table, before anything is fitted.

    Attributes
    ----------
    rows : pandas.DataFrame
        For each row of the table: `scan`, `subject`, `site`, `side`, `area`, `group`, `treatment` (its arm, if it has
        one), `period` and `visit`; `part`, the level of the plan's `by`; and `stage`, the visit as it is compared,
        which is blank unless it is a follow-up.
    kept, informative : numpy.ndarray
        The rows that are not left out, which alone shape the model, and those of them that have any endpoint.
    stages : list of str
        The visits that are compared, in order. In a crossover each stands for one visit of every period.
    baselines : dict
        For each period, the period and the visit that its changes are from. Without periods the only one is "".
    """

    def __init__(self, log: Log, plan: Plan) -> None:
        self.log, self.plan = log, plan
        self.informative = informative(log, plan)
        self.kept = np.array([not cause for cause in left_out(log, plan)[0]], bool)
        self.kept &= np.array(log.labels(plan.subject), object) != ""
        visits = log.labels(plan.visit)
        self.periods = periods_of(log.only(self.kept), plan) if plan.crossover and not plan.period else []
        stages = stages_of(self.periods) if self.periods else {visit: visit for visit in plan.follow_ups}
        numbers = {
            visit: str(at)
            for at, each in enumerate(self.periods, 1)
            for visit in (each.baseline, *each.visits)
            if visit
        }
        periods = [numbers.get(visit, "") for visit in visits] if self.periods else log.labels(plan.period)
        self.stages = list(dict.fromkeys(stages.values())) or ([] if plan.visit else [""])
        self.primary_stage = stages.get(plan.primary_visit) or "".join(self.stages[-1:])
        self.baselines = self._baselines(periods)
        labels = {
            "scan": log.row_names(),
            "subject": [" ".join(person) for person in log.keys(plan.person)],
            "site": by_subject(log, plan, "site"),
            "side": log.labels("side"),
            "area": [" ".join(filter(None, area)) for area in log.keys(plan.places)],
            "group": by_subject(log, plan, plan.group),
            "treatment": self._arms(periods),
            "period": periods,
            "visit": visits,
            "part": self._parts(),
            "stage": [stages.get(visit, "") for visit in visits],
        }
        follow_up = np.array([visit in stages or not plan.visit for visit in visits], bool)
        self.rows = pd.DataFrame(np.array(list(labels.values()), object).T, columns=list(labels), dtype=object)
        self.rows["follow_up"] = follow_up

    def _arms(self, periods: Sequence[str]) -> list[str]:
        """An area stays in the first arm that the log gives it, or in a crossover the first of each period."""
        log, plan = self.log, self.plan
        named = named_arms(log, plan)
        if plan.treatment in plan.area:
            return named
        areas = list(zip(log.keys([*plan.person, *plan.places]), periods, strict=True))
        order = {visit: position for position, visit in enumerate(plan.visits)}
        positions = [order.get(visit, len(order)) for visit in log.labels(plan.visit)]
        first: dict[Hashable, str] = {}
        for row in sorted(range(len(log)), key=lambda row: (not self.kept[row], positions[row])):
            if named[row]:
                first.setdefault(areas[row], named[row])
        return [first.get(area, "") for area in areas]

    def _parts(self) -> list[str]:
        """Without `by` there is one part, which has the site's name if the trial has only one."""
        labels = by_subject(self.log, self.plan, self.plan.by or "site")
        if self.plan.by:
            return sites_of(labels) if self.plan.by == "site" else labels
        sites = {site for site, used in zip(sites_of(labels), self.informative, strict=True) if used} - {""}
        return [min(sites) if len(sites) == 1 else ""] * len(labels)

    def _baselines(self, periods: Sequence[str]) -> dict[str, tuple[str, str]]:
        """A period with no baseline of its own shares the first."""
        if self.periods:
            own = {str(number): each.baseline for number, each in enumerate(self.periods, 1) if each.baseline}
        else:
            visits = self.log.labels(self.plan.visit)
            own = {period: visit for period, visit in zip(periods, visits, strict=True) if visit == self.plan.baseline}
        if not self.plan.baseline or not own:
            return {}
        first = min(own, key=natural_key)
        return {period: (period, own[period]) if period in own else (first, own[first]) for period in set(periods)}

    def subjects_in(self, arm: str, part: str | None = None) -> set[str]:
        """Name those whom the log puts in an arm, in one part or in all, whether or not they have a value."""
        rows = self.rows[self.kept & (self.rows["treatment"] == arm)]
        return set(rows["subject"] if part is None else rows["subject"][rows["part"] == part])

    @property
    def subject_count(self) -> int:
        return self.rows["subject"][self.informative].nunique()

    @cached_property
    def compared_arms(self) -> list[str]:
        """These are compared with the control. Healthy skin that is scanned only at baseline is compared with none."""
        followed = set(self.rows["treatment"][self.kept & self.rows["follow_up"]]) - {""} or set(self.plan.arms)
        return [arm for arm in self.plan.arms if arm != self.plan.control and {arm, self.plan.control} <= followed]

    def is_paired(self, arm: str, part: str | None = None) -> bool:
        """Whether an arm is compared with the control within subjects."""
        return mostly_shared(self.subjects_in(arm, part), self.subjects_in(self.plan.control, part))

    @property
    def kind(self) -> str:
        if not self.compared_arms:
            return "single-arm"
        if self.plan.crossover:
            return "crossover"
        if len(self.plan.visits) < 2:
            return "cross-sectional"
        if not any(map(self.is_paired, self.compared_arms)):
            return "parallel"
        return "split-body" if len(self.plan.arms) == 2 else "multi-field"

    @property
    def table(self) -> pd.DataFrame:
        """The number of subjects with a value, with a row for each arm and a column for each visit."""
        rows, plan = self.rows[self.informative], self.plan
        visits = rows["period"] + ": " + rows["visit"] if plan.period else rows["visit"]
        keys = [rows["part"], rows["treatment"]] if plan.by else [rows["treatment"]]
        counts = rows.groupby([*keys, visits.rename("visit")], sort=False)["subject"].nunique().unstack(fill_value=0)
        order = sorted(
            set(zip(rows["period"], rows["visit"], visits, strict=True)),
            key=lambda each: (natural_key(each[0] if plan.period else ""), (*plan.visits, "").index(each[1])),
        )
        counts = counts[list(dict.fromkeys(name for _, _, name in order))].sort_index()
        unnamed = "no arm" if plan.arms else "all"
        counts = counts.rename(index={"": unnamed}, columns={"": "subjects"}).rename_axis(columns=None)
        return counts.rename_axis([self.log.named(plan.by), "arm"] if plan.by else ["arm"])
