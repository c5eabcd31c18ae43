"""The compact U-Net that each of the bundled model's networks is."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from skinoct.segmentation.methods.two_stage import band
from skinoct.segmentation.methods.two_stage.opinions import KINDS
from skinoct.training.export import fold_batch_norms, to_onnx, weights_of


def _conv(inputs: int, outputs: int, stride: int = 1, lateral_dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, (1, lateral_dilation), (1, lateral_dilation), bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class RowContext(nn.Module):
    """Tells each pixel what its row looks like across the whole scan: a faint layer shows in that average."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(
            nn.Conv2d(channels, channels, (3, 1), padding=(1, 0)), nn.ReLU(), nn.Conv2d(channels, channels, 1)
        )

    def forward(self, features: Tensor) -> Tensor:
        context: Tensor = self.mix(features.mean(3, keepdim=True))
        return features + context


class KindHead(nn.Module):
    """Each column votes, with a weight of its own choosing: those behind a rim or in a shadow know nothing."""

    def __init__(self, channels: int, kinds: int) -> None:
        super().__init__()
        self.weigh = nn.Conv2d(channels, 1, 1)
        self.decide = nn.Sequential(nn.Conv2d(channels, channels, 1), nn.ReLU(), nn.Conv2d(channels, kinds, 1))

    def forward(self, columns: Tensor) -> Tensor:
        weights = self.weigh(columns).sigmoid()
        pooled = (weights * columns).mean(3, keepdim=True) / (weights.mean(3, keepdim=True) + 0.05)
        logits: Tensor = self.decide(pooled)
        return logits[:, :, 0, 0]


class BoundaryNet(nn.Module):
    """For each boundary and column, logits over depth, and a logit that the boundary can be visible at all.

    With `kinds`, it also gives a logit for each kind of sample that the whole input could be. The input's height
    and width must be multiples of 8 times the stem's `stride`. A `local` network sees only the skin near each column.
    """

    def __init__(
        self,
        inputs: int,
        boundaries: int,
        widths: tuple[int, ...],
        stride: tuple[int, int],
        kinds: int = 0,
        local: bool = False,
    ) -> None:
        super().__init__()
        self.inputs, self.boundaries, self.stride = inputs, boundaries, stride
        first, last = widths[0], widths[-1]
        self.stem = nn.Sequential(
            nn.Conv2d(inputs, first, (stride[0] + 4, stride[1] + 2), stride, (2, 1), bias=False),
            nn.BatchNorm2d(first),
            nn.ReLU(inplace=True),
        )
        self.down = nn.ModuleList(
            nn.Sequential(
                _conv(fine, coarse, stride=2), _conv(coarse, coarse), nn.Identity() if local else RowContext(coarse)
            )
            for fine, coarse in pairwise(widths)
        )
        self.wide = nn.ModuleList(_conv(last, last, lateral_dilation=dilation) for dilation in (2, 4))
        self.column_context = nn.Sequential(nn.Conv2d(last, last, (1, 3), padding=(0, 1)), nn.ReLU())
        self.reduce = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(_conv(fine, fine) for fine in widths[:-1])
        self.depth_head = nn.Conv2d(first, boundaries * stride[0] * stride[1], (3, 1), padding=(1, 0))
        self.local_seen = nn.Conv2d(widths[1], 32, (1, 3), padding=(0, 1))
        self.global_seen = nn.Conv2d(last, 32, 1)
        self.seen_head = nn.Conv2d(32, boundaries, 1)
        self.kind_head = KindHead(last, kinds) if kinds else None

    def forward(self, image: Tensor) -> list[Tensor]:
        """(batch, inputs, depth, width) to logits: (batch, boundaries, width, depth), the same less depth, kinds."""
        return self.heads(*self.features(image))

    def features(self, image: Tensor) -> tuple[list[Tensor], Tensor]:
        """The features at each scale, from the finest, and those that sum up each column."""
        levels = [self.stem(image)]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for wide in self.wide:
            features = features + wide(features)
        columns = self.column_context(features.amax(2, keepdim=True))
        features = features + columns
        for level in reversed(range(len(levels))):
            enlarged = functional.interpolate(self.reduce[level](features), scale_factor=2.0)
            features = levels[level] = self.up[level](levels[level] + enlarged)
        return levels, columns

    def heads(self, levels: list[Tensor], columns: Tensor) -> list[Tensor]:
        features = levels[0]
        visible = self.local_seen(levels[1].amax(2, keepdim=True)) + self.global_seen(columns.mean(3, keepdim=True))
        visible = functional.interpolate(
            self.seen_head(visible.relu()), scale_factor=(1.0, 2.0 * self.stride[1]), mode="bilinear"
        )
        batch, _, rows, width = features.shape
        # A pixel shuffle with depth last, as two swaps: onnxruntime does those five times as fast as one permutation.
        logits = self.depth_head(features).reshape(-1, self.stride[0], rows, width).transpose(1, 2)
        logits = logits.reshape(batch * self.boundaries, -1, width).transpose(1, 2)
        outputs = [logits.reshape(batch, self.boundaries, width * self.stride[1], -1), visible[:, :, 0]]
        return [*outputs, self.kind_head(columns)] if self.kind_head else outputs


class Probabilities(nn.Module):
    """The form that is exported."""

    def __init__(self, network: BoundaryNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> list[Tensor]:
        depth_logits, visible_logits, *kind_logits = self.network(image)
        return [depth_logits.softmax(-1), visible_logits.sigmoid(), *(each.softmax(-1) for each in kind_logits)]


def exported(network: BoundaryNet) -> bytes:
    outputs = ["where", "visible", "kind"] if network.kind_head else ["where", "visible"]
    return to_onnx(Probabilities(fold_batch_norms(network)), network.inputs, outputs)


def restored(blank: BoundaryNet, graph: bytes) -> BoundaryNet:
    """The network that was `exported` as `graph`, which is the only copy of its weights that a model keeps."""
    holder = Probabilities(fold_batch_norms(blank))
    holder.load_state_dict(weights_of(graph))
    return holder.network


def surface_network() -> BoundaryNet:
    return BoundaryNet(inputs=1, boundaries=1, widths=(16, 24, 32, 48), stride=(4, 2))


def band_network(kinds: int = len(KINDS)) -> BoundaryNet:
    return BoundaryNet(inputs=band.CHANNELS, boundaries=3, widths=(24, 32, 48, 64), stride=(2, 4), kinds=kinds)


def deep_network() -> BoundaryNet:
    return BoundaryNet(inputs=band.CHANNELS, boundaries=3, widths=(16, 24, 32, 64), stride=(2, 2), kinds=len(KINDS))


def lesion_network() -> BoundaryNet:
    return BoundaryNet(band.CHANNELS + 1, 1, widths=(16, 48, 64, 96), stride=(2, 2), kinds=len(KINDS), local=True)
