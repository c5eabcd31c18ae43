"""How every loop is compiled: cached on disk, without Python's lock, and with NumPy's rules for division."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

# The last release whose private cache interface `_QuickCache` has been checked against. Later ones use numba's own.
CHECKED_NUMBA = (0, 68)

Function = TypeVar("Function", bound=Callable[..., Any])


class _QuickCache(FunctionCache):
    """numba imports its whole compiler before it looks in the cache, which takes half a second of every command.
    Machine code that is already there needs only its runtime."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        from numba.core.runtime.nrt import rtsys

        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):  # A full disk is no reason not to run.
            super().save_overload(signature, result)


def compiled(*fast_math: str) -> Callable[[Function], Function]:
    """`fast_math` names the LLVM flags that the function can stand, such as `reassoc` for a sum or `fast` for all.

    Each kind of array that a loop allocates adds a fifth of a second to the first run, so few do.
    """

    def decorate(function: Function) -> Function:
        options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": set(fast_math) or False}
        dispatcher: Any = numba.jit(**options)(function)  # type: ignore[call-overload]
        # With no writable folder at all, in the install or the user's home, it is compiled afresh in each run.
        with suppress(RuntimeError):
            if numba.version_info.short <= CHECKED_NUMBA:
                dispatcher._cache = _QuickCache(function)
            else:
                dispatcher.enable_caching()
        return cast(Function, dispatcher)

    return decorate
