"""When two typed labels are one, and when they only look like it."""

import re
from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher

from skinoct.tables.typed import folded

ABBREVIATIONS = {
    **dict.fromkeys(("l", "lt"), "left"),
    **dict.fromkeys(("r", "rt"), "right"),
    **dict.fromkeys(("min", "mins", "minutes"), "minute"),
    **dict.fromkeys(("h", "hr", "hrs", "hours"), "hour"),
    **dict.fromkeys(("d", "days"), "day"),
    **dict.fromkeys(("w", "wk", "wks", "weeks"), "week"),
    **dict.fromkeys(("mo", "months"), "month"),
    **dict.fromkeys(("yr", "years"), "year"),
    "v": "visit",
}
# Words, numbers, and the signs that can be all that tells two labels apart.
PARTS = re.compile(r"[^\W\d_]+|\d+(?:[.,]\d+)?|-(?=\d|\s*$)|[^\w\s.,;:()/-]")
# One slip in a word of five letters, by difflib's ratio.
ALIKE = 0.8
SHORTEST_WORD = 3


def parts(label: str) -> list[str]:
    """
    Examples
    --------
    >>> parts("Wk 04"), parts("Cream 0,05%")
    (['week', '4'], ['cream', '0.05', '%'])
    """
    found = PARTS.findall(folded(label).replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-"))
    return [re.sub(r"^0+(?=\d)", "", ABBREVIATIONS.get(part, part)).replace(",", ".") for part in found]


def spelling_key(label: str) -> str:
    """The same for labels that differ only in case, spacing, leading zeros or a usual abbreviation."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(parts(label))) or label


def usual_spellings(labels: Iterable[str]) -> dict[str, str]:
    """Each label's commonest spelling.

    Examples
    --------
    >>> usual_spellings(["Week 04", "Week 4", "Week 4", "Week 40"])
    {'Week 4': 'Week 4', 'Week 04': 'Week 4', 'Week 40': 'Week 40'}
    """
    usual: dict[str, str] = {}
    return {label: usual.setdefault(spelling_key(label), label) for label, _ in Counter(labels).most_common()}


def likeness(label: str, other: str) -> float:
    return SequenceMatcher(None, spelling_key(label), spelling_key(other)).ratio()


def looks_misspelt(label: str, other: str) -> bool:
    """Numbers, single letters and prefixes tell real labels apart, so they are no slips.

    Examples
    --------
    >>> [looks_misspelt(*pair) for pair in (("Activ", "Active"), ("Cream A", "Cream B"), ("Untreated", "Treated"))]
    [True, False, False]
    """
    first, second = (parts(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", each)) for each in (label, other))
    own = "".join(part for part in first if part not in second), "".join(part for part in second if part not in first)
    short, long = sorted(own, key=len)
    if len(short) < SHORTEST_WORD or not (short + long).isalpha():
        return False
    if (long.endswith(short) and len(long) > len(short) + 1) or (short, long) == ("with", "without"):
        return False
    return long.startswith(short) or SequenceMatcher(None, short, long).ratio() >= ALIKE


def without_side(label: str) -> str:
    """
    Examples
    --------
    >>> without_side("Left forearm"), without_side("cheek (R)"), without_side("Left")
    ('forearm', 'cheek', '')
    """
    return " ".join(re.sub(r"(?i)\(?(?<![^\W_])(left|right|l|r|lt|rt)(?![^\W_])\)?", " ", label).split()).strip(" ,._-")


def natural_key(label: str) -> list[str | int]:
    """Puts 2 before 10."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d{1,18})", label.casefold()))]
