"""What every network's training shares: the device, an update, and early stopping."""

import copy
import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import OneCycleLR

from skinoct.layers import Floats

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# The held-out loss is taken this many times in a full run, which stops after this many without a new best.
CHECKS, PATIENCE = 10, 3
WEIGHT_DECAY, LONGEST_GRADIENT = 0.05, 2.0
# A cycle of fewer updates has none in which to warm up.
SHORTEST_CYCLE = 20
# A network's first and last layers have fewer, and do better with AdamW.
LEAST_MUON_CHANNELS = 16


def place[Network: nn.Module](network: Network) -> Network:
    return network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]


def tensor(array: Floats) -> Tensor:
    values = torch.from_numpy(array).to(DEVICE, torch.float32)
    return values.contiguous(memory_format=torch.channels_last) if values.ndim == 4 else values


def update(optimiser: torch.optim.Optimizer, loss: Tensor, longest_gradient: float = math.inf) -> float:
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    nn.utils.clip_grad_norm_([each for group in optimiser.param_groups for each in group["params"]], longest_gradient)
    optimiser.step()
    return loss.item()


def until_plateau(
    network: nn.Module,
    step: Callable[[], object],
    held_out_loss: Callable[[], Tensor] | None,
    updates: int,
    advance: Callable[[], object],
) -> int:
    """Call `step` up to `updates` times, keep the weights with the least held-out loss, and return their age."""
    best_loss, best_at, best = math.inf, updates, None
    interval = max(updates // CHECKS, 1)
    for done in range(1, updates + 1):
        network.train()
        step()
        advance()
        if held_out_loss and done % interval == 0:
            network.eval()
            with torch.no_grad():
                loss = held_out_loss().item()
            if loss < best_loss:
                best_loss, best_at, best = loss, done, copy.deepcopy(network.state_dict())
            elif done - best_at >= PATIENCE * interval:
                break
    if best:
        network.load_state_dict(best)
    return best_at


def one_cycle(network: nn.Module, loss: Callable[[], Tensor], updates: int, peak_rate: float) -> Callable[[], None]:
    """A function that makes the next of `updates` updates by AdamW, at a rate that rises quickly and then falls."""
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = OneCycleLR(optimiser, peak_rate, max(updates, SHORTEST_CYCLE), pct_start=0.1)

    def step() -> None:
        update(optimiser, loss(), LONGEST_GRADIENT)
        schedule.step()

    return step


def muon_cycle(network: nn.Module, loss: Callable[[], Tensor], updates: int, peak_rate: float) -> Callable[[], None]:
    """Return a function like `one_cycle`'s that updates the inner convolutions by Muon, which learns sooner."""
    inner = {
        weights: nn.Parameter(_as_matrix(weights.data))
        for weights in network.parameters()
        if weights.ndim == 4 and min(weights.shape[:2]) >= LEAST_MUON_CHANNELS
    }
    outer = [weights for weights in network.parameters() if weights not in inner]
    optimisers = (
        torch.optim.AdamW(outer, weight_decay=WEIGHT_DECAY, fused=True),
        torch.optim.Muon(list(inner.values()), weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
    )
    length = max(updates, SHORTEST_CYCLE)
    schedules = [
        OneCycleLR(optimiser, peak_rate, length, pct_start=0.1, anneal_strategy="linear", cycle_momentum=False)
        for optimiser in optimisers
    ]

    def step() -> None:
        network.zero_grad()
        torch.autograd.backward(loss())
        nn.utils.clip_grad_norm_(network.parameters(), LONGEST_GRADIENT)
        for weights, matrix in inner.items():
            matrix.grad = None if weights.grad is None else _as_matrix(weights.grad)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()

    return step


def _as_matrix(kernel: Tensor) -> Tensor:
    """Muon takes matrices. This one shares the memory of a kernel that `place` has laid out."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
