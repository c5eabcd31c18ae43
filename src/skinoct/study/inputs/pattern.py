"""A study's facts from its files' names."""

import re
from collections.abc import Sequence
from dataclasses import replace

from skinoct.errors import InputError
from skinoct.io.kinds import extension
from skinoct.study.inputs.entry import Entry
from skinoct.study.inputs.manifest import spelled_alike
from skinoct.tables.typed import plain_name, subject_slips


def with_pattern(entries: Sequence[Entry], pattern: str, must_fit: bool = True) -> list[Entry]:
    """Fields from the end of each path, less its extension. A manifest's own cells come first.

    Unless it `must_fit`, a path that does not fit gives no fields.

    Examples
    --------
    >>> from pathlib import Path
    >>> with_pattern([Entry(Path("trial/007/AB_L_v2.dcm"))], "{subject}/*_{side}_v{visit}")[0].fields
    {'subject': '007', 'side': 'left', 'visit': '2'}
    """
    parts = re.split(r"\{([^{}]*)\}", pattern.replace("\\", "/"))
    names = [plain_name(name) for name in parts[1::2]]
    if not names or "" in names or len(set(names)) < len(names):
        raise InputError(f"--pattern {pattern}: name each field once, as in {{subject}}_{{side}}_{{visit}}")
    expression = re.compile(
        "(?:^|/)" + "([^/]+?)".join(re.escape(part).replace(r"\*", "[^/]*?") for part in parts[::2]) + "$",
        re.IGNORECASE,
    )
    named = []
    for entry in entries:
        whole = entry.path.absolute().as_posix()
        stem = re.sub(r" \(\d+\)$", "", whole.removesuffix("" if entry.path.is_dir() else extension(entry.path)))
        match = expression.search(stem) or expression.search(whole)
        if not match and must_fit:
            raise InputError(f"{entry.path}: its name does not fit --pattern {pattern}; rename it, or use a manifest")
        found = dict(zip(names, match.groups(), strict=True)) if match else {}
        own = {name: text for name, text in entry.fields.items() if text or name not in found}
        named.append(replace(entry, fields=found | own))
    for _, error in subject_slips([entry.fields["subject"] for entry in named if "subject" in entry.fields]):
        raise InputError(f"--pattern {pattern}: {error}")
    return spelled_alike(named)
