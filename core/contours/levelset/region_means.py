"""The two regions of Chan–Vese: their means, constant or local, and how badly each cell fits."""

from dataclasses import dataclass

import numpy as np

from core.compiled import kernel, subroutine
from core.contours.levelset.pyramid import PyramidLevel
from core.contours.levelset.stencils import PHI_MAX, ZERO, at, known
from core.imaging.boxes import whole
from core.imaging.filters import block_means, gaussian
from core.imaging.resampling import SamplingGrid, resample

INSIDE, OUTSIDE = 0, 1
# A row of moments is the count, the sum of squares, and the sum of each channel.
COUNT, SQUARES = 0, 1
_BORROWED = np.float32(1e-3)


def count_moments(phi: np.ndarray, pixels: np.ndarray, length: int) -> np.ndarray:
    """The moments of both regions. Walls belong to neither."""
    moments = np.zeros((2, 2 + len(pixels)))
    _add_moments(phi, pixels, length, moments)
    return moments


@kernel
def _add_moments(phi: np.ndarray, pixels: np.ndarray, length: int, moments: np.ndarray) -> None:
    for channel in range(len(pixels)):
        values = pixels[channel]
        for first in range(0, len(phi), length):
            n1 = n2 = sum1 = sum2 = squares1 = squares2 = ZERO
            for x in range(length):
                value, side = at(values, first + x), at(phi, first + x)
                inside = np.float32((side < ZERO) & (value == value))
                outside = np.float32((side >= ZERO) & (value == value))
                value = known(value, ZERO)
                n1, n2 = n1 + inside, n2 + outside
                sum1, sum2 = sum1 + inside * value, sum2 + outside * value
                squares1 += inside * value * value
                squares2 += outside * value * value
            for region in range(2):
                n, total, squares = (n2, sum2, squares2) if region else (n1, sum1, squares1)
                moments[region, COUNT] += n if channel == 0 else ZERO
                moments[region, SQUARES] += squares
                moments[region, 2 + channel] += total


