"""How well ten labelled scans teach a tissue or a scanner that the bundled model does not know.

    python benchmarks/learning.py [FOLDER OF LABELLED SCANS] [CASE...]

The tissues are simulated. The real scans are declared at three pixel sizes, and each volume is held out in turn.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import skinoct
from skinoct import Scanner, Skin
from skinoct.evaluation.scores import compare, scores
from skinoct.io.labelled import Labelled, read_labelled
from skinoct.io.options import ReadOptions
from skinoct.training.train import trained

LABELLED, NEW = 10, 12
CELLULAR = Scanner((1, 380, 1100), (1.0, 1.1, 1.0), surface_um=60, speckle_um=(0.9, 0.9), looks=3)
TISSUES = {
    "mouse": (Skin(living_epidermis_um=22, contrast_db=5), Scanner((1, 300, 700), surface_um=300)),
    "mouse-fine": (Skin(living_epidermis_um=22, contrast_db=5), replace(CELLULAR, spacing_um=(1.5, 2.5, 2.5))),
    "cellular": (Skin(living_epidermis_um=70, contrast_db=-4, epidermis_per_mm=6, dermis_per_mm=6), CELLULAR),
    "equivalent": (
        Skin("thick", living_epidermis_um=55, stratum_corneum_um=30, contrast_db=-3, dermis_texture=0.2),
        Scanner((1, 400, 800), (2.5, 4.0, 50.0), surface_um=250, speckle_um=(2.0, 3.0)),
    ),
}
PIXELS_UM = (4.4, 1.1, 13.0)


def simulated(tissue: str, seed: int) -> Labelled:
    """A sample whose layers are up to about a third thicker or thinner than the tissue's usual ones."""
    (skin, scanner), size = TISSUES[tissue], np.random.default_rng(seed).lognormal(0, 0.15)
    skin = replace(
        skin, living_epidermis_um=size * skin.living_epidermis_um, stratum_corneum_um=size * skin.stratum_corneum_um
    )
    sample = skinoct.simulate(seed, skin, scanner)
    surface, corneum, dej = sample.geometry
    labels = skinoct.Layers(surface, dej, stratum_corneum=corneum if skin.kind == "thick" else None)
    return Labelled(str(seed), str(seed), "", sample.scan, labels, {})


def timed_training(scans: list[Labelled]) -> tuple[skinoct.Model, str]:
    start, used = time.perf_counter(), time.process_time()
    model = trained(scans, None).model
    taken = f"{time.perf_counter() - start:.0f} s ({time.process_time() - used:.0f} s of CPU)"
    return model, f"{model.bundle.method} at {model.bundle.working_step_um[0]:.2f} µm | {taken}"


def tissue_row(tissue: str) -> str:
    model, how = timed_training([simulated(tissue, seed) for seed in range(LABELLED)])
    errors = []
    for labelled in (simulated(tissue, seed) for seed in range(100, 100 + NEW)):
        found = skinoct.segment(labelled.scan, model).epidermis_px
        if np.isfinite(found).any():
            errors.append(abs(np.nanmean(found) / labelled.labels.epidermis_px.mean() - 1))
    declined = {}
    for kind in ("phantom", "empty", "thin"):
        samples = (skinoct.simulate(seed, Skin(kind), TISSUES[tissue][1]).scan for seed in range(200, 200 + NEW))
        declined[kind] = sum(np.isnan(skinoct.segment(scan, model).dej).all() for scan in samples)
    error = f"{np.median(errors):.1%}, at most {max(errors):.1%}" if errors else "none"
    return f"| {tissue} | {how} | {len(errors)} of {NEW} | {error} | {' | '.join(map(str, declined.values()))} |"


def real_row(folder: Path, pixel_um: float, held_out: str) -> str:
    scans = read_labelled(folder / "manifest.csv", ReadOptions(spacing_um=(pixel_um, pixel_um)))
    model, how = timed_training([labelled for labelled in scans if labelled.subject != held_out][::2])
    found = scores(compare([labelled for labelled in scans if labelled.subject == held_out], model))
    return f"| {pixel_um} µm, {held_out} held out | {how} | {found['dej_px']:.2f} | {found['coverage']:.3f} |"


def main(folder: Path, cases: list[str]) -> None:
    print("| Tissue | Model | Training | Measured | Error of thickness | Phantoms declined | Empty | Human skin |")
    for tissue in (name for name in TISSUES if name in cases or not cases):
        print(tissue_row(tissue), flush=True)
    print("| Real scans | Model | Training | DEJ error, px | Coverage |")
    for held_out, pixel_um in ((subject, size) for subject in "abc" for size in PIXELS_UM):
        if folder.is_dir() and (f"{held_out}{pixel_um:g}" in cases or not cases):
            print(real_row(folder, pixel_um, held_out), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data/labelled-skin"), sys.argv[2:])
