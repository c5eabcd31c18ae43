"""A study's tables at one moment."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal

import pandas as pd

from skinoct import columns
from skinoct.display import summary_html
from skinoct.errors import InputError
from skinoct.files import as_path, digest
from skinoct.layers import Layers
from skinoct.scan import Scan, in_memory
from skinoct.study import layout
from skinoct.study.changes.adding import Changes
from skinoct.study.opening.folder import open_store
from skinoct.study.results.advice import cautions_about, suggested_model
from skinoct.study.results.cache import Columns
from skinoct.study.results.scan_result import ScanResult, Workbench
from skinoct.study.results.tabling import in_parts, series_of, with_fields
from skinoct.study.state import raters
from skinoct.study.state.edits import Review
from skinoct.study.state.marks import Marks
from skinoct.study.state.records import Row, ScanRecord

# In the table even if no scan could be read.
ALWAYS = ("status", "reason", "flags", "frames", "coverage", "epidermis_um", "epidermis_px")
ALWAYS_IN_OUTLINES = (*(column.name for column in columns.OUTLINE), *ALWAYS)
ALWAYS_IN_PROFILES = ("reference", "depth_um", "depth_px", "level")
PROFILE_CELLS = 2000

Product = Literal["stats", "agreement", "package"]


class Results:
    """A results folder as it was when it was opened, with the reviewers' edits applied.

    Get one from `measure_study` or `open_results`. It can be read-only.

    Parameters
    ----------
    folder : str or Path
        The results folder.
    bench : Workbench, optional
        For a caller that has the study open already.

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
    outlines, calipers : pandas.DataFrame
        A row for each outline and for each caliper, as in outlines.csv and calipers.csv.

    Examples
    --------
    >>> np.save("arm.npy", skinoct.simulate(1).scan)
    >>> results = skinoct.measure_study("arm.npy", out="results", spacing_um=(4.4, 4.4))
    >>> list(results.table["scan"]), results.scan("arm.npy").pixels.shape, results.layers("arm.npy").skin
    (['arm.npy'], (1, 460, 1355), 'thin')
    """

    def __init__(self, folder: str | os.PathLike[str], bench: Workbench | None = None) -> None:
        self.folder = as_path(folder, "a results folder")
        self.bench = bench or Workbench(open_store(self.folder))
        self.store, self.state = self.bench.store, self.bench.store.read()
        self.last_run: Changes | None = None

    @cached_property
    def scans(self) -> dict[str, ScanRecord]:
        """Each scan that has a row, by its name."""
        return {scan.name: scan for scan in self.state.present() if scan.has_a_row}

    @cached_property
    def measured(self) -> dict[str, ScanRecord]:
        """These are the `scans` that did not fail."""
        return {name: scan for name, scan in self.scans.items() if scan.measured}

    @cached_property
    def missed(self) -> list[dict[str, str]]:
        """The fields of each visit that a log has with no file, and for which no other log has a scan."""
        logs = [log for log in self.state.settings.logs if log.in_use]

        def visit(fields: Mapping[str, str]) -> tuple[str, ...]:
            return tuple(fields.get(name, "") for name in columns.DESIGN_NAMES)

        told = {visit(scan.first_fields): scan.log for scan in self.scans.values()} if len(logs) > 1 else {}
        return [row for log in logs for row in log.missed if told.setdefault(visit(row), log.id) == log.id]

    def result(self, name: str, review: Review | None = None) -> ScanResult:
        """All that the study holds of one measured scan, under its final review unless another is given."""
        if name not in self.measured:
            raise InputError(f"{self.folder}: {name!r} was not measured; see the scan column of {layout.MEASUREMENTS}")
        return self.result_of(self.measured[name], review)

    def result_of(self, scan: ScanRecord, review: Review | None = None) -> ScanResult:
        if not scan.measured:
            raise InputError("this scan was not measured")
        review = review or raters.final_review(scan.edits, self.state.review_of)
        return ScanResult(self.bench, self.state, scan, scan.measured, review)

    def reading(self, key: str, rater: str = "") -> ScanResult:
        """The scan with that id, as it is shown. A `rater` sees the automatic lines and their own edits alone."""
        (scan,) = self.state.named([key])
        review = self.state.review_of(raters.reading_key(scan.edits, rater)) if rater else None
        if review and not review.history:
            raise InputError("this scan is not in your sample")
        return self.result_of(scan, review)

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
        return in_memory(self.result(name).scan())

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

    @property
    def marks(self) -> Marks:
        """The names of the study's outlines and calipers, and its scores."""
        return self.state.settings.marks

    @cached_property
    def mark_columns(self) -> dict[str, columns.Column]:
        """The declaration of each column that the calipers and the scores add to `table` and `readings`."""
        made = (scan.measured for scan in self.scans.values() if scan.measured)
        return self.marks.columns(with_pixels=not all(measured.calibration.spacing_um for measured in made))

    @cached_property
    def field_columns(self) -> dict[str, str]:
        """The column of each of the study's own fields, which is its name unless skinoct has a column of that name."""
        # The rows of one log have the same columns.
        examples = {(scan.log, *scan.first_fields, not scan.further_from_log): scan for scan in self.scans.values()}
        names = dict.fromkeys(name for scan in examples.values() for name in scan.fields)
        return {
            name: f"manifest_{name}" if name in columns.OWN or name in self.mark_columns else name for name in names
        }

    @cached_property
    def headings(self) -> dict[str, str]:
        """These are the visit logs' headings as they were typed, by their columns."""
        typed = {name: heading for log in self.state.settings.logs for name, heading in log.headings.items()}
        return {column: typed[name] for name, column in self.field_columns.items() if name in typed}

    def row_of(self, scan: ScanRecord, review: Review | None = None) -> Row:
        """One scan's cells of `table`, without its name, its fields and what it is a copy of."""
        try:
            return self.result_of(scan, review).row() if scan.measured else {"status": "failed", "reason": scan.error}
        except InputError as error:
            return {"status": "failed", "reason": str(error).removeprefix(f"{scan.path}: ")}

    @cached_property
    def rows(self) -> dict[str, Row]:
        """Each scan's cells of `table`, without its name and its fields."""
        rows = {name: self.row_of(scan) for name, scan in self.scans.items()}
        firsts: dict[tuple[str, str | None], str] = {}

        def least_likely_a_copy(name: str) -> tuple[bool, bool, int]:
            """Not excluded, in the visit log, and with the shortest name, which a " (1)" copy never has."""
            return rows[name]["status"] == "excluded", not any(self.scans[name].first_fields.values()), len(name)

        for name in sorted(self.measured, key=least_likely_a_copy):
            scan = self.scans[name]
            first = firsts.setdefault((scan.sha256, self.result(name).measured.reading.variable), name)
            rows[name]["duplicate_of"] = "" if first == name else first
        return rows

    @property
    def table(self) -> pd.DataFrame:
        """A row for each scan."""
        return self._table()

    def narrow_table(self) -> pd.DataFrame:
        """This is `table` without a wide log's further fields, which are slow to take apart."""
        return self._table(list(dict.fromkeys(name for scan in self.scans.values() for name in scan.first_fields)))

    def _table(self, first_fields: Sequence[str] | None = None) -> pd.DataFrame:
        always = (*ALWAYS, *(column.name for column in columns.REVIEW), *self.mark_columns)
        return self._long_table({name: [row] for name, row in self.rows.items()}, always, first_fields)

    @property
    def frames(self) -> pd.DataFrame:
        """A row for each frame of each scan that was measured."""
        return pd.concat(self.frames_in_parts(), ignore_index=True)

    @property
    def profiles(self) -> pd.DataFrame:
        """A row for each scan, boundary and depth from it, with the parts of the study's design."""
        return pd.concat(self.profiles_in_parts(), ignore_index=True)

    def frames_in_parts(self) -> Iterator[pd.DataFrame]:
        """`frames`, a few scans at a time."""
        most_frames = max((self.result_of(scan).frame_count for scan in self.measured.values()), default=1)
        cells_each = most_frames * (len(columns.OWN) + len(self.field_columns))
        for counts, cells in in_parts(list(self.measured), lambda name: self.result(name).frames(), cells_each):
            yield self._with_fields(counts, {name: cells[name] for name in columns.in_order(cells)})

    def profiles_in_parts(self) -> Iterator[pd.DataFrame]:
        """`profiles`, a few scans at a time."""
        types = {column.name: object if column.digits is None else float for column in columns.PROFILE}
        parts = in_parts(
            list(self.measured), lambda name: self.result(name).profile(), PROFILE_CELLS, ALWAYS_IN_PROFILES
        )
        for counts, cells in parts:
            profiles = {name: pd.Series(cells[name], dtype=types[name]) for name in types if name in cells}
            yield self._with_fields(counts, {}, self._design()).assign(**profiles)

    @cached_property
    def reviews_by_scan(self) -> dict[str, list[Review]]:
        """Each measured scan's ordinary review, and then its raters'."""
        by_key = raters.reviews_by_scan(self.state)
        return {name: by_key.get(scan.edits) or [Review("")] for name, scan in self.measured.items()}

    def each_reading(self, name: str) -> Iterator[tuple[Review, bool]]:
        """The model's, which has no edits, and each finished reading by a person; with whether it is the final one."""
        result = self.result(name)
        final = result.review if result.review.changes_figures or result.review.has_marks else Review("")
        yield Review(""), not final.key
        for review in self.reviews_by_scan[name]:
            if review.is_finished(result.frame_count) or (final.key and review.key == final.key):
                yield review, review.key == final.key

    @property
    def readings(self) -> pd.DataFrame:
        """A row for each scan and rater, with whose reading is `final`. The model is the rater "automatic"."""
        return self._by_reading(lambda result: [result.figures()], self.mark_columns)

    @property
    def outlines(self) -> pd.DataFrame:
        """A row for each scan and name of outline, and one for everything else in a scan that has an outline."""
        rows = {
            name: [row | {"duplicate_of": self.rows[name]["duplicate_of"]} for row in self.result(name).outline_rows()]
            for name in self._with_figures()
        }
        return self._long_table(rows, ALWAYS_IN_OUTLINES)

    @property
    def outline_readings(self) -> pd.DataFrame:
        """This is `outlines` for each rater. The model draws none, so its rows are of the final reading's outlines."""

        def rows_of(result: ScanResult) -> list[Row]:
            if result.review.key:
                return result.outline_rows()
            rows = result.outline_rows(self.result_of(result.record).outlines)
            return [row | dict.fromkeys(column.name for column in columns.OUTLINE[1:]) for row in rows]

        return self._by_reading(rows_of, ("rater", "final", *ALWAYS_IN_OUTLINES))

    @property
    def calipers(self) -> pd.DataFrame:
        """A row for each caliper in a frame that is not excluded, with the parts of the study's design."""
        found = {name: self.result(name).caliper_rows() for name in self._with_figures()}
        rows = [row for own in found.values() for row in own]
        cells = {column.name: series_of(column, [row[column.name] for row in rows]) for column in columns.CALIPER}
        return self._with_fields({name: len(own) for name, own in found.items()}, {}, self._design()).assign(**cells)

    def _with_figures(self) -> list[str]:
        return [name for name in self.measured if self.rows[name]["status"] != "failed"]

    def _design(self) -> list[str]:
        return [name for name in self.field_columns if name in columns.DESIGN_NAMES]

    def _by_reading(self, rows_of: Callable[[ScanResult], list[Row]], always: Iterable[str]) -> pd.DataFrame:
        rows: dict[str, list[Row]] = {
            name: [
                row | {"rater": raters.label(review), "final": final}
                for review, final in self.each_reading(name)
                for row in rows_of(self.result(name, review))
            ]
            for name in self.measured
        }
        table = self._long_table(rows, always)
        return table.assign(final=table["final"] == 1) if "final" in table else table

    def _long_table(
        self, by_scan: Mapping[str, list[Row]], always: Iterable[str], only: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """A table of each scan's rows, with the columns that it `always` has and those that any row has."""
        rows = [row for own in by_scan.values() for row in own]
        present = set(always).union(*rows)
        names = [
            *columns.in_order(present - self.mark_columns.keys()),
            *filter(present.__contains__, self.mark_columns),
        ]
        cells = {name: [row.get(name) for row in rows] for name in names}
        return self._with_fields({name: len(own) for name, own in by_scan.items()}, cells, only)

    def _with_fields(
        self, rows_each: Mapping[str, int], cells: Columns, only: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """A table of these cells, with every field of their scans unless `only` some first ones are wanted."""
        wanted = list(self.field_columns) if only is None else only
        texts: dict[str, str] = {}  # A log says the same things many times, and each is held once.

        def cells_of(name: str) -> list[str]:
            fields = self.scans[name].fields if only is None else self.scans[name].first_fields
            return [name, *(texts.setdefault(text := fields.get(field, ""), text) for field in wanted)]

        headings = ["scan", *(self.field_columns[field] for field in wanted)]
        declared = columns.OWN | self.mark_columns
        table = {name: series_of(declared[name], values) for name, values in cells.items()}
        return with_fields(list(map(cells_of, rows_each)), headings, list(rows_each.values()), table)

    def cautions(self) -> list[str]:
        """What anyone who is about to use these results should be told."""
        return cautions_about(self.rows.values(), len(self.state.present()) - len(self.scans))

    def suggestion(self) -> str:
        """Suggest the lesional model if the default one has lost the DEJ in many of the scans, or else say nothing."""
        return suggested_model(self.rows.values(), self.state.settings.model)

    def advice(self) -> list[str]:
        """The cautions and any suggestion, as `measure`, the report and the Analysis screen give them."""
        return list(filter(None, [*self.cautions(), self.suggestion()]))

    def stamp(self, product: Product) -> str:
        """What something that is made from these results carries, to tell later whether it is still current."""
        stamp = raters.stamp(self.state, with_readings=product != "stats")
        plan = self.folder / layout.STATS / layout.STATS_PLAN
        plan_revision = plan.read_bytes() if plan.is_file() else b""
        return f"{stamp}-{digest(columns.SIGNATURE, plan_revision)}"

    def is_current(self, product: Product, stamp: object) -> bool:
        """Whether nothing that could alter it has changed since a product got that stamp. All else asks here."""
        as_migrated = (stamp, raters.stamp(self.state, with_readings=True)) == self.state.settings.migrated_stamp
        return stamp == self.stamp(product) or as_migrated

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r}, {len(self.scans)} scans)"

    def _repr_html_(self) -> str:
        table = self.table
        counts = ", ".join(f"{count} {status}" for status, count in table["status"].value_counts().items())
        shown = ["scan", *self.field_columns.values(), "status", "epidermis_um", "epidermis_px", "coverage", "review"]
        summary = summary_html("Results", {"folder": str(self.folder), "scans": counts})
        return summary + table[shown].to_html(index=False, max_rows=12, float_format="{:.2f}".format)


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
    if not results.scans:
        raise InputError(f"{folder}: no run has finished here; run `skinoct measure` to its end first")
    return results


def load_layers(folder: str | os.PathLike[str], scan: str, automatic: bool = False) -> Layers:
    return open_results(folder).layers(scan, automatic)
