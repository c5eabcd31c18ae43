"""Files that are dropped on the app, and folders that are chosen in it, until their calibration has been given."""

import filecmp
import re
import secrets
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path, PureWindowsPath

from skinoct.errors import InputError
from skinoct.io.kinds import READERS, extension, flow_file, flow_name, holds_scan, path_from, structure_twin
from skinoct.study import layout
from skinoct.study.inputs.entry import Entry, ScanOptions
from skinoct.study.inputs.finding import files_under, find_inputs
from skinoct.study.results.originals import is_an_upload
from skinoct.study.results.records import MeasuredScan
from skinoct.study.review.intake import Batch, Intake, IntakeFile

NOT_ARRIVED = "it did not arrive, because the page or skinoct was closed while it was being copied; add it again"
NO_SCAN = "it is not a kind of scan that skinoct reads"
LEADS_OUT = "it is a link to a place outside the folder that you chose; choose that place too"
# What Windows does not allow in a name.
FORBIDDEN = re.compile(r'[<>:"|?*\x00-\x1f]|[. ]+$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.IGNORECASE)
MOST_FOLDERS_DEEP = 8


def kept_name(name: str) -> str:
    """A dropped file's path as it is kept: as it was, but for what could not be stored or would lead elsewhere.

    Examples
    --------
    >>> kept_name("../week 4/P7+#1 50%.dcm"), kept_name("C:\\\\scans\\\\what?.png")
    ('week 4/P7+#1 50%.dcm', 'scans/what_.png')
    """
    typed = PureWindowsPath(name)
    parts = [FORBIDDEN.sub("_", part) for part in typed.parts[bool(typed.anchor) :] if part != ".."]
    return "/".join(parts[-MOST_FOLDERS_DEEP:]) or "scan"


@dataclass(frozen=True)
class Adding:
    folder: Path
    intake: IntakeFile

    def _place(self, batch: Batch) -> Path:
        return self.folder / layout.UPLOADS / batch.name

    @staticmethod
    def _open(intake: Intake) -> Batch:
        intake.batch = intake.batch or Batch(secrets.token_hex(4))
        return intake.batch

    def expect(self, names: Sequence[str]) -> None:
        """Any of these that never comes will be listed."""
        kept = list(map(kept_name, names))
        with self.intake.changing() as intake:
            batch = self._open(intake)
            intake.batch = replace(batch, expected=tuple(dict.fromkeys((*batch.expected, *kept))))
            intake.notices = {name: intake.notices[name] for name in intake.notices.keys() - kept}

    def keep(self, name: str, arrived: Path) -> None:
        """Move a file that has arrived whole into the batch. It never replaces another."""
        with self.intake.changing() as intake:
            place = self._place(self._open(intake))
            for number in count(1):
                path = place / name if number == 1 else place / f"drop {number}" / name
                if not path.exists():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    arrived.replace(path)
                    return
                if filecmp.cmp(path, arrived, shallow=False):
                    intake.notices = intake.notices | {name: "it was dropped twice, and is added once"}
                    return

    def choose(self, folder: Path) -> None:
        """Its scans are read where they are."""
        folder = folder.resolve()
        if not folder.is_dir() or folder.is_relative_to(self.folder.resolve()) or layout.is_our_output(folder):
            raise InputError("that is not a folder of scans; choose another")
        if not any(map(holds_scan, files_under(folder))):
            raise InputError(f"no scans were found there; skinoct reads {' '.join(READERS)}")
        with self.intake.changing() as intake:
            batch = self._open(intake)
            intake.batch = replace(batch, chosen=tuple(dict.fromkeys((*batch.chosen, folder))))

    def missing(self, intake: Intake) -> list[str]:
        batch = intake.batch
        names = batch.expected if batch else ()
        return [
            name for name in names if batch and name not in intake.notices and not (self._place(batch) / name).exists()
        ]

    def found(self, batch: Batch, options: ScanOptions, stack: bool = False) -> tuple[list[Entry], dict[str, str]]:
        """The batch's scans, and why each of its other files is not one."""
        roots = [root for root in (self._place(batch).resolve(), *batch.chosen) if root.is_dir()]
        if not any(holds_scan(file) for root in roots for file in files_under(root)):
            return [], dict(_not_scans([file for root in roots for file in files_under(root)]))
        inputs = find_inputs(roots, options, stack)
        inside = {entry.name: any(map(entry.path.resolve().is_relative_to, roots)) for entry in inputs.entries}
        notices = dict(_not_scans(inputs.skipped)) | {name: LEADS_OUT for name in inside if not inside[name]}
        return [entry for entry in inputs.entries if inside[entry.name]], notices

    def discard(self) -> None:
        """Give up the batch, with the copies that were made for it."""
        with self.intake.changing() as intake:
            if intake.batch and is_an_upload(self.folder, place := self._place(intake.batch)):
                shutil.rmtree(place, ignore_errors=True)
            intake.batch = None


def late_flows(
    new: Sequence[Entry], repeated: Sequence[Entry], measured: Mapping[str, MeasuredScan], known: Mapping[str, Entry]
) -> dict[str, Entry]:
    """The study's scans that had no flow and now have it, by the name of the added file that brought it.

    That is a `_D` file on its own, or a pair whose `_S` is in the study. Only one scan there may have its name.
    """
    waiting: dict[str, list[Entry]] = defaultdict(list)
    for name in measured.keys() & known.keys():
        waiting[flow_name(known[name].path)].append(known[name])
    brought = {entry.name: entry.path for entry in new}
    brought |= {entry.name: file for entry in repeated if (file := flow_file(entry.path))}
    scans = {}
    for name, file in brought.items():
        if len(alike := waiting[file.name.lower()]) == 1 and not measured[(scan := alike[0]).name].calibration.flow:
            scans[name] = replace(scan, given=replace(scan.given, flow=path_from(scan.path.parent, file)))
    return scans


def _not_scans(files: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """But for what goes with a scan, and what file browsers leave behind."""
    for file in files:
        goes_with_a_scan = structure_twin(file) or extension(file).lower() in (".json", ".db", ".ini")
        if not (file.name.startswith(".") or goes_with_a_scan):
            yield file.name, NO_SCAN
