"""How every loop is compiled: cached on disk, without Python's lock, and with NumPy's rules for division."""

from collections.abc import Callable
from typing import Any, cast

import numba


def compiled[Function: Callable[..., Any]](*fast_math: str) -> Callable[[Function], Function]:
    """`fast_math` names the LLVM flags that the function can stand, such as `reassoc` for a sum or `fast` for all.

    Each kind of array that a loop allocates adds a fifth of a second to the first run, so few do.
    """

    def decorate(function: Function) -> Function:
        options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": set(fast_math) or False}
        try:
            return cast(Function, numba.jit(cache=True, **options)(function))
        except RuntimeError:  # There is no writable folder, in the install or the user's home.
            return cast(Function, numba.jit(**options)(function))

    return decorate
