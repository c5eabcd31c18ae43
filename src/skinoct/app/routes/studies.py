"""Starting and opening studies, and looking for a folder. Only folders' names are listed, and no file is opened."""

import os
import string
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body

from skinoct.app.preferences import Preferences
from skinoct.app.routes.asked import AskedSession
from skinoct.errors import InputError
from skinoct.io.kinds import READERS, extension, natural_order
from skinoct.study import layout
from skinoct.study.results.writer import claim
from skinoct.study.review.adding import kept_name
from skinoct.study.review.intake import IntakeFile

# Not in Documents, which is often copied to a cloud service.
STUDIES = "skinoct studies"
EXAMPLE, EXAMPLE_SUBJECTS = "Simulated trial", 6

router = APIRouter()


@router.get("/studies")
def recent() -> dict[str, Any]:
    folders = filter(layout.is_results_folder, map(Path, Preferences.load().recent))
    return {"recent": [_about(folder) for folder in folders], "place": str(Path.home() / STUDIES)}


def _about(folder: Path) -> dict[str, Any]:
    changed, waiting = (folder / layout.PROVENANCE).stat().st_mtime, 0
    with suppress(InputError):  # Opening the study will say what is wrong.
        waiting = len(IntakeFile(folder).read().waiting)
    return {"name": folder.name, "folder": str(folder), "changed": 1000 * changed, "waiting": waiting}


@router.post("/studies")
def start(session: AskedSession, name: Annotated[str, Body()], place: Annotated[str, Body()]) -> dict[str, str]:
    name = name.strip()
    if not name or "/" in kept_name(name) or kept_name(name) != name:
        raise InputError('give the study a name that a folder can have, without / \\ : * ? " < > or |')
    if (folder := _absolute(place) / name).exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"there is already something called {name} there; open it, or choose another name")
    claim(folder)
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
    claim(folder)
    study = session.open(folder)
    study.opened.adding.choose(scans / "images")
    study.opened.set_log("visit log.csv", log.read_bytes())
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
            inside = {Path(each.path): each.is_dir() for each in listing if not each.name.startswith((".", "$"))}
    except OSError as error:
        raise InputError(f"that folder cannot be opened: {error.strerror}") from error
    return {
        "path": str(folder),
        "parent": None if folder.parent == folder else str(folder.parent),
        "study": layout.is_results_folder(folder),
        "scans": sum(extension(each).lower() in READERS for each, is_folder in inside.items() if not is_folder),
        "folders": [
            {"name": each.name, "path": str(each), "study": layout.is_results_folder(each)}
            for each in sorted(filter(inside.__getitem__, inside), key=natural_order)
        ],
        "roots": [str(root) for root in (Path.home(), *_drives())],
    }


def _drives() -> list[Path]:
    roots = [f"{letter}:\\" for letter in string.ascii_uppercase] if sys.platform == "win32" else ["/"]
    return [Path(root) for root in roots if os.path.isdir(root)]  # noqa: PTH112  (Path's raises for an empty drive)
