"""Make the models that come with skinoct. No real scan goes into their weights."""

from dataclasses import asdict, replace

from skinoct.progress import Progress
from skinoct.segmentation.bundle import TRACED, ModelBundle
from skinoct.segmentation.grid import WORKING_STEP_UM
from skinoct.segmentation.methods.attenuation_path import PathSettings
from skinoct.segmentation.methods.hmm import HmmSettings
from skinoct.training.hmm import hmm_parameters
from skinoct.training.simulated import thin_skin
from skinoct.training.train import need_torch

# The attenuation path finds the entrance peak's steepest rise, which is already near its top. Fitted as TRACED is.
STEEPEST_RISE_UM = -2.0
# The bundled model's prior holds its line this far above the DEJ. Fitted likewise.
BUNDLED_DEJ_UM = 2.0
# Columns twice as wide as the usual scanner's calm the speckle.
HMM_SCANS, HMM_STEP_UM = 300, (4.4, 8.8)


def built_in(name: str, seed: int, progress: Progress) -> ModelBundle:
    if name == "attenuation-path":
        landmarks = replace(TRACED, surface_um=STEEPEST_RISE_UM)
        return ModelBundle(name, WORKING_STEP_UM, landmarks, asdict(PathSettings(skin_check="thin")))
    bundle = _hmm(seed, progress) if name == "hmm" else _network(name, seed, progress)
    landmarks = replace(TRACED, dej_um=TRACED.dej_um + BUNDLED_DEJ_UM) if name == "bundled" else TRACED
    return replace(bundle, landmarks=landmarks, training={"data": "simulated scans only", **bundle.training})


def _hmm(seed: int, progress: Progress) -> ModelBundle:
    settings = HmmSettings(skin_check="thin")
    learned = hmm_parameters(thin_skin(HMM_SCANS, seed, HMM_STEP_UM, progress), settings, progress)
    training = {"seed": seed, "scans": HMM_SCANS}
    return ModelBundle("hmm", HMM_STEP_UM, settings=asdict(settings), learned=learned, training=training)


def _network(name: str, seed: int, progress: Progress) -> ModelBundle:
    need_torch()
    from skinoct.training.pretrain_patch_cnn import PatchRecipe, pretrained_patch_cnn
    from skinoct.training.pretrain_unet import UNetRecipe, pretrained_unet
    from skinoct.training.two_stage.pretrain import PretrainingRecipe, pretrained

    if name == "bundled":
        return pretrained(PretrainingRecipe(seed), progress)
    if name == "unet":
        return pretrained_unet(UNetRecipe(seed), progress)
    return pretrained_patch_cnn(PatchRecipe(seed), progress)
