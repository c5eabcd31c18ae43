"""What a request is about: its session, its study, and any scan or frame in its address."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request

from skinoct.app.session import Session, Study
from skinoct.study.results.records import MeasuredScan
from skinoct.study.results.scan_result import ScanResult
from skinoct.study.review.reviewing import reading_of
from skinoct.study.review.workspace import Item


async def _session(request: Request) -> Session:
    return request.app.state.session


AskedSession = Annotated[Session, Depends(_session)]


def study_of(request: Request, session: Session) -> Study | None:
    """A link or a download cannot send a header."""
    named = request.headers.get("x-study") or request.query_params.get("study")
    return session.studies.get(named) if named else session.first


async def _study(request: Request, session: AskedSession) -> Study:
    if not (study := study_of(request, session)):
        raise HTTPException(404, "that study is not open; open it from the list of studies")
    return study


AskedStudy = Annotated[Study, Depends(_study)]


def refuse_if_blind(session: AskedSession) -> None:
    if session.blind:
        raise HTTPException(403, "this would unblind you, so it is closed until the blinded review is over")


def named_items(study: Study, codes: list[str]) -> list[Item]:
    items = study.workspace.items()
    if not all(code in items for code in codes):
        raise HTTPException(404, "the list of scans has changed; choose them again")
    return [items[code] for code in codes]


def _scan(study: AskedStudy, code: str) -> tuple[Item, ScanResult]:
    item = study.workspace.items().get(code)
    if item is None or not isinstance(item.record, MeasuredScan):
        raise HTTPException(404, "this scan is not in the results, or was not measured")
    return item, reading_of(study.workspace, item.record, study.rater)


AskedScan = Annotated[tuple[Item, ScanResult], Depends(_scan)]


async def _result(scan: AskedScan) -> ScanResult:
    return scan[1]


AskedResult = Annotated[ScanResult, Depends(_result)]


async def _frame(result: AskedResult, frame: int) -> int:
    if frame not in range(result.frame_count):
        raise HTTPException(404, f"there is no frame {frame}")
    return frame


AskedFrame = Annotated[int, Depends(_frame)]
