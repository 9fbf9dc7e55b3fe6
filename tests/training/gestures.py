"""Gestures as people make them, neat and careless, and painted views to make them on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage.draw import polygon2mask
from skimage.measure import find_contours

from core.imaging.distances import distance_to, signed_distance
from core.imaging.resampling import SamplingGrid, resample
from core.networks.examples import GestureExample, add_mark
from core.networks.prompt_maps import BOX_MARGIN, VIEW_CELLS, PromptMaps
from tests.training.painting import Painter
from tests.training.stock import FAMILIES, Stock, log_uniform, rotation

FAMILY_SHARES = (0.3, 0.23, 0.25, 0.04, 0.06, 0.09, 0.03)
GESTURES = {"neat box": 0.24, "careless box": 0.22, "outline": 0.18, "click": 0.32, "mask": 0.04}
_TOLD = 0.65  # the share of neat gestures of which the network is told that they are neat
_OUTWARDS = np.array([[-1], [1]])


@dataclass
class Gesture:
    kind: str
    view: SamplingGrid
    points: np.ndarray  # a click, two corners of a box, or all those of an outline
    is_rough: bool = False

    def prompts(self, truth: np.ndarray, valid: np.ndarray, stock: Stock) -> PromptMaps | None:
        """None if it misses the object."""
        view, rng = self.view, stock.rng
        prompts = PromptMaps(valid, np.zeros(view.shape, bool), np.zeros(view.shape, bool))
        prompts.is_rough = self.is_rough
        if (truth > 0.5).sum() < 12:
            return None
        if self.kind == "click":
            point = tuple(np.ravel(view.cells(self.points)))
            if not point or truth[point] < 0.5:
                return None
            add_mark(prompts.inside, point, truth > 0.5, rng)
        elif self.kind == "outline":
            prompts.bound = valid & polygon2mask(
                view.shape, (self.points - view.origin) / view.step
            )
        elif self.kind == "mask":
            cells = len(truth)
            wobble = stock.noise(stock.smooth, truth.shape, np.eye(2) / cells, rng.uniform(0.3, 1))
            off = rng.uniform(0, 0.05) * wobble + rng.normal(0, 0.04)
            prompts.previous_mask = (signed_distance(truth > 0.5) / cells < off).astype(np.float32)
        else:
            prompts.bound = valid & view.inside(*self.points)
        return prompts if prompts.bound is None or prompts.bound.sum() > 12 else None


def draw_gesture(
    rng: np.random.Generator,
    extent: np.ndarray,
    click: np.ndarray,
    border: np.ndarray,
    distance_on: Callable[[SamplingGrid], np.ndarray],
    shares: dict[str, float] = GESTURES,
) -> Gesture | None:
    """On an object with this extent, in an image that ends at `border`."""
    kind, size = rng.choice([*shares], p=[*shares.values()]), extent[1] - extent[0]
    if kind == "click":
        is_search = rng.random() < 0.55
        width = size.max() * (log_uniform(rng, 0.6, 6) if is_search else rng.uniform(1.1, 2.2))
        middle = click if is_search else extent.mean(0) + rng.normal(0, 0.05, 2) * width
        return Gesture(kind, _view(middle + width / 2 * _OUTWARDS, 0), click[None])
    if kind != "outline":
        box = (extent + _slack(rng, kind) * size * _OUTWARDS).clip(*border)
        is_rough = kind == "careless box" or rng.random() > _TOLD
        return Gesture(kind, _view(box, BOX_MARGIN), box, is_rough)
    grid = SamplingGrid.between(*(extent + 0.4 * size.max() * _OUTWARDS), 56)
    side = rng.choice([1, -1, 0], p=(0.58, 0.35, 0.07))
    is_rough = side < 1 or rng.random() > 0.55
    if (corners := _outline(rng, distance_on(grid), grid, side)) is None:
        return None
    corners = corners.clip(*border)
    box = np.array([corners.min(0), corners.max(0)])
    if is_rough and rng.random() < 0.5:  # a second look, after an answer that has left the drawing
        found = extent + rng.normal(0, 0.05, (2, 2)) * size
        box = np.array([np.minimum(box[0], found[0]), np.maximum(box[1], found[1])])
    if not np.ptp(box, axis=0).all():
        return None
    return Gesture(kind, _view(box, BOX_MARGIN), corners, is_rough)


def _view(box: np.ndarray, margin: float) -> SamplingGrid:
    return SamplingGrid.between(*(box + margin * (box[1] - box[0]) * _OUTWARDS), VIEW_CELLS[2])


def _slack(rng: np.random.Generator, kind: str) -> np.ndarray:
    """How far each side of a box lies outside the object, as a share of its size."""
    if kind == "careless box":
        return rng.uniform(-0.13, 0.52, (2, 2)) * (1 if rng.random() < 0.8 else 0.5)
    if rng.random() < 0.25:
        return rng.uniform(-0.03, 0.28) + rng.normal(0, 0.02, (2, 2))
    return rng.uniform(-0.01, 0.16, (2, 2))


def _outline(
    rng: np.random.Generator, distance: np.ndarray, grid: SamplingGrid, side: int
) -> np.ndarray | None:
    """A shaky polygon around the object (1), within it (−1), or along its edge (0)."""
    depth = -distance.min()
    radius = np.sqrt((distance < 0).sum() * np.prod(grid.step) / np.pi)
    offset = side * (
        rng.uniform(0.06, 0.38) * radius if side > 0 else rng.uniform(0.1, 0.45) * depth
    )
    lines = find_contours(np.pad(distance, 1, constant_values=9e9), offset)
    if not lines or depth <= 0:
        return None
    line = max(lines, key=len)[:-1] - 1
    count = rng.integers(8, 28)
    places = (rng.random() + np.arange(count) / count) % 1 * len(line)
    shake = rng.normal(0, rng.uniform(0, 0.08) * min(radius, 1.5 * depth), (count, 2))
    return grid.origin + line[places.astype(int)] * grid.step + shake


def new_example(stock: Stock) -> GestureExample:
    while (example := _attempt(stock, stock.rng)) is None:
        pass
    return example


def _attempt(stock: Stock, rng: np.random.Generator) -> GestureExample | None:
    family = rng.choice(FAMILIES, p=FAMILY_SHARES)
    shape = stock.shapes[family][rng.integers(len(stock.shapes[family]))]
    stretch = np.exp(rng.normal(0, 0.22, 2))
    matrix = rotation(rng, 2) * (stretch / stretch.prod() ** 0.5) @ rotation(rng, 2)
    rim, core = shape.points @ matrix.T, shape.core @ matrix.T

    # The image may end inside the object, or soon after it.
    border = np.array([[-99.0] * 2, [99.0] * 2])
    if rng.random() < 0.13:
        border[0, rng.integers(2)] = rng.uniform(-0.8, 0.4)
    elif rng.random() < 0.2:
        border = np.array([rim.min(0), rim.max(0)]) + rng.exponential(0.6, (2, 2)) * _OUTWARDS
    rim, core = (points[(points > border[0]).all(1)] for points in (rim, core))
    if len(rim) < 20 or not len(core):
        return None

    def painter_on(grid: SamplingGrid) -> Painter:
        return Painter(stock, grid.shape, np.array(grid.origin), np.array(grid.step))

    extent, click = np.array([rim.min(0), rim.max(0)]), core[rng.integers(len(core))]
    gesture = draw_gesture(
        rng, extent, click, border, lambda grid: painter_on(grid).distance(shape, matrix, 0)
    )
    if gesture is None:
        return None

    # A small object has fewer pixels than the view has cells.
    view, pixel = gesture.view, log_uniform(rng, 0.015, 0.3 if family == "oval" else 0.12)
    counts = np.ceil((view.high - view.low) / pixel)
    native = SamplingGrid.between(view.low, view.high, counts.clip(6, VIEW_CELLS[2]))
    picture, truth, others = painter_on(native).paint(family, shape, matrix)
    valid = view.inside(*border)
    truth = resample(truth, native, view) * valid
    if (prompts := gesture.prompts(truth, valid, stock)) is None:
        return None
    if rng.random() < 0.08 and (others := resample(others, native, view) > 0.7).any():
        prompts.outside[ndimage.maximum_position(distance_to(~others))] = True  # another's click
    return GestureExample(resample(np.moveaxis(picture, 0, -1), native, view), prompts, truth)
