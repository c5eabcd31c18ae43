"""Starting and opening studies, and looking for a folder. Only folders' names are listed, and no file is opened."""

import os
import string
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body

from skinoct.app.preferences import preferences
from skinoct.app.routes.asked import AskedSession
from skinoct.errors import InputError, SkinoctError
from skinoct.io.kinds import READERS, extension, natural_order
from skinoct.study import layout
from skinoct.study.batches import choose, kept_name, take_log
from skinoct.study.state.store import Store
from skinoct.study.study import Study

# Not in Documents, which is often copied to a cloud service.
STUDIES = "skinoct studies"
EXAMPLE, EXAMPLE_SUBJECTS = "Simulated trial", 6

router = APIRouter()


@router.get("/studies")
def recent() -> dict[str, Any]:
    folders = filter(layout.is_results_folder, map(Path, preferences()[1]))
    return {"recent": [_about(folder) for folder in folders], "place": str(Path.home() / STUDIES)}


def _about(folder: Path) -> dict[str, Any]:
    changed, waiting = folder.stat().st_mtime, 0
    with suppress(SkinoctError, OSError):  # Opening the study will migrate it, or say what is wrong.
        waiting = sum(scan.waiting for scan in Store(folder).read().present())
    return {"name": folder.name, "folder": str(folder), "changed": 1000 * changed, "waiting": waiting}


@router.post("/studies")
def start(session: AskedSession, name: Annotated[str, Body()], place: Annotated[str, Body()]) -> dict[str, str]:
    name = name.strip()
    if not name or "/" in kept_name(name) or kept_name(name) != name:
        raise InputError('give the study a name that a folder can have, without / \\ : * ? " < > or |')
    if (folder := _absolute(place) / name).exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"there is already something called {name} there; open it, or choose another name")
    Study.create(folder)
    return {"id": session.open(folder).id}


@router.post("/studies/example")
def example(session: AskedSession, place: Annotated[str, Body(embed=True)]) -> dict[str, str]:
    """A simulated trial, whose scans and visit log wait for their calibration as a user's own would."""
    from skinoct.simulation import Scanner
    from skinoct.workflows.simulated_study import simulate_study

    if layout.is_results_folder(folder := _absolute(place) / EXAMPLE):
        return {"id": session.open(folder).id}
    scans = folder.with_name(f"{EXAMPLE} scans")
    log = simulate_study(scans, "trial", EXAMPLE_SUBJECTS, scanner=Scanner((1, 260, 700), surface_um=280))
    Study.create(folder)
    study = session.open(folder)
    choose(study, scans / "images")
    take_log(study, "visit log.csv", log.read_bytes())
    return {"id": study.id}


@router.post("/studies/open")
def open_(session: AskedSession, folder: Annotated[str, Body(embed=True)]) -> dict[str, str]:
    if not layout.is_results_folder(path := _absolute(folder)):
        raise InputError("that folder is not a skinoct study")
    return {"id": session.open(path).id}


def _absolute(typed: str) -> Path:
    """Windows' Copy as path puts it in quotes."""
    path = Path(os.path.expanduser(typed.strip().strip('"')))  # noqa: PTH111  (Path's raises for an unknown user)
    if not path.is_absolute() or "\0" in typed:
        raise InputError("give the folder's whole path")
    return path


@router.get("/folders")
def folders(path: str = "") -> dict[str, Any]:
    folder = _absolute(path).resolve() if path else Path.home()
    try:
        with os.scandir(folder) as listing:
            inside = {Path(item.path): item.is_dir() for item in listing if not item.name.startswith((".", "$"))}
    except OSError as error:
        raise InputError(f"that folder cannot be opened: {error.strerror}") from error
    return {
        "path": str(folder),
        "parent": None if folder.parent == folder else str(folder.parent),
        "study": layout.is_results_folder(folder),
        "scans": sum(extension(item).lower() in READERS for item, is_folder in inside.items() if not is_folder),
        "folders": [
            {"name": item.name, "path": str(item), "study": layout.is_results_folder(item)}
            for item in sorted(filter(inside.__getitem__, inside), key=natural_order)
        ],
        "roots": [str(root) for root in (Path.home(), *_drives())],
    }


def _drives() -> list[Path]:
    roots = [f"{letter}:\\" for letter in string.ascii_uppercase] if sys.platform == "win32" else ["/"]
    return [Path(root) for root in roots if os.path.isdir(root)]  # noqa: PTH112  (Path's raises for an empty drive)
