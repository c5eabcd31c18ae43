"""The report of a results folder."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from skinoct import columns
from skinoct.display import data_uri
from skinoct.report.figures import flow
from skinoct.report.pages.builder import Link, Picture, Section, number_text, page
from skinoct.report.screen_words import for_a_screen

WORST_FIRST = ("failed", "not_measurable", "flagged", "ok", "excluded")
# Pictures are inside the page while it stays small enough to mail. Later ones load from the folder.
EMBEDDED_BYTES = 12 * 2**20
PICTURE_WIDTH = 1100
MEDIA_TYPES = {".svg": "image/svg+xml", ".png": "image/png"}
LISTED = ("epidermis", "epidermis_sd", "stratum_corneum", "ra")
DESCRIBED = ("epidermis", "epidermis_median", "stratum_corneum", "ra", "rz", "sa", "dej_undulation")
FLOW_LISTED = ("vessel_density", "plexus_depth_um")
FLOW_DESCRIBED = (*FLOW_LISTED, "plexus_under_dej_um", "vessel_diameter_um", "superficial_flow", "deep_flow")
DEPTH_NOTES = {
    "as_stated": "Depth is as stated: the depth step is used as it is. If it is optical path, the true thickness is "
    "smaller by the refractive index, about 1.4. To say which it is, press Change… on the Review screen, or "
    "measure with --depth.",
    "optical": "Depth is optical: thickness is divided by the refractive index, and surface heights are not.",
    "tissue": "Depth is in tissue: thickness is as it is, and surface heights are multiplied by the refractive index.",
}

Row = Mapping[str, str | int | float | None]


@dataclass(frozen=True)
class ReportedScan:
    """`row` has None for what is missing. `pictures` is each file's caption."""

    name: str
    row: Row
    pictures: Mapping[Path, str]


def worst_first(row: Row) -> tuple[int, float]:
    return WORST_FIRST.index(str(row["status"])), float(row.get("coverage") or 0) * float(row.get("confidence") or 0)


def results_page(folder: Path, scans: Sequence[ReportedScan], stats: str, advice: Sequence[str] = ()) -> str:
    """`stats` says whether the statistics are `current` or `stale`, or that there are `none`. `advice` goes on top."""
    rows = [scan.row for scan in scans]
    counts = ", ".join(
        f"{n} {str(status).replace('_', ' ')}" for status, n in Counter(row["status"] for row in rows).items()
    )
    notes: list[str | Link] = [f"{len(scans)} {'scan' if len(scans) == 1 else 'scans'}, worst first: {counts}."]
    if corrected := sum(row.get("review") == "corrected" for row in rows):
        notes.append(f"Figures and overlays use the corrected boundaries of {corrected} of them.")
    notes += advice
    if stats != "none":
        state = " (stale: they are of older measurements, so press Analyse again)" if stats == "stale" else ""
        notes.append(Link(f"Statistics and plots{state}", "stats/report.html"))

    lengths = {_length_column(row, name) for row in rows for name in LISTED} - {None}
    listed = ["status", "frames", *columns.in_order(map(str, lengths)), "coverage", "confidence"]
    listed += ["dej_lost_mm"] if any(row.get("dej_lost_mm") for row in rows) else []
    listed += _filled(rows, ("level_db", "level_grey", *FLOW_LISTED))
    overview = pd.DataFrame({"scan": scan.name} | {name: scan.row.get(name) for name in listed} for scan in scans)
    overview = overview.astype(dict.fromkeys(listed[1:], float))
    used = {*listed, *(_length_column(row, name) for row in rows for name in DESCRIBED)} - {None}
    used |= {*_filled(rows, FLOW_DESCRIBED)}
    glossary = {f"{each.label}: {each.meaning}." for each in map(columns.described, map(str, used))}
    sections = [
        Section("", table=overview, links=[f"#scan-{number}" for number in range(len(scans))]),
        Section("How to read this", " ".join(sorted(glossary)), notes=list(_how_to_read(rows))),
        *_scan_sections(folder, scans),
    ]
    return page("skinoct report", notes, sections)


