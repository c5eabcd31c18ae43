"""Figures, and pages that open offline."""
