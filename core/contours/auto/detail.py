"""What is too fine for the network's grid is decided by the pixels, if they speak clearly."""

import numpy as np

from core.contours.auto.grids import Grid
from core.contours.auto.proposals import Proposal
from core.contours.solver import Scene


def pixel_odds(
    scene: Scene, proposal: Proposal, coarse: np.ndarray
) -> tuple[Grid, np.ndarray, np.ndarray] | None:
    return None
