"""`skinoct.plot`."""

import numpy as np
from matplotlib.axes import Axes

from skinoct.display import as_grey
from skinoct.layers import Layers, check_layers
from skinoct.report.templating import COLOURS
from skinoct.scan import Scan, check_frame, check_scan

LABELS = {"surface": "Surface", "stratum_corneum": "Stratum corneum", "dej": "DEJ"}


def plot(scan: Scan, layers: Layers | None = None, frame: int = 0, ax: Axes | None = None) -> Axes:
    """Draw one frame with its boundaries, on axes in µm, or in pixels if the spacing is unknown.

    Parameters
    ----------
    scan : Scan
        The scan.
    layers : Layers, optional
        Its boundaries.
    frame : int
        Which B-scan of a volume, from 0.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        Depth is in tissue, so that a thickness read from it is the one in the tables.

    Examples
    --------
    >>> scan = skinoct.simulate(1).scan
    >>> axes = skinoct.plot(scan, skinoct.segment(scan))
    >>> axes.figure.savefig("arm.png")
    >>> axes.get_ylabel()
    'Depth (µm)'
    """
    check_scan(scan)
    check_frame(frame, len(scan.pixels))
    if layers is not None:
        check_layers(layers, scan.pixels.shape)
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(10, 4.5), layout="constrained")
    ruler, (_, rows, width) = scan.calibration.ruler, scan.pixels.shape
    extent = 0, width * ruler.column, rows * ruler.row, 0
    ax.imshow(as_grey(scan.pixels[frame], scan.calibration), cmap="gray", vmin=0, vmax=255, extent=extent)
    for name, depths in layers.boundaries.items() if layers else ():
        if np.isfinite(depths[frame]).any():
            across = (np.arange(width) + 0.5) * ruler.column
            ax.plot(across, depths[frame] * ruler.row, color=COLOURS[name], linewidth=1.2, label=LABELS[name])
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    ax.set(xlabel=f"Across ({ruler.symbol})", ylabel=f"Depth ({ruler.symbol})")
    return ax
