"""Numbers as people type them: with a decimal point or comma, and perhaps with their thousands marked."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Literal

DecimalMark = Literal[".", ","] | None

SPACED_THOUSANDS = re.compile(
    r"(?<=\d)[ '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}](?=\d{3}\b)"
)
# 1,100 or 1.100: a little over one, or over a thousand.
TWO_READINGS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)?", re.ASCII)
DECIMAL = re.compile(r"[+-]?\d*([.,])\d+")


def decimal_mark(cells: Iterable[str]) -> DecimalMark:
    """The one that a table's unambiguous numbers all use, if there is one."""
    marks = {found[1] for cell in cells if (found := DECIMAL.fullmatch(cell)) and not TWO_READINGS.fullmatch(cell)}
    return "." if marks == {"."} else "," if marks == {","} else None


def as_numbers(texts: Sequence[str]) -> list[float | str] | None:
    """Turn a column's numbers into numbers, if most of its cells are. Codes such as 007 are text, and so stay.

    Examples
    --------
    >>> as_numbers(["4.5", "", "12", "ca. 9"]), as_numbers(["007", "12"])
    ([4.5, '', 12.0, 'ca. 9'], None)
    """
    numbers = {text: float(text) for text in set(texts) if PLAIN.fullmatch(text)}
    is_coded = any(re.match(r"0\d|\d{16}", text) for text in numbers)
    if is_coded or 2 * sum(text in numbers for text in texts) <= sum(map(bool, texts)):
        return None
    return [numbers.get(text, text) for text in texts]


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
