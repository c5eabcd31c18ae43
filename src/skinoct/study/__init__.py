"""Workflows over many files: their inputs, the results folder, statistics, exports, atlases and classifiers."""
