"""What the page is told about scans. In blinded mode, nothing here repeats a name, a field or anything that
was typed outside a blinding.

Every figure, flag and status is taken from the scan's row of the table.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skinoct import columns
from skinoct.app.blanking import hidden_air
from skinoct.app.wording import worded
from skinoct.errors import InputError
from skinoct.layers import Floats, Layers
from skinoct.measurement.features import Binning, feature_names, feature_table
from skinoct.measurement.thickness import first_layer, known_mean
from skinoct.report.from_above import LAYER_NAMES, Layer, thickness_of, thickness_picture
from skinoct.report.pages.results import worst_first
from skinoct.study import editing, lining
from skinoct.study.options import TYPED
from skinoct.study.results.folder import Results
from skinoct.study.results.scan_result import ScanResult
from skinoct.study.state import raters
from skinoct.study.state.edits import Edit, Exclude, Mark, Reach, Review
from skinoct.study.state.records import Row, ScanRecord

UNREADABLE = "the file is damaged, or was moved; someone who is not blinded should look at the Scans screen"
LENGTHS = ("epidermis_um", "epidermis_px", "stratum_corneum_um", "stratum_corneum_px")
FIGURES = ("status", "reason", "flags", "frames", "skin", "coverage", "confidence", "dej_lost_mm", *LENGTHS)
SIZES = tuple(column.name for column in (*columns.OUTLINE, *columns.WOUND))
HISTORY = 30
# In frames of these states, the automatic lines are shown too.
MOVED = ("corrected", "reached")
# An edit's reply waits for the new figures of a scan of up to this many pixels. A larger one's come with its overview.
PIXELS_MEASURED_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Replies:
    """A `rater` is told of their own sample and their own edits alone."""

    results: Results
    blind: bool
    rater: str

    def queue(self) -> list[dict[str, Any]]:
        """Worst first, but for a rater. Ties are in the order of the codes, which tells nothing."""
        results, rows = self.results, []
        for scan in results.scans.values():
            own = results.state.reviews.get(raters.reading_key(scan.edits, self.rater)) if self.rater else None
            if own or not self.rater:
                result = results.result_of(scan, own) if scan.measured else None
                rows.append(self._listed(scan, result) | self._figures(results.row_of(scan, own), result))
        return sorted(rows, key=lambda row: (() if self.rater else worst_first(row), row["code"]))

    def _listed(self, scan: ScanRecord, result: ScanResult | None) -> dict[str, Any]:
        row: dict[str, Any] = {"code": scan.id, "review": "automatic", "done": True}
        if result:
            review, frames = result.review, result.frame_count
            row |= {"review": review.state(frames), "done": review.is_finished(frames)}
            row["version"] = editing.version_of(result)
        if self.blind:
            return row | {"name": f"Scan {scan.id[:6].upper()}", "fields": {}}
        return row | {"name": scan.name, "fields": {name: text for name, text in scan.first_fields.items() if text}}

    def _figures(self, row: Row, result: ScanResult | None) -> Row:
        figures = {name: row.get(name) for name in FIGURES} | {name: row[name] for name in SIZES if name in row}
        figures["reason"] = worded(str(row["reason"]))
        if self.blind and row["status"] == "failed":
            figures["reason"] = UNREADABLE
        elif self.blind and result and row["status"] == "excluded":
            causes = map(self._why, result.review.exclusions(result.frame_count).values())
            figures["reason"] = "; ".join(dict.fromkeys(causes))
        return figures

    def _why(self, exclusion: Exclude) -> str:
        return exclusion.cause if self.blind and not exclusion.blinded else str(exclusion)

    def _label(self, result: ScanResult, roi: int) -> str:
        drawn = next(edit for edit in result.review.done if edit.revision == roi)
        return drawn.label or "" if isinstance(drawn, Mark) and (drawn.blinded or not self.blind) else ""

    def picture(self, result: ScanResult, frame: int, codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """A frame's 8-bit picture as this reviewer may see it."""
        return np.where(hidden_air(result, frame), np.uint8(0), codes) if self.blind else codes

    def outlines(self, result: ScanResult) -> list[Row]:
        return [self._figures(row, result) for row in result.outline_rows()]

    def scan(self, result: ScanResult, can_wait: bool = True) -> dict[str, Any]:
        """Unless it `can_wait`, a large scan whose figures have yet to be worked out is `pending`, and has none."""
        (frames, rows, width), calibration, review = result.measured.shape, result.calibration, result.review
        is_quick = math.prod(result.measured.shape) <= PIXELS_MEASURED_AT_ONCE
        figures = self._figures(result.row(), result) if can_wait or is_quick or result.known_summary() else {}
        options, final = result.record.options, "" if self.rater else raters.rater_of(review)
        form = {name: options.text(name) for name in TYPED if not self.blind}
        return {
            **self._listed(result.record, result),
            **figures,
            "pending": not figures,
            "calibration": {
                "spacing": calibration.spacing_um,
                "source": calibration.spacing_source,
                "depth": calibration.depth,
                "index": calibration.refractive_index,
                "origins": result.record.origins(),
                "form": form | {"spacing_um": ",".join(f"{step:.10g}" for step in calibration.spacing_um or ())},
            },
            "finalOf": final and self._who(final),
            "flow": calibration.flow is not None,
            "shape": {"frames": frames, "rows": rows, "columns": width},
            "unit": calibration.ruler.symbol,
            "step": {"depth": calibration.ruler.row, "lateral": calibration.ruler.column},
            "excluded": None in review.excluded,
            "frameStates": ["excluded" if at in review.excluded else review.state_of(at) for at in range(frames)],
            "undo": self._edit(review.done[-1]) if review.done else None,
            "redo": self._edit(review.undone[-1]) if review.undone else None,
            "history": [self._edit(edit) for edit in reversed(review.history) if not isinstance(edit, Reach)][:HISTORY],
            "rois": [
                {"id": number, "frame": region.frame, "label": self._label(result, number)}
                | {"box": [region.top, region.left, region.height, region.width]}
                for number, region in review.rois.items()
            ],
            "outlines": [
                {"id": key, "name": outline.name, "corners": outline.corners(frames).tolist()}
                for key, outline in review.outlines.items()
            ],
            "calipers": [{"id": key} | result.caliper_row(caliper) for key, caliper in review.calipers.items()],
            "answers": review.answers,
        }

    def _edit(self, edit: Edit) -> dict[str, Any]:
        parts = {name: getattr(edit, name) for name in ("revision", "at", "action", "frame", "last_frame")}
        return parts | {"who": self._who(edit.who)}

    def _who(self, name: str) -> str:
        return "You" if self.rater else "A reviewer" if self.blind else name

    def overview(self, result: ScanResult, layer: Layer) -> dict[str, Any]:
        """The thickness of a layer over the whole scan, and the scan's figures, as they now are."""
        layers = result.layers().without([frame for frame in result.review.excluded if frame is not None])
        return thickness_picture(layers, layer, result.calibration) | {"figures": self._figures(result.row(), result)}

    def frame(self, result: ScanResult, frame: int) -> dict[str, Any]:
        review, automatic = result.review, result.automatic_layers()
        layers, exclusion = result.frame_layers(automatic, frame), review.excluded.get(frame)
        means = {layer: float(known_mean(thickness_of(layers, layer, result.calibration)[0])) for layer in LAYER_NAMES}
        return {
            "frame": frame,
            "version": editing.version_of(result),
            "lines": _lines(layers.boundaries),
            "confidence": _lines(layers.confidence),
            "automatic": _lines(automatic.frame(frame).boundaries) if review.state_of(frame) in MOVED else None,
            "anchors": [vars(anchor) for anchor in lining.marks(review, frame, layers.dej.shape[1])[0]],
            "means": {layer: mean if math.isfinite(mean) else None for layer, mean in means.items()},
            "bare": bare_spans(review, layers, [frame])[0],
            "excluded": exclusion and self._why(exclusion),
        }


