"""The codes that stand for scans, subjects, reviewers and arms in an export. A code never changes its meaning.

They are kept twice: in key.csv, for people, and in the backup folder, where no spreadsheet will save over them.
"""

import re
import secrets
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pandas as pd
from pydantic import TypeAdapter

from skinoct.errors import InputError
from skinoct.files import digest, read_versioned, staged, unless_read_only, versioned, write_whole
from skinoct.study import layout
from skinoct.study.results.records import MeasuredScan, Provenance, Record
from skinoct.tables.typed import read_table
from skinoct.tables.writing import write_table

KIND, FORMAT_VERSION, FILE = "codes", 1, "codes.json"
PREFIXES = {"scan": "S", "subject": "P", "reviewer": "R", "treatment": "T", "group": "G"}


@dataclass(frozen=True)
class Code:
    """`name` is what it stands for. A scan's `content` is empty if it could not be read."""

    code: str
    kind: str
    name: str
    content: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w-]{1,40}", self.code, re.ASCII):
            raise InputError(f"the code {self.code!r} is not letters and digits, and files are named after it")


class Key:
    """With a `secret`, new codes are made from it and not dealt, so that they come out the same without being kept."""

    def __init__(self, folder: Path, provenance: Provenance, secret: str | None = None) -> None:
        self._folder, self._secret = folder, secret
        self.codes = _stored(folder, provenance)
        if len({each.code.casefold() for each in self.codes}) < len(self.codes):
            raise InputError(f"{folder / layout.KEY}: a code is there twice; restore it from a copy")

    def for_scans(self, records: Mapping[str, Record]) -> dict[str, str]:
        """A scan keeps its code under a new name. Other content under its name gets another."""
        wanted = [(name, _content(record)) for name, record in records.items()]
        current, known = set(wanted), {(each.name, each.content) for each in self.codes if each.kind == "scan"}
        gone = {
            each.content: at
            for at, each in enumerate(self.codes)
            if each.kind == "scan" and each.content and (each.name, each.content) not in current
        }
        for name, content in wanted:
            if (name, content) not in known and content in gone:
                at = gone.pop(content)
                self.codes[at] = replace(self.codes[at], name=name)
        return self._coded("scan", wanted)

    def for_names(self, kind: str, names: Iterable[str]) -> dict[str, str]:
        """An empty name stays empty."""
        return self._coded(kind, [(name, "") for name in dict.fromkeys(names) if name]) | {"": ""}

    def _coded(self, kind: str, wanted: Collection[tuple[str, str]]) -> dict[str, str]:
        known = {(each.name, each.content): each.code for each in self.codes if each.kind == kind}
        new = [each for each in wanted if each not in known]
        secrets.SystemRandom().shuffle(new)  # so that the codes' order says nothing
        prefix = PREFIXES[kind]
        dealt = [int(found[1]) for each in self.codes if (found := re.fullmatch(rf"{prefix}(\d{{1,9}})", each.code))]
        for number, (name, content) in enumerate(new, max(dealt, default=0) + 1):
            code = f"{prefix}{number:05}" if kind == "scan" else f"{prefix}{number:03}"
            known[name, content] = f"{prefix}x{digest(content or self._secret, name)}" if self._secret else code
            self.codes.append(Code(known[name, content], kind, name, content))
        return {name: known[name, content] for name, content in wanted}

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(map(asdict, self.codes), columns=["code", "name", "content", "kind"], dtype=object)
        return table.rename(columns={"name": "file"})

    def save(self) -> None:
        """The caller holds the folder's lock."""
        text = versioned(KIND, FORMAT_VERSION, {"codes": [asdict(each) for each in self.codes]})
        write_whole(self._folder / layout.BACKUP / FILE, text)
        with unless_read_only(), staged() as stand_in:  # If it is open in Excel, it catches up at the next export.
            write_table(stand_in(self._folder / layout.KEY), self.table())


def pin_codes(folder: Path, provenance: Provenance) -> None:
    """Call before the records change: an early key.csv has only names, and these are the scans that it meant."""
    if (folder / layout.KEY).exists() and not (folder / layout.BACKUP / FILE).exists():
        Key(folder, provenance).save()


def _content(record: Record) -> str:
    if not isinstance(record, MeasuredScan):
        return ""
    return f"{record.sha256[:12]}:{record.reading.variable}" if record.reading.variable else record.sha256[:12]


def _stored(folder: Path, provenance: Provenance) -> list[Code]:
    if (path := folder / layout.BACKUP / FILE).exists():
        with read_versioned(path, KIND, FORMAT_VERSION) as stored:
            return TypeAdapter(list[Code]).validate_python(stored["codes"])
    if not (folder / layout.KEY).exists():
        return []
    codes = []
    for row in read_table(folder / layout.KEY, {}, [("code",), ("file",)]):
        kind, name, content = row.text("kind") or "scan", row.text("file"), row.text("content")
        record = provenance.scans.get(name)
        if record and kind == "scan" and _content(record).startswith(content):
            content = _content(record)
        elif "kind" not in row.cells and name.startswith("subject ") and not content:  # as version 1 wrote a subject
            kind, name = "subject", name.removeprefix("subject ")
        codes.append(Code(row.text("code"), kind, name, content))
    return codes
