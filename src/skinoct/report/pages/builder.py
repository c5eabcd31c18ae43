"""The one page builder: a title, some notes, and sections that each have words, pictures and a table."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from skinoct import __version__, columns
from skinoct.display import data_uri
from skinoct.report.templating import render

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 300
MOST_PLOTS = 24
MISSING = "\N{EN DASH}"


@dataclass(frozen=True)
class Picture:
    """`source` is a data URI or a relative address.

    With `slices`, it is a column of square tiles with these labels, and a slider chooses among them.
    """

    source: str
    width: int
    caption: str = ""
    slices: Sequence[str] = ()


@dataclass(frozen=True)
class Link:
    text: str
    address: str


@dataclass(frozen=True)
class Section:
    """`text` is in grey, under any `notes`. With `links`, the whole table is shown, and each row leads to one."""

    title: str
    text: str = ""
    plots: Sequence[Figure | Picture] = ()
    table: pd.DataFrame | None = None
    notes: Sequence[str] = ()
    badges: Sequence[str] = ()
    anchor: str = ""
    links: Sequence[str] = ()
    most_rows: int = MOST_ROWS


@dataclass(frozen=True)
class _Heading:
    text: str
    meaning: str
    numeric: bool


def page(
    title: str,
    notes: Sequence[str | Link],
    sections: Sequence[Section],
    lead: Sequence[str] = (),
    cautions: Sequence[str] = (),
) -> str:
    """Build a page. `lead` is the answer, in large type at the top, and the `cautions` stand right under it.

    A section with nothing but its title and text is left out.
    """
    shown = [
        (section, [_picture(plot) for plot in section.plots], *_cells(section))
        for section in sections
        if section.plots or section.notes or section.badges or (section.table is not None and len(section.table))
    ]
    return render(
        "page.html", title=title, lead=lead, cautions=cautions, notes=notes, sections=shown, version=__version__
    )


def with_warning(text: str, warning: str) -> str:
    """A page that has been built, with this warning at its top in place of any other."""
    banner = f'<p class="warning" style="background: #fde3e1; padding: 12px"><b>{html.escape(warning)}</b></p>'
    return re.sub(r'<body>(<p class="warning".*?</p>)?', lambda _: f"<body>{banner if warning else ''}", text, count=1)


def _picture(plot: Figure | Picture) -> Picture:
    if isinstance(plot, Picture):
        return plot
    from skinoct.report.figures.style import as_png

    return Picture(data_uri(as_png(plot), "image/png"), round(100 * plot.get_figwidth()))


def _cells(section: Section) -> tuple[list[_Heading], list[tuple[str, ...]]]:
    """A declared column brings its own heading, meaning and number of decimals."""
    if section.table is None:
        return [], []
    table = section.table if section.links else section.table.head(section.most_rows)
    headings, texts = [], []
    for name, values in table.items():
        if (values.astype(object) != "").any():
            declared, numeric = columns.OWN.get(str(name)), pd.api.types.is_numeric_dtype(values)
            text, meaning = (declared.heading, declared.meaning) if declared else (str(name).replace("_", " "), "")
            headings.append(_Heading(text, meaning, numeric))
            texts.append([number_text(value, declared.digits if declared else None) for value in values.tolist()])
    return headings, list(zip(*texts, strict=True))


def number_text(value: object, digits: int | None = None) -> str:
    """
    Examples
    --------
    >>> [number_text(value) for value in (123.456, 1.234, 0.01234, 7, "text")]
    ['123.5', '1.23', '0.012', '7', 'text']
    """
    if value is None or value != value:
        return MISSING
    if not isinstance(value, float):
        return str(value)
    if digits is not None:
        return f"{value:.{digits}f}"
    if abs(value) < 1:
        return f"{value:.2g}"
    return f"{value:.1f}" if abs(value) >= 100 else f"{value:.2f}"
