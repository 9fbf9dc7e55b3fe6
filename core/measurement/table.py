"""The size, shape and intensity of each object. docs/objects.md defines every column."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from core.document.objects import ObjectInfo, new_object
from core.errors import InputError, Progress, no_progress
from core.imaging.boxes import Patch, Plane, origin_of
from core.imaging.image import Image
from core.measurement.columns import STATISTICS, columns_of, statistic_column
from core.measurement.shape_2d import outline_features
from core.measurement.shape_3d import max_feret_diameter, moments, surface_area

_MAX_PLAIN_LABEL = 2**20  # scipy makes a list as long as the highest label


def measure(
    image: Image,
    labels: Any,
    objects: Mapping[int, ObjectInfo] | None = None,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """One row for each object, or in a time series for each object in each frame.

    With `objects`, only those are measured, and their names and classes are used.
    """
    labels = _checked(labels, image)
    objects = _objects_in(labels) if objects is None else objects
    rows = []
    for done, (label, info) in enumerate(sorted(objects.items())):
        progress(done / len(objects))
        mask = Patch(origin_of(info.region), labels[info.region] == label)
        identity = {"label": label, "name": info.name, "class": info.category}
        identity["class from"] = info.category and ("model" if info.predicted else "user")
        rows += [identity | row for row in _rows(image, mask)]
    columns = columns_of(image)
    kinds = {"label": int, "frame": int, "name": str, "class": str, "class from": str}
    return pd.DataFrame(
        {
            title: pd.Series([row[key] for row in rows], dtype=kinds.get(key, float))
            for key, title in columns.items()
        }
    )


def measured_again(
    image: Image,
    labels: np.ndarray,
    objects: Mapping[int, ObjectInfo],
    earlier: pd.DataFrame | None,
    changed: Collection[int],
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """The whole table, from an earlier one and the labels that have changed since."""
    if earlier is None:
        return measure(image, labels, objects, progress)
    fresh = measure(image, labels, {n: objects[n] for n in changed if n in objects}, progress)
    joined = pd.concat([earlier[~earlier["label"].isin(changed)], fresh])
    return joined.sort_values("label", kind="stable", ignore_index=True)


def _rows(image: Image, mask: Patch) -> Iterator[dict[str, float]]:
    if image.frames and image.ndim == 3:
        for index in range(mask.region[0].start, mask.region[0].stop):
            plane = Plane(0, index)
            for row in _rows(image.section(plane), mask.section(plane)):
                yield {"frame": index + 1} | row
    elif mask.values.any():
        yield _geometry(mask, image.spacing or (1.0,) * image.ndim) | _intensities(image, mask)


def _geometry(mask: Patch, spacing: tuple[float, ...]) -> dict[str, float]:
    count, centre, axes = moments(mask.values, spacing)
    size = count * math.prod(spacing)
    row = {"major axis": axes[-1], "minor axis": axes[0]}
    for name, at in zip("xyz", ((centre + mask.origin) * spacing)[::-1], strict=False):
        row[f"centroid {name}"] = at
    if len(spacing) == 2:
        row |= outline_features(mask.values, spacing)
        return row | {
            "area": size,
            "equivalent diameter": 2 * math.sqrt(size / math.pi),
            "compactness": max(row["perimeter"] ** 2 / (4 * math.pi * size) - 1, 0),
        }
    solid = mask.trimmed().values
    surface, diameter = surface_area(solid, spacing), (6 * size / math.pi) ** (1 / 3)
    return row | {
        "volume": size,
        "surface": surface,
        "equivalent diameter": diameter,
        # No solid is shorter than the ball of its volume.
        "max diameter": max(max_feret_diameter(solid, spacing), diameter),
        "sphericity": min(math.pi * diameter**2 / surface, 1),
    }


def _intensities(image: Image, mask: Patch) -> dict[str, float]:
    pixels, row = image.by_channel[mask.region], {}
    channels = [pixels[..., index][mask.values] for index in range(image.channel_count)]
    for index, values in enumerate(channels):
        statistics = _statistics(image.known(values))
        for name, value in zip(STATISTICS, statistics, strict=True):
            row[statistic_column(name, index)] = value
    if len(channels) > 1:
        with np.errstate(invalid="ignore"):
            statistics = _statistics(image.known(np.mean(channels, axis=0, dtype=float)))
    return row | {"texture": statistics[STATISTICS.index("SD")]}


def _statistics(values: np.ndarray) -> tuple[float, ...]:
    """Those named in STATISTICS."""
    ordered = values.astype(float)
    if not (count := len(ordered)):
        return (math.nan,) * len(STATISTICS)
    ordered.sort()
    mean, low, high = ordered.sum() / count, ordered[0], ordered[-1]
    median = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    ordered -= mean
    return mean, math.sqrt(ordered @ ordered / count), low, median, high


def _checked(given: Any, image: Image) -> np.ndarray:
    labels = np.asarray(given)
    if labels.shape != image.shape:
        raise InputError(f"The labels have shape {labels.shape}, and the image {image.shape}.")
    if labels.dtype.kind in "bu":
        return labels.view(np.uint8) if labels.dtype == bool else labels
    is_whole = labels.dtype.kind == "i" or (
        labels.dtype.kind == "f" and np.isfinite(labels).all() and not (labels % 1).any()
    )
    if not is_whole or labels.min() < 0:
        raise InputError("Labels must be whole numbers, with 0 for the background.")
    return labels.astype(np.int64) if labels.dtype.kind == "f" else labels


def _objects_in(labels: np.ndarray) -> dict[int, ObjectInfo]:
    from scipy.ndimage import find_objects

    if (highest := int(labels.max())) > _MAX_PLAIN_LABEL:
        used = np.union1d(np.unique(labels), np.zeros(1, labels.dtype))
        numbers, regions = used[1:].tolist(), find_objects(np.searchsorted(used, labels))
    else:
        numbers, regions = list(range(1, highest + 1)), find_objects(labels, highest)
    pairs = zip(numbers, regions, strict=True)
    return {label: new_object(label, region) for label, region in pairs if region is not None}
