"""Diseased skin: how each kind of disease moves the layers of healthy skin, and changes the light that they return."""

import math
from dataclasses import dataclass, replace

import numpy as np

from skinoct.layers import Floats
from skinoct.simulation.disease_ranges import (
    Atrophy,
    Blister,
    Crust,
    DarkBand,
    Fibrosis,
    Inside,
    Nodule,
    Outline,
    Plaque,
    Ridges,
    Step,
    TextureChange,
    Wound,
)
from skinoct.simulation.draws import Range
from skinoct.simulation.fields import CrossSection, bump, decay, edge, smoothstep
from skinoct.simulation.settings import INSIDES, JUNCTIONS, Disease


@dataclass(frozen=True)
class Shape:
    """What one disease adds to each column, in µm. `added_um` is epidermis, and is negative where that is lost."""

    share: Floats  # 1 inside the lesion, and 0 in the skin round it
    added_um: Floats
    raised_um: Floats | float = 0.0
    scale_um: Floats | float = 0.0
    fluid_um: Floats | float = 0.0
    cut_um: Floats | float = 0.0  # of the dermis, which a wound has taken
    hidden: Floats | float = 0.0  # 1 where the disease leaves no junction to see


@dataclass(frozen=True)
class Patch:
    """One disease in one frame. It has random numbers of its own, so the skin round it is as it would be without it."""

    disease: Disease
    s: CrossSection
    shape: Shape


@dataclass(frozen=True)
class JunctionLook:
    """What marks the junction in each column, as changes to healthy skin's."""

    step_gain: Floats
    added_step_db: Floats
    band_db: Floats
    band_um: Floats  # the dark band's standard deviation
    band_below_um: Floats  # how far its middle lies under the junction
    texture_gain: Floats
    cut_um: Floats
    hidden: Floats


def draw_patch(s: CrossSection, disease: Disease, epidermis_um: Floats) -> Patch:
    """The disease's place and shape, in skin whose epidermis is `epidermis_um` thick."""
    width_um = _given_or_drawn(disease.width_um, Outline.width_um, s)
    from_centre_um = np.hypot(s.x - (disease.across - 0.5) * s.width_um, s.y - s.middle_um)
    inward_um = np.minimum(width_um / 2 - from_centre_um, Outline.deepest_inside_um)
    return Patch(disease, s, SHAPES[disease.kind](s, disease, inward_um, epidermis_um))


def _given_or_drawn(given: float | None, values: Range, s: CrossSection) -> float:
    drawn = s.draw(values)
    return drawn if given is None else given


def _within(s: CrossSection, inward_um: Floats, shoulder_um: Range = Outline.shoulder_um) -> Floats:
    rise = np.clip(inward_um / s.draw(shoulder_um) + 0.5, 0, 1)
    return smoothstep(rise) if s.chance(0.5) else rise


def _rete_ridges(s: CrossSection, period_um: float) -> Floats:
    """Ridges along the skin, from 0 over the papillae to about 1 at their tips."""
    turns = (s.x + s.uniform(-1, 1) * s.y) / period_um + s.uniform(0, 1)
    wave = 0.5 + 0.5 * np.cos(2 * math.pi * turns + s.draw(Ridges.irregularity) * s.line(1.5 * period_um))
    squared = smoothstep((wave - 0.5) * s.draw(Ridges.squareness) + 0.5) if s.chance(Ridges.clubbed_share) else wave
    return squared ** s.draw(Ridges.narrowness) * np.exp(s.draw(Ridges.log_height) * s.line(period_um))


def _plaque(s: CrossSection, disease: Disease, inward_um: Floats, epidermis_um: Floats) -> Shape:
    share = _within(s, inward_um)
    added_um = share * _given_or_drawn(disease.size_um, Plaque.added_um, s) * np.exp(s.ripple(Plaque.log_added))
    raised_um = s.draw(Plaque.raised) * added_um + share * s.ripple(Plaque.warts_um)
    scale_um = s.draw(Plaque.scale) * added_um * np.exp(s.ripple(Plaque.log_scale)).clip(max=1.5)
    pegs = s.draw(Plaque.pegs) * (_rete_ridges(s, s.draw(Ridges.period_um)) - 0.5)
    return Shape(share, added_um * (1 + pegs), raised_um, scale_um)


def _ridges(s: CrossSection, disease: Disease, inward_um: Floats, epidermis_um: Floats) -> Shape:
    share = _within(s, inward_um)
    ridges = _rete_ridges(s, _given_or_drawn(disease.period_um, Ridges.period_um, s))
    plate_um = share * s.draw(Ridges.plate) * np.minimum(epidermis_um, 100)
    added_um = plate_um + share * ridges * _given_or_drawn(disease.size_um, Ridges.length_um, s)
    return Shape(share, added_um, s.draw(Ridges.raised) * s.smoothed(added_um, s.draw(Ridges.raised_over_um)))


