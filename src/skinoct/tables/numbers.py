"""Numbers as people type them: with a decimal point or comma, and perhaps with their thousands marked."""

import math
import re
from collections.abc import Iterable
from typing import Literal

DecimalMark = Literal[".", ","] | None

SPACED_THOUSANDS = re.compile(
    r"(?<=\d)[ '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}](?=\d{3}\b)"
)
# 1,100 or 1.100: a little over one, or over a thousand.
TWO_READINGS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
DECIMAL = re.compile(r"[+-]?\d*([.,])\d+")


def decimal_mark(cells: Iterable[str]) -> DecimalMark:
    """The one that a table's unambiguous numbers all use, if there is one."""
    marks = {found[1] for cell in cells if (found := DECIMAL.fullmatch(cell)) and not TWO_READINGS.fullmatch(cell)}
    return "." if marks == {"."} else "," if marks == {","} else None


def typed_number(text: str, mark: DecimalMark) -> float:
    """NaN for an empty text. The ValueError says what is wrong with it.

    Examples
    --------
    >>> [typed_number(text, ".") for text in ("4,4", "1,100", "1 100.5", "1.100,5")], typed_number("1,100", ",")
    ([4.4, 1100.0, 1100.5, 1100.5], 1.1)
    """
    text = SPACED_THOUSANDS.sub("", text).replace("\N{MINUS SIGN}", "-")
    if doubtful := TWO_READINGS.fullmatch(text):
        if mark is None and doubtful[1] == ",":
            raise ValueError("could have a decimal comma or a thousands separator; write it with a point, or without")
        if mark not in (None, doubtful[1]):
            text = text.replace(doubtful[1], "")
    elif grouped := GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    try:
        return float(text.replace(",", ".")) if text else math.nan
    except ValueError:
        raise ValueError("is not a number") from None
