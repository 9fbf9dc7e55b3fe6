"""Objects as polygons in the terms of ImageJ and QuPath, for both of their writers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from core.document.objects import ObjectInfo, new_object
from core.document.regions import Plane
from core.document.shapes import objects_in, polygons_of
from core.errors import InputError, Progress


@dataclass(frozen=True, eq=False)
class Section:
    """One object in one slice. Points are (x, y), from the corner of the first pixel."""

    label: int
    info: ObjectInfo
    index: int | None  # of the slice or frame
    polygons: list[list[np.ndarray]]  # each an outer ring, then its holes

    @property
    def colour(self) -> bytes:
        return bytes.fromhex(self.info.colour[1:7])


def sections_of(
    labels: np.ndarray, objects: Mapping[int, ObjectInfo], progress: Progress
) -> Iterator[Section]:
    last = int(labels.max())
    if not last:
        raise InputError("There is no object to outline.")
    for label, mask in objects_in(labels):
        info = objects.get(label) or new_object(label, mask.region)
        span = mask.region[0]
        planes = [Plane(0, n) for n in range(span.start, span.stop)]
        for done, plane in enumerate(planes if labels.ndim == 3 else [Plane()]):
            progress((label - 1 + done / len(planes)) / last)
            polygons = polygons_of(mask.section(plane))
            turned = [[ring[:, ::-1] + 0.5 for ring in polygon] for polygon in polygons]
            if turned:
                yield Section(label, info, None if plane.axis is None else plane.index, turned)
