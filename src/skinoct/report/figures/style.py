"""How every matplotlib figure looks, and how it is saved."""

import io

import matplotlib
from matplotlib.figure import Figure

# Users' names are drawn as they are, even with a $ in them.
PLOT_STYLE = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
DOTS_PER_INCH, PRINT_DOTS_PER_INCH = 150, 300
# Okabe and Ito's colours. The markers differ too, for print without colour.
SERIES_STYLES = (("#0072b2", "o"), ("#d55e00", "s"), ("#009e73", "^"), ("#cc79a7", "D"), ("#4d4d4d", "v"))
# Text stays text that a journal can edit, and the same figure gives the same bytes.
FILE_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "skinoct", "pdf.fonttype": 42}
FILE_METADATA: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}

styled = matplotlib.rc_context(PLOT_STYLE)  # type: ignore[arg-type]


def as_png(figure: Figure, dots_per_inch: int = DOTS_PER_INCH, speckled: bool = False) -> bytes:
    """Speckle hardly compresses, however long that is tried."""
    content, effort = io.BytesIO(), {"compress_level": 1} if speckled else None
    figure.savefig(content, format="png", dpi=dots_per_inch, metadata={"Software": None}, pil_kwargs=effort)
    return content.getvalue()


def figure_files(name: str, figure: Figure) -> dict[str, bytes]:
    """The figure as a journal takes it: SVG, PDF and PNG, each by its path in the output folder."""
    if engine := figure.get_layout_engine():  # Laying it out once is enough, and takes most of the time.
        engine.execute(figure)
        figure.set_layout_engine(None)
    return {f"figures/{name}.{kind}": as_file(figure, kind) for kind in FILE_METADATA}


def as_file(figure: Figure, kind: str) -> bytes:
    """Return the figure's file in one of the formats of `FILE_METADATA`, at a resolution fit for print."""
    content = io.BytesIO()
    with matplotlib.rc_context(FILE_STYLE):  # type: ignore[arg-type]
        figure.savefig(content, format=kind, dpi=PRINT_DOTS_PER_INCH, metadata=FILE_METADATA[kind])
    return content.getvalue()
