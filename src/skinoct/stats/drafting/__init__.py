"""Completing a plan for a table. What neither the plan nor the log's conventions settle is asked, in one round."""

from collections.abc import Mapping

import pandas as pd

from skinoct.errors import InputError
from skinoct.stats.drafting import arms, labels, roles, stated, visits
from skinoct.stats.drafting.draft import Draft
from skinoct.stats.plan import Plan

# Each step may use all that those before it have settled or suggested.
STEPS = (
    stated.match_columns,
    roles.settle_subject,
    labels.settle_leaving_out,
    stated.check_measures,
    labels.settle_subjects_spelling,
    roles.settle_numbering,
    roles.settle_visit,
    roles.settle_treatment,
    labels.settle_spellings,
    roles.settle_areas,
    roles.settle_other_columns,
    stated.match_labels,
    visits.settle_visits,
    arms.settle_arms,
    arms.settle_crossover,
    arms.settle_control,
    roles.settle_parts,
    roles.settle_repeats,
    arms.settle_model,
    labels.record_labels,
)


def draft_of(table: pd.DataFrame, plan: Plan, answers: Mapping[str, str] | None = None) -> Draft:
    """Complete a plan, with the text of an answer for each question whose suggestion is not wanted.

    What is wrong with the table or the plan is returned as the draft's `problem`, and is not raised.
    """
    draft = Draft(table, plan, answers or {})
    try:
        for step in STEPS:
            step(draft)
    except InputError as error:
        draft.problem = str(error)
    return draft
