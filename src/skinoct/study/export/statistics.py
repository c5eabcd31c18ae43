"""The statistics in an export. They are made again from what may go out, so no stored file is copied."""

import warnings

import pandas as pd

from skinoct.errors import InputError, SkinoctWarning
from skinoct.report.pages.trial import trial_files
from skinoct.stats.coding import Outgoing, coded_trial
from skinoct.stats.drafting import draft_of
from skinoct.stats.methods_text import statistics_paragraph
from skinoct.stats.plan import Plan
from skinoct.stats.trial import Trial
from skinoct.study import layout
from skinoct.study.export.contents import Statistics, Tables
from skinoct.study.export.labels import Disclosure

SHEETS = ("estimates", "differences", "changes", "means")


def exported_statistics(table: pd.DataFrame, plan: Plan, disclosure: Disclosure, tables: Tables) -> Statistics:
    """Follow the confirmed plan on the measurements as they now are. `tables` are the export's."""
    try:
        if (draft := draft_of(table, plan)).questions:
            raise InputError(f"the analysis plan has an open question; answer it first. {draft.questions[0].text}")
        trial = Trial(draft.settled())
        if not disclosure.real_names:
            scans = Outgoing("scan", [tables.names.get(name, "") for name in table["scan"]])
            trial = coded_trial(trial, tables.outgoing | {"scan": scans}, hide_control=disclosure.mask_arms)
    except InputError as error:
        warnings.warn(f"the export has no statistics: {error}", SkinoctWarning, stacklevel=2)
        return Statistics(problem=str(error))
    sheets = {name: trial.tables[name] for name in SHEETS if len(trial.tables[name])}
    files = {f"{layout.STATS}/{name}": content for name, content in trial_files(trial, tables.profiles).items()}
    return Statistics([statistics_paragraph(trial)], sheets, files)
