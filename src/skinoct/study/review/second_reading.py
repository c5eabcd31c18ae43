"""Giving a sample of scans to an independent rater, and saying whose reading is final."""

import secrets

from skinoct.errors import InputError
from skinoct.study.results import raters
from skinoct.study.results.records import MeasuredScan
from skinoct.study.results.review import Review
from skinoct.study.review.workspace import Item, Workspace
from skinoct.tables.typed import folded

USUAL_SAMPLE = 30


def assign(workspace: Workspace, rater: str, count: int | None = None) -> int:
    """Returns the size of the rater's sample. It starts with the other raters' scans, and is then drawn at random.

    Without a `count`, it is theirs or else the usual size.
    """
    if not (rater := " ".join(rater.split())) or folded(rater) == raters.AUTOMATIC or len(rater) > 100:
        raise InputError("give the rater's name")
    workspace.save_records()
    reviews = workspace.log.reviews()
    read = {raters.scan_key_of(key) for key in reviews if raters.is_a_raters(key)}
    originals: dict[str, MeasuredScan] = {}
    for record in workspace.settings.earlier.measured.values():
        if record.edits in read or record.content not in originals:
            originals[record.content] = record
    keys = [record.edits for record in originals.values()]
    if not keys:
        raise InputError("no scan has been measured yet")
    secrets.SystemRandom().shuffle(keys)
    keys.sort(key=lambda key: (raters.reading_key(key, rater) not in reviews, key not in read))
    for key in keys[: count or len(read.intersection(keys)) or USUAL_SAMPLE]:
        if (own := raters.reading_key(key, rater)) not in reviews:
            reviews[own] = workspace.log.add(Review(own), rater, "assign", None, {}, None)
    return sum(raters.reading_key(key, rater) in reviews for key in keys)


def choose_final(workspace: Workspace, item: Item, rater: str, who: str) -> None:
    """No rater means the ordinary review. Every reading is kept, whichever is chosen."""
    if not isinstance(record := item.record, MeasuredScan):
        raise InputError("this scan was not measured")
    if rater and not workspace.log.review(raters.reading_key(record.edits, rater)).is_finished(record.shape[0]):
        raise InputError("that rater has not finished reading this scan")
    workspace.log.add(
        workspace.log.review(raters.choice_key(record.edits)), who, "choose", None, {"rater": rater}, None
    )
    workspace.touch()
