"""The mean intensity at the detector: the sample, its surface's reflection, and whatever else is in the beam."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Floats
from skinoct.simulation.anatomy import Anatomy
from skinoct.simulation.clutter import add_fixed_lines, add_hairs, add_rim, add_window, ratio
from skinoct.simulation.fields import CrossSection, bump, decay, from_db, smoothstep
from skinoct.simulation.not_skin import phantom_db, retina_db
from skinoct.simulation.ranges import Entrance, Hairs, Lesion, Light
from skinoct.simulation.settings import Scanner, Skin
from skinoct.simulation.tissue import Tissue, draw_skin

# Skirts come from the shape of the source's spectrum, and do not grow without end as the peak is blurred.
WIDEST_SKIRTED_UM = 9.0


@dataclass(frozen=True)
class Echo:
    """Intensities relative to the noise floor, as (depth, width)."""

    total: Floats
    skin: Floats
    hidden: NDArray[np.bool_]  # columns behind the probe's rim
    junction_db: Floats  # (width,): how strongly the DEJ is marked


def draw_echo(s: CrossSection, skin: Skin, scanner: Scanner, anatomy: Anatomy) -> Echo:
    clutter, hidden = np.zeros((s.rows, s.columns), np.float32), np.zeros(s.columns, bool)
    artefacts = not skin.plain and skin.tumour == "none"  # They would hide a tumour from a small study.
    light_db = np.full_like(s.x, scanner.signal_db)
    if artefacts:
        light_db += _illumination_db(s, anatomy)
    if skin.kind == "thin" and artefacts and s.chance(Hairs.share):
        light_db -= add_hairs(s, clutter, anatomy, scanner)
    if scanner.rim:
        shadow_db, hidden = add_rim(s, clutter, anatomy, scanner)
        light_db -= shadow_db
    if scanner.window != "none":
        add_window(s, clutter, anatomy, scanner)
    if scanner.fixed_lines:
        add_fixed_lines(s, clutter, scanner)
    if skin.kind == "empty":
        return Echo(_blurred(clutter, scanner), np.zeros_like(clutter), hidden, np.zeros_like(s.x))

    depth = s.z - anatomy.surface
    tissue = _draw_sample(s, skin, anatomy, np.maximum(depth, 0))
    level_db = light_db + tissue.level_db
    if artefacts:
        level_db += _focus_db(s, scanner)
    returned = from_db(level_db) * np.clip(depth / s.dz + 0.5, 0, 1)
    entrance = from_db(light_db + _entrance_db(s, skin, scanner, anatomy))
    width_um = max(s.draw(Entrance.width) * min(scanner.speckle_um[0], 7), 0.5 * s.dz)
    returned += entrance * bump(depth - s.draw(Entrance.inward) * width_um, width_um)
    if artefacts:
        blurred_um = math.hypot(min(width_um, WIDEST_SKIRTED_UM), 0.3 * scanner.blur_um[0])
        clutter += entrance * _sidelobes(s, depth, blurred_um)
    return Echo(_blurred(returned + clutter, scanner), returned, hidden, tissue.junction_db)


def _draw_sample(s: CrossSection, skin: Skin, anatomy: Anatomy, depth: Floats) -> Tissue:
    if skin.kind in ("thin", "thick"):
        return draw_skin(s, skin, anatomy, depth)
    level_db = phantom_db(s, skin, anatomy, depth) if skin.kind == "phantom" else retina_db(s, depth)
    return Tissue(level_db, np.zeros_like(s.x))


def _blurred(intensity: Floats, scanner: Scanner) -> Floats:
    rows, columns = np.divide(scanner.point_spread_um, scanner.spacing_um[:2]).tolist()
    return np.asarray(cv2.GaussianBlur(intensity, (0, 0), sigmaX=columns, sigmaY=rows))


def _illumination_db(s: CrossSection, anatomy: Anatomy) -> Floats:
    from_centre = np.abs(2 * s.x / s.width_um + s.draw(Light.vignette_shift))
    level = s.ripple(Light.ripple_db) - s.draw(Light.vignette_db) * from_centre ** s.draw(Light.vignette_power)
    slope = np.abs(np.gradient(s.smoothed(anatomy.surface, 150))) / s.dx
    return level - s.draw(Light.blocked_db) * s.patches(Light.blocked) - s.draw(Light.slope_loss_db) * slope


def _focus_db(s: CrossSection, scanner: Scanner) -> Floats:
    if s.chance(Light.multi_beam_share):
        return s.draw(Light.gate_ripple_db) * s.profile(300)
    defocus_um = s.z - scanner.surface_um - s.draw(Light.focus_below_surface_um)
    return -10 * np.log10(1 + np.square(defocus_um / s.draw(Light.rayleigh_um)))


def _entrance_db(s: CrossSection, skin: Skin, scanner: Scanner, anatomy: Anatomy) -> Floats:
    """The surface's reflection relative to the tissue."""
    if skin.kind == "retina":
        level = s.draw(Entrance.retina_db)
    else:
        level = s.draw(Entrance.dry_db if scanner.window == "none" else Entrance.wet_db)
    glints = s.ripple(*Entrance.glints_db)
    if skin.kind == "phantom":
        level, glints = level + s.draw(Entrance.polish_db), glints * s.uniform(0.1, 0.8)
    slope = np.abs(np.gradient(anatomy.surface)) / s.dx
    lost = s.draw(Entrance.slope_loss_db) * smoothstep(slope / s.draw(Entrance.lost_at_slope))
    lost += s.draw(Entrance.defocus_loss_db) * min(max(scanner.blur_um) / Entrance.defocused_um, 1) ** 2
    return level + glints - lost - s.draw(Lesion.glint_lost_db) * anatomy.thickened


def _sidelobes(s: CrossSection, depth: Floats, width_um: float) -> Floats:
    """A strong reflection has skirts and ghost copies, and raises the noise of its whole A-scan."""
    above, below = (1 / (width_um * s.draw(reach)) for reach in (Entrance.skirt_above, Entrance.skirt_below))
    lobes = ratio(-s.draw(Entrance.skirt_db)) * decay(np.maximum(depth * below, depth * -above))
    for _ in range(2):
        if s.chance(Entrance.ghost_share):
            lobes += ratio(-s.draw(Entrance.ghost_db)) * bump(depth + s.draw(Entrance.ghost_above_um), width_um)
    if s.chance(Entrance.streak_share):
        lobes += from_db(s.ripple(Entrance.streaks_db) - s.draw(Entrance.streak_db))
    return lobes
