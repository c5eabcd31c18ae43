"""What else is in the beam: hairs, the probe's rim, a window, and the scanner's own reflections.

Each function adds its intensity, relative to the noise floor, to `clutter`.
"""

import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Floats
from skinoct.simulation.anatomy import Anatomy
from skinoct.simulation.draws import Patches
from skinoct.simulation.fields import CrossSection, bump, edge, from_db
from skinoct.simulation.ranges import Hairs, Instrument, Rim, Window
from skinoct.simulation.settings import Scanner


def ratio(level_db: float) -> float:
    return 10 ** (level_db / 10)


def add_hairs(s: CrossSection, clutter: Floats, anatomy: Anatomy, scanner: Scanner) -> Floats:
    """Hairs that cross the frame or lie along it. Returns their shadow in dB."""
    shadow_db = np.zeros_like(s.x)
    for size_um in (s.draw(Hairs.crossing_um), s.draw(Hairs.lying_um)):
        hair = s.patches(Patches(size_um, Hairs.rarity, 0.25))
        height_um = s.draw(Hairs.height_um) * np.exp(s.ripple(Hairs.log_height))
        below = s.z - (s.smoothed(anatomy.surface, 100) - height_um)
        core = ratio(-s.draw(Hairs.core_db)) * bump(below - 30, s.draw(Hairs.core_um))
        clutter += (
            hair * ratio(scanner.signal_db + s.draw(Hairs.level_db)) * (bump(below, s.draw(Hairs.face_um)) + core)
        )
        # A hair that lies along the frame is narrower than the beam's slice of it.
        shadow_db += s.draw(Hairs.shadow_db) * hair * min(1, 150 / size_um)
    return shadow_db


def add_rim(s: CrossSection, clutter: Floats, anatomy: Anatomy, scanner: Scanner) -> tuple[Floats, NDArray[np.bool_]]:
    """Returns the rim's shadow in dB, and the columns that it covers."""
    outward = np.abs(s.x + s.draw(Rim.off_centre) * s.width_um) - s.draw(Rim.opening) * s.width_um
    contact = anatomy.surface[np.abs(outward).argmin()] - s.draw(Rim.gap_um)
    top = contact - s.draw(Rim.top_slope) * outward + s.ripple(Rim.top_ripple_um)
    bottom = contact + s.draw(Rim.bottom_slope) * outward
    body = edge(s.z - top, s.draw(Rim.top_softness_um)) * edge(bottom - s.z, 15)
    face_um = s.draw(Rim.face_um)
    faces = s.draw(Rim.bottom_face) * bump(s.z - bottom, face_um) + s.draw(Rim.top_face) * bump(s.z - top, face_um)
    clutter += ratio(scanner.signal_db + s.draw(Rim.level_db)) * edge(outward, 20) * (body + faces)
    return s.draw(Rim.shadow_db) * edge(outward + s.draw(Rim.shadow_shift_um), 30), outward > 0


def add_window(s: CrossSection, clutter: Floats, anatomy: Anatomy, scanner: Scanner) -> None:
    """The faces of the glass, or the top of the gel, and the faintly cloudy gel down to the skin."""
    below = s.z - anatomy.window
    width_um = max(s.draw(Window.face_um), 0.5 * s.dz)
    faces = bump(below + width_um, width_um) + ratio(-s.draw(Window.halo_db)) * bump(below, 4 * width_um)
    if scanner.window == "glass" and s.chance(Window.upper_face_share):
        faces += s.draw(Window.upper_face) * bump(below + s.draw(Window.glass_um), width_um * s.uniform(1, 3))
    if scanner.window == "glass" and s.chance(Window.fringe_share):
        for order in (1, 2, 3):
            faces += s.draw(Window.fringe) * bump(below + order * s.draw(Window.fringe_um), width_um)
    clutter += faces * from_db(scanner.signal_db + s.draw(Window.face_db) + s.ripple(Window.face_ripple_db))
    cloud = ratio(-s.draw(Window.cloud_db)) + s.draw(Window.speck_level) * s.blobs(Window.specks)
    clutter += ((below > 0) & (s.z < anatomy.surface)) * ratio(scanner.signal_db) * cloud


def add_fixed_lines(s: CrossSection, clutter: Floats, scanner: Scanner) -> None:
    pattern_db = s.draw(Instrument.fine_pattern_db) * s.profile(s.draw(Instrument.fine_pattern_um))
    pattern_db += s.draw(Instrument.broad_pattern_db) * s.profile(250) + s.draw(Instrument.pattern_db)
    # The pattern is strongest near zero delay, above the skin.
    rows = from_db(pattern_db) * (0.15 + edge(scanner.surface_um - s.z, 200))
    for _ in range(3):
        if s.chance(Instrument.line_share):
            line = bump(s.z - s.uniform(0, s.rows * s.dz), s.draw(Instrument.line_um))
            rows += ratio(s.uniform(3, scanner.signal_db + 6)) * line
    if s.chance(Instrument.top_band_share):
        rows += ratio(scanner.signal_db + s.draw(Instrument.top_band_db)) * bump(
            s.z, s.draw(Instrument.top_band_um) / 2
        )
    clutter += rows
    if s.chance(Instrument.ghost_share):
        ghost_um = scanner.surface_um + s.draw(Instrument.ghost_below_um) + s.ripple(Instrument.ghost_bend_um)
        level = from_db(scanner.signal_db + s.draw(Instrument.ghost_db) + s.ripple(Instrument.ghost_ripple_db))
        clutter += level * bump(s.z - ghost_um, s.draw(Instrument.ghost_um))
