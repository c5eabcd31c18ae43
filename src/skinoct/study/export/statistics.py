"""The statistics in an export. They are made again from what may go out, so no stored file is copied."""

import warnings
from collections.abc import Mapping
from functools import partial

from skinoct import columns
from skinoct.errors import InputError, SkinoctWarning
from skinoct.report.pages.trial import trial_files
from skinoct.stats.coding import Coder, coded_trial
from skinoct.stats.log import with_missed
from skinoct.stats.methods_text import statistics_paragraph
from skinoct.stats.trial import Trial, analyse
from skinoct.study import layout
from skinoct.study.export.contents import ARMS, Disclosure, Statistics, Tables
from skinoct.study.results.analyses import remembered_plan
from skinoct.study.results.folder import Results
from skinoct.study.state.codes import Key

SHEETS = ("estimates", "differences", "changes", "means")


def exported_statistics(results: Results, disclosure: Disclosure, key: Key, tables: Tables) -> Statistics:
    """The last run's plan, followed on the measurements as they now are. `tables` are the export's."""
    try:
        plan = remembered_plan(results.folder / layout.STATS)
        trial = analyse(with_missed(results.table, results.missed), plan)
        if disclosure.mask_arms or not disclosure.real_names:
            trial = _coded(trial, disclosure, key, tables.names)
    except InputError as error:
        warnings.warn(f"the export has no statistics: {error}", SkinoctWarning, stacklevel=2)
        return Statistics(problem=str(error))
    sheets = {name: trial.tables[name] for name in SHEETS if len(trial.tables[name])}
    files = {f"{layout.STATS}/{name}": content for name, content in trial_files(trial, tables.profiles).items()}
    return Statistics([statistics_paragraph(trial)], sheets, files)


def _coded(trial: Trial, disclosure: Disclosure, key: Key, scans: Mapping[str, str]) -> Trial:
    """Give the trial the codes that the export's tables have."""
    plan = trial.plan
    allowed = [name for name in trial.design.log.names if name in columns.DESIGN_NAMES or disclosure.allows(name)]
    coders: dict[str, Coder] = {"scan": lambda _: {name.strip(): code for name, code in scans.items()}}
    if disclosure.mask_arms:
        coders |= {name: partial(key.for_names, name) for name in ARMS}
    if plan.treatment and (disclosure.mask_arms or plan.treatment not in allowed):
        coders.setdefault(plan.treatment, partial(key.for_names, "treatment"))
    if not disclosure.allows(plan.subject):
        coders[plan.subject] = partial(key.for_names, "subject")
    if not disclosure.allows("subject"):
        coders["subject"] = partial(key.for_names, "subject")
    return coded_trial(trial, coders, allowed, hide_control=disclosure.mask_arms)
