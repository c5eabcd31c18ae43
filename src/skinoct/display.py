"""Pixels as grey for people to look at, and the summaries that a notebook shows."""

import base64
import html
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from skinoct.calibration import Calibration
from skinoct.values import Pixels

# The grey scale runs between these percentiles of about this many (rows, columns).
GREY_PERCENTILES, SAMPLED = (1, 99.5), (100, 150)
JPEG_QUALITY = 80


def as_grey(pixels: Pixels, calibration: Calibration) -> NDArray[np.uint8]:
    """Logarithmic, from near the darkest to near the brightest. No data is black."""
    import cv2

    values = pixels.astype(np.float32)
    if calibration.intensity == "linear":
        values = np.log(np.where(values > 0, values, np.nan))
    sample = values[:: max(len(values) // SAMPLED[0], 1), :: max(values.shape[1] // SAMPLED[1], 1)]
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, GREY_PERCENTILES).tolist() if sample.size else (0, 1)
    scale = 255 / (high - low or 1)
    return np.asarray(cv2.convertScaleAbs(np.fmax(values, low), alpha=scale, beta=-low * scale))


def jpeg_uri(grey: NDArray[np.uint8], width: int, height: int) -> str:
    import cv2

    resized = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
    return data_uri(cv2.imencode(".jpg", resized, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes(), "image/jpeg")


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def summary_html(title: str, facts: Mapping[str, str]) -> str:
    cells = (
        f'<tr><th>{html.escape(name)}</th><td style="text-align:left">{html.escape(text)}</td></tr>'
        for name, text in facts.items()
    )
    return f"<b>{html.escape(title)}</b><table>{''.join(cells)}</table>"
