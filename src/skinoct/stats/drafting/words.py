"""Words that suggest what a column or a label is for. What they suggest is asked about, or shown back in the plan."""

import re
from collections.abc import Collection
from itertools import pairwise

from skinoct.stats.spelling import parts

SUBJECT_HEADINGS = ("subject", "subj", "participant", "patient", "volunteer")
VISIT_HEADINGS = ("visit", "week", "day", "month", "session", "period")
TIME_HEADINGS = (*VISIT_HEADINGS, "time", "date", "hour", "timepoint", "occasion", "phase", "stage")
PERIOD_HEADINGS = ("period", "phase", "cycle")
TREATMENT_HEADINGS = (
    *("treatment", "trt", "tx", "product", "arm", "drug", "intervention", "condition", "therapy", "formulation"),
    *("cream", "dose", "allocation", "regimen", "diagnosis"),
)
CENTRES = ("centre", "center")
REASON_HEADINGS = ("reason", "notes", "note", "comment", "comments", "remarks")
USE_COLUMNS, EXCLUDE_COLUMNS = ("use", "include", "included"), ("exclude", "excluded")
ACCEPTING_HEADINGS = (
    *USE_COLUMNS,
    *("usable", "keep", "valid", "ok", "accept", "accepted", "approved", "qc", "quality", "evaluable", "protocol"),
)
REJECTING_HEADINGS = (*EXCLUDE_COLUMNS, "exclusion", "reject", "rejected", "omit", "discard", "withdrawn", "deviation")
YES = ("yes", "y", "true", "1", "x", "ok", "pass", "ja", "oui", "si", "\N{CHECK MARK}")
NO = ("no", "n", "false", "0", "nein", "non", "none")
REJECTION = re.compile(
    r"\b(reject|exclude|discard|withdr[ae]w|fail(ed)?$|bad$|poor$|invalid|unusable|"
    r"(do not|don't|not) use|ignore|moved)",
    re.IGNORECASE,
)

BASELINES = ("baseline", "base", "bl", "pre", "before", "pretreatment", "predose", "beforetreatment")
AFTER_TREATMENT = ("post", "after", "followup", "off", "washout")
BEFORE_BASELINE = ("screening", "screen", "runin", "enrolment", "enrollment")
NO_TREATMENT = (
    *("none", "nil", "no", "nothing", "notreatment", "untreated", "washout", "off", "offtreatment", "stopped"),
    *("discontinued", "followup", "post", "posttreatment", *BASELINES, *BEFORE_BASELINE),
)
# Skin that nobody was allotted to.
NATURAL_CONTROLS = ("healthy", "normal", "clear", "nonlesional", "uninvolved", "unaffected")
# Where two arms both have such a name, the earlier here is the control.
CONTROLS = ("untreated", "notreatment", "none", "placebo", "vehicle", "sham", "control", "ctrl", *NATURAL_CONTROLS)


def is_one_of(label: str, words: Collection[str]) -> bool:
    return "".join(parts(label)) in words


def mentions(label: str, words: Collection[str]) -> bool:
    """
    Examples
    --------
    >>> mentions("Vehicle cream", CONTROLS), mentions("non-lesional skin", CONTROLS), mentions("abnormal", CONTROLS)
    (True, True, False)
    """
    found = parts(label)
    return any(word in words for word in (*found, *map("".join, pairwise(found))))
