"""How much light the tissue returns from each point: backscatter times two-way attenuation."""

import math

import numpy as np

from skinoct.layers import Floats
from skinoct.simulation.anatomy import Anatomy
from skinoct.simulation.fields import Section, bump, decay, edge, smoothstep
from skinoct.simulation.settings import Skin

# Intensity falls as exp(-2µz): this many dB per µm for µ = 1 /mm.
DB_PER_UM = 20 / math.log(10) / 1000
# A thick stratum corneum attenuates this share of what the living epidermis does.
CORNEUM_ATTENUATION = 0.3


def tissue_db(s: Section, skin: Skin, anatomy: Anatomy) -> Floats:
    """Mean signal in dB relative to the top of the living epidermis, as (depth, width). Meaningless in the air."""
    depth = np.maximum(s.z - anatomy.surface, 0)
    if skin.kind == "phantom":
        return _phantom_db(s, skin, anatomy, depth)
    below_dej = s.z - anatomy.dej
    level = -_attenuation_db(skin, anatomy, depth, below_dej)
    if skin.plain:
        level += skin.contrast_db * edge(below_dej, 4)
    else:
        ragged = below_dej + s.uniform(1, 9) * s.line(s.uniform(30, 70)) * math.sqrt(skin.living_epidermis_um / 100)
        dermis = edge(ragged, s.log_uniform(4, 14) * math.sqrt(skin.living_epidermis_um / 100))
        level += (1 - dermis) * _epidermis_db(s, skin, anatomy, depth, ragged)
        level += dermis * _dermis_db(s, skin, anatomy, np.maximum(ragged, 0))
        level -= _shadows_db(s, anatomy, depth)
    if skin.kind == "thick":
        level += edge(anatomy.stratum_corneum - s.z, s.uniform(6, 30)) * _corneum_db(s, skin, anatomy)
    if skin.tumour != "none":
        level += anatomy.tumour * (_nests_db if skin.tumour == "bcc" else _disorder_db)(s, depth, below_dej)
    return level


def _nests_db(s: Section, depth: Floats, below_dej: Floats) -> Floats:
    """Dim lobules in the upper dermis, each with a darker rim and bright stroma round it."""
    size_um = s.uniform(70, 110)
    inside = s.sheet(size_um, 1.2 * size_um) + s.uniform(0.4, 0.8) - np.square((below_dej - 170) / 190)
    level = -s.uniform(6, 10) * smoothstep(inside / 0.2) - s.uniform(2, 6) * bump(inside - 0.1, 0.1)
    return (level + s.uniform(1, 3) * bump(inside + 0.3, 0.2)) * edge(below_dej, 10)


def _disorder_db(s: Section, depth: Floats, below_dej: Floats) -> Floats:
    """Blotches in place of the layers, and bright pearls of keratin."""
    blotches = s.uniform(3, 4.5) * s.sheet(s.uniform(30, 60), s.uniform(40, 90))
    pearls = s.uniform(4, 9) * smoothstep((s.sheet(45, 50) - s.uniform(1.2, 1.7)) / 0.3)
    return (blotches + pearls) * smoothstep(depth / 30) * edge(80 - below_dej, 40)


def _attenuation_db(skin: Skin, anatomy: Anatomy, depth: Floats, below_dej: Floats) -> Floats:
    in_dermis = np.maximum(below_dej, 0)
    in_corneum = np.minimum(depth, anatomy.stratum_corneum - anatomy.surface)
    in_epidermis = depth - in_dermis - (1 - CORNEUM_ATTENUATION) * in_corneum
    return DB_PER_UM * (skin.epidermis_per_mm * in_epidermis + skin.dermis_per_mm * in_dermis)


def _epidermis_db(s: Section, skin: Skin, anatomy: Anatomy, depth: Floats, below_dej: Floats) -> Floats:
    """A bright granular layer, a darker basal layer, faint mottling, and laminated scale."""
    level = s.uniform(2, 11) * decay(depth / s.log_uniform(10, 60)) * (1 + 0.25 * s.line(150))
    level -= s.uniform(0, 1.8) * bump(below_dej, s.uniform(0.12, 0.4) * skin.living_epidermis_um)
    level += s.uniform(0.2, 0.9) * s.sheet(s.uniform(15, 40), s.uniform(30, 120))
    laminae = s.draped(s.sheet(s.uniform(8, 16), s.uniform(50, 160)), depth + 8 * s.line(120))
    under_scale = depth - anatomy.scale_um
    level += smoothstep(-under_scale / 20) * (s.uniform(-1, 5) + 2 * s.line(250) + s.uniform(1, 5) * laminae)
    # The granular layer under thick scale is a bright band that is easily taken for the papillary dermis.
    granular = smoothstep((anatomy.scale_um - 20) / 40) * np.maximum(s.uniform(0, 5) + 2 * s.line(200), 0)
    band_um = s.uniform(12, 35)
    level += granular * bump(under_scale - band_um, band_um)
    level += s.uniform(0, 2) * anatomy.thickened * s.sheet(s.uniform(25, 60), s.uniform(80, 250))
    return level + (s.uniform(0, 0.6) + s.uniform(0, 1.2) * anatomy.thickened) * laminae


