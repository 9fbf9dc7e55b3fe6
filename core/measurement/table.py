"""The size, shape and intensity of each object. docs/objects.md defines every column."""

import math
from array import array
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from core.document.objects import ObjectInfo, new_object
from core.errors import Progress, no_progress
from core.imaging.boxes import Patch, Plane, Region, enclosing, origin_of
from core.imaging.image import Image
from core.imaging.labels import as_labels
from core.imaging.layers import Layers
from core.imaging.stains import check_colour
from core.measurement.analysis import Analysis
from core.measurement.columns import EDGE, MILLILITRES, columns_of
from core.measurement.intensity import intensities, ring_intensities, ring_of
from core.measurement.lineage import infer_parents
from core.measurement.relations import with_relations
from core.measurement.shape_2d import outline_features
from core.measurement.shape_3d import max_feret_diameter, moments, surface_area

_TEXTS = ["name", "class", "class from"]
_MAX_PLAIN_LABEL = 2**20  # scipy makes a list as long as the highest label


def measure(
    image: Image,
    labels: Any,
    objects: Mapping[int, ObjectInfo] | None = None,
    progress: Progress = no_progress,
    *,
    ring: float = 0,
    stains: bool = False,
    layers: Sequence[Any] = (),
) -> pd.DataFrame:
    """One row for each object, or in a film for each object in each frame.

    With `objects`, only those are measured, and their names and classes are used. `ring` is the
    width in pixels of a ring to measure round each. `stains` adds haematoxylin, eosin and DAB.
    `layers` are more label images, whose objects may lie within these, as foci do in nuclei.
    """
    stack = [as_labels(each, image.shape, limit=2**62) for each in (labels, *layers)]
    if objects is None:
        stack, objects = _numbered_apart(image, stack)
    elif not layers:  # one label image holds them all
        objects = {
            label: replace(info, layer=0) if info.layer else info for label, info in objects.items()
        }
    table = _measured(image, stack, objects, progress, ring, stains)
    return with_relations(table, image, stack, objects)


def _measured(
    image: Image,
    layers: Layers,
    objects: Mapping[int, ObjectInfo],
    progress: Progress,
    ring: float = 0,
    stains: bool = False,
) -> pd.DataFrame:
    ring = Analysis.from_json({"ring": ring}).ring
    if stains:
        check_colour(image)
    columns = columns_of(image, bool(ring), bool(stains))
    keys = [key for key in columns if key not in (*_TEXTS, "label", "parent", "time", "speed")]
    owners, numbers = array("q"), array("d")
    for plane, section, label, mask in _masks(image, layers, objects, progress):
        row = _geometry(mask, section.spacing or (1.0,) * section.ndim)
        row |= intensities(section, mask, stains)
        row |= {"frame": plane.index + 1, EDGE: _touches_edge(mask, section.shape)}
        row[MILLILITRES] = row.get("volume", 0) * image.millimetres**3 / 1000
        if ring:
            around = ring_of(plane.cut(layers[objects[label].layer]), mask, label, section, ring)
            row |= ring_intensities(section, around, stains, row)
        owners.append(label)
        numbers.extend([row[key] for key in keys])
    table = pd.DataFrame(np.reshape(numbers, (-1, len(keys))), columns=keys)
    table = table.assign(label=np.array(owners)).sort_values(
        "label", kind="stable", ignore_index=True
    )
    table = _identified(table, objects)
    # A region's centroids are given on its slide.
    grid, spacing = image.file_grid, (image.spacing or (1, 1))[-2:]
    table[["centroid y", "centroid x"]] += (
        grid.to_slide(np.zeros(2)) / grid.downsample[1:] * spacing
    )
    if "frame" in table:
        table = _with_motion(table, image.interval or 1)
    whole = {key: int for key in ("label", "frame", "parent", EDGE) if key in table}
    return table.astype(whole)[list(columns)].rename(columns=columns)


def measured_again(
    image: Image,
    layers: Layers,
    objects: Mapping[int, ObjectInfo],
    earlier: pd.DataFrame | None,
    changed: Collection[int],
    progress: Progress = no_progress,
    **options: Any,
) -> pd.DataFrame:
    """The whole table, from an earlier one and the labels whose pixels have changed since."""
    if earlier is None or (changed and options.get("ring")):  # a ring depends on its neighbours
        return measure(image, layers[0], objects, progress, layers=layers[1:], **options)
    wanted = {label: objects[label] for label in changed if label in objects}
    fresh = _measured(image, layers, wanted, progress, **options)
    joined = pd.concat([earlier.loc[~earlier["label"].isin(changed), fresh.columns], fresh])
    table = _identified(joined.sort_values("label", kind="stable", ignore_index=True), objects)
    return with_relations(table, image, layers, objects)


