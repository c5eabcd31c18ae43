"""What a study knows of each scan, and of itself."""

import json
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, PositiveInt

from skinoct.calibration import Calibration
from skinoct.errors import InputError
from skinoct.files import digest
from skinoct.layers import NO_OFFSETS, Offsets
from skinoct.measurement.calipers import Caliper
from skinoct.outlines import Part
from skinoct.segmentation.bundle import Landmarks
from skinoct.segmentation.registry import ModelChoice
from skinoct.study.inputs.entry import NO_OPTIONS
from skinoct.study.options import TYPED, Despeckle, ScanOptions
from skinoct.study.state.edits import NO_EPIDERMIS, Review
from skinoct.study.state.marks import Marks

# A scan's first fields, which start with the design, are held ready. The rest of a wide log's are kept as one text.
READY_FIELDS = 20
NO_MARKS = Marks()

Cell = str | int | float | None
Row = dict[str, Cell]


@lru_cache(maxsize=4096)
def _options_from(text: str) -> ScanOptions:
    return ScanOptions.from_stored(json.loads(text))


# Thousands of scans share a few sets of options, so each set is checked and stored once.
Options = Annotated[
    ScanOptions,
    PlainValidator(lambda values: _options_from(json.dumps(values))),
    PlainSerializer(lru_cache(maxsize=4096)(ScanOptions.stored), dict),
]


def new_id() -> str:
    return secrets.token_hex(6)


@dataclass(frozen=True, kw_only=True)
class Measured:
    """How a scan was last measured. `folder` is its place in the cache, and `reading` the options that held.

    `method` stands for the model and the filter. `flow_hash` and `flow_signature` are those of any other files that
    its flow came from.
    """

    # A results folder may come from someone else, and must not lead outside itself.
    folder: Annotated[str, Field(pattern=r"^[\w-]+$")]
    shape: tuple[PositiveInt, PositiveInt, PositiveInt]
    calibration: Calibration
    reading: Options
    method: str
    skinoct_version: str
    offsets_um: Offsets = NO_OFFSETS
    flow_hash: str = ""
    flow_signature: str = ""


@dataclass(frozen=True, kw_only=True)
class Summary:
    """A scan's row of figures under one state of its review. It outlasts the files at its `place` in the cache.

    `signature` is that of the columns when it was measured, and `checksums` those of its files. Version 1 has neither,
    and lists its pictures under `figures`.
    """

    place: Annotated[str, Field(pattern=r"^[\w-]+(/[\w-]+)?$")]
    row: Row
    libraries: dict[str, str]
    signature: str = ""
    checksums: dict[str, int] = field(default_factory=dict)
    figures: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class ScanRecord:
    """One scan. Its `id` is permanent and stays with its content: new bytes at its path are another scan."""

    id: str
    name: str
    position: int
    path: str
    relative_path: str  # from the results folder, so that the scan is found if the two move together
    trail: str = ""  # the end of its path, from the folder that was chosen; it is empty if only a log brought the scan
    is_folder: bool = False
    sha256: str = ""
    signature: str = ""  # of its file, when that was last known to have this content
    overwritten: bool = False  # whether a scanner has since used its path for another scan
    batch: Options = NO_OPTIONS  # what was said of the files that it came with, or later of the study
    listed: Options = NO_OPTIONS  # what its row in a visit log says
    own: Options = NO_OPTIONS  # what was set for this scan
    log: str = ""  # the id of that visit log
    line: int = 0
    from_log: dict[str, str] = field(default_factory=dict)
    further_from_log: str = ""
    from_name: dict[str, str] = field(default_factory=dict)
    left: Literal["", "removed", "replaced", "unlisted"] = ""  # why it is no longer in the study
    waiting: bool = True
    asked: int = 0  # how often it has been sent for measuring again, so that a job from before is not taken for that
    unfinished_until: float = 0  # Until this time, a file that cannot be read is taken to be still arriving.
    error: str = ""
    edits: str = ""  # the key of its edits
    measured: Measured | None = None

    @property
    def options(self) -> ScanOptions:
        return self.batch.overridden(self.listed).overridden(self.own)

    def origins(self) -> dict[str, str]:
        """Which of `own`, `listed`, `batch` and `file` each option that holds came from."""
        levels = {"batch": self.batch, "listed": self.listed, "own": self.own}
        origins = {name: level for level, options in levels.items() for name in TYPED if options.text(name)}
        origins = {name: level for name, level in origins.items() if self.options.text(name)}
        if self.measured and self.measured.calibration.spacing_source == "file" and not self.options.spacing_um:
            origins["spacing_um"] = "file"
        return origins

    @property
    def first_fields(self) -> dict[str, str]:
        """A filled cell of the log comes before what the file's name says."""
        return self.from_name | {
            name: text for name, text in self.from_log.items() if text or name not in self.from_name
        }

    @property
    def fields(self) -> dict[str, str]:
        return self.first_fields | json.loads(self.further_from_log or "{}")

    def with_row(self, log: str, line: int, listed: ScanOptions, fields: Mapping[str, str]) -> Self:
        first, further = dict(islice(fields.items(), READY_FIELDS)), dict(islice(fields.items(), READY_FIELDS, None))
        text = json.dumps(further, separators=(",", ":")) if further else ""
        return replace(self, log=log, line=line, listed=listed, from_log=first, further_from_log=text)

    @property
    def content(self) -> str:
        """It is the same for two measured scans only if they are the same pixels."""
        options = self.measured.reading if self.measured else self.options
        form = [options.axes, options.shape, options.dtype, options.variable]
        return digest(self.sha256, [*form, options.repeats] if (options.repeats or 1) > 1 else form)

    @property
    def has_a_row(self) -> bool:
        """Whether it is in the tables, as a scan that was measured or one that failed."""
        return not self.left and bool(self.measured or (self.error and not self.waiting))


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

    @classmethod
    def of(cls, model: ModelChoice) -> Self:
        bundle, source = model.bundle(), model.folder
        settings = json.loads(json.dumps(bundle.settings))  # as they will be read back
        changes = dict(model.changes)
        return cls(source.name, str(source), changes, bundle.method, bundle.sha256, settings, bundle.landmarks)

    def choice(self) -> ModelChoice:
        return ModelChoice.of(self.source, self.changes)


