"""How much light skin returns from each point: backscatter times two-way attenuation."""

import math
from dataclasses import dataclass

import numpy as np

from skinoct.layers import Floats
from skinoct.simulation.anatomy import Anatomy
from skinoct.simulation.disease import JunctionLook, inside_db, junction_look, light_db
from skinoct.simulation.disease_ranges import Plaque
from skinoct.simulation.fields import CrossSection, bump, decay, edge, smoothstep
from skinoct.simulation.ranges import (
    Dermis,
    DermisLayers,
    Epidermis,
    Follicles,
    Junction,
    Lesion,
    Scale,
    Shadows,
    ThickSkin,
    ThinCorneum,
    Tumours,
)
from skinoct.simulation.settings import Skin

# Intensity falls as exp(-2µz): this many dB per µm for µ = 1 /mm.
DB_PER_UM = 20 / math.log(10) / 1000
# A dermis whose texture is stronger than usual marks the junction as a step would, by this much for each 1 over.
TEXTURE_MARK_DB = 2.5


@dataclass(frozen=True)
class Tissue:
    level_db: Floats  # (depth, width): the mean signal, relative to the top of the living epidermis
    junction_db: Floats  # (width,): how strongly the DEJ is marked, by a step, a dark band or a change of texture


def draw_skin(s: CrossSection, skin: Skin, anatomy: Anatomy, depth: Floats) -> Tissue:
    """The light that skin returns from each `depth` under its surface."""
    below_dej = s.z - anatomy.dej
    level = -_attenuation_db(skin, anatomy, depth, below_dej)
    if skin.plain:
        level += skin.contrast_db * edge(below_dej, 4)
        junction_db = np.full_like(s.x, skin.contrast_db)
    else:
        look, epidermis_um = junction_look(s, anatomy.patches), anatomy.dej - anatomy.surface
        size = math.sqrt(skin.living_epidermis_um / 100)
        ragged = below_dej + size * s.ripple(Junction.papillae_um)
        dermis = edge(ragged, size * s.draw(Junction.softness_um))
        epidermis_db = _epidermis_db(s, skin, anatomy, depth, ragged)
        for patch in anatomy.patches:
            epidermis_db = inside_db(patch, depth, epidermis_um, epidermis_db)
            level += light_db(patch, depth, epidermis_um, DB_PER_UM * skin.epidermis_per_mm)
        dermis_db, junction_db = _dermis_db(s, skin, anatomy, look, np.maximum(ragged, 0) + look.cut_um)
        level += (1 - dermis) * epidermis_db
        level += dermis * dermis_db
        if look.band_db.any():
            level -= look.band_db * bump(ragged - look.band_below_um, look.band_um)
        level -= shadows_db(s, anatomy, depth)
    if skin.kind == "thick":
        level += _thick_skin_db(s, skin, anatomy, depth)
    if skin.tumour == "bcc":
        level += anatomy.tumour * _nests_db(s, below_dej)
    if skin.tumour == "scc":
        level += anatomy.tumour * _disorder_db(s, depth, below_dej)
    return Tissue(level, junction_db)


def _attenuation_db(skin: Skin, anatomy: Anatomy, depth: Floats, below_dej: Floats) -> Floats:
    in_dermis = np.maximum(below_dej, 0)
    in_corneum = np.minimum(depth, anatomy.stratum_corneum - anatomy.surface)
    in_epidermis = depth - in_dermis - (1 - ThickSkin.attenuation) * in_corneum
    return DB_PER_UM * (skin.epidermis_per_mm * in_epidermis + skin.dermis_per_mm * in_dermis)


def _epidermis_db(s: CrossSection, skin: Skin, anatomy: Anatomy, depth: Floats, below_dej: Floats) -> Floats:
    """A bright top, a darker basal layer, faint mottling, and laminated scale."""
    level = s.draw(Epidermis.top_db) * decay(depth / s.draw(Epidermis.top_um)) * (1 + s.ripple(Epidermis.top_ripple))
    basal_um = s.draw(Epidermis.basal_width) * skin.living_epidermis_um
    level -= s.draw(Epidermis.basal_dimming_db) * bump(below_dej, basal_um)
    level += s.mottle(Epidermis.mottle_db)
    laminae = s.draped(s.mottle(Epidermis.laminae), depth + s.ripple(Epidermis.laminae_wander_um))
    level += (s.draw(Epidermis.laminae_db) + s.draw(Lesion.laminae_db) * anatomy.thickened) * laminae
    if skin.kind == "thick":
        return level
    clear = s.careless and skin.contrast_db > ThinCorneum.least_contrast_db and not skin.lesion
    if clear and skin.living_epidermis_um > ThinCorneum.least_epidermis_um and s.chance(ThinCorneum.share):
        level += _thin_corneum_db(s, skin, depth)
    return level + _scale_db(s, anatomy, depth, laminae) + anatomy.thickened * s.mottle(Lesion.blotches_db)


