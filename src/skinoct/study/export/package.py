"""A results folder in the forms that other programs take."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from skinoct import __version__, columns, cores
from skinoct.errors import InputError
from skinoct.files import (
    PARTIAL,
    as_path,
    digest,
    encoded,
    read_versioned,
    safe_name,
    staged,
    unless_read_only,
    versioned,
)
from skinoct.progress import Progress, silent
from skinoct.report.pages.methods import methods_paragraph
from skinoct.segmentation.registry import built_in_names
from skinoct.study import layout
from skinoct.study.export.contents import Statistics, Tables, checked, exported_tables
from skinoct.study.export.labels import Disclosure
from skinoct.study.export.scan_files import PARTS, ScanFiles
from skinoct.study.options import check_names
from skinoct.study.results.analyses import confirmed_plan
from skinoct.study.results.endpoints import trial_table
from skinoct.study.results.folder import Results
from skinoct.study.results.publishing import PUBLISHING, STALE_MARK, libraries, refreshed, state_of, write_key
from skinoct.study.state.codes import CODES, Key
from skinoct.tables.numbers import as_numbers
from skinoct.tables.writing import write_content, write_table, write_workbook

WORKBOOK, METHODS = "study.xlsx", "methods.txt"
KIND, FORMAT_VERSION = "export", 1
# What file browsers leave in a folder. They can hold the names of files that have gone.
SYSTEM_LITTER = (".DS_Store", "Thumbs.db")


@dataclass(frozen=True)
class Export:
    """`files` is from the export's folder. `key` is where the meanings of its codes are, if it has any.

    `stamp` tells later whether the study has changed since.
    """

    files: list[str]
    tables: Tables = field(repr=False)
    key: Path | None
    statistics: Statistics
    stamp: str = field(default="", repr=False)


def export_study(
    results: Results | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    include: Collection[str] = (),
    real_names: bool = False,
    keep: Collection[str] = (),
    mask_arms: bool = False,
    progress: Progress = silent,
) -> Export:
    """Write a workbook, tables and a methods paragraph to send on, as `skinoct export` does.

    It holds only skinoct's own measurements, the design's labels, and codes for scans, subjects and reviewers.
    If the study has been analysed, it also holds the statistics, made again under those codes.

    Parameters
    ----------
    results : Results, str or Path
        The study, or its folder.
    out : str or Path
        A new folder, or an earlier export, which is replaced whole.
    include : collection of str
        Files for each scan: "all", or some of boundaries, masks, nifti, rois, maps, slabs and attenuation.
    real_names : bool
        Keep everything, for your own use.
    keep : collection of str
        Further columns to let out as they are: the manifest's, "subject", "reviewed_by" or "review_notes".
    mask_arms : bool
        Put codes in place of the treatments and groups too.
    progress : callable, optional
        As `skinoct.progress` describes.

    Returns
    -------
    Export
        With the `files` that were written, and the `tables` in them.

    Examples
    --------
    >>> np.save("Smith.npy", skinoct.simulate(1).scan)
    >>> results = skinoct.measure_study("Smith.npy", "results", pattern="{subject}")
    >>> skinoct.export_study(results, "to-send").tables.scans[["scan", "subject"]]
         scan subject
    0  S00001    P001
    """
    out, parts = Path(out), list(dict.fromkeys([include] if isinstance(include, str) else include))
    check_names(parts, ("all", *PARTS), "--include")
    parts = list(PARTS) if "all" in parts else parts
    study = refreshed(results.folder if isinstance(results, Results) else as_path(results, "a results folder"))
    disclosure = checked(Disclosure(real_names, [keep] if isinstance(keep, str) else keep, mask_arms), study)
    earlier, stamp = _earlier_files(out), study.stamp("package")
    tables, statistics, key = _contents_and_key(study, disclosure, out)
    methods = [methods_paragraph(tables.scans, _software(study, real_names)), *statistics.methods]
    typed_headings = study.headings.keys() - set(columns.DESIGN_NAMES)
    dictionary = pd.DataFrame(
        {"column": column.name, "unit": column.unit, "meaning": column.meaning}
        | ({"meaning": f"The visit log's {study.headings[column.name]}"} if column.name in typed_headings else {})
        for column in [study.mark_columns.get(name) or columns.described(name) for name in tables.scans.columns]
    )
    typed = [name for name in tables.as_they_are if name != "subject"]
    numbers = {
        name: pd.Series(cells, tables.scans.index, object)
        for name in typed
        if (cells := as_numbers(tables.scans[name].tolist()))
    }
    sheets = {
        "scans": tables.scans.assign(**numbers),
        "dictionary": dictionary,
        "methods": pd.DataFrame({"methods": methods}),
    }
    sheets |= {
        name: table for name in ("outlines", "calipers", "edits", "readings") if len(table := getattr(tables, name))
    }

    written: list[str] = []
    with staged(removing=[out / name for name in earlier]) as stand_in:

        def path_for(name: str) -> Path:
            written.append(name)
            return stand_in(out / name)

        write_workbook(path_for(WORKBOOK), sheets | statistics.sheets)
        write_table(path_for(layout.MEASUREMENTS), tables.scans)
        write_table(path_for(layout.FRAMES), tables.frames)
        write_table(path_for(layout.PROFILES), tables.profiles)
        for name in sheets.keys() & {"outlines", "calipers"}:
            write_table(path_for(f"{name}.csv"), sheets[name])
        path_for(METHODS).write_bytes(encoded("\n\n".join(methods) + "\n"))
        for name, content in statistics.files.items():
            write_content(path_for(name), content)
        if parts:
            _write_scan_files(study, tables, real_names, parts, path_for, progress)
        written.sort()
        mark = versioned(KIND, FORMAT_VERSION, {"source": stamp, "files": written})
        stand_in(out / layout.EXPORT_MARK).write_bytes(encoded(mark))
    for place in sorted((path for path in out.rglob("*") if path.is_dir()), reverse=True):
        with suppress(OSError):
            place.rmdir()
    return Export(written, tables, key, statistics, stamp)


def _write_scan_files(
    study: Results,
    tables: Tables,
    real_names: bool,
    parts: Collection[str],
    path_for: Callable[[str], Path],
    progress: Progress,
) -> None:
    def write(name: str) -> None:
        if None not in (result := study.result(name)).review.excluded:
            stem = f"{safe_name(name)}-{digest(name)[:4]}" if real_names else tables.names[name]
            ScanFiles(result, stem, path_for).write(parts)

    # In the order of the codes, since the files' times would give away any other.
    names = sorted(study.measured, key=tables.names.__getitem__)
    # A volume has every core for its frames, and only one is held at a time.
    mapped = cores.in_order if all(study.result(name).frame_count == 1 for name in names) else map
    with progress("Exporting", len(names)) as advance:
        for _ in mapped(write, names):
            advance()


def _contents(results: Results, disclosure: Disclosure, key: Key) -> tuple[Tables, Statistics]:
    plan = confirmed_plan(results.folder / layout.STATS)
    table = trial_table(results, plan)
    tables = exported_tables(results, table, plan, disclosure, key)
    if not plan.stated() or state_of(results, "stats") == "none":
        return tables, Statistics()
    from skinoct.study.export.statistics import exported_statistics  # Its libraries take seconds to load.

    return tables, exported_statistics(table, plan, disclosure, tables)


def _contents_and_key(results: Results, disclosure: Disclosure, out: Path) -> tuple[Tables, Statistics, Path | None]:
    store = results.store
    if disclosure.real_names:
        return *_contents(results, disclosure, Key(None)), None
    if store.is_writable:
        with store.lock(PUBLISHING):
            contents = _contents(results, disclosure, key := Key(store.document(CODES)))
            store.set_document(CODES, key.codes)
            store.back_up()
            with unless_read_only():  # If it is open in Excel, it catches up at the next export.
                write_key(results.folder / layout.KEY, key)
        return *contents, results.folder / layout.KEY
    # Codes that cannot be kept must not be dealt: the same ones would later be dealt to other scans.
    key = Key(store.document(CODES), secret=digest(sorted(scan.sha256 for scan in results.measured.values())))
    contents, beside = _contents(results, disclosure, key), out.absolute().with_name(f"{out.absolute().name}-key.csv")
    write_key(beside, key)
    return *contents, beside


def _software(results: Results, real_names: bool) -> str:
    """A model of the user's own has a folder, whose name is theirs to choose."""
    despeckle, model = results.state.settings.despeckle, results.state.settings.model
    assert model
    used = ", ".join(f"{name} {version}" for name, version in libraries(results).items())
    versions = sorted({results.result(name).measured.skinoct_version for name in results.measured}) or [__version__]
    name = f"model {model.name}" if real_names or model.source in built_in_names() else "a model trained for the study"
    changes = "".join(f", {setting} = {value}" for setting, value in model.changes.items())
    filtered = "" if despeckle == "none" else f", after despeckling with {despeckle.upper()}"
    return (
        f"skinoct {' and '.join(versions)} ({used}). The skin surface and the dermal-epidermal junction were "
        f"found by its {model.method} method ({name}, SHA-256 {model.sha256[:12]}{changes}){filtered}."
    )


def _earlier_files(out: Path) -> set[str]:
    """Whatever else is in the folder would be sent on with the export, hidden or not."""
    earlier: set[str] = set()
    if (out / layout.EXPORT_MARK).exists():
        with read_versioned(out / layout.EXPORT_MARK, KIND, FORMAT_VERSION) as mark:
            earlier = {*mark["files"], STALE_MARK}
    files = [path for path in out.rglob("*") if path.is_file()]
    # Excel's mark that a workbook is open is left to it: that workbook cannot be replaced anyway.
    litter = {path for path in files if path.name.startswith((PARTIAL, "._")) or path.name in SYSTEM_LITTER}
    there = {path.relative_to(out).as_posix() for path in files if path not in litter and path.name != f"~${WORKBOOK}"}
    if out.is_file() or there - earlier - {layout.EXPORT_MARK}:
        raise InputError(f"{out}: holds files that skinoct did not export; give --out a new or empty folder")
    for path in litter:
        path.unlink(missing_ok=True)
    return there & earlier
