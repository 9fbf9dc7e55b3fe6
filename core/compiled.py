"""How inner loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

# All of fast math but the licence to ignore NaN and infinity, which runs must notice.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}

# Serial, because two threads inside parallel kernels abort the process.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": _FAST_MATH}


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile a function on first use, and run it without the GIL.

    It is kept on disk, or only in memory where numba finds no folder that it may write to.
    """
    compiled = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A small helper that becomes part of each kernel that calls it."""
    return kernel(function, forceinline=True)
