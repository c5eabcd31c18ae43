"""Turn the files and folders that a user names into a list of scans with distinct names."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from skinoct import io
from skinoct.errors import InputError
from skinoct.study.results import is_results_folder


@dataclass(frozen=True)
class Inputs:
    """`scans` maps a name to a path. `skipped` holds the files in folders that are not scans."""

    scans: dict[str, Path]
    skipped: list[Path]


def find_inputs(paths: Iterable[Path]) -> Inputs:
    """Folders are searched to any depth. A file that is named itself is always tried, unless it is the flow half of
    a pair whose structure is named too, as `*.dcm` does."""
    found: dict[Path, Path] = {}
    skipped = []
    for path in (match for given in paths for match in _expanded(given)):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder; check the path")
        for file in _files_under(path) if path.is_dir() else [path]:
            if file is path or _is_scan(file):
                found.setdefault(file.resolve(), file)
            else:
                skipped.append(file)
    for key, file in list(found.items()):
        if (structure := io.structure_twin(file)) and structure.resolve() in found:
            skipped.append(found.pop(key))
    if not found:
        raise InputError(f"no scans were found; skinoct reads {' '.join(io.READERS)}")
    return Inputs(dict(zip(_distinct_names(list(found.values())), found.values(), strict=True)), skipped)


def _expanded(path: Path) -> list[Path]:
    """Windows shells leave wildcards to the program."""
    return [path] if path.exists() or not path.name else sorted(path.parent.glob(path.name)) or [path]


def _files_under(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir(), key=_natural_order):
        if not entry.is_dir():
            yield entry
        elif not (entry.name.startswith(".") or _leads_back(entry) or is_results_folder(entry)):
            yield from _files_under(entry)


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and any(folder.samefile(parent) for parent in folder.absolute().parents)


def _natural_order(path: Path) -> list[str | int]:
    """Puts 2 before 10."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", path.name.casefold()))]


def _is_scan(file: Path) -> bool:
    # macOS leaves a "._name.dcm" beside each file on a foreign disk.
    if file.name.startswith(".") or not file.is_file():
        return False
    try:
        return io.reader_for(file) is not None
    except OSError:
        return False


def _distinct_names(paths: list[Path]) -> list[str]:
    """Each file's name, with as many of its folders as it takes to tell it from the others.

    Examples
    --------
    >>> _distinct_names([Path("/s/1/arm.dcm"), Path("/s/2/arm.dcm"), Path("/s/2/leg.dcm")])
    ['1/arm.dcm', '2/arm.dcm', 'leg.dcm']
    """
    parts = [path.absolute().parts for path in paths]
    kept = [1] * len(parts)
    while True:
        names = ["/".join(path[-count:]) for path, count in zip(parts, kept, strict=True)]
        uses = Counter(names)
        if len(uses) == len(names):
            return names
        kept = [count + (uses[name] > 1) for name, count in zip(names, kept, strict=True)]
