"""The names of the outlines, calipers and scores that a study has declared, and the columns that follow from them."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

from skinoct.columns import Column
from skinoct.errors import InputError
from skinoct.outlines import EVERYTHING_ELSE
from skinoct.tables.numbers import typed_number
from skinoct.tables.typed import folded, plain_name

MOST_NAMES, MOST_CHOICES, LONGEST_NAME, LONGEST_QUESTION = 20, 9, 60, 200
SUMMARIES = {"max": "Greatest", "mean": "Mean"}


@dataclass(frozen=True)
class Score:
    """A question that is asked of each scan. Without `choices`, its answer is a number from `lowest` to `highest`."""

    name: str
    question: str = ""
    choices: tuple[str, ...] = ()
    lowest: float | None = None
    highest: float | None = None

    @property
    def column(self) -> Column:
        meaning = f"The reviewer's answer to: {self.question or self.name}"
        return Column(f"score_{plain_name(self.name)}", self.name, meaning, digits=None if self.choices else 2)

    def answer(self, given: str | float) -> str | float:
        """The answer as it is kept: one of the choices, or a number. Any other is refused."""
        if self.choices:
            if found := [choice for choice in self.choices if folded(choice) == folded(str(given))]:
                return found[0]
            raise InputError(f"the answer to {self.name!r} must be one of {', '.join(self.choices)}")
        number = math.nan
        with suppress(ValueError):
            number = typed_number(str(given), None)
        low, high = (
            -math.inf if self.lowest is None else self.lowest,
            math.inf if self.highest is None else self.highest,
        )
        if not (math.isfinite(number) and low <= number <= high):
            limits = (f" {word} {end:g}" for word, end in (("from", low), ("up to", high)) if math.isfinite(end))
            raise InputError(f"the answer to {self.name!r} must be a number{''.join(limits)}")
        return number


@dataclass(frozen=True)
class Marks:
    """What reviewers may draw and must answer in a study, each in the order in which it was declared."""

    outlines: tuple[str, ...] = ()
    calipers: tuple[str, ...] = ()
    scores: tuple[Score, ...] = ()

    def score(self, name: str) -> Score:
        names = tuple(score.name for score in self.scores)
        return self.scores[names.index(declared(name, names, "score"))]

    def columns(self, with_pixels: bool = False) -> dict[str, Column]:
        """The columns that the calipers and the scores add to a scan's row."""
        units = {"um": "µm", "px": "pixels"} if with_pixels else {"um": "µm"}
        found = [
            Column(
                caliper_column(name, summary, suffix),
                f"{name[0].upper()}{name[1:]}, {word.lower()}",
                f"{word} length of the scan's calipers called {name}",
                unit,
                digits=1,
            )
            for name in self.calipers
            for summary, word in SUMMARIES.items()
            for suffix, unit in units.items()
        ]
        return {column.name: column for column in (*found, *(score.column for score in self.scores))}

    def checked(self) -> Marks:
        """The same with tidy spaces. Names that would be confused in a table are refused."""
        scores = tuple(map(_checked_score, self.scores))
        _checked_names(tuple(score.name for score in scores), "scores")
        outlines = _checked_names(self.outlines, "outlines")
        if plain_name(EVERYTHING_ELSE) in map(plain_name, outlines):
            raise InputError(f"{EVERYTHING_ELSE!r} is measured by itself, so give the outline another name")
        return Marks(outlines, _checked_names(self.calipers, "calipers"), scores)


def caliper_column(name: str, summary: str, suffix: str) -> str:
    """
    Examples
    --------
    >>> caliper_column("Tumour depth", "max", "um")
    'caliper_tumour_depth_max_um'
    """
    return f"caliper_{plain_name(name)}_{summary}_{suffix}"


def declared(name: str, names: tuple[str, ...], kind: str) -> str:
    """The study's own spelling of a name, which must be one that it has declared."""
    if found := [known for known in names if plain_name(known) == plain_name(name)]:
        return found[0]
    raise InputError(f"the study has no {kind} called {name!r}; press Names… on the Review screen to add it")


def _checked_names(given: tuple[str, ...], kind: str) -> tuple[str, ...]:
    names = tuple(" ".join(name.split()) for name in given)
    if len(names) > MOST_NAMES:
        raise InputError(f"a study can have up to {MOST_NAMES} {kind}")
    seen: dict[str, str] = {}
    for name in names:
        if not plain_name(name) or len(name) > LONGEST_NAME:
            raise InputError(f"each of the {kind} needs a name with a letter or a digit, of up to {LONGEST_NAME} signs")
        if plain_name(name) in seen:
            raise InputError(f"the {kind} {seen[plain_name(name)]!r} and {name!r} are too alike; rename one")
        seen[plain_name(name)] = name
    return names


def _checked_score(score: Score) -> Score:
    name, choices = " ".join(score.name.split()), tuple(" ".join(choice.split()) for choice in score.choices)
    question, limits = " ".join(score.question.split()) or name, {score.lowest, score.highest} - {None}
    if len(question) > LONGEST_QUESTION or any(len(choice) > LONGEST_NAME for choice in choices):
        raise InputError(f"a question can have up to {LONGEST_QUESTION} signs, and a choice up to {LONGEST_NAME}")
    if choices and (
        limits or not all(choices) or not 2 <= len(set(map(folded, choices))) == len(choices) <= MOST_CHOICES
    ):
        raise InputError(f"the score {name!r} needs 2 to {MOST_CHOICES} different choices, or none for a number")
    is_empty = score.lowest is not None and score.highest is not None and score.lowest >= score.highest
    if is_empty or not all(math.isfinite(limit or 0) for limit in limits):
        raise InputError(f"the score {name!r} needs its lowest number under its highest")
    return replace(score, name=name, question=question, choices=choices)
