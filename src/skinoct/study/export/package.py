"""A results folder in the forms that other programs take."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from skinoct import columns, cores
from skinoct.errors import InputError
from skinoct.files import PARTIAL, as_path, digest, encoded, is_read_only, read_versioned, safe_name, staged, versioned
from skinoct.progress import Progress, silent
from skinoct.report.pages.methods import methods_paragraph
from skinoct.segmentation.registry import built_in_names
from skinoct.study import layout
from skinoct.study.export.contents import Disclosure, Statistics, Tables, checked, exported_tables
from skinoct.study.export.scan_files import PARTS, ScanFiles
from skinoct.study.inputs.entry import check_names
from skinoct.study.results.codes import Key
from skinoct.study.results.folder import Results
from skinoct.study.results.publishing import refreshed
from skinoct.study.results.writer import writing
from skinoct.tables.writing import write_content, write_table, write_workbook

WORKBOOK, METHODS = "study.xlsx", "methods.txt"
KIND, FORMAT_VERSION = "export", 1
# What file browsers leave in a folder. They can hold the names of files that have gone.
SYSTEM_LITTER = (".DS_Store", "Thumbs.db")


@dataclass(frozen=True)
class Export:
    """`files` is from the export's folder. `key` is where the meanings of its codes are, if it has any."""

    files: list[str]
    tables: Tables = field(repr=False)
    key: Path | None
    statistics: Statistics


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
    earlier = _earlier_files(out)
    tables, statistics, key = _contents_and_key(study, disclosure, out)
    methods = [methods_paragraph(tables.scans, _software(study, real_names)), *statistics.methods]
    dictionary = pd.DataFrame(
        {"column": each.name, "unit": each.unit, "meaning": each.meaning}
        for each in map(columns.described, tables.scans.columns)
    )
    sheets = {"scans": tables.scans, "dictionary": dictionary, "methods": pd.DataFrame({"methods": methods})}
    sheets |= {name: table for name, table in (("edits", tables.edits), ("readings", tables.readings)) if len(table)}

    written: list[str] = []
    with staged(removing=[out / name for name in earlier]) as stand_in:

        def path_for(name: str) -> Path:
            written.append(name)
            return stand_in(out / name)

        write_workbook(path_for(WORKBOOK), sheets | statistics.sheets)
        write_table(path_for(layout.MEASUREMENTS), tables.scans)
        write_table(path_for(layout.FRAMES), tables.frames)
        write_table(path_for(layout.PROFILES), tables.profiles)
        path_for(METHODS).write_bytes(encoded("\n\n".join(methods) + "\n"))
        for name, content in statistics.files.items():
            write_content(path_for(name), content)
        if parts:
            _write_scan_files(study, tables, real_names, parts, path_for, progress)
        written.sort()
        stand_in(out / layout.EXPORT_MARK).write_bytes(encoded(versioned(KIND, FORMAT_VERSION, {"files": written})))
    for place in sorted((path for path in out.rglob("*") if path.is_dir()), reverse=True):
        with suppress(OSError):
            place.rmdir()
    return Export(written, tables, key, statistics)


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
    names = sorted(measured := study.provenance.measured, key=tables.names.__getitem__)
    # A volume has every core for its frames, and only one is held at a time.
    each = cores.in_order if all(record.shape[0] == 1 for record in measured.values()) else map
    with progress("Exporting", len(names)) as advance:
        for _ in each(write, names):
            advance()


def _contents(results: Results, disclosure: Disclosure, key: Key) -> tuple[Tables, Statistics]:
    tables = exported_tables(results, disclosure, key)
    if not (results.folder / layout.STATS / layout.STATS_PLAN).is_file():
        return tables, Statistics()
    from skinoct.study.export.statistics import exported_statistics  # Its libraries take seconds to load.

    return tables, exported_statistics(results, disclosure, key, tables)


def _contents_and_key(results: Results, disclosure: Disclosure, out: Path) -> tuple[Tables, Statistics, Path | None]:
    folder, provenance = results.folder, results.provenance
    if disclosure.real_names:
        return *_contents(results, disclosure, Key(folder, provenance)), None
    try:
        with writing(folder):
            key = Key(folder, provenance)
            contents = _contents(results, disclosure, key)
            key.save()
        return *contents, folder / layout.KEY
    except OSError as error:
        if not is_read_only(error):
            raise
    # Codes that cannot be kept must not be dealt: the same ones would later be dealt to other scans.
    key = Key(folder, provenance, secret=digest(sorted(each.sha256 for each in provenance.measured.values())))
    contents, beside = (
        _contents(results, disclosure, key),
        out.absolute().with_name(f"{out.absolute().name}-key.csv"),
    )
    with staged() as stand_in:
        write_table(stand_in(beside), key.table())
    return *contents, beside


def _software(results: Results, real_names: bool) -> str:
    """A model of the user's own has a folder, whose name is theirs to choose."""
    provenance, model = results.provenance, results.provenance.model
    assert model
    libraries = ", ".join(f"{name} {version}" for name, version in provenance.libraries.items())
    name = f"model {model.name}" if real_names or model.source in built_in_names() else "a model trained for the study"
    changes = "".join(f", {setting} = {value}" for setting, value in model.changes.items())
    filtered = "" if provenance.despeckle == "none" else f", after despeckling with {provenance.despeckle.upper()}"
    return (
        f"skinoct {provenance.skinoct_version} ({libraries}). The skin surface and the dermal-epidermal junction were "
        f"found by its {model.method} method ({name}, SHA-256 {model.sha256[:12]}{changes}){filtered}."
    )


def _earlier_files(out: Path) -> set[str]:
    """Whatever else is in the folder would be sent on with the export, hidden or not."""
    earlier: set[str] = set()
    if (out / layout.EXPORT_MARK).exists():
        with read_versioned(out / layout.EXPORT_MARK, KIND, FORMAT_VERSION) as mark:
            earlier = set(mark["files"])
    files = [path for path in out.rglob("*") if path.is_file()]
    # Excel's mark that a workbook is open is left to it: that workbook cannot be replaced anyway.
    litter = {path for path in files if path.name.startswith((PARTIAL, "._")) or path.name in SYSTEM_LITTER}
    there = {path.relative_to(out).as_posix() for path in files if path not in litter and path.name != f"~${WORKBOOK}"}
    if out.is_file() or there - earlier - {layout.EXPORT_MARK}:
        raise InputError(f"{out}: holds files that skinoct did not export; give --out a new or empty folder")
    for path in litter:
        path.unlink(missing_ok=True)
    return there & earlier
