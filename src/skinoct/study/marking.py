"""Checking a reviewer's outlines, calipers and scores against the scan and against the names that the study has."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from skinoct.errors import InputError, ReadError
from skinoct.files import naming_the_file
from skinoct.io.labels import imagej
from skinoct.io.labels.shapes import Image
from skinoct.measurement.calipers import Caliper, caliper_row
from skinoct.outlines import Outline, Part, Point
from skinoct.study.changes import originals
from skinoct.study.results.scan_result import ScanResult
from skinoct.study.state.edits import AddCalipers, AddOutline, Answer, Edit
from skinoct.study.state.marks import Marks, declared
from skinoct.study.state.records import State
from skinoct.tables.typed import plain_name

MOST_OUTLINES, MOST_CALIPERS = 100, 1000


def outlined(edit: AddOutline, points: Sequence[Point], result: ScanResult) -> AddOutline:
    """Two points are the ends of a span, in every frame unless the edit has a range. More are a polygon's corners."""
    name = declared(edit.name, result.state.settings.marks.outlines, "outline")
    if len(result.review.outlines) >= MOST_OUTLINES:
        raise InputError(f"a scan can have up to {MOST_OUTLINES} outlines")
    corners = np.round(points, 2).tolist()
    if len(points) != 2:
        outline = Outline(name, corners)
    else:
        outline = Outline(name, columns=sorted(column for column, _ in corners))
        if edit.frame is not None and edit.last_frame is not None:
            outline = Outline(name, (outline.corners(len(edit.frames)) + np.array([0, edit.frame])).tolist())
    Part.of(outline, result.measured.shape)
    return replace(edit, frame=None, last_frame=None, name=name, polygon=outline.polygon, columns=outline.columns)


def placed(edit: AddCalipers, calipers: Sequence[Caliper], result: ScanResult) -> AddCalipers:
    """A caliper that would have no length is refused, with the reason."""
    if len(result.review.calipers) + len(calipers) > MOST_CALIPERS:
        raise InputError(f"a scan can have up to {MOST_CALIPERS} calipers")
    automatic, names, stored = result.automatic_layers(), result.state.settings.marks.calipers, []
    for caliper in calipers:
        caliper.check_is_in(result.measured.shape)
        if caliper.frame in result.review.exclusions(result.frame_count):
            raise InputError(f"frame {caliper.frame} is excluded; include it before you measure in it")
        row = caliper_row(caliper, result.frame_layers(automatic, caliper.frame).surface[0], result.calibration)
        if not float(row[f"length_{result.calibration.ruler.suffix}"]) > 0:
            raise InputError(str(row["reason"]) or "a caliper's two ends must differ")
        stored.append(asdict(replace(caliper, name=declared(caliper.name, names, "caliper"))))
    return replace(edit, calipers=stored)


def answered(edit: Answer, text: str, marks: Marks) -> Answer:
    """An empty `text` takes the answer back."""
    score = marks.score(edit.name)
    return replace(edit, frame=None, name=score.name, answer=score.answer(text) if text.strip() else None)


def calipers_in(content: bytes, name: str, result: ScanResult) -> list[Caliper]:
    """The straight lines in an ImageJ file. Each has the study's name that its own matches, or else this `name`."""
    image = Image(result.measured.shape, originals.find_file(result.store.folder, result.record))
    names = {plain_name(known): known for known in result.state.settings.marks.calipers}
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "lines.zip" if content.startswith(b"PK") else "lines.roi")
        file.write_bytes(content)
        try:
            with naming_the_file(file):
                lines = imagej.straight_lines(file, image)
        except ReadError as error:  # The copy's name would tell the user nothing.
            cause = str(error).removeprefix(f"{file}: ")
            raise InputError(f"the file cannot be brought in as ImageJ lines: {cause}") from error
    return [
        Caliper(names.get(plain_name(line.name), name), line.points[0].round(2), line.points[1].round(2), line.frame)
        for line in lines
    ]


def check_keeps_what_is_used(marks: Marks, state: State) -> None:
    """Refuse names under which an edit would have no meaning. Even an undone one counts, since it can be redone."""
    for review in state.reviews.values():
        for edit in (*review.done, *review.undone):
            if lost := _lost_from(marks, edit):
                raise InputError(f"{lost} is in use, so it must stay as it is; you can add another beside it")


def _lost_from(marks: Marks, edit: Edit) -> str:
    match edit:
        case AddOutline() if edit.name not in marks.outlines:
            return f"the outline {edit.name!r}"
        case AddCalipers():
            lost = [caliper["name"] for caliper in edit.calipers if caliper["name"] not in marks.calipers]
            return f"the caliper {lost[0]!r}" if lost else ""
        case Answer():
            try:
                score = marks.score(edit.name)
                is_kept = score.name == edit.name and (edit.answer is None or score.answer(edit.answer) == edit.answer)
            except InputError:
                is_kept = False
            return "" if is_kept else f"the score {edit.name!r}"
    return ""
