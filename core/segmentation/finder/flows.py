"""From the network's flows to objects: pixels that flow to one place belong together.

The flows, how they are followed and the flow error are those of Cellpose (Stringer et al.
2021, doi:10.1038/s41592-020-01018-x). Departures: a flow points straight at the centroid, not up
a diffusion from it; weak flows are followed faster; sinks are connected components, not peaks.
"""

import numpy as np
from scipy import ndimage

from core.compiled import kernel
from core.imaging.components import connected_components
from core.imaging.resampling import resize

_STEPS = 40
# Weak vectors are followed faster, or the pixels of a long object would never meet.
_STRIDE, _WEAK = 1.2, 0.2


def follow_flows(inside: np.ndarray, flows: np.ndarray) -> np.ndarray:
    """Label the pixels of a mask by the sink that `flows`, one map for each axis, lead them to."""
    flat = inside.ndim == 2
    field = np.zeros((*inside.shape, 3), np.float32)
    field[..., 3 - inside.ndim :] = np.moveaxis(flows, 0, -1)
    ends = _follow(field[None] if flat else field, np.flatnonzero(inside))
    reached = np.zeros(inside.shape, bool)
    reached.flat[ends] = True
    sinks, _ = connected_components(reached)
    labels = np.zeros(inside.shape, np.int32)
    labels[inside] = sinks.ravel()[ends]
    return labels


def upsample_labels(labels: np.ndarray, flows: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Carry labels to a mask on another grid.

    Each pixel takes the label one step along its vector, so objects meet in smooth lines.
    """
    owners = np.where(labels > 0, labels, ndimage.maximum_filter(labels, 3))
    vectors = np.stack([resize(flow, inside.shape)[inside] for flow in flows])
    vectors *= _STRIDE / (np.linalg.norm(vectors, axis=0) + _WEAK)
    axes = zip(np.nonzero(inside), vectors, labels.shape, inside.shape, strict=True)
    ends = [
        ((at + 0.5) * old / new + step).astype(int).clip(0, old - 1) for at, step, old, new in axes
    ]
    carried = np.zeros(inside.shape, np.int32)
    carried[inside] = owners[tuple(ends)]
    return carried


def centre_flows(labels: np.ndarray) -> np.ndarray:
    """The flows that a network should give for these objects, as a map for each axis."""
    where, flows = np.nonzero(labels), np.zeros((labels.ndim, *labels.shape), np.float32)
    owners = labels[where]
    areas = np.bincount(owners, minlength=1).clip(1)
    offsets = np.stack([(np.bincount(owners, at, 1) / areas)[owners] - at for at in where])
    flows[:, labels > 0] = offsets / np.sqrt((offsets**2).sum(axis=0) + 1)
    return flows


def flow_error(labels: np.ndarray, flows: np.ndarray) -> np.ndarray:
    """For each label, the mean squared gap between its vectors and those to its own centre.

    It is large where the network was unsure, or saw something that is no compact object.
    """
    inside = labels > 0
    gaps = np.square(flows - centre_flows(labels)).sum(axis=0)[inside]
    return np.bincount(labels[inside], gaps, 1) / np.bincount(labels[inside], None, 1).clip(1)


@kernel
def _follow(field: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Euler steps through a (z, y, x, 3) field, from flat indices to flat indices."""
    depth, rows, columns, _ = field.shape
    ends = np.empty_like(starts)
    for n, start in enumerate(starts):
        z, y = float(start // (rows * columns)), float(start // columns % rows)
        x = float(start % columns)
        for _ in range(_STEPS):
            k, j, i = int(z), int(y), int(x)
            dz = dy = dx = 0.0
            for c in range(k, min(k + 2, depth)):
                for b in range(j, min(j + 2, rows)):
                    for a in range(i, min(i + 2, columns)):
                        share = (1 - abs(z - c)) * (1 - abs(y - b)) * (1 - abs(x - a))
                        dz += share * field[c, b, a, 0]
                        dy += share * field[c, b, a, 1]
                        dx += share * field[c, b, a, 2]
            length = np.sqrt(dz * dz + dy * dy + dx * dx)
            if length < 0.005:
                break
            pace = _STRIDE / (length + _WEAK)
            z = min(max(z + pace * dz, 0.0), depth - 1.0)
            y = min(max(y + pace * dy, 0.0), rows - 1.0)
            x = min(max(x + pace * dx, 0.0), columns - 1.0)
        ends[n] = (int(z + 0.5) * rows + int(y + 0.5)) * columns + int(x + 0.5)
    return ends
