"""The scores of the model as it stands, and its predictions against the truth."""

from typing import Any

import numpy as np

from core.learning.metrics import Scores, score_sums
from core.learning.plots.decision_boundary import responses
from core.learning.plots.plot_sample import PlotSample, SampleProbe


def scores(run: Any) -> dict[str, Scores]:
    layers, data = run.solver.layers(run.settings), run.solver.data(run.settings)
    weights, found = run.solver.model_weights(run.state), {}
    for name, rows in (("training", data.training), ("validation", data.validation)):
        if rows is not None:
            with np.errstate(all="ignore"):
                sums = layers.sums(weights, rows.terms) * data.unit + data.offset
                truth = rows.targets * data.unit + data.offset
                found[name] = score_sums(layers, sums, truth, len(data.classes))
    return found


class PredictionProbe(SampleProbe):
    def __call__(self, run: Any) -> tuple[PlotSample, np.ndarray]:
        sample = self.sample(run)
        with np.errstate(all="ignore"):
            return sample, responses(run, sample.terms)
