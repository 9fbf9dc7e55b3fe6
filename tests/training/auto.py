"""Train the 2D network of `auto`, on generated images and on slices of anatomy."""

from pathlib import Path

import numpy as np
import torch

from core.networks.examples import GestureExample, correct
from core.networks.optimiser import Muon, segmentation_loss
from core.networks.prompt_maps import network_input
from core.networks.torch_unet import TorchUNet
from core.networks.unet import AUTO
from tests.training.loop import train
from tests.training.slice_examples import SliceExamples

BATCH = 24


def train_auto(anatomy: Path, steps: int, out: Path) -> None:
    examples = SliceExamples(anatomy, rng := np.random.default_rng(2))
    waiting = list[GestureExample]()

    def batch_loss(network: TorchUNet, step: int) -> torch.Tensor:
        batch = waiting + [examples.new() for _ in range(BATCH - len(waiting))]
        maps = torch.from_numpy(np.stack([network_input(e.colours, e.prompts) for e in batch]))
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(maps)[:, 0].float()
        # Some examples come back in the next batch, corrected as a user would correct them.
        waiting.clear()
        for example, answer in zip(batch, logits.detach().sigmoid().numpy(), strict=True):
            again = 0.25 if example.prompts.previous_mask is None else 0.5
            if rng.random() < again:
                correct(example, answer, rng)
                waiting.append(example)
        truth = torch.from_numpy(np.stack([example.truth for example in batch]))
        return segmentation_loss(logits, truth, 1 - maps[..., 4])

    train(Muon(TorchUNet(AUTO[2])), batch_loss, steps, 0.7, out)
