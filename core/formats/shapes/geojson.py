"""Outlines as GeoJSON annotations for QuPath, in pixels."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from core.document.objects import ObjectInfo
from core.errors import Progress
from core.formats.shapes.outlines import Section, sections_of
from core.imaging.image import Image


def write(
    path: Path,
    labels: np.ndarray,
    like: Image,
    objects: Mapping[int, ObjectInfo],
    progress: Progress,
) -> None:
    # A feature at a time: one call for them all would hold up the window's thread.
    features = (json.dumps(_feature(s)) for s in sections_of(labels, like, objects, progress))
    listed = ",\n".join(features)
    path.write_text(f'{{"type": "FeatureCollection", "features": [\n{listed}\n]}}\n', "ascii")


def _feature(section: Section) -> dict[str, Any]:
    # GeoJSON repeats a ring's first point, and winds outer rings anticlockwise in (x, y).
    polygons = [
        [np.vstack([ring[:1], ring[::-1]]).tolist() for ring in polygon]
        for polygon in section.polygons
    ]
    geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": polygons}
    if len(polygons) == 1:
        geometry = {"type": "Polygon", "coordinates": polygons[0]}
    if (section.page.z, section.page.time) != (None, None):
        geometry["plane"] = {"c": -1, "z": section.page.z or 0, "t": section.page.time or 0}
    properties: dict[str, Any] = {
        "objectType": "annotation",
        "name": section.info.name,
        "color": list(section.colour),
        "measurements": {"label": section.label},
    }
    if section.info.category:
        properties["classification"] = {"name": section.info.category}
    return {"type": "Feature", "geometry": geometry, "properties": properties}
