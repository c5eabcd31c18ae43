"""Train the built-in U-Net from random weights, on simulated thin skin alone."""

from dataclasses import asdict, dataclass

import numpy as np
import torch
from torch import Tensor

from skinoct.progress import Progress
from skinoct.segmentation.bundle import ModelBundle
from skinoct.segmentation.grid import WORKING_STEP_UM
from skinoct.segmentation.methods.unet import UNetSettings
from skinoct.training.export import fold_batch_norms
from skinoct.training.loop import one_cycle, place, until_plateau
from skinoct.training.simulated import thin_skin
from skinoct.training.unet_crops import batch_of, weighted_loss
from skinoct.training.unet_network import UNet, exported


@dataclass(frozen=True)
class UNetRecipe:
    """The `crop` is tall enough to hold the thickest epidermis, with air over it and dermis under it."""

    seed: int = 0
    scans: int = 2000
    updates: int = 6000
    batch: int = 6
    crop: tuple[int, int] = (192, 48)
    peak_rate: float = 4e-3


def pretrained_unet(recipe: UNetRecipe, progress: Progress) -> ModelBundle:
    torch.manual_seed(recipe.seed)
    settings = UNetSettings(skin_check="thin", pretrained=False)
    samples = thin_skin(recipe.scans, recipe.seed, WORKING_STEP_UM, progress)
    network, rng = place(UNet(settings.width, settings.batch_norm)), np.random.default_rng(recipe.seed)

    def loss() -> Tensor:
        return weighted_loss(network, batch_of([samples], recipe.batch, recipe.crop, rng))

    step = one_cycle(network, loss, recipe.updates, recipe.peak_rate)
    with progress("Training", recipe.updates) as advance:
        until_plateau(network, step, None, recipe.updates, advance)
    # Rounded so, the weights take half the room in the wheel.
    rounded = fold_batch_norms(network).bfloat16().float()
    return ModelBundle(
        "unet",
        WORKING_STEP_UM,
        settings=asdict(settings),
        learned={"weights": sum(each.numel() for each in network.parameters())},
        training=asdict(recipe),
        graphs=exported(rounded),
    )
