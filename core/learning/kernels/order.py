"""Visiting rows in a random order, quickly."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from core.compiled import inlined, kernel

_AHEAD = 12  # rows


@kernel
def shuffle(order: np.ndarray, seed: int) -> None:
    """Fisher–Yates with the SplitMix64 generator, which is several times quicker than numpy's."""
    state = np.uint64(seed) * np.uint64(0xD1342543DE82EF95)
    for last in range(len(order) - 1, 0, -1):
        state += np.uint64(0x9E3779B97F4A7C15)
        bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        other = ((bits >> np.uint64(32)) * np.uint64(last + 1)) >> np.uint64(32)
        order[last], order[other] = order[other], order[last]


@intrinsic
def _prefetch(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, word = ir.PointerType(ir.IntType(8)), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(hint, [builder.inttoptr(arguments[0], pointer), word(0), word(3), word(1)])

    return types.void(types.intp), generate


@inlined
def prefetch_row(terms: np.ndarray, targets: np.ndarray, order: np.ndarray, at: int) -> None:
    """Ask for a row that is soon due. Waiting for memory is most of the cost of a shuffled pass."""
    row, size = order[min(at + _AHEAD, len(order) - 1)], terms.strides[0]
    start = np.intp(terms.ctypes.data) + row * size
    for offset in range(0, min(size, 512) + 56, 64):
        _prefetch(start + offset)  # type: ignore[call-arg]
    _prefetch(np.intp(targets.ctypes.data) + row * 8)  # type: ignore[call-arg]
