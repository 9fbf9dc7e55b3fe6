"""How inner loops are compiled."""

from collections.abc import Callable
from typing import Any

import numba

# All of fast math but the licence to ignore NaN and infinity, which runs must notice.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}

# Serial, because two threads inside parallel kernels abort the process.
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on first use, keep it on disk, and run it without the GIL."""
    return numba.njit(**_OPTIONS, fastmath=_FAST_MATH)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A small helper that becomes part of each kernel that calls it."""
    return numba.njit(**_OPTIONS, fastmath=_FAST_MATH, forceinline=True)(function)
