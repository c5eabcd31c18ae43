"""What each column of measurements.csv means, for someone who has only the workbook."""

UNITS = {"_per_mm": "per mm", "_per_px": "per row", "_um": "µm", "_px": "rows", "_db": "dB", "_grey": "grey value"}
PERCENTILE = "{}th percentile of the epidermal thickness over the measured columns"
FITTED = {
    "attenuation": "Attenuation coefficient of the {}, corrected for the scanner's focus and roll-off",
    "apparent_attenuation": "Attenuation coefficient of the {}, not corrected for focus or roll-off",
    "grey_slope": "Fall of the grey value with depth in the {}. The scale is unknown, so it is no attenuation",
    "brightness": "Mean signal of the {}. It depends on the scanner's gain",
}
MEANINGS = {
    "scan": "The scan's code, or its file's name",
    "subject": "The person scanned, from the manifest",
    "status": "ok; flagged (measured, with a reason to look at it); not_measurable; excluded by a reviewer; or failed",
    "reason": "Why the status is not ok",
    "flags": "The reasons for a flag, as codes",
    "frames": "Number of B-scans",
    "coverage": "Share of the columns, in frames that were not excluded, in which the epidermis was measured",
    "confidence": "The model's mean probability that the dermal-epidermal junction (DEJ) is within 15 µm of its line",
    "epidermis": "Mean distance along the beam from the surface to the DEJ, stratum corneum included",
    "epidermis_sd": "Standard deviation of that distance over the measured columns",
    "epidermis_median": "Median of that distance over the measured columns",
    **{f"epidermis_p{percent}": PERCENTILE.format(percent) for percent in (5, 25, 75, 95)},
    "stratum_corneum": "Mean thickness of the stratum corneum, on thick skin only",
    "ra": "Mean absolute height of the surface in a frame, with its form removed and a 2.5 mm cut-off",
    "rq": "Root mean square of the same height",
    "rz": "Mean of the peak-to-valley heights in five equal lengths",
    "sa": "As Ra, over the area of a volume",
    "sq": "As Rq, over the area of a volume",
    "dej_undulation": "Root mean square height of the DEJ, with its form removed",
    "dej_length_ratio": "Length along the DEJ over its straight length",
    **{
        f"{layer}_{name}": meaning.format(words)
        for layer, words in (("epidermis", "living epidermis"), ("dermis", "upper dermis"))
        for name, meaning in FITTED.items()
    },
    "depth_step": "Pixel size in depth, as stated",
    "lateral_step": "Distance between A-scans",
    "frame_step": "Distance between frames",
    "spacing_source": "Whether the pixel size came from the file or the user, or is unknown",
    "depth_basis": "optical (thickness was divided by the refractive index), tissue, or as_stated (not rescaled)",
    "refractive_index": "The index used, if any was",
    "landmarks": "The convention for where the model puts each boundary",
    "review": "automatic, accepted, partly_accepted or corrected. Every figure uses the corrected boundaries",
    "corrected_frames": "Number of frames that a reviewer corrected",
    "excluded_frames": "Number of frames that a reviewer left out",
    "reviewed_by": "Who reviewed it",
    "reviewed_at": "When it was last edited, in UTC",
    "automatic_epidermis": "The epidermal thickness before review",
    "duplicate_of": "The scan of which this file is an identical copy",
}


def describe(column: str) -> dict[str, str]:
    """
    Examples
    --------
    >>> describe("frame_step_um")
    {'unit': 'µm', 'meaning': 'Distance between frames'}
    """
    for ending, unit in UNITS.items():
        if column.endswith(ending) and (meaning := MEANINGS.get(column.removesuffix(ending))):
            return {"unit": unit, "meaning": meaning}
    return {"unit": "", "meaning": MEANINGS.get(column, "As given in the manifest")}
