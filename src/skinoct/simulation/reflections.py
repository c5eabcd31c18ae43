"""The mean intensity at the detector: the tissue, its surface's reflection, and whatever else is in the beam."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Floats
from skinoct.simulation.anatomy import Anatomy
from skinoct.simulation.fields import Section, bump, edge, from_db, smoothstep
from skinoct.simulation.settings import Scanner, Skin
from skinoct.simulation.tissue import tissue_db


@dataclass(frozen=True)
class Echo:
    """Intensities relative to the noise floor, as (depth, width)."""

    total: Floats
    skin: Floats
    hidden: NDArray[np.bool_]  # columns behind the probe's rim


def draw_echo(s: Section, skin: Skin, scanner: Scanner, anatomy: Anatomy) -> Echo:
    depth = s.z - anatomy.surface
    clutter = np.zeros_like(depth)
    artefacts = not skin.plain and skin.tumour == "none"  # They would hide a tumour from a small study.
    light_db = scanner.signal_db + (_illumination_db(s) if artefacts else np.zeros_like(s.x))
    hidden = np.zeros(s.columns, bool)
    if skin.kind == "thin" and artefacts and s.chance(0.6):
        light_db = light_db - _add_hairs(s, clutter, anatomy, scanner)
    if scanner.rim:
        shadow_db, hidden = _add_rim(s, clutter, anatomy, scanner)
        light_db = light_db - shadow_db
    if scanner.window != "none":
        _add_window(s, clutter, anatomy, scanner)
    if scanner.fixed_lines:
        _add_fixed_lines(s, clutter, scanner)

    level_db = light_db + tissue_db(s, skin, anatomy)
    if artefacts:
        level_db += _focus_db(s, scanner)
    returned = from_db(level_db) * np.clip(depth / s.dz + 0.5, 0, 1)
    entrance = from_db(light_db + _entrance_db(s, skin, scanner, anatomy))
    width_um = max(s.log_uniform(0.7, 2.2) * scanner.speckle_um[0], 0.5 * s.dz)
    returned += entrance * bump(depth - s.uniform(0, 0.5) * width_um, width_um)
    if artefacts:
        _add_sidelobes(s, clutter, depth, entrance, width_um)

    depth_sigma, lateral_sigma = (0.707 * um / step for um, step in zip(scanner.speckle_um, (s.dz, s.dx), strict=True))
    total = cv2.GaussianBlur(returned + clutter, (0, 0), sigmaX=lateral_sigma, sigmaY=depth_sigma)
    return Echo(np.asarray(total), returned, hidden)


def _illumination_db(s: Section) -> Floats:
    level = s.uniform(0, 1.8) * s.line(1000)
    if s.chance(0.25):
        level -= s.uniform(4, 28) * np.abs(2 * s.x / s.width_um + s.uniform(-0.2, 0.2)) ** s.uniform(2, 6)
    if s.chance(0.1):
        level -= s.uniform(15, 45) * s.patches(s.uniform(200, 700), s.uniform(0.8, 1.6), 0.3)
    return level


def _focus_db(s: Section, scanner: Scanner) -> Floats:
    """The confocal gate: mild for multi-beam scanners, strong for a short-focus lens."""
    if s.chance(0.8):
        return s.uniform(0, 1) * s.profile(300)
    return -10 * np.log10(1 + np.square((s.z - scanner.surface_um - s.uniform(-50, 400)) / s.log_uniform(90, 600)))


def _entrance_db(s: Section, skin: Skin, scanner: Scanner, anatomy: Anatomy) -> Floats:
    """The surface's reflection relative to the tissue. Gel weakens it, and a slope throws it aside."""
    level = s.uniform(5, 26) if scanner.window == "none" and s.chance(0.93) else s.uniform(-8, 7)
    slope = np.abs(np.gradient(anatomy.surface)) / s.dx
    glint = -s.uniform(2, 12) * smoothstep(slope / s.uniform(0.15, 0.6)) - s.uniform(0, 8) * anatomy.thickened
    uneven = 0.2 if skin.kind == "phantom" else 1.0
    return level + glint + uneven * (s.uniform(0.5, 3) * s.line(25) + s.uniform(0.5, 3) * s.line(300))


def _add_sidelobes(s: Section, clutter: Floats, depth: Floats, entrance: Floats, width_um: float) -> None:
    """A strong reflection has skirts and ghost copies, and raises the noise of its whole A-scan."""
    skirt = from_db(-s.uniform(10, 30) - np.abs(depth) * (4.34 / (width_um * s.uniform(0.6, 2.2))))
    for _ in range(2):
        if s.chance(0.45):
            skirt += 10 ** -s.uniform(2.6, 4.2) * bump(depth + s.uniform(60, 450), width_um)
    if s.chance(0.6):
        skirt += from_db(s.uniform(3, 7) * s.line(6) - s.uniform(36, 52))
    clutter += entrance * skirt


