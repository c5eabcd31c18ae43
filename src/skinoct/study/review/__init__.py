"""Reviewing a study, and adding to it while it is open."""
