"""The loss of a U-Net, and how its weights step down it. Importing this needs the `train` extra."""

import numpy as np
import torch

from core.networks.torch_unet import TorchUNet, to_array, to_tensor

_WEIGHT_DECAY = 0.03
_WARM_UP = 30  # steps


def schedule(step: int, steps: int, decay: float = 0.7) -> float:
    """The share of the full learning rate: it rises, holds, and falls over the last `decay`."""
    return min((step + 1) / _WARM_UP, 1, (1 - step / steps) / decay + 0.01)


def segmentation_loss(
    logits: torch.Tensor, truth: torch.Tensor, valid: torch.Tensor
) -> torch.Tensor:
    """Cross-entropy, which keeps the probabilities honest, and Dice, which minds small objects."""
    entropy = torch.nn.functional.binary_cross_entropy_with_logits(logits, truth, valid)
    found, truth = (logits.sigmoid() * valid).flatten(1), truth.flatten(1)
    dice = (2 * (found * truth).sum(1) / (found.sum(1) + truth.sum(1) + 1e-6)).mean()
    return 2 * entropy + 1 - dice


class Muon:
    """Orthogonalised momentum for the hidden convolutions, and Adam for the rest.

    Jordan et al. 2024, https://kellerjordan.github.io/posts/muon. It needs far fewer examples
    here than Adam alone. PyTorch's own takes only matrices, and works in slow bfloat16.
    """

    def __init__(self, network: TorchUNet, rate: float = 0.02, adam_rate: float = 0.006) -> None:
        self.network, self.rate, self.adam_rate = network, rate, adam_rate
        self.parameters = dict(network.named_parameters())
        self.momenta = {name: torch.zeros_like(p) for name, p in self.parameters.items()}
        self.squares = {
            name: torch.zeros_like(p)
            for name, p in self.parameters.items()
            if p.ndim == 1 or name.startswith("head")
        }
        self.count = torch.zeros(())

    @torch.no_grad()
    def step(self, pace: float = 1.0) -> None:
        """Use up the gradients, at `pace` times the full learning rates."""
        self.count += 1
        count = self.count.item()
        for name, weight in self.parameters.items():
            gradient, momentum = weight.grad, self.momenta[name]
            assert gradient is not None
            if name in self.squares:
                mean = momentum.lerp_(gradient, 0.1) / (1 - 0.9**count)
                square = self.squares[name].lerp_(gradient**2, 0.02) / (1 - 0.98**count)
                weight.sub_(mean / (square.sqrt() + 1e-8), alpha=self.adam_rate * pace)
            else:
                update = _orthogonalise(gradient.lerp(momentum.lerp_(gradient, 0.08), 0.92))
                weight.mul_(1 - _WEIGHT_DECAY * self.rate * pace)
                weight.sub_(update, alpha=self.rate * pace)
            weight.grad = None

    def state(self) -> dict[str, np.ndarray]:
        """A copy of all that training changes, the network included."""
        return {name: to_array(tensor) for name, tensor in self._tensors().items()}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(to_tensor(state[name]))

    def _tensors(self) -> dict[str, torch.Tensor]:
        return {
            **self.network.state_dict(),
            **{f"momentum.{name}": tensor for name, tensor in self.momenta.items()},
            **{f"square.{name}": tensor for name, tensor in self.squares.items()},
            "count": self.count,
        }


def _orthogonalise(update: torch.Tensor) -> torch.Tensor:
    """Newton–Schulz iterations bring all singular values near 1."""
    matrix = update.flatten(1) / (update.norm() + 1e-9)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix.view(update.shape)
