"""Train the 3D network of `auto` and `complete`, on anatomy and on generated objects."""

from pathlib import Path

import numpy as np
import torch

from core.networks.examples import correct
from core.networks.optimiser import Muon, segmentation_loss
from core.networks.torch_unet import TorchUNet
from core.networks.unet import AUTO
from core.networks.volume_maps import volume_input
from tests.training.loop import CHECKPOINT_EVERY, going_on_from, train
from tests.training.volume_examples import VolumeExample, VolumeExamples

BATCH = 8
SLICE_FIXES_FROM = 1500  # the step from which its answers are worth putting right


def train_volume(anatomy: Path, steps: int, out: Path, start: Path | None) -> None:
    examples = VolumeExamples(anatomy)
    waiting: list[VolumeExample] = []
    fixes_from = 0 if start else SLICE_FIXES_FROM

    def batch_loss(network: TorchUNet, step: int) -> torch.Tensor:
        # Nothing but the weights passes a checkpoint, so a resumed run equals a straight one.
        rng = np.random.default_rng(step)
        batch = waiting[:] if step % CHECKPOINT_EVERY else []
        batch += [examples.new(rng) for _ in range(BATCH - len(batch))]
        maps = torch.from_numpy(
            np.stack([volume_input(e.colours, e.prompts, e.slices) for e in batch])
        )
        logits = network(maps)[:, 0]
        waiting.clear()
        for example, answer in zip(batch, logits.detach().sigmoid().numpy(), strict=True):
            if rng.random() < 0.14:
                correct(example, answer, rng)
                waiting.append(example)
            elif step >= fixes_from and rng.random() < (0.26 if example.slices else 0.06):
                example.fix_slice(answer, rng)
                waiting.append(example)
        truth = torch.from_numpy(np.stack([example.truth for example in batch]))
        return segmentation_loss(logits, truth, 1 - maps[..., 4])

    if start:
        train(going_on_from(AUTO[3], start), batch_loss, steps, 0.7, out)
    else:
        train(Muon(TorchUNet(AUTO[3])), batch_loss, steps, 0.4, out)
