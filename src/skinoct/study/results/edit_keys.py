"""Which edits are whose. A scan's key is made of its pixels and its first name, and no two scans share one."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import count

from skinoct.files import digest
from skinoct.study.results.raters import scan_key_of
from skinoct.study.results.records import MeasuredScan, Provenance, Record


def with_keys(records: Mapping[str, Record], earlier: Provenance, edited: Collection[str]) -> dict[str, Record]:
    """A scan keeps its key. One under a new name takes over the edits of the same pixels under a name that has gone.

    An identical copy beside a file has edits of its own. `edited` is the keys that the log has.
    """
    measured = {name: record for name, record in records.items() if isinstance(record, MeasuredScan)}
    edited = dict.fromkeys(map(scan_key_of, edited))
    keys: dict[str, str] = {}
    taken: set[str] = set()

    def take(name: str, key: str) -> None:
        if name not in keys and key not in taken and key.startswith(measured[name].content):
            keys[name] = key
            taken.add(key)

    for known in (earlier.measured, earlier.departed):
        by_path = {record.path: record for record in known.values()}
        # The path comes first: a scan's name changes when another file of that name joins the study.
        for name, record in measured.items():
            take(name, by_path[record.path].edits if record.path in by_path else "")
        for name in measured:
            take(name, known[name].edits if name in known else "")
    for name, record in measured.items():
        take(name, record.edits)
    # The keys that were in use last come last, and so are the ones that are kept.
    recent = [record.edits for record in earlier.measured.values() if record.edits in edited]
    orphans = {key.split("-")[0]: key for key in (*edited, *recent) if key not in taken}
    for name, record in measured.items():
        if name not in keys:
            take(name, orphans.get(record.content, ""))
            take(name, new_key(name, record, taken, edited))
    return {**records, **{name: replace(record, edits=keys[name]) for name, record in measured.items()}}


def new_key(name: str, record: MeasuredScan, *used: Collection[str]) -> str:
    keys = (f"{record.content}-{digest(name, attempt) if attempt else digest(name)}" for attempt in count())
    return next(key for key in keys if not any(key in each for each in used))
