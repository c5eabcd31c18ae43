"""Turn the files, folders and manifests that a user names into a list of scans with distinct names."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skinoct.calibration import check_index_is_used
from skinoct.errors import InputError, SkinoctWarning
from skinoct.files import as_path
from skinoct.io import kinds
from skinoct.study.inputs.entry import NO_OPTIONS, Entry
from skinoct.study.inputs.manifest import Manifest, read_manifest, spelled_alike
from skinoct.study.inputs.pattern import with_pattern
from skinoct.study.layout import is_our_output
from skinoct.study.options import ScanOptions
from skinoct.tables import typed

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
RAW_NEEDS = "Raw files are read only with --shape, --dtype and --axes."


@dataclass(frozen=True)
class Inputs:
    """The scans that were found, and the visit logs that were read."""

    entries: list[Entry]
    manifests: list[Manifest]


@dataclass(frozen=True)
class InputSearch:
    """How to find scans among paths, for a job that has no results folder to remember it."""

    options: ScanOptions = NO_OPTIONS
    stack: bool = False
    pattern: str | None = None

    def entries(self, paths: Iterable[Path], regions: bool = False) -> list[Entry]:
        found = find_inputs(paths, self.options, lambda file: self.stack, regions)
        return with_pattern(found.entries, self.pattern) if self.pattern else found.entries


def as_paths(given: Paths) -> list[Path]:
    # Going through a table or a mapping would give its column names.
    is_one = isinstance(given, str | os.PathLike | Mapping) or hasattr(given, "columns")
    paths: list[object] = list(given) if isinstance(given, Iterable) and not is_one else [given]
    return [as_path(path, "a scan, a folder or a manifest saved as CSV") for path in paths]


def find_inputs(
    paths: Iterable[Path],
    options: ScanOptions,
    is_frame: Callable[[Path], bool] = lambda file: False,
    regions: bool = False,
    known: Collection[Path] = (),
) -> Inputs:
    """Folders are searched to any depth. Where `is_frame` is true of a file, its whole folder is one scan.

    A file that is named itself is always tried, unless it is the flow half of a pair whose structure is named too, as
    `*.dcm` does: a pair is one scan. With `regions`, a manifest may give one file several rows. `known` is the files
    that a study already has.
    """
    check_index_is_used(options.refractive_index, options.depth)
    manifests: list[Manifest] = []
    found: dict[Path, Entry] = {}
    skipped: list[Path] = []
    for path in (match for given in paths for match in _expanded(given)):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder; check the path")
        if path.suffix.lower() in typed.EXTENSIONS and path.is_file():
            manifests.append(read_manifest(path, options, regions, known))
            continue
        for file in files_under(path) if path.is_dir() else [path]:
            if file is path or (kinds.holds_scan(file) and (options.shape or kinds.reader_for(file) != "raw")):
                entry = found_under(path, file, is_frame, options)
                found.setdefault(entry.path.resolve(), entry)
            elif not kinds.structure_twin(file):
                skipped.append(file)
    for key, entry in list(found.items()):
        if (structure := kinds.structure_twin(entry.path)) and structure.resolve() in found:
            del found[key]
    listed = [entry for manifest in manifests for entry in manifest.entries.values()]
    in_manifests = {entry.path.resolve() for entry in listed}
    in_manifests |= {file.resolve() for entry in listed if entry.options.flow for file in entry.flow_files}
    entries = spelled_alike(listed) if len(manifests) > 1 else listed
    if not (entries := entries + [entry for key, entry in found.items() if key not in in_manifests]):
        raise InputError(f"no scans were found; skinoct reads {' '.join(kinds.READERS)}. {RAW_NEEDS}")
    entries = named(entries)
    name, uses = Counter(entry.name for entry in entries).most_common(1)[0]
    if uses > 1 and not regions:
        raise InputError(f"{name}: two manifests name it; give each scan one row")
    if skipped:
        files = "1 file" if len(skipped) == 1 else f"{len(skipped)} files"
        message = f"Skipped {files} that held no scan, such as {skipped[0].name}."
        if not options.shape and any(path.suffix.lower() == ".raw" for path in skipped):
            message += f" {RAW_NEEDS}"
        warnings.warn(message, SkinoctWarning, stacklevel=3)
    return Inputs(entries, manifests)


def found_under(root: Path, file: Path, is_frame: Callable[[Path], bool], options: ScanOptions = NO_OPTIONS) -> Entry:
    """The scan that a file belongs to, which is its folder if the file is one frame of a volume."""
    in_volume = file != root and (is_frame(file) or file.with_name(kinds.MYOCT_METADATA).exists())
    scan = file.parent if in_volume else file
    return Entry(scan, options, trail=Path(root.absolute().name, scan.relative_to(root)).as_posix())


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
    >>> [entry.name for entry in named([Entry(Path(path)) for path in paths])]
    ['1/arm.dcm', '2/arm.dcm', 'leg.dcm']
    """
    paths = [entry.path.resolve() if entry.path.name in ("", "..") else entry.path.absolute() for entry in entries]
    kept = dict.fromkeys(paths, 1)
    while True:
        names = {path: "/".join(path.parts[-count:]) for path, count in kept.items()}
        uses = Counter(names.values())
        if len(uses) == len(names):
            break
        kept = {path: count + 1 if uses[names[path]] > 1 else count for path, count in kept.items()}
    variables = Counter(path for path, _ in set(zip(paths, (entry.options.variable for entry in entries), strict=True)))
    return [
        replace(entry, name=f"{names[path]}:{entry.options.variable}" if variables[path] > 1 else names[path])
        for entry, path in zip(entries, paths, strict=True)
    ]
