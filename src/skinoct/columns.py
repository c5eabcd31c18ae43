"""Each column of the results' tables, declared once.

Tables, the data dictionary, axis labels, tooltips, what a coded export may hold and the rule for which scans count
all come from here. A stored measurement that was made with other columns is made again.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from skinoct.files import digest

SURFACE, CORNEUM, EPIDERMIS = ("surface",), ("surface", "stratum_corneum"), ("surface", "dej")

# The flag of a scan whose options or model have changed since it was measured.
OUT_OF_DATE = "out_of_date"


@dataclass(frozen=True)
class Column:
    """`needs` is the boundaries that it is measured from. `offset` names the column that says how much of it is the
    landmarks' and not the skin's. `digits` is the decimals that it is shown with, and None for text."""

    name: str
    label: str
    meaning: str
    unit: str = ""
    needs: tuple[str, ...] = ()
    digits: int | None = None
    offset: str | None = None

    @property
    def heading(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    @property
    def coverage(self) -> str | None:
        """The column that says how much of the scan had the boundaries that this one needs."""
        return f"{self.needs[-1]}_coverage" if self.needs else None


def _length(name: str, label: str, meaning: str, needs: tuple[str, ...] = (), offset: str = "") -> list[Column]:
    """In µm, which is empty without a spacing, and in rows."""
    return [
        Column(f"{name}_{suffix}", label, meaning, unit, needs, 1, f"{offset}_offset_{suffix}" if offset else None)
        for suffix, unit in (("um", "µm"), ("px", "rows"))
    ]


def _share(name: str, label: str, meaning: str) -> Column:
    return Column(name, label, meaning, digits=2)


def _layer_optics(layer: str, words: str) -> list[Column]:
    fits = {
        "attenuation": f"Attenuation coefficient of the {words}, corrected for the scanner's focus and roll-off",
        "apparent_attenuation": f"Attenuation coefficient of the {words}, not corrected for focus or roll-off",
        "grey_slope": f"Fall of the grey value with depth in the {words}. The scale is unknown, so it is no "
        "attenuation, and can be compared only between scans from one scanner with the same settings",
    }
    brightness = f"{layer.capitalize()} brightness", f"Mean signal of the {words}. It depends on the scanner's gain"
    return [
        *(
            Column(
                f"{layer}_{name}_per_{per}",
                f"{layer} {name}".replace("_", " ").capitalize(),
                meaning,
                unit,
                EPIDERMIS,
                2,
            )
            for name, meaning in fits.items()
            for per, unit in (("mm", "per mm"), ("px", "per row"))
        ),
        Column(f"{layer}_brightness_db", *brightness, "dB", EPIDERMIS, 1),
        Column(f"{layer}_brightness_grey", *brightness, "grey value", EPIDERMIS, 1),
    ]


FLOW = (
    Column("flow_status", "Flow status", "As the status, for the figures of blood flow: ok, flagged or not_measurable"),
    Column("flow_reason", "Flow reason", "Why the flow's status is not ok"),
    Column("flow_flags", "Flow flags", "The reasons for the flow's flag, as codes"),
    Column(
        "vessel_density",
        "Vessel density",
        "Share of the area, seen from above, with a vessel within 500 µm under the DEJ",
        needs=EPIDERMIS,
        digits=3,
    ),
    *(
        Column(name, label, f"Depth under the {words} at which vessels first reach half of their peak", "µm", needs, 0)
        for name, label, words, needs in (
            ("plexus_depth_um", "Plexus depth", "surface", SURFACE),
            ("plexus_under_dej_um", "Plexus depth from the DEJ", "DEJ", EPIDERMIS),
        )
    ),
    *(
        Column(
            f"{slab}_flow",
            f"{slab.capitalize()} flow",
            f"Mean flow {span} µm under the DEJ, less the vessels' tails, in the scanner's own units. It needs no "
            "threshold, and can be compared only between scans that were made and exported alike",
            needs=EPIDERMIS,
            digits=3,
        )
        for slab, span in (("superficial", "0 to 250"), ("deep", "250 to 500"))
    ),
    Column(
        "vessel_length_per_mm",
        "Vessel length density",
        "Length of the resolved vessels, seen from above, over the area",
        "mm per mm²",
        EPIDERMIS,
        2,
    ),
    Column("vessel_diameter_um", "Vessel diameter", "Median width of the resolved vessels", "µm", EPIDERMIS, 0),
    Column("resolved_diameter_um", "Narrowest resolved", "The narrowest vessel that the frames resolve", "µm", (), 0),
    _share("flow_coverage", "Flow coverage", "Share of the columns in which vessels could be looked for"),
    Column("flow_reach_um", "Flow reach", "How much of the 500 µm under the DEJ could show a vessel", "µm", digits=0),
    Column("flow_motion_frames", "Frames with motion", "Number of frames left out of the flow for motion", digits=0),
    _share("flow_clipped", "Clipped flow", "Share of the vessels' flow that a colour export has cut off at its limit"),
    Column("flow_threshold", "Flow threshold", "The flow above which there is a vessel, in its own units", digits=3),
    Column("flow_threshold_source", "Threshold from", "Whether the threshold came from the scan's noise or the user"),
    Column("flow_source", "Flow from", "colour (an export's red), file, variance, repeats or array"),
)
_LEVEL = "Level at a depth", "Mean signal at the chosen depth under the surface. It depends on the scanner's gain"
MEASURED = (
    Column("frame", "Frame", "The B-scan's number in its volume, from 0", digits=0),
    Column(
        "status",
        "Status",
        "ok; flagged (measured, with a reason to look at it); not_measurable; excluded by a reviewer; or failed",
    ),
    Column("reason", "Reason", "Why the status is not ok"),
    Column("flags", "Flags", "The reasons for a flag, as codes"),
    Column("frames", "Frames", "Number of B-scans", digits=0),
    _share(
        "coverage",
        "Coverage",
        "Share of the columns, in frames that were not excluded, with a thickness: of the epidermis on thin skin, and "
        "of the stratum corneum on thick skin",
    ),
    _share("confidence", "Confidence", "The model's mean probability that that layer ends within 15 µm of its line"),
    *_length(
        "epidermis",
        "Epidermal thickness",
        "Mean distance along the beam from the surface to the dermal-epidermal junction (DEJ), with the stratum "
        "corneum",
        EPIDERMIS,
        "epidermis",
    ),
    *_length(
        "epidermis_sd", "SD of epidermal thickness", "Its standard deviation over the measured columns", EPIDERMIS
    ),
    *(
        column
        for name, words in (
            ("p5", "5th percentile"),
            ("p25", "25th percentile"),
            ("median", "Median"),
            ("p75", "75th percentile"),
            ("p95", "95th percentile"),
        )
        for column in _length(
            f"epidermis_{name}",
            f"{words} of epidermal thickness",
            f"{words} of the epidermal thickness over the measured columns",
            EPIDERMIS,
            "epidermis",
        )
    ),
    *_length(
        "epidermis_max",
        "Thickest epidermis",
        "Epidermal thickness at its thickest measured part, as a median over 0.15 mm that ignores stray columns",
        EPIDERMIS,
        "epidermis",
    ),
    *(
        column
        for name, place in (("suprapapillary", "over the dermal papillae"), ("rete", "at the tips of the rete ridges"))
        for column in _length(
            name,
            f"{name.capitalize()} thickness",
            f"Mean epidermal thickness {place}, where a row of ridges is resolved",
            EPIDERMIS,
            "epidermis",
        )
    ),
    Column(
        "dej_lost_mm",
        "DEJ lost",
        "Width of well-lit thin skin in a B-scan under which no DEJ can be followed, in spans of 0.35 mm or more",
        "mm",
        SURFACE,
        2,
    ),
    Column("dej_lost_share", "Share of DEJ lost", "That width as a share of all the well-lit skin", "", SURFACE, 2),
    *_length(
        "stratum_corneum",
        "Stratum corneum thickness",
        "Mean distance along the beam from the surface to that layer's lower edge, on thick skin only",
        CORNEUM,
        "stratum_corneum",
    ),
    *_length("ra", "Ra", "Roughness: the surface's mean absolute height, less its form and waves over 2.5 mm", SURFACE),
    *_length("rq", "Rq", "Roughness: the root mean square of the same height as Ra", SURFACE),
    *_length("rz", "Rz", "Roughness: the mean of the peak-to-valley heights in five equal lengths", SURFACE),
    *_length("dej_undulation", "DEJ undulation", "Root mean square height of the DEJ, less its form", EPIDERMIS),
    Column("dej_length_ratio", "DEJ length ratio", "Length along the DEJ over its straight length", "", EPIDERMIS, 3),
    Column("sa_um", "Sa", "As Ra, over the area of a volume", "µm", SURFACE, 1),
    Column("sq_um", "Sq", "As Rq, over the area of a volume", "µm", SURFACE, 1),
    *_layer_optics("epidermis", "living epidermis"),
    *_layer_optics("dermis", "upper dermis"),
    Column("level_db", *_LEVEL, "dB", SURFACE, 1),
    Column("level_grey", *_LEVEL, "grey value", SURFACE, 1),
    Column("level_at_um", "Depth of the level", "The depth that was chosen for the level", "µm", digits=0),
    *FLOW,
    Column("skin", "Kind of skin", "thin, or thick (palm, sole and finger), as declared or decided for the whole scan"),
    _share("surface_coverage", "Surface coverage", "Share of the columns in which the surface was found"),
    _share("stratum_corneum_coverage", "Stratum corneum coverage", "Share with a stratum corneum's thickness"),
    _share("dej_coverage", "DEJ coverage", "Share of the columns with an epidermal thickness"),
    _share("stratum_corneum_confidence", "Stratum corneum confidence", "As confidence, for that layer's lower edge"),
    _share("dej_confidence", "DEJ confidence", "As confidence, for the DEJ"),
    Column("depth_step_um", "Depth step", "Pixel size in depth, as stated", "µm", digits=2),
    Column("lateral_step_um", "Lateral step", "Distance between A-scans", "µm", digits=2),
    Column("frame_step_um", "Frame step", "Distance between frames", "µm", digits=1),
    Column("spacing_source", "Spacing from", "Whether the pixel size came from the file or the user, or is unknown"),
    Column(
        "depth_basis",
        "Depth basis",
        "optical (thickness was divided by the refractive index), tissue, or as_stated (not rescaled)",
    ),
    Column("refractive_index", "Refractive index", "The index used, if any was", digits=2),
    Column(
        "intensity_scale", "Intensity scale", "What the file's numbers were taken for: db, linear, amplitude or grey"
    ),
    Column("focus_correction", "Focus", "The focus and roll-off that attenuation was corrected for, if any"),
    Column("landmarks", "Landmarks", "Where the lines are put: as people trace them, or on the physical boundaries"),
    *_length(
        "epidermis_offset", "Landmark offset", "What the landmarks add to the physical thickness of the epidermis"
    ),
    *_length("stratum_corneum_offset", "Stratum corneum's offset", "What they add to that of the stratum corneum"),
)
REVIEW = (
    Column(
        "review",
        "Review",
        "automatic, accepted, partly_accepted or corrected; or, for a frame that a correction nearby moved, reached. "
        "Figures use the corrected lines",
    ),
    Column("corrected_frames", "Corrected frames", "Number of frames that a reviewer corrected", digits=0),
    Column("excluded_frames", "Excluded frames", "Number of frames that a reviewer left out", digits=0),
    Column("reviewed_by", "Reviewed by", "Who reviewed it"),
    Column("reviewed_at", "Reviewed at", "When it was last edited, in UTC"),
    *_length(
        "automatic_epidermis", "Automatic thickness", "The epidermal thickness before review", EPIDERMIS, "epidermis"
    ),
    Column("duplicate_of", "Copy of", "The scan of which this file is an identical copy"),
)
READING = (
    Column("rater", "Rater", "Whose reading it is: a person's, or the automatic one"),
    Column("final", "Final", "Whether this is the reading that the study's tables use", digits=0),
)
# These are in the tables only if a reviewer has marked some skin as having no epidermis.
WOUND = (
    Column(
        "no_epidermis_width_mm",
        "Width with no epidermis",
        "The greatest width, in any B-scan, that a reviewer marked as having no epidermis",
        "mm",
        digits=2,
    ),
    Column(
        "no_epidermis_area_mm2",
        "Area with no epidermis",
        "The area of a volume that a reviewer marked as having no epidermis. It is given once every frame is reviewed",
        "mm²",
        digits=3,
    ),
)
OUTLINE = (
    Column("outline", "Outline", "The name of the part of the scan that the row is about"),
    Column("outline_area_mm2", "Outline's area", "Its area within a volume, seen from above", "mm²", digits=3),
    Column("outline_width_mm", "Outline's width", "Its greatest width in any B-scan", "mm", digits=2),
    Column("outline_a_scans", "Outline's A-scans", "Number of A-scans whose centres lie in it", digits=0),
)
# These are sizes that a reviewer drew, which need no boundary.
DRAWN = tuple(column.name for column in (*WOUND, *OUTLINE[1:]))
# These head the table of calipers. They are not among `OWN`.
CALIPER = (
    Column("name", "Caliper", "The caliper's name"),
    Column("frame", "Frame", "The B-scan that it lies in, counted from 0", digits=0),
    Column("length_um", "Length", "The straight distance between its ends", "µm", digits=1),
    Column("depth_um", "Depth", "The part of that distance along the beam", "µm", digits=1),
    Column("width_um", "Width", "The part of that distance across the B-scan", "µm", digits=1),
    Column("length_px", "Length", "The distance between its ends in the picture", "pixels", digits=1),
    Column("reason", "Reason", "Why it has no length in µm"),
    *(
        Column(f"{end}_{axis}", f"{end} {axis}".capitalize(), f"The {axis} at its {end}", digits=2)
        for end in ("start", "end")
        for axis in ("column", "row")
    ),
)
# Of the table of depth profiles. They are not among `OWN`, so a manifest's columns of these names keep them.
PROFILE = (
    Column("reference", "Measured from", "The boundary that the depth is measured from: surface or dej"),
    *_length("depth", "Depth", "Depth under that boundary, along the beam. It is negative above the DEJ"),
    Column("level", "Level", "The dB of the mean intensity if the scale is known, or else the mean grey", digits=1),
    Column("flow", "Flow", "Mean flow, less the vessels' tails, in the scanner's own units", digits=3),
    Column("vessel_density", "Vessel density", "Share of the skin at this depth that is vessel", digits=3),
)
SCAN = Column("scan", "Scan", "The scan's code, or its file's name")
# The parts of a study's design, which a manifest or a pattern gives.
DESIGN = (
    Column("subject", "Subject", "The person scanned"),
    Column("site", "Site", "The body site"),
    Column("side", "Side", "Left or right"),
    Column("visit", "Visit", "The time point"),
    Column("group", "Group", "The subject's group"),
    Column("treatment", "Treatment", "What the scanned skin was given"),
    Column("repeat", "Repeat", "Which of several scans of one place at one visit"),
)
DESIGN_NAMES = tuple(column.name for column in DESIGN)
OWN = {column.name: column for column in (SCAN, *READING, *OUTLINE, *MEASURED, *WOUND, *REVIEW)}
_POSITIONS = {name: position for position, name in enumerate(OWN)}
# Stored with each scan's measurements.
SIGNATURE = digest([(column.name, column.meaning) for column in (*MEASURED, *PROFILE)])


def described(name: str) -> Column:
    """The declaration of any column, a manifest's own too.

    Examples
    --------
    >>> described("epidermis_um").heading, described("stratum_corneum_um").coverage, described("age").meaning
    ('Epidermal thickness (µm)', 'stratum_corneum_coverage', 'As given in the manifest')
    """
    known = OWN | dict(zip(DESIGN_NAMES, DESIGN, strict=True))
    return known.get(name) or Column(name, name.replace("_", " ").capitalize(), "As given in the manifest")


def in_order(names: Iterable[str]) -> list[str]:
    """In the order of their declarations. One that has none is a KeyError."""
    return sorted(set(names), key=_POSITIONS.__getitem__)
