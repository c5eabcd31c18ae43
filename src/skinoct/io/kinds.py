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
    if not (flow := re.fullmatch(r"(.*)_d( \(\d+\))?\.dcm", path.name.lower())):
        return None
    twins = {f"{flow[1]}_s{copy}.dcm" for copy in ("", flow[2] or "")}
    return next((other for other in path.parent.iterdir() if other.name.lower() in twins), None)


def natural_order(path: Path) -> list[str | int]:
    """Puts 2 before 10."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", path.name.casefold()))]


def frames_in(folder: Path) -> list[Path]:
    return sorted(filter(holds_scan, folder.iterdir()), key=natural_order)
