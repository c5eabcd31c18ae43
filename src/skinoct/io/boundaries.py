"""Layers as the bytes of an .npz file."""

import io
from typing import Any

import numpy as np

from skinoct.layers import BOUNDARIES, Layers


def packed(layers: Layers) -> bytes:
    arrays: dict[str, Any] = {name: depths.astype(np.float32) for name, depths in layers.boundaries.items()}
    arrays |= {f"{name}_confidence": values.astype(np.float16) for name, values in layers.confidence.items()}
    content = io.BytesIO()
    np.savez(content, landmarks=layers.landmarks, **arrays)
    return content.getvalue()


def unpacked(content: bytes) -> Layers:
    with np.load(io.BytesIO(content)) as arrays:
        return Layers(
            **{name: arrays[name] for name in BOUNDARIES},
            confidence={name: arrays[f"{name}_confidence"] for name in BOUNDARIES},
            landmarks=str(arrays["landmarks"]),
        )
