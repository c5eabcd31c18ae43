"""One file or folder that holds a scan, as a command or a visit log names it."""

from dataclasses import dataclass, field
from pathlib import Path

from skinoct.io.kinds import flow_files
from skinoct.study.options import ScanOptions

NO_OPTIONS = ScanOptions()


@dataclass(frozen=True)
class Entry:
    """`given` is the options of a command or a call, and `listed` those of its row in a visit log, which come first.

    `fields` is what the log or a pattern says about it. `trail` is the end of its path, from the folder that the user
    chose or dropped.
    """

    path: Path
    given: ScanOptions = NO_OPTIONS
    listed: ScanOptions | None = None
    fields: dict[str, str] = field(default_factory=dict)
    rois: Path | None = None
    name: str = ""
    trail: str = ""

    @property
    def options(self) -> ScanOptions:
        return self.given.overridden(self.listed or NO_OPTIONS)

    @property
    def flow_files(self) -> list[Path]:
        return flow_files(self.path, self.options.flow)
