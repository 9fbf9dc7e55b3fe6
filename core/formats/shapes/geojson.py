"""Outlines as GeoJSON annotations for QuPath, in pixels."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from core.document.objects import ObjectInfo
from core.errors import Progress
from core.formats.shapes.outlines import Section, sections_of
from core.imaging.image import Image
from core.imaging.layers import Layers

if TYPE_CHECKING:
    import pandas as pd


def write(
    path: Path,
    layers: Layers,
    like: Image,
    objects: Mapping[int, ObjectInfo],
    progress: Progress,
    measurements: "pd.DataFrame | None" = None,
) -> None:
    from core.measurement.table import measure

    if measurements is None:
        measurements = measure(like, layers[0], layers=layers[1:])
        if like.pixels is layers[0]:  # there is no image
            measurements = measurements.filter(regex="^(?!.* intensity$|texture$)")
    numbers = measurements.select_dtypes("number")
    frames = numbers["frame"] - 1 if "frame" in numbers else [0] * len(numbers)
    rows = dict(
        zip(zip(numbers["label"], frames, strict=True), numbers.to_numpy(float), strict=True)
    )

    def measured(section: Section) -> dict[str, float]:
        row = rows.get((section.label, section.page.plane.index if like.frames else 0), ())
        return {
            title: value for title, value in zip(numbers, row, strict=False) if np.isfinite(value)
        }

    # A feature at a time: one call for them all would hold up the window's thread.
    features = (
        json.dumps(_feature(s, measured(s))) for s in sections_of(layers, like, objects, progress)
    )
    listed = ",\n".join(features)
    path.write_text(f'{{"type": "FeatureCollection", "features": [\n{listed}\n]}}\n', "ascii")


def _feature(section: Section, measurements: dict[str, float]) -> dict[str, Any]:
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
        "measurements": measurements | {"label": section.label},
    }
    if section.info.category:
        properties["classification"] = {"name": section.info.category}
    return {"type": "Feature", "geometry": geometry, "properties": properties}
