"""What the app remembers for this user, outside any study: the recent studies and the reviewer's name."""

import getpass
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import typer

from skinoct.errors import InputError
from skinoct.files import read_versioned, unless_read_only, versioned, write_whole

KIND, FORMAT_VERSION = "preferences", 1
MOST_RECENT = 12


def _path() -> Path:
    return Path(typer.get_app_dir("skinoct")) / "preferences.json"


@dataclass
class Preferences:
    reviewer: str = ""
    recent: list[str] = field(default_factory=list)

    @classmethod
    def load(cls) -> "Preferences":
        """They are only a convenience, so a file that cannot be read is as good as none."""
        with suppress(InputError), read_versioned(_path(), KIND, FORMAT_VERSION) as stored:
            return cls(str(stored["reviewer"]), [str(each) for each in stored["recent"]])
        return cls()

    def save(self) -> None:
        with unless_read_only():
            write_whole(_path(), versioned(KIND, FORMAT_VERSION, asdict(self)))


def remember_study(folder: Path) -> None:
    preferences = Preferences.load()
    preferences.recent = list(dict.fromkeys([str(folder), *preferences.recent]))[:MOST_RECENT]
    preferences.save()


def remember_reviewer(name: str) -> None:
    preferences = Preferences.load()
    preferences.reviewer = name
    preferences.save()


def usual_reviewer() -> str:
    with suppress(OSError, KeyError):  # a container's user may have no name
        return Preferences.load().reviewer or getpass.getuser()
    return "reviewer"
