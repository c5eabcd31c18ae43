"""What the page is told about scans. In blinded mode, nothing here names a file or repeats a manifest's field."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skinoct.errors import InputError
from skinoct.layers import Floats, Layers
from skinoct.measurement.features import Binning, feature_names, feature_rows
from skinoct.measurement.thickness import known_mean
from skinoct.report.results import badness
from skinoct.report.views import map_view
from skinoct.scan import Calibration
from skinoct.study import reviewing
from skinoct.study.edits import Review
from skinoct.study.features import drawn_regions
from skinoct.study.publishing import shown
from skinoct.study.workspace import Item, Workspace

UNREADABLE = "the file is damaged, or was moved; someone who is not blinded should run `skinoct measure` again"
ROW = ("status", "reason", "flags", "coverage", "confidence", "epidermis_um", "epidermis_px", "frames")
HISTORY = 30


@dataclass(frozen=True)
class Replies:
    workspace: Workspace
    blind: bool
    _rows: dict[str | None, dict[str, Any]] = field(default_factory=dict)

    def queue(self) -> list[dict[str, Any]]:
        """Worst first. Ties are in the order of the codes, which tells nothing."""
        reviews, items = self.workspace.log.reviews(), self.workspace.items().values()
        rows = [self.row(item, reviews.get(item.record.get("edits", "")) or Review("")) for item in items]
        return sorted(rows, key=lambda row: (badness(row), row["code"]))

    def row(self, item: Item, review: Review) -> dict[str, Any]:
        # An unedited scan's row never changes.
        key = item.record.get("folder") if not review.history else None
        if (found := self._rows.get(key)) is None:
            try:
                whole = shown(self.workspace.folder, item.name, item.record, review, quick=True).row
            except InputError as error:
                whole, key = {"status": "failed", "reason": str(error)}, None
            found = {name: whole.get(name) for name in ROW}
            if key:
                self._rows[key] = found
        row = found | {"code": item.code, "review": review.state(found["frames"] or 0)}
        if None in review.excluded:
            row |= {"status": "excluded", "reason": review.excluded[None], "epidermis_um": None, "epidermis_px": None}
        if self.blind:
            hidden = {"reason": UNREADABLE} if row["status"] == "failed" else {}
            return row | hidden | {"name": f"Scan {item.code[:6].upper()}", "fields": {}}
        return row | {"name": item.name, "fields": {name: text for name, text in item.record["fields"].items() if text}}

    def scan(self, item: Item, review: Review) -> dict[str, Any]:
        frames, rows, columns = item.record["shape"]
        steps = _steps(item)
        known = steps.spacing_um is not None
        return self.row(item, review) | {
            "version": reviewing.version_of(item, review),
            "shape": {"frames": frames, "rows": rows, "columns": columns},
            "unit": "µm" if known else "px",
            "step": {"depth": steps.tissue_step_um, "lateral": steps.lateral_step_um}
            if known
            else {"depth": 1, "lateral": 1},
            "frameStates": ["excluded" if at in review.excluded else review.state_of(at) for at in range(frames)],
            "undo": {"frame": review.done[-1].frame} if review.done else None,
            "redo": {"frame": review.undone[-1].frame} if review.undone else None,
            "history": [
                {"who": edit.who, "at": edit.at, "action": edit.action, "frame": edit.frame}
                for edit in review.history[: -HISTORY - 1 : -1]
            ],
            "rois": [{"id": number, "frame": edit.frame, **edit.details} for number, edit in review.rois.items()],
        }

    def overview(self, item: Item, review: Review) -> dict[str, Any]:
        """The whole scan's thickness as it now is."""
        layers = reviewing.current_layers(self.workspace, item, review)
        layers, step = layers.without([at for at in review.excluded if at is not None]), _depth_step(item)
        return map_view(layers, step) | {"mean": None if None in review.excluded else _mean(layers, step)}

    def frame(self, item: Item, review: Review, frame: int) -> dict[str, Any]:
        layers = reviewing.current_frame(self.workspace, item, review, frame)
        automatic = (
            reviewing.automatic_layers(self.workspace, item).frame(frame) if frame in review.corrections else None
        )
        return {
            "frame": frame,
            "version": reviewing.version_of(item, review),
            "lines": _lines(layers.boundaries),
            "confidence": _lines(layers.confidence),
            "automatic": automatic and _lines(automatic.boundaries),
            "anchors": [vars(each) for each in reviewing.marks(review, frame, layers.dej.shape[1])[0]],
            "mean": _mean(layers, _depth_step(item)),
            "excluded": review.excluded.get(frame),
        }

    def features(self, item: Item, review: Review, roi: int) -> dict[str, float | None]:
        if roi not in (regions := drawn_regions(review)):
            raise InputError("that ROI was removed, or is in an excluded frame")
        scan = self.workspace.scan(item)
        (row,) = feature_rows(scan, [regions[roi]], Binning())
        return {name: row[name] if np.isfinite(row[name]) else None for name in feature_names(scan)}


def _steps(item: Item) -> Calibration:
    return Calibration.from_json(item.record["calibration"])


def _depth_step(item: Item) -> float:
    return _steps(item).tissue_step_um if _steps(item).spacing_um else 1.0


def _mean(layers: Layers, step: float) -> float | None:
    mean = float(known_mean((layers.dej - layers.surface).ravel())) * step
    return mean if np.isfinite(mean) else None


def _lines(lines: dict[str, Floats]) -> dict[str, list[float | None]]:
    return {name: [at if at == at else None for at in each[0].round(2).tolist()] for name, each in lines.items()}
