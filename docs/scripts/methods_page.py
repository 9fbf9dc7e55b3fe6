"""Write docs/methods.md from the solvers' declarations: `python -m docs.scripts.methods_page`."""

import inspect
from collections.abc import Iterator
from pathlib import Path

from core.contours.methods import METHODS as CONTOURS
from core.learning.methods import METHODS as LEARNERS
from core.solving.catalogue import Method

_HEAD = """# Methods

<!-- Made by `python -m docs.scripts.methods_page`. Edit the solvers, not this page. -->

Each parameter has the same name in the window's tooltip, in `--set` and in Python. A default of
*auto* is taken from the data. A change applies to the run in progress, unless it *restarts* it.
The level set function φ is negative inside, κ is its curvature, and G is a Gaussian of width σ.
"""


def page() -> str:
    lines = [_HEAD]
    for heading, methods in (("Contours", CONTOURS), ("Learners", LEARNERS)):
        lines.append(f"## {heading}\n")
        for name, method in methods.items():
            lines += _section(name, method)
    return "\n".join(lines)


def _section(name: str, method: Method) -> Iterator[str]:
    solver = method.load()
    yield f"### {method.title}: `{name}`\n\n{inspect.getdoc(solver)}\n"
    yield "| Parameter | Default | Values | Meaning |\n|---|---|---|---|"
    for each in solver.parameters:
        default = "*auto*" if each.default is None else f"{each.default} {each.unit}".lower()
        meaning = each.help.replace("|", "\\|") + " *Restarts.*" * (not each.live)
        yield f"| `{each.name}` {each.symbol} | {default} | {each.allowed} | {meaning} |"
    yield ""


if __name__ == "__main__":
    Path(__file__).parents[1].joinpath("methods.md").write_text(page(), encoding="utf-8")
