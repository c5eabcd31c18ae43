"""What a published method saw on the way to its lines: `skinoct.plot_workings`."""

import os

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from skinoct.errors import InputError
from skinoct.layers import Floats
from skinoct.report.figures.frame import LABELS
from skinoct.report.figures.style import styled
from skinoct.report.templating import COLOURS
from skinoct.scan import Scan
from skinoct.segmentation.methods.hmm import Hmm
from skinoct.segmentation.methods.published import Boundary, PublishedMethod, Workings
from skinoct.segmentation.model import Model
from skinoct.segmentation.registry import load_model
from skinoct.segmentation.settings import Settings

WIDTH_INCHES, PANEL_INCHES = 7.2, 1.45
# Rows are shown from this far above the surface to this far under the DEJ.
MARGIN_UM = 120.0
LINES = ("surface", "dej")


@styled
def plot_workings(scan: Scan, model: str | os.PathLike[str] | Model[Settings], frame: int = 0) -> Figure:
    """Draw a published method's lines in one frame, and the map that it drew each through.

    Parameters
    ----------
    scan : Scan
        The scan.
    model : str, Path or Model
        A `cnn-gs-skin`, `cnn-gs`, `unet`, `hmm` or `attenuation-path` model, as for `segment`.
    frame : int
        Which B-scan of a volume, from 0.

    Returns
    -------
    matplotlib.figure.Figure
        The lines are the method's own, before any check or landmark offset. For the HMM it also has the observations
        and the transition probabilities. `model.workings(scan)` gives the arrays.

    Examples
    --------
    >>> skinoct.plot_workings(skinoct.simulate(1).scan, "hmm").savefig("hmm.png")
    """
    loaded = model if isinstance(model, Model) else load_model(model)
    if not isinstance(loaded, PublishedMethod):
        raise InputError(f"{loaded.name} is not a published method; use cnn-gs-skin, unet, hmm or attenuation-path")
    workings = loaded.workings(scan, frame)
    boundaries = dict(zip(LINES, (workings.surface, workings.dej), strict=True))
    count = 5 if isinstance(loaded, Hmm) else 3
    figure = Figure((WIDTH_INCHES, PANEL_INCHES * count + 0.4), layout="constrained")
    panels = figure.subplots(count, 1)
    _show(panels[0], workings, f"{loaded.name}: its own lines", workings.image, "gray")
    for panel, (name, boundary) in zip(panels[1:3], boundaries.items(), strict=True):
        across = _across_um(workings)
        panels[0].plot(across, boundary.depths * workings.step_um[0], color=COLOURS[name], lw=1, label=LABELS[name])
        _map(panel, workings, boundary, f"{LABELS[name]}: {loaded.evidence_name}")
    panels[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderpad=0)
    if isinstance(loaded, Hmm):
        _observations(panels[3], workings, boundaries)
        _transitions(panels[4], loaded)
    panels[min(count - 1, 3)].set_xlabel("Across (µm)")
    return figure


def _across_um(workings: Workings) -> Floats:
    return (np.arange(workings.image.shape[1]) + 0.5) * workings.step_um[1]


def _show(axes: Axes, workings: Workings, title: str, values: Floats, colours: str) -> AxesImage:
    """The rows of `values` that are near the skin."""
    (rows, width), (depth_um, lateral_um) = values.shape, workings.step_um
    lines, margin = np.array([workings.surface.depths, workings.dej.depths]), MARGIN_UM / depth_um
    top, bottom = 0, rows
    if np.isfinite(lines).any():
        top, bottom = max(int(np.nanmin(lines) - margin), 0), min(int(np.nanmax(lines) + margin) + 1, rows)
    extent = 0, width * lateral_um, bottom * depth_um, top * depth_um
    axes.set(xlim=extent[:2], ylim=extent[2:], ylabel="Depth (µm)")
    axes.set_title(title, loc="left")
    return axes.imshow(
        values[top:bottom], colours, vmin=0, vmax=values.max() or 1, aspect="auto", interpolation="none", extent=extent
    )


def _map(axes: Axes, workings: Workings, boundary: Boundary, title: str) -> None:
    whole = np.zeros(workings.image.shape, np.float32)
    whole[boundary.top : boundary.top + boundary.evidence.shape[1]] = boundary.evidence.T
    axes.figure.colorbar(_show(axes, workings, title, whole, "magma"), pad=0.01, aspect=10)


def _observations(axes: Axes, workings: Workings, boundaries: dict[str, Boundary]) -> None:
    _show(axes, workings, "Observations: a larger dot is a more relevant peak", workings.image, "gray")
    for name, boundary in boundaries.items():
        assert boundary.observations is not None
        depths, relevances = boundary.observations
        across = np.broadcast_to(_across_um(workings)[:, None], depths.shape)
        axes.scatter(across, depths * workings.step_um[0], 2 * relevances, COLOURS[name], lw=0, rasterized=True)


def _transitions(axes: Axes, model: Hmm) -> None:
    for name, probabilities, shift in zip(LINES, model.transitions, (-0.2, 0.2), strict=True):
        moves = np.arange(len(probabilities)) - len(probabilities) // 2
        axes.bar(moves + shift, probabilities, 0.4, color=COLOURS[name])
    axes.set(xlabel="Move from one column to the next (rows)", ylabel="Probability")
    axes.set_title("Transitions", loc="left")
