"""How a long job says how far it has got, and how it is cancelled."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

# Counts work as done: one unit, or the amount given. To cancel the job it raises, and the job lets that through.
Advance = Callable[..., object]
# Entered for each long step, with its description and its number of units.
Progress = Callable[[str, float], AbstractContextManager[Advance]]


def silent(description: str, total: float) -> AbstractContextManager[Advance]:
    return nullcontext(ignore)


def ignore(amount: object = 1) -> None:
    pass
