"""The normal equations of least squares, as matrices small enough to read."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

MAX_TERMS_SHOWN, _ROWS_SHOWN = 5, 3


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """(XᵀX + nλI)w = Xᵀy, cut to the first columns of X. The bias is not penalised."""

    names: list[str]
    width: int  # of the whole of X
    count: int  # its rows
    design: np.ndarray  # the first rows of X
    targets: np.ndarray
    gram: np.ndarray  # XᵀX, without the ridge
    moments: np.ndarray  # Xᵀy
    penalty: np.ndarray  # nλ on the diagonal
    is_scaled: bool
    weights: np.ndarray | None = None  # as the run stands, once it has taken a step


class NormalEquationsProbe:
    def __init__(self) -> None:
        self._cached: tuple[Any, NormalEquations] | None = None

    def __call__(self, run: Any) -> NormalEquations | None:
        solver, settings = run.solver, run.settings
        layers, data = solver.layers(settings), solver.data(settings)
        if layers.link != "identity" or len(layers.sizes) > 2:
            return None
        places = np.flatnonzero(solver.free(settings))
        shown = places[:MAX_TERMS_SHOWN]
        key = data, solver.ridge(settings)
        if self._cached is None or self._cached[0] != key:
            rows, names = data.training, ["1", *data.encoding.input_names]
            design = np.column_stack([np.ones(len(rows)), rows.terms[:, :MAX_TERMS_SHOWN]])[
                :, shown
            ]
            self._cached = (
                key,
                NormalEquations(
                    [names[at] for at in shown],
                    len(places),
                    len(rows),
                    design[:_ROWS_SHOWN].copy(),
                    rows.targets[:_ROWS_SHOWN],
                    design.T @ design,
                    design.T @ rows.targets,
                    np.diag(len(rows) * key[1] * (shown > 0)),
                    data.encoding.is_scaled,
                ),
            )
        return replace(self._cached[1], weights=run.state.weights[shown] if run.step else None)
