"""`extract_features`: the texture paper's features of a scan, as a table."""

from collections.abc import Iterable, Sequence

import pandas as pd
from numpy.typing import ArrayLike

from skinoct.layers import Layers
from skinoct.measurement.features import Binning, feature_columns, feature_names
from skinoct.measurement.regions import Region, as_regions, layer_regions, spread_frames
from skinoct.scan import Scan
from skinoct.segmentation.pipeline import segment


def extract_features(
    scan: Scan,
    rois: Iterable[Region | Sequence[int] | ArrayLike] | None = None,
    *,
    layers: Layers | None = None,
    levels: int = 32,
    span: tuple[float, float] | None = None,
) -> pd.DataFrame:
    """A row for each ROI: where it is, its 63 features, and the settings that they depend on.

    Parameters
    ----------
    rois
        Each is (frame, top, left, height, width), or a mask of the scan's shape. Without them, ten regions are spread
        along each of the epidermis and the dermis, in up to ten frames.
    layers
        What those regions follow. The scan is segmented if they are not given.
    levels, span
        The binning. The default span is the scan's whole scale, never a region's own range.

    Examples
    --------
    >>> import numpy as np
    >>> scan = Scan(np.tile(np.uint8([0, 8]), (20, 10)))
    >>> extract_features(scan, [(0, 0, 0, 20, 20)])[["mean", "glcm_contrast_0", "glcm_contrast_90", "binning"]]
       mean  glcm_contrast_0  glcm_contrast_90                       binning
    0   4.0              1.0               0.0  32 levels from 0 to 256 grey
    """
    if rois is None:
        rois = layer_regions(scan, layers or segment(scan), spread_frames(len(scan.pixels)))
    before, features, after = feature_columns(scan, as_regions(rois, scan), Binning(levels, span))
    parts = pd.DataFrame(before), pd.DataFrame(features, columns=feature_names(scan)), pd.DataFrame(after)
    return pd.concat(parts, axis=1)
