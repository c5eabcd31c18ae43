"""What anyone who is about to use a study's results should be told."""

from collections import Counter
from collections.abc import Collection

from skinoct import columns
from skinoct.study.results.scan_result import OLD_SCALE
from skinoct.study.state.records import ModelRecord, Row

# The lesional model is suggested when one scan in five, and at least three, have lost this share of their DEJ.
LOST_SHARE, ONE_SCAN_IN, LEAST_LOST_SCANS = 0.05, 5, 3
NOT_COUNTED = ("failed", "excluded")


def cautions_about(rows: Collection[Row], waiting: int) -> list[str]:
    """A sentence for each reason why some scans' figures are missing or out of date."""
    flags = Counter(flag for row in rows for flag in str(row.get("flags")).split())
    counts = {
        "that have not been measured yet, and are left out": waiting,
        "whose options or model have changed since they were measured": flags[columns.OUT_OF_DATE],
        "whose lines were accepted or corrected at another pixel size": flags[OLD_SCALE],
    }
    return [f"Scans {words}: {count}." for words, count in counts.items() if count]


def suggested_model(rows: Collection[Row], model: ModelRecord | None) -> str:
    """A sentence that suggests the lesional model, if the default one has lost the DEJ in many of the scans."""
    if not model or model.source != "bundled":
        return ""
    shares = [row.get("dej_lost_share") for row in rows if row["status"] not in NOT_COUNTED]
    lost = sum(float(share or 0) >= LOST_SHARE for share in shares)
    if lost < max(LEAST_LOST_SCANS, len(shares) / ONE_SCAN_IN):
        return ""
    return (
        f"The DEJ is lost under part of the skin in {lost} of {len(shares)} scans. If this is a study of diseased "
        "skin, use the lesional model for all of it: choose Diseased on the app's Scans screen, or run "
        "skinoct measure with --model lesional."
    )
