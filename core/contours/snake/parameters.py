"""The snake's parameters, and the settings that it refuses."""

from core.contours.classical_parameters import (
    DRAWING_PARAMETERS,
    PRESET,
    PROPAGATION,
    balloon,
    time_step,
)
from core.contours.solver import iteration_limit
from core.errors import InputError
from core.solving.parameters import Choice, Number, Settings, Switch, Weight

PARAMETERS = (
    PRESET,
    Weight(
        "alpha",
        "Tension",
        None,
        "Resists stretching, so the snake shortens. Raise it where gradients mislead.",
        symbol="α",
        maximum=1000,
        useful=(0.01, 100),
    ),
    Weight(
        "beta",
        "Rigidity",
        None,
        "Resists bending. Lower it for sharp corners.",
        symbol="β",
        maximum=100_000,
        useful=(0.01, 10_000),
    ),
    Number(
        "sigma",
        "Blur",
        None,
        "Widens the wells of the energy, so that edges pull from further away.",
        symbol="σ",
        unit="px",
        minimum=0.5,
        maximum=50,
        useful=(0.5, 20),
    ),
    balloon(1, 10, "balloon", 1),
    PROPAGATION,
    Switch(
        "gvf",
        "Gradient vector flow",
        False,
        "Spreads the pull of the edges over the image, and into concavities. "
        "Auto tension and rigidity are then low, and there is no automatic pressure.",
    ),
    Number(
        "gvf_mu",
        "Flow smoothing",
        0.2,
        "How smooth the flow is. Raise it for noisy images.",
        symbol="μ",
        minimum=0.001,
        maximum=10,
        only_if=("gvf", (True,)),
    ),
    *DRAWING_PARAMETERS,
    Weight("edge", "Edge weight", 1.0, "The pull towards strong gradients.", advanced=True),
    Number(
        "line",
        "Line weight",
        0.0,
        "Positive pulls towards dark lines, and negative towards bright ones.",
        minimum=-100,
        maximum=100,
        advanced=True,
        useful=(-20, 20),
    ),
    Weight(
        "termination",
        "Corner weight",
        0.0,
        "The pull towards corners and the ends of lines, where level lines bend.",
        advanced=True,
    ),
    time_step(1.0, 0.001, 100, "The points overshoot the wells if it is too long."),
    Number(
        "spacing",
        "Point spacing",
        None,
        "The distance between neighbouring points.",
        symbol="Δs",
        unit="px",
        minimum=0.5,
        maximum=50,
        advanced=True,
        useful=(0.5, 20),
    ),
    Choice(
        "ends",
        "Open ends",
        "fixed",
        "Fixed ends of an open snake stay where they were drawn. Free ends follow the image.",
        choices=("fixed", "free"),
        advanced=True,
    ),
    Switch(
        "resample",
        "Resample",
        True,
        "Keeps the points evenly spaced, and cuts off loops. Off, every point keeps its identity.",
        advanced=True,
    ),
    Number(
        "tolerance",
        "Tolerance",
        0.02,
        "The run stops when no part moves faster than this, in pixels for each unit of time. "
        "0 runs to the step limit.",
        minimum=0,
        maximum=1,
        advanced=True,
        useful=(0.001, 1),
    ),
    iteration_limit(3000),
)


def check_stability(settings: Settings) -> None:
    """Tension and rigidity are implicit, and always stable. The image and the balloon are not.

    An edge's well has the curvature edge/σ, and an explicit step needs Δt · curvature < 2.
    """
    sigma = settings["sigma"]
    pushes = {
        "overshoot the edges": settings["edge"],
        "jump over the edges": abs(settings["pressure"]) + settings["propagation"],
    }
    for (fault, push), cause in zip(pushes.items(), ("edge weight", "pressure"), strict=True):
        if settings["time_step"] * push > 2 * sigma:
            raise InputError(
                f"These settings are unstable: the points would {fault}. Lower the time step to "
                f"{2 * sigma / push:.3g} or less, lower the {cause}, or raise the blur."
            )
