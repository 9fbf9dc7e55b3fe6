"""Fit the auto method's network on generated images. This alone needs PyTorch.

python -m tests.training.auto 2
python -m tests.training.auto 3
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from core.contours.auto.features import CHANNELS, network_input
from resources import FOLDER
from tests.training.auto.examples import correct, new_example
from tests.training.auto.stock import Stock

WIDTHS = {2: (24, 32, 48, 64), 3: (16, 32, 48)}
BATCH = {2: 24, 3: 8}
STEPS = {2: 26_000, 3: 12_000}
LAYOUT = {2: torch.channels_last, 3: torch.channels_last_3d}


class Network(nn.ModuleDict):
    """The layers of core/contours/auto/network.py, with batch normalisation."""

    def __init__(self, ndim):
        super().__init__()
        self.ndim, widths = ndim, WIDTHS[ndim]
        convolution = getattr(nn, f"Conv{ndim}d")

        def add(name, inputs, outputs, window=3, stride=1):
            taps = convolution(inputs, outputs, window, stride, window // 3, bias=False)
            self[name] = nn.Sequential(taps, getattr(nn, f"BatchNorm{ndim}d")(outputs))

        for level, width in enumerate(widths):
            add(f"down{level}", (CHANNELS, *widths)[level], width, 3 if level else 2, 2)
            add(f"encode{level}", width, width)
            if level:
                add(f"up{level - 1}", width, widths[level - 1], 1)
                add(f"decode{level - 1}", widths[level - 1], widths[level - 1])
        add("middle", widths[-1], widths[-1])
        self["head"] = nn.Sequential(convolution(widths[0], 2**ndim, 1))

    def forward(self, values):
        def block(name, values):
            return (values + self[name](values)).relu_()

        ndim, shape, skips = self.ndim, values.shape[2:], []
        for level in range(len(WIDTHS[ndim])):
            values = block(f"encode{level}", self[f"down{level}"](values).relu_())
            skips.append(values)
        values = block("middle", values)
        for level in reversed(range(len(skips) - 1)):
            values = functional.interpolate(self[f"up{level}"](values), scale_factor=2)
            values = block(f"decode{level}", (values + skips[level]).relu_())
        answers = self["head"](values).movedim(1, -1).unflatten(-1, (2,) * ndim)
        interleaved = [1 + axis + side for axis in range(ndim) for side in (0, ndim)]
        return answers.permute(0, *interleaved).reshape(-1, *shape)

    @torch.no_grad()
    def save(self, path):
        arrays = {}
        for name, (taps, *norms) in self.items():
            weight, bias = taps.weight.movedim((1, 0), (-2, -1)), taps.bias
            for norm in norms:
                gain = norm.weight / (norm.running_var + norm.eps).sqrt()
                weight, bias = weight * gain, norm.bias - gain * norm.running_mean
            arrays[name], arrays[f"{name}_bias"] = weight.half().numpy(), bias.half().numpy()
        np.savez_compressed(path, **{name: np.ascontiguousarray(a) for name, a in arrays.items()})


@torch.no_grad()
def orthogonal_step(weight, momentum, rate):
    """Muon (Jordan et al. 2024), which needs far fewer examples here than Adam does."""
    momentum.lerp_(weight.grad, 0.08)
    update = weight.grad.lerp(momentum, 0.92).reshape(len(weight), -1)
    update = update / (update.norm() + 1e-9)
    for _ in range(5):
        gram = update @ update.T
        update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
    weight.mul_(1 - 0.03 * rate).sub_(update.view(weight.shape), alpha=rate)


def loss_of(odds, truth, valid):
    """Cross-entropy, which keeps the probabilities honest, and Dice, which minds small objects."""
    entropy = functional.binary_cross_entropy_with_logits(odds, truth, valid)
    found, truth = (odds.sigmoid() * valid).flatten(1), truth.flatten(1)
    dice = (2 * (found * truth).sum(1) / (found.sum(1) + truth.sum(1))).mean()
    return 2 * entropy + 1 - dice, dice.item()


def fit(ndim, steps, path):
    torch.manual_seed(ndim)
    torch.set_num_threads(1)
    rng = np.random.default_rng(ndim)
    stock, network = Stock(rng, ndim), Network(ndim).to(memory_format=LAYOUT[ndim])
    inner = {layer[0].weight for name, layer in network.items() if name != "head"}
    momenta = {weight: torch.zeros_like(weight) for weight in inner}
    adam = torch.optim.Adam([p for p in network.parameters() if p not in inner], betas=(0.9, 0.98))
    waiting, scores = [], []
    for step in range(1, steps + 1):
        batch = waiting + [new_example(stock) for _ in range(BATCH[ndim] - len(waiting))]
        maps = torch.from_numpy(np.stack([network_input(e.colours, e.hints) for e in batch]))
        with torch.autocast("cpu", torch.bfloat16):
            odds = network(maps.movedim(-1, 1).contiguous(memory_format=LAYOUT[ndim])).float()
        truth = torch.from_numpy(np.stack([example.truth for example in batch]))
        loss, dice = loss_of(odds, truth, 1 - maps[..., 4])
        network.zero_grad()
        loss.backward()
        pace = min(step / 30, 1, 1.4 * (1 - step / steps) + 0.01)
        adam.param_groups[0]["lr"] = 0.006 * pace
        adam.step()
        for weight, momentum in momenta.items():
            orthogonal_step(weight, momentum, 0.02 * pace)

        # Some examples come back in the next batch, corrected as a user would correct them.
        waiting = []
        for example, answer in zip(batch, odds.detach().sigmoid().numpy(), strict=True):
            again = 0.25 if example.hints.draft is None else 0.5
            if rng.random() < again + 0.12 * (ndim - 2):
                correct(example, answer, rng)
                waiting.append(example)
        scores.append(dice)
        if step % 100 == 0 or step == steps:
            print(
                f"step {step}: Dice {np.mean(scores[-100:]):.3f}, {time.process_time():.0f} s",
                flush=True,
            )
            network.save(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ndim", type=int, choices=(2, 3))
    parser.add_argument("--steps", type=int)
    parser.add_argument("--out", type=Path)
    given = parser.parse_args()
    shipped = FOLDER / "auto" / f"network{given.ndim}d.npz"
    fit(given.ndim, given.steps or STEPS[given.ndim], given.out or shipped)
