"""A manifest of labelled scans, for training and evaluation."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from skinoct.errors import ReadError
from skinoct.io.labels import merge_raters, read_label
from skinoct.io.options import ReadOptions
from skinoct.io.reading import read_as
from skinoct.layers import BOUNDARIES, Depths, Layers
from skinoct.scan import Scan
from skinoct.tables.typed import Row, check_subjects, folded, read_table

ALIASES = {
    **dict.fromkeys(("file", "scan", "filename", "file_name", "image_path", "images"), "image"),
    **dict.fromkeys(("label", "labels", "masks", "mask_path"), "mask"),
}
LABEL_COLUMNS = ("mask", *BOUNDARIES)


@dataclass(frozen=True)
class Labelled:
    """One labelled B-scan. `spread_px` is the mean range between raters for each boundary, NaN with one rater."""

    name: str
    subject: str
    site: str
    scan: Scan
    labels: Layers
    spread_px: dict[str, float]

    @cached_property
    def fingerprint(self) -> str:
        """By which a model knows the scans that it was trained on, without keeping their names."""
        return hashlib.sha256(self.scan.pixels.tobytes()).hexdigest()[:16]


def read_labelled(manifest: Path, stated: ReadOptions) -> list[Labelled]:
    """Each labelled frame of each image. Rows that name the same image are its raters."""
    by_image: dict[Path, list[Row]] = {}
    rows = read_table(manifest, ALIASES, [("image",), LABEL_COLUMNS])
    if not rows:
        raise ReadError(f"{manifest}: it has no rows under its header")
    for row in rows:
        if not row.text("image"):
            raise row.error("its image is empty")
        if not any(row.text(column) for column in LABEL_COLUMNS):
            raise row.error("it names no label; give one, or remove the row")
        by_image.setdefault(row.file("image").resolve(), []).append(row)
    for error in check_subjects(rows):
        raise error
    return [frame for raters in by_image.values() for frame in _frames(raters, stated)]


def files_beside(manifest: Path) -> list[Path]:
    """List the files that are in a folder with a labelled image and are of its type, but which no row names."""
    rows = read_table(manifest, ALIASES, [("image",), LABEL_COLUMNS])
    named = {row.file(column).resolve() for row in rows for column in ("image", *LABEL_COLUMNS) if row.text(column)}
    kinds = {(path.parent, path.suffix) for path in (row.file("image").resolve() for row in rows)}
    return sorted(
        path for folder, suffix in kinds for path in folder.iterdir() if path.suffix == suffix and path not in named
    )


def _frames(raters: list[Row], stated: ReadOptions) -> list[Labelled]:
    first = raters[0]
    for row in raters:
        if row.text("subject") != first.text("subject"):
            raise row.error(f"row {first.line} gives the same image another subject")
    scan = read_as(first.file("image"), stated)
    lines = np.array([_label(row, scan) for row in raters])
    frames = []
    for frame in np.flatnonzero(np.isfinite(lines).any(axis=(0, 1, 3))).tolist():
        name = first.text("image").replace("\\", "/") + (f"[{frame}]" if len(scan.pixels) > 1 else "")
        one = scan.frame(frame)
        layers, spread = merge_raters(list(lines[:, :, frame : frame + 1]))
        frames.append(Labelled(name, first.text("subject"), folded(first.text("site")), one, layers, spread))
    return frames


def _label(row: Row, scan: Scan) -> Depths:
    parts = [
        read_label(row.file(column), scan.pixels.shape, None if column == "mask" else column, row.file("image"))
        for column in LABEL_COLUMNS
        if row.text(column)
    ]
    return np.fmax.reduce(parts)


def rater_spread(labelled: Sequence[Labelled]) -> str:
    """A sentence on how far the raters differ; empty if no scan has more than one."""
    means = {
        name: np.mean(spreads)
        for name in BOUNDARIES
        if (spreads := [each.spread_px[name] for each in labelled if np.isfinite(each.spread_px[name])])
    }
    ranges = ", ".join(
        f"{mean:.1f} px for the {name.replace('_', ' ').replace('dej', 'DEJ')}" for name, mean in means.items()
    )
    return f"Raters were merged by their median. Their range is on average {ranges}." if means else ""
