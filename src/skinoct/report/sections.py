"""A page of sections, each with some words, plots and a table."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from skinoct import __version__
from skinoct.report.templating import data_uri, render

# Users' names are drawn as they are, even with a $ in them.
PLOT_STYLE = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
DOTS_PER_INCH = 150
MOST_ROWS = 300
MOST_PLOTS = 24

styled = matplotlib.rc_context(PLOT_STYLE)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    plots: Sequence[Figure] = ()
    table: pd.DataFrame | None = None


def embedded(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=DOTS_PER_INCH, metadata={"Software": None})
    return data_uri(content.getvalue(), "image/png")


def sections_page(title: str, notes: Sequence[str], sections: Sequence[Section]) -> str:
    shown = [
        {
            "title": section.title,
            "text": section.text,
            "plots": [(embedded(plot), round(100 * plot.get_figwidth())) for plot in section.plots],
            "table": _cells(section.table),
        }
        for section in sections
        if section.plots or (section.table is not None and len(section.table))
    ]
    return render("sections.html", title=title, notes=notes, sections=shown, version=__version__)


def _cells(table: pd.DataFrame | None) -> dict[str, object] | None:
    if table is None:
        return None
    table = table.loc[:, (table.astype(object) != "").any()]
    numeric = [pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes]
    rows = [[_text(value) for value in row] for row in table.head(MOST_ROWS).itertuples(index=False)]
    return {
        "columns": [str(name).replace("_", " ") for name in table],
        "numeric": numeric,
        "rows": rows,
        "more": len(table) - len(rows),
    }


def _text(value: object) -> str:
    if isinstance(value, float):
        return (
            "\N{EN DASH}"
            if value != value
            else f"{value:.{1 if abs(value) >= 100 else 2}f}"
            if abs(value) >= 1
            else f"{value:.2g}"
        )
    return str(value)
