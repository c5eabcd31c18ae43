"""Reading scanner exports. One module a format, each imported when its format is first opened."""

import importlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from skinoct.errors import InputError, ReadError
from skinoct.io.colour import structure_channel
from skinoct.io.contents import Colours, Contents
from skinoct.io.kinds import READERS, reader_for, structure_twin
from skinoct.io.reading import Reading, calibrated
from skinoct.scan import DepthBasis, Focus, Intensity, Scan

AS_IT_IS = Reading()


def read(
    path: str | os.PathLike[str],
    spacing_um: Sequence[float] | None = None,
    *,
    depth: DepthBasis | None = None,
    refractive_index: float | None = None,
    intensity: Intensity | None = None,
    focus: Focus | None = None,
    axes: str | None = None,
    shape: Sequence[int] | None = None,
    dtype: str | None = None,
    variable: str | None = None,
) -> Scan:
    """Read a scanner's export at its full bit depth, or a folder of frames as one volume.

    Raises `ReadError`, naming the file and the cause, if it cannot be read.

    Parameters
    ----------
    spacing_um, depth, refractive_index, intensity, focus
        As for `Scan`; they override what the file states. A spacing of two numbers keeps the file's frame step.
    axes
        `en-face` for a stack of planes that goes down into the skin, or the file's axes in order, such as
        `"lateral,depth"`.
    shape, dtype
        Of a raw file, slowest axis first. One length may be -1. It needs `axes` too.
    variable
        Of a MAT file that holds several images.
    """
    steps, size = None if spacing_um is None else tuple(spacing_um), None if shape is None else tuple(map(int, shape))
    return read_as(Path(path), Reading(steps, depth, refractive_index, intensity, focus, axes, size, dtype, variable))


def read_as(path: Path, reading: Reading) -> Scan:
    contents = load(path, reading)
    with naming_the_file(path):
        return calibrated(contents, reading)


def load(path: Path, reading: Reading = AS_IT_IS, colours: Colours = structure_channel) -> Contents:
    """A file's pixels and calibration as it states them. `colours` makes one value of each pixel's colour samples."""
    with naming_the_file(path):
        if structure := structure_twin(path):
            raise InputError(f"it holds blood flow, not structure; measure {structure.name}")
        if not (reader := "stack" if path.is_dir() else reader_for(path)):
            raise InputError(f"it is not a kind of file that skinoct reads; export it as one of {' '.join(READERS)}")
        contents: Contents = importlib.import_module(f"skinoct.io.{reader}").read(path, reading, colours)
        if not contents.pixels.size or contents.pixels.dtype.kind not in "buif":
            raise InputError("it holds no real-valued pixels; export the processed intensity image")
    return contents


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
        cause = " ".join(str(error).split())[:160] or type(error).__name__
        raise ReadError(f"{path}: truncated, damaged or of an unknown encoding ({cause}); export it again") from error