def _blister(s: CrossSection, disease: Disease, inward_um: Floats, epidermis_um: Floats) -> Shape:
    dome = np.clip(inward_um / s.draw(Blister.shoulder_um), 0, 1)
    fluid_um = _given_or_drawn(disease.size_um, Blister.height_um, s) * dome * (2 - dome)
    lifted = smoothstep(fluid_um / Blister.least_um)
    return Shape(lifted, fluid_um, s.draw(Blister.raised) * fluid_um, fluid_um=fluid_um, hidden=lifted)


def _erosion(s: CrossSection, disease: Disease, inward_um: Floats, epidermis_um: Floats) -> Shape:
    share = _within(s, inward_um, Wound.edge_um)
    cut_um = share**2 * _given_or_drawn(disease.size_um, Wound.ulcer_um, s)
    sunk_um = share * s.draw(Wound.sunken) * epidermis_um + cut_um
    return Shape(share, -share * epidermis_um, share * s.ripple(Wound.bed_um) - sunk_um, cut_um=cut_um)


def _healing(s: CrossSection, disease: Disease, inward_um: Floats, epidermis_um: Floats) -> Shape:
    """The edge of a wound is thickened, and thins to a tongue that creeps over the bed."""
    tongue_um = s.draw(Wound.tongue_um)
    share = smoothstep(inward_um / tongue_um + 1)
    rim_um = _given_or_drawn(disease.size_um, Wound.rim_um, s) * bump(
        inward_um + 1.3 * tongue_um, s.draw(Wound.rim_width_um)
    )
    added_um = rim_um * (1 - share) - share * epidermis_um
    return Shape(share, added_um, s.draw(Wound.rim_raised) * added_um + share * s.ripple(Wound.bed_um))


def _crust(s: CrossSection, disease: Disease, inward_um: Floats, epidermis_um: Floats) -> Shape:
    share = _within(s, inward_um, Wound.edge_um)
    crust_um = share * _given_or_drawn(disease.size_um, Crust.thickness_um, s) * np.exp(s.ripple(*Crust.log_thickness))
    added_um = crust_um - share * epidermis_um
    return Shape(share, added_um, s.draw(Crust.raised) * added_um, crust_um, hidden=share)


def _nodule(s: CrossSection, disease: Disease, inward_um: Floats, epidermis_um: Floats) -> Shape:
    share = _within(s, inward_um, Nodule.shoulder_um)
    added_um = share * _given_or_drawn(disease.size_um, Nodule.depth_um, s)
    dome = s.smoothed(share, Nodule.dome_um)
    hidden = smoothstep((added_um - Nodule.floor_fades_um) / Nodule.floor_fades_um)
    return Shape(share, added_um, s.draw(Nodule.raised_um) * dome, hidden=hidden)


def _fibrosis(s: CrossSection, disease: Disease, inward_um: Floats, epidermis_um: Floats) -> Shape:
    share = _within(s, inward_um)
    return Shape(share, np.zeros_like(share), hidden=share)


def _atrophy(s: CrossSection, disease: Disease, inward_um: Floats, epidermis_um: Floats) -> Shape:
    share = _within(s, inward_um)
    added_um = share * np.minimum(_given_or_drawn(disease.size_um, Atrophy.left_um, s) - epidermis_um, 0)
    return Shape(share, added_um, s.draw(Wound.sunken) * added_um)


SHAPES = {
    "plaque": _plaque,
    "ridges": _ridges,
    "blister": _blister,
    "erosion": _erosion,
    "healing": _healing,
    "crust": _crust,
    "nodule": _nodule,
    "fibrosis": _fibrosis,
    "atrophy": _atrophy,
}
THICKENED = ("plaque", "ridges", "nodule")
BARE = ("erosion", "healing", "atrophy")


def junction_look(s: CrossSection, patches: tuple[Patch, ...]) -> JunctionLook:
    """How the diseases change the marks of the junction. Without any, it changes nothing."""
    none = np.zeros_like(s.x)
    look = JunctionLook(none + 1, none, none, none + 1, none, none + 1, none, none)
    for patch in patches:
        look = _with_junction_of(patch, look)
    return replace(look, step_gain=look.step_gain * (1 - look.hidden), band_db=look.band_db * (1 - look.hidden))


