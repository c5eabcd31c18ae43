"""What a request is about: its session, its study, and any scan or frame in its address."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request

from skinoct.app.replies import Replies
from skinoct.app.session import Session
from skinoct.study.background import OpenStudy
from skinoct.study.results.scan_result import ScanResult


async def _session(request: Request) -> Session:
    return request.app.state.session


AskedSession = Annotated[Session, Depends(_session)]


def study_of(request: Request, session: Session) -> OpenStudy | None:
    """A link or a download cannot send a header."""
    named = request.headers.get("x-study") or request.query_params.get("study")
    return session.studies.get(named) if named else session.first


async def _study(request: Request, session: AskedSession) -> OpenStudy:
    if not (study := study_of(request, session)):
        raise HTTPException(404, "that study is not open; open it from the list of studies")
    return study


AskedStudy = Annotated[OpenStudy, Depends(_study)]


def _replies(session: AskedSession, study: AskedStudy) -> Replies:
    return session.replies(study)


AskedReplies = Annotated[Replies, Depends(_replies)]


def refuse_if_blind(session: AskedSession) -> None:
    if session.blind:
        raise HTTPException(403, "this would unblind you, so it is closed until the blinded review is over")


async def _result(replies: AskedReplies, code: str) -> ScanResult:
    if not (scan := replies.results.state.scans.get(code)) or scan.left or not scan.measured:
        raise HTTPException(404, "this scan is not in the results, or could not be measured")
    return replies.results.reading(code, replies.rater)


AskedResult = Annotated[ScanResult, Depends(_result)]


async def _frame(result: AskedResult, frame: int) -> int:
    if frame not in range(result.frame_count):
        raise HTTPException(404, f"there is no frame {frame}")
    return frame


AskedFrame = Annotated[int, Depends(_frame)]
