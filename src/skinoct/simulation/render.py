"""Put anatomy, optics and detector together, frame by frame."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from skinoct.errors import InputError
from skinoct.layers import Depths, Layers
from skinoct.scan import Scan
from skinoct.simulation.anatomy import Anatomy, draw_anatomy
from skinoct.simulation.detector import speckled, stored
from skinoct.simulation.fields import CrossSection
from skinoct.simulation.flow import BLOOD_BACKSCATTER, measured_flow, moved_frames
from skinoct.simulation.ranges import Margins
from skinoct.simulation.reflections import draw_echo
from skinoct.simulation.settings import Scanner, Skin
from skinoct.simulation.vessels import Vessel, VesselTruth, grown, lumens
from skinoct.values import Pixels

# A boundary counts as visible where the skin just below it is at least this many times the noise floor.
VISIBLE_SIGNAL = 2.0
VISIBLE_REACH_UM = (0.0, 5.0, 15.0, 30.0)
# A buried boundary is lost in the entrance peak within this many standard deviations of the point-spread function.
RESOLVED_SIGMAS = 5.0
# The DEJ shows where it is marked by this much. The eye follows it across a shorter lapse than about this distance.
SHOWING_DB, LAPSE_UM = 0.7, 80.0


@dataclass(frozen=True)
class Simulation:
    """A scan and its truth.

    `layers` holds the physical boundaries, NaN where one does not exist or cannot be seen. `geometry` holds the same
    depths as (3, frames, width), whether seen or not. `skin` holds the attenuation coefficients. `vessels` is
    None unless the skin has them. `lit` is `layers` with the DEJ wherever light reaches it, even if nothing marks it.
    """

    scan: Scan
    layers: Layers
    geometry: Depths
    skin: Skin
    scanner: Scanner
    vessels: VesselTruth | None
    lit: Layers


@dataclass(frozen=True)
class _Frame:
    pixels: Pixels
    depths: Depths
    lit: NDArray[np.bool_]
    marked: NDArray[np.bool_]
    flow: Pixels | None
    lumens: NDArray[np.bool_] | None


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
        With the `scan`, its true `layers`, and any `vessels`.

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
    lit, marked = np.empty(geometry.shape, bool), np.empty(geometry.shape[1:], bool)
    network, moved = grown(seed, skin.vessels, scanner) if skin.vessels else [], moved_frames(seed, scanner)
    flow, inside = (np.empty(scanner.shape, kind) if skin.vessels else None for kind in (np.uint16, bool))
    for frame in range(len(pixels)):
        drawn = _render(seed, skin, scanner, frame, network, frame in moved)
        pixels[frame], geometry[:, frame] = drawn.pixels, drawn.depths
        lit[:, frame], marked[frame] = drawn.lit, drawn.marked
        if flow is not None and inside is not None:
            flow[frame], inside[frame] = drawn.flow, drawn.lumens
        on_frame()
    surface, corneum, dej = np.where(lit, geometry, np.nan)
    scan = Scan(pixels, scanner.spacing_um, intensity=scanner.intensity, flow=flow, spacing_source="simulator")
    layers = Layers(surface, np.where(marked, dej, np.nan), stratum_corneum=corneum, landmarks="physical")
    truth = None if inside is None else VesselTruth.of(network, inside, moved, geometry, scanner)
    return Simulation(scan, layers, geometry, skin, scanner, truth, layers.changed(dej=dej, confidence=None))


def _render(seed: int, skin: Skin, scanner: Scanner, frame: int, network: list[Vessel], moved: bool) -> _Frame:
    rng = np.random.default_rng((seed, frame, 1))
    lift_um, shift_um = (float(um) for um in scanner.motion_um * rng.standard_normal(2))
    s = CrossSection(seed, scanner, frame, shift_um)
    anatomy = _tilted(draw_anatomy(s, skin, scanner, lift_um), s, scanner.tilt_deg)
    echo = draw_echo(s, skin, scanner, anatomy)
    light, flow, inside = echo.total, None, None
    if skin.vessels:
        inside = lumens(network, s, anatomy.dej)
        light = np.where(inside, BLOOD_BACKSCATTER * light, light)
        flow = measured_flow(light, inside, skin.vessels.tail, moved, scanner, np.random.default_rng((seed, frame, 2)))
    pixels = stored(s, speckled(light, scanner, rng), scanner)
    blank = _blank_margins(s, scanner) if scanner.no_data else np.zeros(pixels.shape, bool)
    pixels[blank] = np.nan if scanner.intensity == "db" else 0

    depths = np.array([anatomy.surface, anatomy.stratum_corneum, anatomy.dej]) / s.dz
    rows = np.clip(depths + np.reshape(VISIBLE_REACH_UM, (-1, 1, 1)) / s.dz, 0, s.rows - 1).astype(int)
    signal = (echo.skin * ~blank)[rows, np.arange(s.columns)].max(axis=0)
    visible = (signal > VISIBLE_SIGNAL) & (depths > 1) & (depths < s.rows - 1) & ~echo.hidden
    visible[1:] &= (depths[1:] - depths[0]) * s.dz > RESOLVED_SIGMAS * scanner.point_spread_um[0]
    exists = np.array([True, skin.kind == "thick", skin.kind in ("thin", "thick") and skin.contrast_db > 0])
    marked = s.smoothed((echo.junction_db > SHOWING_DB).astype(np.float32), LAPSE_UM) > 0.5
    return _Frame(pixels, depths, visible & visible[0] & exists[:, None], marked, flow, inside)


def _tilted(anatomy: Anatomy, s: CrossSection, tilt_deg: float) -> Anatomy:
    drop_um = math.tan(math.radians(tilt_deg)) * s.x
    lines = ("surface", "stratum_corneum", "dej", "window")
    return replace(anatomy, **{name: getattr(anatomy, name) + drop_um for name in lines})


def _blank_margins(s: CrossSection, scanner: Scanner) -> NDArray[np.bool_]:
    top = s.draw(Margins.top) * scanner.surface_um + s.draw(Margins.top_slope) * s.x
    top += s.draw(Margins.top_bend_um) * (2 * s.x / s.width_um) ** 2
    bottom = scanner.surface_um + s.draw(Margins.bottom_below_um)
    outside = np.abs(s.x / s.width_um + s.draw(Margins.side_shift)) > s.draw(Margins.side)
    return np.asarray((s.z < top) | (s.z > bottom) | outside)
