"""What a folder of statistics remembers of the run that wrote it."""

import json
from pathlib import Path
from typing import Any, Final

from skinoct.stats.plan import Plan
from skinoct.stats.plan_file import PLAN_FILE, read_plan
from skinoct.study import layout

KIND: Final = "stats"
FORMAT_VERSION = 2


def stored_settings(folder: Path, kind: str = KIND, version: int = FORMAT_VERSION) -> dict[str, Any]:
    """Empty unless the last run wrote this version. They only say what it did, so a damaged file costs nothing more."""
    try:
        settings = json.loads((folder / layout.STATS_SETTINGS).read_bytes())
        current = (settings["format"], settings["format_version"]) == (f"skinoct-{kind}", version)
        return settings if current and isinstance(settings["files"], list) else {}
    except OSError, ValueError, LookupError, TypeError:
        return {}


def stored_stamp(record: Path) -> object:
    """The stamp of the results that the files in this `record` were made from, or None if there are no such files."""
    try:
        return json.loads(record.read_bytes()).get("source") or ""
    except OSError, ValueError, AttributeError:
        return None


def plan_settings(stated: Plan, followed: Plan, table: str = "") -> dict[str, object]:
    """What `remembered_plan` needs. `table` is the source's path, or blank for a results folder, which may move."""
    return {
        "table": table,
        "stated": stated.with_defaults(measures=followed.measures).stated(),
        "followed": followed.stated(),
    }


def remembered_plan(folder: Path, table: str = "") -> Plan:
    """What people have stated for this source so far: the earlier runs' options, and the lines changed in plan.toml.

    What was only drafted is not among them. It is drafted again, since the study may have grown.
    """
    settings = stored_settings(folder)
    if not (folder / PLAN_FILE).is_file() or settings.get("table", table) != table:
        return Plan()
    stated, followed = (part if isinstance(part := settings.get(name), dict) else {} for name in ("stated", "followed"))
    lines = read_plan(folder / PLAN_FILE).stated()
    changed = {name: value for name, value in lines.items() if value != followed.get(name)}
    return Plan.from_data({name: value for name, value in stated.items() if name in lines} | changed)
