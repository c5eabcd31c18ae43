"""Finding the skin's boundaries."""

from skinoct.segmentation.anchors import Anchor
from skinoct.segmentation.pipeline import segment
from skinoct.segmentation.registry import load_model

__all__ = ["Anchor", "load_model", "segment"]
