"""How far some weights are from a minimum, whatever the scales of the features."""

import numpy as np

from core.learning.layers import Layers
from core.learning.problem import Rows

_BLOCK = 8192


def attainable_gain(
    layers: Layers, weights: np.ndarray, rows: Rows, ridge: float, bias: bool
) -> float:
    """The fall in J that one Newton step promises: ½ gᵀH⁻¹g, with g = ∇J and H its Hessian.

    It is exact for least squares. For cross-entropy H is Böhning's bound (1992,
    doi:10.1007/BF00048682), so at least this much can be gained. A network is judged by what a
    direct link from its terms to its outputs would gain, which exposes saturated units.
    """
    width, outputs = layers.sizes[0] + 1, layers.sizes[-1]
    gram, gradient = np.zeros((width, width)), np.zeros((width, outputs))
    centre = rows.terms.mean(axis=0) * bias  # keeps H well conditioned, and changes no gain
    for first in range(0, len(rows), _BLOCK):
        terms, targets = rows.terms[first : first + _BLOCK], rows.targets[first : first + _BLOCK]
        design = np.column_stack([np.full(len(terms), float(bias)), terms - centre])
        gram += design.T @ design / len(rows)
        gradient += (
            design.T @ layers.output_deltas(layers.sums(weights, terms), targets) / len(rows)
        )
    hessian = gram * (2 if layers.link == "identity" else 0.25 if outputs == 1 else 0.5)
    hessian[1:, 1:] += 2 * ridge * np.eye(width - 1)
    if len(layers.sizes) == 2:
        gradient[1:] += 2 * ridge * layers.matrices(weights)[0][1:]
    scale = np.sqrt(hessian.diagonal())[:, None]
    scale[scale == 0] = 1
    gradient /= scale
    hessian = hessian / scale / scale.T + 1e-13 * np.eye(width)
    return float(np.sum(gradient * np.linalg.solve(hessian, gradient))) / 2
