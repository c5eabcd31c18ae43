"""Write simulated scans with their labels, laid out as a set of real ones would be."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tifffile

from skinoct import cores
from skinoct.calibration import check_choice
from skinoct.errors import InputError
from skinoct.files import write_whole
from skinoct.io.formats import tiff
from skinoct.progress import Progress, silent
from skinoct.simulation import Scanner, Simulation, Skin, simulate
from skinoct.tables.writing import write_table

MARKER = "simulation.json"
FORMAT_VERSION = 1
# What the active treatment adds to the epidermis by the second visit, and how much two repeats differ.
TRIAL_EFFECT_UM, REPEAT_SD_UM = 10.0, 2.0
# Each site's epidermis relative to the given one, and its dermis's attenuation.
SITES = {"forearm": (1.0, 3.5), "cheek": (0.8, 2.2), "calf": (1.4, 5.0)}
# The size of a labelled region, and the places of those beside a tumour and in it, as shares of the width.
REGION_UM, HEALTHY_AT, TUMOUR_AT = 450.0, (0.08, 0.2, 0.8, 0.92), (0.38, 0.46, 0.54, 0.62)


@dataclass(frozen=True)
class Planned:
    name: str
    seed: int
    skin: Skin
    fields: dict[str, str] = field(default_factory=dict)


def plan(study: str, seeds: range, skin: Skin) -> list[Planned]:
    """A scan for each seed or, in a study, a subject for each."""
    return [scan for seed in seeds for scan in STUDIES[study](seed, skin, np.random.default_rng(seed))]


def _single(seed: int, skin: Skin, rng: np.random.Generator) -> Iterator[Planned]:
    yield Planned(f"simulated_{seed}", seed, skin, {"subject": f"simulated_{seed}"})


def _trial(seed: int, skin: Skin, rng: np.random.Generator) -> Iterator[Planned]:
    own_um, drift_um = skin.living_epidermis_um * rng.lognormal(0, 0.12), rng.normal(0, 4)
    for (arm, side), visit, repeat in product(enumerate(("left", "right")), ("baseline", "week 4"), "12"):
        treatment = ("active", "placebo")[(seed + arm) % 2]
        change_um = 0 if visit == "baseline" else drift_um + (TRIAL_EFFECT_UM if treatment == "active" else 0)
        fields = {"subject": f"{seed:03}", "site": "forearm", "side": side, "visit": visit, "treatment": treatment}
        changed = replace(skin, living_epidermis_um=own_um + change_um + rng.normal(0, REPEAT_SD_UM))
        name = f"{seed:03}_{side}_{visit.replace(' ', '')}_{repeat}"
        yield Planned(name, 2 * seed + arm, changed, fields | {"repeat": repeat})


def _sites(seed: int, skin: Skin, rng: np.random.Generator) -> Iterator[Planned]:
    own_um = skin.living_epidermis_um * rng.lognormal(0, 0.1)
    for index, (site, (share, per_mm)) in enumerate(SITES.items()):
        changed = replace(skin, living_epidermis_um=share * own_um, dermis_per_mm=per_mm)
        yield Planned(f"{seed:03}_{site}", len(SITES) * seed + index, changed, {"subject": f"{seed:03}", "site": site})


def _lesions(seed: int, skin: Skin, rng: np.random.Generator) -> Iterator[Planned]:
    changed = replace(skin, tumour="bcc" if seed % 2 else "scc")
    yield Planned(f"{seed:03}_{changed.tumour}", seed, changed, {"subject": f"{seed:03}"})


STUDIES = {"none": _single, "trial": _trial, "sites": _sites, "lesions": _lesions}


def simulate_study(
    out: str | os.PathLike[str],
    study: str = "none",
    count: int = 1,
    seed: int = 0,
    skin: Skin | None = None,
    scanner: Scanner | None = None,
    progress: Progress = silent,
) -> Path:
    """Write simulated scans with their masks, exact boundaries and manifest, as `skinoct simulate` does.

    Parameters
    ----------
    out : str or Path
        A new or empty folder.
    study : {"none", "trial", "sites", "lesions"}
        Single scans, a split-body trial whose treatment adds 10 µm, three body sites, or cartoons of tumours.
    count : int
        Of scans or, in a study, of subjects.
    seed : int
        Of the first.
    skin : Skin, optional
        What the samples vary about.
    scanner : Scanner, optional
        The instrument.
    progress : callable, optional
        As `skinoct.progress` describes.

    Returns
    -------
    pathlib.Path
        The manifest, for `measure_study`, `evaluate`, `train`, `build_atlas` or `train_classifier`.

    Examples
    --------
    >>> skinoct.simulate_study("simulated", count=2).name
    'manifest.csv'
    """
    check_choice("the study", study, list(STUDIES))
    if seed < 0 or count < 1:
        raise InputError("the seed must be 0 or more, and the count 1 or more")
    scans, scanner = plan(study, range(seed, seed + count), skin or Skin()), scanner or Scanner()
    with progress("Simulating", len(scans) * scanner.shape[0]) as advance:
        return _write_samples(Path(out), scans, scanner, advance)


def _write_samples(folder: Path, scans: Sequence[Planned], scanner: Scanner, on_frame: Callable[[], object]) -> Path:
    """For each scan, a calibrated TIFF, any flow, a mask and the exact boundaries. Returns the manifest's path."""
    if folder.exists() and not (folder / MARKER).exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder}: holds files that skinoct did not simulate; give --out a new or empty folder")
    settings = {
        "format_version": FORMAT_VERSION,
        "seeds": [scan.seed for scan in scans],
        "skin": asdict(scans[0].skin),
        "scanner": asdict(scanner),
        "skins": {scan.name: asdict(scan.skin) for scan in scans if scan.skin != scans[0].skin},
    }
    # JSON has no number for the width of a disease that fills the scan.
    write_whole(folder / MARKER, json.dumps(json.loads(json.dumps(settings), parse_constant=str), indent=2) + "\n")
    for part in ("images", "masks"):
        (folder / part).mkdir(exist_ok=True)

    def write(planned: Planned) -> dict[str, str]:
        sample, name = simulate(planned.seed, planned.skin, scanner, on_frame), planned.name
        row = {"image": f"images/{name}.tif", "mask": f"masks/{name}.tif", **planned.fields, "seed": str(planned.seed)}
        tiff.write_scan(folder / row["image"], sample.scan)
        if sample.scan.flow is not None and sample.vessels:
            row["flow"] = f"flow/{name}.tif"
            (folder / "flow").mkdir(exist_ok=True)
            tiff.write(folder / row["flow"], sample.scan.flow, scanner.spacing_um)
            row["true_vessel_density"] = f"{sample.vessels.density:.4f}"
            row["true_plexus_depth_um"] = f"{sample.vessels.plexus_depth_um:.0f}".replace("nan", "")
        mask = sample.layers.epidermis_mask(scanner.shape[1]) * np.uint8(255)
        tifffile.imwrite(folder / row["mask"], mask.squeeze(), photometric="minisblack", compression="zlib")
        sample.layers.save(folder / "truth" / f"{name}.npz")
        if planned.skin.tumour != "none" and len(mask) == 1:
            row["rois"] = f"rois/{name}.json"
            write_whole(folder / row["rois"], json.dumps({"shapes": list(_regions(sample))}))
        return row

    rows = list(cores.in_order(write, scans))
    write_table(folder / "manifest.csv", pd.DataFrame(rows))
    return folder / "manifest.csv"


def _regions(sample: Simulation) -> Iterator[dict[str, Any]]:
    """LabelMe rectangles under the surface, in the tumour and on either side of it."""
    depth_um, lateral_um, _ = sample.scanner.spacing_um
    for share in (*HEALTHY_AT, *TUMOUR_AT):
        column = int(share * sample.scanner.shape[2])
        left, top = round(column - REGION_UM / 2 / lateral_um), round(sample.geometry[0, 0, column] + 40 / depth_um)
        corner = [left + round(REGION_UM / lateral_um), top + round(REGION_UM / depth_um)]
        label = sample.skin.tumour if share in TUMOUR_AT else "healthy"
        yield {"label": label, "shape_type": "rectangle", "points": [[left, top], corner]}
