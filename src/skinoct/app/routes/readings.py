"""Blinding, independent readings, and the choice of the final one."""

from typing import Annotated, Any

from fastapi import APIRouter, Body

from skinoct.app.routes.asked import AskedSession, AskedStudy
from skinoct.study.state import raters

router = APIRouter()


@router.post("/blind")
def blind(study: AskedStudy) -> None:
    study.update(blind=True)


@router.post("/readings")
def start_reading(
    study: AskedStudy, rater: Annotated[str, Body()], sample: Annotated[int | None, Body(ge=1)] = None
) -> None:
    study.update(rater=study.assign(rater, sample))


@router.get("/readings")
def readings(study: AskedStudy) -> list[dict[str, Any]]:
    """Each scan in the sample. A reading's `rater` is empty for the ordinary review, which is listed first."""
    results, scans = study.results(), []
    for name, reviews in results.reviews_by_scan.items():
        if len(reviews) > 1:
            final = results.result(name)
            found = [
                {"rater": raters.rater_of(review), "finished": review.is_finished(final.frame_count)}
                | {"final": review.key == final.review.key}
                | {column: row.get(column) for column in ("status", "epidermis_um", "epidermis_px")}
                for review in reviews
                for row in [results.row_of(final.record, review)]
            ]
            scans.append({"code": final.record.id, "name": name, "readings": found})
    return scans


@router.post("/readings/final")
def choose_final(
    session: AskedSession, study: AskedStudy, codes: Annotated[list[str], Body()], rater: Annotated[str, Body()]
) -> None:
    study.choose_final(codes, rater, session.reviewer)
