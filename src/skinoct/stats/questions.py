"""What a log leaves open, as data for a form and as a message for the command line."""

from dataclasses import dataclass
from typing import Any

from skinoct.errors import InputError
from skinoct.stats.plan_options import as_typed, options_of

MOST_CANDIDATES_NAMED = 6


@dataclass(frozen=True)
class Question:
    """`plan.updated(**{field: candidate})` settles it. Candidates are plain data, the likeliest first.

    Where there is none, the log itself has to be corrected, and `problem` says how.
    """

    problem: str
    field: str = ""
    candidates: tuple[Any, ...] = ()

    def __str__(self) -> str:
        options = [as_typed(options_of(self.field, each)) for each in self.candidates[:MOST_CANDIDATES_NAMED]]
        return f"{self.problem}. Give {' or '.join(options)} (in a plan: {self.field})" if options else self.problem


class OpenQuestion(InputError):
    """The log allows more than one reading."""

    def __init__(self, problem: str, field: str = "", *candidates: object) -> None:
        self.question = Question(problem, field, candidates)
        super().__init__(str(self.question))