@lru_cache(maxsize=1)
def queue_text(replies: Replies) -> str:
    """The queue as JSON. It is kept, because that of a large study takes a while to make."""
    return json.dumps(replies.queue(), separators=(",", ":"), allow_nan=False)


def bare_spans(review: Review, layers: Layers, frames: Sequence[int]) -> list[list[list[int]]]:
    """The start and the end of each span with no epidermis, in each of the frames whose `layers` these are."""
    marked = np.array([review.bare_in(frame, layers.dej.shape[1]) for frame in frames])
    edges = np.diff(marked & np.isnan(first_layer(layers)[0]), prepend=False, append=False)
    return [np.flatnonzero(row).reshape(-1, 2).tolist() for row in edges]


def region_features(result: ScanResult, roi: int) -> dict[str, float | None]:
    if roi not in (regions := result.review.regions()):
        raise InputError("that ROI was removed, or is in an excluded frame")
    row = feature_table(scan := result.scan(), [regions[roi]], Binning()).iloc[0]
    return {name: float(row[name]) if np.isfinite(row[name]) else None for name in feature_names(scan)}


def _lines(lines: dict[str, Floats]) -> dict[str, list[float | None]]:
    return {name: [at if at == at else None for at in line[0].round(2).tolist()] for name, line in lines.items()}
