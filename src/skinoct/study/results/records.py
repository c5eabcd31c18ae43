"""What provenance.json holds: the study's settings, and a record of each scan."""

import json
import re
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, TypeAdapter, ValidationError

from skinoct.calibration import Calibration
from skinoct.errors import InputError
from skinoct.files import digest, read_versioned, versioned, write_whole
from skinoct.segmentation.bundle import Landmarks
from skinoct.study import layout
from skinoct.study.inputs.entry import NO_OPTIONS, OPTION_NAMES, Entry, ScanOptions

KIND, FORMAT_VERSION = "results", 2
SPARE = Path(layout.BACKUP, "provenance-spare.json")
Despeckle = Literal["none", "bm3d", "nlm"]


@dataclass(frozen=True, kw_only=True)
class ScanRecord:
    """`reading` is the options that the scan was measured with. `given` and `listed` are those of its `Entry`.

    `relative_path` is from the results folder, so that the scan is found again if the two move together.
    """

    path: str
    relative_path: str
    fields: dict[str, str]
    from_name: tuple[str, ...] = ()
    reading: ScanOptions
    given: ScanOptions = NO_OPTIONS
    listed: ScanOptions | None = None

    def entry(self, name: str, path: Path) -> Entry:
        return Entry(path, self.given, self.listed, self.fields, name=name, from_name=self.from_name)


@dataclass(frozen=True, kw_only=True)
class FailedScan(ScanRecord):
    error: str


@dataclass(frozen=True, kw_only=True)
class MeasuredScan(ScanRecord):
    """`folder` holds its files, and `edits` is the key of its edits in the log. `flow_hash` is that of any other
    files that its flow came from."""

    sha256: str
    folder: str
    shape: tuple[int, int, int]
    calibration: Calibration
    edits: str = ""
    flow_hash: str = ""

    def __post_init__(self) -> None:
        # A results folder may come from someone else, and must not lead outside itself.
        if not re.fullmatch(rf"{layout.SCANS}/[\w-]+", self.folder) or min(self.shape) < 1:
            raise ValueError(f"a scan has no size, or its folder is not under {layout.SCANS}")

    @property
    def content(self) -> str:
        """The same for two records only if they are of the same pixels."""
        options = self.reading
        form = [options.axes, options.shape, options.dtype, options.variable]
        return digest(self.sha256, [*form, options.repeats] if (options.repeats or 1) > 1 else form)


Record = MeasuredScan | FailedScan


@dataclass(frozen=True)
class ModelRecord:
    """`source` is a built-in model's name or a model's folder, and `changes` the settings that were changed."""

    name: str
    source: str
    changes: dict[str, str]
    method: str
    sha256: str
    settings: dict[str, object]
    landmarks: Landmarks


@dataclass(frozen=True)
class Provenance:
    """`options`, `pattern` and `stack` are as they were last given, and serve for scans that are new to the study.

    `missed` is the manifest's rows with no file. `departed` is the scans that have left the study, in case they come
    back. `edits` is how many edits the log held when this was written, and `published` what the tables were made from.
    """

    __pydantic_config__ = ConfigDict(extra="forbid")

    scans: dict[str, Record]
    skinoct_version: str = ""
    created: str = ""
    model: ModelRecord | None = None
    despeckle: Despeckle = "none"
    options: ScanOptions = NO_OPTIONS
    pattern: str | None = None
    stack: bool = False
    missed: list[dict[str, str]] = field(default_factory=list)
    departed: dict[str, MeasuredScan] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)
    edits: int | None = None
    published: tuple[str, list[int | None]] | None = None

    def __post_init__(self) -> None:
        if self.scans and not self.model:
            raise ValueError("it names no model")

    @property
    def measured(self) -> dict[str, MeasuredScan]:
        return {name: record for name, record in self.scans.items() if isinstance(record, MeasuredScan)}

    def text(self) -> str:
        return versioned(KIND, FORMAT_VERSION, _adapter().dump_python(self, exclude_none=True))

    @classmethod
    def load(cls, folder: Path) -> "Provenance":
        check_is_not_lost(folder)
        if not layout.is_results_folder(folder):
            raise InputError(f"{folder}: not a results folder; name the one that `skinoct measure --out` wrote")
        remedy = f"run `skinoct restore {folder}`, or restore it from a copy"
        with read_versioned(folder / layout.PROVENANCE, KIND, FORMAT_VERSION, remedy) as stored:
            try:
                provenance = _adapter().validate_python(
                    {name: part for name, part in stored.items() if "format" not in name}
                )
            except ValidationError as error:
                raise ValueError("{loc}: {msg}".format(**error.errors()[0])) from None
            return _from_version_1(provenance) if stored["format_version"] == 1 else provenance


def check_is_not_lost(folder: Path) -> None:
    if not layout.is_results_folder(folder) and (folder / SPARE).is_file():
        raise InputError(f"{folder / layout.PROVENANCE}: it is missing or damaged; run `skinoct restore {folder}`")


def restore_provenance(folder: Path) -> None:
    """Put the spare copy in the place of one that cannot be opened."""
    try:
        json.loads((folder / layout.PROVENANCE).read_bytes())
    except (FileNotFoundError, ValueError):
        if (folder / SPARE).is_file():
            write_whole(folder / layout.PROVENANCE, (folder / SPARE).read_bytes())


@cache
def _adapter() -> TypeAdapter[Provenance]:
    return TypeAdapter(Provenance)


def _from_version_1(provenance: Provenance) -> Provenance:
    """It kept only the options that each scan ended up with. Those that all scans share were the study's."""
    scans = {name: replace(record, given=record.reading) for name, record in provenance.scans.items()}
    every = [record.reading for record in scans.values()] or [NO_OPTIONS]
    differing = [name for name in OPTION_NAMES if len({getattr(options, name) for options in every}) > 1]
    return replace(provenance, scans=scans, options=every[0].without(differing))
