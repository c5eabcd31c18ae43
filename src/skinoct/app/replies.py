"""What the page is told about scans. In blinded mode, nothing here repeats a name, a field or anything typed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skinoct.app.table import ResultsTable
from skinoct.errors import InputError
from skinoct.layers import Floats, Layers
from skinoct.measurement.features import Binning, feature_names, feature_table
from skinoct.measurement.thickness import first_layer, known_mean
from skinoct.report.figures.views import map_view
from skinoct.report.pages.results import worst_first
from skinoct.study.inputs.entry import ScanOptions
from skinoct.study.results.raters import final_review, rater_of, reading_key
from skinoct.study.results.records import FailedScan
from skinoct.study.results.review import Edit, Exclusion, Review
from skinoct.study.results.scan_folder import Row
from skinoct.study.results.scan_result import ScanResult
from skinoct.study.review import reviewing
from skinoct.study.review.workspace import Item, Workspace

UNREADABLE = "the file is damaged, or was moved; someone who is not blinded should run `skinoct measure` again"
FIGURES = ("coverage", "confidence", "epidermis_um", "epidermis_px", "stratum_corneum_um", "stratum_corneum_px")
ROW = ("status", "reason", "flags", "frames", "skin", *FIGURES)
HISTORY = 30
# The options that the calibration form has.
FORM = ("spacing_um", "depth", "refractive_index", "skin", "landmarks", "intensity", "db_range", "focus", "axes")


@dataclass(frozen=True)
class Replies:
    """A `rater` is told of their own sample and their own edits alone."""

    workspace: Workspace
    table: ResultsTable
    blind: bool
    rater: str

    def queue(self) -> list[dict[str, Any]]:
        """Worst first, but for a rater. Ties are in the order of the codes, which tells nothing."""
        reviews, rows = self.workspace.log.reviews(), []

        def review_of(key: str) -> Review:
            return reviews.get(key) or Review(key)

        for item in self.workspace.items().values():
            record = item.record
            if isinstance(record, FailedScan):
                rows += [] if self.rater else [self._row(item, _failed(record.error))]
            elif not self.rater:
                rows.append(self.row(item, self.workspace.result(record, final_review(record.edits, review_of))))
            elif own := reviews.get(reading_key(record.edits, self.rater)):
                rows.append(self.row(item, self.workspace.result(record, own)))
        return sorted(rows, key=lambda row: (() if self.rater else worst_first(row), row["code"]))

    def row(self, item: Item, result: ScanResult) -> dict[str, Any]:
        review, frames = result.review, result.frame_count
        row: Row = self._figures(result) | {"review": review.state(frames), "done": review.is_finished(frames)}
        row["version"] = reviewing.version_of(result)
        if len(exclusions := review.exclusions(frames)) == frames:
            reason = "; ".join(dict.fromkeys(map(self._reason, exclusions.values())))
            row |= dict.fromkeys(FIGURES) | {"status": "excluded", "reason": reason}
        return self._row(item, row)

    def _row(self, item: Item, figures: Row) -> dict[str, Any]:
        row: dict[str, Any] = figures | {"code": item.code}
        if row["status"] == "failed":  # There is nothing to review in it.
            row |= {"review": "automatic", "done": True} | ({"reason": UNREADABLE} if self.blind else {})
        if self.blind:
            return row | {"name": f"Scan {item.code[:6].upper()}", "fields": {}}
        return row | {"name": item.name, "fields": {name: text for name, text in item.record.fields.items() if text}}

    def _figures(self, result: ScanResult) -> Row:
        """An edited scan's are worked out here only as far as the queue shows them, if they are not yet stored."""
        try:
            if stored := self.table.stored(result):
                return {name: stored.summary.row.get(name) for name in ROW}
            earlier = result.place.summary() or result.measurements().summary
            row = {name: earlier.row.get(name) for name in ROW} | self._thickness(result)
            if not row["coverage"]:
                return row | {"status": "not_measurable", "reason": "", "flags": ""}
            return row | ({"status": "ok", "reason": ""} if row["status"] == "not_measurable" else {})
        except InputError as error:
            return _failed(str(error))

    def _thickness(self, result: ScanResult) -> Row:
        layers, step_um = self._counted_layers(result), result.record.calibration.tissue_step_um
        thickness, confidence = first_layer(layers)
        seen, counted = np.isfinite(thickness), result.frame_count - len(result.review.exclusions(result.frame_count))
        coverage = float(seen.mean(axis=1).sum()) / max(counted, 1)
        quality: Row = {"coverage": coverage, "confidence": _mean(confidence[seen], 1)}
        return quality | {
            f"{name}_{unit}": _mean(rows, step)
            for name, rows in (("epidermis", layers.epidermis_px), ("stratum_corneum", layers.stratum_corneum_px))
            for unit, step in (("um", step_um), ("px", 1))
        }

    def _counted_layers(self, result: ScanResult) -> Layers:
        excluded = [frame for frame in result.review.excluded if frame is not None]
        return result.layers(self.workspace.automatic_layers(result)).without(excluded)

    def _reason(self, exclusion: Exclusion) -> str:
        return exclusion.cause if self.blind else str(exclusion)

    def scan(self, item: Item, result: ScanResult) -> dict[str, Any]:
        (frames, rows, columns), ruler, review = result.record.shape, result.record.calibration.ruler, result.review
        calibration = result.record.calibration
        return self.row(item, result) | {
            "calibration": {
                "spacing": calibration.spacing_um,
                "source": calibration.spacing_source,
                "depth": calibration.depth,
                "index": calibration.refractive_index,
                "form": form_texts(result.record.reading, calibration.spacing_um),
            },
            "finalOf": "" if self.rater or not rater_of(review) else self._who(rater_of(review)),
            "flow": calibration.flow is not None,
            "shape": {"frames": frames, "rows": rows, "columns": columns},
            "unit": ruler.symbol,
            "step": {"depth": ruler.row, "lateral": ruler.column},
            "excluded": None in review.excluded,
            "frameStates": ["excluded" if at in review.excluded else review.state_of(at) for at in range(frames)],
            "undo": self._edit(review.done[-1]) if review.done else None,
            "redo": self._edit(review.undone[-1]) if review.undone else None,
            "history": [self._edit(edit) for edit in review.history[: -HISTORY - 1 : -1]],
            "rois": [
                {"id": number, "frame": edit.frame, **edit.details} | ({"label": ""} if self.blind else {})
                for number, edit in review.rois.items()
            ],
        }

    def _edit(self, edit: Edit) -> dict[str, Any]:
        return {name: getattr(edit, name) for name in ("revision", "at", "action", "frame")} | {
            "who": self._who(edit.who)
        }

    def _who(self, name: str) -> str:
        return "You" if self.rater else "A reviewer" if self.blind else name

    def overview(self, result: ScanResult) -> dict[str, Any]:
        """The whole scan's thickness as it now is."""
        layers, step = self._counted_layers(result), result.record.calibration.ruler.row
        figures = dict.fromkeys(FIGURES) if None in result.review.excluded else self._thickness(result)
        return map_view(first_layer(layers)[0] * step) | {"figures": figures}

    def frame(self, result: ScanResult, frame: int) -> dict[str, Any]:
        review, automatic = result.review, self.workspace.automatic_layers(result)
        layers = result.frame_layers(automatic, frame)
        return {
            "frame": frame,
            "version": reviewing.version_of(result),
            "lines": _lines(layers.boundaries),
            "confidence": _lines(layers.confidence),
            "automatic": _lines(automatic.frame(frame).boundaries) if frame in review.corrections else None,
            "anchors": [vars(each) for each in reviewing.marks(review, frame, layers.dej.shape[1])[0]],
            "mean": _mean(first_layer(layers)[0], result.record.calibration.ruler.row),
            "excluded": self._reason(review.excluded[frame]) if frame in review.excluded else None,
        }

    def features(self, result: ScanResult, roi: int) -> dict[str, float | None]:
        if roi not in (regions := result.review.regions()):
            raise InputError("that ROI was removed, or is in an excluded frame")
        row = feature_table(scan := result.scan(), [regions[roi]], Binning()).iloc[0]
        return {name: float(row[name]) if np.isfinite(row[name]) else None for name in feature_names(scan)}


def form_texts(options: ScanOptions, spacing_um: tuple[float, ...] | None = None) -> dict[str, object]:
    """What the calibration form starts from."""
    spacing_um = spacing_um or options.spacing_um or options.missing_spacing_um
    given = {name: getattr(options, name) for name in FORM}
    return given | {"spacing_um": spacing_um, "focus": str(options.focus or "")}


def _failed(cause: str) -> Row:
    return dict.fromkeys(ROW) | {"status": "failed", "reason": cause}


def _mean(rows: Floats, step: float) -> float | None:
    mean = float(known_mean(rows.ravel())) * step
    return mean if np.isfinite(mean) else None


def _lines(lines: dict[str, Floats]) -> dict[str, list[float | None]]:
    return {name: [at if at == at else None for at in each[0].round(2).tolist()] for name, each in lines.items()}
