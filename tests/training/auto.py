"""Train the 2D network of `auto`: on generated pictures and anatomy, and then for one of the two.

They differ in what a box means. In a picture it is a cell with its nucleus, and in a scan it is
often a wall without its cavity.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from core.networks.examples import GestureExample, correct
from core.networks.optimiser import Muon, segmentation_loss
from core.networks.prompt_maps import network_input
from core.networks.torch_unet import TorchUNet
from core.networks.unet import AUTO
from tests.training.gestures import GESTURES
from tests.training.loop import going_on_from, train
from tests.training.slice_examples import SliceExamples

BATCH = 24
SHARED_STEPS = 50_000
# The share of anatomy among the examples, and the gestures on it.
SPECIALITIES = {
    "auto2d": (0.0, GESTURES),
    "slices": (
        0.85,
        {"neat box": 0.55, "careless box": 0.08, "outline": 0.07, "click": 0.26, "mask": 0.04},
    ),
}


def train_auto(name: str, anatomy: Path, steps: int, out: Path, start: Path | None) -> None:
    """With no `start`, the first stage is kept beside `out`, for the other speciality too."""
    examples = SliceExamples(anatomy, np.random.default_rng(steps))
    if start is None:
        start, mixed = out.with_stem("shared"), partial(examples.new, 0.33, GESTURES)
        _train(Muon(TorchUNet(AUTO[2])), mixed, examples.rng, SHARED_STEPS, start)
    optimiser = going_on_from(AUTO[2], start)
    _train(optimiser, partial(examples.new, *SPECIALITIES[name]), examples.rng, steps, out)


def _train(
    optimiser: Muon,
    new: Callable[[], GestureExample],
    rng: np.random.Generator,
    steps: int,
    out: Path,
) -> None:
    waiting = list[GestureExample]()

    def batch_loss(network: TorchUNet, step: int) -> torch.Tensor:
        batch = waiting + [new() for _ in range(BATCH - len(waiting))]
        maps = torch.from_numpy(np.stack([network_input(e.colours, e.prompts) for e in batch]))
        logits = network(maps)[:, 0]
        # Some examples come back in the next batch, corrected as a user would correct them.
        waiting.clear()
        for example, answer in zip(batch, logits.detach().sigmoid().numpy(), strict=True):
            again = 0.25 if example.prompts.previous_mask is None else 0.5
            if rng.random() < again:
                correct(example, answer, rng)
                waiting.append(example)
        truth = torch.from_numpy(np.stack([example.truth for example in batch]))
        return segmentation_loss(logits, truth, 1 - maps[..., 4])

    train(optimiser, batch_loss, steps, 0.7, out)
