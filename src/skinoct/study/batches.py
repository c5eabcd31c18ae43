"""Files that are dropped on the app, and folders that are chosen in it, until their calibration has been given."""

import filecmp
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import count
from pathlib import Path, PureWindowsPath

from skinoct.calibration import check_index_is_used
from skinoct.errors import InputError
from skinoct.io.kinds import READERS, extension, holds_scan, structure_twin
from skinoct.io.reading import read_as
from skinoct.io.sizes import kind_of
from skinoct.scan import Scan
from skinoct.study import layout
from skinoct.study.changes import calibrating, originals
from skinoct.study.changes.identity import Match, frame_test, identified
from skinoct.study.inputs.entry import NO_OPTIONS, Entry
from skinoct.study.inputs.finding import files_under, found_under, named
from skinoct.study.inputs.manifest import read_rows
from skinoct.study.options import ScanOptions
from skinoct.study.state.records import Settings
from skinoct.study.study import Study

NOT_ARRIVED = "it did not arrive, because the page or skinoct was closed while it was being copied; add it again"
NO_SCAN = "it is not a kind of scan that skinoct reads"
LEADS_OUT = "it is a link to a place outside the folder that you chose; choose that place too"
# What the app says of a file, by the list of `Changes` that it is in.
NOTICES = {
    "repeated": "it is already in the study",
    "removed": "it was removed from the study, and stays out until you bring it back",
    "replaced": "its file has changed, so it is measured anew; any edits were of the old picture, and no longer apply",
    "missing": "its file is no longer in its folder; its measurements stay in the study",
}
# What Windows does not allow in a name.
FORBIDDEN = re.compile(r'[<>:"|?*\x00-\x1f]|[. ]+$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.IGNORECASE)
MOST_FOLDERS_DEEP = 8
# Of each kind of file in a batch, this many are tried to find one that can be shown.
TRIED_FILES = 3
# These say how one kind of file is laid out, and would make nonsense of another.
LAYOUT = ("axes", "shape", "dtype", "variable", "repeats")


def kept_name(name: str) -> str:
    """A dropped file's path as it is kept: as it was, but for what could not be stored or would lead elsewhere.

    Examples
    --------
    >>> kept_name("../week 4/P7+#1 50%.dcm"), kept_name("C:\\\\scans\\\\what?.png")
    ('week 4/P7+#1 50%.dcm', 'scans/what_.png')
    """
    typed = PureWindowsPath(name)
    parts = [FORBIDDEN.sub("_", part) for part in typed.parts[bool(typed.anchor) :] if part != ".."]
    return "/".join(parts[-MOST_FOLDERS_DEEP:]) or "scan"


def is_open(settings: Settings) -> bool:
    return bool(settings.dropped or settings.chosen)


def _dropped(study: Study, settings: Settings) -> Path:
    return study.folder / layout.UPLOADS / kept_name(settings.dropped)


def chosen_folders(study: Study) -> list[Path]:
    return [originals.likely_place(study.folder, *paths) for paths in study.state.settings.chosen]


def tell(study: Study, notices: Mapping[str, str]) -> None:
    """Keep what there is to say of files, by their names, until the user clears it."""
    with study.store.changing() as state:
        state.set(notices=state.settings.notices | dict(notices))


def expect(study: Study, names: Sequence[str]) -> None:
    """Note the files that the page is about to send. Any that never comes will be listed."""
    kept = dict.fromkeys(map(kept_name, names))
    with study.store.changing() as state:
        settings = state.settings
        state.set(
            dropped=settings.dropped or secrets.token_hex(4),
            expected=tuple(dict.fromkeys(settings.expected) | kept),
            notices={name: notice for name, notice in settings.notices.items() if name not in kept},
        )


def keep(study: Study, name: str, arrived: Path) -> None:
    """Move a file that has arrived whole into the batch. It never replaces another."""
    with study.store.changing() as state:
        state.set(dropped=state.settings.dropped or secrets.token_hex(4))
    with study.store.changing() as state:
        place = _dropped(study, state.settings)
        for path in (place / name if number == 1 else place / f"drop {number}" / name for number in count(1)):
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                arrived.replace(path)
                return
            if filecmp.cmp(path, arrived, shallow=False):
                state.set(notices=state.settings.notices | {name: "it was dropped twice, and is added once"})
                return


def checked_folder(study: Study, folder: Path) -> Path:
    folder = folder.resolve()
    if not folder.is_dir() or folder.is_relative_to(study.folder) or layout.is_our_output(folder):
        raise InputError("that is not a folder of scans; choose another")
    if not any(map(holds_scan, files_under(folder))):
        raise InputError(f"no scans were found there; skinoct reads {' '.join(READERS)}")
    return folder


def choose(study: Study, folder: Path) -> None:
    """Add a folder whose scans are to be read where they are."""
    paths = originals.paths_for(study.folder, checked_folder(study, folder))
    with study.store.changing() as state:
        state.set(chosen=tuple(dict.fromkeys((*state.settings.chosen, paths))))


def not_arrived(study: Study) -> list[str]:
    settings = study.state.settings
    place = _dropped(study, settings)
    return [name for name in settings.expected if name not in settings.notices and not (place / name).exists()]


def found(study: Study, stack: bool = False) -> tuple[list[Match], dict[str, str]]:
    """Which scan each of the batch's files is, and why each of its other files is none."""
    state, entries, notices = study.state, dict[Path, Entry](), dict[str, str]()
    is_frame, dropped = frame_test(study.folder, state, stack), _dropped(study, state.settings)
    roots = [root for root in (dropped, *chosen_folders(study)) if root.is_dir()]
    for root, file in ((place, file) for place in roots for file in files_under(place)):
        goes_with_a_scan = extension(file).lower() in (".json", ".db", ".ini") or structure_twin(file)
        if not holds_scan(file):
            notices |= {} if file.name.startswith(".") or goes_with_a_scan else {file.name: NO_SCAN}
        elif not any(map(file.resolve().is_relative_to, roots)):
            notices[file.name] = LEADS_OUT
        else:
            entry = found_under(root, file, is_frame)
            trail = re.sub(r"^[^/]*/?(drop \d+/)?", "", entry.trail) if root == dropped else entry.trail
            entries.setdefault(entry.path, replace(entry, trail=trail or entry.trail))
    return identified(study.folder, state, named(list(entries.values()))), notices


def by_kind(matches: Sequence[Match]) -> dict[str, list[Match]]:
    """The files that need a calibration, by their format and size. Raw files wait until the others have theirs."""
    kinds: dict[str, list[Match]] = {}
    for match in matches:
        if match.is_new and not (match.scan and match.has_moved):
            kinds.setdefault(_kind(match.place, match.signature), []).append(match)
    return dict(sorted(kinds.items(), key=lambda pair: is_raw(pair[0])))


@lru_cache(maxsize=2**16)
def _kind(place: Path, signature: str) -> str:
    return kind_of(place)


def is_raw(kind: str) -> bool:
    return kind.startswith("raw")


def sample_of(matches: Sequence[Match]) -> tuple[Match, Scan] | None:
    """One of these files that can be read as it is."""
    for match in matches[:TRIED_FILES]:
        with suppress(InputError):
            return match, read_as(match.place, NO_OPTIONS)
    return None


def turns(study: Study, kinds: Mapping[str, Sequence[Match]]) -> tuple[list[str], list[str], ScanOptions]:
    """The kinds that the next answer is for, those that are asked about afterwards, and what the form starts from.

    Pictures of another size are likely to have another pixel size, so each size that states none has its turn.
    """
    ordinary = [kind for kind in kinds if not is_raw(kind)]
    samples = {kind: sample_of(kinds[kind]) for kind in ordinary if len(ordinary) > 1}
    unstated = [kind for kind, sample in samples.items() if sample and not sample[1].spacing_um]
    now = unstated[:1] + [kind for kind in ordinary if kind not in unstated] or list(kinds)[:1]
    return now, [kind for kind in kinds if kind not in now], _suggested(study, [kind for kind in now if kind])


def _suggested(study: Study, kinds: Sequence[str]) -> ScanOptions:
    """What was last said of these kinds of file, where that is the same for all. Nothing is said of a new kind."""
    options = study.state.settings.options
    if not (known := calibrating.latest_by_kind(study.folder, study.state)):
        return options.sparing_the_file()
    common = options.for_every_scan()
    first, *others = [known.get(kind, common) for kind in kinds] or [common]
    differing = [name for name in first.given if any(other.text(name) != first.text(name) for other in others)]
    return first.sparing_the_file().without([name for name in differing if "spacing" not in name])


def take_log(study: Study, name: str, content: bytes) -> None:
    """A file that is no visit log is refused, and the last one stays."""
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, kept_name(name).rpartition("/")[2])).write_bytes(content)
        try:
            rows = read_rows(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), path.name)) from error
    study.set_log(path.name, rows)


