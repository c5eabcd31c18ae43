"""Features, layers and classifiers as people name them."""

from collections.abc import Mapping
from typing import Any

WORDS = {
    "sd": "standard deviation",
    "sre": "short-run emphasis",
    "lre": "long-run emphasis",
    "gln": "grey-level non-uniformity",
    "rln": "run-length non-uniformity",
    "rp": "run percentage",
    "lgre": "low grey-level run emphasis",
    "hgre": "high grey-level run emphasis",
    "coarse_sd": "coarse variation",
    "coarse_sd_depth": "coarse variation in depth",
    "coarse_sd_across": "coarse variation across",
    "coarse_sd_patches": "coarse variation in patches",
}
FAMILIES = {"glcm": "Co-occurrence", "glrlm": "Run length"}
METHOD_LABELS = {
    "linear-svm": "Linear SVM",
    "quadratic-svm": "Quadratic SVM",
    "logistic": "Logistic regression",
    "knn": "Nearest neighbours",
    "lda": "Linear discriminant",
    "network": "Neural network",
}
SUBSET_LABELS = {"supervised": "Supervised six", "pca": "Six by PCA", "paper": "The paper's six", "all": "All features"}


def feature_label(name: str, settings: Mapping[str, Any]) -> str:
    """With its unit, if it has one.

    Examples
    --------
    >>> feature_label("glcm_entropy_45", {}), feature_label("sd", {"binning": "32 levels from 0 to 256 grey"})
    ('Co-occurrence entropy, 45° (bits)', 'Standard deviation (grey values)')
    >>> feature_label("attenuation", {"attenuation": "apparent_attenuation_per_mm"})
    'Apparent attenuation (1/mm)'
    """
    if name == "attenuation":
        kind, _, length = str(settings.get("attenuation") or name).partition("_per_")
        unit = f"{'grey values' if kind == 'grey_slope' else 1}/{length}" if length else ""
        return _with_unit(in_words(kind), unit)
    family, _, rest = name.partition("_")
    if family in FAMILIES:
        kind, _, angle = rest.partition("_")
        words = f"co-occurrence {kind}" if family == "glcm" else WORDS.get(kind, kind)
        return _with_unit(in_words(f"{words}, {_direction(angle)}"), "bits" if kind == "entropy" else "")
    scale = "grey values" if "grey" in str(settings.get("binning")) else "dB"
    units = {"entropy": "bits", "variance": f"{scale}²", "skewness": "", "kurtosis": ""}
    return _with_unit(in_words(WORDS.get(name, name)), units.get(name, scale))


def family_label(name: str) -> str:
    """
    Examples
    --------
    >>> [family_label(name) for name in ("attenuation", "glrlm_rp_all", "coarse_sd")]
    ['Attenuation, first order', 'Run length, all directions', 'Coarse variation']
    """
    family = name.partition("_")[0]
    if family in FAMILIES:
        return f"{FAMILIES[family]}, {_direction(name.rpartition('_')[2])}"
    return "Coarse variation" if family == "coarse" else "Attenuation, first order"


def subset_label(subset: str) -> str:
    return SUBSET_LABELS.get(subset, "Named features")


def in_words(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")


def shortened(name: str, most: int = 28) -> str:
    """Names of scans differ at either end.

    Examples
    --------
    >>> shortened("visit 1/subject 7/left arm.dcm", 15)
    'visit 1…arm.dcm'
    """
    return name if len(name) <= most else f"{name[: most // 2]}…{name[-(most // 2) :]}"


def _direction(angle: str) -> str:
    return "all directions" if angle == "all" else f"{angle}°"


def _with_unit(words: str, unit: str) -> str:
    return f"{words} ({unit})" if unit else words
