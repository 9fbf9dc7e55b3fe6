"""Gradient vector flow (Xu and Prince 1998), by multigrid."""

import numpy as np

from core.compiled import kernel
from core.imaging.filters import pooled

_MAX_CYCLES = 30
_SWEEPS = 2


def gradient_vector_flow(
    gradient: np.ndarray,
    mu: float,
    cell: tuple[float, float] = (1.0, 1.0),
    tolerance: float = 1e-3,
) -> np.ndarray:
    """The v that minimises ∫ μ|∇v|² + |∇f|²|v − ∇f|², for ∇f as (2, rows, columns).

    It solves |∇f|²·v − μ∇²v = |∇f|²·∇f. The paper diffuses towards that solution, in as many steps
    as the image has pixels. Here coarser grids carry the flow across the image in a few cycles.
    """
    gradient = np.ascontiguousarray(gradient, np.float32)
    weights = [gradient[0] ** 2 + gradient[1] ** 2 + np.float32(1e-12)]
    while max(weights[-1].shape) > 2:
        weights.append(pooled(weights[-1], (2, 2), np.add))
    links = (np.float32(mu / cell[0] ** 2), np.float32(mu / cell[1] ** 2))
    flow = np.zeros((2, gradient.shape[1] + 2, gradient.shape[2] + 2), np.float32)
    enough = tolerance * float(np.sqrt(weights[0].max()))
    for component, source in zip(flow, gradient * weights[0], strict=True):
        for _ in range(_MAX_CYCLES):
            if _cycle(component, source, weights, links) <= enough:
                break
    return flow[:, 1:-1, 1:-1]


def _cycle(
    v: np.ndarray, source: np.ndarray, weights: list[np.ndarray], links: tuple[np.float32, ...]
) -> float:
    """Smooth the error, remove what is left of it on a coarser grid, and return its size."""
    _relax(v, source, weights[0], *links)
    if len(weights) == 1:
        return 0.0
    residual = _coarse_residual(v, source, weights[0], *links)
    error = np.zeros((residual.shape[0] + 2, residual.shape[1] + 2), np.float32)
    _cycle(error, residual, weights[1:], links)
    size = _correct(v, error)
    _relax(v, source, weights[0], *links)
    return size


@kernel
def _mirror(v: np.ndarray) -> None:
    """The outermost samples repeat their neighbours, so that nothing flows across the border."""
    rows, columns = v.shape
    for j in range(columns):
        v[0, j], v[rows - 1, j] = v[1, j], v[rows - 2, j]
    for i in range(rows):
        v[i, 0], v[i, columns - 1] = v[i, 1], v[i, columns - 2]


@kernel
def _relax(
    v: np.ndarray, source: np.ndarray, weight: np.ndarray, down: float, across: float
) -> None:
    """Damped Jacobi along each row, which vectorises, and Gauss–Seidel from row to row."""
    rows, columns = source.shape
    fresh = np.empty(columns, np.float32)
    centre, damping = down + down + across + across, np.float32(0.9)
    for _ in range(_SWEEPS):
        _mirror(v)
        for i in range(rows):
            above, here, below, given, own = v[i], v[i + 1], v[i + 2], source[i], weight[i]
            for j in range(columns):
                pull = down * (above[j + 1] + below[j + 1]) + across * (here[j] + here[j + 2])
                fresh[j] = (given[j] + pull) / (own[j] + centre)
            for j in range(columns):
                here[j + 1] += damping * (fresh[j] - here[j + 1])
    _mirror(v)


@kernel
def _coarse_residual(
    v: np.ndarray, source: np.ndarray, weight: np.ndarray, down: float, across: float
) -> np.ndarray:
    rows, columns = source.shape
    coarse = np.zeros(((rows + 1) // 2, (columns + 1) // 2), np.float32)
    line = np.zeros(columns + 1, np.float32)
    for i in range(rows):
        above, here, below, given, own = v[i], v[i + 1], v[i + 2], source[i], weight[i]
        for j in range(columns):
            at = here[j + 1]
            bend = down * (above[j + 1] + below[j + 1] - at - at)
            line[j] = given[j] - own[j] * at + bend + across * (here[j] + here[j + 2] - at - at)
        summed = coarse[i // 2]
        for j in range(len(summed)):
            summed[j] += line[2 * j] + line[2 * j + 1]
    return coarse


@kernel
def _correct(v: np.ndarray, error: np.ndarray) -> float:
    """Add the bilinear enlargement of a coarse error, and return its largest value."""
    near, far, largest = np.float32(0.75), np.float32(0.25), np.float32(0)
    mixed = np.empty(error.shape[1], np.float32)
    for i in range(v.shape[0] - 2):
        own, other, here = error[i // 2 + 1], error[i // 2 + 2 * (i % 2)], v[i + 1]
        for j in range(len(mixed)):
            mixed[j] = near * own[j] + far * other[j]
        for j in range(len(mixed) - 2):
            here[2 * j + 1] += near * mixed[j + 1] + far * mixed[j]
            here[2 * j + 2] += near * mixed[j + 1] + far * mixed[j + 2]
            largest = max(largest, abs(mixed[j + 1]))
    return float(largest)