def _thin_corneum_db(s: CrossSection, skin: Skin, depth: Floats) -> Floats:
    typical_um = min(s.draw(ThinCorneum.of_epidermis) * skin.living_epidermis_um, ThinCorneum.thickest_um)
    under = depth - typical_um * np.exp(s.ripple(ThinCorneum.log_thickness))
    band_um = min(s.draw(ThinCorneum.granular_um), 0.12 * skin.living_epidermis_um)
    granular = s.draw(ThinCorneum.granular_db) * bump(under - band_um, band_um)
    return granular - s.draw(ThinCorneum.darkness_db) * edge(-under, 6)


def _scale_db(s: CrossSection, anatomy: Anatomy, depth: Floats, laminae: Floats) -> Floats:
    under_scale = depth - anatomy.scale_um
    within = s.draw(Scale.level_db) + s.ripple(Scale.level_ripple_db) + s.draw(Scale.laminae_db) * laminae
    granular = np.maximum(s.draw(Scale.granular_db) + s.ripple(Scale.granular_ripple_db), 0)
    granular *= smoothstep((anatomy.scale_um - 20) / 40)
    band_um = s.draw(Scale.granular_um)
    return smoothstep(-under_scale / 20) * within + granular * bump(under_scale - band_um, band_um)


def _dermis_db(
    s: CrossSection, skin: Skin, anatomy: Anatomy, look: JunctionLook, below: Floats
) -> tuple[Floats, Floats]:
    """A patchy bright papillary band, a dimmer zone of vessels and the reticular dermis; and the junction's mark."""
    step = skin.contrast_db * np.maximum(1 + s.ripple(*Dermis.patchiness), 0)
    step *= 1 - s.draw(Lesion.contrast_lost) * anatomy.thickened
    step *= 1 - s.draw(Follicles.contrast_lost) * anatomy.follicle
    step = step * look.step_gain + look.added_step_db
    fall = s.draw(Lesion.band_fall_db) * anatomy.thickened + s.draw(Lesion.dermis_dimming_db) * skin.lesion
    if s.chance(Dermis.band_share):
        fall += s.draw(Dermis.band_fall) * step + s.draw(Dermis.band_fall_db)

    size = math.sqrt(min(skin.living_epidermis_um, 200) / 100)
    papillary_um = size * s.draw(Dermis.papillary_um) * np.exp(s.ripple(Dermis.log_papillary))
    reticular_um = size * s.draw(Dermis.reticular_um) * np.exp(s.ripple(Dermis.log_reticular))
    level = step - fall * (1 - bump(below, papillary_um))
    # Of two rises, the DEJ is never the weaker.
    reticular_db = min(s.draw(Dermis.reticular_db), skin.contrast_db)
    level += reticular_db * edge(below - reticular_um, s.draw(Dermis.reticular_softness_um))
    level -= s.draw(Follicles.dermis_dimming_db) * anatomy.follicle * smoothstep(below / 60)
    onset = 0.4 + 0.6 * smoothstep(below / s.draw(Dermis.texture_onset_um))
    even = s.careless and skin.contrast_db > Dermis.least_even_contrast_db and s.chance(Dermis.even_share)
    strength = s.draw(Dermis.even_texture if even else Dermis.texture) * (1 - s.draw(Lesion.texture_lost) * skin.lesion)
    texture = strength * skin.dermis_texture * look.texture_gain
    mark_db = np.maximum(step, 0) + look.band_db + TEXTURE_MARK_DB * np.maximum(texture - 1, 0)
    texture_db = onset * _dermal_texture_db(s, anatomy, below, texture)
    if skin.dermis_layers:
        texture_db = _layered_db(s.apart(len(skin.diseases)), below, step, texture_db)
    return level + texture_db, mark_db * (look.hidden < 0.5)


def _layered_db(s: CrossSection, below: Floats, step_db: Floats, texture_db: Floats) -> Floats:
    under = below - s.draw(DermisLayers.depth_um) * np.exp(s.ripple(*DermisLayers.log_depth))
    coarse, quiet = edge(under, s.draw(DermisLayers.softness_um)), s.draw(DermisLayers.quiet_texture)
    level = coarse * (texture_db + s.draw(DermisLayers.rise_db) * (1 + s.ripple(DermisLayers.rise_ripple)))
    level += (1 - coarse) * (quiet * texture_db + s.mottle(DermisLayers.grain_db))
    level -= s.draw(DermisLayers.line_db) * step_db * (1 - bump(below, s.draw(DermisLayers.line_um)))
    plexus_um = s.draw(DermisLayers.plexus_um)
    return level - s.draw(DermisLayers.plexus_db) * s.patches(DermisLayers.plexus) * bump(under + plexus_um, plexus_um)


