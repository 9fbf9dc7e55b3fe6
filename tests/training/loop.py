"""The training loop of all shipped networks."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from core.networks.optimiser import Muon, schedule
from core.networks.torch_unet import TorchUNet
from core.networks.unet import UNetSpec, load_weights

CHECKPOINT_EVERY = 100

# The loss of a fresh batch, given the network and the step's number.
BatchLoss = Callable[[TorchUNet, int], torch.Tensor]


def going_on_from(spec: UNetSpec, weights: Path) -> Muon:
    """Finished weights need smaller steps."""
    return Muon(TorchUNet.from_weights(spec, load_weights(weights)), 0.003, 0.0005)


def train(optimiser: Muon, batch_loss: BatchLoss, steps: int, decay: float, out: Path) -> None:
    """Write the weights to `out` as they improve. A run that was cut short goes on from there."""
    network, checkpoint = optimiser.network, out.with_suffix(".checkpoint.npz")
    if checkpoint.exists():
        with np.load(checkpoint, allow_pickle=False) as stored:
            optimiser.restore(dict(stored))
    losses = []
    for step in range(int(optimiser.count), steps):
        loss = batch_loss(network, step)
        loss.backward()
        optimiser.step(schedule(step, steps, decay))
        losses.append(loss.item())
        if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == steps:
            mean = np.mean(losses[-CHECKPOINT_EVERY:])
            print(f"step {step + 1}: loss {mean:.3f}, {time.process_time():.0f} s", flush=True)
            _save(checkpoint, optimiser.state())
            _save(out, {name: a.astype(np.float16) for name, a in network.weights().items()})


def _save(path: Path, arrays: dict[str, Any]) -> None:
    partial = path.with_suffix(".partial.npz")
    np.savez(partial, **arrays)
    partial.replace(path)
