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


def vessels(size):
    """A thick trunk with branches two pixels wide, and a point in the trunk."""
    truth = np.zeros((size, size), bool)
    truth[size // 8 : -size // 8, size // 10 : size // 10 + size // 12] = True
    columns = np.arange(size // 10, size - size // 10)
    for first in range(size // 5, size - size // 5, size // 6):
        rows = (first + size / 40 * np.sin(columns * 20 / size)).astype(int)
        truth[rows, columns] = truth[rows + 1, columns] = True
    return truth, [size // 2, size // 10 + size // 24]


def spiral(size, turns=5):
    """A long, narrow arm, and a point at its middle end."""
    rows, columns = np.mgrid[:size, :size] - size // 2
    pitch, radius = 0.45 * size / turns, np.hypot(rows, columns)
    along = (radius / pitch - np.arctan2(rows, columns) / (2 * np.pi)) % 1
    return ((along < 0.25) & (radius < 0.45 * size)) | (radius < pitch / 3), [size // 2] * 2


def two_textures():
    """A rough disc on smooth ground of equal brightness, its mask, and a stroke in each."""
    random, disc = np.random.default_rng(0), ball((128, 128), (64, 70), 36)
    smooth = gaussian_filter(random.standard_normal(disc.shape), 2)
    pixels = np.where(disc, random.standard_normal(disc.shape), smooth / smooth.std())
    seeds = [
        {"kind": "stroke", "points": [[50, 55], [80, 85]], "radius": 4},
        {"kind": "stroke", "points": [[115, 12], [12, 12], [12, 115]], "radius": 4, "label": 0},
    ]
    return pixels, disc, seeds
