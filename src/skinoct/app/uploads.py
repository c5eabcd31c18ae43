"""Scans that are dropped on the page. Each is kept in the results folder, since its results refer to it."""

import hashlib
import re
import secrets
import shutil
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool

from skinoct.errors import InputError
from skinoct.files import PARTIAL, digest
from skinoct.io.contents import MAX_BYTES
from skinoct.io.options import from_text
from skinoct.study import layout
from skinoct.study.inputs.entry import Entry, ScanOptions
from skinoct.study.results.records import FailedScan
from skinoct.study.review.workspace import Item, Workspace

TOO_LARGE = f"it is over the size limit of {MAX_BYTES // 2**30} GiB; crop or split the scan"


async def receive(request: Request, name: str, spacing_um: str, workspace: Workspace) -> Item:
    typed = ScanOptions(**from_text({"missing_spacing_um": spacing_um}))
    name = re.sub(r"[^\w .()-]", "_", PureWindowsPath(name).name)[-80:].strip(". ") or "scan"
    if name.lower().endswith(".nhdr"):
        raise InputError("its pixels are in another file; save one .nrrd")
    if name.lower().endswith("_d.dcm"):
        raise InputError("it holds blood flow, not structure; drop the _S file")
    stated = int(request.headers.get("content-length", 0))
    if stated > MAX_BYTES:
        raise HTTPException(413, TOO_LARGE)
    if stated > shutil.disk_usage(workspace.folder).free:
        raise HTTPException(507, "there is not enough free space for it beside the results")
    uploads = workspace.folder / layout.UPLOADS
    uploads.mkdir(exist_ok=True)
    partial, hasher = uploads / f"{PARTIAL}{secrets.token_hex(4)}", hashlib.sha256()
    try:
        with partial.open("wb") as file:
            async for chunk in request.stream():
                hasher.update(chunk)
                if file.write(chunk) and file.tell() > MAX_BYTES:
                    raise HTTPException(413, TOO_LARGE)
        path = uploads / digest(hasher.hexdigest(), name) / name
        if new := not path.exists():
            path.parent.mkdir(exist_ok=True)
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return await run_in_threadpool(_measure, path, new, workspace, typed)


def _measure(path: Path, new: bool, workspace: Workspace, typed: ScanOptions) -> Item:
    job = workspace.job_for(Entry(path, name=path.name))
    job = replace(job, entry=replace(job.entry, given=job.entry.given.overridden(typed)))
    record = job.run()
    if isinstance(record, FailedScan):
        if new:
            shutil.rmtree(path.parent)
        raise InputError(record.error)
    return workspace.add(job, record)
