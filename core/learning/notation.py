"""Numbers as they are written in a hand calculation."""

from typing import Any

import numpy as np

SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def denoised(values: Any) -> Any:
    """Without the dust of binary fractions, so that 0.3 − 0.2 − 0.1 is 0."""
    return np.where(np.abs(values) < 1e-13, 0.0, values)


def number(value: float, digits: int = 5) -> str:
    return f"{denoised(value):.{digits}g}".replace("-", "−")


def factor(value: float, digits: int = 5) -> str:
    return f"({number(value, digits)})" if denoised(value) < 0 else number(value, digits)
