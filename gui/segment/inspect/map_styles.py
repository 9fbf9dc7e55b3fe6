"""The title and the colours of each map."""

from functools import cache

import numpy as np
import pyqtgraph as pg

TITLES = {
    "blurred": "Blurred image",
    "energy": "External energy",
    "edges": "Edge indicator g",
    "balloon": "Balloon",
    "fitted": "Fitted image",
    "probability": "Probability of object",
    "phi": "Level set function φ",
}
_COLOUR_MAPS = {"energy": "viridis", "probability": "viridis", "phi": "CET-D1", "balloon": "CET-D1"}


@cache
def colour_table(name: str) -> np.ndarray:
    """(256, 3) bytes."""
    if name not in _COLOUR_MAPS:
        return np.arange(256, dtype=np.uint8).repeat(3).reshape(256, 3)
    return np.ascontiguousarray(pg.colormap.get(_COLOUR_MAPS[name]).getLookupTable(nPts=256)[:, :3])
