"""Independent readings. Each rater's edits, and the choice of the final reading, have their own keys in the log."""

import re
from collections.abc import Callable

from skinoct.files import digest
from skinoct.study.results.review import Review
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
    """A rater's log starts with the edit that gave them the scan. Empty for the ordinary review."""
    return review.history[0].who if is_a_raters(review.scan) and review.history else ""


def final_review(scan_key: str, review_of: Callable[[str], Review]) -> Review:
    """The one that the tables use: the ordinary review, unless a rater's reading was chosen."""
    choices = review_of(choice_key(scan_key)).history
    return review_of(reading_key(scan_key, choices[-1].details["rater"] if choices else ""))


def label(review: Review, names: Callable[[str], str] = str) -> str:
    """Whose reading it is, with each person under their `names`."""
    if rater := rater_of(review):
        return names(rater)
    return ", ".join(dict.fromkeys(names(edit.who) for edit in review.done)) + FIRST if review.done else AUTOMATIC
