"""`extract_features`: the texture paper's features of a scan, as a table."""

from collections.abc import Iterable, Sequence

import pandas as pd
from numpy.typing import ArrayLike

from skinoct.layers import Layers, check_layers
from skinoct.measurement.features import Binning, feature_table
from skinoct.measurement.regions import Region, as_regions, layer_regions, spread_frames
from skinoct.scan import Scan, check_scan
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
    scan : Scan
        The scan.
    rois : iterable, optional
        Each is (frame, top, left, height, width), or a mask of the scan's shape, in which each value but 0 is a region.
        Without them, ten regions are spread along each of the epidermis and the dermis, in up to ten frames.
    layers : Layers, optional
        What those regions follow. The scan is segmented if they are not given.
    levels : int
        The number of grey levels.
    span : (float, float), optional
        What they span. The default is the scan's whole scale, never a region's own range.

    Returns
    -------
    pandas.DataFrame
        For `build_atlas` and `train_classifier`, once you have added a subject and a site or a class.

    References
    ----------
    Adabi et al., Scientific Reports 7, 17912 (2017), with the definitions of Zwanenburg et al., Radiology 295, 328
    (2020).

    Examples
    --------
    >>> scan = skinoct.Scan(np.tile(np.uint8([0, 8]), (20, 10)))
    >>> features = skinoct.extract_features(scan, [(0, 0, 0, 20, 20)])
    >>> features[["mean", "glcm_contrast_0", "glcm_contrast_90", "binning"]]
       mean  glcm_contrast_0  glcm_contrast_90                       binning
    0   4.0              1.0               0.0  32 levels from 0 to 256 grey
    """
    check_scan(scan)
    if layers is not None:
        check_layers(layers, scan.pixels.shape)
    if rois is None:
        rois = layer_regions(scan, layers or segment(scan), spread_frames(len(scan.pixels)))
    return feature_table(scan, as_regions(rois, scan), Binning(levels, span))
