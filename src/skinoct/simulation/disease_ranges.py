"""Every range that diseased skin is drawn from. Units and names are as in `ranges`."""

from skinoct.simulation.draws import Between, Blobs, LogBetween, Mostly, Mottle, Patches, Ripple


class DiseasedPopulation:
    """The samples that the lesion network learns from. Healthy skin is among them, with the edges that mislead."""

    thin_share = 0.8
    disease_counts = ((0, 0.24), (1, 0.5), (2, 0.26))
    kind_shares = (
        ("plaque", 0.39),
        ("ridges", 0.19),
        ("erosion", 0.14),
        ("healing", 0.05),
        ("blister", 0.03),
        ("crust", 0.04),
        ("nodule", 0.05),
        ("fibrosis", 0.07),
        ("atrophy", 0.04),
    )
    everywhere_shares = (("ridges", 0.6), ("fibrosis", 0.3), ("plaque", 0.15), ("erosion", 0.04), ("nodule", 0.08))
    across = Between(0.05, 0.95)
    epidermis_um = Mostly(0.88, LogBetween(32, 170), Mostly(0.6, Between(10, 32), LogBetween(150, 400)))
    contrast_db = Mostly(0.7, LogBetween(1.2, 5), Between(3, 8))
    no_junction_share = 0.08
    scc_share, bcc_share = 0.05, 0.02
    scaly = Mostly(0.35, Between(0.4, 1))
    dermis_texture = Mostly(0.6, Between(1.2, 2.2), 1)
    layered_share = 0.45
    epidermis_per_mm = LogBetween(0.8, 7)
    dermis_per_mm = LogBetween(1, 6)
    clinical_share = 0.4  # on top of the usual share of such scanners


class Outline:
    width_um = LogBetween(350, 4000)
    shoulder_um = Mostly(0.9, LogBetween(70, 900), Between(10, 70))
    deepest_inside_um = 1e5


class Plaque:
    added_um = LogBetween(45, 600)
    log_added = Ripple(Mostly(0.7, Between(0, 0.2)), LogBetween(200, 1000))
    raised = Mostly(0.75, Between(0, 0.9))
    warts_um = Ripple(Mostly(0.3, Between(3, 20)), Between(80, 300))
    scale = Mostly(0.25, Between(0.1, 0.5))
    scale_shadow = 0.25  # of what the same thickness of loose flakes casts
    log_scale = Ripple(0.3, 400)
    pegs = Mostly(0.25, Between(0.1, 0.7))
    # The running total of the shares of a step and of a dark band. The rest show only as a change of texture.
    junction_shares = (0.52, 0.82)


class Ridges:
    period_um = LogBetween(220, 1300)
    length_um = LogBetween(50, 380)
    irregularity = Between(0, 1.2)
    clubbed_share, squareness = 0.35, Between(1, 2.2)
    narrowness = LogBetween(0.55, 1.8)
    log_height = Between(0, 0.25)
    plate = Mostly(0.5, Between(-0.3, 1))  # what the epidermis over the papillae gains, as a share of it
    raised, raised_over_um = Mostly(0.4, Between(0, 0.6)), LogBetween(30, 500)


class Inside:
    """Thickened epidermis."""

    # The running total of the shares that are smooth and mottled. The rest are laminated.
    shares = (0.45, 0.78)
    full_at_um = 40.0
    attenuation = Mostly(0.55, Between(0.3, 1.2), Between(0, 0.3))  # of healthy epidermis's
    healthy_kept = Mostly(0.3, Between(0.3, 1))
    level_db = Between(-2, 2)
    fall_db, fall_power = Mostly(0.6, Between(0, 5)), LogBetween(0.7, 3)
    top_db, top_um = Between(0, 9), LogBetween(8, 50)
    columns_db = (Ripple(Between(0, 1.2), Between(15, 40)), Ripple(Between(0, 1.2), Between(60, 250)))
    mottles_db = (
        Mottle(Between(0.4, 2.2), Between(15, 45), Between(35, 130)),
        Mottle(Between(0, 1.6), Between(50, 140), Between(80, 350)),
    )
    spots, spot_db = Blobs(Between(20, 60), Between(30, 100), Between(1.3, 2.4), 0.4), Between(-8, 8)
    laminae_db = (
        Mottle(Between(0.6, 2.5), Between(7, 20), Between(80, 400)),
        Mottle(Between(0, 1.3), Between(20, 60), Between(60, 300)),
    )
    laminae_wander_um = Ripple(Between(2, 15), Between(100, 400))
    # A second reflecting face, where a thick horny layer has lifted.
    split_share, split_at, split_db, split_um = 0.15, Between(0.1, 0.55), Between(4, 14), Between(4, 10)
    splits = Patches(Between(300, 1500), Between(-1, 0.5), 0.6)
    split_wander_um = Ripple(Between(3, 15), 150)


class Step:
    added_db = Mostly(0.4, Between(0, 3))


class DarkBand:
    """A basal layer that is dark, or a swollen papillary dermis."""

    darkness_db = Between(2, 9)
    log_darkness = Ripple(Between(0, 0.35), 400)
    width_um = LogBetween(9, 45)
    log_width = Ripple(Between(0, 0.25), 500)
    below = Between(0, 1.1)  # of its width
    step_lost = Mostly(0.65, Between(0.6, 1.6))
    beside = Mostly(0.35, Between(0.4, 1))


class TextureChange:
    step_lost = Between(0.7, 1)
    texture_added = Between(0.3, 0.9)


class Blister:
    height_um = LogBetween(80, 700)
    shoulder_um = Between(150, 700)
    least_um = 30.0
    raised = Between(0.5, 1)
    darkness_db = Between(9, 28)
    debris = Between(0, 0.8)
    specks = Blobs(Between(15, 50), Between(30, 200), Between(0.8, 2), 0.6)


class Wound:
    edge_um = LogBetween(40, 450)
    sunken = Mostly(0.75, 1, Between(0, 1))  # of the epidermis that was lost
    ulcer_um = Mostly(0.85, Between(0, 55), Between(55, 200))
    bed_um = Ripple(Mostly(0.4, Between(1, 8)), Between(60, 250))
    bed_db = Between(-6, 1)
    film_db, film_um = Between(0, 10), LogBetween(5, 30)
    tongue_um = Between(150, 700)
    rim_um, rim_width_um, rim_raised = Between(30, 220), Between(120, 400), Between(0.2, 1)


class Crust:
    thickness_um = LogBetween(90, 450)
    log_thickness = (Ripple(Between(0.05, 0.3), 400), Ripple(Between(0.03, 0.15), 90))
    raised = Between(0.5, 1)
    shadow_db = Between(4, 18)
    log_shadow = Ripple(0.3, 150)


class Nodule:
    """A tumour that goes deeper than the light does."""

    depth_um = Between(950, 1600)
    shoulder_um = LogBetween(100, 900)
    raised_um, dome_um = Between(0, 300), 250.0
    attenuation = Between(0.45, 1.3)  # of healthy epidermis's
    floor_fades_um = 400.0


class Fibrosis:
    texture_lost = Between(0.55, 0.95)


class Atrophy:
    left_um = Between(4, 22)
