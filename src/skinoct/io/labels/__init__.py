"""Boundaries and regions that people drew, in the forms that their tools save."""

from skinoct.io.labels.boundaries import merge_raters, read_label

__all__ = ["merge_raters", "read_label"]
