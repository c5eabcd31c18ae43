"""The errors and the warning that skinoct raises on purpose."""

import re

# How NumPy, OpenCV, onnxruntime, the loader and threads each say that an allocation failed.
ALLOCATION_FAILED = re.compile(
    r"bad.alloc|insufficient memory|(failed|unable) to allocate|cannot allocate|failed to map segment|"
    r"can't start new thread|pthread_create failed",
    re.IGNORECASE,
)
# What to do about scans that no built-in model knows.
LEARN = "for another tissue or scanner, correct about ten scans and train a model on them"
OUT_OF_MEMORY = "there was not enough memory for it; close other programs, use fewer --workers, or crop the scan"


class SkinoctError(Exception):
    """A problem that the user can mend. The message says what is wrong and what to do.

    Examples
    --------
    >>> issubclass(ReadError, SkinoctError)
    True
    """


class InputError(SkinoctError, ValueError):
    """An array, a setting or a path that cannot be used as given.

    Examples
    --------
    >>> skinoct.Scan(np.zeros(5))
    Traceback (most recent call last):
    skinoct.errors.InputError: the pixels have shape (5,); a scan is (depth, width) or (frames, depth, width)
    """


class ReadError(InputError):
    """A file that cannot be read. The message starts with the file's name.

    Examples
    --------
    >>> skinoct.read("absent.dcm")
    Traceback (most recent call last):
    skinoct.errors.ReadError: absent.dcm: ...; check the path and its permissions
    """


class NothingDone(SkinoctError):
    """Every input failed. The message has a line for each, and what was there before is left in place."""


class FileInUse(SkinoctError):
    """A file cannot be replaced, as when Excel has it open on Windows."""


class Busy(SkinoctError):
    """Another process is working on the same study."""


class Conflict(SkinoctError):
    """A scan was edited elsewhere since this edit's author last saw it."""

    def __init__(self) -> None:
        super().__init__("this scan was changed elsewhere, so your edit was not made; it has been reloaded")


class Damaged(SkinoctError):
    """A study's own record is lost or cannot be read."""


class SkinoctWarning(UserWarning):
    """Something that the user gave was not used, or not as they may expect."""


def is_out_of_memory(error: BaseException | None) -> bool:
    while error:
        if isinstance(error, MemoryError) or ALLOCATION_FAILED.search(str(error)):
            return True
        error = error.__cause__
    return False


def with_extra(name: str) -> str:
    return f'install skinoct again with [{name}] after its file or folder, as in pip install ".[{name}]"'
