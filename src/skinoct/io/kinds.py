"""Which files hold scans, and which module reads each."""

import os
import re
from pathlib import Path

READERS = {
    **dict.fromkeys((".dcm", ".dicom"), "dicom"),
    ".oct": "thorlabs",
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp"), "picture"),
    ".mat": "matlab",
    **dict.fromkeys((".nii", ".nii.gz"), "nifti"),
    **dict.fromkeys((".nrrd", ".nhdr"), "nrrd"),
    ".npy": "npy",
    **dict.fromkeys((".raw", ".bin"), "raw"),
}
DICOM_MAGIC_AT = 128
# With no preamble, DICOM starts with one of the first few elements of group 2 or 8: its type, or else its length.
BARE_DICOM = re.compile(rb"[\x02\x08]\0[\0-\x18]\0(UL|OB|UI|CS|.\0\0\0)", re.DOTALL)
# VivoSight's structure and flow files, with the number that a second copy is given.
HALF_OF_A_PAIR = re.compile(r"(.*)_([sd])( \(\d+\))?\.dcm")
MYOCT_METADATA = "TifMetadata.json"
# NRRD headers are a few lines long.
HEADER_BYTES = 2**16


def reader_for(path: Path) -> str | None:
    """DICOM files often have no extension, or a number for one."""
    if reader := READERS.get(extension(path).lower()):
        return reader
    if has_dicom_preamble(path):
        return "dicom"
    with path.open("rb") as file:
        return "dicom" if BARE_DICOM.match(file.read(8)) else None


def has_dicom_preamble(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(DICOM_MAGIC_AT + 4)[DICOM_MAGIC_AT:] == b"DICM"


def extension(path: Path) -> str:
    return "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix


def holds_scan(file: Path) -> bool:
    """Whether a file that was found in a folder should be read."""
    # macOS leaves a "._name.dcm" beside each file on a foreign disk, and a DICOMDIR is an index.
    if file.name.startswith(".") or file.name.upper() == "DICOMDIR" or not file.is_file():
        return False
    if READERS.get(file.suffix.lower()) == "raw" and file in map(nrrd_data_file, file.parent.glob("*.nhdr")):
        return False
    try:
        return reader_for(file) is not None and not structure_twin(file)
    except OSError:
        return False


def nrrd_data_file(header: Path) -> Path | None:
    """The file that holds a NRRD header's pixels, unless it holds them itself."""
    with header.open("rb") as file:
        fields = re.split(rb"\r?\n\r?\n", file.read(HEADER_BYTES))[0]
    named = re.search(rb"^data ?file: *(.*?)\s*$", fields, re.MULTILINE)
    return header.parent / os.fsdecode(named[1]) if named else None


def parts_of(scan: Path) -> list[Path]:
    """Every file that reading `scan` depends on."""
    parts = frames_in(scan) if scan.is_dir() else [scan]
    readers = {READERS.get(part.suffix.lower()) for part in parts}
    others = [nrrd_data_file(part) for part in parts if "nrrd" in readers]
    if "tiff" in readers:
        others.append(parts[0].with_name(MYOCT_METADATA))
    return parts + [other for other in others if other and other.is_file()]


def structure_twin(path: Path) -> Path | None:
    """If `path` is the flow half of a VivoSight pair, `<name>_D.dcm`, or a copy of it, the `<name>_S.dcm` beside it."""
    if not (half := HALF_OF_A_PAIR.fullmatch(path.name.lower())) or half[2] != "d":
        return None
    return _beside(path, f"{half[1]}_s{half[3] or ''}.dcm") or _beside(path, f"{half[1]}_s.dcm")


def flow_name(path: Path) -> str:
    """What the flow file of `<name>_S.dcm` is called, in lower case. It is empty for any other file."""
    half = HALF_OF_A_PAIR.fullmatch(path.name.lower())
    return f"{half[1]}_d{half[3] or ''}.dcm" if half and half[2] == "s" else ""


def flow_file(scan: Path, named: str | None = None) -> Path | None:
    """The file that is `named` from the scan's folder, or else the other half of its pair."""
    if named:
        return Path(os.path.normpath(scan.absolute().parent.resolve() / named))
    return _beside(scan, name) if (name := flow_name(scan)) else None


def flow_files(scan: Path, named: str | None = None) -> list[Path]:
    """Every other file that the scan's flow is read from. Each frame in a folder may be half of a pair."""
    parts = frames_in(scan) if scan.is_dir() and not named else [scan]
    return [file for part in parts if (file := flow_file(part, named))]


def path_from(folder: Path, path: Path) -> str:
    """It still leads there if the two move together."""
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # another drive
        return path.absolute().as_posix()


def _beside(path: Path, lower_case_name: str) -> Path | None:
    try:
        with os.scandir(path.parent) as others:
            return next((path.with_name(other.name) for other in others if other.name.lower() == lower_case_name), None)
    except OSError:
        return None


def natural_order(path: Path) -> list[str | int]:
    """Puts 2 before 10."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", path.name.casefold()))]


def frames_in(folder: Path) -> list[Path]:
    return sorted(filter(holds_scan, folder.iterdir()), key=natural_order)
