"""Every range that the simulator draws from. To cover another scanner or skin, widen a range here and retrain.

Lengths are in µm along the beam, and levels in dB. A name that ends in `share` is a probability. The ranges come from
published descriptions of skin OCT, and from looking at scans of three instruments.
"""

from skinoct.simulation.draws import Between, Blobs, LogBetween, Mostly, Mottle, Patches, Range, Rarely, Ripple


class Population:
    """The samples that the bundled model learns from."""

    kind_shares = (("thin", 0.57), ("thick", 0.22), ("phantom", 0.13), ("retina", 0.035), ("empty", 0.045))
    plain_share = 0.04
    empty_glass_share, empty_no_data_share = 0.75, 0.4
    epidermis_per_mm = Mostly(0.8, Between(1, 8), Between(0.3, 3))
    dermis_per_mm = Mostly(0.8, Between(1.3, 7), Between(0.7, 3))
    phantom_per_mm = Mostly(0.6, Between(0.2, 2), Between(2, 7))
    thin_epidermis_um = Mostly(0.88, LogBetween(38, 240), LogBetween(200, 450))
    # A deep junction must show. If it could be both deep and hidden, the model would guess deep whenever in doubt.
    faintest_dej_db = ((130.0, 250.0), (1.8, 3.5))
    clearest_dej_db = 8.0
    # On other than a clinical scanner, a fainter or thinner epidermis leaves nothing to learn from.
    faintest_elsewhere_db, thinnest_sigmas, unresolved_share = 3.0, 7.0, 0.2
    lesion = Mostly(0.5, Between(0.5, 1))
    thickest_lesional_um = 140.0
    stratum_corneum_um = Mostly(0.9, LogBetween(170, 1200), Between(100, 170))
    thick_living_um = Between(90, 300)
    thick_dej_db = Mostly(0.6, Between(2, 6))
    shown_under_corneum_um = 600.0
    thick_attenuation = 0.7  # of thin skin's


class ClinicalScanner:
    """Like a VivoSight: sharp, with some averaging."""

    share = 0.5
    depth_step_um = Between(3.5, 5.5)
    speckle_depth_um = Between(2.5, 4.5)
    speckle_across_um = Between(2, 5)
    looks = Between(1.3, 3.5)
    blur_depth_um = Mostly(0.75, 0, Between(2, 8))
    blur_across_um = 0.0
    signal_db = Mostly(0.88, Between(20, 36), Between(10, 20))
    rim_share = 0.05
    fixed_lines_share = 0.1


class OtherScanner:
    """Anything from a microscope to a wide beam."""

    share = 0.38
    depth_step_um = LogBetween(2.5, 10)
    speckle_depth_um = LogBetween(1.5, 14)
    speckle_across_um = LogBetween(2, 20)
    looks = Mostly(0.65, 1, LogBetween(2, 40))
    blur_depth_um: Range = Mostly(0.45, 0, Between(4, 22))
    blur_across_um: Range = Mostly(0.5, 0, Between(10, 60))
    signal_db = Between(11, 32)
    rim_share = 0.3
    fixed_lines_share = 0.45


class BlurredScanner(OtherScanner):
    """Out of focus, or with its dispersion uncorrected."""

    share = 0.12
    # Only a thick stratum corneum still shows through this much blur, so most of these scanners are given one.
    thick_share = 0.5
    looks = Mostly(0.85, 1, LogBetween(2, 10))
    blur_depth_um = Between(18, 62)
    blur_across_um = Between(15, 70)
    signal_db = Between(13, 28)
    rim_share = 0.5


class AnyScanner:
    # Once binned to the model's grid, coarse A-scans with more looks equal fine ones, and are quicker to simulate.
    lateral_step_um = Mostly(0.9, Between(8, 12), LogBetween(4, 20))
    surface_down_frame = Mostly(0.93, Between(0.07, 0.5), Between(0, 0.07))
    intensity_shares = (("display", 0.8), ("db", 0.15), ("linear", 0.05))
    window_shares = (("none", 0.8), ("glass", 0.16), ("gel", 0.04))
    eight_bit_share = 0.4
    no_data_share = 0.1


class Form:
    dome_um = Between(-60, 260)
    bulge_share = 0.06  # without a rim; with one, the skin always bulges into it
    bulge_um = Mostly(0.45, Between(0, 400), Between(300, 3000))
    tilt = Rarely(0.9, Between(-0.08, 0.08), Between(-0.3, 0.3))
    kept_under_glass = 0.3
    roughness = LogBetween(0.3, 1.7)
    waves_um = (Ripple(Between(5, 35), 1300), Ripple(Between(2, 11), 260), Ripple(Between(1, 4), 65))
    furrows = Patches(Between(60, 160), Between(0.9, 2.0), 1.2)
    furrow_um = Between(0, 45)


