"""What a folder of statistics remembers of the run that wrote it."""

import json
from pathlib import Path
from typing import Any

from skinoct.stats.plan import Plan
from skinoct.stats.plan_file import PLAN_FILE, read_plan
from skinoct.study import layout

FORMAT_VERSIONS = {"stats": 2, "agreement": 1}


def stored_settings(folder: Path, kind: str = "stats") -> dict[str, Any]:
    """Read what the last run did, if it wrote this version. A damaged file only says nothing."""
    try:
        settings = json.loads((folder / layout.STATS_SETTINGS).read_bytes())
        current = (settings["format"], settings["format_version"]) == (f"skinoct-{kind}", FORMAT_VERSIONS[kind])
        return settings if current and isinstance(settings["files"], list) else {}
    except OSError, ValueError, LookupError, TypeError:
        return {}


def stored_stamp(record: Path) -> object:
    """The stamp of the results that the files in this `record` were made from, or None if there are no such files."""
    try:
        return json.loads(record.read_bytes()).get("source") or ""
    except OSError, ValueError, AttributeError:
        return None


def confirmed_plan(folder: Path) -> Plan:
    """Read the plan in a folder of statistics. It is empty if none has been confirmed."""
    return read_plan(folder / PLAN_FILE) if (folder / PLAN_FILE).is_file() else Plan()
