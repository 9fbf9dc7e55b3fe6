"""Fit the finder's network on generated pictures: `python -m tests.training.train_finder`.

It needs PyTorch, and about ten minutes of one core.
"""

import argparse
import time

import numpy as np
import torch
from torch.nn import functional

from core.segmentation.finder.network import LAYERS, WEIGHTS_FILE, compressed, u_net
from tests.training.finder_scenes import SIZE, scene

CROP, BATCH = 72, 8
STEPS_PER_SCENE = 4


def example(rng, scenes):
    """A random view of a scene: the input, the three targets, and each pixel's weight."""
    picture, labels = scenes[rng.integers(len(scenes))]
    window = tuple(slice(start, start + CROP) for start in rng.integers(SIZE - CROP + 1, size=2))
    turns, flip = rng.integers(4), rng.choice([-1, 1])
    picture, labels = (np.rot90(part[window], turns)[::flip] for part in (picture, labels))
    picture = compressed(picture * np.exp(rng.normal(0, 0.2)) + rng.normal(0, 0.06))
    areas = np.bincount(labels.ravel()).clip(1)
    offsets = np.stack(
        [
            (np.bincount(labels.ravel(), at.ravel()) / areas)[labels] - at
            for at in np.indices(labels.shape)
        ]
    )
    inside = labels > 0
    ways = inside * offsets / np.sqrt((offsets**2).sum(axis=0) + 1)
    # Small objects count as much as large ones in the score, so their pixels weigh more.
    weight = np.where(inside, np.sqrt(150 / areas).clip(0.6, 2.5)[labels], 1)
    return np.stack([picture, inside, *ways, weight]).astype(np.float32)


def loss_of(layers, batch):
    halves = u_net(
        batch[:, :1].contiguous(memory_format=torch.channels_last),
        lambda name, maps: layers[name](maps),
        functional.relu,
        lambda maps: functional.interpolate(maps, scale_factor=2),
    )
    outputs = functional.pixel_shuffle(halves, 2)
    inside, weight = batch[:, 1], batch[:, 4]
    region = functional.binary_cross_entropy_with_logits(outputs[:, 0], inside, weight)
    misses = ((outputs[:, 1:] - batch[:, 2:4]) ** 2).sum(dim=1)
    return region + 2.5 * (misses * weight * (0.2 + 0.8 * inside)).mean()


def orthogonalised(update):
    """The Muon optimiser's step: Newton–Schulz iterations bring all singular values near 1."""
    matrix = update.flatten(1) / (update.norm() + 1e-9)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix.view(update.shape)


def train(steps):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    scenes = [scene(rng) for _ in range(int(steps / STEPS_PER_SCENE))]
    layers = torch.nn.ModuleDict(
        {name: torch.nn.Conv2d(*shape, (shape[2] - 1) // 2) for name, shape in LAYERS.items()}
    ).to(memory_format=torch.channels_last)
    hidden = [layer.weight for name, layer in layers.items() if name != "head"]
    momenta = [torch.zeros(weight.shape) for weight in hidden]
    adam = torch.optim.Adam([layers["head"].weight, *(layer.bias for layer in layers.values())])
    losses = []
    for step in range(steps):
        pace = min((step + 1) / 50, 1, 1.4 * (1 - step / steps))
        batch = torch.from_numpy(np.stack([example(rng, scenes) for _ in range(BATCH)]))
        layers.zero_grad()
        loss = loss_of(layers, batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(layers.parameters(), 1.0)
        adam.param_groups[0]["lr"] = 0.002 * pace
        adam.step()
        with torch.no_grad():
            for weight, momentum in zip(hidden, momenta, strict=True):
                momentum.lerp_(weight.grad, 0.07)
                update = orthogonalised(momentum.lerp(weight.grad, 0.07))
                weight -= 0.012 * pace * (update + 0.03 * weight)
        losses.append(loss.item())
        if step % 250 == 0:
            print(f"{step}: {np.mean(losses[-250:]):.4f} ({time.process_time():.0f} s)", flush=True)
    return layers


def save(layers, path):
    arrays = {}
    for name, layer in layers.items():
        arrays[name] = layer.weight.permute(2, 3, 1, 0).flatten(0, 2)
        arrays[f"{name}_bias"] = layer.bias
    np.savez_compressed(path, **{name: t.detach().half().numpy() for name, t in arrays.items()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=11_000)
    parser.add_argument("--out", default=WEIGHTS_FILE)
    arguments = parser.parse_args()
    save(train(arguments.steps), arguments.out)