class Junction:
    # It follows the surface's broad shape, and only part of its fine relief.
    follows_relief = Between(0.1, 0.9)
    relief_um = Between(50, 160)
    log_thickness = (
        Ripple(Between(0.03, 0.17), 1500),
        Ripple(Between(0.04, 0.2), 450),
        Ripple(Between(0.03, 0.14), 160),
    )
    thinnest = 0.45  # of the typical thickness
    # These two are for an epidermis of 100 µm, and grow with the root of its thickness.
    papillae_um = Ripple(Between(1, 9), Between(30, 70))
    softness_um = Rarely(0.85, LogBetween(4, 14), Between(14, 32))


class Follicles:
    where = Patches(LogBetween(150, 650), Between(0.2, 1.8), 1.3)
    dip_um = Between(25, 130)
    contrast_lost = Between(0.3, 1.1)
    dermis_dimming_db = Between(0, 5)
    shadow_db = Between(0, 4)


class Lesion:
    """Thickened epidermis under scale."""

    where = Patches(LogBetween(500, 2200), Between(-0.9, 0.5), 1.3)
    raised_um = Between(0, 70)
    thickening_um = Between(10, 85)
    log_thickening = Ripple(0.3, 350)
    contrast_lost = Between(0.3, 1)
    band_fall_db = Between(0, 3)
    dermis_dimming_db = Between(0, 6)
    texture_lost = Between(0, 0.5)
    blotches_db = Mottle(Between(0, 2), Between(25, 60), Between(80, 250))
    laminae_db = Between(0, 1.2)
    streak_gain = Between(0, 0.8)
    shadow_db = Between(0, 8)
    shadow_reach_um = Between(100, 250)
    glint_lost_db = Between(0, 8)


class Scale:
    lumps = Patches(LogBetween(50, 250), Between(-0.6, 0.6), 1.5)
    lump_um = Between(15, 70)
    flakes = Patches(LogBetween(30, 90), Between(1.3, 2.6), 0.7)
    flake_um = Between(8, 40)
    crust_um = Between(0, 70)
    log_crust = Ripple(0.5, 400)
    standing_proud = Between(0.5, 1)
    level_db = Between(-1, 5)
    level_ripple_db = Ripple(2, 250)
    laminae_db = Between(1, 5)
    # The granular layer under thick scale is a bright band that is easily taken for the papillary dermis.
    granular_db = Between(0, 5)
    granular_ripple_db = Ripple(2, 200)
    granular_um = Between(12, 35)
    shadow_db_per_um = Between(0.02, 0.12)


class Epidermis:
    top_db = Mostly(0.8, Between(2, 11), Between(0, 3))
    top_um = LogBetween(10, 60)
    top_ripple = Ripple(0.25, 150)
    basal_dimming_db = Between(0, 1.8)
    basal_width = Between(0.12, 0.4)  # of the epidermis
    mottle_db = Mottle(Between(0.2, 0.9), Between(15, 40), Between(30, 120))
    laminae = Mottle(1, Between(8, 16), Between(50, 160))
    laminae_wander_um = Ripple(8, 120)
    laminae_db = Between(0, 0.6)


class ThinCorneum:
    """Where it is resolved, thin skin's stratum corneum is a dark gap over a bright granular layer."""

    share = 0.4
    # With a faint DEJ under it, it would be the twin of a very thin epidermis.
    least_epidermis_um, least_contrast_db = 85.0, 4.0
    of_epidermis = Between(0.15, 0.42)
    thickest_um = 75.0
    log_thickness = Ripple(Between(0.05, 0.3), 300)
    darkness_db = Between(2, 9)
    granular_db = Between(0, 4)
    granular_um = Between(8, 22)