def _with_junction_of(patch: Patch, look: JunctionLook) -> JunctionLook:
    s, kind, share = patch.s, patch.disease.kind, patch.shape.share
    look = replace(look, cut_um=look.cut_um + patch.shape.cut_um, hidden=np.maximum(look.hidden, patch.shape.hidden))
    if kind == "fibrosis":
        return replace(look, texture_gain=look.texture_gain * (1 - s.draw(Fibrosis.texture_lost) * share))
    if kind not in THICKENED:
        return look
    junction = JUNCTIONS[int(np.searchsorted(Plaque.junction_shares, s.uniform(0, 1)))]
    junction = patch.disease.junction or junction
    if junction == "step":
        return replace(look, added_step_db=look.added_step_db + s.draw(Step.added_db) * share * (1 - look.hidden))
    if junction == "texture":
        return replace(
            look,
            step_gain=look.step_gain * (1 - s.draw(TextureChange.step_lost) * share),
            texture_gain=look.texture_gain * (1 + s.draw(TextureChange.texture_added) * share),
        )
    # The band often runs on under the skin beside the lesion.
    reach = np.maximum(share, s.draw(DarkBand.beside))
    band_um = s.draw(DarkBand.width_um) * np.exp(s.ripple(DarkBand.log_width))
    return replace(
        look,
        step_gain=look.step_gain * (1 - s.draw(DarkBand.step_lost) * reach),
        band_db=np.maximum(
            look.band_db, reach * s.draw(DarkBand.darkness_db) * np.exp(s.ripple(DarkBand.log_darkness))
        ),
        band_um=band_um,
        band_below_um=s.draw(DarkBand.below) * band_um,
    )


def inside_db(patch: Patch, depth: Floats, epidermis_um: Floats, healthy_db: Floats) -> Floats:
    """The level of the epidermis with this patch in it, given its level without."""
    s, shape = patch.s, patch.shape
    if patch.disease.kind == "blister":
        under_roof = depth - (epidermis_um - shape.fluid_um)
        fluid_db = s.draw(Blister.darkness_db) * (1 - s.draw(Blister.debris) * s.blobs(Blister.specks))
        return healthy_db - shape.share * edge(under_roof, 8) * fluid_db
    if patch.disease.kind not in THICKENED:
        return healthy_db
    inside = INSIDES[int(np.searchsorted(Inside.shares, s.uniform(0, 1)))]
    inside = patch.disease.inside or inside
    down = np.minimum(depth / np.maximum(epidermis_um, 1), 1)
    level = s.draw(Inside.level_db) + s.draw(Inside.fall_db) * (1 - down) ** s.draw(Inside.fall_power)
    level += s.ripple(*Inside.columns_db) * np.sin(np.pi * down) ** 2
    level += s.draw(Inside.top_db) * decay(depth / s.draw(Inside.top_um))
    if inside == "mottled":
        level += s.mottle(*Inside.mottles_db) + s.draw(Inside.spot_db) * s.blobs(Inside.spots)
    if inside == "laminated":
        level += s.draped(s.mottle(*Inside.laminae_db), depth + s.ripple(Inside.laminae_wander_um))
    if s.chance(Inside.split_share):
        split_um = s.draw(Inside.split_at) * epidermis_um + s.ripple(Inside.split_wander_um)
        level += s.draw(Inside.split_db) * s.patches(Inside.splits) * bump(depth - split_um, s.draw(Inside.split_um))
    # Fine detail that healthy epidermis has, such as scale, stays near the top.
    kept = np.maximum(s.draw(Inside.healthy_kept), edge(shape.scale_um + 12 - depth, 10))
    thickened = smoothstep(shape.added_um / Inside.full_at_um)
    return healthy_db + thickened * (1 - kept) * (level - healthy_db)


def light_db(patch: Patch, depth: Floats, epidermis_um: Floats, epidermis_db_per_um: float) -> Floats | float:
    """The light that the patch lets through, or holds back, compared with healthy tissue of the same depth."""
    s, shape, kind = patch.s, patch.shape, patch.disease.kind
    passed = np.minimum(depth / np.maximum(epidermis_um, 1), 1)
    if kind == "blister":
        return epidermis_db_per_um * np.clip(depth - (epidermis_um - shape.fluid_um), 0, shape.fluid_um)
    if kind == "crust":
        return -shape.share * s.draw(Crust.shadow_db) * np.exp(s.ripple(Crust.log_shadow)) * passed
    if kind in BARE:
        film_db = s.draw(Wound.film_db) * decay(depth / s.draw(Wound.film_um))
        return shape.share * (s.draw(Wound.bed_db) + film_db)
    if kind in THICKENED:
        attenuation = s.draw(Nodule.attenuation if kind == "nodule" else Inside.attenuation)
        return epidermis_db_per_um * (1 - attenuation) * np.maximum(shape.added_um, 0) * passed
    return 0.0
