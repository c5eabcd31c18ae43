"""What a caller can choose about simulated skin and the scanner that sees it. The seed draws everything else."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from skinoct.calibration import Calibration, check_choice
from skinoct.errors import InputError

SampleKind = Literal["thin", "thick", "phantom", "retina", "empty"]
Tumour = Literal["none", "bcc", "scc"]
Window = Literal["none", "glass", "gel"]
DiseaseKind = Literal["plaque", "ridges", "blister", "crust", "erosion", "healing", "nodule", "fibrosis", "atrophy"]
InsideKind = Literal["smooth", "mottled", "laminated"]
JunctionKind = Literal["step", "band", "texture"]
INSIDES, JUNCTIONS = get_args(InsideKind), get_args(JunctionKind)

# The frame being rendered takes about 100 bytes a pixel, and the finished volume up to 4.
MAX_FRAME_PIXELS = 2**24
MAX_VOLUME_PIXELS = 2**30


@dataclass(frozen=True)
class Vessels:
    """Blood vessels in simulated skin. With them, even at a density of 0, the scan has flow.

    Parameters
    ----------
    density : float
        They are grown until they cover this share of the skin, seen from above.
    diameter_um, under_dej_um : (float, float)
        The ranges of their diameters, and of the depths of their centre lines under the DEJ.
    tail : float
        The false flow just under a vessel, as a share of the vessel's own.

    Examples
    --------
    >>> skin = skinoct.Skin(vessels=Vessels(density=0.3))
    >>> sample = skinoct.simulate(1, skin, skinoct.Scanner(shape=(4, 250, 300)))
    >>> sample.scan.flow.shape, sample.vessels.density > 0.25
    ((4, 250, 300), True)
    """

    density: float = 0.2
    diameter_um: tuple[float, float] = (30.0, 130.0)
    under_dej_um: tuple[float, float] = (110.0, 300.0)
    tail: float = 0.3

    def __post_init__(self) -> None:
        if not (0 <= self.density <= 0.8 and 0 <= self.tail <= 1):
            raise InputError("simulated vessels must have a density of 0 to 0.8, and a tail of 0 to 1")
        if not (10 <= self.diameter_um[0] <= self.diameter_um[1] <= 500):
            raise InputError("simulated vessels must be 10 to 500 µm wide; give the smallest and then the largest")
        if not (0 <= self.under_dej_um[0] <= self.under_dej_um[1] <= 2000):
            raise InputError("simulated vessels must lie 0 to 2000 µm under the DEJ; give the shallowest first")


@dataclass(frozen=True)
class Disease:
    """One lesion in simulated thin skin, which is round when seen from above. The seed draws whatever is None.

    Parameters
    ----------
    kind : {"plaque", "ridges", "blister", "crust", "erosion", "healing", "nodule", "fibrosis", "atrophy"}
        A thickened epidermis; long rete ridges; fluid under the epidermis; a scab in its place; bare dermis; bare
        dermis with a thick, tapering edge; a tumour with no floor; a dermis that cannot be told from the epidermis;
        or an epidermis too thin to resolve.
    width_um : float, optional
        Its diameter. With `math.inf` it fills the scan.
    size_um : float, optional
        What a plaque, a ridge, a nodule or a healing edge adds to the epidermis; the height of a blister or a crust;
        how far an erosion goes into the dermis; or the epidermis that atrophy leaves.
    inside : {"smooth", "mottled", "laminated"}, optional
        The look of a plaque, of ridges or of a nodule.
    junction : {"step", "band", "texture"}, optional
        What marks the DEJ under those: a brighter dermis, a dark band, or only a change of texture.
    period_um : float, optional
        The distance between ridges.
    across : float
        Where its middle is, as a share of the scan's width.

    Examples
    --------
    >>> wound = skinoct.simulate(1, skinoct.Skin(diseases=(Disease("erosion", width_um=2000),)))
    >>> bool(np.isnan(wound.layers.dej[0, 600:750]).all())
    True
    """

    kind: DiseaseKind
    width_um: float | None = None
    size_um: float | None = None
    inside: InsideKind | None = None
    junction: JunctionKind | None = None
    period_um: float | None = None
    across: float = 0.5

    def __post_init__(self) -> None:
        check_choice("the disease", self.kind, get_args(DiseaseKind))
        for name, given, choices in (("inside", self.inside, INSIDES), ("junction", self.junction, JUNCTIONS)):
            if given is not None:
                check_choice(f"a disease's {name}", given, choices)
        if not (self.width_um is None or self.width_um > 0) or not 0 <= self.across <= 1:
            raise InputError("a simulated disease must be over 0 µm wide, with its middle 0 to 1 of the way across")
        if not (self.size_um is None or 0 <= self.size_um <= 2000):
            raise InputError("the size of a simulated disease must be 0 to 2000 µm")
        if not (self.period_um is None or 50 <= self.period_um <= 5000):
            raise InputError("simulated ridges must be 50 to 5000 µm apart")


@dataclass(frozen=True)
class Skin:
    """One sample. Lengths are along the beam, as the scanner states them.

    Parameters
    ----------
    kind : {"thin", "thick", "phantom", "retina", "empty"}
        `thin` skin; `thick` skin (palm, sole, finger) with a stratum corneum; or what is not skin: a `phantom` of
        one or more even layers, a `retina`, or an `empty` frame with nothing but the scanner's window and lines.
    living_epidermis_um, stratum_corneum_um : float
        Typical thicknesses. The second applies to thick skin only; the whole epidermis is their sum.
    epidermis_per_mm, dermis_per_mm : float
        Attenuation coefficients µ: intensity falls as exp(-2µz).
    contrast_db : float
        How much more the papillary dermis scatters back than the epidermis above it. At 0 no DEJ can be seen.
    lesion : float
        From 0 (even, healthy skin) to 1 (patches of thickened epidermis under scale).
    plain : bool
        Leave out everything but the layers: no texture, vessels, follicles, hairs or shadows.
    tumour : {"none", "bcc", "scc"}
        Across the middle of thin skin: `bcc`-like dark nests, or `scc`-like disordered epidermis. Both are cartoons.
    vessels : Vessels, optional
        Blood vessels that carry flow, in thin or thick skin.
    diseases : tuple of Disease
        Lesions in thin skin. The skin round them is the same as without them.
    dermis_texture : float
        How strongly fibres and vessels mark the dermis, where 1 is usual.
    dermis_layers : bool
        Set a quiet upper dermis off from a coarse, bright lower one, whose edge can pass for a DEJ.

    Examples
    --------
    >>> palm = skinoct.simulate(1, skinoct.Skin("thick", stratum_corneum_um=400))
    >>> bool(np.isfinite(palm.layers.stratum_corneum).any())
    True
    """

    kind: SampleKind = "thin"
    living_epidermis_um: float = 100.0
    stratum_corneum_um: float = 350.0
    epidermis_per_mm: float = 3.0
    dermis_per_mm: float = 3.5
    contrast_db: float = 4.5
    lesion: float = 0.0
    plain: bool = False
    tumour: Tumour = "none"
    vessels: Vessels | None = None
    diseases: tuple[Disease, ...] = ()
    dermis_texture: float = 1.0
    dermis_layers: bool = False

    def __post_init__(self) -> None:
        if self.kind not in get_args(SampleKind):
            raise InputError(f"the kind of sample is {self.kind!r}; use {', '.join(get_args(SampleKind))}")
        if self.tumour != "none" and (self.tumour not in ("bcc", "scc") or self.kind != "thin" or self.plain):
            raise InputError("a simulated tumour is bcc or scc, in thin skin that is not plain")
        if not isinstance(self.diseases, tuple | list) or not all(isinstance(one, Disease) for one in self.diseases):
            raise InputError('give the diseases in a tuple, as in Skin(diseases=(Disease("plaque"),))')
        if self.diseases and (self.kind != "thin" or self.plain):
            raise InputError("a simulated disease needs thin skin that is not plain")
        if not 0 <= self.dermis_texture <= 5:
            raise InputError("the simulated dermis's texture must be 0 to 5")
        if self.vessels and self.kind not in ("thin", "thick"):
            raise InputError("simulated vessels need thin or thick skin")
        if not (10 <= self.living_epidermis_um <= 2000 and 10 <= self.stratum_corneum_um <= 2000):
            raise InputError("a simulated layer must be 10 to 2000 µm thick")
        if not (0 <= self.epidermis_per_mm <= 50 and 0 <= self.dermis_per_mm <= 50):
            raise InputError("simulated attenuation must be 0 to 50 /mm")


@dataclass(frozen=True)
class Scanner:
    """One instrument. The defaults resemble a VivoSight.

    Parameters
    ----------
    shape, spacing_um : tuple
        (frames, depth, width), and (depth, lateral, frame) steps.
    surface_um : float
        Depth of the skin below the top of the frame, about.
    speckle_um : (float, float)
        Standard deviation of the amplitude point-spread function, in depth and across.
    looks : int
        Independent speckle patterns averaged in each frame.
    signal_db : float
        The epidermis's level above the noise floor.
    intensity : {"display", "db", "linear"}
        `display` gives whole-numbered grey; `db` and `linear` give float32 relative to the noise floor.
    window : {"none", "glass", "gel"}
        What lies on the skin.
    rim, fixed_lines, no_data : bool
        A probe's rim at the sides; fixed-pattern lines and a ghost; blank margins.
    careless : bool
        Let the seed draw rare, hard cases too: steep skin, a vague or doubled edge, an odd grey scale.
    motion_um : float
        Standard deviation of the skin's movement from frame to frame.
    blur_um : (float, float)
        Standard deviation of the blur that dispersion adds in depth and defocus across. Speckle keeps its size.
    bits : {16, 8}
        Of `display` grey: 16, or 8 with the noise often clipped to black.
    tilt_deg : float
        Added to the tilt that the seed draws.
    moved_share : float
        The share of the frames whose flow is bright all over, because the skin moved while they were repeated.

    Examples
    --------
    >>> skinoct.simulate(1, scanner=skinoct.Scanner(shape=(2, 200, 300), bits=8)).scan
    Scan(2 x 200 x 300 uint8, spacing_um=(4.4, 4.4, 50.0))
    """

    shape: tuple[int, int, int] = (1, 460, 1355)
    spacing_um: tuple[float, float, float] = (4.4, 4.4, 50.0)
    surface_um: float = 450.0
    speckle_um: tuple[float, float] = (3.3, 3.3)
    looks: int = 2
    signal_db: float = 26.0
    intensity: Literal["db", "linear", "display"] = "display"
    window: Window = "none"
    rim: bool = False
    fixed_lines: bool = False
    no_data: bool = False
    careless: bool = False
    motion_um: float = 0.0
    blur_um: tuple[float, float] = (0.0, 0.0)
    bits: Literal[8, 16] = 16
    tilt_deg: float = 0.0
    moved_share: float = 0.0

    def __post_init__(self) -> None:
        Calibration(self.spacing_um, intensity=self.intensity)
        if len(self.shape) != 3:
            raise InputError(f"the shape is {self.shape}; give (frames, depth, width)")
        frames, rows, columns = self.shape
        if frames < 1 or min(rows, columns) < 16:
            raise InputError("a simulated scan needs at least one frame of 16 x 16 pixels")
        if rows * columns > MAX_FRAME_PIXELS or frames * rows * columns > MAX_VOLUME_PIXELS:
            raise InputError(
                f"a simulated scan is limited to {MAX_FRAME_PIXELS:,} pixels a frame and {MAX_VOLUME_PIXELS:,} in all"
            )
        if not all(0.5 <= step <= 50 for step in self.spacing_um[:2]):
            raise InputError("simulated pixels must be 0.5 to 50 µm in depth and across")
        if not (abs(self.tilt_deg) <= 45 and 0 <= self.moved_share <= 1):
            raise InputError("a simulated tilt must be at most 45 degrees, and the share of moved frames 0 to 1")

    @property
    def point_spread_um(self) -> tuple[float, float]:
        """Standard deviation of the intensity's point-spread function, in depth and across."""
        depth_um, across_um = np.hypot(np.divide(self.speckle_um, np.sqrt(2)), self.blur_um).tolist()
        return depth_um, across_um
