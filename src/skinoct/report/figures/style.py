"""How every matplotlib figure looks, and how it is saved."""

import io

import matplotlib
from matplotlib.figure import Figure

# Users' names are drawn as they are, even with a $ in them.
PLOT_STYLE = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
DOTS_PER_INCH, PRINT_DOTS_PER_INCH = 150, 300
# Text stays text that a journal can edit, and the same figure gives the same bytes.
FILE_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "skinoct", "pdf.fonttype": 42}
FILE_METADATA: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}

styled = matplotlib.rc_context(PLOT_STYLE)  # type: ignore[arg-type]


def as_png(figure: Figure, dots_per_inch: int = DOTS_PER_INCH) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=dots_per_inch, metadata={"Software": None})
    return content.getvalue()


def figure_files(name: str, figure: Figure) -> dict[str, bytes]:
    """The figure as a journal takes it: SVG, PDF and PNG, each by its path in the output folder."""
    files = {}
    with matplotlib.rc_context(FILE_STYLE):  # type: ignore[arg-type]
        for kind, metadata in FILE_METADATA.items():
            content = io.BytesIO()
            figure.savefig(content, format=kind, dpi=PRINT_DOTS_PER_INCH, metadata=metadata)
            files[f"figures/{name}.{kind}"] = content.getvalue()
    return files
