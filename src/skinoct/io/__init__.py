"""Reading scanner exports. One module a format, each imported when its format is first opened."""

import importlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from skinoct.errors import InputError, ReadError
from skinoct.io.contents import Colours, Contents, structure_channel
from skinoct.scan import DEFAULT_REFRACTIVE_INDEX, Calibration, DepthBasis, Intensity, Scan

READERS = {
    ".png": "picture",
    ".jpg": "picture",
    ".jpeg": "picture",
    ".bmp": "picture",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".npy": "npy",
    ".dcm": "dicom",
    ".dicom": "dicom",
}
DICOM_MAGIC_AT = 128


def read(
    path: str | os.PathLike[str],
    spacing_um: Sequence[float] | None = None,
    *,
    depth: DepthBasis = "as_stated",
    refractive_index: float = DEFAULT_REFRACTIVE_INDEX,
    intensity: Intensity | None = None,
) -> Scan:
    """Read a PNG, JPEG, BMP, TIFF, .npy or DICOM file at its full bit depth.

    The arguments are those of `Scan`, and override what the file states. A spacing of two numbers keeps the file's
    frame step. Raises `ReadError`, naming the file and the cause, if it cannot be read.
    """
    stated = Calibration(None if spacing_um is None else tuple(spacing_um), "user", depth, refractive_index, intensity)
    return calibrated(load(Path(path)), stated)


def calibrated(contents: Contents, stated: Calibration) -> Scan:
    """The scan in `contents`, with what the user has `stated` taking the place of what the file says."""
    spacing_um = contents.spacing_um
    if stated.spacing_um:
        spacing_um = stated.spacing_um + (spacing_um or ())[len(stated.spacing_um) :]
    return Scan(
        contents.pixels,
        spacing_um,
        depth=stated.depth,
        refractive_index=stated.refractive_index,
        intensity=stated.intensity or contents.intensity,
        spacing_source="user" if stated.spacing_um else "file",
    )


def load(path: Path, colours: Colours = structure_channel) -> Contents:
    """A file's pixels and calibration as it states them. `colours` makes one value of each pixel's colour samples."""
    with naming_the_file(path):
        if structure := structure_twin(path):
            raise InputError(f"it holds blood flow, not structure; measure {structure.name}")
        if not (reader := reader_for(path)):
            raise InputError(f"it is not a kind of file that skinoct reads; export it as one of {' '.join(READERS)}")
        contents: Contents = importlib.import_module(f"skinoct.io.{reader}").read(path, colours)
        if not contents.pixels.size or contents.pixels.dtype.kind not in "buif":
            raise InputError("it holds no real-valued pixels; export the processed intensity image")
    return contents


@contextmanager
def naming_the_file(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading `path` into one line that names it, the cause and the remedy."""
    try:
        if path.is_dir():
            raise InputError("it is a folder; name a file in it")
        if not path.stat().st_size:
            raise InputError("the file is empty; copy or export it again")
        yield
    except ReadError:
        raise
    except InputError as error:
        raise ReadError(f"{path}: {error}") from error
    except (FileNotFoundError, PermissionError) as error:
        raise ReadError(f"{path}: {error.strerror}; check the path and its permissions") from error
    except Exception as error:  # Decoders meet damaged bytes with almost any type of error.
        cause = " ".join(str(error).split())[:160] or type(error).__name__
        raise ReadError(f"{path}: truncated, damaged or of an unknown encoding ({cause}); export it again") from error


def reader_for(path: Path) -> str | None:
    """The module that reads `path`. DICOM files often have no extension, or a number for one."""
    if reader := READERS.get(path.suffix.lower()):
        return reader
    with path.open("rb") as file:
        return "dicom" if file.read(DICOM_MAGIC_AT + 4)[DICOM_MAGIC_AT:] == b"DICM" else None


def structure_twin(path: Path) -> Path | None:
    """If `path` is the flow half of a VivoSight pair, `<name>_D.dcm`, the `<name>_S.dcm` beside it."""
    if not path.name.lower().endswith("_d.dcm"):
        return None
    twin = path.name.lower().removesuffix("_d.dcm") + "_s.dcm"
    return next((other for other in path.parent.iterdir() if other.name.lower() == twin), None)
