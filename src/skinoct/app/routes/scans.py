"""Adding scans and the visit log, calibrating, measuring, finding and removing; and the table of results."""

import secrets
import shutil
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from skinoct.app.routes.asked import AskedSession, AskedStudy
from skinoct.app.table import table_reply
from skinoct.app.wording import worded
from skinoct.display import as_grey, jpeg_uri
from skinoct.files import PARTIAL
from skinoct.io.contents import MAX_BYTES
from skinoct.study import batches, layout
from skinoct.study.changes import visit_log
from skinoct.study.changes.identity import Match
from skinoct.study.options import TYPED, ScanOptions, StudyOptions
from skinoct.tables import typed

TOO_LARGE = f"it is over the size limit of {MAX_BYTES // 2**30} GiB; crop or split the scan"
NO_ROOM = "there is not enough free space for a copy of it; choose its folder instead of dropping it"
PREVIEW_WIDTH = 520
SHOWN_KINDS, SHOWN_LOG_COLUMNS = 3, 30

Codes = Annotated[list[str], Body(embed=True)]
Folder = Annotated[str, Body(embed=True)]
Texts = Annotated[dict[str, str], Body()]
Switch = Annotated[bool, Body()]

router = APIRouter()


def _form(texts: dict[str, str]) -> dict[str, str]:
    return {name: text for name, text in texts.items() if name in TYPED}


def _texts(options: ScanOptions) -> dict[str, str]:
    return {name: options.text(name) for name in TYPED}


@router.get("/intake")
def intake(study: AskedStudy) -> dict[str, Any]:
    state = (results := study.results()).state
    return {
        "batch": batches.is_open(state.settings),
        "notices": {name: worded(notice) for name, notice in state.settings.notices.items()},
        "failed": [
            {"code": scan.id, "name": name, "cause": worded(scan.error), "form": _texts(scan.options)}
            for name, scan in results.scans.items()
            if not scan.measured
        ],
        "removed": [{"code": scan.id, "name": scan.name} for scan in state.scans.values() if scan.left == "removed"],
        "missing": [scan.name for scan in study.missing()],
        "behind": sum(state.is_out_of_date(scan) and not scan.waiting for scan in results.scans.values()),
        "scans": len(results.scans),
        "model": state.settings.model.source if state.settings.model else "bundled",
        "suggestion": results.suggestion(),
        "earlierModel": bool(results.measured) and study.has_an_earlier_model(),
    }


@router.post("/notices/clear")
def clear_notices(study: AskedStudy) -> None:
    study.update(notices={})


@router.post("/batch/expect")
def expect(study: AskedStudy, files: Annotated[list[tuple[str, int]], Body(embed=True)]) -> None:
    """The page gives each file's name and size before it sends any."""
    batches.expect(study, [name for name, _ in files])
    batches.tell(study, {batches.kept_name(name): TOO_LARGE for name, size in files if size > MAX_BYTES})


@router.put("/batch/files")
async def upload(request: Request, study: AskedStudy, name: str) -> None:
    name, partial = batches.kept_name(name), study.folder / layout.UPLOADS / f"{PARTIAL}{secrets.token_hex(4)}"
    partial.parent.mkdir(exist_ok=True)
    try:
        await _receive(request, partial)
        await run_in_threadpool(batches.keep, study, name, partial)
    except HTTPException as refusal:
        await run_in_threadpool(batches.tell, study, {name: refusal.detail})
        raise
    finally:
        partial.unlink(missing_ok=True)


async def _receive(request: Request, path: Path) -> None:
    if (stated := int(request.headers.get("content-length", 0))) > MAX_BYTES:
        raise HTTPException(413, TOO_LARGE)
    if stated > shutil.disk_usage(path.parent).free:
        raise HTTPException(507, NO_ROOM)
    with path.open("wb") as file:
        async for chunk in request.stream():
            if file.write(chunk) and file.tell() > MAX_BYTES:
                raise HTTPException(413, TOO_LARGE)


@router.post("/batch/folder")
def choose_folder(study: AskedStudy, folder: Folder) -> None:
    batches.choose(study, Path(folder))


@router.get("/batch")
def batch(study: AskedStudy) -> dict[str, Any] | None:
    """The files whose calibration is asked for now, with a sample of each kind, and how many others there are."""
    if not batches.is_open(study.state.settings):
        return None
    matches, others = batches.found(study)
    kinds = batches.by_kind(matches)
    now, later, answer = batches.turns(study, kinds)
    samples = (_sample(kind, kinds[kind]) for kind in now)
    return {
        "scans": sum(len(kinds[kind]) for kind in now),
        "later": sum(len(kinds[kind]) for kind in later),
        "otherSizes": any(not batches.is_raw(kind) for kind in later),
        "raw": any(map(batches.is_raw, now)),
        "known": len(matches) - sum(map(len, kinds.values())),
        "others": len(others),
        "missing": len(batches.not_arrived(study)),
        "folders": [str(folder) for folder in batches.chosen_folders(study)],
        "kinds": list(islice(filter(None, samples), SHOWN_KINDS)),
        "answer": _texts(answer),
    }


