"""The figures of docs/flow.md, all on simulated volumes at 4.4 x 4.4 x 50 µm, with the layers that skinoct finds.

python benchmarks/vessels.py [accuracy] [diameters] [steadiness] [exports] [speed]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pydicom
from skimage.filters import frangi, threshold_otsu
from skimage.morphology import skeletonize

import skinoct
from skinoct import Scanner, Skin, Vessels
from skinoct.simulation import Simulation
from skinoct.vessels.angiogram import find_vessels
from skinoct.vessels.network import network_of

SEEDS = (1, 2, 3)
SCANNER = Scanner((30, 330, 340), surface_um=400)
# Diameters and differences of a few percent need more vessels than that field holds.
LARGE = replace(SCANNER, shape=(80, 330, 450))
ROUNDS = 3
VIVOSIGHT = (120, 460, 1355)


@lru_cache(maxsize=1)
def simulated(seed: int, skin: Skin, scanner: Scanner = SCANNER) -> tuple[Simulation, skinoct.Layers]:
    sample = skinoct.simulate(seed, skin, scanner)
    return sample, skinoct.segment(sample.scan, skin="thin", landmarks="physical")


def figures(seed: int, skin: Skin, scanner: Scanner = SCANNER) -> pd.Series:
    sample, layers = simulated(seed, skin, scanner)
    return skinoct.measure_vessels(sample.scan, layers).iloc[0]


def with_density(density: float) -> Skin:
    return Skin(vessels=Vessels(density))


def accuracy() -> None:
    for density in (0, 0.05, 0.2, 0.4):
        for seed in SEEDS:
            truth, found = (
                simulated(seed, with_density(density), SCANNER)[0].vessels,
                figures(seed, with_density(density)),
            )
            error = f" ({found.vessel_density / truth.density - 1:+.1%})" if density else ""
            print(
                f"density {found.vessel_density:.4f} for {truth.density:.3f}{error}, plexus "
                f"{found.plexus_depth_um - truth.plexus_depth_um:+.0f} µm, {found.flow_status} {found.flow_flags}"
            )


def diameters() -> None:
    for diameter_um, seed in zip((100, 140, 200), SEEDS, strict=True):
        found = figures(seed, Skin(vessels=Vessels(0.15, (diameter_um, diameter_um), (130, 250))), LARGE)
        print(f"diameter {found.vessel_diameter_um:.0f} for {diameter_um} µm {found.flow_flags}")


def steadiness() -> None:
    skin = with_density(0.2)
    for seed in SEEDS[1:]:
        (sample, _), usual = simulated(seed, skin, LARGE), figures(seed, skin, LARGE)
        dim = skinoct.Scan((0.7 * sample.scan.pixels).astype(np.uint16), SCANNER.spacing_um, flow=sample.scan.flow)
        changed = {
            "motion": figures(seed, skin, replace(LARGE, moved_share=0.1)),
            "tilt": figures(seed, skin, replace(LARGE, tilt_deg=10)),
            "gain": skinoct.measure_vessels(dim, skinoct.segment(dim, skin="thin", landmarks="physical")).iloc[0],
        }
        for name, found in changed.items():
            moved = f"{found.vessel_density / usual.vessel_density - 1:+.1%}"
            print(f"{name} moves density by {moved}, with {found.flow_motion_frames} frames left out")
        thin = figures(seed, replace(skin, living_epidermis_um=skin.living_epidermis_um - 30), LARGE)
        print(
            f"thinning moves the plexus by {thin.plexus_depth_um - usual.plexus_depth_um:+.1f} µm from the surface, "
            f"and {thin.plexus_under_dej_um - usual.plexus_under_dej_um:+.1f} µm from the DEJ"
        )


def write_dicom(path: Path, pixels: np.ndarray) -> Path:
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    dataset.set_pixel_data(pixels, "RGB" if pixels.ndim == 4 else "MONOCHROME2", 8 * pixels.itemsize)
    dataset.PixelSpacing, dataset.SpacingBetweenSlices = [0.0044, 0.0044], 0.05
    dataset.save_as(path, enforce_file_format=True)
    return path


def exported(scan: skinoct.Scan, folder: Path) -> dict[str, Path]:
    """Grey and flow each take half of the colour export's range, so nothing is clipped."""
    grey, flow = (scan.pixels >> 9).astype(np.uint8), ((scan.flow + 256.0) // 512).clip(0, 127).astype(np.uint8)
    write_dicom(folder / "arm_D.dcm", scan.flow)
    return {
        "paired": write_dicom(folder / "arm_S.dcm", scan.pixels),
        "colour": write_dicom(folder / "colour.dcm", np.stack([grey + flow, grey, grey], axis=-1)),
    }


def exports() -> None:
    for seed in SEEDS[1:]:
        with tempfile.TemporaryDirectory() as folder:
            files = exported(simulated(seed, with_density(0.2), SCANNER)[0].scan, Path(folder))
            paired, colour = (
                skinoct.measure_vessels(scan, skinoct.segment(scan, skin="thin")).iloc[0]
                for scan in map(skinoct.read, files.values())
            )
        for name, scale in (
            ("vessel_density", 1),
            ("plexus_depth_um", 1),
            ("superficial_flow", 512),
            ("deep_flow", 512),
        ):
            print(f"{name}: colour differs from paired by {scale * colour[name] / paired[name] - 1:+.1%}")


def cpu_s(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def speed() -> None:
    """A small volume is tiled to a VivoSight's size. Each time is the least processor time of three runs."""
    small = skinoct.simulate(2, with_density(0.3), replace(SCANNER, shape=(30, VIVOSIGHT[1], 340))).scan
    grown = [(0, whole - part) for whole, part in zip(VIVOSIGHT, small.pixels.shape, strict=True)]
    pixels, flow = (np.pad(each, grown, "symmetric") for each in (small.pixels, small.flow))
    scan = skinoct.Scan(pixels, SCANNER.spacing_um, flow=flow)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        skinoct.measure_study(write_dicom(folder / "first_S.dcm", small.pixels), folder / "first")
        write_dicom(folder / "first_D.dcm", small.flow)
        skinoct.measure_study(folder / "first_S.dcm", folder / "first")
        files = {"structure alone": write_dicom(folder / "alone.dcm", pixels), **exported(scan, folder)}
        rounds = [
            [cpu_s(partial(skinoct.measure_study, file, folder / f"{kind} {turn}")) for kind, file in files.items()]
            for turn in range(ROUNDS)
        ]
        times = dict(zip(files, np.min(rounds, axis=0), strict=True))
        layers = skinoct.open_results(folder / "paired 0").layers("arm_S.dcm")
    for kind, taken in times.items():
        print(f"measure, {kind}: {taken:.2f} s ({taken / times['structure alone'] - 1:+.0%})")
    print(f"measure_vessels: {cpu_s(lambda: skinoct.measure_vessels(scan, layers)):.2f} s")

    found = find_vessels(scan, layers)
    picture = cv2.resize(found.brightness.max(axis=1).astype(float), (VIVOSIGHT[2],) * 2)

    def baseline() -> None:
        vesselness = frangi(picture, sigmas=(1, 3, 5, 7), black_ridges=False)
        skeletonize(vesselness > threshold_otsu(vesselness))

    ours = cpu_s(lambda: network_of(found.covered, found.seen, (50, 4.4 * found.grid.columns)))
    print(f"length and diameter: {ours:.3f} s; Frangi, Otsu and thinning: {cpu_s(baseline):.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, diameters, steadiness, exports, speed)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