def _filled(rows: Sequence[Row], names: Sequence[str]) -> list[str]:
    return [name for name in names if any(row.get(name) is not None for row in rows)]


def _how_to_read(rows: Sequence[Row]) -> Iterator[str]:
    yield (
        "The surface is drawn in blue, the lower edge of a thick stratum corneum in yellow, and the dermal-epidermal "
        "junction (DEJ) in orange. A gap is a span that could not be seen."
    )
    if _filled(rows, ["flow_source"]):
        yield (
            "The figures of blood flow have been checked on simulated flow only, and not against real angiograms or "
            f"other programs. The pictures show the vessels that were counted. {flow.KEY}"
        )
    if any(row.get("spacing_source") == "unknown" for row in rows):
        yield (
            "Some scans have no spacing, so their results are in pixels and the model assumed a scale. To give one, "
            "press Change… on the Review screen, or measure with --spacing-um."
        )
    bases = {row.get("depth_basis") for row in rows if row.get("depth_step_um")}
    yield from (note for basis, note in DEPTH_NOTES.items() if basis in bases)
    if offsets := sorted({_length(row, "epidermis_offset") for row in rows if row.get("epidermis_offset_px")}):
        yield (
            f"The lines are where people trace them, which adds {' or '.join(offsets[:3])} to the physical thickness "
            "of every epidermis. Differences are not affected, but percentages are. To omit it, choose the "
            "physical boundaries under Change… on the Review screen, or measure with --landmarks physical."
        )


def _scan_sections(folder: Path, scans: Sequence[ReportedScan]) -> Iterator[Section]:
    room = EMBEDDED_BYTES
    for number, scan in enumerate(scans):
        pictures, notes, row = [], [], scan.row
        for path, caption in scan.pictures.items():
            room -= path.stat().st_size
            source = data_uri(path.read_bytes(), MEDIA_TYPES[path.suffix]) if room > 0 else None
            width, slices = (
                (flow.TILE_PIXELS, flow.SLICE_LABELS) if path.name == flow.FROM_ABOVE else (PICTURE_WIDTH, [])
            )
            pictures.append(Picture(source or path.relative_to(folder).as_posix(), width, caption, slices))
        if room <= 0 and pictures:
            notes.append("So that this page can be mailed, these pictures show only while it is in its results folder.")
        if row.get("duplicate_of"):
            notes.append(f"An identical copy of {row['duplicate_of']}.")
        if row.get("review") == "corrected":
            before = _length(row, "automatic_epidermis") or "not measured"
            notes.append(f"Corrected by {row['reviewed_by']}. Before that the epidermis was {before}.")
        if reason := for_a_screen(str(row["reason"])):
            notes.append(f"{reason[0].upper()}{reason[1:]}.")
        if row.get("flow_reason"):
            notes.append(
                f"Flow is {str(row['flow_status']).replace('_', ' ')}: {for_a_screen(str(row['flow_reason']))}."
            )
        if row.get("flow_motion_frames"):
            notes.append(f"Frames left out of the flow for motion: {row['flow_motion_frames']}.")
        figures = [f"{columns.OWN[f'{name}_um'].label} {text}" for name in DESCRIBED if (text := _length(row, name))]
        for column in map(columns.described, _filled([row], FLOW_DESCRIBED)):
            digits = column.digits if column.unit else None
            figures.append(
                f"{column.label} {number_text(row[column.name], digits)}\N{NO-BREAK SPACE}{column.unit}".strip()
            )
        badges = [str(row[name]) for name in ("status", "review") if row.get(name) not in (None, "automatic")]
        yield Section(scan.name, " · ".join(figures), pictures, notes=notes, badges=badges, anchor=f"scan-{number}")


def _length_column(row: Row, name: str) -> str | None:
    return next((column for column in (f"{name}_um", f"{name}_px") if row.get(column) is not None), None)


def _length(row: Row, name: str) -> str:
    column = _length_column(row, name)
    return f"{number_text(row[column], 1)}\N{NO-BREAK SPACE}{columns.OWN[column].unit}" if column else ""
