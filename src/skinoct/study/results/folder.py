"""An open results folder."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path

import pandas as pd

from skinoct import columns
from skinoct.display import summary_html
from skinoct.errors import InputError
from skinoct.files import as_path, digest
from skinoct.layers import NO_OFFSETS, Layers
from skinoct.scan import Scan, in_memory
from skinoct.study import layout
from skinoct.study.results import raters
from skinoct.study.results.edit_log import EditLog
from skinoct.study.results.records import FailedScan, MeasuredScan, Provenance
from skinoct.study.results.review import Review
from skinoct.study.results.scan_folder import Cell, Columns, Row
from skinoct.study.results.scan_result import Measured, ScanResult, read_original

# In the table even if no scan could be read.
ALWAYS = ("status", "reason", "flags", "frames", "coverage", "epidermis_um", "epidermis_px")


@dataclass(frozen=True)
class RunSummary:
    """What one call of `measure_study` did.

    `changed` is the scans that had been measured and were measured again with other settings, and `stranded` those
    with edits whose pixels are no longer in the study. `earlier` is where the last run's tables now are, if this one
    left out or changed any of its scans. `remembered` is the options that were in force without being given.
    """

    reused: int
    changed: int
    stranded: int
    earlier: Path | None
    failures: list[str]
    remembered: list[str]


class Results:
    """A results folder as it was when it was opened, with the reviewers' edits applied.

    Get one from `measure_study` or `open_results`. It can be read-only.

    Parameters
    ----------
    folder : str or Path
        The results folder.
    provenance : Provenance, optional
        Its settings and records, if they are not to be read from it.
    measure : callable, optional
        What gives each scan's measurements, for a caller that already holds some.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each scan, as in measurements.csv.
    frames : pandas.DataFrame
        A row for each frame, as in frames.csv.
    profiles : pandas.DataFrame
        A row for each scan, boundary and depth from it, as in profiles.csv.
    readings : pandas.DataFrame
        A row for each scan and independent rater.

    Examples
    --------
    >>> np.save("arm.npy", skinoct.simulate(1).scan)
    >>> results = skinoct.measure_study("arm.npy", out="results", spacing_um=(4.4, 4.4))
    >>> list(results.table["scan"]), results.scan("arm.npy").pixels.shape, results.layers("arm.npy").skin
    (['arm.npy'], (1, 460, 1355), 'thin')
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        provenance: Provenance | None = None,
        measure: Callable[[ScanResult], Measured] = ScanResult.measurements,
    ) -> None:
        folder = as_path(folder, "a results folder")
        self.folder, self.log = folder, EditLog(folder)
        self.provenance = provenance or Provenance.load(folder)
        self.last_run: RunSummary | None = None
        self.log.check(recorded_edits(folder, self.provenance))
        self.reviews = self.log.reviews()
        self.measured = cache(lambda name: measure(self.result(name)))
        self._original = lru_cache(maxsize=1)(lambda name: read_original(self.folder, self._record(name)))

    def _record(self, name: str) -> MeasuredScan:
        record = self.provenance.scans.get(name)
        if not isinstance(record, MeasuredScan):
            raise InputError(f"{self.folder}: {name!r} was not measured; see the scan column of {layout.MEASUREMENTS}")
        return record

    def review_of(self, key: str) -> Review:
        return self.reviews.get(key) or Review(key)

    def result(self, name: str, review: Review | None = None) -> ScanResult:
        """All that the folder holds of one measured scan, under its final review unless another is given."""
        record, model = self._record(name), self.provenance.model
        review = review or raters.final_review(record.edits, self.review_of)
        offsets_um = model.landmarks.from_physical_um if model else NO_OFFSETS
        return ScanResult(self.folder, record, review, self.log, offsets_um, partial(self._original, name))

    def scan(self, name: str) -> Scan:
        """Read one scan's original file again.

        Parameters
        ----------
        name : str
            As in the table's `scan` column.

        Returns
        -------
        Scan
            With the calibration that it was measured with.
        """
        return in_memory(self._original(name))

    def layers(self, name: str, automatic: bool = False) -> Layers:
        """One scan's boundaries.

        Parameters
        ----------
        name : str
            As in the table's `scan` column.
        automatic : bool
            As the model found them, without the reviewers' corrections.

        Returns
        -------
        Layers
            Excluded frames keep their lines.
        """
        return self.result(name).automatic_layers() if automatic else self.result(name).layers()

    @cached_property
    def measurements(self) -> dict[str, Measured]:
        """Of each scan that was measured."""
        return {name: self.measured(name) for name in self.provenance.measured}

    @cached_property
    def field_columns(self) -> dict[str, str]:
        """The column of each of the study's own fields, which is its name unless skinoct has a column of that name."""
        names = dict.fromkeys(name for record in self.provenance.scans.values() for name in record.fields)
        return {name: f"manifest_{name}" if name in columns.OWN else name for name in names}

    @cached_property
    def rows(self) -> dict[str, Row]:
        """Each scan's cells of `table`, but for its name and fields."""
        rows: dict[str, Row] = {
            name: {"status": "failed", "reason": record.error}
            if isinstance(record, FailedScan)
            else self.result(name).row(self.measurements[name])
            for name, record in self.provenance.scans.items()
        }
        firsts: dict[tuple[str, str | None], str] = {}

        def least_likely_a_copy(name: str) -> tuple[bool, bool, int]:
            """Not excluded, in the visit log, and with the shortest name, which a " (1)" copy never has."""
            return rows[name]["status"] == "excluded", not any(self._record(name).fields.values()), len(name)

        for name in sorted(self.measurements, key=least_likely_a_copy):
            record = self._record(name)
            first = firsts.setdefault((record.sha256, record.reading.variable), name)
            rows[name]["duplicate_of"] = "" if first == name else first
        return rows

    @property
    def table(self) -> pd.DataFrame:
        """A row for each scan."""
        present = {*ALWAYS, *(column.name for column in columns.REVIEW)}.union(*self.rows.values())
        cells = {name: [row.get(name) for row in self.rows.values()] for name in columns.in_order(present)}
        return self._with_fields(dict.fromkeys(self.rows, 1), cells)

    @property
    def frames(self) -> pd.DataFrame:
        """A row for each frame of each scan that was measured."""
        found = {name: self.result(name).frames(each) for name, each in self.measurements.items()}
        counts = {name: len(each["frame"]) for name, each in found.items()}
        cells = {column: _joined(found, counts, column) for column in columns.in_order(set().union(*found.values()))}
        return self._with_fields(counts, cells)

    @property
    def profiles(self) -> pd.DataFrame:
        """A row for each scan, boundary and depth from it, with the parts of the study's design."""
        found = {name: self.result(name).profile(each) for name, each in self.measurements.items()}
        counts = {name: len(each.get("reference", ())) for name, each in found.items()}
        table = self._with_fields(counts, {})
        table = table[[name for name in table if name in ("scan", *columns.DESIGN_NAMES)]]
        present = {"reference", "depth_um", "depth_px", "level"}.union(*found.values())
        return table.assign(
            **{
                column.name: pd.Series(
                    _joined(found, counts, column.name), dtype=object if column.digits is None else float
                )
                for column in columns.PROFILE
                if column.name in present
            }
        )

    @cached_property
    def reviews_by_scan(self) -> dict[str, list[Review]]:
        """Each measured scan's ordinary review, and then its raters'."""
        by_key = {record.edits: [self.review_of(record.edits)] for record in self.provenance.measured.values()}
        for key in filter(raters.is_a_raters, self.reviews):
            by_key.get(raters.scan_key_of(key), []).append(self.reviews[key])
        return {name: by_key[record.edits] for name, record in self.provenance.measured.items()}

    def each_reading(self, name: str) -> Iterator[tuple[Review, bool]]:
        """The model's, which has no edits, and each finished reading by a person; with whether it is the final one."""
        result = self.result(name)
        final = result.review if result.review.changes_figures else Review("")
        yield Review(""), not final.scan
        for review in self.reviews_by_scan[name]:
            if review.is_finished(result.frame_count) or review.scan == final.scan:
                yield review, review.scan == final.scan

    @property
    def readings(self) -> pd.DataFrame:
        """A row for each scan and rater, with whose reading is `final`. The model is the rater "automatic"."""
        found = {name: list(self.each_reading(name)) for name in self.provenance.measured}
        rows: list[Row] = [
            self.result(name, review).measurements().summary.row | {"rater": raters.label(review), "final": final}
            for name, readings in found.items()
            for review, final in readings
        ]
        cells = {name: [row.get(name) for row in rows] for name in columns.in_order(set().union(*rows))}
        table = self._with_fields({name: len(readings) for name, readings in found.items()}, cells)
        return table.assign(final=table["final"] == 1) if rows else table

    def _with_fields(self, rows_each: Mapping[str, int], cells: Columns) -> pd.DataFrame:
        names = [name for name, count in rows_each.items() for _ in range(count)]
        table: dict[str, object] = {"scan": pd.Series(names, dtype=object)}
        for field, column in self.field_columns.items():
            table[column] = pd.Series(
                [self.provenance.scans[name].fields.get(field, "") for name in names], dtype=object
            )
        for column, values in cells.items():
            if columns.OWN[column].digits is None:
                table[column] = pd.Series([value or "" for value in values], dtype=object)
            else:
                table[column] = pd.Series(values, dtype=int if column == "frame" else float)
        return pd.DataFrame(table)

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever a number or a field in the table can have."""
        places = {name: self.result(name).current_place.path.name for name in self.provenance.measured}
        return digest([(name, record.fields, places.get(name)) for name, record in self.provenance.scans.items()])

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r}, {len(self.provenance.scans)} scans)"

    def _repr_html_(self) -> str:
        table = self.table
        counts = ", ".join(f"{count} {status}" for status, count in table["status"].value_counts().items())
        shown = ["scan", *self.field_columns.values(), "status", "epidermis_um", "epidermis_px", "coverage", "review"]
        summary = summary_html("Results", {"folder": str(self.folder), "scans": counts})
        return summary + table[shown].to_html(index=False, max_rows=12, float_format="{:.2f}".format)


def _joined(found: Mapping[str, Columns], counts: Mapping[str, int], column: str) -> list[Cell]:
    """One column of each scan's rows, empty in those of a scan that lacks it."""
    return [cell for name, each in found.items() for cell in each.get(column) or [None] * counts[name]]


