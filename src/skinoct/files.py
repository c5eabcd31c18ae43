"""Writing files so that an interruption or a full disk loses nothing."""

import json
import os
import re
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from skinoct.errors import InputError

PARTIAL = ".partial-"


@contextmanager
def staged() -> Iterator[Callable[[Path], Path]]:
    """Yields a function that gives the path to write in place of a file's own.

    No file is replaced until all are written and on disk. They are then replaced in the order they were asked for.
    """
    partials: dict[Path, Path] = {}

    def stand_in(path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        return partials.setdefault(path, path.with_name(f"{PARTIAL}{secrets.token_hex(4)}-{path.name}"))

    try:
        yield stand_in
        for partial in partials.values():
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        for path, partial in partials.items():
            partial.replace(path)
    finally:
        for partial in partials.values():
            partial.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    write_together({path: content})


def write_together(contents: Mapping[Path, str | bytes]) -> None:
    with staged() as stand_in:
        for path, content in contents.items():
            stand_in(path).write_bytes(encoded(content))


def encoded(content: str | bytes) -> bytes:
    return content if isinstance(content, bytes) else content.encode(errors="backslashreplace")


def safe_name(text: str) -> str:
    """The end of `text` as a name that any file system takes.

    Examples
    --------
    >>> safe_name("visit 1/arm.dcm")
    'visit_1_arm_dcm'
    """
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text)[-40:]


def versioned(kind: str, version: int, document: Mapping[str, Any]) -> str:
    """JSON that `read_versioned` opens."""
    stamped = {"format": f"skinoct-{kind}", "format_version": version, **document}
    return json.dumps(stamped, indent=1, ensure_ascii=False) + "\n"


@contextmanager
def read_versioned(path: Path, kind: str, version: int) -> Iterator[dict[str, Any]]:
    """Yields a stored document. Whatever goes wrong in taking it apart is reported as damage to it."""
    if not path.is_file():
        raise InputError(f"{path.parent}: holds no {path.name}; name the {kind} folder that skinoct wrote")
    try:
        document = json.loads(path.read_bytes())
        if document["format"] != f"skinoct-{kind}":
            raise ValueError("it is of another format")
        if document["format_version"] > version:
            raise InputError(f"{path.parent}: written by a newer skinoct; upgrade skinoct")
        yield document
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(
            f"{path}: the {kind} file is damaged ({error}); restore it from a copy, or make it again"
        ) from error
