"""Make the models that come with skinoct. No real scan goes into their weights."""

from dataclasses import replace

import numpy as np

from skinoct.io.labelled import Labelled
from skinoct.progress import Progress
from skinoct.segmentation.bundle import TRACED, ModelBundle
from skinoct.segmentation.grid import WORKING_STEP_UM
from skinoct.segmentation.registry import load_model
from skinoct.simulation import Scanner, simulate
from skinoct.simulation.population import random_skin
from skinoct.training.learner import TrainingTask
from skinoct.training.train import learner_for, need_torch

# The attenuation path finds the entrance peak's steepest rise, which is already near its top. Fitted likewise.
STEEPEST_RISE_UM = -2.0

# The published methods see too little at once to cope with the bundled model's range. They get thin skin in air.
SCANS, THICKNESS_UM = 300, (50, 160)
SCANNER = Scanner((1, 300, 640))
SETTINGS = {"cnn-gs-skin": {"updates": 3000, "batch": 128, "augment": False}, "hmm": {}}


def built_in(name: str, seed: int, progress: Progress) -> ModelBundle:
    if name == "attenuation-path":
        return ModelBundle(
            name, WORKING_STEP_UM, replace(TRACED, surface_um=STEEPEST_RISE_UM), {"skin_check": "layers"}
        )
    if name == "bundled":
        need_torch()
        from skinoct.training.two_stage.pretrain import PretrainingRecipe, pretrained

        bundle = pretrained(PretrainingRecipe(seed), progress)
    else:
        task = TrainingTask(
            name,
            {**SETTINGS[name], "skin_check": "layers"},
            seed,
            SCANNER.spacing_um[:2],
            load_model().bundle,
            progress,
        )
        learner = learner_for(task)
        learner.learn(_thin_skin(seed, progress), [])
        learned = learner.bundle()
        assert learned
        bundle = replace(learned, training={"seed": seed, "scans": SCANS})
    return replace(bundle, landmarks=TRACED, training={"data": "simulated scans only", **bundle.training})


def _thin_skin(seed: int, progress: Progress) -> list[Labelled]:
    rng = np.random.default_rng(seed)
    scans: list[Labelled] = []
    with progress("Simulating", SCANS) as advance:
        while len(scans) < SCANS:
            skin = random_skin(rng)
            if skin.kind == "thin" and THICKNESS_UM[0] <= skin.living_epidermis_um <= THICKNESS_UM[1]:
                scanner = replace(SCANNER, signal_db=rng.uniform(18, 36), looks=int(rng.integers(1, 4)))
                sample = simulate(int(rng.integers(2**62)), skin, scanner)
                scans.append(Labelled(str(len(scans)), "", "", sample.scan, sample.layers, {}))
                advance()
    return scans
