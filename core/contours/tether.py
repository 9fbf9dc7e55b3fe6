"""The one term that keeps a contour near its drawing.

The band is a strip beside the drawing, in which the contour is free. The map h is 0 there, positive
beyond its outer side, and negative past its inner side. The energy τ∫inside h dx then charges for
area that is gained beyond the band, or lost within it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from core.contours.extents import with_margin
from core.contours.seed_statistics import SeedReader, SeedStatistics
from core.contours.thumbnail import Thumbnail, thumbnail
from core.imaging.boxes import grown
from core.imaging.distances import signed_distance
from core.imaging.filters import gaussian
from core.imaging.sampling import read_mask

_CELLS = {2: 80, 3: 48}
_OUTLINES = {"polygon", "mask"}  # the drawings that say something of shape
_RAMP = 0.15  # of the reach, over which h rises
_FIRM = 2.0  # the most of |h|, which nothing in the image outweighs
_YIELDING = 0.5  # of h, deep within the drawing: plain background outweighs it, so objects can part


@dataclass(frozen=True, eq=False)
class Tether:
    excess: Thumbnail  # h
    band: Thumbnail  # 1 in the band, and 0 off it or where it is open
    core: float  # −∫h dx where h is negative, in pixels: what makes the energy 0 in the band


def automatic_reach(reader: SeedReader, statistics: SeedStatistics) -> float:
    """So that the edge, on average, runs along the middle of the band. 0 if there is to be none."""
    if statistics.offset is None or not reader.shapes <= _OUTLINES:
        return 0.0
    share = np.clip(2 * statistics.offset / reader.thickness, 0.2, 0.5)
    return max(float(share * reader.thickness), 2.0)


def tether_of(
    reader: SeedReader, statistics: SeedStatistics, reach: float, only_by_edges: bool
) -> Tether:
    """The band lies on the side of the drawing where the edge is. A reach of 0 has no far side.

    With `only_by_edges`, the far side is open wherever no edge crosses the band. Outwards that
    needs a plain image: in any other, a faint edge cannot be told from none.
    """
    image, contrast = reader.image, statistics.contrast
    region = grown(reader.drawn.region, [reach / side for side in image.aspect], image.shape)
    region = with_margin(region, image, share=0.1)
    seen = thumbnail(reader.pixels, region, image.aspect, _CELLS[image.ndim], contrast)
    grid, lengths = seen.grid, np.multiply(seen.grid.step, image.aspect)
    cell, cover = float(lengths.min()), read_mask(reader.drawn, grid, image.shape)
    drawn = cover >= min(0.5, cover.max())
    distance = signed_distance(drawn, (lengths / cell).tolist()) * np.float32(cell)
    speed = np.nan_to_num(2 * contrast.polarity * seen.values[..., 0]).clip(-1, 1)
    excess, band = np.zeros_like(distance), np.ones_like(distance)
    for side in (1, -1):
        is_far = statistics.direction != -side
        if is_far and not reach:
            continue
        width = reach if is_far else -0.1 * reach
        beyond = ((side * distance - width) / max(cell, _RAMP * reach) + 0.5).clip(0, 1)
        if side > 0 and is_far:
            beyond[cover > 0] = 0  # parts of a mask that are thinner than a cell
        band *= 1 - beyond
        if is_far and only_by_edges and (side < 0 or statistics.is_plain):
            there = _along_normals(speed, distance, side * reach, lengths)
            closed = (1.2 - 4 * side * there).clip(0, 1)
            beyond, band = beyond * closed, band * np.where(side * distance > 0, closed, 1)
        excess += side * beyond * (_YIELDING if is_far and side < 0 else _FIRM)
    core = float(-excess.clip(None, 0).sum() * np.prod(grid.step))
    return Tether(Thumbnail(excess, grid), Thumbnail(band * bool(reach), grid), core)


def _along_normals(
    values: np.ndarray, distance: np.ndarray, offset: float, lengths: np.ndarray
) -> np.ndarray:
    """For each cell: the value on its normal, at this signed distance from the drawing."""
    padded = np.pad(gaussian(distance, 1), 1, "edge")
    normals = np.stack(np.gradient(padded, *lengths))[:, *(slice(1, -1),) * distance.ndim]
    moves = normals * (offset - distance) / (np.linalg.norm(normals, axis=0) + 1e-6)
    ends = np.indices(distance.shape) + (moves.T / lengths).T
    smooth = gaussian(values, abs(offset) / 4, lengths.tolist())
    return ndimage.map_coordinates(smooth, ends, order=0, mode="nearest")
