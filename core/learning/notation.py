"""Numbers as they are written in a hand calculation."""

from typing import Any

import numpy as np

from core.solving.equation import Term

SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
STANDARDISED = "z means standardised."


def denoised(values: Any) -> Any:
    """Without the dust of binary fractions, so that 0.3 − 0.2 − 0.1 is 0."""
    return np.where(np.abs(values) < 1e-13, 0.0, values)


def number(value: float, digits: int = 4) -> str:
    is_long = 10 ** (digits - 1) <= abs(value) < 1e10
    return format(float(denoised(value)), ",.0f" if is_long else f".{digits}g").replace("-", "−")


def term(tex: str, value: float, quantity: str = "") -> Term:
    return Term(tex, number(value), quantity)
