"""The user's own workbook, and the coded package to send on."""

import tempfile
import zipfile
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from skinoct import columns
from skinoct.app.routes.asked import AskedSession, AskedStudy
from skinoct.study import layout
from skinoct.study.results.analyses import confirmed_plan
from skinoct.tables.typed import plain_name

Names = Annotated[list[str], Body()]

router = APIRouter()


@router.get("/downloads")
def choices(study: AskedStudy) -> dict[str, Any]:
    fields = study.results().field_columns.values()
    roles = {name: name for name in columns.DESIGN_NAMES} | confirmed_plan(study.folder / layout.STATS).roles(
        plain_name
    )
    return {"keepable": [name for name in fields if roles.get(name, "subject") == "subject"]}


@router.get("/workbook")
def workbook(study: AskedStudy) -> Response:
    from skinoct.study.export.package import WORKBOOK, export_study

    with tempfile.TemporaryDirectory() as out:
        export_study(study.folder, out, real_names=True)
        return Response(Path(out, WORKBOOK).read_bytes(), media_type="application/octet-stream")


@router.post("/package")
def prepare(
    session: AskedSession, study: AskedStudy, include: Names, keep: Names, mask_arms: Annotated[bool, Body()]
) -> dict[str, Any]:
    """It is made in the study's folder, and the reply says what is in it."""
    from skinoct.study.export.package import export_study

    folder = study.folder
    done = export_study(folder, folder / layout.TO_SEND, include=include, keep=keep, mask_arms=mask_arms)
    session.packages[folder], tables = (done.files, done.stamp), done.tables
    return {
        "files": done.files,
        "coded": ["file names", *tables.coded],
        "kept": {name: [label for label in tables.scans[name].unique() if label] for name in tables.as_they_are},
        "leftOut": tables.left_out,
        "key": str(done.key),
        "noStatistics": done.statistics.problem,
    }


@router.get("/package/current")
def is_current(session: AskedSession, study: AskedStudy) -> bool:
    return study.results().is_current("package", session.packages.get(study.folder, ([], ""))[1])


@router.get("/package")
def package(session: AskedSession, study: AskedStudy) -> Response:
    """Only the files that were listed, whatever else has been put in its folder."""
    place = study.folder / layout.TO_SEND
    names, stamp = session.packages.get(study.folder, ([], ""))
    if not names:
        raise HTTPException(404, "prepare the package first")
    if not study.results().is_current("package", stamp):
        raise HTTPException(409, "the study has changed since this package was prepared; prepare it again")
    scratch = tempfile.TemporaryDirectory()
    with zipfile.ZipFile(
        path := Path(scratch.name, "skinoct-coded.zip"), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        for name in names:
            archive.write(place / name, name)
    return FileResponse(path, filename=path.name, background=BackgroundTask(scratch.cleanup))
