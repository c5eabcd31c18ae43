"""The user's own workbook, the coded package to send on, and the commands that repeat the study."""

import tempfile
import zipfile
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from skinoct import columns
from skinoct.app.routes.asked import AskedStudy
from skinoct.study import layout
from skinoct.study.review import steps

Names = Annotated[list[str], Body()]

router = APIRouter()


@router.get("/downloads")
def choices(study: AskedStudy) -> dict[str, Any]:
    fields = study.table.results().field_columns.values()
    return {
        "keepable": [name for name in fields if name == "subject" or name not in columns.DESIGN_NAMES],
        "commands": steps.recorded(study.opened.folder),
    }


@router.get("/workbook")
def workbook(study: AskedStudy) -> Response:
    from skinoct.study.export.package import WORKBOOK, export_study

    study.workspace.save_records()
    with tempfile.TemporaryDirectory() as out:
        export_study(study.opened.folder, out, real_names=True)
        steps.record(study.opened.folder, "My workbook", ["export", ".", "--out", "my-workbook", "--real-names"])
        return Response(Path(out, WORKBOOK).read_bytes(), media_type="application/octet-stream")


@router.post("/package")
def prepare(study: AskedStudy, include: Names, keep: Names, mask_arms: Annotated[bool, Body()]) -> dict[str, Any]:
    """It is made in the study's folder, and the reply says what is in it."""
    from skinoct.study.export.package import export_study

    folder = study.opened.folder
    study.workspace.save_records()
    done = export_study(folder, folder / layout.TO_SEND, include=include, keep=keep, mask_arms=mask_arms)
    options = [f"--{name}={','.join(values)}" for name, values in (("include", include), ("keep", keep)) if values]
    options += ["--mask-arms"] if mask_arms else []
    steps.record(folder, "The package to send on", ["export", ".", "--out", layout.TO_SEND, *options])
    study.package, tables = done.files, done.tables
    return {
        "files": done.files,
        "coded": ["file names", *tables.coded],
        "kept": {name: [label for label in tables.scans[name].unique() if label] for name in tables.as_they_are},
        "leftOut": tables.left_out,
        "key": str(done.key),
        "noStatistics": done.statistics.problem,
    }


@router.get("/package")
def package(study: AskedStudy) -> Response:
    """Only the files that were listed, whatever else has been put in its folder."""
    place = study.opened.folder / layout.TO_SEND
    if not (names := study.package):
        raise HTTPException(404, "prepare the package first")
    scratch = tempfile.TemporaryDirectory()
    with zipfile.ZipFile(
        path := Path(scratch.name, "skinoct-coded.zip"), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        for name in names:
            archive.write(place / name, name)
    return FileResponse(path, filename=path.name, background=BackgroundTask(scratch.cleanup))
