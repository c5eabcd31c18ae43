"""Measuring a study."""
