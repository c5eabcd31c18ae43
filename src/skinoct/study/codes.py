"""Codes in place of file names, which carry initials and dates."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skinoct.errors import InputError
from skinoct.files import staged
from skinoct.io.kinds import extension
from skinoct.io.table import read_table
from skinoct.io.writing import write_table
from skinoct.study import results
from skinoct.study.manifest import DESIGN
from skinoct.study.publishing import WAIT_FOR_LOCK_S

FAILED = "the file could not be read or used"
Records = Mapping[str, results.Record]


@dataclass(frozen=True)
class Coder:
    """`codes` has one for each scan's name, and for each subject whose initials were taken from a file's name."""

    records: Records
    codes: dict[str, str]

    @classmethod
    def none(cls, records: Records) -> "Coder":
        return cls(records, {name: name for name in records})

    @classmethod
    def of(cls, folder: Path, records: Records) -> "Coder":
        contents = {name: record.get("sha256", "")[:12] for name, record in records.items()}
        return cls(
            records, _kept_codes(folder, contents | dict.fromkeys(filter(None, map(_initials, records.values())), ""))
        )

    def text(self, name: str, text: str) -> str:
        """Free text about a scan, with any mention of its file, and of the path before that, replaced."""
        if self.codes[name] == name:
            return text
        file = Path(name).name
        stem = file.removesuffix(extension(Path(file)))
        # A stem such as 12 or 2.5 would match what is not a name.
        forms = "|".join(re.escape(form) for form in (name, file, stem) if re.search(r"[^\d\W]|\d{6}", form))
        path = r"(?:(?:[A-Za-z]:|\S*)[\\/](?:[^\\/]*[\\/])*)?"
        return re.sub(rf"{path}(?<![^\W_])(?:{forms})(?![^\W_])", self.codes[name], text, flags=re.I) if forms else text

    def row(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """A row of measurements.csv. What a pattern took from the name goes too, but for the study's design."""
        name = row["scan"]
        record, coded = self.records[name], dict(row)
        for field in set(record["fields"]) - set(DESIGN):
            column = f"manifest_{field}" if f"manifest_{field}" in row else field
            coded[column] = "" if field in record.get("from_name", ()) else self.text(name, row[column])
        coded |= {"scan": self.codes[name], "duplicate_of": self.codes.get(row["duplicate_of"], "")}
        coded |= {"subject": self.codes[subject]} if (subject := _initials(record)) else {}
        return coded | {"reason": FAILED if row["status"] == "failed" else self.text(name, row["reason"])}


def _initials(record: results.Record) -> str | None:
    subject = record["fields"].get("subject", "")
    return f"subject {subject}" if "subject" in record.get("from_name", ()) and subject.isalpha() else None


def _kept_codes(folder: Path, contents: Mapping[str, str]) -> dict[str, str]:
    """A scan keeps its code, even under a new name. New codes are dealt at random, so their order says nothing."""
    path = folder / results.KEY
    with results.writing(folder, WAIT_FOR_LOCK_S):
        rows = read_table(path, {}, [("code",), ("file",)]) if path.exists() else []
        for row in rows:
            if not re.fullmatch(r"[\w-]{1,40}", row.text("code"), re.ASCII):
                raise row.error("a code must be letters and digits, since files are named after it")
        key = {row.text("file"): {"code": row.text("code"), "content": row.text("content")} for row in rows}
        if len({each["code"].casefold() for each in key.values()}) < len(rows):
            raise InputError(f"{path}: a code or a file is there twice; restore it from a copy")
        if new := [name for name in contents if name.strip() not in key]:
            secrets.SystemRandom().shuffle(new)
            last = max((int(re.sub(r"\D", "", each["code"]) or 0) for each in key.values()), default=0)
            gone = {each["content"]: name for name, each in key.items() if each["content"] and name not in contents}
            for number, name in enumerate(new, last + 1):
                renamed = gone.pop(contents[name], None)
                key[name.strip()] = (
                    key.pop(renamed) if renamed else {"code": f"S{number:05}", "content": contents[name]}
                )
            with staged() as stand_in:
                write_table(
                    stand_in(path), ({"file": name, **each} for name, each in key.items()), ("code", "file", "content")
                )
    return {name: key[name.strip()]["code"] for name in contents}
