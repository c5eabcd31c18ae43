"""Write simulated scans with their labels, laid out as a labelled set of real ones would be."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import tifffile

from skinoct.errors import InputError
from skinoct.files import write_whole
from skinoct.io import tiff
from skinoct.simulation import Scanner, Skin, simulate
from skinoct.study import results

MARKER = "simulation.json"
FORMAT_VERSION = 1


def write_samples(
    folder: Path, seeds: range, skin: Skin, scanner: Scanner, on_frame: Callable[[], object] = lambda: None
) -> list[Path]:
    """For each seed, a calibrated TIFF, an epidermis mask and the exact boundaries. Returns the scans' paths."""
    if folder.exists() and not (folder / MARKER).exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder}: holds files that skinoct did not simulate; give --out a new or empty folder")
    settings = {
        "format_version": FORMAT_VERSION,
        "seeds": list(seeds),
        "skin": asdict(skin),
        "scanner": asdict(scanner),
    }
    write_whole(folder / MARKER, json.dumps(settings, indent=2) + "\n")
    for part in ("images", "masks"):
        (folder / part).mkdir(exist_ok=True)
    rows = []
    for seed in seeds:
        sample = simulate(seed, skin, scanner, on_frame)
        name = f"simulated_{seed}"
        row = {"image": f"images/{name}.tif", "mask": f"masks/{name}.tif", "subject": name, "seed": str(seed)}
        tiff.write(folder / row["image"], sample.scan)
        mask = sample.layers.epidermis_mask(scanner.shape[1]) * np.uint8(255)
        tifffile.imwrite(folder / row["mask"], mask.squeeze(), photometric="minisblack", compression="zlib")
        results.save_layers(folder / "truth" / f"{name}.npz", sample.layers)
        rows.append(row)
    results.write_table(folder / "manifest.csv", rows, rows[0])
    return [folder / row["image"] for row in rows]
