"""A plan as a TOML file, for people to read and edit."""

import json
import tomllib
from pathlib import Path

from skinoct.errors import InputError
from skinoct.files import naming_the_file
from skinoct.stats.plan import FORMAT, FORMAT_VERSION, Plan

PLAN_FILE = "plan.toml"
HEADING = "# The analysis plan. It stays as it is until you change a line, here, in the app or with an option."


def plan_text(plan: Plan) -> str:
    """Every line under its meaning. One that is not stated is a comment, with its default."""
    values = Plan().model_dump(mode="json") | plan.stated()
    lines = [HEADING, f'format = "{FORMAT}"', f"format_version = {FORMAT_VERSION}"]
    for name, field in Plan.model_fields.items():
        line = f"{name} = {_toml(values[name])}"
        lines += ["", f"# {field.description}", line if plan.states(name) else f"# {line}"]
    return "\n".join(lines) + "\n"


def _toml(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, dict):
        pairs = (
            f"{key if key.isascii() and key.isidentifier() else _toml(key)} = {_toml(value[key])}" for key in value
        )
        return f"{{{', '.join(pairs)}}}"
    # JSON writes texts, numbers and truth values as TOML does, but for this one character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def read_plan(path: Path) -> Plan:
    with naming_the_file(path):
        try:
            return Plan.from_data(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except UnicodeDecodeError:
            raise InputError("it is not in UTF-8; save it again with that encoding") from None
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{error}; put each name in double quotes, and each list in square brackets") from None
