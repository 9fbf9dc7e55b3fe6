"""A level set as it is shown: its energy, the Euler–Lagrange equation of that, and the step."""

from collections.abc import Sequence

from core.contours.classical import legend, tether_energy_terms
from core.contours.levelset.solver import LevelSetState
from core.solving.equation import Equation, Term
from core.solving.parameters import Settings

STIFFNESS = "K = −∂κ/∂φ."
FRONT_ONLY = f"{STIFFNESS} φ changes by at most 0.8."
Terms = Sequence[Term | str]


def equations(
    state: LevelSetState, settings: Settings, energy: Terms, force: Terms, step: Terms, note: str
) -> tuple[Equation, ...]:
    """`force` is F, which is 0 at rest. `step` is what multiplies Δt in the change of φ."""
    if state.grid.level:
        note += f" Cells are {state.grid.cell_size:.3g} px."
    time_step = Term(r"\Delta t", settings["time_step"])
    return (
        Equation.of("E", "=", *energy, *tether_energy_terms(settings), caption="Energy"),
        Equation.of(
            "F",
            "=",
            *force,
            caption=f"Euler–\u2060Lagrange: F\xa0=\xa00. {legend(settings)}".strip(),
        ),
        Equation.of(r"\phi\leftarrow\phi", "+", time_step, *step, caption=f"Step. {note}".strip()),
    )
