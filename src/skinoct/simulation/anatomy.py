"""Where the layers lie in one frame."""

import math
from dataclasses import dataclass, replace

import numpy as np

from skinoct.layers import Floats
from skinoct.simulation.disease import Patch, draw_patch
from skinoct.simulation.fields import CrossSection, smoothstep
from skinoct.simulation.ranges import (
    Follicles,
    Form,
    Junction,
    Lesion,
    Phantom,
    Retina,
    Scale,
    ThickSkin,
    Tumours,
    Window,
)
from skinoct.simulation.settings import Scanner, Skin


@dataclass(frozen=True)
class Anatomy:
    """Depths in µm, and weights from 0 to 1, each of shape (width,)."""

    surface: Floats
    stratum_corneum: Floats  # equals the surface on thin skin
    dej: Floats
    window: Floats  # the lower face of the glass, or the top of the gel; unused without a window
    scale_um: Floats  # thickness of the loose keratin at the top of the epidermis
    thickened: Floats
    follicle: Floats
    ridge: Floats  # the fingerprint, from -1 to 1
    tumour: Floats
    patches: tuple[Patch, ...] = ()


def draw_anatomy(s: CrossSection, skin: Skin, scanner: Scanner, lift_um: float) -> Anatomy:
    """The boundaries of `skin`, moved `lift_um` towards the probe."""
    ridge = thickened = follicle = scale_um = corneum_um = tumour = np.zeros_like(s.x)
    form, relief = _form(s, scanner), _relief(s, skin)
    if skin.tumour != "none":
        tumour = smoothstep((Tumours.width / 2 * s.width_um - np.abs(s.x)) / 150 + 0.5)
    if skin.kind == "thick":
        ridge = _ridges(s)
        relief = relief - s.draw(ThickSkin.ridge_height_um) * ridge
        corneum_um = _thick_corneum_um(s, skin, ridge)
    elif skin.kind == "thin" and not skin.plain:
        thickened = skin.lesion * s.patches(Lesion.where)
        if skin.tumour == "scc":
            thickened = np.maximum(thickened, tumour)
        follicle = s.patches(Follicles.where)
        loose_um = s.patches(Scale.lumps) * s.draw(Scale.lump_um) * thickened
        loose_um += s.patches(Scale.flakes) * s.draw(Scale.flake_um)
        scale_um = loose_um + s.draw(Scale.crust_um) * thickened * np.exp(s.ripple(Scale.log_crust))
        relief = relief - s.draw(Scale.standing_proud) * loose_um - s.draw(Lesion.raised_um) * thickened

    surface, window = form + relief, _window(s, scanner, form)
    if scanner.window == "glass":
        surface = np.maximum(surface, window)
    corneum = surface + corneum_um

    # A thick epidermis varies by a smaller share of itself.
    variation = s.ripple(*Junction.log_thickness) * min(1, math.sqrt(120 / skin.living_epidermis_um))
    living_um = skin.living_epidermis_um * np.exp(variation)
    living_um += s.draw(Lesion.thickening_um) * thickened * np.exp(s.ripple(Lesion.log_thickening))
    living_um += s.draw(Follicles.dip_um) * follicle + 0.7 * s.smoothed(scale_um, 60)
    if skin.tumour == "scc":
        living_um += tumour * s.draw(Tumours.scc_thickening_um) * np.exp(s.ripple(Tumours.log_scc_thickening))
    follows = s.draw(Junction.follows_relief)
    base = follows * corneum + (1 - follows) * s.smoothed(corneum, s.draw(Junction.relief_um))
    dej = np.maximum(base + living_um, corneum + Junction.thinnest * skin.living_epidermis_um)
    depths = surface - lift_um, corneum - lift_um, dej - lift_um, window - lift_um
    anatomy = Anatomy(*depths, scale_um, thickened, follicle, ridge, tumour)
    for index, disease in enumerate(skin.diseases):
        anatomy = _diseased(anatomy, draw_patch(s.apart(index), disease, anatomy.dej - anatomy.surface), scanner)
    return anatomy


def _diseased(anatomy: Anatomy, patch: Patch, scanner: Scanner) -> Anatomy:
    shape, before_um = patch.shape, anatomy.dej - anatomy.surface
    surface, epidermis_um = anatomy.surface - shape.raised_um, np.maximum(before_um + shape.added_um, 0)
    if scanner.window == "glass":
        surface = np.maximum(surface, anatomy.window)
    left = np.minimum(epidermis_um / np.maximum(before_um, 1), 1)
    return replace(
        anatomy,
        surface=surface,
        stratum_corneum=surface,
        dej=surface + epidermis_um,
        scale_um=np.minimum(left * anatomy.scale_um + shape.scale_um, epidermis_um),
        patches=(*anatomy.patches, patch),
    )


def _form(s: CrossSection, scanner: Scanner) -> Floats:
    """The skin's tilt and dome. Skin bulges into a probe with a rim, and lies flat against glass."""
    across = s.x / max(s.width_um / 2, 1500)
    bulges = scanner.rim or (scanner.careless and s.chance(Form.bulge_share))
    dome_um = s.draw(Form.bulge_um if bulges else Form.dome_um)
    tilt = s.draw(Form.tilt)
    kept = Form.kept_under_glass if scanner.window == "glass" else 1.0
    apex_um = min(0.2 * dome_um, 0.5 * scanner.surface_um)
    return scanner.surface_um + kept * (dome_um * across**2 - apex_um + tilt * s.x)


def _relief(s: CrossSection, skin: Skin) -> Floats:
    furrows = s.draw(Form.furrow_um) * s.patches(Form.furrows)
    relief = s.draw(Form.roughness) * (s.ripple(*Form.waves_um) + furrows)
    if skin.kind == "phantom":
        return relief * s.draw(Phantom.roughness)
    if skin.kind == "retina":
        return relief * s.draw(Retina.roughness) + s.ripple(Retina.waves_um)
    return relief


def _ridges(s: CrossSection) -> Floats:
    period_um = s.draw(ThickSkin.ridge_period_um) / math.cos(s.draw(ThickSkin.ridge_angle))
    phase = 2 * math.pi * ((s.x + s.uniform(-1, 1) * s.y) / period_um + s.uniform(0, 1))
    return np.sin(phase + s.ripple(ThickSkin.ridge_bend))


def _thick_corneum_um(s: CrossSection, skin: Skin, ridge: Floats) -> Floats:
    broad_um = skin.stratum_corneum_um * np.exp(s.ripple(ThickSkin.log_corneum))
    fine_um = s.ripple(*ThickSkin.lower_edge_um) - s.draw(ThickSkin.ridge_root_um) * ridge
    return np.maximum(broad_um + fine_um * min(1, skin.stratum_corneum_um / 250), 10)


def _window(s: CrossSection, scanner: Scanner, form: Floats) -> Floats:
    if scanner.window == "gel":
        return form - s.draw(Window.gel_depth_um) + s.ripple(Window.gel_ripple_um)
    gap_um = s.draw(Window.glass_gap_um) + s.draw(Window.glass_wedge) * s.x
    return form - gap_um + s.ripple(Window.glass_bend_um)