class Dermis:
    patchiness = (Ripple(Between(0.1, 0.5), Between(250, 700)), Ripple(Between(0.1, 0.35), 90))
    # These two are for an epidermis of 100 µm.
    papillary_um = Mostly(0.85, LogBetween(18, 120), Between(120, 300))
    reticular_um = Between(80, 280)
    log_papillary = Ripple(0.35, 400)
    log_reticular = Ripple(0.2, 600)
    band_share = 0.82
    band_fall = Between(0.2, 1)  # of the step at the DEJ
    band_fall_db = Between(0, 4)
    reticular_db = Mostly(0.55, Between(0, 5))
    reticular_softness_um = Between(20, 80)
    texture = LogBetween(0.5, 1.4)
    # Even skin with a faint DEJ would be the twin of a phantom.
    even_share, even_texture, least_even_contrast_db = 0.35, Between(0.2, 0.5), 4.0
    texture_onset_um = Between(10, 50)
    fibres_db = (
        Mottle(Between(0.5, 1.8), Between(9, 16), Between(50, 130)),
        Mottle(Between(0.4, 1.6), Between(20, 40), Between(100, 320)),
    )
    fibre_wander_um = Mottle(Between(0, 45), 250, Between(200, 500))
    clouds_db = (
        Mottle(Between(0.3, 1.3), 35, 55),
        Mottle(Between(0.4, 1.8), 70, 200),
        Mottle(Between(0.4, 2.0), 150, 450),
    )
    cloud_onset_um = Between(30, 100)
    vessels = Blobs(Between(12, 30), Between(50, 220), Between(1.2, 2.5), 0.7)
    vessel_db = Between(2, 12)
    vessel_onset_um = Between(10, 50)
    lumen_share = 0.3
    lumens = Blobs(Between(50, 110), Between(90, 400), Between(1.6, 2.4), 0.4)
    lumen_db = Between(5, 16)


class DermisLayers:
    """A narrow bright line at the DEJ, a quiet zone with a plexus of dark vessels at its foot, and coarse fibres."""

    line_db, line_um = Between(0, 1), LogBetween(12, 35)  # the first is a share of the step at the DEJ
    depth_um = LogBetween(70, 280)
    log_depth = (Ripple(Between(0.1, 0.35), Between(400, 1200)), Ripple(Between(0.03, 0.2), 150))
    softness_um = Between(10, 60)
    quiet_texture = Between(0.3, 0.9)
    grain_db = Mottle(Between(0.3, 1.4), Between(8, 16), Between(25, 70))
    rise_db = Between(0, 5)
    rise_ripple = Ripple(Between(0.2, 0.8), Between(200, 700))
    plexus_db, plexus_um = Mostly(0.6, Between(1, 6)), Between(8, 30)
    plexus = Patches(LogBetween(120, 700), Between(-0.8, 0.6), 1.0)


class Shadows:
    strength = Mostly(0.8, 1, Between(0.15, 0.6))
    streaks_db = (Ripple(Between(0.2, 1.0), 12), Ripple(Between(0.3, 1.3), 35), Ripple(Between(0.3, 1.5), 120))
    streak_onset_um = Between(30, 160)
    cast = Patches(Between(40, 120), Between(1.2, 2.4), 0.6)
    cast_db = Between(2, 10)
    deep_db = (Ripple(Between(0, 1.3), 25), Ripple(Between(0, 2), 300))
    deep_onset_um = Between(120, 350)
    ridge_db = Rarely(0.7, Between(-1, 3), Between(3, 6))


class ThickSkin:
    ridge_period_um = Between(340, 600)
    ridge_angle = Between(0, 1.45)  # radians between the frame and the line across the ridges
    ridge_bend = Ripple(0.8, 900)
    ridge_height_um = LogBetween(5, 50)
    ridge_root_um = Between(-10, 45)
    log_corneum = Ripple(Between(0.02, 0.14), 1200)
    lower_edge_um = (Ripple(Between(2, 14), 130), Ripple(Between(0, 25), 300))
    edge_softness_um = Between(6, 36)
    attenuation = 0.3  # of the living epidermis's
    darkness_db = Rarely(0.8, Between(5.5, 16), Between(3.5, 6))
    # Of a stratum corneum thinner than the first figure, which would otherwise be thin skin's twin.
    shallow_um, shallow_darkness_db = 260.0, Between(8, 17)
    ridge_db = Between(0, 2.5)
    mottle_db = Mottle(Between(0.3, 1.6), 50, 120)
    ducts = Patches(Between(35, 70), Between(0.6, 2.2), 0.6)
    duct_db = Between(3, 14)
    duct_coils = Mottle(0.6, 25, 40)
    # The dry, flaking top of the stratum corneum is bright, and can have a second reflecting face.
    dry_db = Mostly(0.7, Between(3, 16))
    dry_um = LogBetween(25, 130)
    log_dry = Ripple(Between(0.1, 0.6), Between(120, 400))
    dry_flakes_db = Mottle(Between(0, 4), Between(15, 40), Between(80, 300))
    # Rete ridges make the living tissue lumpy.
    lumps_db = Mottle(Between(0.5, 3.5), Between(70, 200), Between(120, 300))
    ridge_lumps_db = Between(0, 4.5)
    # Under a thick stratum corneum, the granular layer is not the brightest part.
    top_db = Between(-2, 4)


