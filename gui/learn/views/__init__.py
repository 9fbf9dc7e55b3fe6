"""What a pane can show. A new view is a row here, and its key is stored in files."""

from gui.learn.views.chain_rule import ChainRuleView
from gui.learn.views.coefficients import CoefficientsView
from gui.learn.views.curve import CurveView
from gui.learn.views.decision_boundary import FitView
from gui.learn.views.directional_slope import SlopeView
from gui.learn.views.folds import FoldsView
from gui.learn.views.loss_surface import LossSurfaceView
from gui.learn.views.network_diagram import NetworkView
from gui.learn.views.neuron import NeuronView
from gui.learn.views.normal_equations import NormalEquationsView
from gui.learn.views.numbers import StepsView, TableView
from gui.learn.views.pixels import PixelsView
from gui.learn.views.regression_plane import PlaneView
from gui.learn.views.scores import PredictionsView, ScoresView
from gui.learn.views.trials import SweepView
from gui.learn.views.view import View

VIEWS: dict[str, type[View]] = {
    "fit": FitView,
    "plane": PlaneView,
    "pixels": PixelsView,
    "curve": CurveView,
    "wiring": NetworkView,
    "neuron": NeuronView,
    "steps": StepsView,
    "chain": ChainRuleView,
    "normal": NormalEquationsView,
    "terrain": LossSurfaceView,
    "slope": SlopeView,
    "scores": ScoresView,
    "predictions": PredictionsView,
    "coefficients": CoefficientsView,
    "folds": FoldsView,
    "sweep": SweepView,
    "table": TableView,
}
