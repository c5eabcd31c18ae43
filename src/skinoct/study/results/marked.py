"""The cells that a reviewer's calipers, scores and wounds add to a scan's row."""

import math
from collections.abc import Sequence

from skinoct import columns
from skinoct.calibration import Calibration
from skinoct.study.state.edits import Review
from skinoct.study.state.marks import Marks, caliper_column
from skinoct.study.state.records import Row

WIDTH, AREA = (column.name for column in columns.WOUND)


def caliper_cells(rows: Sequence[Row], suffix: str) -> Row:
    """The greatest and the mean length of each name. One caliper that has no length leaves its name with neither."""
    cells: Row = {}
    for name in dict.fromkeys(str(row["name"]) for row in rows):
        lengths = [row[f"length_{suffix}"] for row in rows if row["name"] == name]
        if len(known := [float(length) for length in lengths if length is not None]) == len(lengths):
            cells[caliper_column(name, "max", suffix)] = max(known)
            cells[caliper_column(name, "mean", suffix)] = math.fsum(known) / len(known)
    return cells


def score_cells(review: Review, marks: Marks) -> Row:
    return {score.column.name: review.answers[score.name] for score in marks.scores if score.name in review.answers}


def wound_cells(row: Row, is_finished: bool, calibration: Calibration, frames: int) -> Row:
    """A finished review that marks no wound has found none. Until it is finished, a wound's area may be incomplete."""
    if not is_finished or row["status"] == "excluded":
        return {WIDTH: row.get(WIDTH), AREA: None}
    has_area = frames > 1 and math.isfinite(calibration.frame_step_um)
    return {
        WIDTH: row.get(WIDTH, 0.0 if calibration.spacing_um else None),
        AREA: row.get(AREA, 0.0 if has_area else None),
    }
