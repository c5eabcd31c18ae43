"""A volume as it is seen from above, as 8-bit pictures for the app to colour and draw."""

from typing import Any, Literal

import numpy as np

from skinoct.calibration import Calibration
from skinoct.layers import Floats, Layers
from skinoct.measurement.slabs import SLAB_UM, slab_under_surface
from skinoct.report.figures import flow
from skinoct.report.figures.views import map_view
from skinoct.scan import Scan
from skinoct.vessels.angiogram import Angiogram

# A layer is named by its lower edge.
Layer = Literal["stratum_corneum", "dej"]
LAYER_NAMES: dict[Layer, str] = {"stratum_corneum": "stratum corneum", "dej": "epidermis"}

Picture = dict[str, Any]


def thickness_of(layers: Layers, layer: Layer, calibration: Calibration) -> Floats:
    """A layer's thickness in each A-scan, in the unit of the scan's ruler."""
    return (layers.boundaries[layer] - layers.surface) * calibration.ruler.row


def thickness_picture(layers: Layers, layer: Layer, calibration: Calibration) -> Picture:
    label = f"Thickness of the {LAYER_NAMES[layer]}"
    return map_view(thickness_of(layers, layer, calibration)) | {"label": label, "unit": calibration.ruler.symbol}


def height_picture(layers: Layers, calibration: Calibration) -> Picture:
    """The surface is seen through air, and its height is from its lowest point."""
    rows = np.fmax.reduce(layers.surface, axis=None) - layers.surface
    heights = rows * (calibration.air_step_um if calibration.spacing_um else 1)
    return map_view(heights) | {"label": "Height of the surface", "unit": calibration.ruler.symbol}


def confidence_picture(layers: Layers, layer: Layer) -> Picture:
    percent = np.where(np.isnan(layers.boundaries[layer]), np.nan, 100 * layers.confidence[layer])
    return map_view(percent) | {"label": f"Confidence in the lower edge of the {LAYER_NAMES[layer]}", "unit": "%"}


def brightness_picture(scan: Scan, layers: Layers, depth_um: float) -> Picture:
    about = "" if scan.spacing_um else "about "
    label = f"Brightness {about}{depth_um:g} to {depth_um + SLAB_UM:g} µm under the surface"
    unit = "dB" if scan.calibration.is_absolute else ""
    return map_view(slab_under_surface(scan, layers, depth_um)) | {"label": label, "unit": unit}


def flow_picture(angiogram: Angiogram, depth_um: float) -> Picture:
    """Its values are codes of the vessels' palette, which has no scale. A depth of 0 shows the whole slab."""
    has_dej = bool(np.isfinite(angiogram.grid.dej).any())
    index = min(int(np.ceil(depth_um / flow.SLICE_UM)), len(flow.SLICES_UM) - 1)
    label = f"Vessels {flow.SLICE_LABELS[index]} under the {'DEJ' if has_dej else 'surface'}"
    return {"values": flow.slices(angiogram, has_dej)[index].tolist(), "low": None, "high": None, "label": label}