def _sample(kind: str, matches: Sequence[Match]) -> dict[str, Any] | None:
    if not (found := batches.sample_of(matches)):
        return None
    (frames, rows, width), scan = found[1].pixels.shape, found[1]
    grey = as_grey(scan.pixels[frames // 2], scan.calibration)
    picture = jpeg_uri(grey, PREVIEW_WIDTH, min(PREVIEW_WIDTH * rows // width + 1, PREVIEW_WIDTH))
    about = {"kind": kind, "count": len(matches), "name": found[0].entry.name}
    return about | {"picture": picture, "shape": scan.pixels.shape, "spacing": scan.spacing_um}


@router.post("/batch/measure")
def measure(study: AskedStudy, texts: Texts, stack: Switch, every_size: Switch = False) -> None:
    batches.measure(study, _form(texts), stack, every_size)


@router.post("/batch/discard")
def discard(study: AskedStudy) -> None:
    batches.discard(study)


@router.post("/job")
def pause(study: AskedStudy, paused: Annotated[bool, Body(embed=True)]) -> None:
    study.pause(paused)


@router.post("/job/discard")
def discard_waiting(study: AskedStudy) -> None:
    study.give_up_pending()
    study.pause(False)


@router.post("/job/again")
def measure_again(study: AskedStudy) -> None:
    study.set_model()
    study.measure_again()
    study.pause(False)


@router.post("/model")
def choose_model(study: AskedStudy, model: Annotated[Literal["bundled", "lesional"], Body(embed=True)]) -> None:
    study.set_model(StudyOptions(model=model))
    study.pause(False)


@router.post("/calibration")
def recalibrate(
    session: AskedSession, study: AskedStudy, codes: Codes, texts: Texts, find_again: Switch = False
) -> None:
    """An option that is sent empty is forgotten. With `find_again`, lines accepted at another size are given up."""
    answer = ScanOptions.from_texts(texts := _form(texts))
    study.check_model()
    study.set_options(codes, answer, emptied=[name for name in texts if name not in answer.given])
    if find_again:
        study.find_lines_again(codes, session.reviewer)
    study.pause(False)


@router.post("/removal")
def remove(study: AskedStudy, codes: Codes, undo: Switch = False) -> None:
    (study.bring_back if undo else study.remove)(codes)


@router.post("/locate")
def locate(study: AskedStudy, folder: Folder) -> list[str]:
    """Returns the names of the scans that were found there."""
    return study.locate(batches.checked_folder(study, Path(folder)))


@router.put("/log")
async def set_log(request: Request, study: AskedStudy, name: str) -> None:
    if int(request.headers.get("content-length", typed.MAX_BYTES)) >= typed.MAX_BYTES:
        raise HTTPException(413, f"it is over the size limit of {typed.MAX_BYTES // 2**20} MiB for a table")
    await run_in_threadpool(batches.take_log, study, name, await request.body())


@router.get("/log")
def log(study: AskedStudy) -> Response:
    """The last log that was given, by whichever route, and the names of the others that are in use."""
    state = study.state
    if not state.settings.logs:
        return JSONResponse(None)
    manifest, scans = visit_log.matched_now(study.store, state, last := state.settings.logs[-1])
    states = dict.fromkeys(manifest.missed, "missed") | dict.fromkeys(scans, "matched")
    states |= {scan.line: "removed" for scan in state.scans.values() if scan.log == last.id and scan.line not in scans}
    mistakes: dict[int, list[str]] = {}
    for mistake in manifest.mistakes:
        mistakes.setdefault(mistake.line, []).append(mistake.cause)
    rows = [
        {"line": row.line, "cells": list(islice(row.cells.values(), SHOWN_LOG_COLUMNS))}
        | {"state": "mistake" if row.line in mistakes else states.get(row.line, "no_scan")}
        | {"mistakes": mistakes.get(row.line, [])}
        for row in manifest.rows
    ]
    headings = list(manifest.rows[0].cells)[:SHOWN_LOG_COLUMNS] if rows else []
    unlisted = [scan.name for scan in state.present() if not scan.log]
    about = {"name": last.name, "used": last.in_use, "columns": headings, "rows": rows, "unlisted": unlisted}
    about["others"] = [other.name or "an earlier log" for other in state.settings.logs[:-1]]
    return JSONResponse(about if rows else None)


@router.get("/table")
def table(study: AskedStudy) -> Response:
    return JSONResponse(table_reply(study.results()))