def _dermal_texture_db(s: CrossSection, anatomy: Anatomy, below: Floats, strength: Floats) -> Floats:
    # Bundles run along the junction near it, and wander further down.
    along = s.z - s.smoothed(anatomy.dej, 50) + s.mottle(Dermis.fibre_wander_um) + 200
    texture = s.draped(s.mottle(*Dermis.fibres_db), along)
    texture += s.mottle(*Dermis.clouds_db) * smoothstep(below / s.draw(Dermis.cloud_onset_um))
    vessels = s.draw(Dermis.vessel_db) * s.blobs(Dermis.vessels)
    vessels *= smoothstep((below - s.draw(Dermis.vessel_onset_um)) / 20)
    if s.chance(Dermis.lumen_share):
        vessels += s.draw(Dermis.lumen_db) * s.blobs(Dermis.lumens) * smoothstep((below - 20) / 40)
    return strength * texture - np.minimum(2 * strength, 1) * vessels


def shadows_db(s: CrossSection, anatomy: Anatomy, depth: Floats) -> Floats:
    """Vertical streaks that the uneven surface, scale and follicles cast; they deepen with depth."""
    strength = s.draw(Shadows.strength)
    streaks = s.ripple(*Shadows.streaks_db) * (1 + s.draw(Lesion.streak_gain) * anatomy.thickened)
    streaks += s.draw(Shadows.cast_db) * s.patches(Shadows.cast)
    scale_um = anatomy.scale_um - (1 - Plaque.scale_shadow) * sum(patch.shape.scale_um for patch in anatomy.patches)
    cast = s.draw(Scale.shadow_db_per_um) * np.maximum(scale_um, 0) + s.draw(Follicles.shadow_db) * anatomy.follicle**2
    level = (strength * streaks + cast) * (0.2 + 0.8 * smoothstep(depth / s.draw(Shadows.streak_onset_um)))
    under_scale = smoothstep((depth - anatomy.scale_um) / s.draw(Lesion.shadow_reach_um))
    level += s.draw(Lesion.shadow_db) * anatomy.thickened * under_scale
    deep = strength * s.ripple(*Shadows.deep_db) + s.draw(Shadows.ridge_db) * anatomy.ridge
    return level + deep * smoothstep((depth - 40) / s.draw(Shadows.deep_onset_um))


def _thick_skin_db(s: CrossSection, skin: Skin, anatomy: Anatomy, depth: Floats) -> Floats:
    """A dark stratum corneum with a dry, bright top and sweat ducts under the ridges, over lumpy living tissue."""
    below = s.z - anatomy.stratum_corneum
    corneum = edge(-below, s.draw(ThickSkin.edge_softness_um) * min(1, skin.stratum_corneum_um / 300))
    shallow = skin.stratum_corneum_um < ThickSkin.shallow_um
    darkness = s.draw(ThickSkin.shallow_darkness_db if shallow else ThickSkin.darkness_db)
    if skin.plain:
        return -darkness * corneum
    level = s.draw(ThickSkin.ridge_db) * anatomy.ridge - darkness + s.mottle(ThickSkin.mottle_db)
    ducts = s.patches(ThickSkin.ducts) * smoothstep(anatomy.ridge) * s.draw(ThickSkin.duct_db)
    level += ducts * np.maximum(0.6 + s.mottle(ThickSkin.duct_coils), 0)
    dry_um = min(s.draw(ThickSkin.dry_um), 0.3 * skin.stratum_corneum_um) * np.exp(s.ripple(ThickSkin.log_dry))
    flakes = s.draped(s.mottle(ThickSkin.dry_flakes_db), depth)
    level += edge(dry_um - depth, 20) * (s.draw(ThickSkin.dry_db) + flakes)
    living = s.draw(ThickSkin.top_db) + s.mottle(ThickSkin.lumps_db) + s.draw(ThickSkin.ridge_lumps_db) * anatomy.ridge
    return corneum * level + (1 - corneum) * living * decay(np.maximum(below, 0) / 300)


def _nests_db(s: CrossSection, below_dej: Floats) -> Floats:
    """Dim lobules in the upper dermis, each with a darker rim and bright stroma round it."""
    size_um = s.draw(Tumours.nest_um)
    inside = s.sheet(size_um, 1.2 * size_um) + s.draw(Tumours.nest_cover) - np.square((below_dej - 170) / 190)
    level = -s.draw(Tumours.nest_db) * smoothstep(inside / 0.2) - s.draw(Tumours.nest_rim_db) * bump(inside - 0.1, 0.1)
    return (level + s.draw(Tumours.stroma_db) * bump(inside + 0.3, 0.2)) * edge(below_dej, 10)


def _disorder_db(s: CrossSection, depth: Floats, below_dej: Floats) -> Floats:
    """Blotches in place of the layers, and bright pearls of keratin."""
    level = s.mottle(Tumours.blotches_db) + s.draw(Tumours.pearl_db) * s.blobs(Tumours.pearls)
    return level * smoothstep(depth / 30) * edge(80 - below_dej, 40)
