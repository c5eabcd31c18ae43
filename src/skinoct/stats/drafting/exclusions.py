"""The columns by which a log leaves out scans or subjects."""

from skinoct.errors import InputError
from skinoct.stats.counting import left_out
from skinoct.stats.drafting import words
from skinoct.stats.drafting.names import listed, unassigned
from skinoct.stats.log import Log
from skinoct.stats.plan import LeaveOut, Plan
from skinoct.stats.questions import OpenQuestion

WHOLE_SUBJECT = "_subject"


def draft_rules(log: Log, plan: Plan) -> Plan:
    """Columns named `use`, `include` or `exclude` are obeyed. Any other that seems to reject scans is asked about."""
    for rule in plan.leave_out:
        for value in rule.values or ():
            if value and log.label(rule.column, value) is None and not words.is_one_of(value, words.YES + words.NO):
                raise InputError(
                    f"--leave-out: no row has {value} under {rule.column}; give {listed(log.levels(rule.column))}"
                )
    free = [name for name in unassigned(log, plan) if name not in ("visit", "treatment", "group", "site", "side")]
    declared = [found for name in free if (found := _declared(log, name))]
    plan = plan.updated(leave_out=declared)
    kept = log.only(not cause for cause in left_out(log, plan)[0])
    for name in free:
        if name not in [rule.column for rule in declared] and (marks := _rejections(kept, name)):
            raise ask_about(name, marks, "which may mark scans to leave out")
    reasons = [name for word in words.REASON_HEADINGS for name in log.typed_columns if words.mentions(name, [word])]
    return plan.with_defaults(reason=reasons[0] if reasons and plan.leave_out else "")


def _declared(log: Log, column: str) -> LeaveOut | None:
    name, levels = column.removesuffix(WHOLE_SUBJECT), log.levels(column)
    refusals = [level for level in levels if words.is_one_of(level, words.NO)]
    if name in words.EXCLUDE_COLUMNS:
        marks = [level for level in levels if level not in refusals]
    elif name in words.USE_COLUMNS and refusals and is_yes_or_no(levels):
        marks = refusals
    else:
        return None
    return LeaveOut(column=column, values=tuple(marks), whole_subject=column.endswith(WHOLE_SUBJECT))


def is_yes_or_no(levels: list[str]) -> bool:
    return all(words.is_one_of(level, words.YES + words.NO) for level in levels)


def _rejections(log: Log, column: str) -> list[str]:
    """The labels that seem to reject their rows. They cannot be all that the column holds."""
    levels = log.levels(column)
    marks = [level for level in levels if words.REJECTION.search(level)]
    if column.removesuffix(WHOLE_SUBJECT) in words.USE_COLUMNS:
        marks = [level for level in levels if not words.is_one_of(level, words.YES)]
    if words.mentions(column, words.REJECTING_HEADINGS):
        marks = [level for level in levels if not words.is_one_of(level, words.NO)]
    elif words.mentions(column, words.ACCEPTING_HEADINGS) and not marks and is_yes_or_no(levels):
        marks = [level for level in levels if words.is_one_of(level, words.NO)] or [""]
    return marks if set() < set(marks) < set(log.labels(column)) else []


def ask_about(column: str, marks: list[str], doubt: str) -> OpenQuestion:
    rule = {"column": column, "values": marks}
    return OpenQuestion(
        f"the column {column} has {listed([mark or 'empty cells' for mark in marks])}, {doubt}; leave out those scans "
        "or their subjects, or keep them all",
        "leave_out",
        [rule],
        [rule | {"whole_subject": True}],
        [rule | {"values": []}],
    )