@dataclass(frozen=True)
class VisitLog:
    """`place` is its file's path from the results folder, unless it was given to the app.

    `missed` is the fields of its rows that name no file. One with a mistake is kept to be shown, and is not `in_use`.
    """

    id: str
    name: str
    place: str = ""
    missed: tuple[dict[str, str], ...] = ()
    in_use: bool = True
    headings: dict[str, str] = field(default_factory=dict)  # as they were typed


@dataclass(frozen=True)
class Settings:
    """All that belongs to the study as a whole. `options` were the last to be given, and serve for new scans."""

    model: ModelRecord | None = None
    despeckle: Despeckle = "none"
    options: Options = NO_OPTIONS
    pattern: str | None = None
    stack: bool = False
    logs: tuple[VisitLog, ...] = ()
    marks: Marks = NO_MARKS
    # The files that wait in the app for their calibration: the folder under uploads that holds the dropped ones, the
    # names that the page said it would send, and each chosen folder's whole path with its path from the results.
    dropped: str = ""
    expected: tuple[str, ...] = ()
    chosen: tuple[tuple[str, str], ...] = ()
    notices: dict[str, str] = field(default_factory=dict)  # what the app has to say of files, by their names
    paused: bool = False
    blind: bool = False
    rater: str = ""  # whose independent reading is under way
    # What version 2 marked its current statistics with, and the stamp that the study had when it was migrated.
    migrated_stamp: tuple[str, str] | None = None
    # Version 2 changed a scan only once it was measured. These are the scans as a cancelled run would have left them.
    cancelled: tuple[ScanRecord, ...] = ()

    @property
    def method(self) -> str:
        return f"{self.model.sha256[:12] if self.model else ''}-{self.despeckle}"


@dataclass
class State:
    """A study at one moment. `version` counts every commit, and `changes` those changes that can alter a table.

    `scans` is by id, `reviews` by their keys, and `summaries` by `summary_key` or `mark_key`.
    """

    settings: Settings = field(default_factory=Settings)
    scans: dict[str, ScanRecord] = field(default_factory=dict)
    reviews: dict[str, Review] = field(default_factory=dict)
    summaries: dict[str, Summary] = field(default_factory=dict)
    version: int = 0
    changes: int = 0
    edit_count: int = 0

    def put(self, scan: ScanRecord, **changes: Any) -> ScanRecord:
        """Store a scan's record with these changes. It joins the queue if they leave its numbers out of date."""
        changed, before = replace(scan, **changes) if changes else scan, self.scans.get(scan.id, scan)
        if changed.options != before.options and (not changed.measured or self.is_out_of_date(changed)):
            changed = replace(changed, waiting=True)
        self.scans[scan.id] = changed
        return changed

    def set(self, **changes: Any) -> None:
        self.settings = replace(self.settings, **changes)

    def present(self) -> list[ScanRecord]:
        """The scans that have not left the study, in the tables' order."""
        return sorted((scan for scan in self.scans.values() if not scan.left), key=lambda scan: scan.position)

    def named(self, ids: Iterable[str]) -> list[ScanRecord]:
        try:
            return [self.scans[key] for key in dict.fromkeys(ids)]
        except KeyError:
            raise InputError("the list of scans has changed; choose them again") from None

    def review_of(self, key: str) -> Review:
        return self.reviews.get(key) or Review(key)

    @cached_property
    def has_wounds(self) -> bool:
        """Whether anyone has marked some skin as having no epidermis."""
        corrections = (edits for review in self.reviews.values() for edits in review.corrections.values())
        return any(edit.action == NO_EPIDERMIS for edits in corrections for edit in edits)

    def is_out_of_date(self, scan: ScanRecord) -> bool:
        """Whether the scan's numbers are from other options or another model than those that now hold for it."""
        if not (measured := scan.measured):
            return False
        source = measured.calibration.spacing_source
        return measured.method != self.settings.method or not is_read_alike(measured.reading, scan.options, source)


@lru_cache(maxsize=4096)
def is_read_alike(then: ScanOptions, now: ScanOptions, spacing_source: str | None) -> bool:
    """Whether two sets of options give one result. `spacing_source` is the one that the first set led to."""
    states_none = spacing_source != "file" and not then.spacing_um

    def in_effect(options: ScanOptions) -> ScanOptions:
        options = replace(options, skin=options.skin or "auto", landmarks=options.landmarks or "traced")
        if spacing_source == "file" or states_none:
            spacing_um = options.spacing_um or (options.missing_spacing_um if states_none else None)
            return replace(options, spacing_um=spacing_um, missing_spacing_um=None)
        return options

    return in_effect(then) == in_effect(now)


def summary_key(measured: Measured, review: Review) -> str:
    """Where a scan's files under one state of its review are, within the cache."""
    if not (review.changes_figures and (last := review.last_change)):
        return measured.folder
    return f"{measured.folder}/reviewed-{digest(review.key, last.revision, last)}"


def mark_key(measured: Measured, review: Review, mark: Part | Caliper) -> str:
    """What the figures of an outline or a caliper under one state of a review are kept by. They have no files."""
    return f"{measured.folder}/mark-{digest(summary_key(measured, review), mark)}"
