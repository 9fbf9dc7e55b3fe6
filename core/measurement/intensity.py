"""The pixel values in an object, and in a ring round it."""

import math
from collections.abc import Mapping

import numpy as np

from core.imaging.boxes import Patch, grown
from core.imaging.image import Image
from core.imaging.stains import stain_densities
from core.measurement.columns import STATISTICS, statistic_column


def intensities(image: Image, mask: Patch, stains: bool) -> dict[str, float]:
    row, channels = {}, _channels(image, mask, stains)
    for index, values in enumerate(channels):
        for name, value in zip(STATISTICS, _statistics(values), strict=True):
            row[statistic_column(name, index)] = value
    if image.channel_count == 1:
        return row | {"texture": row[statistic_column("SD", 0)]}
    with np.errstate(invalid="ignore"):
        grey = np.mean(channels[: image.channel_count], axis=0, dtype=float)
    return row | {"texture": _statistics(grey)[STATISTICS.index("SD")]}


def ring_intensities(
    image: Image, ring: Patch, stains: bool, inside: Mapping[str, float]
) -> dict[str, float]:
    """`inside` holds the object's own intensities."""
    row: dict[str, float] = {
        "ring size": np.count_nonzero(ring.values) * math.prod(image.spacing or ())
    }
    for index, values in enumerate(_channels(image, ring, stains)):
        found = dict(zip(STATISTICS, _statistics(values), strict=True))
        row |= {statistic_column(f"ring {n}", index): found[n] for n in ("mean", "integrated")}
        ratio = inside[statistic_column("mean", index)] / (float(found["mean"]) or math.nan)
        row[statistic_column("ratio to ring", index)] = ratio
    return row


def ring_of(labels: np.ndarray, mask: Patch, label: int, image: Image, width: float) -> Patch:
    """The background within `width` of an object that is nearer to it than to any other."""
    from scipy.ndimage import distance_transform_edt

    # A neighbour twice as far away can still claim the ring's outer edge.
    region = grown(mask.region, 2 * width / np.array(image.aspect), labels.shape)
    around = labels[region]
    distances, nearest = distance_transform_edt(around == 0, image.aspect, return_indices=True)
    ring = (distances > 0) & (distances <= width) & (around[tuple(nearest)] == label)
    return Patch(tuple(span.start for span in region), ring)


def _channels(image: Image, mask: Patch, stains: bool) -> list[np.ndarray]:
    pixels = image.by_channel[mask.region]
    channels = [pixels[..., index][mask.values] for index in range(image.channel_count)]
    if image.padding is not None:
        channels = [np.where(values == image.padding, np.nan, values) for values in channels]
    if stains:
        channels += list(stain_densities(np.column_stack(channels), image).T)
    return channels


def _statistics(values: np.ndarray) -> tuple[float, ...]:
    """Those named in STATISTICS, of the finite values."""
    ordered = (values[np.isfinite(values)] if values.dtype.kind == "f" else values).astype(float)
    if not (count := len(ordered)):
        return (math.nan,) * len(STATISTICS)
    ordered.sort()
    total, low, high = ordered.sum(), ordered[0], ordered[-1]
    median = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    ordered -= total / count
    return total / count, math.sqrt(ordered @ ordered / count), low, median, high, total
