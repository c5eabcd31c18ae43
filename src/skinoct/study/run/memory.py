"""Settings belong to the study. Left out, an option means "as before"; given anew, it applies to every scan."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from skinoct import __version__
from skinoct.calibration import check_choice
from skinoct.errors import InputError
from skinoct.io.kinds import READERS, extension
from skinoct.segmentation.registry import ModelChoice
from skinoct.study.inputs.entry import NO_OPTIONS, OPTION_NAMES, Entry, ScanOptions, check_names
from skinoct.study.inputs.pattern import with_pattern
from skinoct.study.results import originals
from skinoct.study.results.edit_keys import with_keys
from skinoct.study.results.edit_log import EditLog
from skinoct.study.results.records import Despeckle, MeasuredScan, Provenance, Record, ScanRecord
from skinoct.study.run.jobs import Segmenter

FORGETTABLE = (
    *(name for name in OPTION_NAMES if name != "missing_spacing_um"),
    "pattern",
    "stack",
    "model",
    "despeckle",
)


@dataclass(frozen=True)
class StudyOptions:
    """What one command or call gives. `forget` names the remembered settings that go back to their defaults."""

    scans: ScanOptions = NO_OPTIONS
    pattern: str | None = None
    stack: bool | None = None
    model: str | os.PathLike[str] | None = None
    model_settings: Mapping[str, object] = field(default_factory=dict)
    despeckle: Despeckle | None = None
    forget: Collection[str] = ()

    def __post_init__(self) -> None:
        check_choice("despeckle", self.despeckle, (None, "none", "bm3d", "nlm"))
        names = [self.forget] if isinstance(self.forget, str) else self.forget
        names = [name.replace("-", "_").strip("_") for name in names]
        check_names(names, ("all", *FORGETTABLE), "--forget")
        object.__setattr__(self, "forget", FORGETTABLE if "all" in names else names)


@dataclass(frozen=True)
class StudySettings:
    """What a results folder remembers, together with what is `given` now."""

    folder: Path
    earlier: Provenance
    given: StudyOptions

    @property
    def options(self) -> ScanOptions:
        return self.earlier.options.without(self.given.forget).overridden(self.given.scans)

    @property
    def pattern(self) -> str | None:
        return self.given.pattern or (None if "pattern" in self.given.forget else self.earlier.pattern)

    @property
    def stack(self) -> bool:
        remembered = self.earlier.stack and "stack" not in self.given.forget
        return remembered if self.given.stack is None else self.given.stack

    @cached_property
    def segmenter(self) -> Segmenter:
        given, model = self.given, None if "model" in self.given.forget else self.earlier.model
        despeckle = given.despeckle or ("none" if "despeckle" in given.forget else self.earlier.despeckle)
        if not model or (given.model and str(ModelChoice.of(given.model).folder) != model.source):
            return Segmenter.of(ModelChoice.of(given.model, given.model_settings), despeckle)
        try:
            ModelChoice.of(model.source)
        except InputError:
            raise InputError(
                f"{self.folder}: its scans were measured with the model {model.source}, which is not there; say with "
                "--model where it is now, or which to use instead"
            ) from None
        return Segmenter.of(ModelChoice.of(model.source, {**model.changes, **given.model_settings}), despeckle)

    def remembered(self) -> list[str]:
        """The settings in force that were not given this time, as options."""
        options, given = self.options, self.given
        values = {name: getattr(options, name) for name in options.given if name not in given.scans.given}
        if not given.model and self.segmenter.record.source != "bundled":
            values["model"] = self.segmenter.record.source
        if not given.despeckle and self.segmenter.despeckle != "none":
            values["despeckle"] = self.segmenter.despeckle
        if self.pattern and not given.pattern:
            values["pattern"] = self.pattern
        return [f"--{name.replace('_', '-')} {_as_typed(value)}" for name, value in values.items()]

    def recalled(self, entries: Sequence[Entry]) -> list[Entry]:
        """Each entry with the options and fields that it had here before, under those that are given now."""
        known: dict[str, ScanRecord] = {**self.earlier.departed, **self.earlier.scans}
        by_path = {(record.path, record.reading.variable): record for record in known.values()}
        kinds = {_kind(Path(record.path)) for record in known.values()}
        found = [
            by_path.get((str(entry.path.absolute()), entry.options.variable)) or known.get(entry.name)
            for entry in entries
        ]
        # A renamed file is known only by its content, which is worth hashing if its options were its own.
        gone = {
            record.sha256: record
            for record in known.values()
            if isinstance(record, MeasuredScan)
            and record.reading != self.earlier.options
            and not Path(record.path).exists()
        }
        recalled = []
        for entry, record in zip(entries, found, strict=True):
            if not record and gone:
                record = gone.get(originals.hash_if_readable(self.folder, entry.path))
            recalled.append(self._as_before(entry, record) if record else self._as_new(entry, kinds))
        if self.pattern and not self.given.pattern:
            unlisted = [entry for entry in recalled if not entry.listed]
            named = {entry.name: entry for entry in with_pattern(list(map(_less_named, unlisted)), self.pattern, False)}
            recalled = [named.get(entry.name, entry) for entry in recalled]
        return recalled

    def _as_before(self, entry: Entry, record: ScanRecord) -> Entry:
        given, forget = self.given.scans, self.given.forget
        entry = replace(entry, given=record.given.without(forget).overridden(given))
        if entry.listed:
            return entry
        entry = replace(entry, listed=record.listed and record.listed.without([*forget, *given.given]))
        earlier = replace(entry, fields=record.fields, from_name=record.from_name)
        if entry.fields:
            return replace(entry, fields=_less_named(earlier).fields | entry.fields)
        return _less_named(earlier) if "pattern" in forget else earlier

    def _as_new(self, entry: Entry, known_kinds: Collection[str | None]) -> Entry:
        """A spacing that was given for pictures must not replace that of the study's first DICOM file."""
        options = self.options
        if options.spacing_um and not self.given.scans.spacing_um and _kind(entry.path) not in known_kinds:
            options = replace(options, spacing_um=None, missing_spacing_um=options.spacing_um)
        return replace(entry, given=options)

    def provenance(self, records: Mapping[str, Record], missed: list[dict[str, str]] | None = None) -> Provenance:
        """Of the study once it holds `records`."""
        earlier = self.earlier
        scans = with_keys(records, earlier, EditLog(self.folder).reviews())
        departed = {
            name: record
            for name, record in (earlier.departed | earlier.measured).items()
            if not isinstance(scans.get(name), MeasuredScan)
        }
        return replace(
            earlier,
            scans=scans,
            skinoct_version=__version__,
            created=datetime.now(UTC).isoformat(timespec="milliseconds"),
            model=self.segmenter.record,
            despeckle=self.segmenter.despeckle,
            options=self.options,
            pattern=self.pattern,
            stack=self.stack,
            missed=earlier.missed if missed is None else missed,
            departed=departed,
        )


def _as_typed(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_as_typed, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _kind(path: Path) -> str | None:
    return READERS.get(extension(path).lower())


def _less_named(entry: Entry) -> Entry:
    """Without the fields that were taken from its name."""
    fields = {name: text for name, text in entry.fields.items() if name not in entry.from_name}
    return replace(entry, fields=fields, from_name=())
