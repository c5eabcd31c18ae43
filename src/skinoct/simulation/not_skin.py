"""How much light returns from samples that have a surface but are not skin."""

import numpy as np

from skinoct.layers import Floats
from skinoct.simulation.anatomy import Anatomy
from skinoct.simulation.fields import CrossSection, bump, edge
from skinoct.simulation.ranges import Phantom, Retina
from skinoct.simulation.settings import Skin
from skinoct.simulation.tissue import DB_PER_UM, shadows_db

# Cast and retinal layers meet within about this distance.
FACE_UM = 6.0


def phantom_db(s: CrossSection, skin: Skin, anatomy: Anatomy, depth: Floats) -> Floats:
    """An even scatterer, in many cases cast on one or two others."""
    level = -DB_PER_UM * skin.dermis_per_mm * depth
    if skin.plain:
        return level
    under = depth
    for _ in range(2):
        if not s.chance(Phantom.layer_share):
            break
        under = under - s.draw(Phantom.layer_um) - s.draw(Phantom.layer_wedge) * s.x
        level += s.draw(Phantom.step_db) * edge(under, FACE_UM) + s.draw(Phantom.face_db) * bump(under, FACE_UM)
    if s.chance(Phantom.shadow_share):
        level -= shadows_db(s, anatomy, depth)
    level += s.draped(np.tile(s.draw(Phantom.settling_db) * s.profile(90), s.columns), depth)
    return level + s.ripple(Phantom.streaks_db) + s.mottle(Phantom.grain_db)


def retina_db(s: CrossSection, depth: Floats) -> Floats:
    """Bright nerve fibres, alternating faint layers, the bright pigment epithelium, and the choroid under it."""
    thickness_um = s.draw(Retina.thickness_um) * np.exp(s.ripple(Retina.log_thickness))
    fibres_um = s.draw(Retina.nerve_fibres) * np.minimum(np.exp(s.ripple(Retina.log_nerve_fibres)), 1.7) * thickness_um
    if s.chance(Retina.fovea_share):
        pit = bump(s.x - s.uniform(-0.3, 0.3) * s.width_um, s.draw(Retina.fovea_um))
        thickness_um, fibres_um = thickness_um * (1 - 0.35 * pit), fibres_um * (1 - pit)
    above_db, top = s.draw(Retina.nerve_fibre_db), fibres_um
    level = np.full_like(depth, above_db)
    for end, level_db in Retina.layers:
        layer_db = s.draw(level_db)
        level += (layer_db - above_db) * edge(depth - top, FACE_UM)
        above_db, top = layer_db, fibres_um + s.draw(end) * (thickness_um - fibres_um)
    choroid = s.draw(Retina.choroid_db) + s.mottle(Retina.choroid_mottle_db)
    choroid -= DB_PER_UM * s.draw(Retina.choroid_per_mm) * np.maximum(depth - top, 0)
    level += (choroid - above_db) * edge(depth - top, 2 * FACE_UM)
    return level - s.draw(Retina.vessel_shadow_db) * s.patches(Retina.vessels) * edge(depth - fibres_um - 20, 20)
