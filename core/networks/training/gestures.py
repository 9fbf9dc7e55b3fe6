"""Generated views with a gesture and the true mask, and the corrections that a user would add."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from core.imaging.distances import distance_to, signed_distance
from core.imaging.resampling import SamplingGrid, resample
from core.networks.prompt_maps import BOX_MARGIN, VIEW_CELLS, PromptMaps
from core.networks.training.painting import Painter
from core.networks.training.stock import FAMILIES, Stock, log_uniform, rotation

FAMILY_SHARES = (0.32, 0.24, 0.27, 0.04, 0.04, 0.07, 0.02)
GESTURES = ("box", "click", "mask", "lasso")
GESTURE_SHARES = (0.5, 0.41, 0.05, 0.04)


@dataclass
class GestureExample:
    colours: np.ndarray
    prompts: PromptMaps
    truth: np.ndarray


def new_example(stock: Stock) -> GestureExample:
    while (example := _attempt(stock, stock.rng, stock.ndim)) is None:
        pass
    return example


def correct(example: GestureExample, probability: np.ndarray, rng: np.random.Generator) -> None:
    """Take the network's answer as the previous mask, and mark where it is most wrong."""
    prompts, truth = example.prompts, example.truth > 0.5
    prompts.previous_mask = probability
    wrong = ((probability > 0.5) != truth) & prompts.valid
    for _ in range(rng.choice([0, 1, 1, 1, 1, 2, 3] if truth.ndim == 2 else [1, 1, 2, 3, 4])):
        side = truth if rng.random() * wrong.sum() < (wrong & truth).sum() else ~truth
        if (wrong & side).any():
            depth = distance_to(~(wrong & side))
            shaken = depth * (1 + 0.4 * rng.random(depth.shape, np.float32))
            point = np.unravel_index(shaken.argmax(), depth.shape)
            _mark(prompts.inside if truth[point] else prompts.outside, point, side, rng)
            reach = int(2 * depth[point]) + 2
            wrong[tuple(slice(max(at - reach, 0), at + reach) for at in point)] = False


def _mark(marks: np.ndarray, point: tuple, allowed: np.ndarray, rng: np.random.Generator) -> None:
    """A click, or now and then a stroke."""
    marks[point] = True
    if rng.random() < 0.12:
        way = rotation(rng, marks.ndim)[0]
        for length in range(rng.integers(3, len(marks) // 2)):
            cell = tuple(np.clip(np.round(point + length * way), 0, len(marks) - 1).astype(int))
            if not allowed[cell]:
                break
            marks[cell] = True


def _attempt(stock: Stock, rng: np.random.Generator, ndim: int) -> GestureExample | None:
    cells = VIEW_CELLS[ndim]
    gesture = rng.choice(GESTURES, p=GESTURE_SHARES)
    family = rng.choice(FAMILIES, p=FAMILY_SHARES)
    shape = stock.shapes[family][rng.integers(len(stock.shapes[family]))]
    stretch = np.exp(rng.normal(0, 0.11 * ndim, ndim))
    matrix = rotation(rng, ndim) * (stretch / stretch.prod() ** (1 / ndim)) @ rotation(rng, ndim)
    rim, core = shape.points @ matrix.T, shape.core @ matrix.T

    # The image may end inside the object, or soon after it.
    border = np.array([[-99.0] * ndim, [99.0] * ndim])
    if rng.random() < 0.13:
        border[0, rng.integers(ndim)] = rng.uniform(-0.8, 0.4)
    elif rng.random() < 0.2 * (ndim - 1):
        border = np.array([rim.min(0), rim.max(0)]) + rng.exponential(0.6, (2, ndim)) * [[-1], [1]]
    rim, core = (points[(points > border[0]).all(1)] for points in (rim, core))
    if len(rim) < 20 or not len(core):
        return None
    low, high = rim.min(0), rim.max(0)
    click = core[rng.integers(len(core))]
    if gesture == "click":
        centred = rng.random() < 0.55
        width = (high - low).max() * (
            log_uniform(rng, 0.6, 6) if centred else rng.uniform(1.1, 2.2)
        )
        middle = click if centred else (low + high) / 2 + rng.normal(0, 0.05, ndim) * width
        low, high = middle - width / 2, middle + width / 2
    else:
        slack = rng.uniform(-0.01, 0.16, (2, ndim))
        if rng.random() < 0.4:
            slack = rng.uniform(-0.03, 0.28) + rng.normal(0, 0.02, (2, ndim))
        box = np.array([low - slack[0] * (high - low), high + slack[1] * (high - low)])
        box = box.clip(*border)
        low, high = box + BOX_MARGIN * (box[1] - box[0]) * [[-1], [1]]
    view = SamplingGrid.between(low, high, cells)

    # A small object has fewer pixels than the view has cells.
    pixel = log_uniform(rng, 0.015, 0.3 if family == "oval" else 0.12)
    counts = np.ceil((high - low) / pixel)
    native = SamplingGrid.between(low, high, counts.clip(6, cells))
    painter = Painter(stock, native.shape, np.array(native.origin), np.array(native.step))
    picture, truth, others = painter.paint(family, shape, matrix)
    valid = view.inside(*border)
    truth = resample(truth, native, view) * valid
    if (truth > 0.5).sum() < 12:
        return None
    prompts = PromptMaps(valid, np.zeros(view.shape, bool), np.zeros(view.shape, bool))
    if gesture == "click":
        point = tuple(np.ravel(view.cells(click[None])))
        if not point or truth[point] < 0.5:
            return None
        _mark(prompts.inside, point, truth > 0.5, rng)
    elif gesture == "box":
        prompts.bound = view.inside(*box)
    else:
        _draw_around(prompts, gesture, truth, stock)
    if others.any() and rng.random() < 0.15:
        _mark_neighbour(prompts, resample(others, native, view) > 0.7, rng)
    return GestureExample(resample(np.moveaxis(picture, 0, -1), native, view), prompts, truth)


def _draw_around(prompts: PromptMaps, gesture: str, truth: np.ndarray, stock: Stock) -> None:
    rng, cells = stock.rng, len(truth)
    wobble = stock.noise(stock.smooth, truth.shape, np.eye(truth.ndim) / cells, rng.uniform(0.3, 1))
    distance = signed_distance(truth > 0.5) / cells
    if gesture == "mask":
        off = rng.uniform(0, 0.05) * wobble + rng.normal(0, 0.04)
        prompts.previous_mask = (distance < off).astype(np.float32)
    else:
        prompts.bound = distance < np.maximum(rng.uniform(0.02, 0.12) + 0.03 * wobble, 0.01)


def _mark_neighbour(prompts: PromptMaps, others: np.ndarray, rng: np.random.Generator) -> None:
    """A neighbour has been accepted already, or has a click of its own."""
    if rng.random() < 0.5:
        prompts.outside |= others
    elif others.any():
        prompts.outside[ndimage.maximum_position(distance_to(~others))] = True
