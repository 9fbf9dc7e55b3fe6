"""A solver's fields, cut down to what a view can show: maps, arrows and surfaces."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.contours.solver import Field, Outline
from core.imaging.boxes import Region
from core.imaging.tracing import trace

_MAX_MAP_SAMPLES, _MAX_SURFACE_SAMPLES = 700, 90  # along each side
_ISO_LINES = 7


@dataclass(frozen=True, eq=False)
class Map:
    shades: np.ndarray  # bytes, from `low` to `high`; with a last axis for a colour picture
    origin: tuple[float, float]
    step: tuple[float, float]
    low: float
    high: float
    lines: list[Outline]
    notes: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class HeightField:
    """A map as a surface in a box whose floor runs from −1 to 1."""

    vertices: np.ndarray  # (x, y, height)
    faces: np.ndarray
    shades: np.ndarray  # of each vertex
    light: np.ndarray  # likewise. It falls from one side, to show the slopes.
    contours: list[np.ndarray]  # (x, y, height) along each outline


def map_of(
    field: Field, name: str, region: Region, levels: tuple[float, float] | None = None
) -> Map | None:
    """The part of a field in a region of the plane, shaded over `levels` or its whole range."""
    part = _cropped(field, region, _MAX_MAP_SAMPLES)
    if not part.values.size:
        return None
    low, high = levels or _value_range(field.values, name)
    values = part.values
    if values.ndim == 3 and values.shape[-1] != 3:
        values = values.mean(axis=-1)
    lines = []
    if name == "energy":
        for level in np.linspace(low, high, _ISO_LINES + 2)[1:-1]:
            lines += _open_at_the_border(trace(values - level, 0, part.origin, part.step), part)
    return Map(_shades(values, low, high), part.origin, part.step, low, high, lines, field.notes)


def relief_of(
    field: Field, name: str, region: Region, outlines: list[Outline]
) -> HeightField | None:
    from scipy.ndimage import map_coordinates

    part = _cropped(field, region, _MAX_SURFACE_SAMPLES)
    values = np.nan_to_num(part.values if part.values.ndim == 2 else part.values.mean(axis=-1))
    if min(values.shape) < 2:
        return None
    low, high = _value_range(field.values, name)
    heights = 0.7 * ((values - low) / (high - low) - 0.5)
    last = np.array(values.shape) - 1
    size = np.multiply(part.step, 2 / (last * part.step).max()) * [-1, 1]  # rows run down
    ys, xs = ((np.arange(n + 1) - n / 2) * length for n, length in zip(last, size, strict=True))
    contours = []
    for outline in outlines[:50]:
        points = np.vstack([outline.points, outline.points[: outline.closed]])
        cells = ((points - part.origin) / part.step).clip(0, last)
        height = map_coordinates(heights, cells.T, order=1) * (name != "phi") + 0.015
        contours.append(np.column_stack([((cells - last / 2) * size)[:, ::-1], height]))
    vertices = np.stack([*np.meshgrid(xs, ys), heights], axis=-1).reshape(-1, 3)
    first, width = np.arange(values.size).reshape(values.shape)[:-1, :-1].reshape(-1, 1), len(xs)
    faces = (first + np.array([0, 1, width, 1, width + 1, width])).reshape(-1, 3)
    light = (0.85 + 3 * np.gradient(heights, axis=1)).clip(0.55, 1).ravel()
    return HeightField(vertices, faces, _shades(values, low, high).ravel(), light, contours)


def arrows_of(field: Field, region: Region, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Places about `gaps` pixels apart, and vectors up to 1 long. Weak ones stay in sight."""
    from scipy.ndimage import map_coordinates

    # Powers of two keep the arrows in their places while the view is zoomed or moved a little.
    gaps = 2 ** (np.round(2 * np.log2(gaps)) / 2)
    axes = [
        np.arange(math.ceil(span.start / gap + 0.5), span.stop / gap - 0.5) * gap  # none sticks out
        for span, gap in zip(region, gaps, strict=True)
    ]
    places = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    cells = ((places - field.origin) / field.step).T
    parts = [map_coordinates(field.values[..., axis], cells, order=1) for axis in (0, 1)]
    vectors = np.nan_to_num(np.column_stack(parts))
    lengths = np.hypot(*vectors.T)
    strongest = np.percentile(lengths, 99) if len(lengths) else 0
    seen = lengths > 0.01 * strongest
    shown = np.sqrt(np.minimum(lengths[seen] / (strongest or 1), 1))
    return places[seen], vectors[seen] * (shown / lengths[seen])[:, None]


def _cropped(field: Field, region: Region, max_samples: int) -> Field:
    index, origin, step = [], [], []
    for span, first, gap, size in zip(
        region, field.origin, field.step, field.values.shape, strict=False
    ):
        start = min(max(math.floor((span.start - first) / gap), 0), size)
        stop = min(max(math.ceil((span.stop - first) / gap) + 1, start), size)
        stride = max(math.ceil((stop - start) / max_samples), 1)
        index.append(slice(start, stop, stride))
        origin.append(first + start * gap)
        step.append(gap * stride)
    return Field(field.values[tuple(index)], (origin[0], origin[1]), (step[0], step[1]))


def _value_range(values: np.ndarray, name: str) -> tuple[float, float]:
    if name in ("edges", "probability"):
        return 0.0, 1.0
    sample = values[:: len(values) // 400 + 1, :: values.shape[1] // 400 + 1]
    known = sample[np.isfinite(sample)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    if name in ("phi", "balloon"):
        low, high = min(low, -high), max(high, -low)
    elif name == "fitted":  # or any two values, however alike, would be black and white
        low, high = low - (high - low) / 4, high + (high - low) / 4
    return low, high if high > low else low + 1


def _shades(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return (np.nan_to_num((values - low) / (high - low)).clip(0, 1) * 255).astype(np.uint8)


def _open_at_the_border(outlines: list[Outline], part: Field) -> list[Outline]:
    """Tracing closes each line around the border, where it is no iso-line."""
    last, lines = np.array(part.values.shape[:2]) - 1, []
    for outline in outlines[:300]:
        cells = (outline.points - part.origin) / part.step
        beyond = np.flatnonzero(((cells < -0.01) | (cells > last + 0.01)).any(axis=1))
        if not len(beyond):
            lines.append(outline)
            continue
        pieces = np.split(np.roll(outline.points, -beyond[0], axis=0), beyond - beyond[0])
        lines += [Outline(0, piece[1:], closed=False) for piece in pieces if len(piece) > 2]
    return lines
