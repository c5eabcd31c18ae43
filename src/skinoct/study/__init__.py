"""Workflows over many files: finding the inputs, measuring them, and the results folder."""
