"""How inner loops are compiled.

The first use of a method waits for this. Arithmetic on whole arrays, and assigning one array to
another, can each add seconds to that wait, so kernels spell out their loops.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.extending import register_jitable

# All of fast math but the licence to ignore NaN and infinity, which runs must notice.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}

# Serial, because two threads inside parallel kernels abort the process.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": _FAST_MATH,
    "no_cfunc_wrapper": True,  # nothing calls a kernel from C
}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on first use, and run it without the GIL.

    It is kept on disk, or only in memory where numba finds no folder that it may write to.
    """
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """A part of a kernel, pasted in before compiling. A called one is optimised twice."""
    return numba.njit(**_OPTIONS, inline="always")(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A small helper that becomes part of each kernel that calls it.

    Unlike a kernel, it is not compiled again for each constant argument.
    """
    return register_jitable(**_OPTIONS, forceinline=True)(function)
