"""The analysis plan: all that decides a trial's figures, besides the table itself."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from skinoct.errors import InputError
from skinoct.tables.typed import plain_name

FORMAT, FORMAT_VERSION = "skinoct-plan", 2
DEPENDENT_LINES = {
    "visit": ("visits", "baseline", "primary_visit", "off_visits"),
    "treatment": ("arms", "control", "primary_arm", "off_treatment", "off_visits", "adjust_for_baseline", "strata"),
}
Status = Literal["ok", "flagged", "not_measurable"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class LeaveOut(_Record):
    """Rows are left out where `column` holds one of `values` or, if that is None, anything at all."""

    column: str
    values: tuple[str, ...] | None = None
    whole_subject: bool = False

    @property
    def key(self) -> tuple[str, bool]:
        """A plan has one rule for each."""
        return plain_name(self.column), self.whole_subject


class Rename(_Record):
    """In `column`, the label `typed` is read as `meant`."""

    column: str
    typed: str
    meant: str


def _line(default: object, meaning: str) -> Any:
    return Field(default=default, description=meaning)


class Plan(_Record):
    """How a trial is analysed. What is not stated follows the log's conventions, or is asked about.

    An empty text or list states "none". Each is a line of `plan.toml` and an option of `skinoct stats`.

    Parameters
    ----------
    measures, labels, log_scale : optional
        The endpoints' columns, what to call them in figures, and those that are analysed as ratios.
    outlines : list of str, optional
        The outline that the endpoints are measured in. With two, an endpoint is the first's minus the second's.
    primary_measure, primary_visit, primary_arm, primary_level : str, optional
        The one test that is not adjusted for the others.
    subject, numbered_within : str, optional
        The column that names the person, and one in each level of which subjects are numbered anew.
    visit, visits, baseline : optional
        The column of visits, their order, and the one that changes are from.
    treatment, arms, control, off_treatment, off_visits : optional
        The column of arms, the arms, the one to compare with, and the labels and visits that name no arm.
    area, by, group, strata, covariates, correlate, repeat : optional
        The columns that play each of these parts.
    crossover, period : optional
        Whether areas change arms by design, and the column of periods.
    adjust_for_baseline, unequal_variances : bool, optional
        The form of the model.
    statuses, min_coverage, leave_out, reason : optional
        Which scans count, and the column that says why one was left out.
    rename, known : optional
        Labels to read as others, and those that have been confirmed as they stand.

    Examples
    --------
    >>> plan = skinoct.Plan(treatment="product", covariates=["age"])
    >>> plan.to_data()
    {'format': 'skinoct-plan', 'format_version': 2, 'treatment': 'product', 'covariates': ['age']}
    >>> skinoct.Plan.from_data(plan.to_data()) == plan
    True
    """

    measures: tuple[str, ...] = _line(("epidermis_um",), "The endpoints' columns.")
    labels: dict[str, str] = _line({}, "What to call an endpoint in figures, with its unit.")
    log_scale: tuple[str, ...] = _line((), "The endpoints that are analysed as logarithms, and reported as ratios.")
    outlines: tuple[str, ...] = _line((), "An outline to measure in place of whole scans, or two to compare in each.")
    primary_measure: str = _line("", "The primary endpoint, if not the first.")
    primary_visit: str = _line("", "The visit of the primary test, if not the last of the visits.")
    primary_arm: str = _line("", "The arm that the primary test compares with the control, if not the first.")
    primary_level: str = _line("", "Where levels are analysed separately, the primary test's, if not the first.")
    subject: str = _line("", "The column that names the person.")
    numbered_within: str = _line("", "A column, such as the centre, in each level of which subjects are numbered anew.")
    visit: str = _line("", "The column that names the visit.")
    visits: tuple[str, ...] = _line((), "The visits in order. Those before the baseline are not compared.")
    baseline: str = _line("", "The visit that changes are from.")
    treatment: str = _line("", "The column that names the arms to compare.")
    arms: tuple[str, ...] = _line((), "The arms.")
    control: str = _line("", "The arm that the others are compared with.")
    off_treatment: tuple[str, ...] = _line((), "Labels that name no arm. An area that has one stays in its own arm.")
    off_visits: tuple[str, ...] = _line((), "Visits at which the treatment column does not tell the arms apart.")
    area: tuple[str, ...] = _line((), "The columns that tell a subject's treated areas apart.")
    by: str = _line("", "A column, such as the body site, whose levels are analysed separately.")
    group: str = _line("", "The column of a second factor between subjects, which the plain tables also compare.")
    strata: tuple[str, ...] = _line((), "Columns of categories, such as the centre, to adjust for.")
    covariates: tuple[str, ...] = _line((), "Columns to adjust for, as they were at baseline.")
    correlate: tuple[str, ...] = _line((), "Columns of numbers to correlate with each endpoint.")
    repeat: str = _line("", "The column that numbers the scans of one area at one visit.")
    crossover: bool = _line(False, "Whether areas change arms by design. If false, each stays in its first arm.")
    period: str = _line("", "A crossover's column of periods, if its visits have the same names in each.")
    adjust_for_baseline: bool = _line(True, "True suits randomised arms. If false, plain changes are compared.")
    unequal_variances: bool = _line(True, "Whether arms of different subjects each have their own covariance.")
    statuses: tuple[Status, ...] = Field(
        default=("ok", "flagged"), min_length=1, description="The statuses of the scans that count."
    )
    min_coverage: float = Field(
        default=0.5, ge=0, le=1, description="The least coverage of the boundaries that an endpoint needs."
    )
    leave_out: tuple[LeaveOut, ...] = _line((), "Scans or subjects to leave out, by their labels in a column.")
    reason: str = _line("", "The column that says why a scan or subject was left out.")
    rename: tuple[Rename, ...] = _line((), "Labels to read as others.")
    known: dict[str, tuple[str, ...]] = _line({}, "Each column's confirmed labels. Any other is asked about.")

    @field_validator("leave_out")
    @classmethod
    def _one_rule_a_column(cls, rules: tuple[LeaveOut, ...]) -> tuple[LeaveOut, ...]:
        merged: dict[tuple[str, bool], LeaveOut] = {}
        for rule in rules:
            first = merged.setdefault(rule.key, rule)
            both = None if first.values is None or rule.values is None else first.values + rule.values
            merged[rule.key] = first.model_copy(update={"values": both and tuple(dict.fromkeys(both))})
        return tuple(merged.values())

    def states(self, line: str) -> bool:
        """Whether a line has been given or drafted, and is not just its default."""
        return line in self.model_fields_set

    def stated(self) -> dict[str, Any]:
        """The lines that have been given or drafted, as plain data."""
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True)

    def updated(self, **lines: object) -> Plan:
        """Return a plan with these lines in place of its own. Labels, renamings and rules add to its own.

        When the column of visits or of arms changes, what the plan said of the old column's labels is open again.
        """
        given = _validated(lines)
        changes = {name: getattr(given, name) for name in lines}
        known = {plain_name(column): labels for column, labels in given.known.items()}
        renames = {(plain_name(rename.column), rename.typed): rename for rename in self.rename + given.rename}
        added = {
            "labels": self.labels | given.labels,
            "leave_out": tuple({rule.key: rule for rule in self.leave_out + given.leave_out}.values()),
            "rename": tuple(renames.values()),
            "known": self.known
            | {name: tuple(dict.fromkeys(self.known.get(name, ()) + labels)) for name, labels in known.items()},
        }
        kept = {name: getattr(self, name) for name in self.model_fields_set}
        for line in DEPENDENT_LINES.keys() & changes.keys() & kept.keys():
            if plain_name(changes[line]) != plain_name(kept[line]):
                kept = {name: value for name, value in kept.items() if name not in DEPENDENT_LINES[line]}
        return Plan.model_construct(None, **kept | {name: added.get(name, value) for name, value in changes.items()})

    def with_defaults(self, **lines: object) -> Plan:
        """Return a plan that also has those of these lines that it does not state itself."""
        return self.updated(**{name: value for name, value in lines.items() if not self.states(name)})

    def to_data(self) -> dict[str, Any]:
        """Plain data that JSON can hold, with its format's version."""
        return {"format": FORMAT, "format_version": FORMAT_VERSION, **self.stated()}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Plan:
        """The reverse of `to_data`. The format's name and version may be left out."""
        lines = dict(data)
        name, version = lines.pop("format", FORMAT), lines.pop("format_version", FORMAT_VERSION)
        if name != FORMAT or not isinstance(version, int):
            raise InputError("this is not an analysis plan; start from the plan.toml that `skinoct stats` writes")
        if version > FORMAT_VERSION:
            raise InputError("the plan was written by a newer skinoct; upgrade skinoct")
        return _validated(lines)

    @property
    def is_confirmed(self) -> bool:
        """Whether it has been completed for a table, as the plan of every analysis has."""
        return self.model_fields_set >= {"subject", "visits", "arms", "area", "statuses"}

    def roles(self, column: Callable[[str], str | None]) -> dict[str, str]:
        """Give the heading of its part to each column that has one. `column` finds a column by its typed name."""
        headings = {name: plain_name(name) for name in (*self.area, self.period)}
        headings |= {getattr(self, line): line for line in ("repeat", "group", "visit", "subject")}
        if headings.get(self.treatment, plain_name(self.treatment)) not in ("site", "side", "group"):
            headings[self.treatment] = "treatment"
        return {found: heading for name, heading in headings.items() if (found := column(name))}

    @property
    def person(self) -> tuple[str, ...]:
        """The columns that together name a subject."""
        return (self.numbered_within, self.subject) if self.numbered_within else (self.subject,)

    @property
    def occasion(self) -> tuple[str, ...]:
        """The columns that together name one area at one visit, whose scans are repeats."""
        return (*self.person, *self.area, self.period, self.visit)

    @property
    def places(self) -> tuple[str, ...]:
        """The area's columns, less the treatment. That is among them where nothing else tells the areas apart."""
        return tuple(column for column in self.area if column != self.treatment)

    @property
    def follow_ups(self) -> tuple[str, ...]:
        """The visits after the baseline, or all of them if there is none."""
        return self.visits[self.visits.index(self.baseline) + 1 :] if self.baseline else self.visits


LIST_LINES = frozenset(name for name, line in Plan.model_fields.items() if isinstance(line.default, tuple))


def _validated(lines: Mapping[str, object]) -> Plan:
    """A single name or rule may stand for a list of one."""
    listed = {name: [value] for name, value in lines.items() if name in LIST_LINES and isinstance(value, str | dict)}
    try:
        return Plan.model_validate({**lines, **listed})
    except ValidationError as error:
        first = error.errors()[0]
        line = ".".join(str(part) for part in first["loc"] if isinstance(part, str))
        if first["type"] == "extra_forbidden":
            raise InputError(f"a plan has no line {line}; its lines are {', '.join(Plan.model_fields)}") from None
        raise InputError(f"the plan's {line} is {first['input']!r}: {first['msg'].lower()}") from None
