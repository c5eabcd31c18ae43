"""Which files hold scans, and which module reads each."""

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


def reader_for(path: Path) -> str | None:
    """DICOM files often have no extension, or a number for one."""
    if reader := READERS.get(extension(path).lower()):
        return reader
    with path.open("rb") as file:
        return "dicom" if file.read(DICOM_MAGIC_AT + 4)[DICOM_MAGIC_AT:] == b"DICM" else None


def extension(path: Path) -> str:
    return "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix


def holds_scan(file: Path) -> bool:
    """Whether a file that was found in a folder should be read."""
    # macOS leaves a "._name.dcm" beside each file on a foreign disk, and a DICOMDIR is an index.
    if file.name.startswith(".") or file.name.upper() == "DICOMDIR" or not file.is_file():
        return False
    if file.suffix.lower() == ".raw" and file.with_suffix(".nhdr").exists():
        return False
    try:
        return reader_for(file) is not None and not structure_twin(file)
    except OSError:
        return False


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
