"""The step that turns a level set's speed into the next φ, as it is shown."""

from core.contours.levelset.solver import LevelSetState
from core.solving.equation import Equation, Term

SPEED = r"\partial_t\phi"
STIFFNESS = "s = −∂κ/∂φ."
FRONT_ONLY = f"{STIFFNESS} At the contour, by 0.8 at most."


def update_rule(state: LevelSetState, time_step: float, damping: str, caption: str) -> Equation:
    """φ ← φ + Δt·∂φ/∂t, over 1 + Δt·`damping` if there is any."""
    rate = rf"\,{SPEED}\,/\,(1+\Delta t\,{damping})" if damping else rf"\,{SPEED}"
    if state.grid.level:
        caption += f" Cells of {state.grid.cell_size:.3g} px."
    step = Term(r"\Delta t", time_step)
    return Equation.of(r"\phi\leftarrow\phi", "+", step, rate, caption=caption.strip())
