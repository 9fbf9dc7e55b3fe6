"""The parameters that every level set method has."""

from typing import Any

from core.contours.classical_parameters import DRAWING_PARAMETERS
from core.contours.solver import iteration_limit
from core.solving.parameters import Number, Switch


def shared_parameters(
    whole_image: str = "the whole image is computed at every step.",
) -> tuple[Any, ...]:
    return (
        *DRAWING_PARAMETERS,
        Switch(
            "narrow_band",
            "Narrow band",
            None,
            f"Compute only near the contour. Off: {whole_image}",
            live=False,
            advanced=True,
        ),
        Number(
            "tolerance",
            "Tolerance",
            0.05,
            "The contour has converged when no part of it gains this much in several steps. "
            "0 runs to the step limit.",
            minimum=0,
            maximum=1,
            unit="px",
            advanced=True,
            useful=(0.001, 1),
        ),
        iteration_limit(50_000),
    )
