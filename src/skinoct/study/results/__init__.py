"""The results folder. docs/results.md describes what is in it."""

from skinoct.study.results.folder import Results, load_layers, open_results

__all__ = ["Results", "load_layers", "open_results"]
