"""Reading GeoJSON in pixels, as QuPath and ContourLab write it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import InputError, Progress
from core.formats.files import read_json
from core.formats.shapes.outlines import Drawing, pages_of, structures_of
from core.formats.structures import Structure
from core.imaging.image import Image


def read(path: Path, like: Image, progress: Progress) -> list[Structure]:
    """Each feature is an object, but those that ContourLab gave one label are one."""
    pages = defaultdict(list)
    for page in pages_of(like):
        pages[page.z or 0, page.time or 0].append(page)
    drawings, nuclei = [], []
    for index, feature in enumerate(_features(read_json(path))):
        geometry, facts = feature.get("geometry") or {}, feature.get("properties") or {}
        plane, number = geometry.get("plane") or {}, _label(facts.get("measurements"))
        kind = facts.get("classification") or {}
        kind = kind if isinstance(kind, dict) else {"name": kind}
        category = str(kind.get("name") or ": ".join(kind.get("names") or ()))
        drawings.append(
            drawing := Drawing(
                ("label", number) if number else index,
                number,
                str(facts.get("name") or category),
                _colour(facts) or _colour(kind),
                _rings(geometry),
                pages[int(plane.get("z", 0)), int(plane.get("t", 0))],
                category,
            )
        )
        if rings := _rings(feature.get("nucleusGeometry") or {}):  # of one of QuPath's cells
            name = f"{drawing.name} nucleus" * bool(drawing.name)
            nuclei.append(
                replace(
                    drawing,
                    key=("nucleus", drawing.key),
                    number=0,
                    name=name,
                    rings=rings,
                    category="",
                    layer=1,
                )
            )
    found = structures_of(drawings + nuclei, like, progress)
    return [replace(one, is_nucleus=one.layer > 0) for one in found]


def _features(content: Any) -> Iterator[dict[str, Any]]:
    if isinstance(content, list):
        for entry in content:
            yield from _features(entry)
    elif not isinstance(content, dict) or "type" not in content:
        raise InputError("it is JSON, but not GeoJSON.")
    elif content["type"] == "FeatureCollection":
        yield from _features(content["features"])
    elif content["type"] == "Feature":
        facts = content.get("properties") or {}
        if facts.get("objectType") != "root":
            yield content
        yield from _features(facts.get("childObjects", []))
    else:
        yield {"geometry": content}


def _rings(geometry: dict[str, Any]) -> list[np.ndarray]:
    if geometry.get("type") == "GeometryCollection":
        return [ring for part in geometry["geometries"] for ring in _rings(part)]
    points = geometry.get("coordinates", [])
    polygons = {"Polygon": [points], "MultiPolygon": points}.get(geometry.get("type", ""), [])
    return [np.array(ring, float)[:, :2] for polygon in polygons for ring in polygon if ring]


def _label(measurements: Any) -> int:
    if isinstance(measurements, list):  # as before QuPath 0.4
        measurements = {entry.get("name"): entry.get("value") for entry in measurements}
    value = float((measurements or {}).get("label") or 0)
    return int(value) if value.is_integer() else 0


def _colour(facts: dict[str, Any]) -> str:
    match facts.get("color", facts.get("colorRGB")):
        case int(packed) | float(packed):
            return f"#{int(packed) & 0xFFFFFF:06x}"
        case [red, green, blue, *_]:
            return "#" + bytes(int(float(value)) & 255 for value in (red, green, blue)).hex()
    return ""
