"""What the two views of the loss surface share: the weights that span it, and the direction u."""

from core.learning.plots.directional_slope import DirectionalSlope, directional_slope
from core.learning.plots.loss_surface import LossSurface, LossSurfaceProbe
from gui.learn.session import LearnSession
from gui.learn.views.view import View
from gui.running.worker import Probe
from gui.widgets import theme

_DIRECTION = "direction"  # among the view choices. It belongs to neither half.


class SurfaceView(View):
    def __init__(self, session: LearnSession) -> None:
        super().__init__(session)
        self.surface: LossSurface | None = None
        self._asked: tuple[tuple[int, int], bool] | None = None
        session.focus_changed.connect(self._follow_focus)
        theme.follow(self, self.wants_probe.emit)  # marks and keys take the colour of text

    @property
    def degrees(self) -> int:
        stored = self.session.state.view_choices.get(_DIRECTION, "")[:3]
        return int(stored) % 360 if stored.isdecimal() else 0

    def turn_to(self, degrees: int) -> None:
        self.session.choose_in_view(_DIRECTION, str(degrees))

    def find_slope(self) -> DirectionalSlope | None:
        return None if self.surface is None else directional_slope(self.surface, self.degrees)

    def show_direction(self) -> None:
        raise NotImplementedError

    def probe(self) -> Probe:
        self._asked = self._question()
        return LossSurfaceProbe(*self._asked)

    def _question(self) -> tuple[tuple[int, int], bool]:
        state = self.session.state
        return state.surface_weights, state.comparison is None

    def _follow_focus(self) -> None:
        """A new probe works the surface out afresh, which a turn of u does not need."""
        if self._question() != self._asked:
            self.wants_probe.emit()
        elif self.isVisible():
            self.show_direction()
