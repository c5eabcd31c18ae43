"""The names in a results folder, and how the folders that skinoct writes are recognised."""

from pathlib import Path

# The study's whole record. The name is from when it held only the edits.
DATABASE = "edits.sqlite"
PROVENANCE, KEY = "provenance.json", "key.csv"
TABLES_AND_REPORT = ("measurements.csv", "frames.csv", "profiles.csv", "report.html")
MEASUREMENTS, FRAMES, PROFILES, REPORT = TABLES_AND_REPORT
# These two are written only for a study that has named some outlines or some calipers.
OUTLINES, CALIPERS = "outlines.csv", "calipers.csv"
CACHE, EARLIER, UPLOADS, BACKUP, TO_SEND = "cache", "earlier", "uploads", "backup", "to-send"
STATS, AGREEMENT, MODELS = "stats", "agreement", "models"
STATS_SETTINGS, STATS_PLAN = "settings.json", "plan.toml"
EXPORT_MARK = "skinoct-export.json"
# What versions 1 and 2 called the cache, and their second copy of provenance.json.
OLD_CACHE, OLD_SPARE = "scans", f"{BACKUP}/provenance-spare.json"


def is_results_folder(folder: Path) -> bool:
    """It is one even if some of its files are lost."""
    try:
        if any((folder / name).is_file() for name in (DATABASE, f"{BACKUP}/{DATABASE}", OLD_SPARE)):
            return True
        with (folder / PROVENANCE).open("rb") as file:
            return b'"skinoct-results"' in file.read(100)
    except OSError:
        return False


def is_our_output(folder: Path) -> bool:
    """A search for scans passes by the pictures in these."""
    if folder.name in (CACHE, STATS, AGREEMENT, UPLOADS) and is_results_folder(folder.parent):
        return True  # The results may have been written among the user's scans.
    if folder.name == OLD_CACHE and is_results_folder(folder.parent) and any(folder.glob("*/boundaries.npz")):
        return True
    return is_results_folder(folder) or (folder / EXPORT_MARK).exists()
