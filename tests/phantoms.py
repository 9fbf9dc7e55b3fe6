"""Generated images whose true outline is known."""

import numpy as np
from scipy.ndimage import gaussian_filter


def photographed(truth, noise=0.1, seed=0):
    """An object of 0.75 on 0.25, blurred by one pixel, with noise."""
    clean = gaussian_filter(np.where(truth, 0.75, 0.25).astype(np.float32), 1)
    return clean + noise * np.random.default_rng(seed).standard_normal(truth.shape, np.float32)


def ball(shape, centre, radius, spacing=None):
    grid = np.ogrid[tuple(slice(size) for size in shape)]
    axes = zip(grid, centre, spacing or [1] * len(shape), strict=True)
    return sum(((at - middle) * length) ** 2 for at, middle, length in axes) <= radius**2


def flower(size, ndim=2):
    """The five-lobed object of the speed benchmarks."""
    grid = [at - (size - 1) / 2 for at in np.ogrid[(slice(size),) * ndim]]
    radius = np.sqrt(sum(at**2 for at in grid)) + 1e-9
    lobes = np.cos(5 * np.arctan2(grid[0], grid[1])) * np.hypot(grid[0], grid[1]) / radius
    return radius < size * (0.28 + 0.05 * lobes)
