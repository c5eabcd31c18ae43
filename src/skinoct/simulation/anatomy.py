"""Where the layers lie in one frame."""

import math
from dataclasses import dataclass

import numpy as np

from skinoct.layers import Floats
from skinoct.simulation.fields import Section, smoothstep
from skinoct.simulation.settings import Scanner, Skin

# A tumour spans this share of the frame's width, in the middle.
TUMOUR_SHARE = 0.4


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


def draw_anatomy(s: Section, skin: Skin, scanner: Scanner, lift_um: float) -> Anatomy:
    """The boundaries of `skin`, moved `lift_um` towards the probe."""
    zero = np.zeros_like(s.x)
    form = _form(s, scanner)
    tumour = smoothstep((TUMOUR_SHARE / 2 * s.width_um - np.abs(s.x)) / 150 + 0.5) * (skin.tumour != "none")
    ridge = thickened = follicle = scale_um = zero
    relief = _relief(s) * (0.1 if skin.kind == "phantom" and s.chance(0.5) else 1)
    corneum_um = zero
    if skin.kind == "thick":
        period = s.uniform(380, 600) / max(math.cos(s.uniform(0, 1.45)), 0.1)
        ridge = np.sin(2 * math.pi * (s.x + s.uniform(-1, 1) * s.y) / period + 0.8 * s.line(900) + s.uniform(0, 7))
        relief = relief - s.uniform(3, 25) * ridge
        corneum_um = skin.stratum_corneum_um * np.exp(s.uniform(0.02, 0.1) * s.line(1200))
        corneum_um = np.maximum(corneum_um - s.uniform(-10, 45) * ridge + s.uniform(2, 14) * s.line(130), 10)
    elif skin.kind == "thin" and not skin.plain:
        thickened = skin.lesion * s.patches(s.log_uniform(500, 2200), s.uniform(-0.9, 0.5), 1.3)
        thickened = np.maximum(thickened, tumour * (skin.tumour == "scc"))
        follicle = s.patches(s.log_uniform(150, 420), s.uniform(0.4, 2.0), 1.3)
        lumps = s.patches(s.log_uniform(50, 250), s.uniform(-0.6, 0.6), 1.5) * s.uniform(15, 70) * thickened
        flakes = s.patches(s.log_uniform(30, 90), s.uniform(1.3, 2.6), 0.7) * s.uniform(8, 40)
        scale_um = lumps + flakes + s.uniform(0, 70) * thickened * np.exp(0.5 * s.line(400))
        relief = relief - s.uniform(0.5, 1) * (lumps + flakes) - s.uniform(0, 70) * thickened

    surface = form + relief
    window = _window(s, scanner, form)
    if scanner.window == "glass":
        surface = np.maximum(surface, window)

    # The junction follows the surface's broad shape, and only part of its fine relief.
    corneum = surface + corneum_um
    follows = s.uniform(0.1, 0.9)
    base = follows * corneum + (1 - follows) * s.smoothed(corneum, s.uniform(50, 160))
    variation = (
        s.uniform(0.03, 0.17) * s.line(1500) + s.uniform(0.05, 0.2) * s.line(450) + s.uniform(0.03, 0.14) * s.line(160)
    )
    living_um = skin.living_epidermis_um * np.exp(variation * min(1, math.sqrt(120 / skin.living_epidermis_um)))
    living_um = living_um + s.uniform(20, 110) * thickened * np.exp(0.3 * s.line(350))
    living_um = living_um + s.uniform(25, 120) * follicle + 0.7 * s.smoothed(scale_um, 60)
    if skin.tumour == "scc":
        living_um = living_um + tumour * s.uniform(120, 260) * np.exp(0.35 * s.line(160))
    dej = np.maximum(base + living_um, corneum + 0.45 * skin.living_epidermis_um)
    depths = surface - lift_um, corneum - lift_um, dej - lift_um, window - lift_um
    return Anatomy(*depths, scale_um, thickened, follicle, ridge, tumour)


def _form(s: Section, scanner: Scanner) -> Floats:
    """The skin's tilt and dome. Skin bulges into a probe with a rim, and lies flat against glass."""
    across = s.x / max(s.width_um / 2, 1500)
    dome_um = (
        s.uniform(-60, 260) if not (scanner.rim or s.chance(0.05 * scanner.careless)) else s.uniform(0, 1) ** 2 * 1900
    )
    tilt = s.uniform(-1, 1) * (0.3 if s.chance(0.1 * scanner.careless) else 0.08)
    flatness = 0.3 if scanner.window == "glass" else 1.0
    return scanner.surface_um + flatness * (dome_um * (across**2 - 0.2) + tilt * s.x)


def _relief(s: Section) -> Floats:
    roughness = s.log_uniform(0.45, 1.7)
    waves = s.uniform(5, 35) * s.line(1300) + s.uniform(2, 11) * s.line(260) + s.uniform(1, 4) * s.line(65)
    furrows = s.uniform(0, 45) * s.patches(s.uniform(60, 160), s.uniform(0.9, 2.0), 1.2)
    return roughness * (waves + furrows)


def _window(s: Section, scanner: Scanner, form: Floats) -> Floats:
    if scanner.window == "gel":
        return form - s.uniform(100, 450) + s.uniform(0, 40) * s.line(2000)
    gap_um = s.uniform(-25, 60) if s.chance(0.7) else s.uniform(60, 300)
    # A short-focus lens bends the picture of a flat window.
    return form - gap_um + s.uniform(0, 18) * s.line(s.uniform(500, 2000))
