"""What the finder's network is shown: bright objects of about `RADIUS` pixels, on 0."""

import numpy as np

RADIUS = 7.5


def compressed(signal: np.ndarray) -> np.ndarray:
    """Near a logarithm, so that dim and bright objects look alike."""
    return np.arcsinh(2 * signal).clip(-2, 5)
