"""What a pane can show. A new view is a row here."""

from gui.learn.views.curve import CurveView
from gui.learn.views.decision_boundary import FitView
from gui.learn.views.loss_surface import LossSurfaceView
from gui.learn.views.network_diagram import NetworkView
from gui.learn.views.neuron import NeuronView
from gui.learn.views.numbers import CoefficientsView, StepsView, TableView
from gui.learn.views.scores import PredictionsView, ScoresView
from gui.learn.views.trials import FoldsView, SweepView
from gui.learn.views.view import View

VIEWS: dict[str, type[View]] = {
    "fit": FitView,
    "curve": CurveView,
    "wiring": NetworkView,
    "neuron": NeuronView,
    "steps": StepsView,
    "terrain": LossSurfaceView,
    "scores": ScoresView,
    "predictions": PredictionsView,
    "coefficients": CoefficientsView,
    "folds": FoldsView,
    "sweep": SweepView,
    "table": TableView,
}
