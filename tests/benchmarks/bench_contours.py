"""The classical contours against their peers, as shared/data/README.md lays down, and at scale."""

from functools import partial

import numpy as np
from scipy import ndimage
from skimage.segmentation import chan_vese

import core
from core.contours.snake.gvf import gradient_vector_flow
from core.measurement.comparison import dice
from tests.benchmarks import peers
from tests.benchmarks.harness import Row, peak_mb, timed
from tests.support.phantoms import ball, flower, photographed, spiral, vessels

PEERS = {
    "chan-vese": ("ITK threshold level set", peers.itk_threshold),
    "geodesic": ("ITK geodesic", peers.itk_geodesic),
    "snake": ("scikit-image", peers.skimage_snake),
}
METHODS = ("auto", "chan-vese", "geodesic", "drlse", "snake")


def run(full):
    for shape in [(512, 512), (1024, 1024), (128, 128, 128)]:
        yield from _against_peers(shape)
    yield from _against_numpy()
    yield from _small_object()
    yield from _other_shapes()
    yield from _scaling(full)


def _size(shape):
    return "×".join(map(str, shape))


def _flower_seeds(shape, method):
    size = shape[0]
    centre = np.full(len(shape), (size - 1) / 2)
    if method in ("snake", "auto"):
        corners = [centre - 0.35 * size, centre + 0.35 * size]
        return [{"kind": "ellipse" if method == "snake" else "box", "points": corners}]
    return [{"kind": "click", "points": [centre], "radius": 0.1 * size}]


def _row(what, pixels, seeds, method, truth, repeats=5, spacing=None, **settings):
    def job():
        return core.segment(core.Image(pixels, spacing), seeds, method, **settings).labels

    seconds, labels = timed(job, repeats)
    accuracy = f"Dice {dice(labels, truth):.3f}"
    return Row(what, _size(pixels.shape), seconds, peak_mb=peak_mb(job), accuracy=accuracy)


def _against_peers(shape):
    truth = flower(shape[0], len(shape))
    pixels = photographed(truth)
    for method, (name, peer) in PEERS.items():
        if method == "snake" and len(shape) == 3:
            continue
        count = peers.fewest_iterations(peer, pixels, truth, shape[0] // 2)
        row = _row(method, pixels, _flower_seeds(shape, method), method, truth)
        row.peer_seconds, mask = timed(partial(peer, pixels, count), 2)
        row.peer = f"{name} (Dice {dice(mask, truth):.3f})"
        yield row


def _against_numpy():
    truth = flower(512)
    pixels, steps = photographed(truth), 100
    textbook = {"narrow_band": False, "coarse_to_fine": False, "tolerance": 0}
    seeds = _flower_seeds(truth.shape, "drlse")
    what = f"textbook chan-vese, {steps} steps"
    row = _row(what, pixels, seeds, "chan-vese", truth, 3, max_iterations=steps, **textbook)
    row.peer_seconds = timed(lambda: chan_vese(pixels, tol=0, max_num_iter=steps), 1)[0]
    row.peer, row.accuracy = "scikit-image", ""
    yield row
    what = f"whole-image drlse, {steps} steps"
    row = _row(what, pixels, seeds, "drlse", truth, 3, max_iterations=steps, **textbook)
    row.peer_seconds = timed(lambda: peers.numpy_drlse(pixels, steps), 1)[0]
    row.peer, row.accuracy = "numpy", ""
    yield row
    count = peers.fewest_iterations(peers.numpy_drlse, pixels, truth, 200)
    row = _row("drlse", pixels, seeds, "drlse", truth)
    row.peer_seconds, mask = timed(lambda: peers.numpy_drlse(pixels, count), 1)
    row.peer = f"numpy (Dice {dice(mask, truth):.3f})"
    yield row
    edges = ndimage.gaussian_gradient_magnitude(pixels, 2)
    gradient = np.stack(np.gradient(edges / edges.max()))
    row = Row("GVF field", "512×512", timed(lambda: gradient_vector_flow(gradient, 0.2))[0])
    # The authors advise as many steps as the image has pixels a side.
    row.peer_seconds = timed(lambda: peers.numpy_gvf(gradient, 0.2, 512), 1)[0]
    row.peer = "numpy, 512 steps"
    yield row


def _small_object():
    for size in (512, 8192):
        truth = np.zeros((size, size), bool)
        truth[200:300, 200:300] = flower(100)
        pixels, seeds = photographed(truth), [{"kind": "box", "points": [[212, 212], [288, 288]]}]
        for method in METHODS:
            yield _row(f"{method}, a small object", pixels, seeds, method, truth, 7)


def _other_shapes():
    for name, (truth, start) in {"vessels": vessels(512), "spiral": spiral(512)}.items():
        pixels, seeds = photographed(truth, 0.02), [{"kind": "click", "points": [start]}]
        yield _row(f"chan-vese, {name}", pixels, seeds, "chan-vese", truth, 2)
    truth = ball((512, 512), (250, 270), 120)
    pixels, seeds = photographed(truth, 0.5), [{"kind": "box", "points": [[110, 130], [390, 410]]}]
    for method in METHODS:
        yield _row(f"{method}, noise as strong as the contrast", pixels, seeds, method, truth, 3)


def _scaling(full):
    for shape in [(256, 256), (2048, 2048), (64,) * 3, *full * [(8192, 8192), (256,) * 3]]:
        truth = flower(shape[0], len(shape))
        pixels = photographed(truth)
        for method in METHODS[: 5 if len(shape) == 2 else 4]:
            yield _row(method, pixels, _flower_seeds(shape, method), method, truth, 2)
