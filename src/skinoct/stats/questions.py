"""What a log leaves open, as data for a form and as a message for the command line."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from skinoct.errors import InputError
from skinoct.stats.plan_options import as_typed, options_of

MOST_ANSWERS_NAMED = 7


@dataclass(frozen=True)
class Answer:
    """One way to settle a question. `lines` are the lines of the plan that it states, as plain data."""

    text: str
    lines: dict[str, Any]

    def __str__(self) -> str:
        options = [word for line, value in self.lines.items() for word in options_of(line, value)]
        return f"{self.text} ({as_typed(options)})"


@dataclass(frozen=True)
class Question:
    """The first of the `answers` is the suggestion. `chosen` is the one that the rest of the draft assumes."""

    text: str
    answers: tuple[Answer, ...]
    chosen: Answer

    def __str__(self) -> str:
        others = [f"     or {answer}" for answer in self.answers[1:MOST_ANSWERS_NAMED]]
        return "\n".join([self.text, f"     Suggested: {self.answers[0]}", *others])


class OpenQuestions(InputError):
    """The log allows more than one reading. `problem` is what would still be wrong after the suggested answers."""

    def __init__(self, questions: Sequence[Question], problem: str = "") -> None:
        self.questions = tuple(questions)
        self.summary = (
            f"even with the suggested answers, {problem}"
            if problem
            else "nothing is analysed until these questions are answered; give the options that are right, and add "
            "--accept (in Python, accept=True) to take the suggestions for the rest"
        )
        self.listing = "\n".join(f"{number:>3}. {question}" for number, question in enumerate(questions, 1))
        super().__init__(f"{self.summary}\n{self.listing}")
