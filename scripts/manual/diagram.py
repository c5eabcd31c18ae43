"""Draw the manual's diagram of the layers and the landmarks, from simulated scans and their exact boundaries."""

from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

import skinoct
from skinoct.report.figures.style import PLOT_STYLE
from skinoct.report.templating import COLOURS

PICTURE = Path(__file__).parents[2] / "docs/pictures/layers.png"
STEP_UM = 2.2
SCANNER = skinoct.Scanner((1, 480, 620), (STEP_UM, STEP_UM, 50), surface_um=190, looks=6, intensity="db")
PROFILE_UM = np.arange(-60, 220)
LABEL_BOX = {"facecolor": "black", "alpha": 0.65, "linewidth": 0, "pad": 2}


def draw_skin(axes: Axes, title: str, skin: skinoct.Skin, layer_names: list[str]) -> None:
    simulated = skinoct.simulate(2, skin, SCANNER)
    skinoct.plot(simulated.scan, simulated.layers, ax=axes)
    axes.get_legend().remove()
    axes.set_title(title, loc="left")
    column = SCANNER.shape[2] // 4
    seen = [depths[0] * STEP_UM for depths in simulated.layers.boundaries.values() if np.isfinite(depths).any()]
    edges_um = [depths[column] for depths in seen]
    for name, top, bottom in zip(["Air", *layer_names], [0, *edges_um], [*edges_um, edges_um[-1] + 300], strict=True):
        axes.text(column * STEP_UM, (top + bottom) / 2, name, color="white", ha="center", va="center", bbox=LABEL_BOX)
    column = SCANNER.shape[2] * 9 // 10
    top, bottom = ((column * STEP_UM, depths[column]) for depths in (seen[0], seen[-1]))
    axes.annotate("", top, bottom, arrowprops={"arrowstyle": "<->", "color": "white", "shrinkA": 0, "shrinkB": 0})
    axes.annotate(
        "Epidermal\nthickness",
        np.mean([top, bottom], axis=0),
        (-8, 0),
        textcoords="offset points",
        color="white",
        ha="right",
        va="center",
        bbox=LABEL_BOX,
    )


def draw_landmarks(axes: Axes) -> None:
    """The brightness down an A-scan, averaged over the columns whose epidermis is of about the median thickness."""
    simulated = skinoct.simulate(2, skinoct.Skin(plain=True), SCANNER)
    surface_um, thickness_um = simulated.layers.surface[0] * STEP_UM, simulated.layers.epidermis_px[0] * STEP_UM
    dej_um, frame = np.nanmedian(thickness_um), simulated.scan.pixels[0]
    depths_um = (np.arange(len(frame)) + 0.5) * STEP_UM
    columns = np.flatnonzero(abs(thickness_um - dej_um) < 3 * STEP_UM)
    profile = np.mean([np.interp(PROFILE_UM + surface_um[at], depths_um, frame[:, at]) for at in columns], axis=0)
    axes.plot(profile, PROFILE_UM, color="0.25")
    surface_offset_um, _, dej_offset_um = skinoct.load_model().bundle.landmarks.from_physical_um
    for name, label, physical_um, offset_um in (
        ("surface", "surface", 0, surface_offset_um),
        ("dej", "DEJ", dej_um, dej_offset_um),
    ):
        for convention, depth_um, style in (("Physical", physical_um, "-"), ("Traced", physical_um + offset_um, "--")):
            axes.axhline(depth_um, color=COLOURS[name], linestyle=style)
            axes.text(
                1.02, depth_um, f"{convention} {label}", transform=axes.get_yaxis_transform(), va="center", size=8
            )
    axes.set(xlabel="Brightness (dB)", ylabel="Depth under the surface (µm)", ylim=(PROFILE_UM[-1], PROFILE_UM[0]))
    axes.set_title("Landmarks", loc="left")


def main() -> None:
    with rc_context(PLOT_STYLE):
        figure = Figure(figsize=(11, 3.7), layout="constrained")
        thin, thick, landmarks = figure.subplots(1, 3, width_ratios=(1, 1, 0.42))
        draw_skin(thin, "Thin skin", skinoct.Skin(living_epidermis_um=130, plain=True), ["Epidermis", "Dermis"])
        palm = skinoct.Skin("thick", living_epidermis_um=140, stratum_corneum_um=300, plain=True)
        draw_skin(thick, "Thick skin", palm, ["Stratum corneum", "Living epidermis", "Dermis"])
        draw_landmarks(landmarks)
        figure.savefig(PICTURE, dpi=110)
    Image.open(PICTURE).convert("RGB").quantize(48, Image.Quantize.FASTOCTREE).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
