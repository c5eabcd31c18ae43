"""The figures of a report, which are also files of their own."""

from matplotlib.figure import Figure

from skinoct.display import data_uri
from skinoct.files import safe_name
from skinoct.report.figures.style import figure_files
from skinoct.report.pages.builder import Picture

PIXELS_AN_INCH = 100


class FigureSet:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def add(self, name: str, figure: Figure, caption: str = "") -> Picture:
        """Keeps the figure's files, and returns it for the page."""
        # Names that differ only in case or in other alphabets' letters would be one file.
        stem = unique = "-".join(safe_name(part).strip("_").lower() for part in name.split("-")[:5])
        number = 1
        while f"figures/{unique}.png" in self.files:
            number += 1
            unique = f"{stem}-{number}"
        self.files |= figure_files(unique, figure)
        source = data_uri(self.files[f"figures/{unique}.png"], "image/png")
        return Picture(source, round(PIXELS_AN_INCH * figure.get_figwidth()), caption)
