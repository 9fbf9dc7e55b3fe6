"""What tracing gives, apart from the compiled code that traces."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Outline:
    """A curve in a plane, as (row, column) points in the image's own pixels."""

    label: int
    points: np.ndarray
    closed: bool = True
