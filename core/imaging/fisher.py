"""The mix of channels that best tells two classes of pixel apart."""

import numpy as np


def fisher_direction(scatter: np.ndarray, difference: np.ndarray, ridge: float) -> np.ndarray:
    """Fisher 1936, doi:10.1111/j.1469-1809.1936.tb02137.x.

    The ridge holds the answer back from directions in which little varies.
    """
    return np.linalg.solve(scatter + ridge * np.eye(len(scatter)), difference)
