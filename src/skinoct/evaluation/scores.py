"""How far a model's boundaries are from the labels. docs/training.md defines each figure."""

import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from skinoct.io.labelled import Labelled
from skinoct.layers import Depths, Layers, bridged
from skinoct.segmentation.model import Model
from skinoct.segmentation.pipeline import segment
from skinoct.segmentation.settings import Settings

# The CNN-GS-skin paper's raters accepted a line within this many pixels.
TOLERANCE_PX = 2


@dataclass(frozen=True)
class Comparison:
    """One scan's (surface, DEJ) by column. Gaps in `found` are filled, so that declining to answer earns nothing."""

    scan: Labelled
    found: Depths
    labelled: Depths
    answered: float
    seconds: float
    layers: Layers

    @classmethod
    def of(cls, scan: Labelled, layers: Layers, seconds: float = np.nan) -> Comparison:
        found, labelled = (np.vstack([each.surface, each.dej]) for each in (layers, scan.labels))
        answered = (np.isfinite(found) | np.isnan(labelled)).all(axis=0)[np.isfinite(labelled).any(axis=0)].sum()
        return cls(scan, np.nan_to_num([bridged(line) for line in found]), labelled, float(answered), seconds, layers)

    @property
    def has_dej(self) -> bool:
        return bool(np.isfinite(self.layers.dej).any())

    @property
    def thickness(self) -> tuple[float, float, float]:
        """The mean found, and the mean and SD labelled, over the columns with both labels; NaN if there are none."""
        labelled = np.diff(self.labelled, axis=0)[0]
        both = np.isfinite(labelled)
        if not both.any():
            return np.nan, np.nan, np.nan
        return (
            float(np.diff(self.found, axis=0)[0, both].mean()),
            float(labelled[both].mean()),
            float(labelled[both].std()),
        )


def compare(
    scans: Sequence[Labelled], model: Model[Settings], advance: Callable[[], object] = lambda: None
) -> list[Comparison]:
    comparisons = []
    for each in scans:
        start = time.perf_counter()
        layers = segment(each.scan, model)
        comparisons.append(Comparison.of(each, layers, time.perf_counter() - start))
        advance()
    return comparisons


def constant_thickness(scans: Sequence[Labelled]) -> list[Comparison]:
    """What learning nothing achieves: the labelled surface, and under it the median thickness of the other subjects."""
    by_subject: dict[str, list[Depths]] = {}
    for each in scans:
        by_subject.setdefault(each.subject, []).append(each.labels.epidermis_px[0])
    medians = {}
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # no column may have both labels
        for subject, own in by_subject.items():
            others = [line for other, lines in by_subject.items() if other != subject for line in lines]
            medians[subject] = np.nanmedian(np.concatenate(others or own))
    return [
        Comparison.of(each, Layers(each.labels.surface, each.labels.surface + medians[each.subject])) for each in scans
    ]


def scores(comparisons: Sequence[Comparison]) -> dict[str, float]:
    """Figures pooled over every labelled column, in the scans' own pixels. NaN for what is not labelled."""
    found, labelled = (np.hstack([getattr(each, part) for each in comparisons]) for part in ("found", "labelled"))
    measured, expected, spread = np.array([each.thickness for each in comparisons]).T
    figures: dict[str, float] = {"scans": len(comparisons)}
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for name, error in zip(("surface", "dej"), found - labelled, strict=True):
            error = error[np.isfinite(error)]
            figures |= {
                f"{name}_px": np.abs(error).mean(),
                f"{name}_sd_px": np.abs(error).std(),
                f"{name}_bias_px": error.mean(),
                f"{name}_p95_px": np.nanpercentile(np.abs(error), 95),
                f"{name}_within_2px": (np.abs(error) <= TOLERANCE_PX).mean(),
            }
        both = np.isfinite(labelled).all(axis=0)
        overlap = np.maximum(np.minimum(found[1], labelled[1]) - np.maximum(found[0], labelled[0]), 0)[both].sum()
        areas = np.maximum(np.diff([found, labelled], axis=1), 0)[..., both].sum()
        known = np.isfinite(expected)
        difference = (measured - expected)[known]
        # Of a scan with no DEJ at all there is no thickness to average.
        given = known & [each.has_dej for each in comparisons]
        for name, values in (("found", measured[given]), ("labelled", expected[given])):
            figures |= {f"{name}_thickness_px": values.mean(), f"{name}_thickness_sd_px": values.std(ddof=1)}
        agreement = 1.96 * difference.std(ddof=1)
        figures |= {
            "thickness_px": np.abs(difference).mean(),
            "thickness_within_sd": (np.abs(difference) <= spread[known]).mean(),
            "thickness_accuracy": 1 - (np.abs(difference) / expected[known]).mean(),
            "thickness_bias_px": difference.mean(),
            "agreement_low_px": difference.mean() - agreement,
            "agreement_high_px": difference.mean() + agreement,
            "dice": 2 * overlap / areas,
            "coverage": sum(each.answered for each in comparisons) / np.isfinite(labelled).any(axis=0).sum(),
            "time_ms": 1000 * np.median([each.seconds for each in comparisons]),
        }
    return {name: float(value) for name, value in figures.items()}