def _add_hairs(s: Section, clutter: Floats, anatomy: Anatomy, scanner: Scanner) -> Floats:
    """Hairs that cross the frame or lie along it. Returns their shadow in dB."""
    shadow_db = np.zeros_like(s.x)
    for scale_um in (s.uniform(50, 110), s.log_uniform(80, 900)):
        hair = s.patches(scale_um, s.uniform(1.2, 2.2), 0.25)
        height_um = s.log_uniform(40, 400) * np.exp(0.6 * s.line(700))
        below = s.z - (s.smoothed(anatomy.surface, 100) - height_um)
        shaft = bump(below, s.uniform(3, 9)) + 10 ** -s.uniform(0.5, 2) * bump(below - 30, s.uniform(10, 25))
        clutter += hair * 10 ** ((scanner.signal_db + s.uniform(-10, 14)) / 10) * shaft
        shadow_db += s.uniform(2, 13) * hair * min(1, 150 / scale_um)
    return shadow_db


def _add_rim(s: Section, clutter: Floats, anatomy: Anatomy, scanner: Scanner) -> tuple[Floats, NDArray[np.bool_]]:
    """A wedge at each side that presses on the skin. Returns its shadow in dB, and the columns that it covers."""
    outward = np.abs(s.x + s.uniform(-0.03, 0.03) * s.width_um) - s.uniform(0.33, 0.44) * s.width_um
    contact = anatomy.surface[np.abs(outward).argmin()] - s.uniform(0, 60)
    top = contact - s.uniform(0.2, 1.6) * outward + s.uniform(0, 12) * s.line(30)
    bottom = contact + s.uniform(0.3, 1.0) * outward
    level = 10 ** ((scanner.signal_db + s.uniform(-9, 3)) / 10)
    body = edge(s.z - top, s.uniform(5, 25)) * edge(bottom - s.z, 15)
    clutter += level * edge(outward, 20) * (body + s.log_uniform(1, 25) * bump(s.z - bottom, s.uniform(10, 35)))
    return s.uniform(7, 30) * edge(outward + s.uniform(-60, 60), 30), outward > 0


def _add_window(s: Section, clutter: Floats, anatomy: Anatomy, scanner: Scanner) -> None:
    """The faces of the glass, or the top of the gel, and the faintly cloudy gel down to the skin."""
    below = s.z - anatomy.window
    width_um = max(s.uniform(1.5, 5), 0.5 * s.dz)
    face = from_db(scanner.signal_db + s.uniform(-2, 24) + s.uniform(0, 6) * s.line(700))
    clutter += face * (bump(below + width_um, width_um) + 10 ** -s.uniform(2, 4) * bump(below, 4 * width_um))
    if scanner.window == "glass" and s.chance(0.5):
        clutter += face * s.log_uniform(0.1, 10) * bump(below + s.uniform(150, 900), width_um)
    specks = smoothstep((s.sheet(10, 20) - s.uniform(2, 3.5)) / 0.3)
    gel = (below > 0) & (s.z < anatomy.surface)
    clutter += gel * 10 ** (scanner.signal_db / 10) * (10 ** -s.uniform(1.5, 4) + s.uniform(0, 1) * specks)


def _add_fixed_lines(s: Section, clutter: Floats, scanner: Scanner) -> None:
    """Reflections inside the instrument: rows that are brighter all the way across, and one blurred ghost."""
    pattern_db = s.uniform(1, 5) * s.profile(s.uniform(5, 14)) + s.uniform(1, 5) * s.profile(250)
    rows = from_db(pattern_db - s.uniform(0, 7)) * (0.15 + edge(scanner.surface_um - s.z, 200))
    for _ in range(3):
        at_um = s.uniform(0, s.rows * s.dz) * s.chance(0.8)
        rows += s.chance(0.5) * 10 ** s.uniform(0.3, 0.1 * scanner.signal_db + 0.6) * bump(s.z - at_um, s.uniform(3, 9))
    ghost_um = scanner.surface_um + s.uniform(600, 1600) + 20 * s.line(3000)
    ghost = from_db(scanner.signal_db - s.uniform(0, 15) + 4 * s.line(1500))
    clutter += rows + s.chance(0.6) * ghost * bump(s.z - ghost_um, s.uniform(10, 35))
