"""The level sets against ITK on every core, in wall time, on four other shapes."""

from functools import partial

import numpy as np

import core
from core.measurement.comparison import dice
from tests.benchmarks import peers
from tests.benchmarks.harness import Row, timed
from tests.support.phantoms import photographed

PEERS = {"chan-vese": peers.itk_threshold, "geodesic": peers.itk_geodesic}
# Each is true inside, for places whose axes run from −½ to ½.
SHAPES = {
    "three lobes": lambda y, x, *z: (
        (radius := np.sqrt(_squares([y, x, *z])))
        < 0.28 + 0.05 * np.cos(3 * np.arctan2(y, x)) * np.hypot(y, x) / radius
    ),
    "tilted ellipse": lambda y, x, *z: (
        (y + x) ** 2 / 0.28 + (y - x) ** 2 / 0.09 + 12 * _squares(z) < 1
    ),
    "rounded square": lambda *axes: sum(at**6 for at in axes) < 0.3**6,
    "bitten disc": lambda y, x, *z: (
        (_squares([y, x, *z]) < 0.11) & (_squares([y, x - 0.33, *z]) > 0.03)
    ),
}


def _squares(axes):
    return sum(at**2 for at in axes)


def _phantom(name, size, ndim):
    truth = SHAPES[name](*(at / (size - 1) - 0.5 for at in np.ogrid[(slice(size),) * ndim]))
    return photographed(truth, seed=7), truth


def run(full):
    for size, ndim, shrink in ((1024, 2, 4), (128, 3, 2)):
        seeds = [{"kind": "click", "points": [[(size - 1) / 2] * ndim], "radius": 0.1 * size}]
        for name in SHAPES:
            pixels, truth = _phantom(name, size, ndim)
            for method, peer in PEERS.items():
                # A front's steps follow its way, so the peer's are counted on a smaller copy.
                small = _phantom(name, size // shrink, ndim)
                count = shrink * peers.fewest_iterations(peer, *small, size // shrink // 2)
                peer_seconds, mask = timed(partial(peer, pixels, count), 2)
                seconds, ours = timed(partial(core.segment, core.Image(pixels), seeds, method), 9)
                row = Row(f"{method}, {name}", "×".join([str(size)] * ndim), seconds)
                row.accuracy = f"Dice {dice(ours.labels, truth):.4f}"
                row.peer, row.peer_seconds = f"ITK (Dice {dice(mask, truth):.4f})", peer_seconds
                yield row
