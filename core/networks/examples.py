"""A view with a gesture and the true mask, and the corrections that a user would add."""

from dataclasses import dataclass

import numpy as np

from core.imaging.distances import distance_to
from core.networks.prompt_maps import PromptMaps


@dataclass
class GestureExample:
    colours: np.ndarray
    prompts: PromptMaps
    truth: np.ndarray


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
            add_mark(prompts.inside if truth[point] else prompts.outside, point, side, rng)
            reach = int(2 * depth[point]) + 2
            wrong[tuple(slice(max(at - reach, 0), at + reach) for at in point)] = False


def add_mark(
    marks: np.ndarray, point: tuple, allowed: np.ndarray, rng: np.random.Generator
) -> None:
    """A click, or now and then a stroke."""
    marks[point] = True
    if rng.random() < 0.12:
        way = rng.standard_normal(marks.ndim)
        way /= np.linalg.norm(way)
        for length in range(rng.integers(3, len(marks) // 2)):
            cell = tuple(np.clip(np.round(point + length * way), 0, len(marks) - 1).astype(int))
            if not allowed[cell]:
                break
            marks[cell] = True
