"""Where a grid's cells are larger than the voxels, the voxels themselves place the edge."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from core.compiled import kernel
from core.imaging.boxes import Region, origin_of, whole
from core.imaging.filters import gaussian
from core.imaging.resampling import SamplingGrid

_MAX_SHIFT = 2.0  # in log odds, which moves the edge by less than a cell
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
        at = np.ix_(*SamplingGrid.of(whole(pixels.shape)).nearest(grid))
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
        # Away from the contour, the voxels of a doubtful region would break up into specks.
        gain *= ndimage.maximum_filter(phi < 0, 3) & ~ndimage.minimum_filter(phi < 0, 3)
        return cls(pixels, grid, gain, (inside + outside).astype(float) / 2 + offset)

    def sharpen(self, phi: np.ndarray, region: Region) -> None:
        """Change φ, which is on a region's voxels, in place."""
        cells = self.grid.nearest(SamplingGrid.of(region))
        _sharpen(phi, self.pixels, np.array(origin_of(region)), self.gain, self.level, *cells)


@kernel
def _sharpen(
    phi: np.ndarray,
    pixels: np.ndarray,
    origin: np.ndarray,
    gain: np.ndarray,
    level: np.ndarray,
    layers: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
) -> None:
    bottom, right = pixels.shape[1] - 1, pixels.shape[2] - 1
    for k in range(phi.shape[0]):
        for j in range(phi.shape[1]):
            gains, levels = gain[layers[k], rows[j]], level[layers[k], rows[j]]
            for i in range(phi.shape[2]):
                if gains[columns[i]] == 0 or abs(phi[k, j, i]) >= _MAX_SHIFT:
                    continue
                # The neighbours in the slice steady a noisy voxel.
                plane, y, x = pixels[origin[0] + k], origin[1] + j, origin[2] + i
                total = 2.0 * plane[y, x] + plane[max(y - 1, 0), x] + plane[min(y + 1, bottom), x]
                total = total + plane[y, max(x - 1, 0)] + plane[y, min(x + 1, right)]
                ratio = gains[columns[i]] * (total / 6 - levels[columns[i]])
                if np.isfinite(ratio):
                    phi[k, j, i] -= min(max(ratio, -_MAX_SHIFT), _MAX_SHIFT)
