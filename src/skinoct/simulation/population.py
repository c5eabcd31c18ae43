"""Draw the skins and scanners that the bundled model learns from."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from skinoct.simulation.disease_ranges import DiseasedPopulation
from skinoct.simulation.draws import LogBetween, drawn
from skinoct.simulation.ranges import AnyScanner, BlurredScanner, ClinicalScanner, OtherScanner, Population
from skinoct.simulation.settings import Disease, SampleKind, Scanner, Skin


def random_skin(rng: np.random.Generator, kind: SampleKind | None = None) -> Skin:
    """Unless the `kind` is given, over half are thin skin, a quarter thick, and the rest not skin."""
    draw = partial(drawn, rng=rng)
    skin = Skin(
        kind or _one_of(Population.kind_shares, rng),
        epidermis_per_mm=draw(Population.epidermis_per_mm),
        dermis_per_mm=draw(Population.dermis_per_mm),
        plain=rng.random() < Population.plain_share,
    )
    if skin.kind == "thick":
        return replace(
            skin,
            living_epidermis_um=draw(Population.thick_living_um),
            stratum_corneum_um=(corneum_um := draw(Population.stratum_corneum_um)),
            epidermis_per_mm=skin.epidermis_per_mm * Population.thick_attenuation * min(1, 400 / corneum_um),
            dermis_per_mm=skin.dermis_per_mm * Population.thick_attenuation,
            contrast_db=draw(Population.thick_dej_db),
        )
    if skin.kind != "thin":
        return replace(skin, dermis_per_mm=draw(Population.phantom_per_mm))
    thickness_um = draw(Population.thin_epidermis_um)
    faintest_db = float(np.interp(thickness_um, *Population.faintest_dej_db))
    return replace(
        skin,
        living_epidermis_um=thickness_um,
        epidermis_per_mm=skin.epidermis_per_mm * min(1, math.sqrt(130 / thickness_um)),
        contrast_db=draw(LogBetween(faintest_db, Population.clearest_dej_db)),
        lesion=draw(Population.lesion) if thickness_um < Population.thickest_lesional_um else 0.0,
    )


def random_scanner(rng: np.random.Generator, depth_um: float, width_um: float, clinical: bool = False) -> Scanner:
    """A scanner with a field of view of about the given size."""
    draw = partial(drawn, rng=rng)
    kind = _one_of([(each, each.share) for each in (ClinicalScanner, OtherScanner, BlurredScanner)], rng)
    kind = ClinicalScanner if clinical else kind
    depth_step_um, lateral_step_um = draw(kind.depth_step_um), draw(AnyScanner.lateral_step_um)
    return Scanner(
        shape=(1, round(depth_um / depth_step_um), round(width_um / lateral_step_um)),
        spacing_um=(depth_step_um, lateral_step_um, 50.0),
        surface_um=draw(AnyScanner.surface_down_frame) * depth_um,
        speckle_um=(draw(kind.speckle_depth_um), draw(kind.speckle_across_um)),
        looks=round(draw(kind.looks)),
        signal_db=draw(kind.signal_db),
        intensity=_one_of(AnyScanner.intensity_shares, rng),
        window=_one_of(AnyScanner.window_shares, rng),
        rim=rng.random() < kind.rim_share,
        fixed_lines=rng.random() < kind.fixed_lines_share,
        no_data=rng.random() < AnyScanner.no_data_share,
        careless=True,
        blur_um=(draw(kind.blur_depth_um), draw(kind.blur_across_um)),
        bits=8 if rng.random() < AnyScanner.eight_bit_share else 16,
    )


def random_sample(rng: np.random.Generator, depth_um: float, width_um: float) -> tuple[Skin, Scanner]:
    """A sample and a scanner that go together: an empty frame is mostly of glass, and an eye is under none."""
    scanner = random_scanner(rng, depth_um, width_um)
    blurred = scanner.blur_um[0] > BlurredScanner.blur_depth_um.low
    skin = random_skin(rng, "thick" if blurred and rng.random() < BlurredScanner.thick_share else None)
    if skin.kind == "thick" and skin.stratum_corneum_um < (
        resolved_um := Population.thinnest_sigmas * scanner.blur_um[0]
    ):
        skin = replace(skin, stratum_corneum_um=resolved_um + rng.uniform(0, 200))
    if skin.kind == "empty" and rng.random() < Population.empty_glass_share:
        scanner = replace(scanner, window="glass", no_data=rng.random() < Population.empty_no_data_share)
    if skin.kind == "retina":
        scanner = replace(scanner, window="none", rim=False, blur_um=(0, 0), signal_db=0.6 * scanner.signal_db)
    if skin.kind == "thin" and (
        scanner.looks == 1 or scanner.point_spread_um[0] > ClinicalScanner.speckle_depth_um.high
    ):
        skin = replace(skin, contrast_db=max(skin.contrast_db, Population.faintest_elsewhere_db))
        thinnest_um = Population.thinnest_sigmas * scanner.point_spread_um[0]
        if skin.living_epidermis_um < thinnest_um and rng.random() > Population.unresolved_share:
            skin = replace(skin, living_epidermis_um=thinnest_um + rng.uniform(0, 80), lesion=0)
    if skin.kind == "thick":
        room_um = depth_um - skin.stratum_corneum_um - Population.shown_under_corneum_um
        scanner = replace(scanner, surface_um=min(scanner.surface_um, max(room_um, 0.3 * scanner.surface_um)))
    return skin, scanner


def random_diseased_sample(rng: np.random.Generator, depth_um: float, width_um: float) -> tuple[Skin, Scanner]:
    """Mostly thin skin with up to two lesions. The rest is what must not be taken for that."""
    ranges, draw = DiseasedPopulation, partial(drawn, rng=rng)
    thin = rng.random() < ranges.thin_share
    skin, scanner = random_sample(rng, depth_um, width_um)
    while (skin.kind == "thin") != thin:
        skin, scanner = random_sample(rng, depth_um, width_um)
    if not thin or skin.plain:
        return skin, scanner
    if rng.random() < ranges.clinical_share:
        scanner = random_scanner(rng, depth_um, width_um, clinical=True)
    # Only a sharp scanner that averages its looks shows a thin epidermis or a faint junction.
    if scanner.looks > 1 and scanner.point_spread_um[0] < ClinicalScanner.speckle_depth_um.high:
        skin = replace(skin, living_epidermis_um=draw(ranges.epidermis_um), contrast_db=draw(ranges.contrast_db))
    skin = replace(
        skin,
        lesion=draw(ranges.scaly),
        epidermis_per_mm=draw(ranges.epidermis_per_mm) * min(1, math.sqrt(130 / skin.living_epidermis_um)),
        dermis_per_mm=draw(ranges.dermis_per_mm),
    )
    if rng.random() < ranges.no_junction_share:
        return replace(skin, contrast_db=0), scanner
    if rng.random() < ranges.scc_share + ranges.bcc_share:
        return replace(skin, tumour="scc" if rng.uniform(-ranges.bcc_share, ranges.scc_share) > 0 else "bcc"), scanner
    diseases = tuple(_random_disease(rng) for _ in range(_one_of(ranges.disease_counts, rng)))
    layered = rng.random() < ranges.layered_share
    return replace(skin, diseases=diseases, dermis_texture=draw(ranges.dermis_texture), dermis_layers=layered), scanner


def _random_disease(rng: np.random.Generator) -> Disease:
    kind = _one_of(DiseasedPopulation.kind_shares, rng)
    everywhere = rng.random() < dict(DiseasedPopulation.everywhere_shares).get(kind, 0)
    return Disease(kind, math.inf if everywhere else None, across=drawn(DiseasedPopulation.across, rng))


def _one_of(shares: Sequence[tuple[Any, float]], rng: np.random.Generator) -> Any:
    return shares[rng.choice(len(shares), p=[share for _, share in shares])][0]
