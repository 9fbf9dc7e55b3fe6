"""What a pane can show. A new view is a row here."""

from gui.learn.views.curve import CurveView
from gui.learn.views.fit import FitView
from gui.learn.views.neuron import NeuronView
from gui.learn.views.numbers import CoefficientsView, StepsView, TableView
from gui.learn.views.scores import PredictionsView, ScoresView
from gui.learn.views.terrain import TerrainView
from gui.learn.views.trials import FoldsView, SweepView
from gui.learn.views.view import View
from gui.learn.views.wiring import WiringView

VIEWS: dict[str, type[View]] = {
    "fit": FitView,
    "curve": CurveView,
    "wiring": WiringView,
    "neuron": NeuronView,
    "steps": StepsView,
    "terrain": TerrainView,
    "scores": ScoresView,
    "predictions": PredictionsView,
    "coefficients": CoefficientsView,
    "folds": FoldsView,
    "sweep": SweepView,
    "table": TableView,
}
