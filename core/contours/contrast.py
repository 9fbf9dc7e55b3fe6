"""How an object differs from its background: in which channels, by how much, and which way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.compiled import inlined, kernel
from core.imaging.fisher import fisher_direction

_THIRD = 4  # contrasts beyond either side, where a value is of neither
_SECOND_SIDE = 0.1  # the share of pixels that a second threshold must sort, to be worth having


@dataclass(frozen=True, eq=False)
class ContrastModel:
    """`pixels @ weights − middle` is the projected intensity: ½ on the bright side, −½ opposite."""

    weights: np.ndarray
    middle: float
    polarity: int  # 1 for a bright object, −1 for a dark one, and 0 if it may be either
    spread: float = 0.0  # of the projected intensity within the two sides
    limit: float = np.inf  # of the projected intensity, so that air or a hot pixel is no louder
    # A second threshold, or 0. Values beyond it are mirrored back, as air beside a dark lesion is
    # no part of it, and a cell's dark body is as much a part as its bright halo.
    fold: float = 0.0
    ends: Sequence[float] = ()  # if given, `pixels @ weights` is ½ between them, and −½ elsewhere

    @property
    def size(self) -> float:
        """The difference between the two sides, in the image's own values."""
        return float(1 / abs(self.weights).sum())

    def project(self, pixels: np.ndarray, factors: Sequence[int] = ()) -> np.ndarray:
        """The projected intensity of pixels, whose last axis is the channel, or of their blocks."""
        shape, blocks = pixels.shape[:-1], np.array(factors or [1] * (pixels.ndim - 1))
        cells = tuple(-(-np.array(shape) // blocks))
        # Enough of a large block's pixels to judge it by: 16 in 2D, and 8 in 3D.
        taps = 4 if len(shape) == 2 else 2
        strides = np.where(blocks % taps, 1, blocks // taps)
        lift = (1,) * (3 - len(shape))
        # A doubled view is never contiguous or writable, so one compiled form serves all arrays.
        solid = np.broadcast_to(pixels, (2, *lift, *pixels.shape))
        means = np.empty((*lift, *cells), np.float32)
        shaping = self.middle, self.fold, self.limit, *(self.ends or (np.nan, np.nan))
        steps = ((*lift, *each.tolist()) for each in (blocks, strides))
        _project(solid, self.weights.astype(float), tuple(map(float, shaping)), *steps, means)
        return means.reshape(cells)

    def likeness(self, pixels: np.ndarray) -> np.ndarray:
        """1 for the object's colour and 0 for the background's."""
        return self.project(pixels) * self.polarity + 0.5

    def in_image_values(self, projected: np.ndarray) -> np.ndarray:
        return (projected + self.middle) * self.size


@kernel
def _project(
    pixels: np.ndarray,
    weights: np.ndarray,
    shaping: tuple[float, ...],
    blocks: tuple[int, ...],
    strides: tuple[int, ...],
    means: np.ndarray,
) -> None:
    """A row of cells at a time. A cell with no known pixel is NaN."""
    middle, fold, limit, low, high = shaping
    _, depth, rows, columns, channels = pixels.shape
    first = min(strides[2] // 2, (columns - 1) % blocks[2])
    taken, taps = (columns - first - 1) // strides[2] + 1, blocks[2] // strides[2]
    line = np.empty(taken)
    sums = np.empty(means.shape[2] * taps, np.float32)
    counts = np.empty(len(sums), np.float32)
    for row in range(means.shape[0] * means.shape[1]):
        z, y = row // means.shape[1], row % means.shape[1]
        for i in range(len(sums)):
            sums[i] = counts[i] = 0
        for k in _taps(z, blocks[0], strides[0], depth):
            for j in _taps(y, blocks[1], strides[1], rows):
                for i in range(taken):
                    line[i] = 0
                for channel in range(channels):
                    values, weight = pixels[0, k, j, first :: strides[2], channel], weights[channel]
                    for i in range(taken):
                        line[i] += weight * values[i]
                for i in range(taken):
                    value = line[i] - middle
                    value = fold - value if (value + value - fold) * fold > 0 else value
                    value = min(max(value, -limit), limit)
                    value = (low <= line[i] <= high) - 0.5 if low == low else value
                    is_known = abs(line[i]) < np.inf
                    sums[i] += value if is_known else 0
                    counts[i] += is_known
        for x in range(means.shape[2]):
            total = count = np.float32(0)
            for tap in range(taps):
                total, count = total + sums[x * taps + tap], count + counts[x * taps + tap]
            means[z, y, x] = total / count


@inlined
def _taps(cell: int, block: int, stride: int, size: int) -> range:
    return range(min(cell * block + stride // 2, size - 1), min(cell * block + block, size), stride)


def fit_contrast(
    inside: np.ndarray, outside: np.ndarray, polarity: int = 0
) -> ContrastModel | None:
    """From samples (count, channel) of each side. Either may hold some of the other.

    The thresholds are those at which the two samples' cumulative distributions differ most, as in
    Kuiper's statistic. A `polarity` other than 0 is taken as known. None if they do not differ.
    """
    inside, outside = _known_rows(inside), _known_rows(outside)
    if not (len(inside) and len(outside)):
        return None
    direction = _direction(inside, outside)
    own, other = np.sort(inside @ direction), np.sort(outside @ direction)
    places = np.concatenate([_some(own, 64), _some(other, 64)])
    lead = _share_up_to(other, places) - _share_up_to(own, places)
    sorted_by = {1: lead.max(), -1: -lead.min()}
    above, below = places[lead.argmax()], places[lead.argmin()]
    sides = [polarity or max(sorted_by, key=sorted_by.__getitem__)]
    if not polarity and sorted_by[-sides[0]] > _SECOND_SIDE:
        sides.append(-sides[0])
        between = sorted((above, below))
        if above < below:
            own = _between(own, *between)
        else:
            other = _between(other, *between)
    fits = [_without_ramps(own, other, above if side > 0 else below, side) for side in sides]
    models = sorted(filter(None, fits), key=lambda model: model.size)
    if not models:
        return None
    fainter, stronger = models[0], models[-1]
    fold = stronger.middle * stronger.size / fainter.size - fainter.middle
    return replace(fainter, weights=fainter.weights * direction, fold=fold * (len(models) > 1))


def _direction(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Fisher's, between the two samples. It points to the brighter one."""
    if inside.shape[1] == 1:
        return np.ones(1)
    means = inside.mean(axis=0), outside.mean(axis=0)
    centred = inside - means[0], outside - means[1]
    scatter = sum(part.T @ part / len(part) for part in centred)
    difference = means[0] - means[1]
    # Each channel in units of its own scatter, so that a loud one does not set the ridge.
    units = np.sqrt(np.diag(scatter) + 1e-4 * difference**2)
    units[units <= 1e-12 * abs(means[0])] = np.inf  # it is constant, but for rounding
    direction = fisher_direction(scatter / np.outer(units, units), difference / units, 0.03)
    return direction * (1 if difference.sum() >= 0 else -1) / units


def _without_ramps(
    own: np.ndarray, other: np.ndarray, threshold: float, polarity: int
) -> ContrastModel | None:
    """Edges pull a side's level towards the other. Parted half way, even sides get much tighter."""
    first = _two_sides(own, other, threshold, polarity)
    second = first and _two_sides(own, other, first.middle * first.size, polarity)
    return second if first and second and second.spread < 0.7 * first.spread else first


def _two_sides(
    own: np.ndarray, other: np.ndarray, threshold: float, polarity: int
) -> ContrastModel | None:
    """From the sorted values that lie on their own side of a threshold."""
    bright, dark = (own, other)[::polarity]
    parts = [_between(bright, threshold, np.inf), _between(dark, -np.inf, threshold)]
    if not all(map(len, parts)):
        return None
    high, low = (part[len(part) // 2] for part in parts)
    far = _THIRD * (high - low)
    high, low = (_quartiles(_between(part, low - far, high + far)) for part in parts)
    gap, middle = high.mean() - low.mean(), (high.mean() + low.mean()) / 2
    if not gap > 1e-12 * abs(middle):
        return None
    spread = (high[2] - high[0] + low[2] - low[0]) / 2.7 / gap
    return ContrastModel(np.array([1 / gap]), middle / gap, polarity, spread, 1 + 2 * spread)


def _quartiles(ordered: np.ndarray) -> np.ndarray:
    return ordered[np.array([1, 2, 3]) * len(ordered) // 4]


def _share_up_to(ordered: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.searchsorted(ordered, places, "right") / len(ordered)


def _between(ordered: np.ndarray, low: float, high: float) -> np.ndarray:
    return ordered[slice(*np.searchsorted(ordered, (low, high), "right"))]


def _some(rows: np.ndarray, count: int) -> np.ndarray:
    return rows[:: len(rows) // count + 1]


def _known_rows(pixels: np.ndarray) -> np.ndarray:
    pixels = _some(pixels.reshape(-1, pixels.shape[-1]), 2001)
    return pixels if np.isfinite(pixels.sum()) else pixels[np.isfinite(pixels).all(axis=1)]
