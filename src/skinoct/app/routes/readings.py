"""Blinding, independent readings, and the choice of the final one."""

from typing import Annotated, Any

from fastapi import APIRouter, Body

from skinoct.app.routes.asked import AskedSession, AskedStudy, named_items
from skinoct.study.results import raters
from skinoct.study.review import second_reading, steps
from skinoct.study.review.workspace import Item

router = APIRouter()


@router.post("/blind")
def blind(study: AskedStudy) -> None:
    with study.opened.intake.changing() as intake:
        intake.blind = True
    steps.record(study.opened.folder, "Review blinded", ["review", ".", "--blind"])


@router.post("/readings")
def start_reading(
    study: AskedStudy, rater: Annotated[str, Body()], sample: Annotated[int | None, Body(ge=1)] = None
) -> None:
    count = second_reading.assign(study.workspace, rater, sample)
    with study.opened.intake.changing() as intake:
        intake.rater = " ".join(rater.split())
    steps.record(
        study.opened.folder, "Read a sample", ["review", ".", f"--rater={intake.rater}", "--sample", str(count)]
    )


@router.get("/readings")
def readings(study: AskedStudy) -> list[dict[str, Any]]:
    """Each scan in the sample. A reading's `rater` is empty for the ordinary review, which is listed first."""
    results, scans = study.table.results(), []
    for name, reviews in results.reviews_by_scan.items():
        if len(reviews) > 1:
            final, record = results.result(name).review, results.provenance.scans[name]
            found = []
            for review in reviews:
                result = results.result(name, review)
                row = (study.table.stored(result) or result.measurements()).summary.row
                found.append(
                    {
                        "rater": raters.rater_of(review),
                        "finished": review.is_finished(result.frame_count),
                        "final": review.scan == final.scan,
                        **{column: row.get(column) for column in ("status", "epidermis_um", "epidermis_px")},
                    }
                )
            scans.append({"code": Item.of(name, record).code, "name": name, "readings": found})
    return scans


@router.post("/readings/final")
def choose_final(
    session: AskedSession, study: AskedStudy, codes: Annotated[list[str], Body()], rater: Annotated[str, Body()]
) -> None:
    for item in named_items(study, codes):
        second_reading.choose_final(study.workspace, item, rater, session.reviewer)
