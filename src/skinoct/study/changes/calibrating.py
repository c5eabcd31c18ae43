"""Which options a new scan starts with, and how the options of a study's scans change."""

import warnings
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from skinoct.calibration import check_index_is_used
from skinoct.errors import InputError
from skinoct.io.kinds import READERS, extension
from skinoct.io.reading import SAME_SPACING, read_as
from skinoct.io.sizes import kind_of
from skinoct.segmentation.registry import ModelChoice
from skinoct.study.changes.originals import is_an_upload, likely_place
from skinoct.study.options import OPTIONS, TYPED, ScanOptions, StudyOptions
from skinoct.study.state.records import ModelRecord, ScanRecord, State

Spacing = tuple[float, ...]


def format_of(path: Path) -> str | None:
    return READERS.get(extension(path).lower())


def kind_of_scan(folder: Path, scan: ScanRecord) -> str:
    """The scan's kind, as `kind_of` gives it. If its file is out of reach, that is told from its record."""
    kind = kind_of(likely_place(folder, scan.path, scan.relative_path))
    return kind or ("{} {} x {}".format(format_of(Path(scan.path)), *scan.measured.shape[1:]) if scan.measured else "")


def as_before(folder: Path, state: State, given: ScanOptions) -> Callable[[Path], ScanOptions]:
    """A function that gives a new file the options of the latest scans like it, or else the study's.

    The likest scans have its format and its size of picture, and lie in its folder. The options that are `given` now
    come first. A spacing that is only inherited spares the file's own, unless it has replaced that same one before.
    """
    latest: dict[str | None, dict[tuple[Path, object, ScanOptions], ScanRecord]] = {}
    for scan in state.present():
        place = likely_place(folder, scan.path, scan.relative_path)
        alike = latest.setdefault(format_of(place), {})
        key = place.parent, scan.measured and scan.measured.shape[1:], scan.batch.without(["flow"])
        alike.pop(key, None)
        alike[key] = scan
    study = state.settings.options
    kind_by_id = cache(lambda key: kind_of_scan(folder, state.scans[key]))
    corrections = cache(lambda: _corrections(folder, state))

    def inherited(place: Path) -> ScanOptions:
        if not (alike := latest.get(format_of(place))):
            return study
        keys = list(reversed(alike))
        if len({options for *_, options in keys}) > 1:
            kind = kind_of(place)
            keys.sort(key=lambda key: (kind_by_id(alike[key].id) != kind, key[0] != place.parent))
        return keys[0][2]

    def options_for(place: Path) -> ScanOptions:
        options = inherited(place).sparing_the_file()
        spacing_um = None if given.spacing_um else options.missing_spacing_um
        if wrong := spacing_um and corrections().get((format_of(place), spacing_um)):
            # A file that cannot be read yet is taken to be like the others.
            stated_um = _stated_spacing(place, options, wrong[0])
            if stated_um and any(np.allclose(stated_um[:2], each[:2], rtol=SAME_SPACING) for each in wrong):
                return replace(options, spacing_um=spacing_um, missing_spacing_um=None)
        return options

    return options_for


def _corrections(folder: Path, state: State) -> dict[tuple[str | None, Spacing], list[Spacing]]:
    """List the files' own spacings that a batch's spacing has replaced, by the format and that spacing."""
    found: dict[tuple[str | None, Spacing], dict[Spacing, None]] = {}
    tried: set[object] = set()
    for scan in state.present():
        if not scan.batch.spacing_um:
            continue
        place = likely_place(folder, scan.path, scan.relative_path)
        key = format_of(place), scan.batch.spacing_um
        stated_um = scan.measured.calibration.replaced_spacing_um if scan.measured else None
        # Where the record does not say, one file speaks for those of its size in its folder.
        if not stated_um and (like := (key, place.parent, scan.measured and scan.measured.shape)) not in tried:
            tried.add(like)
            stated_um = None if scan.overwritten else _stated_spacing(place, scan.options)
        if stated_um:
            found.setdefault(key, {})[stated_um] = None
    return {key: list(spacings) for key, spacings in found.items()}


