"""A study's figures, tables and cache. docs/results.md describes the folder that holds them."""

from skinoct.study.results.folder import Results, load_layers, open_results

__all__ = ["Results", "load_layers", "open_results"]
