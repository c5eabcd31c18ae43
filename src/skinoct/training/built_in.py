"""Make the models that come with skinoct. No real scan goes into their weights."""

from dataclasses import replace

import numpy as np

from skinoct.io.labelled import Labelled
from skinoct.segmentation.grid import WORKING_STEP_UM
from skinoct.segmentation.registry import load_model
from skinoct.segmentation.stored import Landmarks, Stored
from skinoct.simulation import Scanner, simulate
from skinoct.simulation.population import random_skin
from skinoct.training.learner import Job, Stage
from skinoct.training.train import learner_for, need_torch

# People trace the surface along the top of the entrance peak and the DEJ just inside the bright dermis. The surface's
# and the DEJ's offsets are fitted to the real labelled scans, by benchmarks/accuracy.py.
TRACED = Landmarks("traced", surface_um=-9.0, stratum_corneum_um=0.0, dej_um=12.5)
# The attenuation path finds the entrance peak's steepest rise, which is already near its top. Fitted likewise.
STEEPEST_RISE_UM = -2.0

# The published methods see too little at once to cope with the bundled model's range. They get thin skin in air.
SCANS, THICKNESS_UM = 300, (50, 160)
SCANNER = Scanner((1, 300, 640))
SETTINGS = {"cnn-gs-skin": {"updates": 3000, "batch": 128, "augment": False}, "hmm": {}}


def built_in(name: str, seed: int, stage: Stage) -> Stored:
    if name == "attenuation-path":
        return Stored(name, WORKING_STEP_UM, replace(TRACED, surface_um=STEEPEST_RISE_UM), {"skin_check": "layers"})
    if name == "bundled":
        need_torch()
        from skinoct.training.two_stage.pretrain import Recipe, pretrained

        stored = pretrained(Recipe(seed), stage)
    else:
        job = Job(
            name, {**SETTINGS[name], "skin_check": "layers"}, seed, SCANNER.spacing_um[:2], load_model().stored, stage
        )
        learner = learner_for(job)
        learner.learn(_thin_skin(seed, stage), [])
        learned = learner.stored()
        assert learned
        stored = replace(learned, training={"seed": seed, "scans": SCANS})
    return replace(stored, landmarks=TRACED, training={"data": "simulated scans only", **stored.training})


def _thin_skin(seed: int, stage: Stage) -> list[Labelled]:
    rng = np.random.default_rng(seed)
    scans: list[Labelled] = []
    with stage("Simulating", SCANS) as advance:
        while len(scans) < SCANS:
            skin = random_skin(rng)
            if skin.kind == "thin" and THICKNESS_UM[0] <= skin.living_epidermis_um <= THICKNESS_UM[1]:
                scanner = replace(SCANNER, signal_db=rng.uniform(18, 36), looks=int(rng.integers(1, 4)))
                sample = simulate(int(rng.integers(2**62)), skin, scanner)
                scans.append(Labelled(str(len(scans)), "", "", sample.scan, sample.layers, {}))
                advance()
    return scans
