"""Thickness along the beam, and its statistics."""

import numpy as np

from skinoct.layers import Depths, Floats, Layers

PERCENTILES = {"_p5": 5, "_p25": 25, "_median": 50, "_p75": 75, "_p95": 95}


def known_mean(values: Floats) -> Floats:
    """The mean of each row's finite values; NaN, without a warning, where there are none.

    Examples
    --------
    >>> known_mean(np.array([[1.0, np.nan, 3.0], [np.nan] * 3]))
    array([ 2., nan])
    """
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.sum(values, axis=-1, where=known) / known.sum(axis=-1))


def first_layer(layers: Layers) -> tuple[Floats, Floats]:
    """The thickness in rows, and the confidence, of the layer that a scan is judged by.

    That is the epidermis or, in frames where more of it was measured, a thick stratum corneum.
    """
    corneum, epidermis = layers.stratum_corneum_px, layers.epidermis_px
    seen = np.isfinite(corneum).sum(axis=1, keepdims=True)
    thick = seen >= np.maximum(np.isfinite(epidermis).sum(axis=1, keepdims=True), 1)
    confidence = np.where(thick, layers.confidence["stratum_corneum"], layers.confidence["dej"])
    return np.where(thick, corneum, epidermis), confidence


def thickness_statistics(thickness: Depths) -> dict[str, Floats]:
    """Mean (under the key ""), sample SD and percentiles of each row's measured columns.

    Examples
    --------
    >>> figures = thickness_statistics(np.array([[10.0, np.nan, 20.0, 30.0]]))
    >>> figures[""], figures["_sd"], figures["_p25"]
    (array([20.]), array([10.]), array([15.]))
    """
    counts = np.isfinite(thickness).sum(axis=-1)
    mean = known_mean(thickness)
    variance = known_mean((thickness - mean[:, None]) ** 2) * np.where(counts > 1, counts, np.nan) / (counts - 1)
    percentiles = np.full((len(thickness), len(PERCENTILES)), np.nan)
    for row in np.flatnonzero(counts):
        percentiles[row] = np.nanpercentile(thickness[row], list(PERCENTILES.values()))
    return {"": mean, "_sd": np.sqrt(variance), **dict(zip(PERCENTILES, percentiles.T, strict=True))}
