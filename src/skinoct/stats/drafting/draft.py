"""A plan while it is being completed, with the questions that have come up."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain

import pandas as pd

from skinoct.errors import InputError
from skinoct.stats.counting import informative
from skinoct.stats.design import Design
from skinoct.stats.log import Log
from skinoct.stats.plan import Plan
from skinoct.stats.questions import Answer, OpenQuestions, Question

ONE_COLUMN = ("subject", "numbered_within", "visit", "treatment", "by", "group", "repeat", "period", "reason")
SEVERAL_COLUMNS = ("area", "strata", "covariates")


class Draft:
    """`plan` holds the chosen answer to each of the `questions`. `problem` is what only a correction can mend."""

    def __init__(self, table: pd.DataFrame, plan: Plan, answers: Mapping[str, str]) -> None:
        self.table, self.plan, self.answers = table, plan, answers
        self.questions: list[Question] = []
        self.problem = ""

    @cached_property
    def log(self) -> Log:
        return Log(self.table, self.plan.rename, exact=self.plan.subject)

    @cached_property
    def rows(self) -> Log:
        """These are the rows that have a value and are not left out. No other row raises a question."""
        return self.log.only(informative(self.log, self.plan))

    def state(self, **lines: object) -> None:
        self.plan = self.plan.updated(**lines)
        if lines.keys() & {"subject", "numbered_within", "measures", "rename", "leave_out"}:
            self.read_again()

    def read_again(self) -> None:
        for name in ("log", "rows"):
            self.__dict__.pop(name, None)

    def default(self, **lines: object) -> None:
        """State those of these lines that are still open."""
        self.state(**{name: value for name, value in lines.items() if not self.plan.states(name)})

    def ask(self, text: str, answers: Sequence[Answer]) -> None:
        """Note a question, and go on as if it had its first answer, unless the user has chosen another."""
        distinct = {answer.text: answer for answer in answers}
        chosen = distinct.get(self.answers.get(text, ""), answers[0])
        self.questions.append(Question(text, tuple(distinct.values()), chosen))
        self.state(**chosen.lines)

    def ask_for(self, line: str, text: str, values: Iterable[str], none: str = "") -> None:
        """Ask for a line that names one column or one label. `none` is what an empty value means."""
        named = self.log.named if line in ONE_COLUMN else str
        self.ask(text, [Answer(named(value) if value else none, {line: value}) for value in values])

    def leaving_out(self, column: str, labels: Sequence[str], whole_subject: bool = False) -> dict[str, object]:
        """Return the line that leaves out these labels, as well as those of the column that are left out already."""
        earlier = [rule.values or () for rule in self.plan.leave_out if rule.key == (column, whole_subject)]
        return {
            "leave_out": [{"column": column, "values": [*chain(*earlier), *labels], "whole_subject": whole_subject}]
        }

    @property
    def free_columns(self) -> list[str]:
        """These are the typed columns that have no part in the plan yet."""
        plan = self.plan
        taken = {getattr(plan, line) for line in ONE_COLUMN} | {*plan.area, "file"}
        taken |= {rule.column for rule in plan.leave_out}
        taken |= {self.log.column(name) for name in (*plan.measures, *plan.correlate)}
        return [name for name in self.log.typed_columns if name not in taken]

    @property
    def categories(self) -> list[str]:
        """These are the free columns whose labels recur."""
        rows = self.rows
        return [name for name in self.free_columns if 2 <= len(set(rows.labels(name)) - {""}) <= len(rows) // 2]

    def settled(self, accept: bool = False) -> Design:
        """Return the design, or raise the open questions unless their suggestions are accepted."""
        if self.questions and (self.problem or not accept):
            raise OpenQuestions(self.questions, self.problem)
        if self.problem:
            raise InputError(self.problem)
        return Design(self.log, self.plan)