def _stated_spacing(place: Path, options: ScanOptions, if_unreadable: Spacing | None = None) -> Spacing | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return read_as(place, options.without(["spacing_um", "depth", "repeats"])).spacing_um
    except InputError:
        return if_unreadable


def latest_by_kind(folder: Path, state: State) -> dict[str, ScanOptions]:
    """What was last said of each kind of file that the study has."""
    latest: dict[object, ScanRecord] = {}
    for scan in state.present():
        key = format_of(Path(scan.path)), scan.measured and scan.measured.shape[1:], scan.batch
        latest.pop(key, None)
        latest[key] = scan
    return {kind_of_scan(folder, scan): scan.batch.without(["flow"]) for scan in latest.values()}


def give(state: State, given: ScanOptions, forget: Collection[str], named: Collection[str]) -> None:
    """Give a command's options to the study and to the scans that it names.

    Scans from other folders may be from another scanner, and take only the options in which all scans must agree.
    No command can name a dropped scan, so it changes with the named ones, unless it had another answer than they had.
    """
    before = {state.scans[key].batch for key in named if state.scans[key].measured}
    shared = [name for name in forget if name in OPTIONS and OPTIONS[name].for_every_scan]
    for scan in list(state.scans.values()) if given.given or forget else ():
        batch = scan.batch.without(shared).overridden(given.for_every_scan())
        if scan.id in named:
            batch = batch.without(forget).overridden(given)
        elif is_an_upload(scan):
            others = [name for name in TYPED if batch.text(name) not in {"", *(old.text(name) for old in before)}]
            batch = batch.without(set(forget) - set(others)).overridden(given.without(others).sparing_the_file())
        if batch != scan.batch:
            state.put(scan, batch=batch)
    state.set(options=state.settings.options.without(forget).overridden(given))


def set_for(state: State, scans: Iterable[ScanRecord], answer: ScanOptions, emptied: Collection[str] = ()) -> None:
    """Set options for these scans, above all else. One that is `emptied` goes back to the log's or the file's."""
    for scan in scans:
        state.put(scan, own=scan.own.without(emptied).overridden(answer), batch=scan.batch.without(emptied))


def choose_model(folder: Path, state: State, given: StudyOptions) -> None:
    """Give the study the model and the filter that are `given`, or else those that it had, as they are now installed.

    They hold for the whole study, so a change sends every scan for measuring again.
    """
    settings, forget = state.settings, given.forget
    earlier = None if "model" in forget else settings.model
    if not earlier or (given.model and str(ModelChoice.of(given.model).folder) != earlier.source):
        choice = ModelChoice.of(given.model, given.model_settings)
    else:
        try:
            choice = ModelChoice.of(earlier.source, {**earlier.changes, **given.model_settings})
        except InputError:
            raise InputError(
                f"{folder}: its scans were measured with the model {earlier.source}, which is not there; say with "
                "--model where it is now, or which to use instead"
            ) from None
    despeckle = given.despeckle or ("none" if "despeckle" in forget else settings.despeckle)
    state.set(model=ModelRecord.of(choice), despeckle=despeckle)
    for scan in state.present() if state.settings.method != settings.method else ():
        state.put(scan, waiting=True)


def set_for_all(state: State, given: ScanOptions) -> None:
    """Give every scan these options, whatever it had. A spacing leaves a file's own alone."""
    for scan in state.present():
        stated = [name for name, origin in scan.origins().items() if origin in ("own", "listed")]
        scan = state.put(scan, batch=scan.batch.overridden(given.sparing_the_file()))
        set_for(state, [scan], given.without([name for name in given.given if name not in stated]))
    state.set(options=state.settings.options.overridden(given.sparing_the_file()))


def check_options(before: State, after: State) -> None:
    """Refuse a change that leaves any scan with options that contradict each other."""
    for key, scan in after.scans.items():
        if scan is not before.scans.get(key) and not scan.left:
            check_index_is_used(scan.options.refractive_index, scan.options.depth)
