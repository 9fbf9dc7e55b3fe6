"""Where a grid's cells are larger than the voxels, the voxels themselves place the edge."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from core.imaging.boxes import Region, origin_of
from core.imaging.filters import gaussian
from core.imaging.resampling import SamplingGrid

_MAX_SHIFT = 2.0  # in log odds, which moves the edge by less than a cell
_WEIGHT = 0.5
_SIGMA = 1.5  # cells


@dataclass(frozen=True, eq=False)
class VoxelEdges:
    """The log likelihood ratio of object is `gain * (intensity − level)`, from local means."""

    pixels: np.ndarray
    grid: SamplingGrid
    gain: np.ndarray
    level: np.ndarray

    def __deepcopy__(self, memo: dict) -> "VoxelEdges":
        return self

    @classmethod
    def fit(cls, pixels: np.ndarray, grid: SamplingGrid, phi: np.ndarray) -> "VoxelEdges":
        """`pixels` has one channel, and no axis for it."""
        centres = [grid.positions(axis).round().astype(int) for axis in range(3)]
        at = np.ix_(*(c.clip(0, n - 1) for c, n in zip(centres, pixels.shape, strict=True)))
        values = np.nan_to_num(pixels[at].astype(float), posinf=0, neginf=0)
        offset = values[phi < 0].mean()
        values, moments = values - offset, []
        for side in (phi < 0, phi >= 0):
            weight = np.where(ndimage.minimum_filter(side, 2) & (np.abs(phi) > 1), 1, 1e-4 * side)
            total, mean, square = (gaussian(weight * values**n, _SIGMA) for n in range(3))
            mean, square = mean / (total + 1e-12), square / (total + 1e-12)
            moments.append((mean, np.maximum(square - mean**2, 0)))
        (inside, inner), (outside, outer) = moments
        gain = (inside - outside) / ((inner + outer) / 2 + 0.02 * (inside - outside) ** 2 + 1e-20)
        return cls(pixels, grid, gain, (inside + outside).astype(float) / 2 + offset)

    def sharpen(self, phi: np.ndarray, region: Region) -> None:
        """Change φ, which is on a region's voxels, in place."""
        band = np.unravel_index(np.flatnonzero(np.abs(phi) < _MAX_SHIFT), phi.shape)
        voxels = [at + start for at, start in zip(band, origin_of(region), strict=True)]
        axes = zip(voxels, self.grid.origin, self.grid.step, self.grid.shape, strict=True)
        cells = tuple(((at - o) / step + 0.5).astype(int).clip(0, n - 1) for at, o, step, n in axes)
        # The neighbours in the slice steady a noisy voxel.
        total = 2.0 * self.pixels[tuple(voxels)]
        for axis in (1, 2):
            for way in (-1, 1):
                beside = (voxels[axis] + way).clip(0, self.pixels.shape[axis] - 1)
                total += self.pixels[(*voxels[:axis], beside, *voxels[axis + 1 :])]
        ratio = np.nan_to_num(self.gain[cells] * (total / 6 - self.level[cells]))
        phi[band] -= (_WEIGHT * ratio).clip(-_MAX_SHIFT, _MAX_SHIFT)
