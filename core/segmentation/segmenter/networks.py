"""The two networks while they train. Importing this needs the `train` extra."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from core.errors import InputError
from core.networks.examples import GestureExample, correct
from core.networks.optimiser import Muon, segmentation_loss
from core.networks.prompt_maps import network_input
from core.networks.torch_unet import TorchUNet, to_array
from core.networks.unet import AUTO, UNetSpec, Weights, auto_spec, shipped_weights
from core.segmentation.segmenter.crops import Crop, draw_view
from core.segmentation.segmenter.examples import Example
from core.segmentation.segmenter.model import Segmenter
from core.segmentation.segmenter.patches import PatchSampler

PATCHES = {2: 4, 3: 4}
VIEWS = 12
_FLOW_WEIGHT = 2.0
_BACKGROUND_LOGIT = 3.0  # most of an image is background, which need not be learnt


def check_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError):
        raise InputError(f"PyTorch cannot use the device {name!r:.40}. Try cpu.") from None


@contextmanager
def one_thread() -> Iterator[None]:
    """Layers this small gain little from more, which spin for each other on a busy machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class DenseNetwork:
    """Labels every cell, with no gesture. Its loss is cross-entropy, Dice and the flows' error."""

    def __init__(self, spec: UNetSpec, seed: int, device: torch.device) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.network = TorchUNet(spec).to(device)
        self.network.get_parameter("head.0.bias").data.view(spec.outputs, -1)[0] += (
            _BACKGROUND_LOGIT
        )
        self.optimiser, self.device = Muon(self.network, 0.025, 0.01), device

    def loss(
        self, sampler: PatchSampler, examples: Sequence[Example], rng: np.random.Generator
    ) -> tuple[torch.Tensor, float]:
        """The loss of a fresh batch, and its Dice."""
        chosen = [
            examples[n] for n in rng.integers(len(examples), size=PATCHES[len(sampler.patch)])
        ]
        drawn = zip(*(sampler.draw(example, rng) for example in chosen), strict=True)
        pixels, shares = (torch.from_dlpack(np.stack(each)).to(self.device) for each in drawn)
        logits, shares = self.network(pixels).flatten(2), shares.flatten(2)
        classes = len(sampler.labels) + 1
        misses = (logits[:, classes:] - shares[:, classes:]).square().sum(1)  # of any flows
        logits, shares = logits[:, :classes], shares[:, :classes]
        drift = _FLOW_WEIGHT * (misses * shares[:, -1]).sum() / (shares[:, -1].sum() + 1)
        # A label that a case lacks may only be unoutlined there, so it may pass for background.
        lacks = [[bool(e.labels) and n not in e.labels for n in sampler.labels] for e in chosen]
        if np.any(lacks):
            unsaid = torch.tensor([[False, *row] for row in lacks], device=self.device)[..., None]
            merged = logits.masked_fill(~unsaid, -1e4).logsumexp(1, keepdim=True)
            rest = logits.masked_fill(unsaid, -1e4)[:, 1:]
            logits = torch.cat([torch.logaddexp(logits[:, :1], merged), rest], 1)
        log_found, known = logits.log_softmax(1), shares.sum(1, keepdim=True)
        found, truth = log_found[:, 1:].exp() * known, shares[:, 1:]
        shared, sizes = (found * truth).sum((0, 2)), found.sum((0, 2)) + truth.sum((0, 2))
        entropy = -(log_found * shares).sum() / (known.sum() + 1)
        dice = (2 * shared + 1) / (sizes + 1)
        return entropy + 1 - dice.mean() + drift, (2 * shared.sum() / (sizes.sum() + 1)).item()

    @torch.no_grad()
    def take_over(self, start: Segmenter, labels: Sequence[int], pixels: np.ndarray) -> None:
        """Start from exported weights. Batch normalisation is unfolded again, to change nothing."""
        folded = TorchUNet.from_weights(start.spec, start.weights).to(self.device)
        hooks = []
        for name, layers in self.network.items():
            weight, bias = (folded.get_parameter(f"{name}.0.{part}") for part in ("weight", "bias"))
            if name == "head":
                rows = [0, *(labels.index(label) + 1 for label in start.labels)]
                rows += range(len(rows), start.spec.outputs)  # flows
                for part, old in (("weight", weight), ("bias", bias)):
                    new = layers.get_parameter(f"0.{part}").unflatten(
                        0, (self.network.spec.outputs, -1)
                    )
                    new[rows] = old.unflatten(0, (len(rows), -1))
                continue
            gain = weight.flatten(1).norm(dim=1) + 1e-6
            layers.get_parameter("0.weight").copy_((weight.movedim(0, -1) / gain).movedim(-1, 0))

            def match(norm: nn.Module, inputs: tuple, gain=gain, bias=bias) -> None:  # type: ignore[no-untyped-def]
                variance, mean = torch.var_mean(inputs[0].transpose(0, 1).flatten(1), dim=1)
                state = {"weight": gain * (variance + 1e-5).sqrt(), "bias": gain * mean + bias}
                norm.load_state_dict(
                    {**state, "running_mean": mean, "running_var": variance}, False
                )

            hooks.append(layers.get_submodule("1").register_forward_pre_hook(match))
        self.network(torch.from_dlpack(pixels).to(self.device))
        for hook in hooks:
            hook.remove()


class GestureNetwork:
    """`auto`'s 2D network, tuned on simulated boxes, clicks and corrections."""

    def __init__(self, weights: Weights, device: torch.device) -> None:
        is_usable = weights and auto_spec(weights) == AUTO[2]  # not if an earlier release tuned it
        start = weights if is_usable else shipped_weights("auto2d")
        network = TorchUNet.from_weights(AUTO[2], start)
        self.network, self.device = network.to(device), device
        self.optimiser = Muon(self.network, 0.003, 0.0005)
        self.corrected: list[GestureExample] = []

    def loss(
        self, crops: Sequence[Crop], mirrors: Sequence[int], rng: np.random.Generator
    ) -> torch.Tensor:
        fresh = [draw_view(crops, mirrors, rng) for _ in range(VIEWS - len(self.corrected))]
        views, self.corrected = self.corrected + fresh, []
        maps = torch.from_dlpack(np.stack([network_input(v.colours, v.prompts) for v in views]))
        truth = torch.from_dlpack(np.stack([view.truth for view in views])).to(self.device)
        logits = self.network(maps := maps.to(self.device))[:, 0]
        for view, answer in zip(views, to_array(logits.sigmoid()), strict=True):
            if rng.random() < 0.2:
                correct(view, answer, rng)
                self.corrected.append(view)
        return segmentation_loss(logits, truth, 1 - maps[..., 4])

    def weights(self, outlines: int) -> Weights:
        """Part of the way from the shipped ones, which few outlines must not overrule.

        Wortsman et al. 2022, doi:10.1109/CVPR52688.2022.00780.
        """
        tuned, share = self.network.weights(), outlines / (outlines + 3)
        return {
            name: old + share * (tuned[name] - old)
            for name, old in shipped_weights("auto2d").items()
        }
