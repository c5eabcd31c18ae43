"""The training loop that the bundled model's networks share."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from skinoct.training.loop import one_cycle, place, tensor
from skinoct.training.two_stage.examples import TrainingScans
from skinoct.training.two_stage.network import BoundaryNet

TARGET_SIGMA_ROWS = 0.7
# Without it a network grows certain, on real scans too, of what only the simulator makes certain.
KIND_DOUBT = 0.02


def fit(
    network: BoundaryNet,
    next_batch: Callable[[], TrainingScans],
    steps: int,
    peak_rate: float,
    advance: Callable[[], object],
) -> None:
    """Train `network` in place for one cycle of `steps` batches."""

    def loss() -> Tensor:
        batch = next_batch()
        depth_logits, visible_logits, *kind_logits = network(tensor(batch.images))
        total = boundary_loss(depth_logits, visible_logits, tensor(batch.depths), tensor(batch.visible))
        for logits in kind_logits:
            total = total + functional.cross_entropy(logits, tensor(batch.kinds).long(), label_smoothing=KIND_DOUBT)
        return total

    step = one_cycle(place(network).train(), loss, steps, peak_rate)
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
