"""Adding scans and the visit log, calibrating, measuring and removing; and the table of results."""

import secrets
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from skinoct.app.replies import FORM, form_texts
from skinoct.app.routes.asked import AskedStudy, named_items
from skinoct.display import as_grey, jpeg_uri
from skinoct.errors import InputError
from skinoct.files import PARTIAL
from skinoct.io.contents import MAX_BYTES
from skinoct.io.kinds import extension
from skinoct.io.reading import read_as
from skinoct.study import layout
from skinoct.study.inputs.entry import Entry
from skinoct.study.results.records import FailedScan
from skinoct.study.review.adding import kept_name
from skinoct.study.review.visit_log import MatchedLog
from skinoct.tables import typed

TOO_LARGE = f"it is over the size limit of {MAX_BYTES // 2**30} GiB; crop or split the scan"
NO_ROOM = "there is not enough free space for a copy of it; choose its folder instead of dropping it"
PREVIEW_WIDTH = 520
# Of each kind of file in a batch, this many are tried to find one that can be shown.
TRIED_FILES = 3

Codes = Annotated[list[str], Body(embed=True)]

router = APIRouter()


def _form(texts: dict[str, str]) -> dict[str, str]:
    return {name: text for name, text in texts.items() if name in FORM}


@router.get("/intake")
def intake(study: AskedStudy) -> dict[str, Any]:
    state, items = study.opened.intake.read(), study.workspace.items().values()
    return {
        "batch": state.batch is not None,
        "notices": state.notices,
        "failed": [
            {"code": item.code, "name": item.name, "cause": item.record.error}
            for item in items
            if isinstance(item.record, FailedScan)
        ],
        "scans": len(items),
        "earlierModel": study.workspace.has_another_model() and not (state.waiting and not state.paused),
    }


@router.post("/notices/clear")
def clear_notices(study: AskedStudy) -> None:
    with study.opened.intake.changing() as state:
        state.notices = {}


@router.post("/batch/expect")
def expect(study: AskedStudy, files: Annotated[list[tuple[str, int]], Body(embed=True)]) -> None:
    """Each file's name and size."""
    study.opened.adding.expect([name for name, _ in files])
    study.opened.intake.tell({kept_name(name): TOO_LARGE for name, size in files if size > MAX_BYTES})


@router.put("/batch/files")
async def upload(request: Request, study: AskedStudy, name: str) -> None:
    opened, name = study.opened, kept_name(name)
    partial = opened.folder / layout.UPLOADS / f"{PARTIAL}{secrets.token_hex(4)}"
    partial.parent.mkdir(exist_ok=True)
    try:
        await _receive(request, partial, MAX_BYTES)
        await run_in_threadpool(opened.adding.keep, name, partial)
    except HTTPException as refusal:
        opened.intake.tell({name: refusal.detail})
        raise
    finally:
        partial.unlink(missing_ok=True)


async def _receive(request: Request, path: Path, most_bytes: int) -> None:
    if (stated := int(request.headers.get("content-length", 0))) > most_bytes:
        raise HTTPException(413, TOO_LARGE)
    if stated > shutil.disk_usage(path.parent).free:
        raise HTTPException(507, NO_ROOM)
    with path.open("wb") as file:
        async for chunk in request.stream():
            if file.write(chunk) and file.tell() > most_bytes:
                raise HTTPException(413, TOO_LARGE)


@router.post("/batch/folder")
def choose_folder(study: AskedStudy, folder: Annotated[str, Body(embed=True)]) -> None:
    study.opened.adding.choose(Path(folder))


@router.get("/batch")
def batch(study: AskedStudy) -> Response:
    """What waits for its calibration, with a sample of each kind of file."""
    state, options = study.opened.intake.read(), study.workspace.settings.options
    if not state.batch:
        return JSONResponse(None)
    entries, others = study.opened.adding.found(state.batch, options)
    return JSONResponse(
        {
            "scans": len(entries),
            "others": len(others),
            "missing": len(study.opened.adding.missing(state)),
            "folders": [str(folder) for folder in state.batch.chosen],
            "kinds": list(_samples(entries)),
            "answer": form_texts(state.calibration or options),
        }
    )


