"""The codes that stand for scans, subjects, reviewers and arms in an export. A code never changes its meaning."""

import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from skinoct.errors import InputError
from skinoct.files import digest
from skinoct.study import layout
from skinoct.study.state.records import ScanRecord, State
from skinoct.tables.typed import read_table

# The name of the study's document that holds them.
CODES = "codes"
PREFIXES = {"scan": "S", "subject": "P", "reviewer": "R", "treatment": "T", "group": "G"}

# A code, its kind, the name that it stands for and, for a scan, the start of its hash and its id.
Code = tuple[str, str, str, str, str]


class Key:
    """New codes are dealt at random, or else made from a `secret`, so that they recur without being kept."""

    def __init__(self, codes: Iterable[Sequence[str]] | None, secret: str | None = None) -> None:
        self._secret = secret
        self.codes: list[Code] = [(code, kind, name, content, key) for code, kind, name, content, key in codes or ()]
        for code in self.codes:
            check_code(code[0])

    def for_scans(self, scans: Mapping[str, ScanRecord]) -> dict[str, str]:
        """Each scan's code, by its name. A scan that is new to the record takes any code that its content had."""
        known = {code[4]: at for at, code in enumerate(self.codes) if code[4]}
        unowned = {code[3]: at for at, code in enumerate(self.codes) if code[3] and not code[4]}
        new = []
        for name, scan in scans.items():
            if (at := known[scan.id] if scan.id in known else unowned.pop(content_of(scan), None)) is None:
                new.append((name, content_of(scan), scan.id))
            else:
                self.codes[at] = self.codes[at][0], "scan", name, content_of(scan), scan.id
        self._deal("scan", new)
        by_id = {code[4]: code[0] for code in self.codes}
        return {name: by_id[scan.id] for name, scan in scans.items()}

    def for_names(self, kind: str, names: Iterable[str]) -> dict[str, str]:
        """An empty name stays empty."""
        wanted, known = list(dict.fromkeys(filter(None, names))), {code[2] for code in self.codes if code[1] == kind}
        self._deal(kind, [(name, "", "") for name in wanted if name not in known])
        by_name = {code[2]: code[0] for code in self.codes if code[1] == kind}
        return {name: by_name[name] for name in wanted} | {"": ""}

    def _deal(self, kind: str, new: list[tuple[str, str, str]]) -> None:
        secrets.SystemRandom().shuffle(new)  # so that the codes' order says nothing
        prefix = PREFIXES[kind]
        dealt = [int(found[1]) for code in self.codes if (found := re.fullmatch(rf"{prefix}(\d{{1,9}})", code[0]))]
        for number, (name, content, key) in enumerate(new, max(dealt, default=0) + 1):
            code = f"{prefix}{number:05}" if kind == "scan" else f"{prefix}{number:03}"
            code = f"{prefix}x{digest(content or self._secret, name)}" if self._secret else code
            self.codes.append((code, kind, name, content, key))

    def table(self) -> pd.DataFrame:
        """What key.csv holds."""
        rows = [(code, name, content, kind) for code, kind, name, content, _ in self.codes]
        return pd.DataFrame(rows, columns=["code", "file", "content", "kind"], dtype=object)


def content_of(scan: ScanRecord) -> str:
    if not scan.measured:
        return ""
    variable = scan.measured.reading.variable
    return f"{scan.sha256[:12]}:{variable}" if variable else scan.sha256[:12]


def codes_in_key(folder: Path, state: State) -> list[Code]:
    """The codes that key.csv has, for a study that has no other record of them."""
    if not (folder / layout.KEY).exists():
        return []
    codes, by_name = [], {scan.name: scan for scan in state.present()}
    for row in read_table(folder / layout.KEY, {}, [("code",), ("file",)]):
        kind, name, content = row.text("kind") or "scan", row.text("file"), row.text("content")
        if kind == "scan" and name in by_name and content_of(by_name[name]).startswith(content):
            content = content_of(by_name[name])
        elif "kind" not in row.cells and name.startswith("subject ") and not content:  # as version 1 wrote a subject
            kind, name = "subject", name.removeprefix("subject ")
        codes.append((row.text("code"), kind, name, content))
    return checked_codes(folder, state, codes)


def checked_codes(folder: Path, state: State, codes: Sequence[tuple[str, str, str, str]]) -> list[Code]:
    """Codes that came with no ids, each with that of the scan which has its name and content."""
    for code, *_ in codes:
        check_code(code)
    if len({code.casefold() for code, *_ in codes}) < len(codes):
        raise InputError(f"{folder / layout.KEY}: a code is there twice; restore it from a copy")
    ids = {("scan", scan.name, content_of(scan)): scan.id for scan in reversed(state.scans.values())}
    return [(code, kind, name, content, ids.get((kind, name, content), "")) for code, kind, name, content in codes]


def check_code(code: str) -> None:
    if not re.fullmatch(r"[\w-]{1,40}", code, re.ASCII):
        raise InputError(f"the code {code!r} is not letters and digits, and files are named after it")
