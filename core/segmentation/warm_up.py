"""Loading and compiling a method before the user needs it."""

from functools import cache

import numpy as np

from core.contours.runs import make_solver
from core.contours.seeds import Seed
from core.contours.solver import ContourProblem
from core.document.document import Document
from core.imaging.boxes import Plane
from core.imaging.image import Image
from core.solving.equation import Equation
from core.solving.run import Run


@cache
def warm_up(method: str) -> tuple[Equation, ...]:
    """Make an object of a small disc, as the window would. Returns the run's equations."""
    rows, columns = np.ogrid[-24:24, -24:24]
    image = Image((np.hypot(rows, columns) < 12).astype(np.uint8) * np.uint8(200))
    solver = make_solver(
        ContourProblem(image, (Seed("box", np.array([[8.0, 8], [40, 40]])),)), method
    )
    run = Run(solver, {})
    run.advance(30)
    solver.outlines(run.state, Plane())
    Document(image).add_objects("Accept", solver.labels(run.state))
    return solver.equation(run.state, run.settings)
