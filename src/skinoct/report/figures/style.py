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
    files = {}
    if engine := figure.get_layout_engine():  # Laying it out once is enough, and takes most of the time.
        engine.execute(figure)
        figure.set_layout_engine(None)
    with matplotlib.rc_context(FILE_STYLE):  # type: ignore[arg-type]
        for kind, metadata in FILE_METADATA.items():
            content = io.BytesIO()
            figure.savefig(content, format=kind, dpi=PRINT_DOTS_PER_INCH, metadata=metadata)
            files[f"figures/{name}.{kind}"] = content.getvalue()
    return files
