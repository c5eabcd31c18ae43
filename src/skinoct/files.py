"""Reading and writing files so that an interruption, a full disk or a file that is open elsewhere loses nothing."""

import errno
import hashlib
import json
import os
import re
import secrets
import shutil
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from skinoct.errors import OUT_OF_MEMORY, FileInUse, InputError, ReadError, is_out_of_memory

PARTIAL = ".partial-"
# A disk settles many files in about the time that it takes for one.
FLUSHES_AT_ONCE = 32


def as_path(given: object, wanted: str) -> Path:
    """For a caller's argument. `wanted` says what it should be the path of."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"the path of {wanted} is needed, not {type(given).__name__}")
    return Path(given)


@contextmanager
def staged(removing: Collection[Path] = ()) -> Iterator[Callable[[Path], Path]]:
    """Yields a function that gives the path to write in place of a file's own.

    No file is replaced until all are written and on disk. Then all are, in the order in which they were asked for, and
    those in `removing` go. If any of that is refused, every file is left as it was.
    """
    partials: dict[Path, Path] = {}

    def stand_in(path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        return partials.setdefault(path, _partial_beside(path))

    try:
        yield stand_in
        with ThreadPoolExecutor(FLUSHES_AT_ONCE) as pool:
            list(pool.map(_flush, partials.values()))
        _replace_all({path: None for path in removing if path not in partials} | partials)
    finally:
        for partial in partials.values():
            partial.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _partial_beside(path: Path) -> Path:
    return path.with_name(f"{PARTIAL}{secrets.token_hex(4)}{''.join(path.suffixes[-2:])[-12:]}")


def _replace_all(replacements: Mapping[Path, Path | None]) -> None:
    spares = {path: _partial_beside(path) for path in replacements if len(replacements) > 1 and path.is_file()}
    done: list[Path] = []
    try:
        for path, partial in replacements.items():
            if path in spares:
                _keep_spare(path, spares[path])
            if partial:
                partial.replace(path)
            else:
                path.unlink(missing_ok=True)
            done.append(path)
    except BaseException as error:
        for replaced in reversed(done):
            if replaced in spares:
                spares[replaced].replace(replaced)
            else:
                replaced.unlink(missing_ok=True)
        if isinstance(error, PermissionError):
            raise FileInUse(
                f"{path}: cannot be replaced, so nothing was. Close it in Excel or whatever has it open, and try again"
            ) from error
        raise
    finally:
        for spare in spares.values():
            with suppress(OSError):
                spare.unlink(missing_ok=True)


def _keep_spare(path: Path, spare: Path) -> None:
    # Windows refuses this for a file that Excel has open, and would then refuse to remove a link to it too.
    path.open("rb+").close()
    try:
        spare.hardlink_to(path)
    except OSError:  # FAT disks and some shares have no links.
        shutil.copy2(path, spare)


@contextmanager
def unless_read_only() -> Iterator[None]:
    """For writing what only saves time later. A full disk is still an error."""
    try:
        yield
    except FileInUse:
        pass
    except OSError as error:
        if not is_read_only(error):
            raise


def is_read_only(error: OSError) -> bool:
    return isinstance(error, PermissionError) or error.errno == errno.EROFS


def change_time_ns(path: Path) -> int:
    """When the file's bytes or attributes last changed. Unlike the modification time, programs do not put it back."""
    if sys.platform == "win32":
        # There `st_ctime` is when the file was made. The change time is the fourth field of FILE_BASIC_INFO.
        import ctypes
        import msvcrt

        fields = (ctypes.c_int64 * 5)()
        with path.open("rb") as file:
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno()))
            ctypes.windll.kernel32.GetFileInformationByHandleEx(handle, 0, fields, ctypes.sizeof(fields))
        return 100 * fields[3]
    return path.stat().st_ctime_ns


def sweep(folder: Path, *places: str) -> None:
    """Remove what a killed run was in the middle of writing, in the parts of `folder` that `places` match."""
    for place in places:
        for partial in folder.glob(f"{place}{PARTIAL}*"):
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


def digest(*identity: object) -> str:
    """Twelve characters that differ whenever `identity` does."""
    return hashlib.sha256(json.dumps(identity, default=str).encode()).hexdigest()[:12]


@contextmanager
def naming_the_file(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading `path` into one line that names it, the cause and the remedy."""
    try:
        if not path.stat().st_size and not path.is_dir():
            raise InputError("the file is empty; copy or export it again")
        yield
    except ReadError:
        raise
    except InputError as error:
        raise ReadError(f"{path}: {error}") from error
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ReadError(f"{path}: {error.strerror}; check the path and its permissions") from error
    except Exception as error:  # Decoders meet damaged bytes with almost any type of error.
        if is_out_of_memory(error):
            raise ReadError(f"{path}: {OUT_OF_MEMORY}") from error
        cause = " ".join(str(error).split())[:160] or type(error).__name__
        raise ReadError(f"{path}: truncated or damaged ({cause}); export it again") from error


def versioned(kind: str, version: int, document: Mapping[str, Any]) -> str:
    """JSON that `read_versioned` opens."""
    stamped = {"format": f"skinoct-{kind}", "format_version": version, **document}
    return json.dumps(stamped, indent=1) + "\n"


@contextmanager
def read_versioned(
    path: Path, kind: str, version: int, remedy: str = "restore it from a copy, or make it again"
) -> Iterator[dict[str, Any]]:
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
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: the {kind} file is damaged ({cause}); {remedy}") from error
