"""Learning from the corrections, and measuring the study again with what was learned."""

from typing import Any

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import HTMLResponse

from skinoct.app.learning import Learning
from skinoct.app.routes.analysis import REPORT_POLICY
from skinoct.app.routes.asked import AskedSession, AskedStudy
from skinoct.study.options import StudyOptions

SHOWN = ("step", "done", "total", "is_running", "verdict", "problem")

router = APIRouter(prefix="/learning")


@router.get("")
def state(session: AskedSession, study: AskedStudy) -> dict[str, Any]:
    """Say what learning needs if it cannot start, and how far any job has got."""
    from skinoct.training.train import missing_extra

    job, model = session.learning.get(study.folder), study.state.settings.model
    return {
        "missing": missing_extra(),
        "job": job and {part: getattr(job, part) for part in SHOWN},
        "in_use": bool(job and model and model.source == str(job.folder.absolute())),
    }


@router.post("")
def start(session: AskedSession, study: AskedStudy) -> None:
    if not any(job.is_running for job in session.learning.values()):
        session.learning[study.folder] = Learning.started(study)
    elif not (study.folder in session.learning and session.learning[study.folder].is_running):
        raise HTTPException(409, "another study is being learned from; wait until that has finished")


@router.post("/cancel")
def cancel(session: AskedSession, study: AskedStudy) -> None:
    if job := session.learning.get(study.folder):
        job.cancel.set()


def _finished(session: AskedSession, study: AskedStudy) -> Learning:
    if not (job := session.learning.get(study.folder)) or not job.report:
        raise HTTPException(404, "no model has been learned yet")
    return job


@router.get("/report")
def report(session: AskedSession, study: AskedStudy) -> Response:
    path = _finished(session, study).report
    assert path
    return HTMLResponse(path.read_text(encoding="utf-8"), headers={"content-security-policy": REPORT_POLICY})


@router.post("/use")
def use(session: AskedSession, study: AskedStudy) -> None:
    study.set_model(StudyOptions(model=_finished(session, study).folder))
    study.pause(False)