def _numbered_apart(image: Image, layers: Layers) -> tuple[list[np.ndarray], dict[int, ObjectInfo]]:
    """A layer that repeats a label of an earlier one counts on from the highest so far."""
    numbered, objects = [], dict[int, ObjectInfo]()
    for index, labels in enumerate(layers):
        found = objects_of(image, labels)
        if found.keys() & objects.keys():
            labels = np.where(labels != 0, labels.astype(np.int64) + max(objects), 0)
            found = objects_of(image, labels)
        numbered.append(labels)
        objects |= {n: replace(info, layer=index) for n, info in found.items()} if index else found
    return numbered, objects


def objects_of(image: Image, labels: np.ndarray) -> dict[int, ObjectInfo]:
    """The objects of a bare label image. In a film, their parents follow from where tracks end."""
    objects = {label: new_object(label, region) for label, region in _boxes(labels)}
    if image.frames and image.ndim == 3:
        for label, parent in infer_parents(labels, image.aspect[1:]).items():
            objects[label] = replace(objects[label], parent=parent)
    return objects


def _identified(table: pd.DataFrame, objects: Mapping[int, ObjectInfo]) -> pd.DataFrame:
    infos = [objects[label] for label in table["label"].tolist()]
    texts = [
        (i.name, i.category, i.category and ("model" if i.predicted else "user")) for i in infos
    ]
    table = table.assign(**pd.DataFrame(texts, columns=_TEXTS, dtype=str))
    if "frame" not in table:
        return table
    parents = [info.parent if info.parent in objects else 0 for info in infos]
    return table.assign(parent=np.array(parents, int))


def _with_motion(table: pd.DataFrame, interval: float) -> pd.DataFrame:
    time = (table["frame"] - 1) * interval
    steps = table[["centroid x", "centroid y"]].assign(time=time).groupby(table["label"]).diff()
    speed = np.hypot(steps["centroid x"], steps["centroid y"]) / steps["time"]
    return table.assign(time=time, speed=speed)


def _masks(
    image: Image, layers: Layers, objects: Mapping[int, ObjectInfo], progress: Progress
) -> Iterator[tuple[Plane, Image, int, Patch]]:
    if not (image.frames and image.ndim == 3):
        for done, (label, info) in enumerate(objects.items()):
            progress(done / len(objects))
            mask = Patch(origin_of(info.region), layers[info.layer][info.region] == label)
            if mask.values.any():
                yield Plane(), image, label, mask
    elif objects:
        # A frame at a time, because the box of a whole track grows with the length of the film.
        frames, *window = enclosing(info.region for info in objects.values())
        for index in range(frames.start, frames.stop):
            progress((index - frames.start) / (frames.stop - frames.start))
            parts = [labels[index][tuple(window)] for labels in layers]
            section = image.section(Plane(0, index))
            for part, label, box in ((each, *found) for each in parts for found in _boxes(each)):
                if label in objects:
                    origin = tuple(a.start + b.start for a, b in zip(box, window, strict=True))
                    yield Plane(0, index), section, label, Patch(origin, part[box] == label)


def _touches_edge(mask: Patch, shape: tuple[int, ...]) -> bool:
    for axis, (span, size) in enumerate(zip(mask.region, shape, strict=True)):
        for end, is_at_edge in ((0, span.start == 0), (-1, span.stop == size)):
            if is_at_edge and size > 1 and mask.values.take(end, axis).any():
                return True
    return False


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


def _boxes(labels: np.ndarray) -> list[tuple[int, Region]]:
    from scipy.ndimage import find_objects

    if (highest := int(labels.max())) > _MAX_PLAIN_LABEL:
        used = np.union1d(np.unique(labels), np.zeros(1, labels.dtype))
        numbers, regions = used[1:].tolist(), find_objects(np.searchsorted(used, labels))
    else:
        numbers, regions = list(range(1, highest + 1)), find_objects(labels, highest)
    pairs = zip(numbers, regions, strict=True)
    return [(label, region) for label, region in pairs if region is not None]
