"""What the page is told about scans. In blinded mode, nothing here repeats a name, a field or anything typed."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skinoct.errors import InputError
from skinoct.layers import Floats, Layers
from skinoct.measurement.features import Binning, feature_names, feature_table
from skinoct.measurement.thickness import known_mean
from skinoct.report.figures.views import map_view
from skinoct.report.pages.results import worst_first
from skinoct.study.results.records import FailedScan
from skinoct.study.results.review import Exclusion, Review
from skinoct.study.results.scan_folder import Row
from skinoct.study.results.scan_result import ScanResult
from skinoct.study.review import reviewing
from skinoct.study.review.workspace import Item, Workspace

UNREADABLE = "the file is damaged, or was moved; someone who is not blinded should run `skinoct measure` again"
FIGURES = ("coverage", "confidence", "epidermis_um", "epidermis_px", "stratum_corneum_um", "stratum_corneum_px")
ROW = ("status", "reason", "flags", "frames", *FIGURES)
HISTORY = 30


@dataclass(frozen=True)
class Replies:
    workspace: Workspace
    blind: bool
    _rows: dict[object, Row] = field(default_factory=dict)

    def queue(self) -> list[dict[str, Any]]:
        """Worst first. Ties are in the order of the codes, which tells nothing."""
        reviews, items = self.workspace.log.reviews(), self.workspace.items().values()
        rows = [self.row(item, reviews.get(getattr(item.record, "edits", "")) or Review("")) for item in items]
        return sorted(rows, key=lambda row: (worst_first(row), row["code"]))

    def row(self, item: Item, review: Review) -> dict[str, Any]:
        figures = self._figures(item, review)
        frames = int(figures["frames"] or 0)
        row = figures | {"code": item.code, "review": review.state(frames)}
        if frames and len(exclusions := review.exclusions(frames)) == frames:
            reason = "; ".join(dict.fromkeys(map(self._reason, exclusions.values())))
            row |= dict.fromkeys(FIGURES) | {"status": "excluded", "reason": reason}
        if self.blind:
            hidden = {"reason": UNREADABLE} if row["status"] == "failed" else {}
            return row | hidden | {"name": f"Scan {item.code[:6].upper()}", "fields": {}}
        return row | {"name": item.name, "fields": {name: text for name, text in item.record.fields.items() if text}}

    def _figures(self, item: Item, review: Review) -> Row:
        """An edited scan's are worked out here only as far as the queue shows them, if they are not yet stored."""
        if isinstance(item.record, FailedScan):
            return dict.fromkeys(ROW) | {"status": "failed", "reason": item.record.error}
        if (key := (item.record.folder, review.scan, review.revision)) in self._rows:
            return self._rows[key]
        result = self.workspace.result(item.record, review)
        try:
            if stored := result.current_place.summary():
                return self._rows.setdefault(key, {name: stored.row.get(name) for name in ROW})
            earlier = result.place.summary() or result.measurements().summary
            return {name: earlier.row.get(name) for name in ROW} | self._thickness(result)
        except InputError as error:
            return dict.fromkeys(ROW) | {"status": "failed", "reason": str(error)}

    def _thickness(self, result: ScanResult) -> Row:
        layers, step_um = self._counted_layers(result), result.record.calibration.tissue_step_um
        return {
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
        return self.row(item, review) | {
            "version": reviewing.version_of(result),
            "shape": {"frames": frames, "rows": rows, "columns": columns},
            "unit": ruler.symbol,
            "step": {"depth": ruler.row, "lateral": ruler.column},
            "excluded": None in review.excluded,
            "frameStates": ["excluded" if at in review.excluded else review.state_of(at) for at in range(frames)],
            "undo": {"frame": review.done[-1].frame} if review.done else None,
            "redo": {"frame": review.undone[-1].frame} if review.undone else None,
            "history": [
                {
                    "who": "A reviewer" if self.blind else edit.who,
                    "at": edit.at,
                    "action": edit.action,
                    "frame": edit.frame,
                }
                for edit in review.history[: -HISTORY - 1 : -1]
            ],
            "rois": [
                {"id": number, "frame": edit.frame, **edit.details} | ({"label": ""} if self.blind else {})
                for number, edit in review.rois.items()
            ],
        }

    def overview(self, result: ScanResult) -> dict[str, Any]:
        """The whole scan's thickness as it now is."""
        layers, step = self._counted_layers(result), result.record.calibration.ruler.row
        mean = None if None in result.review.excluded else _mean(layers.epidermis_px, step)
        return map_view(layers, step) | {"mean": mean}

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
            "mean": _mean(layers.epidermis_px, result.record.calibration.ruler.row),
            "excluded": self._reason(review.excluded[frame]) if frame in review.excluded else None,
        }

    def features(self, result: ScanResult, roi: int) -> dict[str, float | None]:
        if roi not in (regions := result.review.regions()):
            raise InputError("that ROI was removed, or is in an excluded frame")
        row = feature_table(scan := result.scan(), [regions[roi]], Binning()).iloc[0]
        return {name: float(row[name]) if np.isfinite(row[name]) else None for name in feature_names(scan)}


def _mean(rows: Floats, step: float) -> float | None:
    mean = float(known_mean(rows.ravel())) * step
    return mean if np.isfinite(mean) else None


def _lines(lines: dict[str, Floats]) -> dict[str, list[float | None]]:
    return {name: [at if at == at else None for at in each[0].round(2).tolist()] for name, each in lines.items()}
