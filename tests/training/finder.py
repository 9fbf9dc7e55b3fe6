"""Train the finder's network on generated pictures."""

from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from core.networks.finder_input import compressed
from core.networks.optimiser import Muon
from core.networks.torch_unet import TorchUNet
from core.networks.unet import FINDER
from core.segmentation.finder.flows import centre_flows
from tests.training.finder_scenes import SIZE, scene
from tests.training.loop import train

CROP, BATCH = 72, 8
STEPS_PER_SCENE = 4


def example(rng: np.random.Generator, scenes: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """A random view of a scene: the input, the three targets, and each pixel's weight."""
    picture, labels = scenes[rng.integers(len(scenes))]
    window = tuple(slice(start, start + CROP) for start in rng.integers(SIZE - CROP + 1, size=2))
    turns, flip = int(rng.integers(4)), rng.choice([-1, 1])
    picture, labels = (np.rot90(part[window], turns)[::flip] for part in (picture, labels))
    picture = compressed(picture * np.exp(rng.normal(0, 0.2)) + rng.normal(0, 0.06))
    areas = np.bincount(labels.ravel()).clip(1)
    inside, flows = labels > 0, centre_flows(labels)
    # Small objects count as much as large ones in the score, so their pixels weigh more.
    weight = np.where(inside, np.sqrt(150 / areas).clip(0.6, 2.5)[labels], 1)
    return np.stack([picture, inside, *flows, weight]).astype(np.float32)


def train_finder(steps: int, out: Path) -> None:
    rng = np.random.default_rng(0)
    scenes = [scene(rng) for _ in range(steps // STEPS_PER_SCENE + 1)]

    def batch_loss(network: TorchUNet, step: int) -> torch.Tensor:
        batch = torch.from_numpy(np.stack([example(rng, scenes) for _ in range(BATCH)]))
        outputs, inside, weight = network(batch[:, 0, ..., None]), batch[:, 1], batch[:, 4]
        region = functional.binary_cross_entropy_with_logits(outputs[:, 0], inside, weight)
        misses = ((outputs[:, 1:] - batch[:, 2:4]) ** 2).sum(dim=1)
        return region + 2.5 * (misses * weight * (0.2 + 0.8 * inside)).mean()

    train(Muon(TorchUNet(FINDER, batch_norm=False), 0.012, 0.002), batch_loss, steps, 0.7, out)
