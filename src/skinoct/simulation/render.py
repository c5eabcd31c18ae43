"""Put anatomy, optics and detector together, frame by frame."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skinoct.errors import InputError
from skinoct.layers import Depths, Layers
from skinoct.scan import Scan
from skinoct.simulation.anatomy import draw_anatomy
from skinoct.simulation.detector import speckled, stored
from skinoct.simulation.fields import CrossSection
from skinoct.simulation.ranges import Margins
from skinoct.simulation.reflections import draw_echo
from skinoct.simulation.settings import Scanner, Skin
from skinoct.values import Pixels

# A boundary counts as visible where the skin just below it is at least this many times the noise floor.
VISIBLE_SIGNAL = 2.0
VISIBLE_REACH_UM = (0.0, 5.0, 15.0, 30.0)
# A buried boundary is lost in the entrance peak within this many standard deviations of the point-spread function.
RESOLVED_SIGMAS = 5.0


@dataclass(frozen=True)
class Simulation:
    """A scan and its truth.

    `layers` holds the physical boundaries, NaN where one does not exist or cannot be seen. `geometry` holds the same
    depths as (3, frames, width), whether seen or not. `skin` holds the attenuation coefficients.
    """

    scan: Scan
    layers: Layers
    geometry: Depths
    skin: Skin
    scanner: Scanner


def simulate(
    seed: int = 0,
    skin: Skin | None = None,
    scanner: Scanner | None = None,
    on_frame: Callable[[], object] = lambda: None,
) -> Simulation:
    """Simulate a B-scan or a volume. The same arguments always give the same pixels.

    Parameters
    ----------
    seed : int
        Draws whatever `skin` and `scanner` leave open.
    skin : Skin, optional
        The sample. The default is healthy thin skin.
    scanner : Scanner, optional
        The instrument. The default resembles a VivoSight.
    on_frame : callable
        Called as each frame is finished.

    Returns
    -------
    Simulation
        With the `scan`, and its true `layers`.

    Examples
    --------
    >>> sample = simulate(1, Skin(kind="thick"), Scanner(shape=(2, 300, 200)))
    >>> sample.scan.pixels.shape, sample.layers.stratum_corneum.shape
    ((2, 300, 200), (2, 200))
    """
    if seed < 0:
        raise InputError(f"the seed is {seed}; use 0 or more")
    skin, scanner = skin or Skin(), scanner or Scanner()
    if not (isinstance(skin, Skin) and isinstance(scanner, Scanner)):
        raise InputError('give a Skin and then a Scanner, as in simulate(1, Skin(kind="thick"), Scanner())')
    pixels = np.empty(scanner.shape, f"uint{scanner.bits}" if scanner.intensity == "display" else np.float32)
    geometry = np.empty((3, len(pixels), pixels.shape[2]))
    visible = np.empty(geometry.shape, bool)
    for frame in range(len(pixels)):
        pixels[frame], geometry[:, frame], visible[:, frame] = _render(seed, skin, scanner, frame)
        on_frame()
    surface, corneum, dej = np.where(visible, geometry, np.nan)
    scan = Scan(pixels, scanner.spacing_um, intensity=scanner.intensity, spacing_source="simulator")
    return Simulation(
        scan, Layers(surface, dej, stratum_corneum=corneum, landmarks="physical"), geometry, skin, scanner
    )


def _render(seed: int, skin: Skin, scanner: Scanner, frame: int) -> tuple[Pixels, Depths, NDArray[np.bool_]]:
    rng = np.random.default_rng((seed, frame, 1))
    lift_um, shift_um = (float(um) for um in scanner.motion_um * rng.standard_normal(2))
    s = CrossSection(seed, scanner, frame, shift_um)
    anatomy = draw_anatomy(s, skin, scanner, lift_um)
    echo = draw_echo(s, skin, scanner, anatomy)
    pixels = stored(s, speckled(echo.total, scanner, rng), scanner)
    blank = _blank_margins(s, scanner) if scanner.no_data else np.zeros(pixels.shape, bool)
    pixels[blank] = np.nan if scanner.intensity == "db" else 0

    depths = np.array([anatomy.surface, anatomy.stratum_corneum, anatomy.dej]) / s.dz
    rows = np.clip(depths + np.reshape(VISIBLE_REACH_UM, (-1, 1, 1)) / s.dz, 0, s.rows - 1).astype(int)
    signal = (echo.skin * ~blank)[rows, np.arange(s.columns)].max(axis=0)
    visible = (signal > VISIBLE_SIGNAL) & (depths > 1) & (depths < s.rows - 1) & ~echo.hidden
    visible[1:] &= (depths[1:] - depths[0]) * s.dz > RESOLVED_SIGMAS * scanner.point_spread_um[0]
    exists = np.array([True, skin.kind == "thick", skin.kind in ("thin", "thick") and skin.contrast_db > 0])
    return pixels, depths, visible & visible[0] & exists[:, None]


def _blank_margins(s: CrossSection, scanner: Scanner) -> NDArray[np.bool_]:
    top = s.draw(Margins.top) * scanner.surface_um + s.draw(Margins.top_slope) * s.x
    top += s.draw(Margins.top_bend_um) * (2 * s.x / s.width_um) ** 2
    bottom = scanner.surface_um + s.draw(Margins.bottom_below_um)
    outside = np.abs(s.x / s.width_um + s.draw(Margins.side_shift)) > s.draw(Margins.side)
    return np.asarray((s.z < top) | (s.z > bottom) | outside)
