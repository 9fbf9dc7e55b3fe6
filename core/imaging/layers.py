"""Objects that overlap, as several label images on one grid. A label is in only one of them."""

import math
import mmap
from collections.abc import Iterable, Sequence

import numpy as np

from core.imaging.boxes import Patch
from core.imaging.meshes import objects_in

Layers = Sequence[np.ndarray]


def blank_layer(shape: Sequence[int]) -> np.ndarray:
    """It takes memory only where it is written to. numpy would take whole slices, in huge pages."""
    pages = mmap.mmap(-1, 2 * math.prod(shape), access=mmap.ACCESS_COPY)
    return np.frombuffer(pages, np.uint16).reshape(shape)


def as_layers(labels: np.ndarray | Layers) -> Layers:
    return [labels] if isinstance(labels, np.ndarray) else labels


def masks_in(layers: Layers) -> dict[int, Patch]:
    """Each label's mask, by rising label."""
    masks = {label: mask for layer in layers for label, mask in objects_in(layer)}
    return dict(sorted(masks.items()))


def overlap_in(layers: Layers) -> bool:
    """Whether any pixel belongs to two objects."""
    if len(layers) < 2:
        return False
    # A row or a slice at a time, so that a scan's layers are not copied.
    return any((np.count_nonzero(parts, axis=0) > 1).any() for parts in zip(*layers, strict=True))


def flattened(layers: Layers) -> np.ndarray:
    """One label image, in which smaller objects lie on top. A lone layer is not copied."""
    if len(layers) == 1:
        return layers[0]
    labels = np.zeros(layers[0].shape, np.uint16)
    masks = [pair for layer in layers for pair in objects_in(layer)]
    for label, mask in sorted(masks, key=lambda pair: -np.count_nonzero(pair[1].values)):
        labels[mask.region][mask.values] = label
    return labels


def layered(masks: Iterable[tuple[int, Patch, int]], shape: Sequence[int]) -> list[np.ndarray]:
    """Each (label, mask, layer) whole, on that layer or else on the next that has room for it."""
    layers = [blank_layer(shape)]
    for label, mask, at in masks:
        while at < len(layers) and layers[at][mask.region][mask.values].any():
            at += 1
        if at >= len(layers):
            at = len(layers)
            layers.append(blank_layer(shape))
        layers[at][mask.region][mask.values] = label
    return layers
