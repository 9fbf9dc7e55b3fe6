"""The U-Net in PyTorch, for training. Importing this needs the `train` extra."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from core.networks.unet import UNetSpec, Weights


# Arrays pass by DLPack: PyTorch 2.2, the last for Intel Macs, has no other bridge to numpy 2.
def to_tensor(array: np.ndarray) -> torch.Tensor:
    """A copy."""
    return torch.from_dlpack(np.array(array))


def to_array(tensor: torch.Tensor) -> np.ndarray:
    """A copy."""
    return np.from_dlpack(tensor.detach().cpu()).copy()


class TorchUNet(nn.ModuleDict):
    """Takes and gives what `unet.predict` does. Batch normalisation is folded away on export."""

    def __init__(self, spec: UNetSpec, batch_norm: bool = True) -> None:
        super().__init__()
        self.spec = spec
        convolution, norm = (getattr(nn, f"{kind}{spec.ndim}d") for kind in ("Conv", "BatchNorm"))
        for name, layer in spec.layers.items():
            normed = batch_norm and name != "head"
            taps = convolution(*layer, layer.padding, bias=not normed)
            self[name] = nn.Sequential(taps, *[norm(layer.outputs)] * normed)
        layout = torch.channels_last if spec.ndim == 2 else torch.channels_last_3d
        self.to(memory_format=layout)  # type: ignore[call-overload]

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        head = self.spec.forward(
            maps.contiguous().movedim(-1, 1),
            lambda name, values: self[name](values),
            torch.relu_,
            lambda values, factors: functional.interpolate(values, scale_factor=factors),
        )
        shape, order = self.spec.unfolding(len(maps), head.shape[2:])
        cells = head.movedim(1, -1).reshape(shape).permute(order)
        return cells.reshape(len(maps), -1, *maps.shape[1:-1])

    @classmethod
    def from_weights(cls, spec: UNetSpec, weights: Weights) -> "TorchUNet":
        """A network to train further. It has no batch normalisation."""
        network, tensors = cls(spec, batch_norm=False), {}
        for name in spec.layers:
            tensors[f"{name}.0.weight"] = to_tensor(weights[name]).movedim((-2, -1), (1, 0))
            tensors[f"{name}.0.bias"] = to_tensor(weights[f"{name}_bias"])
        network.load_state_dict(tensors)
        return network

    @torch.no_grad()
    def weights(self) -> Weights:
        """The weights as `unet.predict` takes them."""
        arrays = {}
        for name, layers in self.items():
            taps, *norms = layers.children()
            weight, bias = taps.get_parameter("weight").movedim((1, 0), (-2, -1)), taps.bias
            for norm in norms:
                assert isinstance(norm, nn.BatchNorm2d | nn.BatchNorm3d)
                gain = norm.weight / (norm.get_buffer("running_var") + norm.eps).sqrt()
                weight, bias = weight * gain, norm.bias - gain * norm.get_buffer("running_mean")
            arrays[name], arrays[f"{name}_bias"] = weight, torch.as_tensor(bias)
        return {name: to_array(array) for name, array in arrays.items()}
