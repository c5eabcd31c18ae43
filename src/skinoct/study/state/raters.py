"""Independent readings. Each rater's edits, and the choice of the final reading, are kept under their own keys."""

import re
from collections.abc import Callable

from skinoct.files import digest
from skinoct.study.state.edits import Review
from skinoct.study.state.records import State
from skinoct.tables.typed import folded

# In a table of readings, the model's name, and what follows the names of those who did the ordinary review.
AUTOMATIC, FIRST = "automatic", " (first reading)"


def reading_key(scan_key: str, rater: str) -> str:
    """No rater means the ordinary review."""
    return f"{scan_key}@{digest(folded(rater))}" if rater else scan_key


def choice_key(scan_key: str) -> str:
    return f"{scan_key}#final"


def scan_key_of(key: str) -> str:
    return re.split("[@#]", key)[0]


def is_a_raters(key: str) -> bool:
    return "@" in key


def rater_of(review: Review) -> str:
    """A rater's reading starts with the edit that gave them the scan. Empty for the ordinary review."""
    return review.history[0].who if is_a_raters(review.key) and review.history else ""


def final_review(scan_key: str, review_of: Callable[[str], Review]) -> Review:
    """The one that the tables use: the ordinary review, unless a rater's reading was chosen."""
    choices = review_of(choice_key(scan_key)).history
    rater = choices[-1].rater if choices else ""
    return review_of(reading_key(scan_key, rater or ""))


def label(review: Review, names: Callable[[str], str] = str) -> str:
    """Whose reading it is, with each person under their `names`."""
    if rater := rater_of(review):
        return names(rater)
    return ", ".join(dict.fromkeys(names(edit.who) for edit in review.done)) + FIRST if review.done else AUTOMATIC


def reviews_by_scan(state: State) -> dict[str, list[Review]]:
    """Each scan's ordinary review and then its raters', by the key of its edits."""
    by_key = {scan.edits: [state.review_of(scan.edits)] for scan in state.scans.values() if scan.edits}
    for key in sorted(filter(is_a_raters, state.reviews)):
        by_key.get(scan_key_of(key), []).append(state.reviews[key])
    return by_key


def stamp(state: State, with_readings: bool = False) -> str:
    """The study's counter of changes, with its count of the edits that reach the tables, or of all edits."""
    if with_readings:
        return f"{state.changes}-{state.edit_count}-all"
    keys = set(map(scan_key_of, state.reviews))
    final = [final_review(key, state.review_of).revision for key in keys]
    choices = sum(state.review_of(choice_key(key)).revision for key in keys)
    return f"{state.changes}-{choices}-{sum(final)}"