class Tumours:
    width = 0.4  # of the frame, in the middle
    scc_thickening_um = Between(120, 260)
    log_scc_thickening = Ripple(0.35, 160)
    blotches_db = Mottle(Between(3, 4.5), Between(30, 60), Between(40, 90))
    pearls = Blobs(45, 50, Between(1.2, 1.7), 0.3)
    pearl_db = Between(4, 9)
    nest_um = Between(70, 110)
    nest_cover = Between(0.4, 0.8)
    nest_db = Between(6, 10)
    nest_rim_db = Between(2, 6)
    stroma_db = Between(1, 3)


class Phantom:
    """Cast layers: even within, with sharp and parallel faces."""

    roughness = Mostly(0.65, Between(0, 0.12), 1)
    layer_share = 0.65
    layer_um = LogBetween(70, 700)
    layer_wedge = Between(-0.01, 0.01)
    step_db = Rarely(0.85, Mostly(0.6, Between(-5, -1), Between(-10, -5)), Between(2, 10))
    face_db = Rarely(0.8, 0, Between(2, 12))
    settling_db = Between(0, 1)  # scatterers sink while a layer cures
    shadow_share = 0.25
    grain_db = Mottle(Between(0, 0.6), 40, 60)
    streaks_db = Ripple(Between(0, 0.4), 60)


class Retina:
    """The tissue that other OCT scanners are most often pointed at."""

    thickness_um = Between(220, 460)
    log_thickness = Ripple(Between(0.02, 0.12), 1500)
    roughness = Between(0, 0.25)
    waves_um = Ripple(Between(0, 90), Between(1500, 3000))
    fovea_share = 0.35
    fovea_um = Between(350, 800)
    nerve_fibres = Between(0.02, 0.3)  # of the thickness
    log_nerve_fibres = Ripple(Between(0.1, 0.7), 1200)
    nerve_fibre_db = Between(4, 13)
    # Under the nerve fibres: where each layer ends, as a share of the rest, and its level.
    layers = (
        (Between(0.1, 0.16), Between(-4, -1)),
        (Between(0.24, 0.3), Between(-1, 3)),
        (Between(0.37, 0.43), Between(-9, -3)),
        (Between(0.48, 0.54), Between(-2, 2)),
        (Between(0.74, 0.79), Between(-12, -5)),
        (Between(0.82, 0.85), Between(2, 11)),
        (Between(0.87, 0.9), Between(-4, 5)),
        (1.0, Between(5, 13)),
    )
    choroid_db = Between(-8, 2)
    choroid_per_mm = Between(2, 12)
    choroid_mottle_db = Mottle(Between(0.5, 3.5), 40, 90)
    vessels = Patches(Between(40, 130), Between(1.0, 2.2), 0.4)
    vessel_shadow_db = Between(4, 14)


class Light:
    ripple_db = Ripple(Between(0, 1.8), 1000)
    vignette_db = Mostly(0.75, 0, Between(4, 28))
    vignette_shift = Between(-0.2, 0.2)
    vignette_power = Between(2, 6)
    blocked_db = Mostly(0.85, 0, Between(15, 45))
    blocked = Patches(LogBetween(70, 700), Between(0.8, 1.7), 0.25)
    # The confocal gate is mild for multi-beam scanners, and strong for a short-focus lens.
    multi_beam_share = 0.7
    gate_ripple_db = Between(0, 1)
    focus_below_surface_um = Between(-100, 450)
    rayleigh_um = LogBetween(90, 900)
    slope_loss_db = Rarely(0.6, 0, Between(2, 12))  # at 45°


class Entrance:
    """The surface's reflection. Gel or glass weakens it, and a slope throws it aside."""

    dry_db = Mostly(0.93, Between(5, 26), Between(-8, 7))
    wet_db = Between(-8, 7)
    retina_db = Between(-8, 6)
    polish_db = Between(0, 12)  # added on a phantom
    width = LogBetween(0.7, 2.2)  # of the point-spread function
    inward = Between(0, 0.5)  # of its width
    # A glint needs a sharp focus more than scattered light does. The loss is whole where the beam is this blurred.
    defocus_loss_db, defocused_um = Between(0, 16), 35.0
    slope_loss_db = Between(2, 12)
    lost_at_slope = Between(0.15, 0.6)
    glints_db = (Ripple(Between(0.5, 3), 25), Ripple(Between(0.5, 3), 300))
    skirt_db = Between(8, 30)
    skirt_above = LogBetween(0.6, 3.0)  # of its width
    skirt_below = Between(0.6, 2.2)
    ghost_share = 0.45
    ghost_db = Between(26, 42)
    ghost_above_um = Between(60, 450)
    streak_share = 0.6
    streaks_db = Ripple(Between(3, 7), 6)
    streak_db = Between(36, 52)


