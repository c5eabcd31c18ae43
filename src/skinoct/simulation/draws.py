"""The kinds of range that the simulator's numbers are drawn from."""

import math
from dataclasses import dataclass
from typing import Union

import numpy as np

# A plain number is a range of one value.
Range = Union[float, "Between", "LogBetween", "Mostly"]


@dataclass(frozen=True)
class Between:
    low: float
    high: float


@dataclass(frozen=True)
class LogBetween:
    """Every ratio is equally likely."""

    low: float
    high: float


@dataclass(frozen=True)
class Mostly:
    """From `usual` in this `share` of the samples, and from `other` in the rest."""

    share: float
    usual: Range
    other: Range = 0.0


class Rarely(Mostly):
    """Its `other` makes a hard case, and is drawn only for a `careless` scanner."""


@dataclass(frozen=True)
class Ripple:
    """A smooth variation along the skin: its standard deviation, and the size of its features."""

    strength: Range
    size_um: Range


@dataclass(frozen=True)
class Mottle:
    """A smooth variation in depth and along the skin."""

    strength: Range
    depth_um: Range
    across_um: Range


@dataclass(frozen=True)
class Patches:
    """Stretches of skin where a ripple of unit strength passes `rarity`. They fade in over `softness`."""

    size_um: Range
    rarity: Range
    softness: float


@dataclass(frozen=True)
class Blobs:
    """Patches in depth and along the skin."""

    depth_um: Range
    across_um: Range
    rarity: Range
    softness: float


def drawn(values: Range, rng: np.random.Generator) -> float:
    """One value from a range.

    Examples
    --------
    >>> drawn(Mostly(1.0, Between(3, 3), 99), np.random.default_rng(0))
    3.0
    """
    match values:
        case Between(low, high):
            return low + (high - low) * rng.random()
        case LogBetween(low, high):
            return low * math.exp(math.log(high / low) * rng.random())
        case Mostly(share, usual, other):
            return drawn(usual if rng.random() < share else other, rng)
        case _:
            return float(values)