def _dermis_db(s: Section, skin: Skin, anatomy: Anatomy, below: Floats) -> Floats:
    """A patchy bright papillary band, a dimmer zone of vessels, and the reticular dermis's bundles."""
    patchiness = s.uniform(0.15, 0.5) * s.line(s.uniform(250, 700)) + s.uniform(0.1, 0.35) * s.line(90)
    faded = (1 - s.uniform(0.3, 1) * anatomy.thickened) * (1 - s.uniform(0.3, 1.1) * anatomy.follicle)
    step = skin.contrast_db * np.maximum(1 + patchiness, 0) * faded

    size = math.sqrt(min(skin.living_epidermis_um, 200) / 100)
    band_um = size * s.log_uniform(18, 120) * np.exp(0.35 * s.line(400))
    fall = (s.uniform(0.2, 1) * step + s.uniform(0, 4)) * s.chance(0.85) + s.uniform(0, 3) * anatomy.thickened
    fall += s.uniform(0, 4) * skin.lesion
    level = step - fall * (1 - bump(below, band_um))
    rise_um = size * s.uniform(80, 280) * np.exp(0.2 * s.line(600))
    level += s.chance(0.6) * s.uniform(0, 5) * edge(below - rise_um, s.uniform(20, 80))
    level -= s.uniform(0, 5) * anatomy.follicle * smoothstep(below / 60)

    rough = s.log_uniform(0.5, 1.4) * (1 - s.uniform(0, 0.5) * skin.lesion)
    fibres = s.uniform(0.5, 1.8) * s.sheet(s.uniform(9, 16), s.uniform(50, 130))
    fibres += s.uniform(0.4, 1.6) * s.sheet(s.uniform(20, 40), s.uniform(100, 320))
    vessels = smoothstep((s.sheet(s.uniform(12, 30), s.uniform(50, 220)) - s.uniform(1.2, 2.3)) / 0.7)
    vessels *= s.uniform(2, 12) * smoothstep((below - s.uniform(10, 50)) / 20)
    # Bundles run along the junction near it, and wander further down.
    along = s.z - s.smoothed(anatomy.dej, 50) + s.uniform(0, 45) * s.sheet(250, s.uniform(200, 500)) + 200
    texture = s.draped(rough * fibres, along) - vessels
    clouds = s.uniform(0.3, 1.3) * s.sheet(35, 55) + s.uniform(0.4, 1.8) * s.sheet(70, 200)
    clouds += s.uniform(0.4, 2.0) * s.sheet(150, 450)
    texture += rough * clouds * smoothstep(below / s.uniform(30, 100))
    if s.chance(0.3):
        lumen = smoothstep((s.sheet(s.uniform(50, 110), s.uniform(90, 400)) - s.uniform(1.6, 2.4)) / 0.4)
        texture -= s.uniform(5, 16) * lumen * smoothstep((below - 20) / 40)
    return level + texture * (0.4 + 0.6 * smoothstep(below / s.uniform(10, 50)))


def _shadows_db(s: Section, anatomy: Anatomy, depth: Floats) -> Floats:
    """Vertical streaks that the uneven surface, scale and follicles cast; they deepen with depth."""
    streaks = s.uniform(0.2, 1.0) * s.line(12) + s.uniform(0.3, 1.3) * s.line(35) + s.uniform(0.3, 1.5) * s.line(120)
    streaks *= 1 + s.uniform(0, 0.8) * anatomy.thickened
    cast = s.uniform(0.02, 0.12) * anatomy.scale_um + s.uniform(0, 4) * anatomy.follicle**2
    cast += s.uniform(2, 10) * s.patches(s.uniform(40, 120), s.uniform(1.2, 2.4))
    level = (streaks + cast) * (0.2 + 0.8 * smoothstep(depth / s.uniform(30, 160)))
    level += s.uniform(0, 8) * anatomy.thickened * smoothstep((depth - anatomy.scale_um) / s.uniform(100, 250))
    deep = s.uniform(0, 1.3) * s.line(25) + s.uniform(0, 2) * s.line(300) + s.uniform(-1, 3) * anatomy.ridge
    return level + deep * smoothstep((depth - 40) / s.uniform(120, 350))


def _corneum_db(s: Section, skin: Skin, anatomy: Anatomy) -> Floats:
    """Thick stratum corneum is dark, with bright sweat ducts under the ridges."""
    darkness = s.uniform(5, 14)
    if skin.plain:
        return np.full_like(s.x, -darkness)
    ducts = s.patches(40, s.uniform(0.6, 2.0)) * smoothstep(anatomy.ridge) * s.uniform(3, 14)
    level = s.uniform(0, 2.5) * anatomy.ridge - darkness + s.uniform(0.3, 1.6) * s.sheet(50, 120)
    return level + ducts * np.maximum(0.6 + 0.6 * s.sheet(25, 40), 0)


def _phantom_db(s: Section, skin: Skin, anatomy: Anatomy, depth: Floats) -> Floats:
    """An even scatterer, in some cases cast on a dimmer one."""
    level = -DB_PER_UM * skin.dermis_per_mm * depth
    if skin.plain:
        return level
    level -= s.chance(0.5) * s.uniform(0, 8) * edge(depth - s.uniform(80, 800), 8)
    if s.chance(0.3):
        level -= _shadows_db(s, anatomy, depth)
    return level + s.uniform(0, 0.4) * s.line(60) + s.uniform(0, 0.4) * s.sheet(40, 60)
