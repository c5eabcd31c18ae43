"""Ronneberger's U-Net with padded convolutions, and its stored form."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from skinoct.training.export import fold_batch_norms, to_onnx, weights_of


def _block(inputs: int, outputs: int, batch_norm: bool) -> nn.Sequential:
    block = nn.Sequential()
    for channels in (inputs, outputs):
        convolution = nn.Conv2d(channels, outputs, 3, padding=1)
        nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
        normalisation = nn.BatchNorm2d(outputs) if batch_norm else nn.Identity()
        block.append(nn.Sequential(convolution, normalisation, nn.ReLU(inplace=True)))
    return block


class UNet(nn.Module):
    def __init__(self, width: int, batch_norm: bool) -> None:
        super().__init__()
        widths = [width * 2**level for level in range(5)]
        self.down = nn.ModuleList(_block(a, b, batch_norm) for a, b in pairwise([1, *widths]))
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(a, b, 2, 2) for a, b in pairwise(widths[::-1]))
        self.up = nn.ModuleList(_block(a, b, batch_norm) for a, b in pairwise(widths[::-1]))
        self.classes = nn.Conv2d(width, 3, 1)

    def forward(self, image: Tensor) -> Tensor:
        skips = [self.down[0](4 * image - 1)]
        for down in self.down[1:]:
            skips.append(down(functional.max_pool2d(skips[-1], 2)))
        features = skips.pop()
        for enlarge, up in zip(self.enlarge, self.up, strict=True):
            features = up(torch.cat([skips.pop(), enlarge(features)], 1))
        return self.classes(features)


def exported(network: UNet) -> dict[str, bytes]:
    return {"unet": to_onnx(nn.Sequential(fold_batch_norms(network), nn.Softmax(1)), 1, ["classes"])}


def restored(width: int, graphs: dict[str, bytes]) -> UNet:
    """The network that was `exported` as `graphs`. Its batch normalisation is by now part of its convolutions."""
    network = UNet(width, batch_norm=False)
    nn.Sequential(network).load_state_dict(weights_of(graphs["unet"]))
    return network
