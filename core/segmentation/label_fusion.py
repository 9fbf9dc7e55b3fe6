"""Moving an outline to where a slice looks as outlined slices do at their edge.

Each pixel near the outline compares its 3 × 3 neighbourhood with those nearby in the outlined
slices, and the look-alikes vote with their own signed distance. This is non-local label fusion
(Coupé et al. 2011, doi:10.1016/j.neuroimage.2010.09.018), with neighbouring slices as the atlases
and distances in place of labels. It assumes nothing of the object's brightness, and where the
image shows no edge the votes cancel and the outline stays.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from core.compiled import kernel
from core.imaging.distances import signed_distance
from core.imaging.filters import block_means
from core.imaging.resampling import resize

# All in pixels of the level that votes.
_SEARCH = 3  # how far a pixel looks for its like
_MAX_VOTE = 2.0  # the largest distance that a vote carries
_WEIGHT = 0.8  # of the votes, against the outline as it stood
_SMOOTHING = 0.9
_BAND = 5.0  # no pixel further from the outline votes
MARGIN = 8  # the room that an outline needs around it


@dataclass(eq=False)
class Atlas:
    """An outlined slice: its pixels as (rows, columns, channels), and its signed distance."""

    pixels: np.ndarray
    phi: np.ndarray
    _levels: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    def at(self, scale: int) -> tuple[np.ndarray, np.ndarray]:
        if scale not in self._levels:
            self._levels[scale] = (
                block_means(self.pixels, (scale, scale)),
                block_means(self.phi, (scale, scale)) / scale,
            )
        return self._levels[scale]


def fuse_labels(
    phi: np.ndarray,
    pixels: np.ndarray,
    atlases: Sequence[Atlas],
    weights: Sequence[float],
    max_shift: float,
) -> np.ndarray:
    """`phi` after the votes. It may be `max_shift` pixels out, so voting starts coarse."""
    for level in range(max(math.ceil(math.log2(max(max_shift, 1) / _SEARCH)), 0), -1, -1):
        scale = 2**level
        images, distances = zip(*(atlas.at(scale) for atlas in atlases), strict=True)
        here = block_means(pixels, (scale, scale)), block_means(phi, (scale, scale)) / scale
        votes = _votes(*here, np.stack(images), np.stack(distances), np.array(weights, np.float32))
        if scale > 1:
            votes = resize(votes, np.multiply(votes.shape, scale).tolist())
        votes = ndimage.gaussian_filter(votes[: phi.shape[0], : phi.shape[1]], _SMOOTHING * scale)
        phi = phi + _WEIGHT * scale * votes
        if scale > 1:
            phi = signed_distance(phi < 0, (1, 1))
    return phi


@kernel
def _votes(
    pixels: np.ndarray,
    phi: np.ndarray,
    images: np.ndarray,
    distances: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    rows, columns = phi.shape
    votes = np.zeros((rows, columns), np.float32)
    max_count = len(weights) * (2 * _SEARCH + 1) ** 2
    mismatch, weight, vote = np.empty(max_count), np.empty(max_count), np.empty(max_count)
    for y in range(rows):
        for x in range(columns):
            if abs(phi[y, x]) > _BAND or not (0 < y < rows - 1 and 0 < x < columns - 1):
                continue
            count = 0
            for n in range(len(weights)):
                cy, cx = _counterpart(distances[n], y, x, phi[y, x])
                for v in range(max(cy - _SEARCH, 1), min(cy + _SEARCH + 1, rows - 1)):
                    for u in range(max(cx - _SEARCH, 1), min(cx + _SEARCH + 1, columns - 1)):
                        mismatch[count] = _difference(pixels, y, x, images[n], v, u)
                        weight[count] = weights[n] / (
                            1 + ((v - cy) ** 2 + (u - cx) ** 2) / _SEARCH**2
                        )
                        vote[count] = min(max(distances[n, v, u], -_MAX_VOTE), _MAX_VOTE)
                        count += 1
            # The best match sets the scale, so that neither contrast nor noise needs a setting.
            best = mismatch[:count].min() + 1e-6
            total = tally = 0.0
            for k in range(count):
                if mismatch[k] < 12 * best:
                    share = weight[k] * math.exp(-mismatch[k] / best)
                    total += share
                    tally += share * vote[k]
            # Less what the votes would be if intensities were ignored, which favours the outside.
            blind = (weight[:count] * vote[:count]).sum() / weight[:count].sum()
            votes[y, x] = tally / total - blind
    return votes


@kernel
def _counterpart(distance: np.ndarray, y: int, x: int, wanted: float) -> tuple[int, int]:
    """The nearest pixel of an atlas that is as far from its outline as (y, x) is from ours."""
    down = (distance[y + 1, x] - distance[y - 1, x]) / 2
    across = (distance[y, x + 1] - distance[y, x - 1]) / 2
    steps = (wanted - distance[y, x]) / max(down**2 + across**2, 1.0)
    v, u = round(y + steps * down), round(x + steps * across)
    return min(max(v, 1), distance.shape[0] - 2), min(max(u, 1), distance.shape[1] - 2)


@kernel
def _difference(first: np.ndarray, y: int, x: int, second: np.ndarray, v: int, u: int) -> float:
    total = np.float32(0)
    for channel in range(first.shape[2]):
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                total += (first[y + dy, x + dx, channel] - second[v + dy, u + dx, channel]) ** 2
    return float(total)
