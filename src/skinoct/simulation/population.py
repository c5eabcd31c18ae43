"""The range of skins and scanners that the bundled model learns from."""

import math

import numpy as np

from skinoct.simulation.settings import Scanner, Skin


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def random_skin(rng: np.random.Generator) -> Skin:
    """Mostly thin skin of usual thickness, with enough of every other kind that none is a surprise."""
    kind = rng.random()
    epidermis_per_mm, dermis_per_mm = rng.uniform(1, 8), rng.uniform(1.3, 7)
    if kind < 0.07:
        return Skin("phantom", dermis_per_mm=rng.uniform(0.2, 6), plain=rng.random() < 0.2)
    if kind < 0.19:
        return Skin(
            "thick",
            living_epidermis_um=rng.uniform(90, 260),
            stratum_corneum_um=_log_uniform(rng, 170, 650) if rng.random() < 0.93 else rng.uniform(650, 1100),
            epidermis_per_mm=epidermis_per_mm,
            dermis_per_mm=0.7 * dermis_per_mm,
            contrast_db=rng.uniform(2, 6) * (rng.random() < 0.65),
            plain=rng.random() < 0.04,
        )
    thickness_um = _log_uniform(rng, 35, 220) if rng.random() < 0.88 else _log_uniform(rng, 200, 450)
    # A deep junction must show. If it could be both deep and hidden, the model would guess deep whenever in doubt.
    faintest_db = float(np.interp(thickness_um, [130, 250], [1.8, 3.5]))
    return Skin(
        living_epidermis_um=thickness_um,
        epidermis_per_mm=epidermis_per_mm * min(1, math.sqrt(130 / thickness_um)),
        dermis_per_mm=dermis_per_mm,
        contrast_db=_log_uniform(rng, faintest_db, 7) if rng.random() < 0.97 else rng.uniform(7, 12),
        lesion=rng.uniform(0.5, 1) * (rng.random() < 0.55 and thickness_um < 140),
        plain=rng.random() < 0.04,
    )


def random_scanner(rng: np.random.Generator, depth_um: float, width_um: float) -> Scanner:
    """A scanner with a field of view of about the given size."""
    usual = rng.random() < 0.7
    dz = rng.uniform(3.5, 5.5) if usual else _log_uniform(rng, 2.5, 10)
    # Once binned to the model's grid, coarse A-scans with more looks equal fine ones, and are quicker to simulate.
    dx = rng.uniform(8, 12) if rng.random() < 0.85 else _log_uniform(rng, 3.5, 20)
    window, scale = rng.random(), rng.random()
    return Scanner(
        shape=(1, round(depth_um / dz), round(width_um / dx)),
        spacing_um=(dz, dx, 50.0),
        surface_um=rng.uniform(0.1, 0.6) * depth_um if rng.random() < 0.93 else rng.uniform(0, 0.1) * depth_um,
        speckle_um=(rng.uniform(2.5, 4.5) if usual else rng.uniform(1.5, 10), rng.uniform(2, 5 if usual else 9)),
        looks=int(rng.choice([1, 2, 3, 6], p=[0.2, 0.42, 0.35, 0.03])),
        signal_db=rng.uniform(20, 36) if rng.random() < 0.85 else rng.uniform(10, 20),
        intensity="display" if scale < 0.82 else "db" if scale < 0.95 else "linear",
        window="glass" if window < 0.13 else "gel" if window < 0.16 else "none",
        rim=rng.random() < 0.12,
        fixed_lines=rng.random() < 0.2,
        no_data=rng.random() < 0.08,
        careless=True,
    )