@subroutine
def recount_moments(
    phi: np.ndarray,
    old: np.ndarray,
    chunks: np.ndarray,
    crossed: np.ndarray,
    pixels: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Carry each cell that has changed sides over to the other region."""
    length = old.shape[1]
    for row in range(len(chunks)):
        for x in range(length if crossed[row] else 0):
            i = chunks[row] * length + x
            if (phi[i] < 0) != (old[row, x] < 0) and pixels[0, i] == pixels[0, i]:
                for region in range(2):
                    sign = 1.0 if (phi[i] < 0) == (region == INSIDE) else -1.0
                    moments[region, COUNT] += sign
                    for channel in range(len(pixels)):
                        moments[region, SQUARES] += sign * pixels[channel, i] ** 2
                        moments[region, 2 + channel] += sign * pixels[channel, i]


@subroutine
def region_statistics(moments: np.ndarray) -> tuple[np.ndarray, float]:
    """The means c₁ and c₂, and the distance between them."""
    means, contrast = np.empty((2, moments.shape[1] - 2), np.float32), 0.0
    for channel in range(means.shape[1]):
        for region in range(2):
            means[region, channel] = moments[region, 2 + channel] / max(moments[region, COUNT], 1.0)
        contrast += (means[INSIDE, channel] - means[OUTSIDE, channel]) ** 2
    return means, np.sqrt(contrast)


def misfits(moments: np.ndarray, is_given: bool) -> np.ndarray:
    """∫(I − c)² by region, from moments (..., region, moment). Given means are 1 and 0."""
    counts, sums = moments[..., :1], moments[..., 2:]
    means = np.array([[1], [0]]) if is_given else sums / np.maximum(counts, 1)
    return (moments[..., SQUARES] - (means * (2 * sums - counts * means)).sum(axis=-1)).T


@subroutine
def misfit_difference(
    pixels: np.ndarray, chunks: np.ndarray, means: np.ndarray, weights: tuple, values: np.ndarray
) -> None:
    """Add λ₁(I − c₁)² − λ₂(I − c₂)², summed over the channels, to each chunk's values."""
    length, (lambda1, lambda2) = values.shape[1], weights
    for channel in range(len(pixels)):
        c1, c2, image = means[INSIDE, channel], means[OUTSIDE, channel], pixels[channel]
        for row in range(len(chunks)):
            first = chunks[row] * length
            for x in range(length):
                from1, from2 = at(image, first + x) - c1, at(image, first + x) - c2
                values[row, x] += lambda1 * from1 * from1 - lambda2 * from2 * from2


@dataclass(frozen=True, eq=False)
class LocalFit:
    means: np.ndarray  # u₁ and u₂, as (region, channel, *grid)
    force: np.ndarray  # what each cell costs more inside than outside, as the grid stores it
    contrast: float  # between u₁ and u₂, along the contour
    terms: tuple[float, ...]  # the misfits inside and outside, and the roughness, summed in cells


def fit_locally(
    grid: PyramidLevel, phi: np.ndarray, pixels: np.ndarray, sigma: float, weights: tuple
) -> LocalFit:
    """Mumford and Shah's u. A Gaussian of width σ smooths as much as a cost of ½σ²|∇u|² does."""
    means, phi = np.stack(_local_means(grid, phi, pixels, sigma)), grid.view(phi)
    misfit = ((grid.view(pixels) - means) ** 2).sum(axis=1)
    rough = np.zeros_like(misfit)
    for axis, length in enumerate(grid.spacing, 2):
        if means.shape[axis] > 1:
            rough += (np.gradient(means, length * grid.cell_size / sigma, axis=axis) ** 2).sum(
                1
            ) / 2
    inside, outside = (w * m + r for w, m, r in zip(weights, misfit, rough, strict=True))
    near, sides = np.abs(phi) < PHI_MAX, np.stack([phi < 0, phi >= 0])
    contrast = (np.diff(means[..., near], axis=0) ** 2).sum() / max(np.count_nonzero(near), 1)
    terms = *(np.nansum(m[side]) for m, side in zip(misfit, sides, strict=True)), rough[sides].sum()
    force = grid.store(inside - outside)
    return LocalFit(means, force, float(np.sqrt(contrast)), tuple(map(float, terms)))


def _local_means(
    grid: PyramidLevel, phi: np.ndarray, pixels: np.ndarray, sigma: float
) -> tuple[np.ndarray, np.ndarray]:
    """u₁ and u₂ as (channel, *grid): each region's mean under a Gaussian of `sigma` pixels.

    Far from a region, its mean is that of the other, so that the two fit alike there.
    """
    phi, pixels = grid.view(phi), grid.view(pixels)
    # Means so smooth can be taken on blocks of cells.
    blocks = [2 ** int(np.log2(max(sigma / grid.cell_size / h / 2, 1))) for h in grid.spacing]
    steps, first = np.multiply(grid.spacing, blocks), (np.array(blocks) - 1) / 2
    shape = tuple(-(-size // n) for size, n in zip(grid.shape, blocks, strict=True))
    small, full = (
        SamplingGrid(tuple(first), tuple(blocks), shape),
        SamplingGrid.of(whole(grid.shape)),
    )

    def blurred(values: np.ndarray) -> np.ndarray:
        return gaussian(block_means(values, blocks), sigma / grid.cell_size, steps.tolist())

    usable = np.isfinite(pixels[0])
    masks = [(phi < 0) & usable, (phi >= 0) & usable]
    weights = [blurred(mask) for mask in masks]
    means: tuple[list[np.ndarray], ...] = ([], [])
    for channel in pixels:
        sums = [blurred(np.where(mask, channel, ZERO)) for mask in masks]
        for own, other in ((INSIDE, OUTSIDE), (OUTSIDE, INSIDE)):
            weight = weights[own] + _BORROWED * weights[other] + np.float32(1e-12)
            mean = (sums[own] + _BORROWED * sums[other]) / weight
            means[own].append(resample(mean, small, full))
    return np.stack(means[INSIDE]), np.stack(means[OUTSIDE])