def recorded_edits(folder: Path, provenance: Provenance) -> int:
    """How many edits the log must have at least. Version 1 did not count them, but its table shows the edited scans."""
    if provenance.edits is not None:
        return provenance.edits
    try:
        table = pd.read_csv(folder / layout.MEASUREMENTS, usecols=["reviewed_at"], encoding_errors="replace")
    except (OSError, ValueError):
        return 0
    return int(table["reviewed_at"].count())


def open_results(folder: str | os.PathLike[str]) -> Results:
    """Open the results of a study.

    Parameters
    ----------
    folder : str or Path
        What `measure_study` or `skinoct measure` wrote, in this release or an earlier one.

    Returns
    -------
    Results
        With the edits that had been made by now.

    Examples
    --------
    >>> np.save("arm.npy", skinoct.simulate(1).scan)
    >>> _ = skinoct.measure_study("arm.npy", out="results")
    >>> skinoct.open_results("results")
    Results('results', 1 scans)
    """
    results = Results(folder)
    if not results.provenance.scans:
        raise InputError(f"{folder}: no run has finished here; run `skinoct measure` to its end first")
    return results


def load_layers(folder: str | os.PathLike[str], scan: str, automatic: bool = False) -> Layers:
    return open_results(folder).layers(scan, automatic)
