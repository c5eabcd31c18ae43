"""What the app remembers for this user, outside any study: the recent studies and the reviewer's name."""

import getpass
from contextlib import suppress
from pathlib import Path

import typer

from skinoct.errors import InputError
from skinoct.files import read_versioned, unless_read_only, versioned, write_whole

KIND, FORMAT_VERSION = "preferences", 1
MOST_RECENT = 12


def _path() -> Path:
    return Path(typer.get_app_dir("skinoct")) / "preferences.json"


def preferences() -> tuple[str, list[str]]:
    """The reviewer's name and the recent studies. They are only a convenience, so a damaged file is as good as none."""
    with suppress(InputError), read_versioned(_path(), KIND, FORMAT_VERSION) as stored:
        return str(stored["reviewer"]), [str(folder) for folder in stored["recent"]]
    return "", []


def _save(reviewer: str, recent: list[str]) -> None:
    with unless_read_only():
        write_whole(_path(), versioned(KIND, FORMAT_VERSION, {"reviewer": reviewer, "recent": recent}))


def remember_study(folder: Path) -> None:
    reviewer, recent = preferences()
    _save(reviewer, list(dict.fromkeys([str(folder), *recent]))[:MOST_RECENT])


def remember_reviewer(name: str) -> None:
    _save(name, preferences()[1])


def usual_reviewer() -> str:
    with suppress(OSError, KeyError):  # a container's user may have no name
        return preferences()[0] or getpass.getuser()
    return "reviewer"
