"""Finding the skin's boundaries."""

from skinoct.segmentation.pipeline import segment

__all__ = ["segment"]
