import numpy as np
import pytest

from core.networks import unet

torch = pytest.importorskip("torch")

from core.networks.optimiser import Muon  # noqa: E402
from core.networks.torch_unet import TorchUNet, to_array  # noqa: E402
from tests.training import loop  # noqa: E402

THICK = unet.UNetSpec(3, 2, (4, 6), 3, ((1, 1, 1), (1, 2, 2)), ((1, 3, 3), (3, 3, 3)))


@pytest.mark.parametrize("spec", [unet.AUTO[2], unet.FINDER, THICK])
def test_numpy_and_pytorch_give_the_same_outputs(spec, monkeypatch):
    monkeypatch.setattr(unet, "_SLAB", 5000)
    torch.manual_seed(0)
    maps = torch.randn(2, *np.multiply(spec.divisor, (3, 2, 4)[: spec.ndim]), spec.inputs)
    network = TorchUNet(spec)
    network(maps)
    with torch.no_grad():
        expected, weights = to_array(network.eval()(maps)), network.weights()
        folded = to_array(TorchUNet.from_weights(spec, weights)(maps))
    np.testing.assert_allclose(unet.predict(spec, weights, to_array(maps)), expected, atol=1e-4)
    np.testing.assert_allclose(folded, expected, atol=1e-4)


def test_training_learns_and_goes_on_from_its_checkpoint(tmp_path):
    spec, losses = unet.UNetSpec(2, 1, (8,)), []

    def batch_loss(network, step):
        maps = torch.randn(4, 8, 8, 1, generator=torch.Generator().manual_seed(step))
        losses.append(((network(maps)[:, 0] - maps[..., 0]) ** 2).mean())
        return losses[-1]

    for name, legs in (("straight", [60]), ("resumed", [25, 60])):
        for steps in legs:
            torch.manual_seed(0)
            loop.train(Muon(TorchUNet(spec)), batch_loss, steps, 1e-3, tmp_path / f"{name}.npz")
    straight, resumed = (unet.load_weights(tmp_path / f"{n}.npz") for n in ("straight", "resumed"))
    assert losses[59] < 0.3 * losses[0]
    assert all(np.array_equal(straight[name], resumed[name]) for name in straight)
