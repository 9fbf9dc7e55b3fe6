"""What lies in what. An object is within a larger one that holds more than half of it."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from core.document.objects import ObjectInfo
from core.imaging.boxes import Plane
from core.imaging.image import Image
from core.imaging.layers import Layers
from core.measurement.columns import LAYER, MILLILITRES, WITHIN, columns_of, statistic_column


def with_relations(
    table: pd.DataFrame, image: Image, layers: Layers, objects: Mapping[int, ObjectInfo]
) -> pd.DataFrame:
    """With each object's layer, the smallest object that it is within, and for each other layer the
    count, size and mean intensity of the objects within it. In a film, that is frame by frame.
    """
    if len(layers) < 2:
        return table
    titles = columns_of(image)
    size_title = titles.get("area") or titles["volume"]
    sizes = table[size_title].to_numpy()
    own = np.array([objects[label].layer for label in table["label"].tolist()], int)
    children, holders = _pairs(table, layers, objects, sizes).T
    within = np.zeros(len(table), int)
    for child, holder in sorted(zip(children, holders, strict=True), key=lambda p: -sizes[p[1]]):
        within[child] = table["label"].iat[holder]
    columns = {LAYER: own + 1, WITHIN: within}
    for layer in np.unique(own[children]).tolist():
        inner, outer = (rows[own[children] == layer] for rows in (children, holders))
        # Nothing can lie within an object on its own layer, which is not the same as none.
        blank, name = np.where(own == layer, math.nan, 0), f"{LAYER} {layer + 1}"
        size = np.bincount(outer, sizes[inner], len(table)) + blank
        columns[f"{name} count"] = np.bincount(outer, minlength=len(table)) + blank
        columns[f"{name} {size_title}"] = size
        for channel in range(image.channel_count):
            title = titles[statistic_column("mean", channel)]
            total = np.bincount(outer, (sizes * table[title].to_numpy())[inner], len(table))
            columns[f"{name} {title}"] = total / np.where(size > 0, size, math.nan)
    at = table.columns.get_loc(MILLILITRES if MILLILITRES in table else size_title) + 1
    return pd.concat([table.iloc[:, :at], pd.DataFrame(columns), table.iloc[:, at:]], axis=1)


def _pairs(
    table: pd.DataFrame,
    layers: Layers,
    objects: Mapping[int, ObjectInfo],
    sizes: np.ndarray,
) -> np.ndarray:
    """The row of each object that is within another, beside the row of that other."""
    frames = (table["frame"] - 1).tolist() if "frame" in table else [None] * len(table)
    rows = {key: row for row, key in enumerate(zip(table["label"].tolist(), frames, strict=True))}
    pairs = []
    for (label, frame), row in rows.items():
        info, plane = objects[label], Plane() if frame is None else Plane(0, frame)
        parts = [plane.cut(layer)[plane.project(info.region)] for layer in layers]
        inside = parts.pop(info.layer) == label
        for part in parts:
            counts = np.bincount(part[inside])
            holder = rows.get((int(counts.argmax()), frame))
            if (
                holder is not None
                and 2 * counts.max() > counts.sum()
                and sizes[holder] > sizes[row]
            ):
                pairs.append((row, holder))
    return np.array(pairs, int).reshape(-1, 2)
