"""How every matplotlib figure looks, and how it is saved."""

import io

import matplotlib
from matplotlib.figure import Figure

# Users' names are drawn as they are, even with a $ in them.
PLOT_STYLE = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
DOTS_PER_INCH = 150

styled = matplotlib.rc_context(PLOT_STYLE)  # type: ignore[arg-type]


def as_png(figure: Figure, dots_per_inch: int = DOTS_PER_INCH) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=dots_per_inch, metadata={"Software": None})
    return content.getvalue()
