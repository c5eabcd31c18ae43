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
from skinoct.files import PARTIAL
from skinoct.io.contents import MAX_BYTES
from skinoct.io.reading import Reading, from_text
from skinoct.limits import check_spacing
from skinoct.study import results
from skinoct.study.manifest import Entry
from skinoct.study.workspace import Item, Workspace

TOO_LARGE = f"it is over the size limit of {MAX_BYTES // 2**30} GiB; crop or split the scan"


async def receive(request: Request, name: str, spacing_um: str, workspace: Workspace, reading: Reading) -> Item:
    typed = from_text({"spacing_um": spacing_um})
    check_spacing(typed.get("spacing_um"))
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
    uploads = workspace.folder / results.UPLOADS
    uploads.mkdir(exist_ok=True)
    partial, hasher = uploads / f"{PARTIAL}{secrets.token_hex(4)}", hashlib.sha256()
    try:
        with partial.open("wb") as file:
            async for chunk in request.stream():
                hasher.update(chunk)
                if file.write(chunk) and file.tell() > MAX_BYTES:
                    raise HTTPException(413, TOO_LARGE)
        path = uploads / results.digest(hasher.hexdigest(), name) / name
        if new := not path.exists():
            path.parent.mkdir(exist_ok=True)
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    reading = replace(workspace.reading_of(path) or reading, **typed)
    return await run_in_threadpool(_measure, path, new, workspace, reading)


def _measure(path: Path, new: bool, workspace: Workspace, reading: Reading) -> Item:
    job = workspace.job_for(Entry(path, reading, name=path.name))
    record = job.run()
    if "error" in record:
        if new:
            shutil.rmtree(path.parent)
        raise InputError(record["error"])
    return workspace.add(job, record)
