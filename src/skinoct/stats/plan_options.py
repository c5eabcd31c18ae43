"""A plan's lines as options of `skinoct stats`, in both directions."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

from skinoct.errors import InputError
from skinoct.stats.plan import LIST_LINES, Plan

NONE = "none"
SINGULAR = {"measures": "measure", "statuses": "status", "labels": "label"}


def option_name(line: str) -> str:
    return f"--{SINGULAR.get(line, line).replace('_', '-')}"


def options_of(line: str, value: Any) -> list[str]:
    """The words that give a line this value, which is plain data.

    Examples
    --------
    >>> options_of("area", ["site", "side"]), options_of("by", ""), options_of("crossover", False)
    (['--area', 'site,side'], ['--by', 'none'], ['--no-crossover'])
    """
    option = option_name(line)
    if isinstance(value, bool):
        return [option if value else option.replace("--", "--no-")]
    if line == "leave_out":
        return [word for rule in value for word in _leave_out_words(rule)]
    if line == "rename":
        return [word for each in value for word in (option, f"{each['column']}:{_joined(_both(each), '=')}")]
    if line == "known":
        return [word for column, labels in value.items() for word in (option, f"{column}={_joined(labels)}")]
    if line == "labels":
        return [word for column, label in value.items() for word in (option, f"{column}={label}")]
    if line in LIST_LINES:
        # A trailing comma tells the label "none" from an empty list.
        return [option, f"{NONE}," if list(value) == [NONE] else _joined(value) or NONE]
    return [option, str(value) if value != "" or line == "control" else NONE]


def _both(rename: Mapping[str, str]) -> list[str]:
    return [rename["typed"], rename["meant"]]


def _leave_out_words(rule: Mapping[str, Any]) -> list[str]:
    values = "" if rule.get("values") is None else f"={_joined(rule['values'])}"
    return ["--leave-out-subject" if rule.get("whole_subject") else "--leave-out", f"{rule['column']}{values}"]


def _joined(items: Sequence[str], separator: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerow(items)
    return text.getvalue().removesuffix("\r\n")


def _split(text: str, separator: str = ",") -> list[str]:
    return [item.strip() for item in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]


def plan_from_options(given: Mapping[str, Any]) -> Plan:
    """`given` has each line's option as typed, or None, and `leave_out_subject` too. Those that repeat are lists."""
    lines = {name: value for name, value in given.items() if value not in (None, [], ())}
    rules = [_rule(text, False) for text in lines.pop("leave_out", ())]
    rules += [_rule(text, True) for text in lines.pop("leave_out_subject", ())]
    for name, value in lines.items():
        if name == "rename":
            lines[name] = [_rename(text) for text in value]
        elif name == "labels":
            lines[name] = dict(map(_label, value))
        elif name == "known":
            rules_alike = Plan.from_data({"leave_out": [_rule(text, False) for text in value]}).leave_out
            lines[name] = {rule.column: rule.values or () for rule in rules_alike}
        elif name in LIST_LINES:
            items = [item for text in value if text != NONE for item in _split(text) if item]
            lines[name] = [item.lower() for item in items] if name == "statuses" else items
    return Plan.from_data(lines | ({"leave_out": rules} if rules else {}))


def _rule(text: str, whole_subject: bool) -> dict[str, object]:
    column, equals, values = text.partition("=")
    return {"column": column, "values": _split(values) if equals else None, "whole_subject": whole_subject}


def _rename(text: str) -> dict[str, str]:
    column, _, labels = text.partition(":")
    if len(both := _split(labels, "=")) != 2:
        raise InputError(f"--rename {text}: give COLUMN:TYPED=MEANT, such as treatment:Activ=Active")
    return {"column": column, "typed": both[0], "meant": both[1]}


def _label(text: str) -> tuple[str, str]:
    column, equals, label = text.partition("=")
    if not equals:
        raise InputError(f"--label {text}: give COLUMN=TEXT, such as score=Erythema score")
    return column, label


def as_typed(words: Sequence[str]) -> str:
    """Double quotes serve in Windows' shells and in the others."""
    return " ".join(
        word if re.fullmatch(r"[\w./:=-]+", word) else '"{}"'.format(word.replace('"', '\\"')) for word in words
    )
