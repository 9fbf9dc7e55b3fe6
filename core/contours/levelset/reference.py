"""One step of each level set on whole arrays, to be read against its equation.

The solvers' kernels compute the same numbers, a chunk of the narrow band at a time, and the tests
hold the two equal away from the border. Lengths are in cells, which are taken to be cubes.
"""

import numpy as np

PHI_MAX = 3.0


def gradient(field: np.ndarray) -> np.ndarray:
    """∇ by central differences, with the components along a first axis."""
    return np.stack(np.gradient(field))


def divergence(vectors: np.ndarray) -> np.ndarray:
    return np.sum([np.gradient(part, axis=axis) for axis, part in enumerate(vectors)], axis=0)


def neighbours(field: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """The field one cell back and one cell on along each axis, with that axis."""
    return [(axis, np.roll(field, side, axis)) for axis in range(field.ndim) for side in (1, -1)]


def curvature(phi: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """κ = div(∇φ/|∇φ|) as the flux through a cell's faces, and its stiffness K = −∂κ/∂φ.

    Dividing a step by 1 + Δt·K takes the cell's own φ at the new time, which is stable for any Δt.
    """
    kappa, stiffness, slopes = np.zeros_like(phi), np.zeros_like(phi), gradient(phi)
    for axis in range(phi.ndim):
        for side in (1, -1):
            on_face = (slopes + np.roll(slopes, side, axis + 1)) / 2
            on_face[axis] = np.roll(phi, side, axis) - phi
            norm = np.sqrt((on_face**2).sum(axis=0) + 0.2**2)  # a plateau has no normal
            kappa += on_face[axis] / norm
            stiffness += 1 / norm
    return kappa, stiffness


def move_front(phi: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Change φ beside the contour, where |∇φ| = 1, by less than a cell."""
    beside = np.any([(other < 0) != (phi < 0) for _, other in neighbours(phi)], axis=0)
    return phi + beside * change.clip(-0.8, 0.8)


def chan_vese_step(
    phi: np.ndarray, fit: np.ndarray, mu: float, dt: float, narrow_band: bool = False
) -> np.ndarray:
    """∂φ/∂t = δ(φ)[μκ + fit], where fit = λ₁(I − c₁)² − λ₂(I − c₂)² − b + τh."""
    kappa, stiffness = curvature(phi)
    delta = 1.0 if narrow_band else 1 / (np.pi * (1 + phi**2))
    change = dt * delta * (mu * kappa + fit) / (1 + dt * delta * mu * stiffness)
    return move_front(phi, change) if narrow_band else (phi + change).clip(-PHI_MAX, PHI_MAX)


def geodesic_step(
    phi: np.ndarray,
    g: np.ndarray,
    inflation: float | np.ndarray,
    tether: float | np.ndarray,
    dt: float,
    smoothing: float = 1.0,
    advection: float = 1.0,
) -> np.ndarray:
    """∂φ/∂t = |∇φ|[g(wκ − b − ρS) + a∇g·n + τh]. The solver then makes φ a distance again."""
    kappa, stiffness = curvature(phi)
    normal = gradient(phi) / np.sqrt((gradient(phi) ** 2).sum(axis=0) + 1e-6)
    speed = g * (smoothing * kappa - inflation) + advection * (gradient(g) * normal).sum(axis=0)
    speed += tether
    return move_front(phi, dt * speed / (1 + dt * smoothing * g * stiffness))


def drlse_step(
    phi: np.ndarray,
    g: np.ndarray,
    inflation: float | np.ndarray,
    tether: float | np.ndarray,
    mu: float,
    lam: float,
    epsilon: float,
    dt: float,
    narrow_band: bool = False,
) -> np.ndarray:
    """∂φ/∂t = μ div(d(|∇φ|)∇φ) + δ(φ)[λ div(g∇φ/|∇φ|) − g(b + ρS) + τh]."""
    slopes = gradient(phi)
    s = np.sqrt((slopes**2).sum(axis=0)) + 1e-3
    d = np.where(s < 1, np.sinc(2 * s), 1 - 1 / s)
    laplacian = sum(other - phi for _, other in neighbours(phi))
    regularity = laplacian + divergence((d - 1) * slopes)
    length = g * divergence(slopes / s) + (gradient(g) * slopes / s).sum(axis=0)
    delta = (abs(phi) <= epsilon) * (1 + np.cos(np.pi * phi / epsilon)) / (2 * epsilon)
    change = dt * (mu * regularity + delta * (lam * length - g * inflation + tether))
    return phi + change / (1 + narrow_band * dt * lam * delta * g / 2)
