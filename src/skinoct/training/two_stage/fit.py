"""The training loop that the bundled model's networks share."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from skinoct.training.loop import muon_cycle, one_cycle, place, tensor
from skinoct.training.two_stage.examples import TrainingScans
from skinoct.training.two_stage.network import BoundaryNet

TARGET_SIGMA_ROWS = 0.7
# Without it a network grows certain, on real scans too, of what only the simulator makes certain.
KIND_DOUBT = 0.02
TISSUE_WEIGHT = 4.0


def fit(
    network: BoundaryNet,
    next_batch: Callable[[], TrainingScans],
    steps: int,
    peak_rate: float,
    advance: Callable[[], object],
    from_nothing: bool = False,
) -> None:
    """Train `network` in place for one cycle of `steps` batches.

    The lesion network has the most to learn. When it starts `from_nothing` it is updated by Muon, and also learns to
    tell epidermis from dermis in each pixel, through a head that is then dropped.
    """
    tissue_head = nn.Conv2d(network.depth_head.in_channels, 1, 1) if from_nothing else None

    def loss() -> Tensor:
        batch = next_batch()
        depths, visible = tensor(batch.depths), tensor(batch.visible)
        levels, columns = network.features(tensor(batch.images))
        depth_logits, visible_logits, *kind_logits = network.heads(levels, columns)
        total = boundary_loss(depth_logits, visible_logits, depths, visible)
        if tissue_head:
            total = total + TISSUE_WEIGHT * tissue_loss(tissue_head(levels[0]), depths, visible, network.stride)
        for logits in kind_logits:
            total = total + functional.cross_entropy(logits, tensor(batch.kinds).long(), label_smoothing=KIND_DOUBT)
        return total

    cycle = muon_cycle if from_nothing else one_cycle
    step = cycle(place(nn.ModuleList(filter(None, [network, tissue_head]))).train(), loss, steps, peak_rate)
    for _ in range(steps):
        step()
        advance()


def boundary_loss(depth_logits: Tensor, visible_logits: Tensor, depths: Tensor, visible: Tensor) -> Tensor:
    """Cross-entropy against a narrow Gaussian at each visible boundary, plus that of whether it is visible."""
    rows = (depths.floor().unsqueeze(-1) + torch.arange(-2, 3, device=depths.device)).clamp(
        0, depth_logits.shape[-1] - 1
    )
    target = torch.softmax(-0.5 * ((rows + 0.5 - depths.unsqueeze(-1)) / TARGET_SIGMA_ROWS) ** 2, -1)
    placing = -(target * depth_logits.log_softmax(-1).gather(-1, rows.long())).sum(-1)
    labelled, visible = visible.isfinite(), visible.nan_to_num()
    seeing = functional.binary_cross_entropy_with_logits(visible_logits, visible, reduction="none") * labelled
    return (placing * visible + seeing).sum(1).mean()


def tissue_loss(logits: Tensor, depths: Tensor, visible: Tensor, stride: tuple[int, int]) -> Tensor:
    """Cross-entropy of whether each pixel lies above the boundary, in the columns where that is visible."""
    depths, visible = depths[..., None, :: stride[1]] / stride[0], visible[..., None, :: stride[1]].nan_to_num()
    above = (depths - torch.arange(logits.shape[2], device=depths.device)[:, None]).clamp(0, 1)
    return functional.binary_cross_entropy_with_logits(logits.float(), above, weight=visible)
