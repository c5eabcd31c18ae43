"""`skinoct.plot`, and the same figure as a file for a journal."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.patheffects import withStroke
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from skinoct.calibration import check_choice
from skinoct.display import as_grey
from skinoct.layers import Depths, Layers, check_layers
from skinoct.measurement.calipers import Caliper, caliper_row
from skinoct.report.figures.section import Section
from skinoct.report.figures.style import FILE_METADATA, as_file, styled
from skinoct.report.figures.svg import round_below
from skinoct.report.templating import COLOURS
from skinoct.scan import Scan, check_frame, check_scan

LABELS = {"surface": "Surface", "stratum_corneum": "Stratum corneum", "dej": "DEJ"}
# A journal's two columns are 180 mm wide. The margins are for the axes' labels and the legend.
WIDTH_INCHES, MARGIN_INCHES, PICTURE_HEIGHT_INCHES = 7.09, 0.75, (1.0, 6.0)
# The scale bar's greatest length and its thickness, as shares of the picture's width and of its longer side.
BAR_LENGTH, BAR_THICKNESS = 0.25, 0.006
# White marks get a dark edge, so that they show on the entrance peak too.
EDGED = [withStroke(linewidth=2.2, foreground="black")]
BACKING = {"facecolor": "black", "edgecolor": "none", "alpha": 0.6}


@styled
def plot(
    scan: Scan,
    layers: Layers | None = None,
    frame: int = 0,
    ax: Axes | None = None,
    *,
    rows: Sequence[float] | None = None,
    columns: Sequence[float] | None = None,
    lines: bool = True,
    calipers: Iterable[Caliper] = (),
) -> Axes:
    """Draw one frame with its boundaries and a scale bar, on axes in µm, or in pixels if the spacing is unknown.

    Parameters
    ----------
    scan : Scan
        The scan.
    layers : Layers, optional
        Its boundaries. Their surface also tells the air from the tissue.
    frame : int
        Which B-scan of a volume, from 0.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure, 180 mm wide.
    rows, columns : (float, float), optional
        The start and the end of the part to show, in the scan's pixels. The default is the whole frame.
    lines : bool
        Whether to draw the boundaries.
    calipers : iterable of Caliper
        Those that are in this frame are drawn, with their names and lengths.

    Returns
    -------
    matplotlib.axes.Axes
        A thickness or a height read from it is the one in the tables: of an optical depth, only the part under the
        surface is divided by the refractive index. Without a surface all of it is, and the axis says so.

    Examples
    --------
    >>> scan = skinoct.simulate(1).scan
    >>> axes = skinoct.plot(scan, skinoct.segment(scan), rows=(50, 300), columns=(200, 900))
    >>> axes.figure.savefig("arm.png", dpi=300)
    >>> axes.get_ylabel()
    'Depth (µm)'
    """
    check_scan(scan)
    check_frame(frame, len(scan.pixels))
    if layers is not None:
        check_layers(layers, scan.pixels.shape)
    _, height, width = scan.pixels.shape
    surface = layers.surface[frame] if layers else np.full(width, np.nan)
    section = Section.of(scan.calibration, height, surface, rows, columns)
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=_size_inches(section.extent), layout="constrained")
    picture = section.picture(as_grey(scan.pixels[frame], scan.calibration))
    ax.imshow(picture, cmap="gray", vmin=0, vmax=255, extent=section.extent)
    if layers and lines:
        _draw_lines(ax, section, layers.frame(frame))
    for caliper in calipers:
        if caliper.frame == frame % len(scan.pixels):
            caliper.check_is_in(scan.pixels.shape)
            _draw_caliper(ax, section, caliper, surface)
    _draw_scale_bar(ax, section)
    unit, (left, right, bottom, top) = scan.calibration.ruler.symbol, section.extent
    ax.set(xlabel=f"Across ({unit})", ylabel=f"{section.depth_name} ({unit})", xlim=(left, right), ylim=(bottom, top))
    return ax


@styled
def figure_file(
    scan: Scan,
    layers: Layers | None,
    frame: int,
    kind: str,
    *,
    rows: Sequence[float] | None = None,
    columns: Sequence[float] | None = None,
    lines: bool = True,
    calipers: Iterable[Caliper] = (),
) -> bytes:
    """Return what `plot` draws as the content of a "png" file at 300 dpi, an "svg" file or a "pdf" file."""
    check_choice("the figure's format", kind, tuple(FILE_METADATA))
    figure = Figure(layout="constrained")
    ax = plot(scan, layers, frame, figure.subplots(), rows=rows, columns=columns, lines=lines, calipers=calipers)
    figure.set_size_inches(_size_inches((*ax.get_xlim(), *ax.get_ylim())))
    return as_file(figure, kind)


def _size_inches(extent: tuple[float, float, float, float]) -> tuple[float, float]:
    left, right, bottom, top = extent
    height = (WIDTH_INCHES - MARGIN_INCHES) * (bottom - top) / (right - left)
    return WIDTH_INCHES, float(np.clip(height, *PICTURE_HEIGHT_INCHES)) + MARGIN_INCHES


def _draw_lines(ax: Axes, section: Section, lines: Layers) -> None:
    columns = np.array(section.columns)
    across = (columns + 0.5) * section.calibration.ruler.column
    for name, depths in lines.boundaries.items():
        if np.isfinite(down := section.depth(depths[0, columns], columns)).any():
            ax.plot(across, down, color=COLOURS[name], linewidth=1.0, label=LABELS[name])
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, borderaxespad=0)


def _draw_caliper(ax: Axes, section: Section, caliper: Caliper, surface: Depths) -> None:
    """Its label goes at the left or the lower end of what is in the crop, since another may cross its middle."""
    start, end = (section.place(point) for point in caliper.ends(surface))
    left, right, bottom, top = section.extent
    along = np.linspace(start, end)
    if not (inside := ((along >= (left, top)) & (along <= (right, bottom))).all(axis=1)).any():
        return
    style = "|-|,widthA=3,widthB=3"
    bar = FancyArrowPatch(
        start, end, arrowstyle=style, shrinkA=0, shrinkB=0, color="white", path_effects=EDGED, zorder=3
    )
    ax.add_patch(bar)
    level = abs(end[0] - start[0]) > abs(end[1] - start[1])
    x, y = min(along[inside].tolist(), key=lambda point: point[0] if level else -point[1])
    leftwards = x > (left + right) / 2
    ruler = section.calibration.ruler
    length = float(caliper_row(caliper, surface, section.calibration)[f"length_{ruler.suffix}"])
    ax.annotate(
        f"{caliper.name}: {length:.0f} {ruler.symbol}" if np.isfinite(length) else caliper.name,
        (x, y),
        xytext=(0, 7) if level else (-7 if leftwards else 7, 0),
        textcoords="offset points",
        ha="center" if level else "right" if leftwards else "left",
        va="bottom" if level else "center",
        color="white",
        bbox=BACKING | {"pad": 1.5},
        in_layout=False,
    )


def _draw_scale_bar(ax: Axes, section: Section) -> None:
    left, right, bottom, top = section.extent
    length, unit = round_below(BAR_LENGTH * (right - left)), section.calibration.ruler.symbol
    label = f"{length / 1000:g} mm" if unit == "µm" and length >= 1000 else f"{length:g} {unit}"
    thickness = BAR_THICKNESS * max(right - left, bottom - top)
    bar = AnchoredSizeBar(
        ax.transData,
        length,
        label,
        "lower right",
        pad=0.3,
        borderpad=0.5,
        sep=3,
        size_vertical=thickness,
        color="white",
    )
    bar.patch.set(**BACKING)
    ax.add_artist(bar)