def _samples(entries: list[Entry]) -> Iterator[dict[str, Any]]:
    kinds = [extension(entry.path).lower() if entry.path.suffix[1:].isalpha() else "" for entry in entries]
    for kind, count in Counter(kinds).most_common():
        sample: dict[str, Any] = {"kind": kind, "count": count, "picture": None, "spacing": None}
        for entry in [each for each, its in zip(entries, kinds, strict=True) if its == kind][:TRIED_FILES]:
            with suppress(InputError):
                scan = read_as(entry.path, entry.options.without(["spacing_um"]))
                frames, rows, width = scan.pixels.shape
                grey = as_grey(scan.pixels[frames // 2], scan.calibration)
                picture = jpeg_uri(grey, PREVIEW_WIDTH, min(PREVIEW_WIDTH * rows // width + 1, PREVIEW_WIDTH))
                sample |= {"name": entry.name, "picture": picture, "shape": scan.pixels.shape}
                sample["spacing"] = scan.spacing_um
                break
        yield sample


@router.post("/batch/measure")
def measure(study: AskedStudy, texts: Annotated[dict[str, str], Body()], stack: Annotated[bool, Body()]) -> None:
    study.opened.measure_batch(_form(texts), stack)


@router.post("/batch/discard")
def discard(study: AskedStudy) -> None:
    study.opened.adding.discard()


@router.post("/job")
def pause(study: AskedStudy, paused: Annotated[bool, Body(embed=True)]) -> None:
    study.opened.measuring.pause(paused)


@router.post("/job/discard")
def discard_waiting(study: AskedStudy) -> None:
    with study.opened.intake.changing() as state:
        state.waiting = ()


@router.post("/job/again")
def measure_again(study: AskedStudy) -> None:
    study.opened.measure_again()


@router.post("/calibration")
def recalibrate(study: AskedStudy, codes: Codes, texts: Annotated[dict[str, str], Body()]) -> None:
    study.opened.recalibrate([item.name for item in named_items(study, codes)], _form(texts))


@router.post("/removal")
def remove(study: AskedStudy, codes: Codes) -> None:
    study.opened.remove({item.name for item in named_items(study, codes)})


@router.put("/log")
async def set_log(request: Request, study: AskedStudy, name: str) -> None:
    if int(request.headers.get("content-length", typed.MAX_BYTES)) >= typed.MAX_BYTES:
        raise HTTPException(413, f"it is over the size limit of {typed.MAX_BYTES // 2**20} MiB for a table")
    await run_in_threadpool(study.opened.set_log, name, await request.body())


@router.get("/log")
def log(study: AskedStudy) -> Response:
    matched = study.opened.log()
    return JSONResponse(matched and _log_reply(matched) | {"name": study.opened.intake.read().log})


def _log_reply(matched: MatchedLog) -> dict[str, Any]:
    manifest, mistakes = matched.manifest, dict[int, list[str]]()
    for mistake in manifest.mistakes:
        mistakes.setdefault(mistake.line, []).append(mistake.cause)

    def state(line: int) -> str:
        if line in mistakes:
            return "mistake"
        return "matched" if line in manifest.entries else "missed" if line in manifest.missed else "no_scan"

    return {
        "columns": list(manifest.rows[0].cells),
        "rows": [
            {
                "line": row.line,
                "cells": [*row.cells.values()],
                "state": state(row.line),
                "mistakes": mistakes.get(row.line, []),
            }
            for row in manifest.rows
        ],
        "unlisted": [entry.name for entry in matched.unlisted()],
    }


@router.get("/table")
def table(study: AskedStudy) -> Response:
    return JSONResponse(study.table.reply())