def measure(study: Study, texts: Mapping[str, str], stack: bool = False, every_size: bool = False) -> None:
    """Add the files whose turn it is. `texts` is their calibration, whose spacing is for files that state none."""
    answer = ScanOptions.from_texts(texts).sparing_the_file()
    if not is_open(study.state.settings):
        raise InputError("no files are waiting; they may have been measured from another window")
    study.check_model()
    matches, notices = found(study, stack)
    notices |= dict.fromkeys(not_arrived(study), NOT_ARRIVED)
    kinds = by_kind(matches)
    now, later, suggested = turns(study, kinds)
    options = suggested.without(texts).overridden(answer)
    check_index_is_used(options.refractive_index, options.depth)
    if any(map(is_raw, now)) and not (options.shape and options.dtype and options.axes):
        raise InputError("a raw file needs its shape, its type of number and the order of its pixels; give all three")
    if every_size or not options.missing_spacing_um:
        later = list(filter(is_raw, later))
    held = {match.place for kind in later for match in kinds[kind]}
    changes = study.add([replace(match.entry, given=options) for match in matches if match.place not in held])
    changes.missing = study.forget_failed(chosen_folders(study))
    _delete_copies(study, [match for match in matches if match.entry.name in (*changes.repeated, *changes.removed)])
    notices |= {name: notice for listed, notice in NOTICES.items() for name in getattr(changes, listed)}
    notices |= {name: f"it brought the blood flow of {scan}" for name, scan in changes.flows.items()}
    with study.store.changing() as state:
        if kinds:
            state.set(options=state.settings.options.without(texts).overridden(options.without(LAYOUT)))
        state.set(notices=state.settings.notices | notices, expected=())
        if not held:
            state.set(dropped="", chosen=())
    study.pause(False)


def _delete_copies(study: Study, matches: Sequence[Match]) -> None:
    """Delete those of these files that were dropped and that no scan reads."""
    place, used = _dropped(study, study.state.settings), set(_uploads_in_use(study))
    for path in {match.place for match in matches if match.place.is_relative_to(place)} - used:
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)


def _uploads_in_use(study: Study) -> Iterator[Path]:
    return (study.folder / scan.relative_path for scan in study.state.scans.values() if originals.is_an_upload(scan))


def discard(study: Study) -> None:
    """Give up what still waits, with the copies that were made for it."""
    if (settings := study.state.settings).dropped:
        place = _dropped(study, settings)
        if any(path.is_relative_to(place) for path in _uploads_in_use(study)) or any(
            scan.own.flow and place.name in scan.own.flow for scan in study.state.scans.values()
        ):
            _delete_copies(study, [match for kind in by_kind(found(study)[0]).values() for match in kind])
        else:
            shutil.rmtree(place, ignore_errors=True)
    study.update(dropped="", expected=(), chosen=())
