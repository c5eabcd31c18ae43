"""The training loop that both stages share."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from skinoct.training.examples import Examples
from skinoct.training.network import BoundaryNet

PEAK_LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.05
TARGET_SIGMA_ROWS = 0.7


def fit(
    network: BoundaryNet,
    next_batch: Callable[[], Examples],
    steps: int,
    on_step: Callable[[float], object] = lambda loss: None,
) -> None:
    """Train `network` in place for one cycle of `steps` batches, and leave it ready for inference."""
    network.train().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, PEAK_LEARNING_RATE, steps, pct_start=0.1)
    for _ in range(steps):
        batch = next_batch()
        images = torch.from_numpy(batch.images.astype(np.float32)).contiguous(memory_format=torch.channels_last)
        depth_logits, seen_logits = network(images)
        loss = boundary_loss(
            depth_logits, seen_logits, torch.from_numpy(batch.depths), torch.from_numpy(batch.seen).float()
        )
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        schedule.step()
        on_step(loss.item())
    network.eval()


def boundary_loss(depth_logits: Tensor, seen_logits: Tensor, depths: Tensor, seen: Tensor) -> Tensor:
    """Cross-entropy against a narrow Gaussian at each visible boundary, plus that of whether it is visible."""
    rows = (depths.floor().unsqueeze(-1) + torch.arange(-2, 3)).clamp(0, depth_logits.shape[-1] - 1)
    target = torch.softmax(-0.5 * ((rows + 0.5 - depths.unsqueeze(-1)) / TARGET_SIGMA_ROWS) ** 2, -1)
    placing = -(target * depth_logits.log_softmax(-1).gather(-1, rows.long())).sum(-1)
    seeing = functional.binary_cross_entropy_with_logits(seen_logits, seen, reduction="none")
    return (placing * seen + seeing).sum(1).mean()
