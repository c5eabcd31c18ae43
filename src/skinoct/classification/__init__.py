"""Atlases and classifiers, on tables of features."""
