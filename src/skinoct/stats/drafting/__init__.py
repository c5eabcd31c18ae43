"""Drafting a plan from a table. Where the table allows two readings, the draft stops with a question."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from skinoct.errors import InputError
from skinoct.stats.counting import informative
from skinoct.stats.design import Design
from skinoct.stats.drafting import areas, arms, exclusions, model, names, slips, treatment, visits
from skinoct.stats.log import Log
from skinoct.stats.plan import Plan
from skinoct.stats.questions import OpenQuestion, Question

Step = Callable[[Log, Plan], Plan]

# Each step may use all that those before it have drafted. They see only the rows that can count.
STEPS: tuple[Step, ...] = (
    slips.check_values,
    slips.check_subjects,
    visits.draft_column,
    treatment.draft_column,
    slips.check_labels,
    names.match_labels,
    areas.draft_places,
    arms.check_is_no_crossover,
    visits.draft_order,
    arms.draft_arms,
    areas.draft_period,
    arms.check_arms_are_kept,
    arms.draft_control,
    visits.draft_crossover_baseline,
    areas.draft_parts,
    areas.draft_repeat,
)


@dataclass(frozen=True)
class Draft:
    """With no `questions`, the plan is complete and `design` is what it makes of the table.

    Otherwise the plan holds what could be drafted before them. An answer may lead to another question.
    """

    plan: Plan
    questions: tuple[Question, ...] = ()
    design: Design | None = None

    def settled(self) -> Design:
        """The design, or an error that asks the first question."""
        if self.design is None:
            question = self.questions[0]
            raise OpenQuestion(question.problem, question.field, *question.candidates)
        return self.design


def draft(table: pd.DataFrame, plan: Plan) -> Draft:
    """Fill in what `plan` does not state. What is wrong with the table or the plan is returned, and not raised."""
    try:
        log = Log(table)
        plan = names.match_columns(log, plan)
        plan = names.draft_subject(log, plan)
        log = Log(table, plan.rename, exact=plan.subject)
        plan = exclusions.draft_rules(log, plan)
        rows = log.only(informative(log, plan))
        names.check_measures(rows, plan)
        for step in STEPS:
            plan = step(rows, plan)
        design = Design(log, plan)
        design.plan = plan = model.draft_model(design)
    except OpenQuestion as error:
        return Draft(plan, (error.question,))
    except InputError as error:
        return Draft(plan, (Question(str(error)),))
    return Draft(plan, design=design)
