"""Speckle: filters that remove it, and its size."""

from skinoct.despeckling.filters import despeckle
from skinoct.despeckling.size import speckle_size

__all__ = ["despeckle", "speckle_size"]
