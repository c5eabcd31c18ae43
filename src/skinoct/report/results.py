"""The report of a results folder."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from skinoct import __version__
from skinoct.measurement.roughness import CUTOFF_UM
from skinoct.report.templating import data_uri, render

WORST_FIRST = ("failed", "not_measurable", "flagged", "ok", "excluded")
# The figures of this many scans are inside the page, so that it can be sent on alone. Later ones load from the folder.
EMBEDDED_SCANS = 20

Row = Mapping[str, Any]


def results_page(folder: Path, scans: Sequence[tuple[Row, Mapping[str, str]]], stats: bool) -> str:
    """`scans` pairs each scan's row, with None for what is missing, with its figures' captions by relative path.

    `stats` says that there are statistics to link to.
    """
    ordered = sorted(scans, key=lambda scan: badness(scan[0]))
    entries = [
        {
            "row": row,
            "pictures": [
                (caption, data_uri((folder / path).read_bytes(), "image/svg+xml") if rank < EMBEDDED_SCANS else path)
                for path, caption in figures.items()
            ],
        }
        for rank, (row, figures) in enumerate(ordered)
    ]
    rows = [row for row, _ in ordered]
    return render(
        "results.html",
        entries=entries,
        counts=Counter(row["status"] for row in rows),
        thick=any(row.get("stratum_corneum_px") is not None for row in rows),
        sources={row.get("spacing_source") for row in rows},
        bases={row.get("depth_basis") for row in rows if row.get("depth_step_um")},
        corrected=sum(row.get("review") == "corrected" for row in rows),
        stats=stats,
        cutoff_mm=CUTOFF_UM / 1000,
        version=__version__,
    )


def badness(row: Row) -> tuple[int, float]:
    return WORST_FIRST.index(row["status"]), (row.get("coverage") or 0) * (row.get("confidence") or 0)
