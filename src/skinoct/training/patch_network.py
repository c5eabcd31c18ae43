"""The patch classifier of CNN-GS and CNN-GS-skin, and the form of it that runs over a whole band at once."""

import copy
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from skinoct.errors import InputError
from skinoct.segmentation.methods.cnn_gs import PATCH, STEPS, PatchSettings
from skinoct.training.export import to_onnx, weights_of


class PatchNet(nn.Module):
    """Three blocks of an unpadded convolution and a pool of stride 2, then two dense layers as convolutions.

    With `standardised`, each layer's input is scaled to a mean of 0 and a variance of 1, which speeds learning.
    """

    def __init__(self, settings: PatchSettings, standardised: bool = False) -> None:
        super().__init__()
        self.pool, self.pooling = settings.pool, settings.pooling
        size = PATCH
        for _ in settings.filters:
            size = (size - settings.kernel + 1 - settings.pool) // 2 + 1
        if size < 1:
            raise InputError(f"kernel={settings.kernel} and pool={settings.pool} leave nothing of a patch; lower one")
        self.blocks = nn.ModuleList(nn.Conv2d(a, b, settings.kernel) for a, b in pairwise((1, *settings.filters)))
        self.hidden = nn.Conv2d(settings.filters[-1], settings.dense, size)
        self.dropout = nn.Dropout(settings.dropout)
        self.classes = nn.Conv2d(settings.dense, 3, 1)
        self.scalers = nn.ModuleList(
            nn.BatchNorm2d(channels, affine=False) if standardised else nn.Identity()
            for channels in (1, *settings.filters)
        )

    def folded(self) -> PatchNet:
        """A copy in the paper's form, with each scaling folded into the convolution after it."""
        network = copy.deepcopy(self).eval()
        for index, (scaler, conv) in enumerate(zip(self.scalers, (*network.blocks, network.hidden), strict=True)):
            if isinstance(scaler, nn.BatchNorm2d):
                weight, bias = (each.data for each in conv.parameters())
                weight /= (scaler.get_buffer("running_var") + scaler.eps).sqrt()[:, None, None]
                bias -= (weight * scaler.get_buffer("running_mean")[:, None, None]).sum((1, 2, 3))
                network.scalers[index] = nn.Identity()
        return network

    def forward(self, patches: Tensor) -> Tensor:
        """(batch, 1, 55, 55) to logits of (batch, 3)."""
        for level, (conv, kind) in enumerate(zip(self.blocks, self.pooling, strict=True)):
            pool = functional.max_pool2d if kind == "max" else functional.avg_pool2d
            patches = pool(conv(self.scalers[level](patches)).relu_(), self.pool, 2)
        return self.classes(self.dropout(self.hidden(self.scalers[-1](patches)).relu())).flatten(1)


class Dense(nn.Module):
    """The class logits of every patch in an image, at every `step`th column.

    Each pool moves by 1 where the patch network's moves by 2, and what follows it is dilated to make up for that.
    Across, the first pools keep their stride, which skips columns.
    """

    def __init__(self, network: PatchNet, step: int) -> None:
        super().__init__()
        self.network, self.step = network, step

    def forward(self, image: Tensor) -> Tensor:
        network, dilation = self.network, (1, 1)
        for level, (conv, kind) in enumerate(zip(network.blocks, network.pooling, strict=True)):
            assert isinstance(conv, nn.Conv2d)
            image = functional.conv2d(network.scalers[level](image), conv.weight, conv.bias, dilation=dilation).relu()
            stride = (1, 2 if 2**level < self.step else 1)
            if kind == "max":
                image = functional.max_pool2d(image, network.pool, stride, dilation=dilation)
            else:
                mean = torch.full((conv.out_channels, 1, network.pool, network.pool), network.pool**-2)
                image = functional.conv2d(image, mean, stride=stride, dilation=dilation, groups=conv.out_channels)
            dilation = (2 * dilation[0], 2 * dilation[1] // stride[1])
        image = network.scalers[-1](image)
        hidden = functional.conv2d(image, network.hidden.weight, network.hidden.bias, dilation=dilation).relu()
        return network.classes(hidden)


def dense_graph(network: PatchNet, step: int) -> bytes:
    return to_onnx(_probabilities(network.folded(), step), 1, ["classes"])


def dense_graphs(network: PatchNet) -> dict[str, bytes]:
    return {f"step-{step}": dense_graph(network, step) for step in STEPS}


def restored(settings: PatchSettings, graphs: dict[str, bytes]) -> PatchNet:
    """The network whose `dense_graphs` these are."""
    network = PatchNet(settings)
    _probabilities(network, 1).load_state_dict(weights_of(graphs["step-1"]))
    return network


def _probabilities(network: PatchNet, step: int) -> nn.Module:
    return nn.Sequential(Dense(network, step), nn.Softmax(1))
