"""The words that raise a question, or put its answers in order. None of them settles anything."""

import math
import re
from collections.abc import Sequence

from skinoct.columns import DESIGN_NAMES
from skinoct.stats.log import Log
from skinoct.stats.spelling import parts
from skinoct.stats.timing import days_of, declared_order, numbers_of


def _starts(words: str) -> re.Pattern[str]:
    """Match a word that starts with any of these. One that ends in a full stop must be the whole word."""
    return re.compile(rf"(?<![^\W\d_])({words.replace('.', r'(?![^\W\d_])').replace(' ', '|')})", re.IGNORECASE)


SUBJECT = _starts("u?subj particip pat volunt proband person animal mouse donor id.")
TIME = _starts("a?visit day week month time date hour session assess occasion stage woche tag zeit semaine jour")
PERIOD = _starts("period phase cycle")
REPEAT = _starts("rep scan mess measur shot take")
PLACE = _starts("site side field zone area region location spot lesion")
CENTRE = _starts("cent clinic hospital country")
PERSONAL = _starts("sex gender geschlecht age. alter. birth")
ALLOTTED = _starts(
    "treat trt tx. product arm. drug interven therap formul cream dos alloc random regimen behandl "
    "placebo vehic sham untreated saline blank active verum"
)
PEOPLE = _starts("group diagnos cohort")
NATURAL = _starts("diagnos disease patient case. healthy clear. lesion non.?lesion uninvolved unaffected gesund")
CONTROL = _starts(
    "placebo v[eé]h[ií] t[eé]moin unbehand kontr sham untreated saline blank "
    "none. no.treat control ctrl healthy normal clear. non un[ia]"
)
BEFORE, START = _starts("screen run.?in enrol"), _starts("base bl. pre. pre.?treat pre.?dose before start vor avant")
AFTER, END = _starts("post after off. washout"), _starts("follow end final eo[ts]. nachher")
SUMMARY = _starts("mean. average median sd. total")
OFF = _starts("none. no. off. wash stop discont untreated")
REJECTING = _starts(
    "exclu ausschl art[ei]fa outlier reject omit discard withdr deviat fail bad. poor. invalid unusable ignore moved"
)
ACCEPTING = _starts(
    "use. includ per.protocol auswert usable keep kept valid ok. accept approv pass qc. quality evaluable good"
)
YES, NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0")
OTHER_YES, OTHER_NO = ("ja", "oui", "si", "\N{CHECK MARK}"), ("nein", "non", "none")


def is_one_of(label: str, words: Sequence[str]) -> bool:
    return "".join(parts(label)) in words


def hints(log: Log, column: str, words: re.Pattern[str]) -> bool:
    """Whether a column's heading or any of its labels has one of the words."""
    return any(map(words.search, [column, *log.levels(column)]))


def ranked(log: Log, names: Sequence[str], *words: re.Pattern[str]) -> list[str]:
    """Put first the columns that have any of the first words, then those with any of the next, and so on."""
    return sorted(names, key=lambda name: [not hints(log, name, own) for own in words])


def subject_columns(log: Log, free: Sequence[str]) -> list[str]:
    """List the columns that could name the person, with the likeliest first. A measurement could not."""
    found = [name for name in free if name not in DESIGN_NAMES and log.levels(name)]
    found = [name for name in found if not (log.is_numeric(name) and "." in "".join(log.levels(name)))]
    return sorted(found, key=lambda name: (not SUBJECT.search(name), -len(log.levels(name))))


def visit_columns(log: Log, splitting: Sequence[str]) -> list[str]:
    """Of the columns that tell rows apart, list those that speak of time, and then those that are numbered."""
    names = sorted(splitting, key=lambda name: (bool(PERIOD.search(name)), len(log.levels(name)), "date" in name))
    timed = [name for name in names if TIME.search(name) or days_of(log.levels(name)) or hints(log, name, START)]
    others = [name for name in names if not any(own.search(name) for own in (REPEAT, PLACE, ALLOTTED, CENTRE))]
    return timed + [name for name in others if declared_order(log.levels(name))]


def controls_first(arms: Sequence[str]) -> list[str]:
    """Order arms by how much they sound like the control. A positive control sounds least like it."""
    return sorted(arms, key=lambda arm: ("positiv" in arm.casefold(), not (CONTROL.search(arm) or arm == "0")))


def rejecting_labels(log: Log, column: str) -> list[str]:
    """List the labels in a column that seem to reject their rows."""
    levels = log.levels(column)
    refusals = [level for level in levels if is_one_of(level, NO + OTHER_NO)]
    if REJECTING.search(column):
        return [level for level in levels if level not in refusals and not ACCEPTING.match(level)]
    marks = [level for level in levels if REJECTING.search(level) or re.search(r"(?i)(not|n't) use", level)]
    if ACCEPTING.search(column):
        only_ticks = all(is_one_of(level, YES + OTHER_YES) for level in levels)
        return [""] if levels and only_ticks and "" in log.labels(column) else [*refusals, *marks]
    return marks


def likely_order(visits: Sequence[str]) -> list[str]:
    """Order visits by their time as far as their names tell it. Any other stays after the one that it follows here.

    Examples
    --------
    >>> likely_order(["Follow-up", "Month 1", "Week 2", "Baseline", "Immediately after", "24 h", "Screening"])
    ['Screening', 'Baseline', 'Immediately after', '24 h', 'Week 2', 'Month 1', 'Follow-up']
    """
    numbers = numbers_of(visits)
    times = days_of(visits) or {visit: own[0] for visit, own in numbers.items()}
    places, last = {}, 0.0
    for visit in visits:
        if visit in times:
            last = max(times[visit], last) if AFTER.search(visit) else times[visit]
        elif BEFORE.search(visit) or END.search(visit):
            last = -math.inf if BEFORE.search(visit) else math.inf
        elif START.search(visit) or visit.casefold().startswith("immediat") or not any(numbers.get(visit, [1])):
            last = 0.0
        places[visit] = last, not START.search(visit) and any(numbers.get(visit, [1]))
    return sorted(visits, key=places.__getitem__)


def likely_baseline(visits: Sequence[str]) -> str:
    """Suggest the visit that is named as a start or else the first, unless its time is later than the first day."""
    visits = [visit for visit in visits if not BEFORE.search(visit)] or visits
    days = days_of(visits)
    starts = [visit for visit in visits if START.search(visit) or days.get(visit) == 0]
    return starts[0] if starts else "" if days.get(visits[0], 0) > 1 else visits[0]
