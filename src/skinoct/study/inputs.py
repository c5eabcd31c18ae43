"""Turn the files, folders and manifests that a user names into a list of scans with distinct names."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skinoct.errors import InputError
from skinoct.io import kinds, table
from skinoct.io.reading import Reading
from skinoct.study.manifest import Entry, read_manifest, spelled_alike, with_pattern
from skinoct.study.results import is_our_output

RAW_NEEDS = "Raw files are read only with --shape, --dtype and --axes."


@dataclass(frozen=True)
class Inputs:
    """`skipped` holds the files in folders that are not scans."""

    entries: list[Entry]
    skipped: list[Path]


def find_inputs(
    paths: Iterable[Path], reading: Reading, stack: bool = False, pattern: str | None = None, regions: bool = False
) -> Inputs:
    """Folders are searched to any depth. With `stack`, each folder that holds frames is one scan.

    A file that is named itself is always tried, unless it is the flow half of a pair whose structure is named too, as
    `*.dcm` does. With `regions`, a manifest may give one file several rows.
    """
    listed: list[Entry] = []
    found: dict[Path, Path] = {}
    skipped = []
    for path in (match for given in paths for match in _expanded(given)):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder; check the path")
        if path.suffix.lower() in table.EXTENSIONS and path.is_file():
            listed += read_manifest(path, reading, regions)
            continue
        for file in files_under(path) if path.is_dir() else [path]:
            if file is path or (kinds.holds_scan(file) and (reading.shape or kinds.reader_for(file) != "raw")):
                scan = file.parent if stack and file is not path else file
                found.setdefault(scan.resolve(), scan)
            else:
                skipped.append(file)
    for key, file in list(found.items()):
        if (structure := kinds.structure_twin(file)) and structure.resolve() in found:
            skipped.append(found.pop(key))
    in_manifests = {entry.path.resolve() for entry in listed}
    entries = spelled_alike(listed) + [Entry(file, reading) for key, file in found.items() if key not in in_manifests]
    if not entries:
        raise InputError(f"no scans were found; skinoct reads {' '.join(kinds.READERS)}. {RAW_NEEDS}")
    entries = named(with_pattern(entries, pattern) if pattern else entries)
    name, uses = Counter(entry.name for entry in entries).most_common(1)[0]
    if uses > 1 and not regions:
        raise InputError(f"{name}: two manifests name it; give each scan one row")
    return Inputs(entries, skipped)


def _expanded(path: Path) -> list[Path]:
    """Windows shells leave wildcards to the program."""
    return [path] if path.exists() or not path.name else sorted(path.parent.glob(path.name)) or [path]


def files_under(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir(), key=kinds.natural_order):
        if not entry.is_dir():
            yield entry
        elif not (entry.name.startswith((".", "__MACOSX")) or _leads_back(entry) or is_our_output(entry)):
            yield from files_under(entry)


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and any(folder.samefile(parent) for parent in folder.absolute().parents)


def named(entries: Sequence[Entry]) -> list[Entry]:
    """Each by its file's name, with as many of its folders as it takes to tell it from the others.

    Examples
    --------
    >>> paths = ["/s/1/arm.dcm", "/s/2/arm.dcm", "/s/2/leg.dcm"]
    >>> [entry.name for entry in named([Entry(Path(path), Reading()) for path in paths])]
    ['1/arm.dcm', '2/arm.dcm', 'leg.dcm']
    """
    paths = [entry.path.resolve() if entry.path.name in ("", "..") else entry.path.absolute() for entry in entries]
    kept = dict.fromkeys(paths, 1)
    while True:
        names = {path: "/".join(path.parts[-count:]) for path, count in kept.items()}
        uses = Counter(names.values())
        if len(uses) == len(names):
            break
        kept = {path: count + (uses[names[path]] > 1) for path, count in kept.items()}
    variables = Counter(path for path, _ in set(zip(paths, (each.reading.variable for each in entries), strict=True)))
    return [
        replace(entry, name=names[path] + f":{entry.reading.variable}" * (variables[path] > 1))
        for entry, path in zip(entries, paths, strict=True)
    ]
