"""The names in a results folder, and how the folders that skinoct writes are recognised."""

from pathlib import Path

PROVENANCE = "provenance.json"
TABLES_AND_REPORT = ("measurements.csv", "frames.csv", "profiles.csv", "report.html")
MEASUREMENTS, FRAMES, PROFILES, REPORT = TABLES_AND_REPORT
SCANS, EARLIER, HASHES, STATS, UPLOADS, BACKUP = "scans", "earlier", "hashes", "stats", "uploads", "backup"
# What the app keeps: its queue of files, the visit log, the commands that repeat its steps, and its last package.
APP, STEPS, TO_SEND = "app", "steps", "to-send"
EDITS, KEY, LOCK = "edits.sqlite", "key.csv", ".lock"
AGREEMENT = "agreement"
STATS_SETTINGS, STATS_PLAN = "settings.json", "plan.toml"
EXPORT_MARK = "skinoct-export.json"


def is_results_folder(folder: Path) -> bool:
    try:
        with (folder / PROVENANCE).open("rb") as file:
            return b'"skinoct-results"' in file.read(100)
    except OSError:
        return False


def is_our_output(folder: Path) -> bool:
    """A search for scans passes by the pictures in these."""
    if folder.name in (SCANS, STATS) and is_results_folder(folder.parent):  # which may be among the user's scans
        return True
    return is_results_folder(folder) or (folder / EXPORT_MARK).exists()
