"""Two runs side by side on one timeline, for either workspace."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from core.solving.catalogue import Method
from core.solving.comparison import Variant, comparable_history, differences, repeat_gestures
from core.solving.run import REWIND_BUDGET, Run
from core.solving.solver import Solver
from gui.running.player import Player
from gui.running.plots import HistoryPlots
from gui.running.worker import Probe, RunFrame
from gui.widgets import theme
from gui.widgets.controls import OneLine, action_button, plain_label, text_button

Twin = Callable[[Any, str], Solver[Any]]  # a method's solver, for the problem of this solver
_TIP = "Keep this method and its settings as run B, beside the run that you go on changing"
_HINT = "B keeps these settings. Change the method or a parameter for A; Space plays both."


class RunComparison(QObject):
    """Run A is the workspace's own, and B has fixed settings. To B's views, this is a player."""

    changed = Signal()  # run B is another, or none
    frame_changed = Signal(object)  # B's

    def __init__(
        self, player: Player, session: Any, methods: Mapping[str, Method], twin: Twin
    ) -> None:
        """`session` is that of either workspace."""
        super().__init__(player)
        self.player, self.methods = player, methods
        self.variant: Variant | None = None
        self._session, self._twin = session, twin
        player.frame_changed.connect(self._pass_on)

    @property
    def frame(self) -> RunFrame | None:
        frame = self.player.frame
        return frame.sides[1] if frame is not None and frame.sides else None

    @property
    def loading(self) -> bool:
        return self.player.loading

    def watch(self, name: str, probe: Probe) -> None:
        self.player.watch(name, probe, side=1)

    def unwatch(self, name: str) -> None:
        self.player.unwatch(name, side=1)

    def seek(self, step: int) -> None:
        if self.player.frame is not None:
            self.player.seek(round(step / self.player.frame.ratio))

    def prepare(self, variant: Variant | None) -> None:
        """Pair the runs that are loaded from now on."""

        def make(first: Run[Any]) -> Run[Any]:
            assert variant is not None
            second = Run(self._twin(first.solver, variant.method), variant.settings, REWIND_BUDGET)
            repeat_gestures(first, second)
            return second

        if variant != self.variant:
            self.variant = variant
            self.player.pair_with(None if variant is None else make)
            self.changed.emit()

    def set(self, variant: Variant | None) -> None:
        """Start both runs again."""
        self.prepare(variant)
        if variant is not None:
            self._session.reload()

    def swap(self) -> None:
        """Make B the run that the form changes."""
        if (other := self.variant) is not None:
            session = self._session
            self.prepare(self.present())
            key = other.method if session.solver_key == session.method else session.solver_key
            session.settings[key] = dict(other.settings)
            session.set_method(other.method)

    def present(self) -> Variant:
        session = self._session
        return Variant(session.method, dict(session.settings.get(session.solver_key, {})))

    def titles(self) -> list[str]:
        """What tells A from B."""
        frame, session = self.player.frame, self._session
        if self.variant is None:
            return ["", ""]
        is_method = session.solver_key == session.method
        names = [
            [self.methods[name].title] * is_method for name in (session.method, self.variant.method)
        ]
        if frame is not None and frame.sides:
            for name, own, other in zip(names, frame.sides, frame.sides[::-1], strict=True):
                name += differences(own, other)
        return [", ".join(name) for name in names]

    def install(self, workspace: Any, plots: HistoryPlots) -> None:
        """Add the command, its button on the transport bar, and B's dashed curves."""

        def toggle(is_on: bool) -> None:
            if is_on != (self.variant is not None):
                self.prepare(self.present() if is_on else None)
                self.player.pair_now()
                workspace.set_hint(_HINT * is_on)

        def show_state() -> None:
            self.action.setChecked(self.variant is not None)
            plots.compare(None)
            workspace.touch(unsaved=False)

        def show_history(frame: RunFrame | None) -> None:
            if frame is not None and (first := self.player.frame) is not None:
                plots.compare(comparable_history(frame, first, first.ratio))

        look: dict[str, Any] = {"icon": "compare", "tip": _TIP, "checked": False, "section": 20}
        self.action = workspace.add_action(
            "Run", "Compare two runs", toggle, shortcut="Shift+W", **look
        )
        workspace.transport.controls.addWidget(action_button(self.action))
        self.changed.connect(show_state)
        self.frame_changed.connect(show_history)

    def _pass_on(self) -> None:
        if self.variant is not None:
            self.frame_changed.emit(self.frame)


class RunHeading(QWidget):
    """Stands over one of the two runs while they are compared."""

    def __init__(self, comparison: RunComparison, side: int) -> None:
        super().__init__()
        self._comparison, self._side = comparison, side
        letter, self.text = plain_label("AB"[side]), OneLine()
        font = letter.font()
        font.setBold(True)
        letter.setFont(font)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 2, 2, 2)
        layout.addWidget(letter)
        layout.addWidget(self.text, 1)
        self.swap = text_button(
            "Swap", "Exchange A and B, to change the other run", comparison.swap
        )
        self.close_button = text_button("Close", "Stop comparing", lambda: comparison.set(None))
        for button, icon in ((self.swap, "swap-horizontal"), (self.close_button, "close")):
            theme.set_icon(button, icon)
            button.setAutoRaise(True)
            layout.addWidget(button)
            policy = button.sizePolicy()
            policy.setRetainSizeWhenHidden(True)  # so that both headings have one height
            button.setSizePolicy(policy)
            button.setVisible(side == 1)
        if comparison.variant is None:
            self.hide()
        comparison.changed.connect(self._show)
        comparison.frame_changed.connect(self._show)

    def _show(self) -> None:
        comparison, frame = self._comparison, self._comparison.player.frame
        self.setVisible(comparison.variant is not None)
        if comparison.variant is None or (comparison.loading and self.text.text()):
            return
        parts = [comparison.titles()[self._side]]
        if frame is not None and frame.sides and (own := frame.sides[self._side]).finished:
            parts.append(f"step {own.step:,}, {str(own.stop).partition(':')[0]}")
        self.text.setText("  ·  ".join(filter(None, parts)))
