"""Train the 2D network of `auto` on generated images, and its twin for the slices of volumes."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from core.networks.optimiser import Muon, segmentation_loss
from core.networks.prompt_maps import network_input
from core.networks.torch_unet import TorchUNet
from core.networks.training.gestures import GestureExample, correct, new_example
from core.networks.training.loop import train
from core.networks.training.slice_examples import SliceExamples
from core.networks.training.stock import Stock
from core.networks.unet import AUTO, shipped_weights

BATCH = 24


def train_auto(steps: int, out: Path) -> None:
    stock = Stock(np.random.default_rng(2), 2)
    _train(Muon(TorchUNet(AUTO[2])), lambda: new_example(stock), stock.rng, steps, out)


def train_slices(anatomy: Path, steps: int, out: Path) -> None:
    """The same network, trained further on slices of anatomy."""
    examples = SliceExamples(anatomy, np.random.default_rng(4))
    network = TorchUNet.from_weights(AUTO[2], shipped_weights("auto2d"))
    _train(Muon(network, 0.003, 0.0005), examples.new, examples.rng, steps, out)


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