class Hairs:
    share = 0.55
    crossing_um, lying_um = Between(50, 110), LogBetween(80, 900)
    rarity = Between(1.2, 2.2)
    height_um = LogBetween(40, 400)
    log_height = Ripple(0.6, 700)
    face_um = Between(3, 9)
    core_db = Between(5, 20)
    core_um = Between(10, 25)
    level_db = Between(-10, 14)
    shadow_db = Between(2, 13)


class Rim:
    """A wedge at each side that presses on the skin."""

    off_centre = Between(-0.03, 0.03)
    opening = Mostly(0.6, Between(0.33, 0.44), Between(0.19, 0.33))  # half of it, as a share of the frame
    gap_um = Between(0, 60)
    top_slope = Between(0.2, 1.6)
    top_ripple_um = Ripple(Between(0, 12), 30)
    top_softness_um = Between(5, 25)
    top_face = Mostly(0.5, 0, LogBetween(0.5, 12))
    bottom_slope = Between(0.2, 1.0)
    bottom_face = LogBetween(1, 25)
    face_um = Between(10, 55)
    level_db = Between(-12, 3)
    shadow_db = Between(7, 30)
    shadow_shift_um = Between(-60, 60)


class Window:
    gel_depth_um = Between(100, 450)
    gel_ripple_um = Ripple(Between(0, 40), 2000)
    # Where the gap is negative the skin is pressed flat. With its own relief, it then touches only in part.
    glass_gap_um = Mostly(0.7, Between(-30, 60), Between(60, 350))
    glass_wedge = Mostly(0.6, 0, Between(-0.08, 0.08))
    # A short-focus lens bends the picture of a flat window.
    glass_bend_um = Ripple(Between(0, 22), Between(400, 2000))
    face_db = Between(-2, 26)
    face_ripple_db = Ripple(Between(0, 6), 700)
    face_um = Between(1.5, 7)
    halo_db = Between(15, 40)
    upper_face_share = 0.55
    glass_um = Between(120, 900)
    upper_face = LogBetween(0.1, 10)
    fringe_share = 0.25
    fringe_um = Between(8, 30)
    fringe = LogBetween(0.02, 1)
    cloud_db = Between(15, 45)
    specks = Blobs(10, 20, Between(2, 3.5), 0.3)
    speck_level = Between(0, 1)


class Instrument:
    """Reflections inside the scanner: rows that are brighter all the way across, and blurred bands."""

    fine_pattern_db = Between(1, 5)
    fine_pattern_um = Between(5, 14)
    broad_pattern_db = Between(1, 5)
    pattern_db = Between(-7, 0)
    line_share = 0.5
    line_um = Between(3, 12)
    top_band_share = 0.3
    top_band_um = Between(10, 70)
    top_band_db = Between(0, 22)  # relative to the tissue
    ghost_share = 0.65
    ghost_below_um = Between(500, 1900)
    ghost_bend_um = Ripple(20, 3000)
    ghost_db = Between(-16, 0)
    ghost_ripple_db = Ripple(4, 1500)
    ghost_um = Between(10, 40)


class Display:
    """From a pure logarithm to a power law, with a toe that softens the noise."""

    toe = LogBetween(0.02, 4)
    power = Rarely(0.85, Between(0.005, 0.11), Between(0.11, 0.27))
    black_db = Between(-9, 0)
    # 8-bit exports often clip the noise to black: up to this share of the way from it to the tissue.
    clipped_share, clipped_up_to = 0.35, 0.45
    white_db = Rarely(0.88, Between(14, 36), Between(6, 14))  # over the tissue


class Margins:
    """What stitching, registration or padding leaves empty."""

    top = Mostly(0.6, Between(0, 0.85))  # of the air
    top_slope = Mostly(0.7, 0, Between(-0.1, 0.1))
    top_bend_um = Mostly(0.7, 0, Between(-80, 80))
    bottom_below_um = Between(500, 2400)
    side = Between(0.3, 0.7)
    side_shift = Between(-0.1, 0.1)
